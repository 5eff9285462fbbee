"""Regrades a class, and lists what moved since an earlier run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from grader.assignment import Assignment
from grader.course import output
from grader.course.judges import Bench
from grader.course.run import Run
from grader.regress.row import Row
from grader.results import Check, Inputs, Results, Student, to_json
from grader.text import plural


@dataclass(frozen=True)
class Regrade:
    paths: Sequence[Path]
    stored: Path
    earlier: Results
    accept: bool

    def compare(self, assignment: Assignment, seed: int, bench: Bench, may_accept: bool) -> Iterator[Row]:
        folder = self.stored.resolve().parent
        # The results of a whole run are accepted with its reports. A copy that is kept alone is replaced alone.
        whole = self.stored.name == "results.json" and (folder / "index.html").exists()
        accept = self.accept and may_accept
        if whole and accept:
            now = Run(folder, assignment, seed).grade(Inputs.of(self.paths), bench)
        else:
            unattached = replace(self.earlier, inputs=replace(self.earlier.inputs, roster=None, overrides=None))
            now = Run(None, assignment, seed, earlier=unattached).grade(
                Inputs.of(self.paths), bench, skip=[folder, self.stored]
            )
            if accept:
                output.publish(folder, [(self.stored.name, to_json(replace(now, files=["results.json"])))])
        # Someone who is there only by an override has no work to regrade.
        before, after = (
            {student.id: student for student in run.students if student.sha256 or not student.adjustments}
            for run in (self.earlier, now)
        )
        moves = {id_: list(_moves(before.get(id_), after.get(id_))) for id_ in before | after}
        moved = [id_ for id_ in moves if moves[id_]]
        text = f"marks   {len(moved)} of {plural(len(moves), 'student')} moved"
        if accept:
            text += ", and the new results are accepted"
        elif moved:
            text += ". Once all else holds, --accept takes the new results"
        yield Row(accept or not moved, text, [f"{id_}: {move}" for id_ in moved for move in moves[id_]])


def _moves(old: Student | None, new: Student | None) -> Iterator[str]:
    """Automatic marks are compared, since an override is no regression."""
    if not old or not new:
        yield "is new" if new else "is no longer there"
        return

    def state(check: Check) -> str:
        return f"{check.verdict} ({check.points:g})"

    before, after = ({f"{c.family}.{c.check}": state(c) for c in student.checks} for student in (old, new))
    for name in before | after:
        if before.get(name) != after.get(name):
            yield f"{name} {before.get(name, 'not set')} → {after.get(name, 'not set')}"
    if old.automatic != new.automatic:
        first, second = ("none" if s.automatic is None else f"{s.automatic:g}" for s in (old, new))
        yield f"mark {first} → {second}" + " (the submission has changed)" * (old.sha256 != new.sha256)
