"""Slips whose cause can be named on sight: the wrong operator, function or argument, or a line too many or too few."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from grader.instructor.repair.changes import ATOM, Cause, Change, Code, Editor, Span
from grader.instructor.repair.rendering import Library
from grader.syntax.program import bound_names
from grader.syntax.tree import Node, enclosing_function, results

RATE_FOR_SCALE = "a rate passed as a scale, or the reverse"
SD_FOR_VARIANCE = "a variance passed as a standard deviation, or the reverse"
_FACTORIAL = Cause(
    "a factorial in place of Γ",
    "A factorial is right only at whole numbers, and {name} also meets fractions: use Γ(n + 1).",
)
_TRUNCATES = Cause(
    "rounding to whole numbers", "{name} rounds to a whole number, which is right only when the value is whole already."
)
_LOG_MIXED_UP = Cause(
    "a log in place of the value, or the reverse", "{name} takes a function for its log, or the reverse."
)
_NOT_A_DENSITY = Cause(
    "the distribution function in place of the density",
    "{name} uses the distribution function, where the density is wanted.",
)
_NOT_A_QUANTILE = Cause(
    "the distribution function in place of the quantile",
    "The ends of an interval are quantiles, which {name} does not use.",
)
_SCALE = Cause(
    RATE_FOR_SCALE, "{name} passes a rate where a scale is wanted, or the reverse: each is one over the other."
)
_LOCATION = Cause(
    "a scale passed as SciPy's loc",
    "In SciPy, the argument after the shapes is loc and not scale, "
    "so {name} shifts the density and does not stretch it.",
)
_FROM_ZERO = Cause(
    "counting from the wrong index",
    "{name} counts the components from the wrong start: R counts from 1, and Python from 0.",
)
_PDF_FOR_PMF = Cause("pdf in place of pmf", "A count has a pmf, and {name} asks for a pdf.")
_PMF_FOR_PDF = Cause("pmf in place of pdf", "A continuous law has a pdf, and {name} asks for a pmf.")
_BASE = Cause("logs to the wrong base", "{name} takes logs to another base, where natural logs are wanted.")
_NOT_IN_R = Cause("a function that R does not have", "{name} calls a function that R lacks: C(n, k) is `choose`.")
_PERMUTATIONS = Cause("permutations for combinations", "{name} counts permutations, where C(n, k) counts combinations.")
_EXTREME = Cause("min for max, or the reverse", "{name} takes the least value for the greatest, or the reverse.")
_R_LAWS = ("beta", "gamma", "norm", "t", "nbinom")
_AND_THEIR_LOGS = [
    *[("pdf", "logpdf"), ("pmf", "logpmf"), ("gamma", "lgamma"), ("gamma", "gammaln"), ("beta", "betaln")],
    *[("beta", "lbeta"), ("choose", "lchoose"), ("factorial", "lfactorial")],
]
# Each row is a function that was called, one that may have been meant, and what to say if it was.
_RENAMINGS = [
    *((old, new, _LOG_MIXED_UP) for pair in _AND_THEIR_LOGS for old, new in (pair, pair[::-1])),
    *(("cdf", new, _NOT_A_DENSITY) for new in ("pdf", "pmf")),
    *((old, "ppf", _NOT_A_QUANTILE) for old in ("cdf", "pdf")),
    *((f"p{law}", f"d{law}", _NOT_A_DENSITY) for law in _R_LAWS),
    *((f"p{law}", f"q{law}", _NOT_A_QUANTILE) for law in _R_LAWS),
    *((old, "log", _BASE) for old in ("log10", "log2")),
    *((old, "choose", _NOT_IN_R) for old in ("comb", "binom", "nCr")),
    ("pdf", "pmf", _PDF_FOR_PMF),
    ("pmf", "pdf", _PMF_FOR_PDF),
    ("perm", "comb", _PERMUTATIONS),
    ("min", "max", _EXTREME),
    ("max", "min", _EXTREME),
]
_SPECIAL = {"beta", "betaln", "binom", "comb", "factorial", "gamma", "gammaln"}
_ARRAYS = {"array", "asarray", "zeros_like", "ones_like", "empty_like", "full"}
_WHOLE = {"int", "round", "floor", "ceil", "ceiling", "trunc", "as.integer", "rint"}


@dataclass(frozen=True)
class Slip:
    key: object  # Slips with the same key are also tried all together, since a student tends to repeat one.
    spans: tuple[Span, ...]
    cause: Cause | None = None
    imports: tuple[str, ...] = ()


def changes_of(editor: Editor, found: list[Slip]) -> list[Change]:
    groups: dict[object, list[Slip]] = {}
    for slip in found:
        group = groups.setdefault(slip.key, [])
        if not _overlaps(slip, group):
            group.append(slip)
    # A factorial needs a whole number, so the two slips come together.
    if factorials := groups.get("factorial"):
        apart = [slip for slip in groups.get("whole", []) if not _overlaps(slip, factorials)]
        groups["factorial of a whole number"] = [*factorials, *apart] if apart else []
    together = [group for key, group in groups.items() if key is not None and len(group) > 1]
    return [
        editor.change(*(span for slip in group for span in slip.spans), cause=group[0].cause, imports=group[0].imports)
        for group in [*([slip] for slip in found), *together]
    ]


def _overlaps(slip: Slip, others: list[Slip]) -> bool:
    return any(a.start < b.end and b.start < a.end for other in others for a in other.spans for b in slip.spans)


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
            yield from _of_call(editor, node, library)
        elif node.kind == "keyword":
            yield from _of_keyword(editor, node)
        elif node.kind == "attribute" and node.text == "math" and node.children[0].kind == "name":
            cause = Cause(
                "np.math, which NumPy has removed",
                "{name} uses `np.math`, which NumPy 2 no longer has: use `math` itself.",
            )
            yield Slip("np.math", (Span(node.start, node.end, "math"),), cause, library.importing("math"))
        elif node.kind == "attribute" and _is_in_special(node):
            name, imports = library.function(f"scipy.special.{node.text}")
            sentence = f"{{name}} takes `{node.text}` from `{node.children[0].text}`, but it is in `scipy.special`."
            yield Slip(
                node.text,
                (Span(node.start, node.end, name),),
                Cause("a function from the wrong library", sentence),
                imports,
            )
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


def _is_in_special(attribute: Node) -> bool:
    module = {"math": math, "np": np, "numpy": np}.get(attribute.children[0].text)
    return attribute.text in _SPECIAL and module is not None and not hasattr(module, attribute.text)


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
    assignments = [node.children for node in function.walk() if node.kind == "assign"]
    filled = {target.children[0].text for target, *_ in assignments if target.kind == "index"}
    filled |= {node.children[0].text for node in function.walk() if node.kind == "assign" and node.text == "+"}
    for target, *_, value in assignments:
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


def _of_call(editor: Editor, node: Node, library: Library) -> Iterator[Slip]:
    function, arguments = node.children[0], node.arguments
    word = Span(function.end - len(node.callee), function.end, "")
    for old, new, cause in _RENAMINGS:
        if old == node.callee:
            yield Slip((old, new), (word._replace(text=new),), cause)
    if node.callee in ("min", "max", "minimum", "maximum", "clip", "pmin", "pmax"):
        cause = Cause(
            "a value is capped",
            f"{{name}} caps a value with {editor.quoted(node)}, but the formula holds for every value.",
        )
        yield from (
            Slip(("uncapped", place), (editor.span(node, editor.code(each)),), cause)
            for place, each in enumerate(arguments[:2])
        )
    if node.callee in _WHOLE and arguments:
        yield Slip("whole", (editor.span(node, editor.code(arguments[0])),), _TRUNCATES)
    if node.callee == "factorial" and len(arguments) == 1:
        argument = (
            arguments[0].arguments[0] if arguments[0].callee in _WHOLE and arguments[0].arguments else arguments[0]
        )
        name, imports = library.function("gamma")
        yield Slip(
            "factorial",
            (Span(node.start, node.end, f"{name}({shifted(editor, argument, 1).text})"),),
            _FACTORIAL,
            imports,
        )
        cause = Cause("n! in place of Γ(n)", "Γ(n) is (n − 1)!, so the factorial in {name} is one step too far.")
        yield Slip(
            "factorial for gamma",
            (Span(node.start, node.end, f"{name}({editor.code(argument).text})"),),
            cause,
            imports,
        )
    if (
        node.callee in ("pdf", "logpdf", "ppf", "gamma", "invgamma", "betaprime", "interval")
        and len(arguments) > 1
        and arguments[-1].kind != "keyword"
    ):
        last = arguments[-1]
        for value in (
            (editor.code(last), editor.binary(Code("1"), "/", editor.code(last)))
            if editor.language.name == "python"
            else ()
        ):
            yield Slip(None, (Span(last.start, last.end, f"scale={value.text}"),), _LOCATION)


def _of_keyword(editor: Editor, node: Node) -> Iterator[Slip]:
    value = node.children[0]
    if node.text in ("scale", "rate"):
        if editor.language.name == "r" or node.text == "rate":
            other = "rate" if node.text == "scale" else "scale"
            yield Slip(None, (Span(node.start, node.start + len(node.text), other),), _SCALE)
        if editor.language.name == "python":
            is_inverted = value.kind == "binary" and value.text == "/" and value.children[0].value == 1
            inverse = (
                editor.code(value.children[1]) if is_inverted else editor.binary(Code("1"), "/", editor.code(value))
            )
            yield Slip("scale", (Span(node.start, node.end, f"scale={inverse.text}"),), _SCALE)
    elif node.text == "loc":
        yield Slip(None, (Span(node.start, node.start + 3, "scale"),), _LOCATION)
    elif node.text == "dtype":
        yield Slip(None, (Span(value.start, value.end, "float"),), _TRUNCATES)
    elif node.text == "log":
        yield Slip(
            None,
            (Span(value.start, value.end, "FALSE" if editor.code(value).text.startswith("T") else "TRUE"),),
            _LOG_MIXED_UP,
        )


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


def shifted(editor: Editor, node: Node, step: int) -> Code:
    """The expression plus a whole number, which joins any number that it ends with."""
    code, total = editor.code(node), float(step)
    if node.value is not None:
        return Code(f"{node.value + step:g}", ATOM if node.value + step >= 0 else 0)
    if node.kind == "binary" and node.text in ("+", "-") and (last := node.children[1].value) is not None:
        code, total = editor.code(node.children[0]), step + (last if node.text == "+" else -last)
    return editor.binary(code, "+" if total > 0 else "-", Code(f"{abs(total):g}")) if total else code
