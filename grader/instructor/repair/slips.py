"""Slips of the language whose cause can be named on sight: a wrong operator or name, or a line too many or few."""

from collections.abc import Collection, Iterator
from itertools import pairwise

from grader.instructor.repair.changes import Cause, Editor, Slip, Span
from grader.instructor.repair.rendering import Library
from grader.syntax.program import bound_names
from grader.syntax.tree import Node, enclosing_function, results

_FROM_ZERO = Cause(
    "counting from the wrong index",
    "{name} counts the components from the wrong start: R counts from 1, and Python from 0.",
)
_ARRAYS = {"array", "asarray", "zeros_like", "ones_like", "empty_like", "full"}


def structural(editor: Editor) -> Iterator[Slip]:
    """Only these may mend a function that gives nothing back, since it has to be the student's own work."""
    is_python = editor.language.name == "python"
    for node in editor.piece.node.walk():
        if node.kind == "guard" and node.parent and node.parent.kind == "block" and len(node.parent.children) > 1:
            is_stub = any(words in editor.code(node).text for words in ("NotImplemented", "not answered"))
            left = Cause(
                "the starter's stub left in",
                "{name} still has the starter's line that gives up, so the lines after it never run.",
            )
            refuses = Cause(
                "a test that refuses good input",
                f"{{name}} refuses input that it should accept, at {editor.quoted(node)}.",
            )
            yield Slip("guard", (editor.removal(node),), left if is_stub else refuses)
        elif node.kind == "function" and node.children[-1].kind == "block" and node.children[-1].children:
            last, forgot = (
                node.children[-1].children[-1],
                Cause("no return", "{name} works out its result, but does not return it."),
            )
            if is_python and not results(node, implicit=False) and last.kind in ("binary", "call", "tuple", "name"):
                value = last.arguments[0] if last.callee == "print" and len(last.arguments) == 1 else last
                yield Slip(None, (Span(last.start, last.end, f"return {editor.code(value).text}"),), forgot)
            gives_nothing = not results(node, implicit=False) if is_python else last.kind in ("assign", "loop")
            for name in _assigned_last(last) if gives_nothing else ():
                indent = editor.text[editor.text.rfind("\n", 0, last.start) + 1 : last.start]
                yield Slip(
                    None, (Span(last.end, last.end, f"\n{indent}{'return ' if is_python else ''}{name}"),), forgot
                )


def endless_loops(editor: Editor) -> Iterator[Slip]:
    cause = Cause("a loop that does not end", "{name} has a loop that does not end, and needs none.")
    for node in editor.piece.node.walk():
        if node.kind == "loop" and node.text != "for" and node.parent and len(node.parent.children) > 1:
            yield Slip(None, (editor.removal(node),), cause)


def _assigned_last(statement: Node) -> list[str]:
    names = [each.children[0] for each in statement.walk() if each.kind == "assign" and each.text != "in"]
    names = [name.children[0] if name.kind == "index" else name for name in names]  # ρ may be changed in place.
    return [name.text for name in names if name.kind == "name"][-2:]


def slips(editor: Editor, library: Library) -> Iterator[Slip]:
    yield from structural(editor)
    for node in editor.piece.node.walk():
        if node.kind == "binary":
            yield from _of_operator(editor, node)
        elif node.kind == "call":
            yield from _of_call(editor, node)
        elif node.kind == "block":
            yield from _of_broken_expressions(editor, node)
        elif node.kind == "index" and len(node.children) == 2 and (index := node.children[1]).value is not None:
            step, owner = 1 if editor.language.first_index else -1, editor.code(node.children[0]).text
            if index.value + step >= editor.language.first_index:
                yield Slip(
                    ("index", owner),
                    (Span(index.start, index.end, f"{index.value + step:g}"),),
                    _FROM_ZERO if _starts_wrong(editor, owner) else None,
                )
        elif node.kind in ("if", "conditional") and enclosing_function(node):
            yield from _of_branch(editor, node)
        elif node.kind == "function" and library.is_python:
            yield from _of_hidden_import(node, library)
            yield from _of_integer_arrays(node)


def pasted_names(editor: Editor, family: str, defined: Collection[str]) -> Iterator[Slip]:
    """Code that was copied from another family may still call that family's functions."""
    for node in editor.piece.node.walk():
        meant = f"{family}_{node.text.partition('_')[2]}"
        if node.kind == "name" and meant != node.text and meant in defined:
            cause = Cause("a name from another family", f"{{name}} uses `{node.text}`, where `{meant}` is meant.")
            yield Slip("pasted", (Span(node.start, node.end, meant),), cause)


