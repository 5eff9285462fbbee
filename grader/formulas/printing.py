"""A term as it was understood: in plain text with every bracket, and in LaTeX."""

import re
from collections.abc import Collection

from grader.formulas.terms import Term
from grader.formulas.tokens import GREEK

_LETTERS = {name: letter for letter, name in GREEK.items()} | {"infty": "∞", "vartheta": "ϑ"}
_COMBINING = {"bar": "\u0304", "tilde": "\u0303", "hat": "\u0302", "underline": "\u0332"}
_FUNCTIONS = {"gamma": "Γ", "beta": "B", "log": "ln", "choose": "C", "tau": "τ", "sum": "Σ", "prod": "Π", "Phi": "Φ"}
_FUNCTIONS["phi"] = "φ"
_SIGNS = {"-": "−", "*": "·", "<=": "≤", ">=": "≥"}
_IN_LATEX = {"<=": r"\le", ">=": r"\ge", "sum": r"\sum", "prod": r"\prod"}


def plain_symbol(name: str) -> str:
    accent, _, rest = name.rpartition(" ")
    return re.sub("^[A-Za-z]+", lambda base: _LETTERS.get(base[0], base[0]) + _COMBINING.get(accent, ""), rest)


def latex_symbol(name: str) -> str:
    accent, _, rest = name.rpartition(" ")
    found = re.fullmatch(r"([A-Za-z]+)(?:_([^'*^]+))?('*)\^?(.*)", rest)
    if not found:
        return r"\text{?}"
    base, index, primes, raised = found.groups()
    base = rf"\{base}" if base in _LETTERS else base if len(base) == 1 else rf"\mathrm{{{base}}}"
    base = rf"\{accent}{{{base}}}" if accent else base
    whole = (
        base + (f"_{{{re.sub('[A-Za-z]{2,}', lambda word: plain_symbol(word[0]), index)}}}" if index else "") + primes
    )
    return f"{whole}^{{{raised}}}" if raised else whole


def plain(term: Term) -> str:
    if term.kind in ("symbol", "defined") or (term.kind == "number" and term.name.isalpha()):
        return plain_symbol(term.name)
    if term.kind == "number":
        return f"{term.value:.12g}".replace("-", "−")
    parts = [plain(part) for part in term.parts]
    if term.kind == "series":
        return f"{_FUNCTIONS.get(term.name, term.name)}({parts[0]}, {term.marks[0]} from {parts[1]} to {parts[2]})"
    if term.kind in ("call", "over", "law", "tuple", "cases"):
        if term.name == "factorial":
            return f"{_bracketed(term.parts[0], parts[0])}!"
        name = {"tuple": "", "cases": "cases", "law": term.name.capitalize()}.get(
            term.kind, _FUNCTIONS.get(term.name, term.name)
        )
        names = term.marks if term.kind == "law" else [""] * len(parts)
        listed = (f"{mark} = {part}" if mark else part for mark, part in zip(names, parts, strict=True))
        return f"{name}({', '.join(listed)})"
    parts = [_bracketed(part, text) for part, text in zip(term.parts, parts, strict=True)]
    if term.kind == "power":
        return "^".join(parts)
    if term.kind == "either":
        return " or ".join(parts)
    marks = ["", *term.marks] if term.kind == "relation" else term.marks
    joined = " ".join(f"{_SIGNS.get(mark, mark)} {part}" for mark, part in zip(marks, parts, strict=True))
    return (
        f"[{joined.strip()}]" if term.kind == "relation" else re.sub("^[+·] |(?<=^−) ", "", re.sub("^/", "1 /", joined))
    )


def _bracketed(term: Term, text: str) -> str:
    return f"({text})" if term.kind in ("sum", "product", "power", "either") or text.startswith("−") else text


def latex(term: Term, marked: Collection[Term] = ()) -> str:
    text = _latex(term, [latex(part, marked) for part in term.parts] if term.kind != "defined" else [])
    return rf"{{\color{{#d22}}\underline{{{text}}}}}" if term in marked else text


def _latex(term: Term, parts: list[str]) -> str:
    def within(place: int, *loose: str) -> str:
        return rf"\left({parts[place]}\right)" if term.parts[place].kind in loose else parts[place]

    if term.kind in ("symbol", "defined") or (term.kind == "number" and term.name.isalpha()):
        return latex_symbol(term.name)
    if term.kind == "number":
        return f"({term.value:.12g})" if term.value < 0 else f"{term.value:.12g}"
    if term.kind == "sum":
        return " ".join(f"{mark} {within(place, 'sum')}" for place, mark in enumerate(term.marks)).removeprefix("+ ")
    if term.kind == "product":
        above, below = ([place for place, mark in enumerate(term.marks) if mark == each] for each in "*/")
        top, bottom = (
            r" \cdot ".join(within(place, *["sum", "over"] * (len(places) > 1 or not below)) for place in places)
            for places in (above, below)
        )
        return rf"\frac{{{top or 1}}}{{{bottom}}}" if below else top
    if term.kind == "power":
        return f"{{{within(0, 'sum', 'product', 'power', 'over')}}}^{{{parts[1]}}}"
    if term.kind == "series":
        limits = f"_{{{latex_symbol(term.marks[0])} = {parts[1]}}}^{{{parts[2]}}}"
        return rf"\{term.name}{limits} \left({parts[0]}\right)"
    if term.kind == "relation":
        signs = ["", *(_IN_LATEX.get(mark, mark) for mark in term.marks)]
        return rf"\left[{' '.join(f'{sign} {part}' for sign, part in zip(signs, parts, strict=True))}\right]"
    if term.name in ("choose", "sqrt", "factorial") and term.kind == "call":
        forms = {"choose": r"\binom{{{0}}}{{{1}}}", "sqrt": r"\sqrt{{{0}}}"}
        return (
            forms[term.name].format(*parts)
            if term.name in forms
            else f"{within(0, 'sum', 'product', 'power', 'over')}!"
        )
    name = term.name.capitalize() if term.kind == "law" else _FUNCTIONS.get(term.name, term.name)
    name = "" if term.kind == "tuple" else _IN_LATEX.get(term.name) or rf"\mathrm{{{name or term.kind}}}"
    return name + r"\left(" + r",\, ".join(parts) + r"\right)"
