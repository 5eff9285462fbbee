"""Other ways to see the same code. Each only blanks characters, so every position stays as the student has it."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from math import log10
from typing import NamedTuple

from msgspec.structs import replace

from grader.languages import LANGUAGES
from grader.questions.rounding import FEWEST_DECIMALS
from grader.source import Source
from grader.syntax.program import Piece, Program, Statement, line_at, program_of
from grader.syntax.tree import Node

_WHOLE = ("round", "rint", "int", "floor", "trunc")
_FIXED_POINT = r"[%:'\"]\d*\.(\d+)f"
_MAY_ROUND = re.compile(r"round|\.\d+f|/ *1(0000|e)")


class _Rounding(NamedTuple):
    decimals: float
    spans: list[tuple[int, int]]  # With these blanked, the value is left as it was.


@dataclass(frozen=True)
class View:
    sources: tuple[Source, ...]
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


def without_rounding(view: View, families: Collection[str]) -> View:
    """Values show a rounded result, but not a rounded step or prior. So the code is run without its rounding."""
    if not any(_MAY_ROUND.search(source.text) for source in view.sources):
        return view
    program, spans, notes = program_of(view.sources), list[tuple[Source, int, int]](), []
    for statement in program.needed([name for name in program.binders if any(f in name.lower() for f in families)]):
        source = statement.source
        for node in statement.node.walk():
            found = _by_function(node, source, program) or _by_text(node, source) or _by_scaling(node)
            if found and found.decimals >= FEWEST_DECIMALS and not _is_logic(node):
                spans += [(source, start, end) for start, end in found.spans]
                place = source.place(line_at(source, node.start))
                notes.append(
                    f"The rounding to {found.decimals:g} decimals at {place} is a near miss, "
                    "so the answer was checked without it."
                )
    return View(_blanked(view.sources, spans), (*view.notes, *sorted(set(notes))), view.doubts)


def with_reading(view: View, reading: int) -> View:
    """The view in which formulas are taken in that one of the ways in which they can be read."""
    return View((*view.sources[:-1], replace(view.sources[-1], reading=reading)), view.notes, view.doubts)


def _is_logic(rounding: Node) -> bool:
    """A rounding that feeds a test or a whole number is no mere way to show a result."""
    return any(
        each.kind in ("compare", "index") or each.callee in ("int", "as.integer") for each in rounding.ancestors()
    )


def _by_function(node: Node, source: Source, program: Program) -> _Rounding | None:
    """Such as round(value, 5), value.round(5) or value |> round(5)."""
    if node.callee not in ("round", "around") or not node.arguments:
        return None
    digits = node.arguments[-1].children[0] if node.arguments[-1].kind == "keyword" else node.arguments[-1]
    if digits.kind == "name" and (binders := program.binders.get(digits.text)) and binders[-1].node.kind == "assign":
        digits = binders[-1].node.children[-1]
    if len(node.arguments) == 2:  # The call's brackets stay, around the value.
        opening, comma = source.text.index("(", node.children[0].end), source.text.index(",", node.arguments[0].end)
        return _Rounding(digits.value or 0, [(node.start, opening), (comma, node.end - 1)])
    pipe = node.parent
    if len(node.arguments) == 1 and pipe and pipe.text in ("|>", "%>%") and pipe.children[-1] is node:
        return _Rounding(digits.value or 0, [(source.text.rindex(pipe.text, 0, node.start), node.end)])
    if len(node.arguments) == 1 and node.children[0].kind == "attribute":
        return _Rounding(digits.value or 0, [(source.text.rindex(".", 0, node.children[0].end), node.end)])
    return None


def _by_text(node: Node, source: Source) -> _Rounding | None:
    """Such as float("%.5f" % value), where the number is written out and read back."""
    if node.callee not in ("float", "as.numeric") or len(node.arguments) != 1:
        return None
    text = node.arguments[0]
    written = re.search(_FIXED_POINT, source.text[text.start : text.end])
    for value in text.walk() if written else ():
        is_called = value.parent and value.parent.kind == "call" and value.parent.children[0] is value
        is_number = value.kind in ("name", "unary", "binary", "call", "index") and not is_called
        if written and is_number and all(each.kind != "string" for each in value.walk()):
            opening = source.text.index("(", node.children[0].end)
            return _Rounding(int(written[1]), [(opening + 1, value.start), (value.end, node.end - 1)])
    return None


def _by_scaling(node: Node) -> _Rounding | None:
    """Such as round(value * 1e5) / 1e5."""
    if node.kind != "binary" or node.text != "/":
        return None
    whole, scale = node.children
    if whole.callee not in _WHOLE or len(whole.arguments) != 1 or not scale.value or scale.value < 1:
        return None
    product, function = whole.arguments[0], whole.children[0]
    if product.kind == "binary" and product.text == "*" and scale.value in [each.value for each in product.children]:
        return _Rounding(log10(scale.value), [(function.start, function.end)])
    return None


def before_scratch_work(
    view: View, roots: Sequence[Piece], program: Program, answers: Collection[str], overwritten: Collection[str]
) -> View:
    """Leaves out each statement that rebinds a name after an answer had begun to use it."""
    order = {statement: index for index, statement in enumerate(program.statements)}
    is_built_in = LANGUAGES[view.sources[0].language].is_built_in
    first_use: dict[str, int] = {}
    for piece in program.reach(roots):
        if piece.statement.function or piece.statement.node.kind == "class":
            for name in program.uses(piece.node)[0] - set(answers):
                first_use[name] = min(first_use.get(name, len(order)), order[piece.statement])
    later: dict[Statement, str] = {}
    for name, used in first_use.items():
        binders = program.binders.get(name, [])
        standing = [each for each in binders if order[each] <= used][-1:] or binders[:1]
        if binders and order[binders[0]] > used and is_built_in(name):  # The language's own meaning stood till then.
            later |= dict.fromkeys(binders, name)
        for each in binders:
            if (
                order[each] > max(used, order[standing[0]])
                and each.text != standing[0].text
                and each.source == standing[0].source
            ):
                later[each] = name
    for name in overwritten:
        binders = program.binders.get(name, [])
        last = max(
            (
                index
                for index, each in enumerate(binders)
                if each.function or (name not in answers and "prior" in each.text)
            ),
            default=0,
        )
        later |= dict.fromkeys(binders[last + 1 :], name)
    notes, doubts = [], []
    for statement, name in sorted(later.items(), key=lambda pair: order[pair[0]]):
        remark = (
            f"{name} is given a new meaning at {statement.source.place(statement.line)}, "
            "so the answer counts as it stood before that."
        )
        notes.append(remark)
        if statement.function and not is_built_in(name):  # This may be a correction, and not scratch work.
            doubts.append(remark)
    spans = [(statement.source, statement.node.start, statement.node.end) for statement in later]
    return View(_blanked(view.sources, spans), (*view.notes, *notes[:3]), (*view.doubts, *doubts[:1]))


def _blanked(sources: Sequence[Source], spans: Iterable[tuple[Source, int, int]]) -> tuple[Source, ...]:
    texts = {source.name: source.text for source in sources}
    for source, start, end in spans:
        text = texts[source.name]
        texts[source.name] = text[:start] + re.sub(".", " ", text[start:end]) + text[end:]
    return tuple(replace(source, text=texts[source.name]) for source in sources)
