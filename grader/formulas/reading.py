"""Reads one slot whole: its answer, its support, and the symbols that it defines."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from grader.formulas.grammar import parsed
from grader.formulas.named_laws import LAWS
from grader.formulas.statements import Statement, statements_in
from grader.formulas.symbols import Parameter, named
from grader.formulas.terms import Term, UnreadableError, around
from grader.formulas.tokens import Token, split
from grader.formulas.words import Vocabulary

_BASE = re.compile(r"(?:\w+ )?([A-Za-z]+)")
_UNBRACED = re.compile(r"\^(\\?[A-Za-z]+(?:_\w)?(?:[-+](?:\\?[A-Za-z]+(?:_\w)?|\d+))+)")


@dataclass
class Reader:
    tokens: Sequence[Token]
    vocabulary_with: Callable[[Sequence[str]], Vocabulary]  # It is given the symbols that the slot itself defines.
    given: Mapping[str, Term] = field(default_factory=dict)  # These symbols are defined elsewhere.

    def __post_init__(self) -> None:
        self.statements = statements_in(self.tokens)
        if not self.statements:
            raise UnreadableError("there is nothing to read", 0)
        known, self._reading = self.vocabulary_with([]), list[str]()
        for place, statement in enumerate(self.statements):
            # In "… = a / b ≡ m", the last side only gives the answer a name.
            last = named(statement.sides[-1]) if len(statement.sides) > 2 and len(statement.sides[-1]) < 5 else None
            is_defined = last and any(named(each.left) == last for each in self.statements if each.left)
            if last and not known.knows(last.name) and not is_defined:
                self.statements[place] = replace(statement, sides=statement.sides[:-1])
        self.lefts = [named(each.left) if each.left else None for each in self.statements]
        self._definitions = {
            left.name: (left, statement)
            for left, statement in zip(self.lefts, self.statements, strict=True)
            if left and self._is_definition(left.name, statement, known)
        }
        self.vocabulary = self.vocabulary_with(list(self._definitions))
        self.defined: dict[str, Term] = {}

    def _is_definition(self, name: str, statement: Statement, known: Vocabulary) -> bool:
        if statement.is_range:
            return False
        if not known.knows(name) or name in self.given:
            return True
        # "N = a + b" gives a second spelling a new meaning, and "y = 0, 1, 2" only lists its values.
        value = statement.sides[-1]
        return name in known.spare and len(self.statements) > 1 and [each.kind for each in value] != ["number"]

    def number(self, subjects: Sequence[str]) -> Term:
        """The last statement that is no definition is the answer. A range of one of the subjects is its support."""
        answers, supports, in_a_list = list[Statement](), list[Term](), False
        for place, (statement, left) in enumerate(zip(self.statements, self.lefts, strict=True)):
            begins_a_list = bool(
                place and left and left.name not in self._definitions and statement.sides[-1][0].kind == "number"
            )
            is_listed = (
                place and len(statement.sides) == 1 and len(statement.sides[0]) <= 3 and self._range_follows(place)
            )
            in_a_list = begins_a_list or (in_a_list and len(statement.sides) == 1 and not statement.is_range)
            if statement.is_range and place:
                supports += self._support(statement, subjects)
            elif not (in_a_list or is_listed or statement.is_aside or (left and left.name in self._definitions)):
                if answers and not statement.left:
                    raise UnreadableError("this is a second formula, where one is needed", statement.sides[0][0].start)
                answers.append(statement)
        answer = self.term((answers[-1] if answers else self._last_word()).sides[-1])
        return around("product", [answer, *supports], marks="*" * (1 + len(supports))) if supports else answer

    def vector(self, names: Sequence[Parameter]) -> Term:
        """One vector or law, or a statement for each component."""
        pairs = [
            (s, left) for s, left in zip(self.statements, self.lefts, strict=True) if not s.is_aside and not s.is_range
        ]
        if not pairs:
            raise UnreadableError("this is a condition, and no value", self.statements[0].sides[0][0].start)
        terms = [self.term(statement.sides[-1]) for statement, _ in pairs]
        if len(terms) == 1 or any(term.kind in ("law", "tuple") for term in terms):
            return next((term for term in reversed(terms) if term.kind in ("law", "tuple")), terms[0])
        for statement, left in pairs:
            if statement.left and not left:
                raise UnreadableError(
                    "give the new value itself, as in a' = …", statement.left[0].start, statement.left[-1].end
                )
        order = _order([left for _, left in pairs], names)
        components = []
        for place, index in enumerate(order):
            left, term = pairs[index][1], terms[index]
            if left and place < len(names) and left.is_squared != names[place].is_squared:
                term = around("call", [term], "sqrt") if left.is_squared else _squared(term)
            components.append(term)
        return replace(around("tuple", components), marks=("(", ")"))

    def term(self, tokens: Sequence[Token]) -> Term:
        if tokens and tokens[0].kind == "group" and len(tokens) == 1 and len(items := split(tokens[0].inside, ",")) > 1:
            # A vector may name its components, as in (a' = a + r, b' = b + x).
            comma = replace(tokens[0], kind="sign", text=",", inside=())
            inside = [each for item in items for each in (comma, *split(item, "=")[-1])][1:]
            tokens = [replace(tokens[0], inside=tuple(inside))]
        return parsed(tokens, self.vocabulary).mapped(self._resolved)

    def definition(self, name: str) -> Term:
        if name not in self.defined:
            left, statement = self._definitions[name]
            if name in self._reading or len(self._reading) > 12:
                raise UnreadableError(
                    "this is defined by way of itself", statement.left[0].start, statement.left[-1].end
                )
            self._reading.append(name)
            term = self.term(statement.sides[-1])
            self.defined[name] = around("call", [term], "sqrt") if left.is_squared else term
            self._reading.pop()
        return self.defined[name]

    def definitions(self) -> dict[str, Term]:
        """Those that can be read. One that cannot does no harm unless it is used."""
        for name in self._definitions:
            try:
                self.definition(name)
            except UnreadableError:
                self._reading.clear()
        return self.defined

    def _resolved(self, term: Term) -> Term:
        if term.kind == "symbol" and (term.name in self._definitions or term.name in self.given):
            inner = self.definition(term.name) if term.name in self._definitions else self.given[term.name]
            return replace(term, kind="defined", parts=(inner,))
        return term

    def _last_word(self) -> Statement:
        """Where every statement defines a symbol, the answer is the one that no other uses."""
        candidates = [(name, each) for name, (_, each) in self._definitions.items() if not each.is_aside]
        used = (
            {term.name for each in self.definitions().values() for term in each.walk()}
            if len(candidates) > 1
            else set()
        )
        unused = [statement for name, statement in candidates if name not in used]
        if len(unused) > 1:
            raise UnreadableError("this is a second formula, where one is needed", unused[1].left[0].start)
        return unused[0] if unused else self.statements[0]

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
        if (
            each.name == "beta"
            and each.marks == ("", "")
            and not (is_a_law and (each.start, each.end) == (whole.start, whole.end))
        ):
            return replace(each, kind="call", marks=())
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
