"""What a judge does for one student: the automatic mark, the instructor's changes to it, and the report."""

import zlib
from pathlib import Path

from grader.course.overrides import adjust
from grader.course.people import Person
from grader.intake.submission import Submission
from grader.marking import Marker
from grader.plugin.launch import Launcher
from grader.report import pages
from grader.results import Adjustment, Results, Student


class Desk:
    def __init__(
        self, run: Results, workers: Launcher, adjustments: dict[str, list[Adjustment]], out: Path | None
    ) -> None:
        self.marker, self.workers = Marker(run, plots=bool(out)), workers
        self.adjustments, self.out = adjustments, out
        if out:
            pages.prepare()

    def mark(self, person: Person) -> tuple[Student, bytes]:
        """A `Student` is already marked. The report is compressed, since a whole class's are held at once."""
        return self._finish(self.marker.mark(person, self.workers) if isinstance(person, Submission) else person)

    def give_up(self, person: Person) -> tuple[Student, bytes]:
        student = person.unmarked(self.marker.assignment.max_score) if isinstance(person, Submission) else person
        student.review.append("The grader itself failed on this submission: its process was killed.")
        return self._finish(student)

    def _finish(self, student: Student) -> tuple[Student, bytes]:
        adjust(student, self.adjustments.get(student.id, []))
        return student, zlib.compress(pages.student_page(student, self.marker.assignment), 1) if self.out else b""
