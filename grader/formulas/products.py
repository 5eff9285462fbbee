"""Groups a row of factors. Where mathematicians differ on how far / or ln or ∏ reaches, every reading is kept."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import TypeAlias

from grader.formulas.indices import INDICES, indices_of, written_out
from grader.formulas.names import Word
from grader.formulas.terms import Term, UnreadableError, around

Item: TypeAlias = Term | Word  # A word here is a sign for times or divide, or an operator such as ln or Σ.
Factors: TypeAlias = list[tuple[str, Term]]
_MOST_READINGS, _MOST_FACTORS = 8, 100


def product_of(items: Sequence[Item]) -> Term:
    start, end = items[0].start, items[-1].end
    if len(items) > _MOST_FACTORS or sum(isinstance(each, Word) and each.terminal == "PREFIX" for each in items) > 8:
        raise UnreadableError("this product is too long", start, end)
    for first, second in pairwise(items):
        if isinstance(first, Term) and isinstance(second, Term) and _is_bare_number(first) and _is_bare_number(second):
            raise UnreadableError("two numbers have no sign between them", first.start, second.end)
    readings = [_joined(factors) for factors in islice(_readings(items), _MOST_READINGS + 1)]
    if len(readings) > _MOST_READINGS:
        raise UnreadableError("this can be read in too many ways. Add brackets", start, end)
    return readings[0] if len(readings) == 1 else around("either", readings)


def _is_bare_number(term: Term) -> bool:
    return term.kind == "number" and not term.name and not term.is_bracketed


def _joined(factors: Factors) -> Term:
    if len(factors) == 1 and factors[0][0] == "*":
        return factors[0][1]
    return around("product", [term for _, term in factors], marks=[mark for mark, _ in factors])


def _readings(items: Sequence[Item]) -> Iterator[Factors]:
    """The usual reading comes first."""
    if not items:
        yield []
        return
    first, rest = items[0], items[1:]
    if isinstance(first, Term):
        yield from ([("*", first), *others] for others in _readings(rest))
        return
    if first.terminal == "TIMES":
        yield from _readings(rest)
        return
    if not rest or _is_link(rest[0]):
        raise UnreadableError("something is missing after this", first.start, first.end)
    for reach in _reaches(first, rest):
        for operand in map(_joined, _readings(rest[:reach])):
            factor = ("/", operand) if first.terminal == "DIVIDE" else ("*", _applied(first, operand))
            yield from ([factor, *others] for others in _readings(rest[reach:]))


def _is_link(item: Item) -> bool:
    return isinstance(item, Word) and item.terminal != "PREFIX"


def _reaches(operator: Word, rest: Sequence[Item]) -> list[int]:
    """How many of the items that follow it may belong to the operator."""
    if operator.terminal == "PREFIX" and operator.text in ("sum", "prod", "max", "min"):
        return _reaches_over(operator, rest)
    run = next((place for place, item in enumerate(rest) if _is_link(item)), len(rest))
    if operator.terminal == "PREFIX":
        run = next((place for place, item in enumerate(rest[:run]) if place and isinstance(item, Word)), run)
    # A reach cannot part another operator from what it applies to.
    ends = [end for end in range(1, run + 1) if isinstance(rest[end - 1], Term)]
    if not ends:
        raise UnreadableError("something is missing after this", operator.start, operator.end)
    unspaced = next((end for end in ends[:-1] if rest[end].start > rest[end - 1].end), ends[-1])
    return list(dict.fromkeys([unspaced, ends[0], ends[-1]]))


def _reaches_over(operator: Word, rest: Sequence[Item]) -> list[int]:
    """It takes in the last factor that has its index. A factor after that changes a product, but not a sum."""
    others = (
        place for place, item in enumerate(rest) if place and isinstance(item, Word) and item.text in ("sum", "prod")
    )
    ends = [end for end in range(1, next(others, len(rest)) + 1) if isinstance(rest[end - 1], Term)]
    if not ends:
        raise UnreadableError("something is missing after this", operator.start, operator.end)
    indexed = [end for end in ends if _has_index(rest[end - 1], operator.index)]
    least = indexed[-1] if indexed else ends[0]
    return list(dict.fromkeys([least, ends[-1]])) if operator.text == "prod" else [least]


def _has_index(item: Item, index: str) -> bool:
    return isinstance(item, Term) and any(
        name == index or indices_of(name) & set(index or INDICES) for name in item.symbols
    )


def _applied(operator: Word, operand: Term) -> Term:
    index, last = operator.index, operator.last
    if operator.text not in ("sum", "prod", "max", "min"):
        return Term("call", operator.start, operand.end, (operand,), operator.text)
    if operator.ends:
        return Term("series", operator.start, operand.end, (operand, *operator.ends), operator.text, marks=(index,))
    if not last.isdigit():
        return Term("over", operator.start, operand.end, (operand,), operator.text)
    terms, is_sum = written_out(operand, index, int(last)), operator.text == "sum"
    return replace(
        around("sum" if is_sum else "product", terms, marks=("+" if is_sum else "*") * len(terms)), start=operator.start
    )