def _of_call(editor: Editor, call: Node) -> Iterator[Slip]:
    called, function = call.children[0], enclosing_function(call)
    numbers = {*function.names, *bound_names(function.children[-1])} if function else set()
    if called.kind in ("binary", "number", "index", "call") or (called.kind == "name" and called.text in numbers):
        opening = editor.text.index("(", called.end)
        cause = Cause("a product without *", "A product needs its `*`: without one, {name} tries to call a number.")
        yield Slip("times", (Span(opening, opening, " * "),), cause)
    if call.callee.endswith("update") and editor.language.name == "python":
        cause = Cause("ρ is changed in place", f"{call.callee} changes ρ in place, so {{name}} loses the old ρ.")
        for argument in call.arguments[:2]:
            if argument.kind == "name":
                yield Slip(None, (Span(argument.end, argument.end, ".copy()"),), cause)


def _of_broken_expressions(editor: Editor, block: Node) -> Iterator[Slip]:
    cause = Cause(
        "a formula broken across lines",
        "In {name}, a line that begins with + or − starts a new statement, and does not continue the line above.",
    )
    for first, second in pairwise(block.children):
        if editor.text[second.start] in "+-" and not editor.text[first.end : second.start].strip():
            yield Slip("broken", (Span(first.end, second.start, " "),), cause)


def _of_hidden_import(function: Node, library: Library) -> Iterator[Slip]:
    for name in sorted({*function.names, *bound_names(function.children[-1])} & library.names):
        uses = [node for node in function.walk() if node.kind == "name" and node.text == name]
        values = [
            node for node in uses if node.parent and node.parent.kind != "attribute" and node.parent.callee != name
        ]
        values += [
            node for node in uses if node.parent and node.parent.callee == name and node.parent.children[0] is not node
        ]
        if len(values) < len(uses) and name not in function.names:
            cause = Cause(
                "a local name that hides an import",
                f"Inside {{name}}, the number `{name}` hides the `{name}` that you imported.",
            )
            yield Slip(None, tuple(Span(node.start, node.end, f"{name}_") for node in values), cause)


def _of_integer_arrays(function: Node) -> Iterator[Slip]:
    """NumPy gives an array the type of its first values, and truncates whatever is later stored in it."""
    assignments = [node for node in function.walk() if node.kind == "assign"]
    filled = {node.children[0].children[0].text for node in assignments if node.children[0].kind == "index"}
    filled |= {node.children[0].text for node in assignments if node.text == "+"}
    for target, *_, value in (node.children for node in assignments):
        if target.text in filled and value.callee in _ARRAYS and value.arguments:
            cause = Cause(
                "an array of integers",
                f"In {{name}}, `{target.text}` is made of whole numbers, so NumPy will not keep a fraction in it.",
            )
            end = value.arguments[-1].end
            yield Slip(None, (Span(end, end, ", dtype=float"),), cause)


def _starts_wrong(editor: Editor, owner: str) -> bool:
    used = {
        n.children[1].value
        for n in editor.piece.node.walk()
        if n.kind == "index" and len(n.children) == 2 and editor.code(n.children[0]).text == owner
    }
    return 0 in used if editor.language.first_index else 0 not in used and 2 in used


def _of_operator(editor: Editor, node: Node) -> Iterator[Slip]:
    left, right = node.children
    if node.text == "^" or node.text == "//":
        between = editor.text[left.end : right.start]
        caret = Cause("^ in place of **", "In Python, `^` is not a power: {name} needs `**`.")
        floor = Cause("// in place of /", "`//` rounds the quotient down, so {name} needs `/`.")
        new = between.replace("^", "**").replace("//", "/").replace("%/%", "/")
        yield Slip(node.text, (Span(left.end, right.start, new),), caret if node.text == "^" else floor)
    elif node.text == "+" and editor.language.name == "python" and left.callee in ("list", "tuple") and left.arguments:
        cause = Cause(
            "joining lists in place of adding",
            "`+` joins lists and tuples, so {name} appends to ρ where it should add to each component.",
        )
        yield Slip(None, (editor.span(left, editor.code(left.arguments[0])),), cause)


def _of_branch(editor: Editor, node: Node) -> Iterator[Slip]:
    test = editor.quoted(node.children[0])
    cause = Cause(
        "a special case that is not one",
        f"{{name}} makes an exception according to {test}, but the one formula holds there too.",
    )
    if node.kind == "conditional":
        for branch in node.children[1:]:
            if branch.kind != "block":
                yield Slip(None, (editor.span(node, editor.code(branch)),), cause)
    elif len(node.children) == 2 and node.parent and node.parent.kind == "block" and len(node.parent.children) > 1:
        yield Slip(None, (editor.removal(node),), cause)
