"""One student's result as text: coloured on a terminal and in a notebook, and plain in a pipe."""

from collections.abc import Iterator

from rich.console import Console
from rich.text import Text

from grader.assignment import Assignment
from grader.report import story
from grader.results import Student, Verdict
from grader.text import printable

STYLES: dict[Verdict, str] = {"pass": "green", "fail": "red", "error": "red", "missing": "yellow", "undecided": "cyan"}


def show_student(student: Student, assignment: Assignment) -> None:
    console = Console()
    console.print(student_text(student, assignment), soft_wrap=not console.is_jupyter)


def student_text(student: Student, assignment: Assignment) -> Text:
    lines: list[Text] = []
    for model in assignment.models:
        family = next((family for family in student.families if family.name == model.name), None)
        lines.append(
            Text.assemble((model.title, "bold"), (f"  {story.reading(family, model) or ''}" if family else "", "dim"))
        )
        for check in student.checks:
            if check.family == model.name:
                cases = f"  on {check.cases} cases" * (check.verdict == "pass")
                verdict = f"  {check.verdict:<10}", STYLES[check.verdict]
                lines.append(
                    Text.assemble(
                        verdict, f"{check.check:<14}{check.points:>4g} / {check.max_points:g}", (cases, "dim")
                    )
                )
    if student.problem:
        lines += [Text(), plain(student.problem, "bold")]
    for cause in story.causes(student, assignment):
        lines += [Text(), *cause_lines(cause, student)]
    remarks = [*student.notes, *(reason for reason in student.review if student.score is None)]
    lines += [Text()] * bool(remarks) + [plain(f"Note: {remark}", "dim") for remark in remarks]
    total = plain(f"{student.id}: {story.score(student)}", "bold green" if student.full_marks else "bold")
    return Text("\n").join([*lines, Text(), total])


def cause_lines(cause: story.Cause, student: Student) -> Iterator[Text]:
    check = cause.lead
    where = f"  ({student.place(check.where)})" if check.where else ""
    yield Text.assemble(plain(cause.title, f"bold {STYLES[check.verdict]}"), plain(where, "dim"))
    hint = None if check.diagnosis else check.hint
    for sentence in filter(None, [cause.headline, cause.comparison(check), hint, cause.credit]):
        yield plain(f"  {sentence}")
    for frame in check.traceback:
        yield plain(f"    {student.place(frame)}, in {frame.name}: {student.line(frame)}", "dim")
    if replay := cause.replay(check):
        yield Text("  To see it, run this after your own code:", "dim")
        yield from (plain(f"    {line}", "cyan") for line in replay.split("\n"))


def plain(text: str, style: str = "") -> Text:
    """Users' text, which no terminal may take for an instruction."""
    return Text(printable(text), style)
