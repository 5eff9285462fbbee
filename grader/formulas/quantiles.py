"""The many notations for a law's quantile and distribution functions, each rewritten as a call of one of R's."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest

from grader.formulas.named_laws import R_FUNCTIONS, SPELLINGS
from grader.formulas.notations import RULES, call, group, rewritten, scripts_of, sign
from grader.formulas.tokens import Token, split

# Such a name takes the place of R's where the notation leaves open which way the parameters are meant.
ANY_READING, EITHER_TAIL = "?", "±"
_DESCRIBED = re.compile(
    r"(?:where|with)(?P<name>[A-Z])(?:is|denotes)?the(?P<before>\w*?)"
    r"(?P<what>quantilefunction|inversecdf|cdf|distributionfunction)(?:of(?:the|a)?(?P<after>\w+))?",
    re.IGNORECASE,
)
_OF_SCIPY = {"chi2": "chisq"} | {name: name for name in ("beta", "gamma", "invgamma", "norm", "t")}
_DENSITIES = {"norm": "mean sd", "gamma": "shape rate", "nbinom": "size prob", "t": "df mean scale"}
_DENSITIES |= dict.fromkeys(("beta", "invgamma", "binom", "bernoulli", "poisson", "betabinom", "betanbinom"), "")
_SPECIAL = {"betaincinv": "qbeta", "betainc": "pbeta", "gammaincinv": "qgamma", "gammainc": "pgamma"}
Items = list[list[Token]]


def as_calls(tokens: Sequence[Token]) -> list[Token]:
    return rewritten(_with_description_put_in(list(tokens)), [*RULES, _as_a_call])


def _with_description_put_in(tokens: list[Token]) -> list[Token]:
    """With "where F is the cdf of N(m, v)", each F becomes F with that law as its subscript."""
    start = next((place for place, each in enumerate(tokens) if each.text in ("where", "with")), len(tokens))
    rest = [each for each in tokens[start:] if not each.is_sign(".", "gap")]
    law = rest[-1:] if rest and rest[-1].kind == "group" else []
    found = _DESCRIBED.fullmatch("".join(each.spelt for each in rest[: len(rest) - len(law)]))
    if not found:
        return tokens
    letter = "Q" if found["what"].lower().startswith(("q", "i")) else "F"

    def put_in(level: Sequence[Token]) -> list[Token]:
        done: list[Token] = []
        for token in level:
            if token.is_letters and token.text == found["name"]:
                name = replace(token, text=found["before"] or found["after"] or "")
                done += [replace(token, text=letter), sign("_", token), group("{", [name, *law], token)]
            else:
                done.append(replace(token, inside=tuple(put_in(token.inside))))
        return done

    return put_in(tokens[:start])


def _as_a_call(done: list[Token], pending: list[Token]) -> None:
    token, rest = pending[-1], pending[-8:-1]
    if token.is_letters and (found := _of_library(token, rest) or _of_scripts(token, rest)):
        name, arguments, taken = found
        whole = replace(token, end=max(each.end for each in rest[-taken:]))
        pending[-1 - taken :] = reversed(call(name, arguments, whole))


def _of_library(token: Token, pending: Sequence[Token]) -> tuple[str, Items, int] | None:
    """The call, and how many pending tokens it takes in. The next of those is the last."""
    following = pending[:-7:-1]
    if token.text in _SPECIAL and following and following[0].text == "(":
        *parameters, point = split(following[0].inside, ",")
        return _SPECIAL[token.text], [point, *parameters], 1
    if (
        token.text[0] == "d"
        and token.text[1:] in ("norm", "gamma", "nbinom")
        and following
        and following[0].text == "("
    ):
        return token.text, _with_names(token.text[1:], split(following[0].inside, ",")), 1
    place = next((place for place, each in enumerate(following) if each.text == "("), 0)
    spelt = token.text + "".join(each.text for each in following[:place])
    found = re.fullmatch(r"(\w+)\.(ppf|cdf|pdf|pmf)", spelt)
    if not found:
        return None
    law, items = found[1], split(following[place].inside, ",")
    if law in ("gamma", "invgamma") and len(items) > 2 and items[2][:1] and items[2][0].text != "scale":
        return None  # SciPy would take it for a shift.
    if law == "norm":  # Its scale is what the other texts call sd.
        items = [
            [replace(item[0], text="sd"), *item[1:]] if item and item[0].text == "scale" else item for item in items
        ]
    if found[2] in ("pdf", "pmf"):
        return ("d" + law, _with_names(law, items), place + 1) if law in _DENSITIES else None
    return ({"ppf": "q", "cdf": "p"}[found[2]] + _OF_SCIPY[law], items, place + 1) if law in _OF_SCIPY else None


def _with_names(law: str, items: Items) -> Items:
    """R and SciPy leave no doubt what each parameter is, where a text might."""
    named = items[:1]
    for item, name in zip_longest(items[1:], _DENSITIES[law].split()[: len(items) - 1]):
        is_bare = name and item and not any(each.is_sign("=") for each in item)
        named.append(
            [replace(item[0], kind="word", text=name, inside=()), sign("=", item[0]), *item] if is_bare else item
        )
    return named


def _of_scripts(token: Token, pending: Sequence[Token]) -> tuple[str, Items, int] | None:
    """Such as F⁻¹ with a law below it, I⁻¹ with a probability below it, and χ² with its degrees of freedom."""
    scripts = scripts_of([*pending, token])
    taken = 2 * len(scripts)
    has_arguments = len(pending) > taken and pending[-1 - taken].text == "("
    arguments = split(pending[-1 - taken].inside, ",", ";", "|") if has_arguments else []
    if token.text == "erf" and [each.spelt for each in scripts.values()] == ["-1"] and arguments:
        return "erfinv", arguments, taken + 1
    if "_" not in scripts:
        return None
    below, above = list(scripts["_"].inside or [scripts["_"]]), scripts["^"].spelt if "^" in scripts else ""
    prefix = {"": "p", "-1": "q"}.get(above, "")
    if token.text == "I" and len(arguments) == 2 and prefix:
        return f"{prefix}beta", [below, *arguments], taken + 1
    if token.text in ("F", "G", "Q") and arguments and prefix:
        parameters = split(below.pop().inside, ",") if below[-1].text == "(" else []
        law = SPELLINGS.get("".join(each.text for each in below if each.is_letters).lower(), "")
        name = ("q" if token.text == "Q" else prefix) + law
        return (name + ANY_READING, [*arguments, *parameters], taken + 1) if name in R_FUNCTIONS else None
    if (token.text, above) in (("chi", "2"), ("t", "")):
        items = split(below, ",", ";")
        items, taken = (items + arguments, taken + 1) if len(items) == 1 else (items, taken)
        levels = [item for item in items if "level" in "".join(each.spelt for each in item)]
        if len(items) == 2 and len(levels) == 1:
            name = "qt" if token.text == "t" else "qchisq"
            return name + EITHER_TAIL, [*levels, *(item for item in items if item not in levels)], taken
    return None
