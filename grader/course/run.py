"""One run of `grade`, in order: find the students, read the instructor's tables, mark, and write."""

from collections.abc import Iterator, Sequence
from hashlib import sha256
from itertools import chain
from pathlib import Path

from grader.assignment import Assignment
from grader.course import output, overrides
from grader.course.judges import Bench
from grader.course.people import Person, gather, in_order, remembered
from grader.course.platforms import read_roster
from grader.course.roster import Roster
from grader.draws import drawing
from grader.errors import GraderError
from grader.intake.classlist import find_submissions
from grader.intake.submission import Submission
from grader.results import Adjustment, Inputs, Results, report_name, to_json
from grader.text import listing, sample

_KEPT = "earlier/results-"
_BESIDE = ("results.json", "earlier", "index.html", "reports", "feedback.zip")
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
        self.notices: list[str] = []

    def grade(self, given: Inputs, bench: Bench, skip: Sequence[Path] = ()) -> Results:
        """What is in `skip` is nobody's submission."""
        out, earlier, assignment = self.out, self.earlier, self.assignment
        inputs = remembered(given, earlier.inputs, self.only) if earlier else given
        private = [out, inputs.roster, inputs.overrides, *skip, *assignment.family_files]
        private += [out / name for name in _BESIDE] if out else []  # in case out is the class's own folder
        ours = [Path(path).resolve() for path in private if path]
        hidden = [*ours, *map(Path, chain(given.paths, inputs.paths, *inputs.sent.values()))]
        with bench.launcher(hidden) as workers, drawing(assignment, self.seed, earlier) as drawn:
            roster = read_roster(Path(inputs.roster), inputs.column) if inputs.roster else None

            def find(paths: Sequence[str]) -> list[Submission]:
                submissions, notices = find_submissions(list(map(Path, paths)), ours, roster.ids if roster else ())
                workers.warm_up(code for each in submissions[:_GLIMPSED] for code in each.glimpse())
                self.notices += notices
                return submissions

            people = gather(given, inputs, self.only, earlier, find, lambda id_: bool(roster and roster.knows(id_)))
            people, adjustments = self._with_tables(people, roster, inputs.overrides)
            if out:
                output.reserve(out, _names(people, roster), earlier.files if earlier else ())

            # These slow imports run beside the workers' own, and beside the drawing.
            from grader.course import files
            from grader.course.desk import Desk

            results = drawn()
            desk = Desk(results, workers, adjustments, out)
            marked = bench.map(desk.mark, people, desk.give_up)
        results.students = [student for student, _ in marked]
        results.inputs, results.files = inputs, _names(people, roster)
        upload = roster.upload(results.students) if roster else None
        self.notices += [f"The work of {id_} is taken from {listing(paths)}." for id_, paths in inputs.sent.items()]
        extras = list(self._extras(results))
        results.notices = [*self.notices, *(roster.notices if roster else ())]
        results.absent = roster.absent if roster else []
        if out:
            stale = set(earlier.files if earlier else ()) - set(results.files)
            output.publish(out, chain(files.contents(results, [page for _, page in marked], upload), extras), stale)
        return results

    def _with_tables(
        self, people: list[Person], roster: Roster | None, manual: str | None
    ) -> tuple[list[Person], dict[str, list[Adjustment]]]:
        """Names the people from the roster, and reads their overrides. One for an absent student brings them in."""
        if roster:
            roster.match(people)
        absent = roster.absentees(people) if roster else []
        usual = [self.out.resolve() / overrides.NAME] if self.out and (self.out / overrides.NAME).exists() else []
        paths = list(dict.fromkeys([*usual, *([Path(manual)] if manual else [])]))
        tables = list(filter(None, (overrides.read_overrides(p, [*people, *absent], self.assignment) for p in paths)))
        if len(tables) > 1:
            raise GraderError(f"both {listing(map(str, paths))} hold overrides. Keep them in one")
        adjustments = tables[0] if tables else {}
        if roster and (joining := [person for person in absent if adjustments.get(person.id)]):
            people = in_order([*people, *joining])
            roster.match(people)
        return people, adjustments

    def _extras(self, results: Results) -> Iterator[tuple[str, bytes]]:
        """Files that are written when they are needed, and that no later run removes."""
        if not self.out:
            return
        if not results.inputs.overrides and not (self.out / overrides.NAME).exists():
            yield overrides.NAME, overrides.BLANK
        now = {student.id for student in results.students}
        if self.earlier and (gone := [student.id for student in self.earlier.students if student.id not in now]):
            content = to_json(self.earlier)
            name = f"{_KEPT}{sha256(content).hexdigest()[:8]}.json"
            self.notices.append(
                f"The earlier run also had {sample(gone)}, so its results are kept as {name}. To regrade one student "
                "and keep the rest, use --only."
            )
            yield name, content


def _names(people: Sequence[Person], roster: Roster | None) -> list[str]:
    """The files that a run writes and a later one may replace."""
    optional = ["upload.csv"] * bool(roster) + ["feedback.zip"] * any(person.folder for person in people)
    return ["results.json", "gradebook.csv", "index.html", *optional, *(report_name(person.id) for person in people)]
