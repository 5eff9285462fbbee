"""Cuts what a slot holds into statements: chains of equal sides, and ranges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from grader.formulas.tokens import Token, split

COMPARISONS = ("<", ">", "<=", ">=", "in")
_JOINING_WORDS = ("for", "if", "when", "on", "and", "all", "otherwise", "else")
_DEFINING_WORDS = ("where", "with")
_VERBS = ("is", "are")
_OPERATORS = ("+", "-", "*", "/", "=", "^", "_", *COMPARISONS)


@dataclass(frozen=True, eq=False)
class Statement:
    sides: list[list[Token]]
    is_aside: bool = False  # It comes after "where", and so explains the answer and is none of it.

    @property
    def is_range(self) -> bool:
        return any(token.is_sign(*COMPARISONS) for side in self.sides for token in side)

    @property
    def left(self) -> list[Token]:
        return self.sides[0] if len(self.sides) > 1 else []


def ends_of(statement: Statement) -> list[list[Token]]:
    """The interval that "p ∈ [a, b]" or "a < p < b" states: as one piece, or as two. Any other range has none."""
    tokens = statement.sides[-1]
    pieces, signs = split(tokens, *COMPARISONS), [each.text[0] for each in tokens if each.is_sign(*COMPARISONS)]
    return {("i",): pieces[1:], ("<", "<"): pieces[::2], (">", ">"): pieces[::-2]}.get(tuple(signs), [])


def statements_in(tokens: Sequence[Token]) -> list[Statement]:
    tokens = list(_without_alignment(_as_lines(tokens)))
    while tokens and tokens[-1].is_sign(".", ",", ";", "\\\\", "gap"):
        tokens.pop()
    found, is_aside, pending = list[Statement](), False, list[Token]()
    for token in [*_without_line_breaks(tokens), None]:
        is_word = token is not None and token.kind == "word"
        if token and not token.is_sign(",", ";") and not (is_word and token.text in _JOINING_WORDS + _DEFINING_WORDS):
            pending.append(replace(token, kind="sign") if is_word and token.text == "in" else token)
            continue
        # A condition on the left of a chain, as in p | a, b = …, has commas of its own.
        is_condition = any(each.is_sign("|") for each in split(pending, "=")[-1])
        if token and is_condition:
            continue
        if sides := [side for side in split(_without_prose(pending), "=") if side]:
            found.append(Statement(sides, is_aside))
        pending, is_aside = [], is_aside or bool(token and token.text in _DEFINING_WORDS)
    return _without_lists(found)


def _without_prose(tokens: Sequence[Token]) -> Sequence[Token]:
    """In "the weight is w = 1" and "w = 1 is the weight", the equation is all that counts."""
    place = next((place for place, each in enumerate(tokens) if each.kind == "word" and each.text in _VERBS), None)
    if place is None:
        return tokens
    before, after = tokens[:place], tokens[place + 1 :]
    if all(each.kind == "word" or each.is_sign(".", "-") for each in after):
        return before
    if not any(each.is_sign("=") for each in after) and any(len(each.text) < 3 for each in before):
        return tokens  # In "c is a + 1", the c is no prose.
    return after if all(each.kind == "word" for each in before) else tokens


def _without_lists(statements: list[Statement]) -> list[Statement]:
    """Such as "x = 0, 1, …" or "j = 1, 2, 3", which says what values a symbol takes."""
    runs: list[list[Statement]] = []
    for statement in statements:
        if not runs or statement.left or statement.is_range:
            runs.append([])
        runs[-1].append(statement)

    def is_a_list(run: list[Statement]) -> bool:
        values = [each.sides[-1] for each in run]
        has_dots = any(value[0].is_sign("...") for value in values)
        return (
            len(run) > 1
            and bool(run[0].left)
            and (has_dots or all(len(v) == 1 and v[0].kind == "number" for v in values))
        )

    return [statement for place, run in enumerate(runs) if not (place and is_a_list(run)) for statement in run]


def _without_alignment(tokens: Sequence[Token]) -> Iterator[Token]:
    """An aligned row has pairs of columns, so every second & stands between two equations."""
    count = 0
    for token in tokens:
        count = 0 if token.is_sign("\\\\") else count + token.is_sign("&")
        if not token.is_sign("&"):
            yield token
        elif count % 2 == 0:
            yield replace(token, text="gap")


def _as_lines(tokens: Sequence[Token]) -> Sequence[Token]:
    """Braces or an array around the whole formula only lay it out."""
    while len(tokens) == 1 and tokens[0].kind == "group" and tokens[0].text in ("{", "array", "cases", "\\{"):
        inside = tokens[0].inside
        first, *others = split(split(inside, "\\\\")[0], "&")
        opening = [*first[:8], *(others[0][:1] if others else ())]
        if len(inside) > 1 and not any(each.is_sign("=") for each in opening):
            break
        tokens = inside
    return tokens


def _without_line_breaks(tokens: Sequence[Token]) -> Iterator[Token]:
    """A break or a wide space begins a new statement only if a whole one follows it."""
    pieces, last = split(tokens, "\\\\", "gap"), None
    for piece in filter(None, pieces):
        first = split(piece, ",", ";")
        is_whole = any(each.is_sign("=", *COMPARISONS) for each in (piece if len(first[0]) < 4 else first[0]))
        is_continued = piece[0].is_sign(*_OPERATORS) or (last is not None and last.is_sign(*_OPERATORS))
        if last and is_whole and not is_continued:
            yield replace(last, kind="sign", text=",")
        # An operator or an equals sign may be written at the end of one line and again at the start of the next.
        is_repeated = last is not None and last.is_sign("*", "+", "=") and piece[0].is_sign(last.text)
        yield from piece[is_repeated:]
        last = piece[-1]
