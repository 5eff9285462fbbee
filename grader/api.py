"""The grader's jobs as Python functions. The commands are thin wrappers of these."""

import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from grader.assignment import Assignment
from grader.draws import drawing
from grader.edition import IS_KIT
from grader.errors import GraderError
from grader.intake.submission import Submission
from grader.plugin.launch import Confinement, launcher, why_unconfined
from grader.results import Inputs, Results, Student

__all__ = ["Assignment", "GraderError", "Results", "Student", "check", "check_notebook", "grade"]


def check(answer: str | Path | Mapping[str, Any], assignment: Assignment | None = None, *, seed: int = 0) -> Student:
    """Checks one answer, and returns as much as the assignment's feedback level reveals.

    A file, folder or zip runs in a process of its own, confined where the system allows.
    A mapping from names to functions, such as `globals()`, runs in this process.
    """
    assignment = assignment or Assignment.load()
    with drawing(assignment, seed) as drawn:
        if isinstance(answer, Mapping):
            from grader.marking import Marker

            student = Marker(drawn(), plots=False).mark_namespace(answer)
        else:
            submission = Submission.at(Path(answer))
            with launcher(None if why_unconfined() else Confinement(assignment.family_files)) as workers:
                workers.warm_up(submission.glimpse())  # the worker's imports run beside ours
                from grader.marking import Marker

                student = Marker(drawn(), plots=False).mark(submission, workers)
    return student.revealed(assignment.feedback)


def check_notebook(*families: str, seed: int = 0) -> None:
    """Checks the functions that the running notebook has defined, and shows the result under the cell."""
    from grader.report.terminal import show_student

    assignment = Assignment.load(families=families or None)
    show_student(check(vars(sys.modules["__main__"]), assignment, seed=seed), assignment)


def grade(
    paths: str | Path | Sequence[str | Path],
    out: str | Path | None = None,
    assignment: Assignment | None = None,
    *,
    seed: int | None = None,
    jobs: int | None = None,
    roster: str | Path | None = None,
    column: str | None = None,
    overrides: str | Path | None = None,
    only: Sequence[str] = (),
    sandbox: bool = True,
    progress: Callable[[int, int], object] | None = None,
) -> Results:
    """Grades a class, and writes the results, the gradebook and the reports into `out` if that is given.

    The keywords are the options of `grader grade`. `progress` is told how many are done, and of how many.
    """
    if IS_KIT:
        raise GraderError("the self-test kit checks one answer: call grader.check")
    from grader.course.judges import Bench
    from grader.course.run import Run

    inputs = Inputs.of([paths] if isinstance(paths, str | Path) else paths, roster, column, overrides)
    return Run(Path(out) if out else None, assignment, seed, only).grade(inputs, Bench(jobs, sandbox, progress))
