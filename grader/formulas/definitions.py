"""The symbols and functions that a student defines. Later slots of the family may use them too."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from grader.formulas.statements import Statement
from grader.formulas.symbols import Parameter, named
from grader.formulas.terms import Term, UnreadableError, around, constant
from grader.formulas.tokens import Token, split
from grader.formulas.vocabulary import FUNCTION_NAMED


class Definition(NamedTuple):
    """It is not read until it is used."""

    name: str
    statement: Statement
    value: Sequence[Token]
    is_squared: bool = False  # The value is that of the symbol's square.
    component: int | None = None  # The value is a vector, and the symbol is this component of it.
    arguments: tuple[str, ...] = ()

    @property
    def spelt(self) -> str:
        return "".join(token.spelt for token in self.value)


@dataclass(frozen=True)
class Meaning:
    term: Term
    arguments: tuple[str, ...] = ()  # A function has these.
    is_result: bool = False  # It is the slot's answer or a part of that, and no mere helper.
    spelt: str = ""

    def of(self, call: Term) -> Term:
        """The function's formula with the call's arguments put in."""
        given = call.parts[0].parts if len(call.parts) == 1 and call.parts[0].kind == "tuple" else call.parts
        if len(given) != len(self.arguments):
            raise UnreadableError(f"this function takes {len(self.arguments)} arguments", call.start, call.end)
        values = dict(zip(self.arguments, given, strict=True))

        def substituted(term: Term) -> Term:
            if term.kind == "symbol" and term.name in values:
                return replace(values[term.name], is_bracketed=True)
            return replace(term, start=call.start, end=call.start)

        return replace(self.term.mapped(substituted), start=call.start, end=call.end, is_bracketed=True)


def definitions_in(statement: Statement) -> Iterator[Definition]:
    """All that the statement could define. A name may turn out to have a meaning already."""
    if statement.is_range:
        return
    *lefts, value = statement.sides
    for left in lefts:
        if symbol := named(left):
            yield Definition(symbol.name, statement, value, symbol.is_squared)
        elif len(left) == 1:
            for place, item in enumerate(items_of(left[0])):
                if symbol := named(item):
                    yield Definition(symbol.name, statement, value, symbol.is_squared, place)
        elif statement.is_aside and len(left) == 2 and left[0].is_letters and left[0].text not in FUNCTION_NAMED:
            arguments = [named(item) for item in split(left[1].inside, ",", ";", "|")]
            if left[1].kind == "group" and all(arguments):
                names = tuple(each.name for each in arguments if each)
                yield Definition(left[0].text, statement, value, arguments=names)
    for item in items_of(value[0]) if len(value) == 1 else ():  # A vector may name its components as it gives them.
        *lefts, last = split(item, "=")
        if lefts and (symbol := named(lefts[0])):
            yield Definition(symbol.name, statement, last, symbol.is_squared)


def still_valid(meanings: Mapping[str, Meaning], changed: Mapping[str, str]) -> dict[str, Meaning]:
    """`changed` has the spelling of each name's new value. A helper that leans on such a name is no longer known.

    With q = 1 − p and then a new p, nobody can say which p is in q.
    """
    stale = {
        name for name, spelt in changed.items() if name in meanings and not (spelt and spelt == meanings[name].spelt)
    }
    return {
        name: meaning
        for name, meaning in meanings.items()
        if meaning.is_result or not any(term.kind == "defined" and term.name in stale for term in meaning.term.walk())
    }


def names_of_components(statement: Statement) -> list[Parameter | None]:
    """Those in "(a', b') = (…)", or in "(a' = …, b' = …)"."""
    for side in reversed(statement.sides):
        items = items_of(side[0]) if len(side) == 1 else []
        if side is not statement.sides[-1] and items:
            return [named(item) for item in items]
        if items and all(len(split(item, "=")) > 1 for item in items):
            return [named(split(item, "=")[0]) for item in items]
    return []


def items_of(token: Token) -> list[list[Token]]:
    """The components of a vector in brackets. Any other token has none."""
    items = split(token.inside, ",") if token.text in ("(", "[", "{", "\\{") else []
    return items if len(items) > 1 else []


def component_of(vector: Term, place: int) -> Term:
    if vector.kind == "tuple" and place < len(vector.parts):
        return vector.parts[place]
    return around("call", [vector, constant(place + 1, vector)], "component")
