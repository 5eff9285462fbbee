"""The instructor's list of students: who is who, and the file that carries marks back to where the list came from."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from grader.course.people import Person
from grader.course.tables import Index, Table, label, to_csv, to_number
from grader.errors import GraderError
from grader.intake.submission import Submission, safe_id
from grader.results import Student
from grader.text import listing, sample

ID = ("id", "studentid", "sid", "idnumber", "studentnumber", "userid", "username")
EMAIL = ("email", "emailaddress")
_NAME = ("name", "fullname", "student", "studentname")


class Roster:
    """A plain table of id, name and email. It gets a column of marks added."""

    platform = ""
    keys: Sequence[str] = (*ID, *EMAIL)  # the columns that identify a student; the platform's own comes first

    def __init__(self, table: Table, column: str | None) -> None:
        self.table, self.rows = table, list(table.rows)
        self.matched: dict[str, int] = {}
        self.claimed: set[int] = set()
        self.notices: list[str] = []
        self.target = self._target(column)
        self.kept = list(range(len(table.header)))

    @property
    def ids(self) -> set[str]:
        return {self.table.cell(row, *self.keys) for row in self.rows}

    @property
    def absent(self) -> list[str]:
        return [self._describe(row) for row in self.rows if row not in self.claimed and not self._excused(row)]

    def knows(self, key: str) -> bool:
        return bool(self._by_key[key])

    def absentees(self, people: Sequence[Person]) -> list[Submission]:
        """An empty submission for each row that has none, under an id that nobody has."""
        taken, found = {person.id.casefold() for person in people}, []
        for row in self.rows:
            keys = [key for name in self.keys if (key := self.table.cell(row, name))]
            if row not in self.claimed and keys and safe_id(keys[0]).casefold() not in taken:
                found.append(
                    Submission(safe_id(keys[0]), [], self._name(row), platform=self.platform, identifiers=keys)
                )
        return found

    @cached_property
    def _by_key(self) -> Index[int]:
        return Index((self.table.cell(row, key), row) for row in self.rows for key in self.keys)

    def match(self, people: Sequence[Person]) -> None:
        """Pairs people with rows by an id, an email or a whole name, and only where that is one to one."""
        cell = self.table.cell
        own = Index((cell(row, self.keys[0]), row) for row in self.rows)
        keys = [(cell(row, key), row) for row in self.rows for key in self.keys]
        by_login = Index((key.partition("@")[0], row) for key, row in keys if "@" in key)
        by_name = Index((words(self._name(row)), row) for row in self.rows)
        found: dict[str, list[int]] = {}
        for person in people:
            known = person.identifiers or [person.id]
            tries = [(self._by_key, known), (by_login, known), (by_name, [words(person.name or known[0])])]
            if person.platform and person.platform == self.platform:
                tries = [(own, known)]
            elif person.platform == "gradescope":  # it gives ids, so a row with just the name is a namesake's
                tries.pop()
            hits = (sorted({row for key in wanted for row in index[key]}) for index, wanted in tries)
            found[person.id] = next(filter(None, hits), [])
        claims = Counter(row for rows in found.values() for row in rows if len(rows) == 1)
        self.claimed, self.matched, self.notices = set(claims), {}, []
        for person in people:
            rows = found[person.id]
            if len(rows) == 1 and claims[rows[0]] == 1:
                self.matched[person.id] = rows[0]
                person.name = self._name(rows[0]) or person.name
                person.late |= bool(re.search(r"\blate\b", cell(rows[0], "status")))
                continue
            why = f"matches {listing(map(self._describe, rows))}" if rows else "matches no row of the roster"
            why += ", as another submission does" * (len(rows) == 1)
            self.notices.append(f"{person.id} {why}, so its mark is not in upload.csv.")

    def upload(self, students: Sequence[Student]) -> bytes:
        """A cell for which we have no mark stays as it came."""
        rows = {number: list(row) for number, row in self.table.rows.items()}
        for cells in rows.values():
            cells[self.target] = pointed(cells[self.target])
        replaced = []
        for student in students:
            if (row := self.matched.get(student.id)) is None:
                continue
            before, most = rows[row][self.target], self._maximum(row) or student.max_score
            if self._excused(row):
                self.notices.append(f"{self._describe(row)} handed in work but is excused, and stays so.")
            elif student.score is None:
                self.notices.append(f"{student.id} has no mark yet, so none is in upload.csv.")
            elif student.problem and not student.score and not student.adjustments and to_number(before):
                self.notices.append(
                    f"The work of {student.id} could not be run, so the roster's mark of {before} stays."
                )
            else:
                mark = min(round(student.score * most / student.max_score, 2), most)
                rows[row][self.target] = f"{mark:.10g}"
                replaced += [student.id] * (bool(before) and to_number(before) != mark)
                if label(self.table.cell(row, "gradecanbechanged")) == "no":
                    self.notices.append(f"The grade of {self._describe(row)} is locked, so Moodle will not change it.")
        stated = self._maximum(self.rows[0]) if self.rows else None
        maximum = f", out of {stated:g}" if stated else ""
        changes = f" It changes the marks that the roster has there for {sample(replaced)}." if replaced else ""
        self.notices.append(f"upload.csv fills the column {self.table.header[self.target]!r}{maximum}.{changes}")
        return to_csv([row[column] for column in self.kept] for row in self._lines(rows))

    def _lines(self, rows: dict[int, list[str]]) -> list[list[str]]:
        return [self.table.header, *rows.values()]

    def _target(self, column: str | None) -> int:
        if column and label(column) in (*ID, *EMAIL, *_NAME):
            raise GraderError(f"--column {column!r} names students. Give the column that is to hold the marks")
        if self.table.column(label(column or "score")) is None:
            self.table.header.append(column or "score")
            for row in self.table.rows.values():
                row.append("")
        target = self.table.column(label(column or "score"))
        assert target is not None
        return target

    def _maximum(self, row: int) -> float | None:
        return None

    def _stated(self, cell: str, what: str) -> float:
        most = to_number(cell)
        if not most or most < 0:
            raise GraderError(f"{self.table.path}: {what} is {cell!r}, and marks cannot be scaled to that")
        return most

    def _excused(self, row: int) -> bool:
        return self.table.rows[row][self.target].casefold() in ("ex", "excused")

    def _name(self, row: int) -> str:
        cell = self.table.cell
        return cell(row, *_NAME) or f"{cell(row, 'firstname')} {cell(row, 'lastname', 'surname')}".strip()

    def _describe(self, row: int) -> str:
        name, key = self._name(row), self.table.cell(row, *self.keys)
        return f"{name} ({key})" if name and key else name or key


def words(name: str) -> str:
    """The same for "Doe, Jane" and "jane_doe"."""
    return " ".join(sorted(re.findall(r"[^\W_]+", name.casefold())))


def pointed(cell: str) -> str:
    return cell if to_number(cell) is None else cell.replace(",", ".")
