"""A student's own file with the mark and the margin comments written into it. Canvas shows feedback under its name."""

import ast
import json
import re
import textwrap
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress

from grader.assignment import Assignment
from grader.intake.documents import cells_of
from grader.intake.submission import kind
from grader.report.causes import causes, convention_note, score
from grader.results import Student
from grader.source import Source
from grader.text import printable

_MARK = "# >> "
_WIDTH = 100
_RUNS_OVER_LINES = re.compile(r"'''|\"\"\"|\\\n")


def script(student: Student, assignment: Assignment, source: Source, text: str) -> str:
    """Every line that is added is a comment, so the file runs as it did."""
    margins = _margins(student, assignment, source)
    lines = _with_margins(text.split("\n"), margins)
    # A title in the first lines could otherwise pass for a declaration of the file's encoding.
    summary = [re.sub("coding(?=[:=])", "coding ", line) for line in _commented(summary_lines(student, assignment), "")]
    if kind(source.name) in ("py", "r") or text == source.text:
        whole = "\n".join([*summary, "", *lines])
        # A comment that lands inside a string is no comment, and may end the string.
        may_change = margins and _RUNS_OVER_LINES.search(text)
        return "\n".join([*summary, "", text]) if may_change and _meaning(whole) != _meaning(text) else whole
    # In a Markdown document, a comment may stand only in a chunk. The summary is a block at the end.
    return "\n".join([*lines, "", "```", *summary, "```", ""])


def document(student: Student, assignment: Assignment, source: Source, text: str) -> str:
    """The feedback is a block at the end, where it changes nothing that the document shows or that is read."""
    lines = list(summary_lines(student, assignment))
    for number, remarks in sorted(_margins(student, assignment, source).items()):
        lines += [f"Line {number}:", *remarks]
    if source.name.lower().endswith(".tex"):
        return "\n".join([text, *(f"% {line}" for line in _wrapped(lines)), ""])
    return "\n".join([text, "```", *_commented(lines, ""), "```", ""])


def _meaning(code: str) -> str | None:
    with suppress(SyntaxError, ValueError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return ast.dump(ast.parse(code))
    return None


def notebook(student: Student, assignment: Assignment, source: Source, text: str) -> str:
    book, margins = cells_of(source.name, text), _margins(student, assignment, source)
    code = [cell for cell in book["cells"] if cell.get("cell_type") == "code" and source.language != "formulas"]
    for first, after, cell in zip(source.cells, [*source.cells[1:], float("inf")], code, strict=False):
        own = {line - first + 1: remarks for line, remarks in margins.items() if first <= line < after}
        cell["source"] = "\n".join(_with_margins(cell["source"].split("\n"), own))
    # Indented text is shown as it is, so nothing in it becomes Markdown or HTML.
    summary = "\n".join(f"    {line}" for line in _wrapped(summary_lines(student, assignment)))
    heading = {"cell_type": "markdown", "metadata": {}, "source": f"## Feedback\n\n{summary}"}
    if book.get("nbformat_minor", 0) >= 5:
        heading["id"] = "feedback-from-the-grader"
    return json.dumps(book | {"cells": [heading, *book["cells"]]}, indent=1)


def summary_lines(student: Student, assignment: Assignment) -> Iterator[str]:
    yield f"{assignment.title}: {score(student)}"
    for check in student.checks:
        automatic = "" if check.points == check.automatic else f" (the automatic mark was {check.automatic:g})"
        yield f"  {check.name}: {check.verdict}, {check.points:g} / {check.max_points:g}{automatic}"
    if student.adjustments and student.automatic is not None:
        yield f"The automatic mark was {student.automatic:g}."
    for row in student.adjustments:
        ticked = [f"{line.text} ({line.points:+g})" for line in row.lines]
        said = ". ".join(filter(None, [row.effect, *ticked, row.comment, row.remark]))
        yield f"{row.check or 'Whole submission'}: {said}"
    yield from filter(None, [student.problem, *(convention_note(family, assignment) for family in student.families)])
    yield from (f"{cause.title}: {cause.headline}" for cause in causes(student, assignment))
    yield from student.notes


def _margins(student: Student, assignment: Assignment, source: Source) -> dict[int, list[str]]:
    """What to say before each line."""
    margins: dict[int, list[str]] = {}
    for cause in causes(student, assignment):
        if not cause.explained and cause.where and cause.where.file == source.name:
            margins.setdefault(cause.where.line, []).extend(filter(None, [cause.headline, cause.hint]))
        for mistake in cause.explained:
            edits = [edit for edit in mistake.edits if edit.file == source.name]
            for edit in edits:
                action = (
                    "Add this here:" if not edit.old else "This passes in its place:" if edit.new else "Remove this."
                )
                new = [f"    {line}" for line in textwrap.dedent("\n".join(edit.new)).splitlines()]
                margins.setdefault(edit.line, []).extend(
                    [*([mistake.sentence] if edit is edits[0] else []), action, *new]
                )
    return margins


def _with_margins(lines: list[str], margins: dict[int, list[str]]) -> list[str]:
    before: dict[int, list[str]] = {}
    for number, remarks in margins.items():
        index = min(number - 1, len(lines))
        while index and lines[index - 1].endswith("\\"):  # A comment cannot stand inside a continued line.
            index -= 1
        before.setdefault(index, []).extend(remarks)
    result = []
    for index, line in enumerate([*lines, ""]):
        result += [*_commented(before.get(index, []), re.split(r"\S", line, maxsplit=1)[0]), line]
    return result[:-1]


def _commented(remarks: Iterable[str], indent: str) -> list[str]:
    return [f"{indent}{_MARK}{line}" for line in _wrapped(remarks)]


def _wrapped(remarks: Iterable[str]) -> Iterator[str]:
    for line in (line for remark in remarks for line in printable(remark).splitlines()):
        yield from [line] if line.startswith(" ") else textwrap.wrap(line, _WIDTH)
