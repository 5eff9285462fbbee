"""One run of `grade`, in order: find the students, read the instructor's tables, mark, and write."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from grader.assignment import Assignment
from grader.course import output, overrides
from grader.course.judges import Bench
from grader.course.roster import Roster, read_roster
from grader.draws import drawing
from grader.errors import GraderError
from grader.intake.classlist import find_submissions
from grader.intake.submission import Submission
from grader.results import Adjustment, Results, Student, report_name
from grader.text import listing

_BESIDE = ("results.json", "index.html", "reports", "feedback.zip")
_GLIMPSED = 30  # submissions looked at to see which libraries the class uses


class Run:
    def __init__(
        self,
        out: Path | None,
        assignment: Assignment | None,
        seed: int | None,
        only: Sequence[str] = (),
        earlier: Results | None = None,
    ) -> None:
        """The earlier run, by default the one in `out`, lends whatever is not given."""
        earlier = earlier or (Results.in_folder(out) if out else None)
        if only and not earlier:
            raise GraderError("--only regrades into an earlier run, and --out holds none")
        self.assignment = assignment or (earlier.assignment if earlier else Assignment())
        if only and earlier and not (self.assignment.marks_like(earlier.assignment) and seed in (None, earlier.seed)):
            raise GraderError("--only must keep the earlier run's assignment and seed. To change them, regrade all")
        self.out, self.seed, self.only, self.earlier = out, seed, only, earlier

    def grade(
        self,
        paths: Sequence[Path],
        bench: Bench,
        roster: str | Path | None = None,
        column: str | None = None,
        manual: str | Path | None = None,
        skip: Sequence[Path] = (),
    ) -> Results:
        """`manual` is the table of overrides. What is in `skip` is nobody's submission."""
        out, earlier, assignment = self.out, self.earlier, self.assignment
        if earlier:
            roster, manual = roster or earlier.roster, manual or earlier.overrides
            column = column or (earlier.column if roster and str(Path(roster).resolve()) == earlier.roster else None)
        private = [Path(path).resolve() for path in (out, roster, manual, *skip, *assignment.family_files) if path]
        private += [out.resolve() / name for name in _BESIDE] if out else []  # in case out is the class's own folder
        with bench.launcher([*paths, *private]) as workers, drawing(assignment, self.seed, earlier) as drawn:
            table = read_roster(Path(roster), column) if roster else None
            submissions, notices = find_submissions(paths, private, table.ids if table else ())
            workers.warm_up(code for each in submissions[:_GLIMPSED] for code in each.glimpse())
            people = self._regraded(submissions) if self.only else submissions
            if table:
                table.match(people)
            adjustments = self._adjustments(manual, people)
            if out:
                output.reserve(out, _names(people, table), earlier.files if earlier else ())

            # These slow imports run beside the workers' own, and beside the drawing.
            from grader.course import files
            from grader.course.desk import Desk

            results = drawn()
            desk = Desk(results, workers, adjustments, out)
            marked = bench.map(desk.mark, people, desk.give_up)
        results.students = [student for student, _ in marked]
        results.roster, results.overrides = (str(Path(path).resolve()) if path else None for path in (roster, manual))
        results.column, results.files = column, _names(people, table)
        upload = table.upload(results.students) if table else None
        results.notices = [*notices, *self._left_out(results), *(table.notices if table else ())]
        results.absent = table.absent if table else []
        if out:
            stale = set(earlier.files if earlier else ()) - set(results.files)
            blank = [] if manual or (out / overrides.NAME).exists() else [(overrides.NAME, overrides.BLANK)]
            output.publish(out, chain(files.contents(results, [page for _, page in marked], upload), blank), stale)
        return results

    def _regraded(self, submissions: list[Submission]) -> Sequence[Submission | Student]:
        """The earlier run's students, with a submission in place of each one to be regraded."""
        assert self.earlier
        people: dict[str, Submission | Student] = {student.id: student for student in self.earlier.students}
        found = {submission.id: submission for submission in submissions}
        for wanted in self.only:
            old, new = people.get(wanted), found.get(wanted)
            if old and not new and len(self.only) == len(submissions) == 1 and submissions[0].id not in people:
                new = submissions[0]  # a file sent on its own, under whatever name
            if not new:
                raise GraderError(f"--only: there is no submission with the id {wanted!r}. Ids are in gradebook.csv")
            if old and not new.platform:
                new.id, new.name, new.late = old.id, old.name, old.late
                new.platform, new.identifiers, new.folder = old.platform, old.identifiers, old.folder
            people[wanted] = new
        return sorted(people.values(), key=lambda person: person.id.casefold())

    def _adjustments(
        self, manual: str | Path | None, people: Sequence[Submission | Student]
    ) -> dict[str, list[Adjustment]]:
        usual = self.out / overrides.NAME if self.out else None
        found = overrides.read_overrides(usual, people, self.assignment) if usual and usual.exists() else {}
        if not manual or (usual and usual.resolve() == Path(manual).resolve()):
            return found
        if found:
            raise GraderError(f"both {usual} and {manual} hold overrides. Keep them in one")
        return overrides.read_overrides(Path(manual), people, self.assignment)

    def _left_out(self, results: Results) -> list[str]:
        now = {student.id for student in results.students}
        gone = [student.id for student in (self.earlier.students if self.earlier else ()) if student.id not in now]
        shown = [*gone[:10], f"{len(gone) - 10} more"] if len(gone) > 10 else gone
        return [f"The earlier run also had {listing(shown)}. This one does not."] if gone else []


def _names(people: Sequence[Submission | Student], roster: Roster | None) -> list[str]:
    """The files that a run writes and a later one may replace."""
    optional = ["upload.csv"] * bool(roster) + ["feedback.zip"] * any(person.folder for person in people)
    return ["results.json", "gradebook.csv", "index.html", *optional, *(report_name(person.id) for person in people)]
