"""Small edits to an expression, with no idea yet of what they mean. They come in rounds, the likeliest first."""

from collections.abc import Iterator
from itertools import combinations

from grader.instructor.diagnosis.priors import SD_FOR_VARIANCE
from grader.instructor.diagnosis.words import Words
from grader.instructor.repair.changes import PRODUCT, SIGN, Code, Editor, Slip, Span
from grader.instructor.repair.rendering import Library
from grader.instructor.repair.statements import needless
from grader.runtime.python.reach import LARGE
from grader.syntax.program import bound_names
from grader.syntax.tree import Node, enclosing_function

_ARITHMETIC = ("+", "-", "*", "/", "**")
_VALUES = ("name", "number", "unary", "binary", "call", "index", "attribute", "conditional")
_ROOT = Words(SD_FOR_VARIANCE, "{name} passes a variance where the library wants a standard deviation.")
_FROM_ZERO = Words(
    "counting from the wrong index",
    "{name} counts the components from the wrong start: R counts from 1, and Python from 0.",
)
_OTHER_OPERATORS = {"+": "-*", "-": "+", "*": "/+", "/": "*", "**": "*"}


def expressions(editor: Editor) -> list[Node]:
    """The nodes that stand for a number, leaving out what is assigned to and what is called."""

    def visit(node: Node) -> Iterator[Node]:
        if node.kind in _VALUES and node.parent:
            yield node
        children = node.children
        if node.kind == "assign":
            children = children[-1:]
        elif node.kind == "call":  # A method's object may be a law with arguments of its own.
            children = [*(each for each in children[0].children if each.kind == "call"), *node.arguments]
        elif node.kind == "guard":  # A test that refuses good input is removed whole.
            children = []
        elif node.kind in ("index", "attribute") or (node.kind == "loop" and node.text != "for"):
            children = [each for each in children[:1] if each.kind == "call"]
        for child in children:
            yield from visit(child)

    return list(visit(editor.piece.node))


def _in_formulas(editor: Editor) -> list[Node]:
    """No closed form holds a large number. One is a cap or a limit, and to move that mends nothing."""
    return [node for node in expressions(editor) if abs(node.value or 0) < LARGE]


def removals(editor: Editor) -> Iterator[Slip]:
    """Something is there that should not be."""
    for node in expressions(editor):
        if node.kind == "binary" and node.text in _ARITHMETIC:
            for side, kept in enumerate(node.children):
                dropped = editor.code(node.children[1 - side]).text
                yield Slip(("without", node.text, dropped), (editor.span(node, editor.code(kept)),))
        elif node.kind == "unary" or (node.kind == "index" and node.children[-1].kind != "number"):
            yield Slip(None, (editor.span(node, editor.code(node.children[0])),))
        elif node.kind == "call":
            for place, argument in enumerate(node.arguments[:2]):
                # A comprehension goes through something, which may be all that was needed.
                sources = [each.children[-1] for each in argument.children if each.kind == "assign"]
                for kept in sources or ([argument] if argument.kind in (*_VALUES, "tuple") else []):
                    yield Slip(("unwrapped", node.callee, place), (editor.span(node, editor.code(kept)),))
        elif node.kind == "conditional":
            for branch in [each for each in node.children[1:] if each.kind != "block"]:
                yield Slip(None, (editor.span(node, editor.code(branch)),), needless(editor, node))
    for node in editor.piece.node.walk():
        if node.kind == "tuple" and len(node.children) > 2:
            yield Slip(None, (Span(node.children[-2].end, node.children[-1].end, ""),))


def exchanges(editor: Editor) -> Iterator[Slip]:
    """An operator, a bracket or an order is wrong, or a number is off by one."""
    for node in expressions(editor):
        if node.kind == "binary" and node.text in _ARITHMETIC:
            left, right = map(editor.code, node.children)
            for operator in _OTHER_OPERATORS[node.text]:
                yield Slip(
                    ("operator", node.text, operator), (editor.span(node, editor.binary(left, operator, right)),)
                )
            if node.text in ("-", "/", "**"):
                yield Slip(None, (editor.span(node, editor.binary(right, node.text, left)),))
            yield from _regrouped(editor, node)
        if role := _role(node):
            for step in (1, -1):
                span = editor.span(node, editor.shifted(node, step))
                yield Slip(("shifted", role, step), (span,))
    for node in editor.piece.node.walk():
        items = node.arguments if node.kind == "call" else node.children if node.kind == "tuple" else []
        for first, second in combinations(
            [each.children[0] if each.kind == "keyword" else each for each in items][:4], 2
        ):
            one, other = editor.code(first).text, editor.code(second).text
            if one != other:
                yield Slip(None, (Span(first.start, first.end, other), Span(second.start, second.end, one)))
        if node.kind == "assign" and len(node.children) == 2 and editor.language.name == "python":
            target, value = node.children
            is_item = target.kind == "index" and not node.text
            for operator in "+" if is_item else _OTHER_OPERATORS.get(node.text, ""):
                old = editor.text[target.end : value.start]
                yield Slip(None, (Span(target.end, value.start, old.replace(f"{node.text}=", f"{operator}=")),))
        if node.kind == "compare" and len(node.children) == 2:
            low, high = (editor.code(each).text for each in node.children)
            for operator in ("<", "<=", ">", ">="):
                yield Slip(None, (Span(node.start, node.end, f"{low} {operator} {high}"),))


