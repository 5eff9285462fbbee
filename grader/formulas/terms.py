"""A formula as a tree."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

MAX_DEPTH, MAX_SIZE = 60, 5000
Kind: TypeAlias = Literal[
    "number",
    "symbol",
    "sum",  # Its `marks` are the signs of its parts.
    "product",  # Its `marks` are * and /.
    "power",
    "call",
    "over",  # This is a sum, product, mean or extreme over the sample.
    "series",  # This sums or multiplies its first part. Its mark is an index, which runs between the other two.
    "tuple",
    "relation",  # Its `marks` stand between its parts. It is 1 where they all hold, and 0 elsewhere.
    "cases",  # Its parts are a value and a condition in turn, and perhaps a last value.
    "law",  # Its `marks` are the names that its parameters were given, if any.
    "defined",  # This is a symbol that the student has defined as its one part.
    "either",  # Its parts are the ways in which one stretch of text can be read.
]


class UnreadableError(Exception):
    def __init__(self, why: str, start: int, end: int | None = None) -> None:
        super().__init__(why)
        self.why, self.start, self.end = why, start, max(end or 0, start + 1)


@dataclass(frozen=True, eq=False)
class Term:
    kind: Kind
    start: int  # These are offsets into the formula's text.
    end: int
    parts: tuple["Term", ...] = ()
    name: str = ""
    value: float = 0.0
    marks: tuple[str, ...] = ()
    is_bracketed: bool = False
    depth: int = field(init=False, default=0)
    size: int = field(init=False, default=0)  # It has so many terms when it is written out.

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", 1 + max((part.depth for part in self.parts), default=0))
        if self.depth > MAX_DEPTH:
            raise UnreadableError(f"it is nested more than {MAX_DEPTH} deep", self.start, self.end)
        sizes = [part.size for part in self.parts if self.kind != "defined"]
        object.__setattr__(self, "size", 1 + (max(sizes) if self.kind == "either" else sum(sizes)))
        if self.size > MAX_SIZE:
            raise UnreadableError("this grows too long when it is written out", self.start, self.end)

    def walk(self) -> Iterator["Term"]:
        """This term and all within it, each once."""
        seen, pending = {self}, [self]
        while pending:
            yield (term := pending.pop())
            for part in reversed(term.parts):
                if part not in seen:
                    seen.add(part)
                    pending.append(part)

    def mapped(self, change: Callable[["Term"], "Term"]) -> "Term":
        """The term with that change made from the leaves upward. What was shared stays shared."""
        done: dict[Term, Term] = {}

        def visit(term: Term) -> Term:
            if term not in done:
                parts = tuple(map(visit, term.parts))
                done[term] = change(term if parts == term.parts else replace(term, parts=parts))
            return done[term]

        return visit(self)

    @property
    def symbols(self) -> set[str]:
        return {term.name for term in self.walk() if term.kind == "symbol"}


def around(kind: Kind, parts: Sequence[Term], name: str = "", marks: Sequence[str] = ()) -> Term:
    start, end = min(part.start for part in parts), max(part.end for part in parts)
    return Term(kind, start, end, tuple(parts), name, marks=tuple(marks))


def constant(value: float, at: Term) -> Term:
    return Term("number", at.start, at.start, value=value)
