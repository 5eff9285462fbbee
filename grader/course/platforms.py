"""The rosters that Canvas and Moodle export, and telling them from a plain one."""

import re
from pathlib import Path

from grader.course.roster import EMAIL, ID, Roster, pointed, words
from grader.course.tables import Table, label, read_table
from grader.errors import GraderError
from grader.text import listing


class Canvas(Roster):
    """Only the columns that name students and the one assignment go back, so no other mark can change."""

    platform, keys = "canvas", ("id", "sisuserid", "sisloginid", "integrationid")

    def __init__(self, table: Table, column: str | None) -> None:
        super().__init__(table, column)
        self.kept = [*range(self._first_assignment()), self.target]
        self.possible = next((n for n, row in table.rows.items() if label(row[0]) == "pointspossible"), None)
        self.rows = [n for n in table.rows if table.cell(n, "id")]
        self.rows = [n for n in self.rows if words(self._name(n)) != "student test"]
        self._maximum(0)

    def _first_assignment(self) -> int:
        return (self.table.column("section") or 0) + 1

    def _target(self, column: str | None) -> int:
        header = self.table.header
        titles = {i: re.fullmatch(r"(.*) \((\d+)\)", header[i]) for i in range(self._first_assignment(), len(header))}
        names = {i: {label(name) for name in (match[0], *match.groups())} for i, match in titles.items() if match}
        chosen = [i for i in names if column is None or label(column) in names[i]]
        if len(chosen) == 1:
            return chosen[0]
        if not names:
            raise GraderError(f"{self.table.path} has no assignment's column. Create the assignment, and export again")
        choices = listing((repr(header[i]) for i in chosen or names), "or")
        raise GraderError(f"{self.table.path}: say which column to fill, with --column: {choices}")

    def _maximum(self, row: int) -> float | None:
        if self.possible is None:
            raise GraderError(f"{self.table.path} has no Points Possible row, so marks cannot be scaled")
        return self._stated(self.table.rows[self.possible][self.target], "Points Possible")

    def _lines(self, rows: dict[int, list[str]]) -> list[list[str]]:
        assert self.possible
        rows[self.possible][0] = "    Points Possible"
        return super()._lines(rows)


class Moodle(Roster):
    """The grading worksheet, whose Grade column is filled."""

    platform, keys = "moodle", ("identifier", "emailaddress", "idnumber", "username")

    def __init__(self, table: Table, column: str | None) -> None:
        super().__init__(table, column)
        most = table.column("maximumgrade")
        if most is None or table.column("lastmodifiedgrade") is None:
            raise GraderError(f"{table.path} lacks Maximum grade or Last modified (grade), which Moodle's import needs")
        for row in self.rows:
            self._maximum(row)
            table.rows[row][most] = pointed(table.rows[row][most])

    def _target(self, column: str | None) -> int:
        return super()._target("Grade")

    def _maximum(self, row: int) -> float | None:
        return self._stated(self.table.cell(row, "maximumgrade"), f"the Maximum grade in row {row}")


def read_roster(path: Path, column: str | None) -> Roster:
    table = read_table(path, lambda labels: labels & {*ID, *EMAIL, "identifier"}, "an id or an email column")
    labels = set(map(label, table.header))
    if {"identifier", "grade"} <= labels:
        return Moodle(table, column)
    exported = any(label(row[0]) == "pointspossible" for row in table.rows.values()) or "sisloginid" in labels
    return (Canvas if exported and {"id", "section"} <= labels else Roster)(table, column)
