"""A problem's part that is answered in mathematics, such as 46/286 or N(3, 0.5)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from msgspec.structs import replace as with_fields

from grader.formulas.evaluation import Scope, flattened, plain
from grader.formulas.named_laws import LAWS, R_FUNCTIONS, SPELLINGS
from grader.formulas.reading import Reader, readings_of, with_laws_settled
from grader.formulas.slots import Slot
from grader.formulas.terms import Term, UnreadableError
from grader.formulas.tokens import GREEK, Macro, Token, tokens_of
from grader.formulas.vocabulary import FUNCTION_NAMED, Vocabulary
from grader.runtime.wire import MAX_LENGTH, Given

_HEDGES = ("about", "approx", "approximately", "around", "roughly", "nearly", "between", "from")
_SCALES = re.compile(r"(hundred|thousand|[mb]illion|percent)\w*|cent|pct|%")
_GOES_ON = ("times", "over", "plus", "minus", "squared", "and", "or", "to", "where", "with")
_SQUARES = {"variance": "sd", "squared scale": "scale"}


def in_words(slot: Slot) -> str:
    return re.sub(r"\\(text\w*|math\w+|emph)|\\\\|[{}$*`\"“”]", "", slot.text).replace("\\_", "_").strip(" .")[:300]


def value_of(slot: Slot, macros: Mapping[str, Macro]) -> tuple[Term, Given]:
    reader = Reader(
        _without_words(tokens_of(slot.text, macros)),
        lambda symbols, functions: Vocabulary(symbols, functions=functions),
    )
    term = with_laws_settled(reader.vector(), True)
    if doubtful := next((each for each in term.walk() if each.kind == "either"), None):
        raise UnreadableError("this can be read in several ways. Add brackets", doubtful.start, doubtful.end)
    with np.errstate(all="ignore"):
        value = Scope({}).value(replace(term, kind="tuple") if term.kind == "law" else term)
        numbers = tuple(np.asarray(plain(each), float).item() for each in flattened([value]))
    if len(numbers) > MAX_LENGTH or not np.isfinite(numbers).all():
        return term, Given(fault="is not a finite number")
    names = tuple(left.name for left in reader.component_names if left)
    given = Given(numbers, names if len(names) == len(numbers) else ())
    if term.kind == "law":
        readings = tuple(_readings(term, numbers))
        is_pinned = len(readings) == 1 or len({each for _, each in readings}) > 1
        return term, with_fields(given, family=term.name, readings=readings, is_pinned=is_pinned)
    return term, given


def _readings(law: Term, numbers: tuple[float, ...]) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Each way to take the law's parameters. One that is written as a square is a variance, of that deviation."""
    last, ways = law.parts[-1], LAWS[law.name]
    is_a_square = last.kind == "power" and last.parts[1].kind == "number" and last.parts[1].value == 2
    squared = [place for place in readings_of(law) if is_a_square and ways[place].parameters[-1] in _SQUARES]
    yield from ((place, numbers) for place in squared or readings_of(law))
    for place, way in enumerate(ways if squared else ()):
        if way.parameters[-1] == _SQUARES[ways[squared[0]].parameters[-1]]:
            yield place, (*numbers[:-1], numbers[-1] ** 0.5)


def _without_words(tokens: Sequence[Token]) -> list[Token]:
    """In "about 0.3 to 0.5 per year", the words are no part of the value."""
    kept: list[Token] = []
    for place, token in enumerate(tokens):
        word = token.text.lower() if token.kind == "word" else ""
        if kept and _is_a_remark(tokens[place:], kept[-1]):
            break
        if word in ("to", "percent"):
            kept.append(replace(token, kind="sign", text="," if word == "to" else "%"))
        elif word not in _HEDGES:
            kept.append(token)
        elif kept:  # In "46/286, about 0.16", it stands for an equals sign.
            kept.append(replace(token, kind="sign", text="="))
    return kept


def _is_a_remark(rest: Sequence[Token], before: Token) -> bool:
    """It begins with a unit or an ordinary word, and does not change the value."""
    tokens = rest[0].inside if rest[0].text == "(" and len(rest) == 1 else rest
    if not tokens or before.is_sign("=", "+", "-", "*", "/", "^", "_") or before.is_letters:
        return False
    if "".join(each.spelt for each in tokens[:2]).startswith(("°", "^circ")):
        return True
    first = tokens[0].text
    is_ordinary = (
        tokens[0].kind == "word" and len(first) > 1 and first not in (*FUNCTION_NAMED, *R_FUNCTIONS, *GREEK.values())
    )
    if (
        not is_ordinary
        or first.lower() in (*SPELLINGS, "percent", "choose")
        or (first.lower() in _HEDGES and tokens is rest)
    ):
        return False
    if any(each.is_sign("=") or _SCALES.fullmatch(each.text.lower()) for each in tokens) or first in _GOES_ON:
        return False
    if all(each.kind != "number" and not each.inside for each in tokens):
        return True
    # Any other remark with a number in it may be a second answer.
    is_bracketed = tokens is not rest
    return (is_bracketed and first not in ("so", "but")) or (before.is_sign(",", ";") and first in ("which", "using"))
