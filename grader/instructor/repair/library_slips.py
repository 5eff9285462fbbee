"""Slips in the use of a library whose cause can be named on sight: the wrong function, module or argument."""

import math
import re
from collections.abc import Iterator

import numpy as np

from grader.instructor.repair.changes import Cause, Code, Editor, Slip, Span
from grader.instructor.repair.rendering import Library
from grader.syntax.tree import Node

RATE_FOR_SCALE = "a rate passed as a scale, or the reverse"
SD_FOR_VARIANCE = "a variance passed as a standard deviation, or the reverse"
_FACTORIAL = Cause(
    "a factorial in place of Γ",
    "A factorial is right only at whole numbers, and {name} also meets fractions: use Γ(n + 1).",
)
_TRUNCATES = Cause(
    "rounding to whole numbers", "{name} rounds to a whole number, which is right only when the value is whole already."
)
_COARSE = Cause("rounding too coarsely", "{name} rounds to so few decimals that a small value is lost.")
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
_MISTAKEN_IMPORTS = [
    (r"(scipy\.stats|numpy\.random)(?= import)", "scipy.special"),
    (r"scipy\.special(?= import)", "scipy.stats"),
    (r"\b(factorial|gammaln|lgamma)(?= as )", "gamma"),
]
_CONSTANTS = [
    (math.pi, "π", "{pi}"),
    (2 * math.pi, "2π", "(2 * {pi})"),
    (math.sqrt(2 * math.pi), "√(2π)", "{sqrt}(2 * {pi})"),
    (1 / math.sqrt(2 * math.pi), "1/√(2π)", "(1 / {sqrt}(2 * {pi}))"),
    (math.e, "e", "{exp}(1)"),
]
_SPECIAL = {"beta", "betaln", "binom", "comb", "factorial", "gamma", "gammaln"}
_WHOLE = {"int", "round", "floor", "ceil", "ceiling", "trunc", "as.integer", "rint"}


def slips(editor: Editor, library: Library) -> Iterator[Slip]:
    for node in editor.piece.node.walk():
        if node.kind == "call":
            yield from _of_call(editor, node, library)
        elif node.kind == "number":
            yield from _of_constant(node, library)
        elif node.kind == "keyword":
            yield from _of_keyword(editor, node)
        elif node.kind == "binary" and node.text in ("@", "*") and library.is_python:
            yield from _of_outer_product(editor, node, library)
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


def of_import(editor: Editor) -> Iterator[Slip]:
    """One wrong import may be behind a mistake in every function."""
    node = editor.piece.node
    for pattern, new in _MISTAKEN_IMPORTS:
        if found := re.search(pattern, editor.code(node).text):
            cause = Cause("the wrong import", f"{editor.quoted(node)} does not give the function that {{name}} needs.")
            yield Slip(None, (Span(node.start + found.start(), node.start + found.end(), new),), cause)


def _of_constant(node: Node, library: Library) -> Iterator[Slip]:
    for value, symbol, code in _CONSTANTS:
        if node.value and node.value % 1 and math.isclose(node.value, value, rel_tol=0.02):
            names = {name: library.function(name) for name in re.findall(r"{(\w+)}", code)}
            imports = tuple(dict.fromkeys(line for _, lines in names.values() for line in lines))
            cause = Cause("a constant typed too roughly", f"{node.value:g} is too far from {symbol} to stand for it.")
            exact = code.format_map({name: written for name, (written, _) in names.items()})
            yield Slip(symbol, (Span(node.start, node.end, exact),), cause, imports)


def _is_in_special(attribute: Node) -> bool:
    module = {"math": math, "np": np, "numpy": np}.get(attribute.children[0].text)
    return attribute.text in _SPECIAL and module is not None and not hasattr(module, attribute.text)


def _of_outer_product(editor: Editor, product: Node, library: Library) -> Iterator[Slip]:
    left, right = (editor.code(each).text for each in product.children)
    if left.removesuffix(".T") == right.removesuffix(".T") and product.children[0].kind in ("name", "attribute"):
        (name, imports), vector = library.function("numpy.outer"), left.removesuffix(".T")
        cause = Cause(
            "no outer product",
            f"For a one-dimensional array, {editor.quoted(product)} is not the outer product that {{name}} needs.",
        )
        yield Slip("outer", (editor.span(product, Code(f"{name}({vector}, {vector})")),), cause, imports)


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
    if node.callee in ("gamma", "beta") and library.is_python and library.may_be_a_law(function):
        name, imports = library.function("gamma" if node.callee == "gamma" else "scipy.special.beta")
        written = editor.code(function).text
        if name != written:
            sentence = f"{{name}} needs the {node.callee.title()} function, and `{written}` is something else here."
            cause = Cause("the distribution in place of the function", sentence)
            yield Slip(node.callee, (Span(function.start, function.end, name),), cause, imports)
    if node.callee in _WHOLE and arguments:
        cause = _TRUNCATES if len(arguments) == 1 else _COARSE
        yield Slip("whole", (editor.span(node, editor.code(arguments[0])),), cause)
    if node.callee == "factorial" and len(arguments) == 1:
        argument = (
            arguments[0].arguments[0] if arguments[0].callee in _WHOLE and arguments[0].arguments else arguments[0]
        )
        name, imports = library.function("gamma")
        yield Slip(
            "factorial",
            (Span(node.start, node.end, f"{name}({editor.shifted(argument, 1).text})"),),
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
