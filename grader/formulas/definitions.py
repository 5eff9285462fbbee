"""The symbols and functions that a student defines. Later slots of the family may use them too."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from grader.formulas.statements import Statement
from grader.formulas.symbols import named
from grader.formulas.terms import Term, UnreadableError, around, constant
from grader.formulas.tokens import MAX_TOKENS, Token, split
from grader.formulas.vocabulary import FUNCTION_NAMED


class Definition(NamedTuple):
    """It is not read until it is used."""

    name: str
    statement: Statement
    value: Sequence[Token]
    is_squared: bool = False  # The value is that of the symbol's square.
    component: int | None = None  # The value is a vector, and the symbol is this component of it.
    arguments: tuple[str, ...] = ()


@dataclass(frozen=True)
class Meaning:
    term: Term
    arguments: tuple[str, ...] = ()  # A function has these.
    is_result: bool = False  # It is the slot's answer or a part of that, and no mere helper.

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

        found = self.term.mapped(substituted)
        if sum(1 for _ in found.walk()) > MAX_TOKENS:
            raise UnreadableError("this grows too long when it is written out", call.start, call.end)
        return replace(found, start=call.start, end=call.end, is_bracketed=True)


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


def items_of(token: Token) -> list[list[Token]]:
    """The components of a vector in brackets. Any other token has none."""
    items = split(token.inside, ",") if token.text in ("(", "[", "{", "\\{") else []
    return items if len(items) > 1 else []


def component_of(vector: Term, place: int) -> Term:
    if vector.kind == "tuple" and place < len(vector.parts):
        return vector.parts[place]
    return around("call", [vector, constant(place + 1, vector)], "component")
