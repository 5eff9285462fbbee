"""Manual marks, deductions and comments: a small table that the instructor edits, and the grader only reads."""

from collections.abc import Sequence
from pathlib import Path

from grader.assignment import CHECKS, Assignment
from grader.course.people import Person
from grader.course.tables import Index, Table, label, read_table, to_number
from grader.errors import GraderError
from grader.results import Adjustment, Student
from grader.text import listing

NAME = "overrides.csv"
_COLUMNS = ("id", "check", "mark", "deduction", "comment")
BLANK = (",".join(_COLUMNS) + "\r\n").encode()


def read_overrides(path: Path, people: Sequence[Person], assignment: Assignment) -> dict[str, list[Adjustment]]:
    """Each student's rows, by id."""
    table = read_table(path, lambda labels: "id" in labels, f"the columns {listing(_COLUMNS)}")
    for column, cell in enumerate(table.header):
        if label(cell) not in (*_COLUMNS, "name") and any(row[column] for row in table.rows.values()):
            raise GraderError(f"{path}: the column {cell!r} is not one of {listing(_COLUMNS, 'or')}")
        if cell and table.column(label(cell)) != column:
            raise GraderError(f"{path}: the column {cell!r} is there twice")
    by_id = Index((person.id, person.id) for person in people)
    by_other = Index((key, person.id) for person in people for key in (*person.identifiers, person.name))
    found: dict[str, list[Adjustment]] = {}
    for row in table.rows:
        try:
            key = table.cell(row, "id")
            ids = by_id[key] or by_other[key]
            if not ids:
                raise GraderError(f"no student in this run has the id {key!r}. To regrade just one, use --only")
            if len(ids) > 1:
                raise GraderError(f"{key!r} may be {listing(ids, 'or')}")
            adjustment, before = _adjustment(table, row, assignment), found.setdefault(ids[0], [])
            if adjustment.mark is not None and any(a.check == adjustment.check and a.mark is not None for a in before):
                raise GraderError(f"{key} already has a mark for {adjustment.check or 'the whole submission'}")
        except GraderError as error:
            raise GraderError(f"{path}, row {row}: {error}") from None
        before += [adjustment] * (adjustment != Adjustment(adjustment.check))
    return found


def adjust(student: Student, adjustments: list[Adjustment]) -> None:
    """Marks replace points, a check's first and then the total. Deductions come off last, and stop at 0."""
    marks = {row.check: row.mark for row in adjustments if row.mark is not None}
    points = [
        marks.get(f"{check.family}.{check.check}", None if check.verdict == "undecided" else check.points)
        for check in student.checks
    ]
    total = marks.get("", sum(filter(None, points)) if points and None not in points else None)
    student.adjustments = adjustments
    student.score = None if total is None else round(max(0.0, total - sum(row.deduction for row in adjustments)), 6)


def _adjustment(table: Table, row: int, assignment: Assignment) -> Adjustment:
    worth = {f"{model.name}.{check}": assignment.points.of(check) for model in assignment.models for check in CHECKS}
    named = table.cell(row, "check")
    check = next((name for name in worth if label(name) == label(named)), "")
    if named and not check:
        raise GraderError(f"the check {named!r} is not one of {listing(worth, 'or')}")

    def points(column: str, most: float) -> float | None:
        cell = table.cell(row, column)
        value = to_number(cell)
        if cell and (value is None or not 0 <= value <= most):
            raise GraderError(f"the {column} must be a number of points from 0 to {most:g}, not {cell!r}")
        return value

    most = worth.get(check, assignment.max_score)
    return Adjustment(check, points("mark", most), points("deduction", most) or 0.0, table.cell(row, "comment"))
