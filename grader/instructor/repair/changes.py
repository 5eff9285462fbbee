"""A change to a student's text: how it is written, applied, tried without a reload, and shown as lines."""

import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import NamedTuple

from msgspec.structs import replace

from grader.answer.functions import Patch
from grader.instructor.diagnosis.words import Words
from grader.languages import LANGUAGES
from grader.results import Edit
from grader.source import Source
from grader.syntax.program import Piece, Statement, line_at
from grader.syntax.python_text import PLAIN
from grader.syntax.tree import Node

LOOSEST, SUM, PRODUCT, SIGN, POWER, ATOM = range(6)
_BINDING = {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "//": PRODUCT, "%": PRODUCT, "@": PRODUCT, "**": POWER}


class Span(NamedTuple):
    start: int
    end: int
    text: str


@dataclass(frozen=True)
class Change:
    statement: Statement
    spans: tuple[Span, ...]  # They lie in the statement's source, and do not overlap.
    words: Words | None = None
    imports: tuple[str, ...] = ()  # These lines go in before the statement.

    @property
    def size(self) -> int:
        """How many characters it really changes."""
        total = 20 * len(self.imports)
        for start, end, new in self.spans:
            old = self.statement.source.text[start:end]
            head, tail = _shared_ends(old, new)
            total += len(old) + len(new) - 2 * (head + tail)
        return total

    @property
    def line(self) -> int:
        return line_at(
            self.statement.source, min(span.start for span in self.spans) if self.spans else self.statement.node.start
        )

    def applied(self, sources: Sequence[Source]) -> list[Source]:
        return [self._applied(source) if source.name == self.statement.source.name else source for source in sources]

    def patch(self, index: int, following: Iterable[Statement]) -> Patch:
        """The changed statement, and those after it that have to be run again."""
        source, node = self.statement.source, self.statement.node
        changed = _spliced(source.text[: node.end], self.spans)
        texts = [*self.imports, _standing_alone(changed, node.start, source)]
        texts += [_standing_alone(source.text[: each.node.end], each.node.start, source) for each in following]
        return [(index, text.translate(PLAIN)) for text in texts]

    def _applied(self, source: Source) -> Source:
        margin = source.text.rfind("\n", 0, self.statement.node.start) + 1
        indent = " " * (len(source.text[margin:]) - len(source.text[margin:].lstrip(" ")))
        spans = [*(Span(margin, margin, f"{indent}{line}\n") for line in self.imports), *self.spans]
        cells = list(source.cells)
        for span in spans:
            growth, line = (
                span.text.count("\n") - source.text.count("\n", span.start, span.end),
                line_at(source, span.start),
            )
            cells = [now + growth if first > line else now for first, now in zip(source.cells, cells, strict=True)]
        return replace(source, text=_spliced(source.text, spans), cells=tuple(cells))


def _spliced(text: str, spans: Iterable[Span]) -> str:
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text


def _standing_alone(text: str, start: int, source: Source) -> str:
    if start == 0 or text[start - 1] == "\n" or source.language == "r":
        return text[start:]
    return textwrap.dedent(" " * (start - text.rfind("\n", 0, start) - 1) + text[start:])


