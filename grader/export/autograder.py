"""Runs inside Gradescope's container: marks one submission, and writes the result in Gradescope's form."""

import json
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from grader import oracle
from grader.assignment import Assignment
from grader.intake.submission import Submission
from grader.marking import Marker
from grader.plugin.launch import Confinement, launcher, why_unconfined
from grader.report import story
from grader.report.terminal import cause_lines
from grader.results import Results, Student

_PLAIN = {"output_format": "text"}  # the default would render a student's text as HTML
_MEMORY_MB = 448  # what the container's 768 leave, after the grader and the worker's libraries


def main(root: Path) -> None:
    """If this raises, the result that `run_autograder` wrote beforehand says that the grader failed."""
    start, run = time.monotonic(), Results.load(root / "source" / "run.json")
    limits = replace(run.assignment.limits, memory_mb=min(run.assignment.limits.memory_mb, _MEMORY_MB))
    run.assignment = replace(run.assignment, limits=limits)
    why = why_unconfined()
    if why and os.geteuid():
        raise RuntimeError(f"the submission cannot be confined: {why}, and this is not root")
    with launcher(Confinement([root / "source"], demote=bool(why))) as workers:
        student = Marker(run, plots=False).mark(Submission.at(root / "submission"), workers)
    print(*student.review, sep="\n")  # for the instructor alone
    result = as_gradescope(student, run.assignment) | {"execution_time": round(time.monotonic() - start)}
    (root / "results" / "results.json").write_text(json.dumps(result, indent=1))


def as_gradescope(student: Student, assignment: Assignment) -> dict[str, Any]:
    tests = [*_now(student, assignment), *(_later(student, assignment) if assignment.feedback == "full" else ())]
    readings = [story.reading(family, assignment.model(family.name)) for family in student.families]
    remarks = [student.problem, *student.notes, *readings]
    if student.score is None:
        cause_of_doubt = "could not settle every check" if student.checks else "itself failed"
        remarks.insert(0, f"The grader {cause_of_doubt}, so this score is not your mark. Please tell your instructor.")
    return _PLAIN | {
        "score": round(sum(check.points for check in student.checks), 6),
        "output": "\n".join(filter(None, remarks)),
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "tests": [_PLAIN | {"number": str(number)} | test for number, test in enumerate(tests, 1)],
    }


def _now(student: Student, assignment: Assignment) -> Iterator[dict[str, Any]]:
    student = student.revealed("verdicts" if assignment.feedback == "verdicts" else "hints")
    causes = story.causes(student, assignment)
    for check in student.checks:
        passed = check.verdict == "pass"
        told = [_text(cause, student) for cause in causes if check in cause.checks]
        yield {
            "name": f"{assignment.model(check.family).title}: {check.check}",
            "score": check.points,
            "max_score": check.max_points,
            "status": "passed" if passed else "failed",
            "output": f"Holds on {check.cases} cases." if passed else "\n".join([check.verdict.capitalize(), *told]),
            "visibility": "visible",
        }


def _later(student: Student, assignment: Assignment) -> Iterator[dict[str, Any]]:
    published = {"visibility": "after_published", "score": 0, "max_score": 0}
    for cause in story.causes(student, assignment):
        yield published | {"name": f"Explained. {cause.title}", "output": _text(cause, student)}
    for family in student.families:
        if lines := oracle.solution(assignment, family):
            name, text = assignment.model(family.name).title, "\n\n".join(f"$${line}$$" for line in lines)
            yield published | {"name": f"Worked solution. {name}", "output": text, "output_format": "md"}


def _text(cause: story.Cause, student: Student) -> str:
    return "\n".join(line.plain for line in cause_lines(cause, student))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
