"""The files that a student starts from. A script and a notebook are the same cells, in either language."""

import re
import textwrap
from functools import cache, partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from grader.answer.parts import MARGINAL, PRIOR, TAU, H, K, Part
from grader.assignment import Assignment
from grader.instructor.starter.tex import as_tex
from grader.languages import LANGUAGES
from grader.likelihood.built_in import BUILT_IN
from grader.likelihood.models import Model
from grader.problems.answers import names_of, size_of
from grader.questions.question import Question
from grader.source import LanguageName
from grader.text import listing, plural

_CELL = re.compile(r"^%% (text|code)\n", re.MULTILINE)
_DOCUMENTS = ("answers.md", "answers.tex")
_EXAMPLES = ("poisson", "binomial", "normal")


def files(assignment: Assignment, wheel: str) -> dict[str, bytes]:
    texts: dict[str, str] = {}
    if "python" in assignment.languages:
        texts |= {"answers.py": script(assignment, "python"), "answers.ipynb": _notebook(assignment, wheel)}
    if "r" in assignment.languages:
        texts |= {"answers.R": script(assignment, "r"), "answers.Rmd": _r_markdown(assignment, wheel)}
        texts["check.R"] = _render("check.R", assignment, "r", wheel)
    if "formulas" in assignment.languages:
        texts |= {name: _render(name, assignment, "formulas", wheel) for name in _DOCUMENTS}
    texts["GUIDE.md"] = _render("guide.md", assignment, assignment.languages[0], wheel)
    key = assignment.key
    shared = {name: content for name, content in key.files().items() if name[:-4] not in key.with_own_data}
    return {name: text.encode() for name, text in texts.items()} | shared


def starter_lines(assignment: Assignment) -> set[str]:
    """Every line that a student may have from a starter."""
    texts = [script(assignment, name) for name in assignment.languages if LANGUAGES[name].protocol]
    texts += [_render(name, assignment, "formulas", "") for name in _DOCUMENTS]
    return {line.strip() for text in texts for line in text.split("\n")}


def script(assignment: Assignment, language: LanguageName) -> str:
    def commented(text: str) -> str:
        lines = [line for paragraph in text.splitlines() for line in textwrap.wrap(paragraph, 100) or [""]]
        return "\n".join(f"# {line.lstrip('# ') if line.startswith('#') else line}".rstrip() for line in lines)

    cells = _cells(assignment, language, None)
    return "\n\n\n".join(commented(text) if kind == "text" else text for kind, text in cells) + "\n"


def _notebook(assignment: Assignment, wheel: str) -> str:
    from nbformat import v4, writes

    new = {"text": v4.new_markdown_cell, "code": v4.new_code_cell}
    cells = [new[kind](text, id=f"cell-{n}") for n, (kind, text) in enumerate(_cells(assignment, "python", wheel))]  # type: ignore[no-untyped-call]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return str(writes(v4.new_notebook(cells=cells, metadata=kernel)))  # type: ignore[no-untyped-call]


def _r_markdown(assignment: Assignment, wheel: str) -> str:
    cells = [text if kind == "text" else f"```{{r}}\n{text}\n```" for kind, text in _cells(assignment, "r", wheel)]
    return "\n\n".join(["---\noutput: html_document\n---", *cells]) + "\n"


def _cells(assignment: Assignment, language: LanguageName, wheel: str | None) -> list[tuple[str, str]]:
    """Only a document is given the wheel's name. It can also show LaTeX."""
    parts = _CELL.split(_render("starter.txt", assignment, language, wheel))
    return [(kind, text.strip("\n")) for kind, text in zip(parts[1::2], parts[2::2], strict=True) if text.strip()]


def _to_write(assignment: Assignment, model: Model, by_marginal: bool = False) -> list[Part]:
    parts = [PRIOR, *(question.parts[0] for question in assignment.checked(model))]
    if MARGINAL in parts and not model.support_moves and not by_marginal:
        parts = [TAU, H, K, *(part for part in parts if part is not MARGINAL)]
    return [part for part in dict.fromkeys(parts) if part is not PRIOR or model.name not in assignment.priors]


def _shape(assignment: Assignment, problem: str, part_name: str) -> str:
    part, size = assignment.problems[problem].parts[part_name], size_of(assignment.key, problem, part_name)
    if part.choices:
        return f"one of {listing((f'“{choice}”' for choice in part.choices), 'or')}, in quotes"
    if part.form:
        return f"the values of {listing(names_of(part))} in SciPy's {part.form}"
    return "a number" if size < 2 else f"{size} numbers"


def _points(assignment: Assignment, question: Question) -> str:
    worth = {
        m.name: assignment.worth(m.name, question.name) for m in assignment.models if question in assignment.checked(m)
    }
    if len(set(worth.values())) == 1:
        return plural(max(worth.values()), "point") + (
            "" if len(worth) == len(assignment.models) else ", where it is asked"
        )
    return listing(f"{plural(points, 'point')} for {name}" for name, points in worth.items())


def worked_example(assignment: Assignment) -> str | None:
    """One whose θ has the range of a family that is set may have its prior too, and would earn marks if renamed."""

    def range_of(model: Model) -> list[tuple[bool, bool]]:
        return [axis.bounded for axis in model.theta.axes]

    taken = [range_of(model) for model in assignment.models]
    return next((name for name in _EXAMPLES if range_of(BUILT_IN[name]) not in taken), None)


def _render(name: str, assignment: Assignment, language: LanguageName, wheel: str | None) -> str:
    models = assignment.models
    parts = {model.name: _to_write(assignment, model) for model in models}
    questions = dict.fromkeys(question for model in models for question in assignment.checked(model))
    has_tau = any(TAU in each for each in parts.values())
    values = {
        "assignment": assignment,
        "language": LANGUAGES[language],
        "wheel": wheel,
        "parts": parts,
        "slots": {model.name: _to_write(assignment, model, by_marginal=True) for model in models},
        "points": {question: _points(assignment, question) for question in questions},
        "has_tau": has_tau,
        "example": worked_example(assignment) if has_tau and not assignment.priors else None,
        "languages": LANGUAGES,
        "shape": partial(_shape, assignment),
    }
    return _environment().get_template(name).render(values)


@cache
def _environment() -> Environment:
    loader = PackageLoader("grader.instructor.starter")
    environment = Environment(loader=loader, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters.update(listing=listing, plural=plural, tex=as_tex)
    return environment
