"""The HTML pages: a report for each student, and one page for the class. Each is one file that needs no network."""

import re
from base64 import b64encode
from functools import cache, lru_cache
from hashlib import sha256
from itertools import starmap
from statistics import mean, median
from urllib.parse import quote

from jinja2 import Environment, PackageLoader, StrictUndefined
from latex2mathml.converter import convert
from markupsafe import Markup

from grader import __version__, oracle
from grader.assignment import Assignment
from grader.report import colouring, overview, plots, story, working
from grader.results import Results, Student, report_name
from grader.text import plural, printable


def student_page(student: Student, assignment: Assignment) -> bytes:
    student = student.revealed(assignment.feedback)
    causes = story.causes(student, assignment)
    marked = {(check.where.file, check.where.line) for check in student.checks if check.where}
    return _render("student.html", student=student, assignment=assignment, causes=causes, marked=marked)


def class_page(results: Results) -> bytes:
    scores = [student.score for student in results.students if student.score is not None]
    script = _environment().get_template("class.js").render()
    return _render(
        "class.html",
        results=results,
        mean=mean(scores or [0]),
        median=median(scores or [0]),
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),  # the page may run this script and no other
    )


def prepare() -> None:
    """Compiles the student's template, so that processes forked afterwards need not."""
    for name in ("student.html", "page.html", "parts.html", "style.css"):
        _environment().get_template(name)


def _render(template: str, **values: object) -> bytes:
    return printable(_environment().get_template(template).render(values)).encode()


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("grader.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.globals.update(
        story=story, working=working, plots=plots, overview=overview, oracle=oracle, version=__version__
    )
    environment.filters.update(
        math=_math,
        code_lines=colouring.code_lines,
        g=lambda value: f"{value:g}",
        plural=plural,
        link=lambda student: quote(report_name(student.id)),
        trace=lambda points, form: "".join(starmap(form.format, points)),
    )
    return environment


@lru_cache(maxsize=1024)
def _math(latex: str) -> Markup:
    """Only our own LaTeX and numbers come here, and never a student's text."""
    spaced = re.sub(r"\\(ln|exp)(?!\(|\\left)", r"\\\1\\,", latex).replace(r"\sim", r"\;\sim\;")  # as TeX would
    return Markup(convert(re.sub(r"\\Gamma\b", r"\\mathrm{Γ}", spaced).replace("'", "′"), display="block"))
