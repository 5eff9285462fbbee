"""Symbols with a running index, such as xᵢ, αⱼ′ and xᵢⱼ."""

import re
from collections.abc import Iterator
from dataclasses import replace

from grader.formulas.terms import Term, around

INDICES = "ijkt"
_INDEXED = re.compile(rf"(?P<base>.+_)(?P<index>[{INDICES}\d](?:,?[{INDICES}\d])?)(?P<primes>['*^].*|)")


def indices_of(name: str) -> set[str]:
    found = _INDEXED.fullmatch(name)
    return set(found["index"]) & set(INDICES) if found else set()


def at_index(name: str, index: str, value: int) -> str:
    found = _INDEXED.fullmatch(name)
    return f"{found['base']}{found['index'].replace(index, str(value))}{found['primes']}" if found else name


def with_index(name: str, index: str) -> str:
    """The name of a vector's component, in which the index comes before any prime."""
    return re.sub(r"(['*^].*)?$", rf"_{index}\1", name, count=1)


def without_index(name: str) -> str:
    """The name of the vector of which this is the typical component. Any other name stays as it is."""
    found = _INDEXED.fullmatch(name)
    return found["base"].removesuffix("_") + found["primes"] if found and indices_of(name) else name


def written_out(term: Term, index: str, count: int) -> list[Term]:
    """The term at each value of the index, from 1 on."""

    def at(value: int) -> Term:
        return term.mapped(
            lambda each: replace(each, name=at_index(each.name, index, value)) if each.kind == "symbol" else each
        )

    return [at(value + 1) for value in range(count)]


def for_each_component(term: Term, count: int) -> Term:
    """A formula such as αⱼ + xⱼ stands for a vector."""
    free = set(_free_indices(term))
    if len(free) != 1 or count < 2:
        return term
    return replace(around("tuple", written_out(term, free.pop(), count)), marks=("(", ")"))


def _free_indices(root: Term) -> Iterator[str]:
    """Those of the symbols that stand outside any sum over the sample."""
    summed = {inner for term in root.walk() if term.kind == "over" for inner in term.walk()}
    for term in root.walk():
        if term.kind == "symbol" and term not in summed:
            yield from indices_of(term.name)
