"""Edits to whole lines. Only these may mend a function that gives nothing back, which must stay the student's."""

from collections.abc import Iterator
from itertools import combinations, pairwise

from grader.instructor.diagnosis.words import Words
from grader.instructor.repair.changes import Editor, Slip, Span
from grader.syntax.program import bound_names
from grader.syntax.tree import Node, enclosing_function, results

_NO_STAR = Words("a product without *", "A product needs its `*`: without one, {name} tries to call a number.")
_NO_RETURN = Words("no return", "{name} works out its result, but does not return it.")
_TOO_LATE = Words("lines in the wrong order", "{name} uses a value after a line above has changed it.")
_BROKEN = Words(
    "a formula broken across lines",
    "In {name}, a line that begins with + or − starts a new statement, and does not continue the line above.",
)


def slips(editor: Editor) -> Iterator[Slip]:
    """A line is there that should not be, or is out of order, or does not return or join what it should."""
    for node in editor.piece.node.walk():
        if node.kind == "block" and len(node.children) > 1:
            for each in node.children:
                if each.kind in ("assign", "guard", "if", "loop"):
                    yield Slip(each.kind == "guard" or None, (editor.removal(each),), needless(editor, each))
            yield from _of_neighbours(editor, node)
        elif node.kind == "function" and node.children[-1].kind == "block" and node.children[-1].children:
            yield from _returns(editor, node)
        elif node.kind == "call" and _is_a_number(node.children[0]):
            opening = editor.text.index("(", node.children[0].end)
            yield Slip("times", (Span(opening, opening, " * "),), _NO_STAR)


def _is_a_number(called: Node) -> bool:
    function = enclosing_function(called)
    local = {*function.names, *bound_names(function.children[-1])} if function else set()
    return called.kind in ("binary", "number", "index", "call") or (called.kind == "name" and called.text in local)


def needless(editor: Editor, node: Node) -> Words | None:
    if node.kind in ("if", "conditional"):
        test = editor.quoted(node.children[0])
        sentence = f"{{name}} makes an exception according to {test}, but the one formula holds there too."
        return Words("a special case that is not one", sentence)
    if node.kind == "guard" and any(text in editor.code(node).text for text in ("NotImplemented", "not answered")):
        sentence = "{name} still has the starter's line that gives up, so the lines after it never run."
        return Words("the starter's stub left in", sentence)
    if node.kind == "guard":
        sentence = f"{{name}} refuses input that it should accept, at {editor.quoted(node)}."
        return Words("a test that refuses good input", sentence)
    return None


def branches_always_taken(editor: Editor) -> Iterator[Slip]:
    """A branch holds the right formula, and what stands for the other cases is wrong."""
    for block in [node for node in editor.piece.node.walk() if node.kind == "block"]:
        for branch in [each for each in block.children if each.kind == "if"]:
            body = branch.children[1]
            lines = body.children if body.kind == "block" else [body]
            margin = editor.margin(branch)
            if lines and not margin.strip():
                end = block.children[-1].end if lines[-1].kind == "return" else branch.end
                kept = f"\n{margin}".join(editor.code(each).text for each in lines)
                yield Slip(None, (Span(branch.start, end, kept),), needless(editor, branch))


def _of_neighbours(editor: Editor, block: Node) -> Iterator[Slip]:
    for first, second in pairwise(block.children):
        if editor.text[second.start] in "+-" and not editor.text[first.end : second.start].strip():
            yield Slip("broken", (Span(first.end, second.start, " "),), _BROKEN)
    # A line may use a name too late, after a line above it has changed that name.
    for first, second in combinations([each for each in block.children if each.kind == "assign"][:8], 2):
        if any(each.kind == "name" and each.text in bound_names(first) for each in second.children[-1].walk()):
            margin = editor.margin(first)
            moved = Span(first.start, first.start, f"{editor.code(second).text}\n{margin}")
            if margin.isspace():
                yield Slip(None, (moved, editor.removal(second)), _TOO_LATE)
                after = Span(second.end, second.end, f"\n{margin}{editor.code(first).text}")
                yield Slip(None, (editor.removal(first), after), _TOO_LATE)


def _returns(editor: Editor, function: Node) -> Iterator[Slip]:
    last, keyword = function.children[-1].children[-1], "" if editor.language.implicit_return else "return "
    if results(function, implicit=False) if keyword else last.kind not in ("assign", "loop"):
        return
    if last.kind in ("binary", "call", "tuple", "name"):
        value = last.arguments[0] if last.callee == "print" and len(last.arguments) == 1 else last
        yield Slip(None, (Span(last.start, last.end, keyword + editor.code(value).text),), _NO_RETURN)
    margin = editor.margin(last)
    for name in sorted(bound_names(last)):
        yield Slip(None, (Span(last.end, last.end, f"\n{margin}{keyword}{name}"),), _NO_RETURN)