class Code(NamedTuple):
    """An expression as text, and how tightly it holds together."""

    text: str
    binding: int = ATOM

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Editor:
    """Writes changes to one piece of code, with the brackets that they need and no others."""

    def __init__(self, piece: Piece) -> None:
        self.piece, self.text = piece, piece.statement.source.text
        self.language = LANGUAGES[piece.statement.source.language]

    def code(self, node: Node) -> Code:
        binding = {"binary": _BINDING.get(node.text, LOOSEST), "unary": SIGN}.get(node.kind, ATOM)
        loose = node.kind in ("compare", "conditional", "function", "if", "assign") or (
            node.kind == "other" and len(node.children) > 1
        )
        return Code(self.text[node.start : node.end], LOOSEST if loose else binding)

    def binary(self, left: Code, operator: str, right: Code) -> Code:
        binding = _BINDING[operator]
        if operator == "**":
            joint = self.language.power.replace("**", " ** ")
            return Code(f"{left.within(ATOM)}{joint}{right.within(ATOM)}", POWER)
        return Code(f"{left.within(binding)} {operator} {right.within(binding + (operator not in '+*'))}", binding)

    def shifted(self, node: Node, step: int) -> Code:
        """The expression plus a whole number, which joins any number that it ends with."""
        code, total = self.code(node), float(step)
        if node.value is not None:
            return Code(f"{node.value + step:g}", ATOM if node.value + step >= 0 else 0)
        if node.kind == "binary" and node.text in ("+", "-") and (last := node.children[1].value) is not None:
            code, total = self.code(node.children[0]), step + (last if node.text == "+" else -last)
        return self.binary(code, "+" if total > 0 else "-", Code(f"{abs(total):g}")) if total else code

    def span(self, node: Node, new: Code) -> Span:
        """Puts the new code in the node's place, brackets and all."""
        parent, start, end = node.parent, node.start, node.end
        is_base = parent is not None and parent.kind in ("attribute", "index") and parent.children[0] is node
        if parent is None or not (is_base or parent.kind in ("binary", "unary")):
            return Span(start, end, new.text)
        before, after = self.text[parent.start : start].rstrip(), self.text[end : parent.end].lstrip()
        if before.endswith("(") and after.startswith(")") and "\n" not in new.text:
            start, end = parent.start + len(before) - 1, parent.end - len(after) + 1
        needed = (
            ATOM
            if is_base or parent.text == "**"
            else _BINDING.get(parent.text, ATOM)
            if parent.kind == "binary"
            else PRODUCT
        )
        is_right = parent.kind == "binary" and parent.children[1] is node and parent.text in ("-", "/", "//", "%")
        return Span(start, end, new.within(min(needed + is_right, ATOM)))

    def change(self, *spans: Span, words: Words | None = None, imports: Sequence[str] = ()) -> Change:
        return Change(self.piece.statement, spans, words, tuple(imports))

    def removal(self, statement: Node) -> Span:
        """Takes out a statement, with its lines if it has them to itself."""
        start, end = self.text.rfind("\n", 0, statement.start) + 1, self.text.find("\n", statement.end)
        rest = self.text[statement.end : end].strip()
        if end >= 0 and not self.text[start : statement.start].strip() and (not rest or rest.startswith("#")):
            last = end >= self.piece.statement.node.end
            return Span(start - 1, statement.end, "") if last else Span(start, end + 1, "")
        return Span(statement.start, statement.end, self.language.empty_statement)

    def margin(self, node: Node) -> str:
        """What stands before the node on its line."""
        return self.text[self.text.rfind("\n", 0, node.start) + 1 : node.start]

    def quoted(self, node: Node) -> str:
        text = " ".join(self.code(node).text.split())
        return f"`{text}`" if len(text) < 60 else "that expression"


def line_edits(before: Sequence[Source], after: Sequence[Source], part: str, family: str) -> list[Edit]:
    edits = []
    for old, new in zip(before, after, strict=True):
        if old.text != new.text:
            a, b = old.text.split("\n"), new.text.split("\n")
            for tag, i, j, k, m in _opcodes(a, b):
                if tag != "equal":
                    edits.append(Edit(old.name, i + 1, a[i:j], b[k:m], part, family))
    return edits


def _shared_ends(a: Sequence[str], b: Sequence[str]) -> tuple[int, int]:
    """How many items the two share at the start, and how many more at the end."""
    shortest = min(len(a), len(b))
    head = next((i for i in range(shortest) if a[i] != b[i]), shortest)
    return head, next((i for i in range(shortest - head) if a[-1 - i] != b[-1 - i]), shortest - head)


def _opcodes(a: list[str], b: list[str]) -> list[tuple[str, int, int, int, int]]:
    """The lines that the two share at either end are set aside first, which is nearly all of them."""
    head, tail = _shared_ends(a, b)
    matcher = SequenceMatcher(None, a[head : len(a) - tail], b[head : len(b) - tail], autojunk=False)
    return [(tag, head + i, head + j, head + k, head + m) for tag, i, j, k, m in matcher.get_opcodes()]


def original_line(edits: Sequence[Edit], file: str, line: int) -> int:
    """Where a line stood before those edits were made."""
    for edit in edits:
        if edit.file == file and line >= edit.line:
            line = max(edit.line, line - len(edit.new) + len(edit.old))
    return line


def with_edits(sources: Sequence[Source], edits: Iterable[Edit]) -> list[Source]:
    changed = {source.name: source for source in sources}
    for edit in sorted(edits, key=lambda edit: (edit.line, len(edit.old)), reverse=True):
        source, growth = changed[edit.file], len(edit.new) - len(edit.old)
        lines = source.text.split("\n")
        lines[edit.line - 1 : edit.line - 1 + len(edit.old)] = edit.new
        cells = tuple(first + growth if first > edit.line else first for first in source.cells)
        changed[edit.file] = replace(source, text="\n".join(lines), cells=cells)
    return list(changed.values())


@dataclass(frozen=True)
class Slip:
    key: object  # Slips with the same key are also tried all together, since a student tends to repeat one.
    spans: tuple[Span, ...]
    words: Words | None = None
    imports: tuple[str, ...] = ()


def changes_of(editor: Editor, found: list[Slip]) -> list[Change]:
    groups: dict[object, list[Slip]] = {}
    for slip in found:
        group = groups.setdefault(slip.key, [])
        if not _overlaps(slip, group):
            group.append(slip)
    together = [group for key, group in groups.items() if key is not None and len(group) > 1]
    return [
        editor.change(*(span for slip in group for span in slip.spans), words=group[0].words, imports=group[0].imports)
        for group in [*([slip] for slip in found), *together]
    ]


def _overlaps(slip: Slip, others: list[Slip]) -> bool:
    return any(a.start < b.end and b.start < a.end for other in others for a in other.spans for b in slip.spans)