def substitutions(editor: Editor) -> Iterator[Slip]:
    """One value stands where another should."""
    for node in expressions(editor):
        own = editor.code(node).text
        if node.kind in ("name", "number") or (node.kind == "index" and node.children[-1].kind == "number"):
            for other in [*_in_scope(editor, node), *(["1"] if _role(node) == "item" else [])]:
                if other != own:
                    yield Slip(("for", own, other), (editor.span(node, Code(other)),))
        if node.kind == "index" and (index := node.children[-1]).kind == "number":
            for step in (1, -1):  # R counts from 1 and Python from 0, so every index may be off alike.
                span = Span(index.start, index.end, editor.shifted(index, step).text)
                yield Slip(("index", step), (span,), _FROM_ZERO if _starts_wrong(editor) else None)
        if node.kind == "call" and node.children[0].kind == "name" and node.arguments:  # An argument may be missing.
            owner = enclosing_function(node)
            for name in owner.names[-1:] if owner else ():
                yield Slip(None, (Span(node.arguments[-1].end, node.arguments[-1].end, f", {name}"),))
    for function in [node for node in editor.piece.node.walk() if node.kind == "function"]:
        components = [node for node in function.walk() if node.kind == "index" and node.children[-1].kind == "number"]
        texts = list(dict.fromkeys(editor.code(node).text for node in components))
        for one, other in combinations(texts[:4], 2):
            swap = {one: other, other: one}
            yield Slip(
                None,
                tuple(Span(n.start, n.end, swap[text]) for n in components if (text := editor.code(n).text) in swap),
            )


def transformations(editor: Editor, library: Library) -> Iterator[Slip]:
    """A value is used in the wrong form, such as a variance for a standard deviation."""
    one, two = Code("1"), Code("2")
    for node in _in_formulas(editor):
        code = editor.code(node)
        forms = {
            "reciprocal": editor.binary(one, "/", code),
            "negative": Code(f"-{code.within(PRODUCT)}", SIGN),
            "half": editor.binary(code, "/", two),
            "double": editor.binary(two, "*", code),
        }
        if node.kind != "number":
            forms |= {"square": editor.binary(code, "**", two), "complement": editor.binary(one, "-", code)}
            for wrapper in ("sqrt", "log", "exp") if _role(node) or node.kind in ("name", "index") else ():
                name, imports = library.function(wrapper)
                words = _ROOT if wrapper == "sqrt" and _is_spread(node) else None
                yield Slip((wrapper, code.text), (editor.span(node, Code(f"{name}({code.text})")),), words, imports)
        if node.kind in ("name", "index") and not _role(node):
            forms |= {f"{step:+}": editor.shifted(node, step) for step in (1, -1)}
        for form, new in forms.items():
            yield Slip((form, code.text), (editor.span(node, new),))
    for function in [node for node in editor.piece.node.walk() if node.kind == "function"]:
        components = [n for n in expressions(editor) if n.kind == "index" and enclosing_function(n) is function]
        for step in (1, -1) if len(components) > 1 else ():
            yield Slip(
                None,
                tuple(
                    editor.span(node, editor.shifted(node, step))
                    for node in components
                    if not any(a in components for a in node.ancestors())
                ),
            )


def insertions(editor: Editor, library: Library) -> Iterator[Slip]:
    """A term or a factor has been left out."""
    one, (log, imports) = Code("1"), library.function("log")
    for node in _in_formulas(editor):
        code, is_operand = editor.code(node), node.parent is not None and node.parent.kind == "binary"
        role, is_product = _role(node), node.kind == "binary" and node.text in ("*", "/", "**")
        for other in map(Code, _in_scope(editor, node)):
            if role or (node.kind in ("name", "index") and is_operand):
                for operator in "+-*/":
                    new = editor.binary(code, operator, other)
                    yield Slip((operator, other.text, code.text), (editor.span(node, new),))
            # One more observation beside a prior weight w brings in w/(w + 1), or its reciprocal.
            more = editor.binary(other, "+", one)
            if is_product and (role or _is_term(node)):
                for above, below in ((other, more), (more, other)):
                    new = editor.binary(editor.binary(code, "*", above), "/", below)
                    yield Slip(None, (editor.span(node, new),))
                for operator in "*/":
                    yield Slip(None, (editor.span(node, editor.binary(code, operator, more)),))
            if role in ("argument of sqrt", "item"):  # A new observation has a variance of its own.
                new = editor.binary(code, "+", editor.binary(other, "**", Code("2")))
                yield Slip(None, (editor.span(node, new),))
            if _is_spread(node):  # The standard deviation of a mean falls with the root of its weight.
                root, needed = library.function("sqrt")
                new = editor.binary(code, "/", Code(f"{root}({other.text})"))
                yield Slip(None, (editor.span(node, new),), imports=needed)
            if role == "result":  # In a log density, a Jacobian is a term.
                new = editor.binary(code, "-", Code(f"{log}({other.text})"))
                yield Slip(None, (editor.span(node, new),), imports=imports)


