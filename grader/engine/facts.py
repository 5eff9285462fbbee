"""What the text of an answer shows, without running it. Most answers show nothing, and are never parsed here."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache

from grader.answer.functions import Answer
from grader.answer.parts import Part
from grader.languages import LANGUAGES
from grader.runtime.wire import declaration_names
from grader.source import Location
from grader.syntax.program import Piece, Program, Statement, line_at, program_of
from grader.syntax.tree import Node, results

_COMPARING = {"min", "max", "minimum", "maximum", "fmin", "fmax", "pmin", "pmax", "clip", "isclose", "allclose", "isin"}
_MAY_COMPARE = re.compile(rf"<(?!<?-)|(?<!-)>|[=!]=|\bif\b|\b(?:{'|'.join(_COMPARING)})\b")
_INTEGRATORS = re.compile(
    r"(dbl|tpl|n|fixed_)?quad(_vec|rature|gl|ts)?|trapz|trapezoid|simps(on)?|romb(erg)?|tanhsinh"
    r"|(leg|lag|herme?|cheb)gauss|roots_\w+"
)
_GRIDS = {"linspace", "logspace", "geomspace", "arange", "range", "seq", "seq_len"}
_MAY_INTEGRATE = re.compile(rf"{_INTEGRATORS.pattern}|integrate|{'|'.join(_GRIDS)}")
_MANY_POINTS = 200
_GUARDS = 1e-4, 1e4  # A number of a size outside these guards against underflow or overflow, and marks no branch.
_MAX_NUMBERS = 24


class Facts:
    def __init__(self, answer: Answer) -> None:
        self.answer, self.sources = answer, answer.version.sources
        self.language = LANGUAGES[self.sources[0].language if self.sources else "python"]
        self._text = "\n".join(source.text for source in self.sources)
        self._reach: dict[str, list[Piece]] = {}

    @cached_property
    def program(self) -> Program:
        return program_of(tuple(self.sources))

    def own(self, part: Part) -> list[Piece]:
        """The code of the part's own function."""
        definition = self.answer.definition(part)
        return self.program.defining(self.answer.name(part), definition.where if definition else None)

    def reach(self, *parts: Part) -> list[Piece]:
        """The code of those functions, and all that they use."""
        for part in parts:
            if part.name not in self._reach:
                self._reach[part.name] = self.program.reach(self.own(part))
        return list(dict.fromkeys(piece for part in parts for piece in self._reach[part.name]))

    def calls(self, caller: Part, callee: Part) -> bool:
        return any(piece in self.reach(caller) for piece in self.own(callee))

    def function(self, part: Part) -> tuple[Piece, Node] | None:
        for piece in self.own(part):
            if node := next((each for each in piece.node.walk() if each.kind == "function"), None):
                return piece, node
        return None

    def where(self, part: Part) -> Location | None:
        """The line at which the part returns its result, which is the likeliest place for a mistake."""
        if found := self.function(part):
            source, returned = found[0].statement.source, results(found[1], self.language.implicit_return)
            return Location(source.name, line_at(source, (returned[-1] if returned else found[1]).start))
        definition = self.answer.definition(part)
        return definition.where if definition else None

    def declaring(self, what: str) -> list[Statement]:
        """The last statement that declares the family's convention or domain, if any does."""
        found = map(self.program.binders.get, declaration_names(self.answer.model.name, what))
        return next(filter(None, found), [])[-1:]

    def declaration(self, what: str) -> Location | None:
        return next((Location(statement.source.name, statement.line) for statement in self.declaring(what)), None)

    def branches(self, parts: Sequence[Part]) -> bool:
        """Whether the functions compare anything, and so may treat an array otherwise than each of its elements."""
        return _mentions(_MAY_COMPARE, self._text) and any(map(_compares, self._nodes(parts)))

    def compared_numbers(self, parts: Sequence[Part]) -> list[float]:
        """Each number that the functions compare with, written there or under a name."""
        if not _mentions(_MAY_COMPARE, self._text):
            return []
        nodes = list(self._nodes(parts))
        named: dict[str, list[float]] = {}
        for node in nodes:
            if node.kind == "assign" and node.children[0].kind == "name" and node.children[-1].kind != "function":
                named.setdefault(node.children[0].text, []).extend(_numbers(node.children[-1]))
            elif node.kind == "function":  # A default may be the number too.
                defaults = [value for child in node.children[:-1] for value in _numbers(child)]
                for name in node.names[len(node.names) - len(node.children) + 1 :]:
                    named.setdefault(name, []).extend(defaults)
        numbers = []
        for node in filter(_compares, nodes):
            numbers += _numbers(node)
            numbers += [value for each in node.walk() if each.kind == "name" for value in named.get(each.text, [])[:4]]
        kept = [value for value in dict.fromkeys(numbers) if value == 0 or _GUARDS[0] <= abs(value) <= _GUARDS[1]]
        return sorted(kept, key=lambda value: value in (0, 1))[:_MAX_NUMBERS]

    def counts_from_one(self, part: Part, length: int) -> bool:
        """Whether a Python function that the part uses picks items 1 to `length` of a vector, and never item 0."""
        for piece in self.reach(part) if self.language.first_index == 0 else ():
            picked = [node.children[-1].value for node in piece.node.walk() if node.kind == "index"]
            if length in picked and 0 not in picked:
                return True
        return False

    def integrates(self, part: Part) -> bool:
        """Whether the part integrates numerically: by a library's rule, or by a sum over a fine grid."""
        if not _mentions(_MAY_INTEGRATE, self._text):
            return False
        nodes = list(self._nodes([part]))
        for node in nodes:
            if _INTEGRATORS.fullmatch(node.callee) or (node.callee == "integrate" and self.language.name == "r"):
                return True
        is_fine = any(node.kind == "number" and (_MANY_POINTS <= float(node.text) <= 1e8) for node in nodes)
        is_fine |= any(
            node.callee in ("arange", "seq") and any(0 < abs(v) < 0.02 for v in _numbers(node)) for node in nodes
        )
        return is_fine and any(node.callee in _GRIDS for node in nodes)

    def text_of(self, parts: Sequence[Part]) -> str:
        return "\n".join(piece.statement.source.text[piece.node.start : piece.node.end] for piece in self.reach(*parts))

    def _nodes(self, parts: Sequence[Part]) -> Iterator[Node]:
        for piece in self.reach(*(part for part in parts if self.answer.definition(part))):
            if piece.node.kind != "class":
                yield from piece.node.walk()


@lru_cache(maxsize=16)
def _mentions(pattern: re.Pattern[str], text: str) -> bool:
    return bool(pattern.search(text))


def _compares(node: Node) -> bool:
    return node.kind == "compare" or node.callee in _COMPARING or (node.kind == "binary" and node.text == "%in%")


def _numbers(node: Node) -> list[float]:
    """The literals in an expression, other than those that index a vector."""
    if node.value is not None:
        return [node.value]
    return [
        value for child in (node.children[:1] if node.kind == "index" else node.children) for value in _numbers(child)
    ]
