"""Reads one slot whole: its answer, its support, and the symbols that it defines."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from grader.formulas.definitions import (
    Definition,
    Meaning,
    component_of,
    definitions_in,
    items_of,
    names_of_components,
    still_valid,
)
from grader.formulas.grammar import parsed
from grader.formulas.indices import for_each_component
from grader.formulas.named_laws import LAWS
from grader.formulas.quantiles import as_calls
from grader.formulas.statements import Statement, ends_of, statements_in
from grader.formulas.symbols import Parameter, named
from grader.formulas.terms import Term, UnreadableError, around
from grader.formulas.tokens import Token, split
from grader.formulas.vocabulary import FUNCTION_NAMED, Vocabulary

_DEEPEST = 12  # So many definitions may lean on one another.
_ALSO_A_FUNCTION = {"beta": "beta", "binom": "choose"}
_BASE = re.compile(r"(?:\w+ )?([A-Za-z]+)")
_UNBRACED = re.compile(r"\^(\\?[A-Za-z]+(?:_\w)?(?:[-+](?:\\?[A-Za-z]+(?:_\w)?|\d+))+)")


@dataclass
class Reader:
    tokens: Sequence[Token]
    # It is given the names of the symbols, and of the functions, that the student has defined.
    vocabulary_with: Callable[[Sequence[str], Sequence[str]], Vocabulary]
    given: Mapping[str, Meaning] = field(default_factory=dict)  # These are defined elsewhere.

    def __post_init__(self) -> None:
        self.statements = statements_in(as_calls(self.tokens))
        if not self.statements:
            raise UnreadableError("there is nothing to read", 0)
        self._usual, self._reading = self.vocabulary_with([], []), list[str]()
        for place, statement in enumerate(self.statements):
            # In "… = a / b ≡ m", the last side only gives the answer a name.
            *others, side = statement.sides
            last = named(side) if len(others) > 1 and len(side) < 5 else None
            is_defined = last and any(named(each.left) == last for each in self.statements if each.left)
            if last and not is_defined and not self._usual.knows(last.name) and last.name not in self.given:
                self.statements[place] = replace(statement, sides=[side, *others])
        self.lefts = [named(each.left) if each.left else None for each in self.statements]
        self._definitions = {
            each.name: each for statement in self.statements for each in definitions_in(statement) if self._is_new(each)
        }
        self.given = still_valid(self.given, {name: each.spelt for name, each in self._definitions.items()})
        every: dict[str, Meaning | Definition] = {**self.given, **self._definitions}
        symbols = [name for name, each in every.items() if not each.arguments]
        self.vocabulary = self.vocabulary_with(symbols, [name for name in every if name not in symbols])
        self._meanings: dict[str, Meaning] = {}
        self._answers: list[Statement] = []
        self.component_names: list[Parameter | None] = []  # The student gave these to the components of a vector.

    def number(self, subjects: Sequence[str]) -> Term:
        """The last statement that is no definition is the answer. A range of one of the subjects is its support."""
        answers, supports = list[Statement](), list[Term]()
        for place, (statement, left) in enumerate(zip(self.statements, self.lefts, strict=True)):
            is_a_value = place and left and statement.sides[-1][0].kind == "number"  # Such as "r = 3".
            is_nothing = supports and [each.text for each in statement.sides[0]] in (["0"], ["zero"])  # "else 0"
            is_listed = (
                place and len(statement.sides) == 1 and len(statement.sides[0]) <= 3 and self._range_follows(place)
            )
            if statement.is_range and place:
                supports += self._support(statement, subjects)
            elif not (
                is_a_value or is_nothing or is_listed or statement.is_aside or (left and left.name in self._definitions)
            ):
                if answers and not statement.left:
                    raise UnreadableError("this is a second formula, where one is needed", statement.sides[0][0].start)
                answers.append(statement)
        self._answers = answers[-1:] or [self._last_word()]
        answer = self.term(self._answers[0].sides[-1]).mapped(_column_as_a_coefficient)
        return around("product", [answer, *supports], marks="*" * (1 + len(supports))) if supports else answer

    def vector(self, names: Sequence[Parameter] = ()) -> Term:
        """One vector or law, or a statement for each component. An update has the `names` of ρ's components."""
        self._answers = [each for each in self.statements if not each.is_aside and not each.is_range]
        if not self._answers:
            return self._interval(self.statements[0])
        terms = [self.term(statement.sides[-1]) for statement in self._answers]
        for statement, term in reversed(list(zip(self._answers, terms, strict=True))):
            if term.kind == "tuple" and len(named_parts := names_of_components(statement)) == len(term.parts):
                self.component_names = named_parts
                order = _order(named_parts, names)
                return replace(term, parts=tuple(term.parts[index] for index in order))
            if term.kind in ("law", "tuple"):
                return term
        if len(terms) == 1:
            return for_each_component(terms[0], len(names))
        self.component_names = lefts = [named(each.left) if each.left else None for each in self._answers]
        for statement, left in zip(self._answers, lefts, strict=True):
            if names and statement.left and not left:
                raise UnreadableError(
                    "give the new value itself, as in a' = …", statement.left[0].start, statement.left[-1].end
                )
        components = []
        for place, index in enumerate(_order(lefts, names)):
            left, term = lefts[index], terms[index]
            if left and place < len(names) and left.is_squared != names[place].is_squared:
                term = around("call", [term], "sqrt") if left.is_squared else _squared(term)
            components.append(term)
        return replace(around("tuple", components), marks=("(", ")"))

    def term(self, tokens: Sequence[Token], arguments: Sequence[str] = ()) -> Term:
        """Within a function's formula, its `arguments` stand for themselves."""
        if len(tokens) == 1 and (items := items_of(tokens[0])):
            # A vector may name its components, as in (a' = a + r, b' = b + x).
            comma = replace(tokens[0], kind="sign", text=",", inside=())
            inside = [each for item in items for each in (comma, *split(item, "=")[-1])][1:]
            tokens = [replace(tokens[0], inside=tuple(inside))]
        found = parsed(tokens, self.vocabulary.with_symbols(arguments))
        return found.mapped(lambda term: term if term.name in arguments else self._resolved(term))

    def meanings(self) -> dict[str, Meaning]:
        """The definitions that can be read. One that cannot does no harm unless it is used."""
        for name in self._definitions:
            with suppress(UnreadableError):
                self._meaning(name)
        return {
            name: replace(meaning, is_result=self._definitions[name].statement in self._answers)
            for name, meaning in self._meanings.items()
        }

    def unread(self) -> list[Statement]:
        """The equations after "where" that were not taken in. One of them may say how the answer is meant."""
        taken = [self._definitions[name].statement for name in self.meanings()]
        asides = [each for each in self.statements if each.is_aside and each.left and not each.is_range]
        return [each for each in asides if each not in taken and each.left[0].text not in FUNCTION_NAMED]

    def _interval(self, statement: Statement) -> Term:
        if not (ends := [self.term(each) for each in ends_of(statement)]):
            raise UnreadableError("this is a condition, and no value", statement.sides[0][0].start)
        return ends[0] if len(ends) == 1 else replace(around("tuple", ends), marks=("(", ")"))

    def _is_new(self, definition: Definition) -> bool:
        name, usual = definition.name, self._usual
        if name not in (usual.symbols or ()):
            return True
        # "N = a + b" gives a second spelling a new meaning, and "X ∼ …" alone only says what the answer is.
        is_a_number = [each.kind for each in definition.value] == ["number"]
        return name in usual.spare and len(self.statements) > 1 and not is_a_number

    def _meaning(self, name: str) -> Meaning:
        if name not in self._meanings:
            definition = self._definitions[name]
            if name in self._reading or len(self._reading) > _DEEPEST:
                place = definition.statement.sides[0]
                raise UnreadableError("this is defined by way of itself", place[0].start, place[-1].end)
            self._reading.append(name)
            try:
                term = self.term(definition.value, definition.arguments)
            finally:
                self._reading.pop()
            if definition.component is not None:
                term = component_of(term, definition.component)
            if definition.is_squared:
                term = around("call", [term], "sqrt")
            self._meanings[name] = Meaning(term, definition.arguments, spelt=definition.spelt)
        return self._meanings[name]

    def _resolved(self, term: Term) -> Term:
        if term.kind not in ("symbol", "call"):
            return term
        definition, meaning = self._definitions.get(term.name), self.given.get(term.name)
        if definition and bool(definition.arguments) == (term.kind == "call"):
            try:
                meaning = self._meaning(term.name)
            except UnreadableError:  # In "where xᵢ = the i-th count", the usual meaning stands.
                if term.name not in self._usual.spare:
                    raise
        if not meaning or bool(meaning.arguments) != (term.kind == "call"):
            return term
        return meaning.of(term) if meaning.arguments else replace(term, kind="defined", parts=(meaning.term,))

    def _last_word(self) -> Statement:
        """Where every statement defines a symbol, the answer is the one that no other uses."""
        candidates = [
            (left.name, statement)
            for statement, left in zip(self.statements, self.lefts, strict=True)
            if left and left.name in self._definitions and not statement.is_aside
        ]
        if len(candidates) > 1:
            used = {term.name for each in self.meanings().values() for term in each.term.walk()}
            candidates = [(name, statement) for name, statement in candidates if name not in used]
        if len(candidates) > 1:
            raise UnreadableError("this is a second formula, where one is needed", candidates[1][1].left[0].start)
        return candidates[0][1] if candidates else self.statements[0]

    def _range_follows(self, place: int) -> bool:
        """In "a, b > 0", the a is a statement of its own."""
        rest = self.statements[place + 1 :]
        return next(
            (each.is_range for each in rest if each.is_range or len(each.sides) > 1 or len(each.sides[0]) > 3), False
        )

    def _support(self, statement: Statement, subjects: Sequence[str]) -> list[Term]:
        tokens = statement.sides[-1]
        _, *sets = split(tokens, "in")
        is_a_set = bool(sets and sets[0] and sets[0][0].text not in ("(", "["))  # Such as ℕ, which the family settles.
        if is_a_set or not parsed(tokens, Vocabulary(None)).symbols & set(subjects):
            return []
        return [self.term(tokens)]