def _starts_wrong(editor: Editor) -> bool:
    used = {node.children[-1].value for node in editor.piece.node.walk() if node.kind == "index"}
    return 0 in used if editor.language.first_index else 0 not in used and 2 in used


def _is_term(node: Node) -> bool:
    return bool(node.parent and node.parent.kind == "binary" and node.parent.text in ("+", "-"))


def _is_spread(node: Node) -> bool:
    """Whether this is the last argument of a library's Normal or t, which is a standard deviation."""
    argument = node.parent if node.parent and node.parent.kind == "keyword" else node
    call = argument.parent
    if not call or call.kind != "call" or argument not in call.arguments[-2:]:
        return False
    return any(each.text in ("norm", "dnorm", "qnorm", "t", "lognorm", "dlnorm") for each in call.children[0].walk())


def _role(node: Node) -> str:
    """What a whole expression is for. It is empty for one that is only a term or factor of another."""
    parent = node.parent
    assert parent
    if parent.kind == "binary":
        is_bracketed_sum = node.kind == "binary" and node.text in ("+", "-") and parent.text not in ("+", "-")
        return "exponent" if parent.text == "**" and parent.children[1] is node else "sum" if is_bracketed_sum else ""
    if parent.kind == "call":
        return f"argument of {parent.callee}"
    return {
        "return": "result",
        "function": "result",
        "block": "result",
        "tuple": "item",
        "keyword": "item",
        "assign": "item",
    }.get(parent.kind, "")


def _in_scope(editor: Editor, node: Node) -> list[str]:
    """The parameters, the earlier local names, the components that the function uses, and the size of what it sums."""
    function = enclosing_function(node)
    if not function:
        return []
    body = function.children[-1]
    components = {
        editor.code(each).text: each.children[0].text
        for each in body.walk()
        if each.kind == "index" and each.children[-1].kind == "number" and each.children[0].kind == "name"
    }
    earlier = sorted(
        {
            name
            for each in body.children
            if body.kind == "block" and each.end <= node.start
            for name in bound_names(each)
        }
    )
    summed = {each.arguments[0].text for each in body.walk() if each.callee == "sum" and each.arguments}
    length = "len" if editor.language.name == "python" else "length"
    sizes = [f"{length}({name})" for name in function.names if name in summed]
    return [
        name
        for name in dict.fromkeys([*function.names, *earlier, *components, *sizes])
        if name not in components.values() and name != "self"
    ][-14:]


def _regrouped(editor: Editor, node: Node) -> Iterator[Slip]:
    (left, right), operator = node.children, node.text
    if left.kind == "binary" and left.text in _ARITHMETIC:
        first, second = map(editor.code, left.children)
        yield Slip(
            None,
            (editor.span(node, editor.binary(first, left.text, editor.binary(second, operator, editor.code(right)))),),
        )
    if operator == "/" and left.kind == "binary" and left.text == "*":  # The ratio at the end may be upside down.
        upper = left.children[1]
        yield Slip(None, (editor.span(upper, editor.code(right)), editor.span(right, editor.code(upper))))
    if left.kind == "call" and len(left.arguments) == 1 and left.start == node.start:  # A bracket closes too soon.
        inside = editor.binary(editor.code(left.arguments[0]), operator, editor.code(right))
        yield Slip(None, (editor.span(node, Code(f"{editor.code(left.children[0]).text}({inside.text})")),))
    if right.kind == "binary" and right.text in _ARITHMETIC:
        second, third = map(editor.code, right.children)
        yield Slip(
            None,
            (editor.span(node, editor.binary(editor.binary(editor.code(left), operator, second), right.text, third)),),
        )
    if (
        left.kind == right.kind == "binary" and operator in "+-"
    ):  # The brackets of a ** (b + c) / d may have been left out.
        while left.kind == "binary" and editor.text[left.children[1].end : left.end] == "":
            left = left.children[1]
        while right.kind == "binary" and right.children[0].start == right.start:
            right = right.children[0]
        yield Slip(None, (Span(left.start, left.start, "("), Span(right.end, right.end, ")")))
