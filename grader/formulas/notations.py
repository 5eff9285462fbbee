"""Notations from other texts and from programming languages, each rewritten in the tokens that the grammar knows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeAlias

from grader.formulas.tokens import Token, split

# A rule may change the tokens that are done, and those that are pending. The next of those is the last.
Rule: TypeAlias = Callable[[list[Token], list[Token]], None]
EITHER_WAY_UP = "choose?"  # Texts differ on which number stands above the C.
_MODULES = ("np", "numpy", "math", "scipy", "sp", "special", "stats")


def rewritten(tokens: Sequence[Token], rules: Sequence[Rule]) -> list[Token]:
    pending = [
        replace(each, inside=tuple(rewritten(each.inside, rules))) if each.inside else each for each in tokens[::-1]
    ]
    done: list[Token] = []
    while pending:
        for rule in rules:
            if pending:
                rule(done, pending)
        if pending:
            done.append(pending.pop())
    return done


def sign(text: str, at: Token) -> Token:
    return Token("sign", text, at.start, at.start)


def group(opening: str, inside: Sequence[Token], at: Token) -> Token:
    return Token("group", opening, at.start, at.end, tuple(inside), ")" if opening == "(" else "}")


def call(name: str, arguments: Sequence[Sequence[Token]], at: Token) -> list[Token]:
    inside = [each for argument in arguments for each in (sign(",", at), *argument)][1:]
    return [Token("name", name, at.start, at.start), group("(", inside, at)]


def scripts_of(pending: Sequence[Token]) -> dict[str, Token]:
    """What stands above and below the next token."""
    scripts: dict[str, Token] = {}
    for mark, script in zip(pending[-2:-6:-2], pending[-3:-7:-2], strict=False):
        if not mark.is_sign("^", "_") or mark.text in scripts:
            break
        scripts[mark.text] = script
    return scripts


def _without_modules(done: list[Token], pending: list[Token]) -> None:
    """Such as np.exp, and MATLAB's .* too."""
    while len(pending) > 2 and pending[-1].text in _MODULES and pending[-2].is_sign(".") and pending[-3].is_letters:
        pending[-3:] = [replace(pending[-3], start=pending[-1].start)]
    if len(pending) > 1 and pending[-1].is_sign(".") and pending[-2].is_sign("*", "/", "^"):
        pending.pop()


def _without_idle_braces(done: list[Token], pending: list[Token]) -> None:
    """An equation editor writes {a}' and {a}_{1}."""
    token, is_a_script = pending[-1], bool(done) and done[-1].is_sign("^", "_")
    is_one_letter = token.text == "{" and len(token.inside) == 1 and token.inside[0].is_letters
    if is_one_letter and not is_a_script and len(pending) > 1 and pending[-2].is_sign("'", "_"):
        pending[-1] = replace(token.inside[0], start=token.start, end=token.end)


def _as_an_equation(done: list[Token], pending: list[Token]) -> None:
    """Such as "a += r", "a becomes a + r" and "new a = a + r"."""
    token, following = pending[-1], pending[-2:-4:-1]
    if token.kind == "word" and token.text == "becomes":
        pending[-1] = replace(token, kind="sign", text="=")
    elif (
        token.text in ("new", "updated")
        and len(following) == 2
        and following[1].is_sign("=")
        and following[0].is_letters
    ):
        pending.pop()
    elif token.is_sign("+") and following and following[0].is_sign("=") and following[0].start == token.end:
        name = split(done, ",", ";", "gap", "\\\\")[-1]
        pending[-2:] = [token, *reversed(name), following[0]]


def _binomial_coefficient(done: list[Token], pending: list[Token]) -> None:
    """Such as Cₙᵏ, ⁿCₖ and (n)C(k)."""
    token, scripts = pending[-1], scripts_of(pending)
    if not token.is_letters or token.text != "C":
        return
    has_left_script = len(done) > 1 and done[-2].is_sign("^", "_") and (len(done) == 2 or not _is_a_value(done[-3]))
    if has_left_script and "_" in scripts:
        name, arguments, before, after = "choose", [done[-1], scripts["_"]], 2, 3
        before += len(done) > 2 and done[-3].text == "{"
    elif len(scripts) == 2 and any(len(each.inside) > 1 and each.inside[0].is_letters for each in scripts.values()):
        name, arguments, before, after = EITHER_WAY_UP, [scripts["_"], scripts["^"]], 0, 5
    elif done and len(pending) > 1 and _encloses(done[-1], token, pending[-2]):
        name, arguments, before, after = "choose", [done[-1], pending[-2]], 1, 2
    else:
        return
    whole = replace(token, start=done[-before].start if before else token.start, end=pending[-after].end)
    del done[len(done) - before :]
    pending[-after:] = reversed(call(name, [[each] for each in arguments], whole))


def _is_a_value(token: Token) -> bool:
    return token.kind != "sign" and not (token.text == "{" and not token.inside)


def _encloses(before: Token, letter: Token, after: Token) -> bool:
    is_tight = before.end == letter.start and letter.end == after.start
    return is_tight and before.text == after.text == "(" and len(split(after.inside, ",")) == 1


RULES: list[Rule] = [_without_modules, _without_idle_braces, _as_an_equation, _binomial_coefficient]