def _column_as_a_coefficient(term: Term) -> Term:
    """Where one number is wanted, a column of two in brackets is a binomial coefficient."""
    is_a_column = term.kind == "tuple" and term.marks[0] == "pmatrix" and len(term.parts) == 2
    return replace(term, kind="call", name="choose", marks=()) if is_a_column else term


def _squared(term: Term) -> Term:
    return around("power", [term, Term("number", term.end, term.end, value=2)])


def _order(lefts: Sequence[Parameter | None], names: Sequence[Parameter]) -> list[int]:
    """New values go with the parameters whose letters they have. Where that does not settle it, they are in order."""

    def letter(name: str) -> str:
        found = _BASE.match(name)
        return found[1] if found else name

    for key in (lambda name: name.rstrip("'*"), letter):
        theirs, wanted = [key(left.name) if left else "" for left in lefts], [key(each.name) for each in names]
        if wanted and len(set(wanted)) == len(wanted) and all(theirs.count(each) == 1 for each in wanted):
            return [theirs.index(each) for each in wanted]
    return list(range(len(lefts)))


def with_laws_settled(term: Term, is_a_law: bool) -> Term:
    """A name that a law and a function share is the law only as the whole answer to a slot that takes one."""
    whole = (
        term.parts[0] if term.kind == "product" and all(each.kind == "relation" for each in term.parts[1:]) else term
    )

    def settled(each: Term) -> Term:
        if each.kind != "law":
            return each
        count = len(LAWS[each.name][0].parameters)
        if len(each.parts) == count + 1 and "at" not in each.marks:  # R's dbeta(p, a, b) has the point first.
            return replace(each, marks=("at", *each.marks[1:]))
        is_the_answer = is_a_law and (each.start, each.end) == (whole.start, whole.end)
        if each.name in _ALSO_A_FUNCTION and each.marks == ("", "") and not is_the_answer:
            return replace(each, kind="call", name=_ALSO_A_FUNCTION[each.name], marks=())
        if len(each.parts) - ("at" in each.marks) != count and each.name != "dirichlet":
            raise UnreadableError(f"this law takes {count} parameters", each.start, each.end)
        if not readings_of(each):
            raise UnreadableError("this law has no parameters of those names, in that order", each.start, each.end)
        return each

    return term.mapped(settled)


def readings_of(law: Term) -> list[int]:
    """The ways of giving the law's parameters that agree with any names they were given."""
    marks = [mark for mark in law.marks if mark != "at"]
    return [
        index
        for index, reading in enumerate(LAWS[law.name])
        if all(mark in ("", name) for mark, name in zip(marks, reading.parameters, strict=False))
    ]


def unbraced_exponents(text: str) -> list[re.Match[str]]:
    """Such as p^a-1, where braces were probably meant."""
    return list(_UNBRACED.finditer(text))
