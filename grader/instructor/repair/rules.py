"""The slips that can be named on sight, as one table of patterns.

A pattern is written in Python and matches either language. A capital letter stands for any expression, and `...` for
any arguments. A function in a pattern matches whatever its module, and one in a replacement is taken from a library
that the student has imported.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from grader.instructor.diagnosis.priors import RATE_FOR_SCALE
from grader.instructor.diagnosis.words import Words
from grader.instructor.repair.changes import Code, Editor, Slip, Span
from grader.instructor.repair.rendering import Library
from grader.source import Source
from grader.syntax.program import Program
from grader.syntax.tree import Node


class Rule(NamedTuple):
    heading: str
    sentence: str
    rewrites: list[str]  # Each is "pattern -> replacement".


def _each(template: str, names: str) -> list[str]:
    return [template.replace("#", name) for name in names.split()]


def _both_ways(*pairs: str) -> list[str]:
    return [f"{a}(...) -> {b}(...)" for pair in pairs for a, b in (pair.split(), pair.split()[::-1])]


_LAWS = "beta gamma norm t nbinom"
RULES = [
    Rule("^ in place of **", "In Python, `^` is not a power: {name} needs `**`.", ["A ^ B -> A ** B"]),
    Rule("// in place of /", "`//` rounds the quotient down, so {name} needs `/`.", ["A // B -> A / B"]),
    Rule(
        "a factorial in place of Γ",
        "A factorial is right only at whole numbers, and {name} also meets fractions: use Γ(n + 1).",
        ["factorial(A) -> gamma(A + 1)", *_each("factorial(#(A)) -> gamma(A + 1)", "int round")],
    ),
    Rule(
        "n! in place of Γ(n)",
        "Γ(n) is (n − 1)!, so the factorial in {name} is one step too far.",
        ["factorial(A) -> gamma(A)"],
    ),
    Rule(
        "rounding too much",
        "{name} rounds a value, which is right only when it is round already.",
        [*_each("#(A) -> A", "int round floor ceil ceiling trunc"), "round(A, B) -> A"],
    ),
    Rule(
        "numbers kept as integers",
        "With {code}, {name} loses fractions, and a large value wraps round.",
        ["dtype=A -> dtype=float"],
    ),
    Rule(
        "a value is capped",
        "{name} limits a value with {code}, but the formula holds for every value.",
        [
            *_each("#(A, B) -> A", "min max minimum maximum pmin pmax"),
            *_each("#(A, B) -> B", "min max minimum maximum pmin pmax"),
            *["clip(A, B, C) -> A", "abs(A) -> A", "A % B -> A"],
        ],
    ),
    Rule(
        "an integral that stops too soon",
        "{name} leaves out the mass that lies beyond the upper limit in {code}.",
        _each("#(A, B, C) -> #(A, B, inf)", "quad integrate"),
    ),
    Rule(
        RATE_FOR_SCALE,
        "{name} passes a rate where a scale is wanted, or the reverse: each is one over the other.",
        ["scale=1 / A -> scale=A", "scale=A -> scale=1 / A", "scale=A -> rate=A", "rate=A -> scale=A"],
    ),
    Rule(
        "a scale passed as SciPy's loc",
        "In SciPy, the argument after the shapes is loc and not scale, so {name} shifts the law.",
        [
            *_each("#(A, B, C) -> #(A, B, scale=C)", "pdf logpdf ppf interval"),
            *_each("#(A, B, C) -> #(A, B, scale=1 / C)", "pdf logpdf ppf interval"),
            "loc=A -> scale=A",
        ],
    ),
    Rule(
        "a log in place of the value, or the reverse",
        "{name} takes a function for its log, or the reverse.",
        _both_ways(
            "pdf logpdf", "pmf logpmf", "gamma lgamma", "gammaln gamma", "beta betaln", "beta lbeta", "choose lchoose"
        ),
    ),
    Rule(
        "the wrong function of the law",
        "{name} calls {code}. A density is pdf or d, a mass is pmf or d, and a quantile is ppf or q.",
        [
            *_both_ways("pdf pmf"),
            *_each("cdf(...) -> #(...)", "pdf pmf ppf"),
            *_each("p#(...) -> d#(...)", _LAWS),
            *_each("p#(...) -> q#(...)", _LAWS),
        ],
    ),
    Rule(
        "a function from the wrong library",
        "In {name}, {code} does not call the mathematical function of that name.",
        [*_each("#(...) -> #(...)", "gamma beta factorial"), *_each("#(...) -> choose(...)", "comb binom perm")],
    ),
    Rule(
        "the variance of one observation",
        "`var` is NA for a sample of one, where {name} needs a sum of squares of 0.",
        ["B * var(A) -> sum((A - mean(A)) ** 2)", "var(A) * B -> sum((A - mean(A)) ** 2)"],
    ),
]
_IMPORTS = {
    r"(scipy\.stats|numpy\.random)(?= import)": "scipy.special",
    r"\b(factorial|gammaln|lgamma)(?= as )": "gamma",
}


def slips(editor: Editor, library: Library) -> Iterator[Slip]:
    if editor.piece.node.kind == "import":
        yield from _of_import(editor)
    for node in editor.piece.node.walk():
        for rule, rewrite, pattern, replacement in _rewrites().get((node.kind, node.callee or node.text), ()):
            if (bound := _matched(pattern, node)) is not None:
                writer = _Writer(editor, library, node, bound)
                span = writer.span(pattern, replacement)
                if span.text != editor.text[span.start : span.end]:
                    words = Words(rule.heading, rule.sentence.replace("{code}", editor.quoted(node)))
                    yield Slip(rewrite, (span,), words, tuple(writer.imports))


def _of_import(editor: Editor) -> Iterator[Slip]:
    """One wrong import may be behind a mistake in every function."""
    node = editor.piece.node
    words = Words("the wrong import", f"{editor.quoted(node)} does not give the function that {{name}} needs.")
    for pattern, new in _IMPORTS.items():
        if found := re.search(pattern, editor.code(node).text):
            yield Slip(None, (Span(node.start + found.start(), node.start + found.end(), new),), words)


@cache
def _rewrites() -> dict[tuple[str, str], list[tuple[Rule, str, Node, Node]]]:
    found: dict[tuple[str, str], list[tuple[Rule, str, Node, Node]]] = {}
    for rule in RULES:
        for rewrite in rule.rewrites:
            call = Program([Source("rule", f"f({rewrite.replace(' -> ', '), f(')})")]).statements[0].node
            pattern, replacement = (each.arguments[0] for each in call.children)
            found.setdefault((pattern.kind, pattern.callee or pattern.text), []).append(
                (rule, rewrite, pattern, replacement)
            )
    return found


def _takes_any(call: Node) -> bool:
    return [each.kind for each in call.arguments] == ["other"]


def _matched(pattern: Node, node: Node) -> dict[str, Node] | None:
    if pattern.kind == "name":
        return None if node.kind == "keyword" else {pattern.text: node}
    if pattern.kind != node.kind or pattern.callee != node.callee:
        return None
    if pattern.kind == "number":
        return {} if pattern.value == node.value else None
    if pattern.kind == "call" and _takes_any(pattern):
        return {}
    wanted, given = (each.arguments if each.kind == "call" else each.children for each in (pattern, node))
    if len(wanted) != len(given) or (pattern.kind != "call" and pattern.text != node.text):
        return None
    inner = [_matched(*pair) for pair in zip(wanted, given, strict=True)]
    return None if None in inner else {name: value for each in inner for name, value in (each or {}).items()}


class _Writer:
    def __init__(self, editor: Editor, library: Library, node: Node, bound: dict[str, Node]) -> None:
        self.editor, self.library, self.node, self.bound = editor, library, node, bound
        self.imports: dict[str, None] = {}

    def span(self, pattern: Node, replacement: Node) -> Span:
        node, editor = self.node, self.editor
        if replacement.kind == "call" and _takes_any(replacement):
            return Span(node.start, node.children[0].end, self._function(replacement.callee))
        if pattern.kind == replacement.kind == "binary":
            # Only the operator is changed, since it may bind otherwise than the student thought.
            start, end = node.children[0].end, node.children[1].start
            between = editor.text[start:end].replace("%/%", "//")
            return Span(start, end, between.replace(pattern.text, replacement.text))
        new, parent = self._code(replacement), node.parent
        if parent and parent.kind == "assign" and editor.code(parent.children[0]) == new and not parent.text:
            return editor.removal(parent)
        return editor.span(node, new)

    def _code(self, template: Node) -> Code:
        editor, children = self.editor, template.children
        if template.kind == "binary" and template.text == "+" and children[1].value == 1:
            return editor.shifted(self.bound[children[0].text], 1)
        if template.kind == "binary":
            return editor.binary(self._code(children[0]), template.text, self._code(children[1]))
        if template.kind == "keyword":
            return Code(f"{template.text}={self._code(children[0]).text}")
        if template.kind == "call":
            arguments = ", ".join(self._code(each).text for each in template.arguments)
            return Code(f"{self._function(template.callee)}({arguments})")
        if template.text == "inf":
            return Code(self._function("inf") if self.library.is_python else "Inf")
        return editor.code(self.bound[template.text]) if template.text in self.bound else Code(template.text)

    def _function(self, name: str) -> str:
        if not self.library.provides(name) and self.node.kind == "call":  # It is a method of the same law or module.
            return self.editor.code(self.node.children[0]).text.removesuffix(self.node.callee) + name
        written, imports = self.library.function(name)
        self.imports |= dict.fromkeys(imports)
        return written
