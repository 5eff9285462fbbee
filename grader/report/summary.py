"""A class's progress and results in the instructor's terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, median

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Column, Table

from grader.assignment import CHECKS
from grader.report.overview import pass_rates
from grader.report.terminal import plain
from grader.results import Results
from grader.text import listing, plural

_MAX_ROWS = 40


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int], None]]:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    # No thread of its own, since the judges are forked meanwhile.
    with Progress(
        *columns, console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Grading", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total, refresh=done % (1 + total // 200) == 0)


def show_class(results: Results, out: Path) -> None:
    console, students = Console(), results.students
    if len(students) <= _MAX_ROWS:
        table = Table(
            Column("student", overflow="fold"), Column("score", justify="right"), "lost on", box=box.SIMPLE_HEAD
        )
        for student in students:
            lost: dict[str, list[str]] = {}
            for check in student.checks:
                if check.verdict != "pass":
                    lost.setdefault(check.family, []).append(check.check)
            score = "open" if student.score is None else f"{student.score:g}"
            why = "; ".join(f"all of {f}" if len(c) == len(CHECKS) else f"{f} {listing(c)}" for f, c in lost.items())
            table.add_row(plain(student.id), plain(score, "green" * student.full_marks), plain(why))
        console.print(table)
    table = Table("check", Column("passed", justify="right"), Column("", justify="right"), box=box.SIMPLE_HEAD)
    for name, verdicts in pass_rates(students).items():
        table.add_row(".".join(name), str(verdicts["pass"]), f"{verdicts['pass'] / len(students):.0%}")
    console.print(table)

    remarks = [f"Review {student.id}: {student.review[0]}" for student in students if student.review]
    if len(remarks) > _MAX_ROWS:
        remarks[_MAX_ROWS:] = [f"{len(remarks) - _MAX_ROWS} more need review: see the class page."]
    remarks += [f"Nothing was handed in by: {'; '.join(results.absent)}."] * bool(results.absent)
    for remark in [*remarks, *results.notices]:
        console.print(plain(remark, "yellow"), soft_wrap=True)
    scores = [student.score for student in students if student.score is not None]
    middle = (
        f": mean {mean(scores):.1f}, median {median(scores):g} of {results.assignment.max_score:g}" if scores else ""
    )
    console.print(plain(f"Graded {plural(len(students), 'student')}{middle}.", "bold"), soft_wrap=True)
    console.print(plain(f"Class page: {out / 'index.html'}"), soft_wrap=True)
    for file in sorted({"upload.csv", "feedback.zip"} & set(results.files)):
        console.print(plain(f"To import:  {out / file}"), soft_wrap=True)
