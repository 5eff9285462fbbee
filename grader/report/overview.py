"""What a class got right and wrong."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil

from grader.assignment import CheckName
from grader.report.story import causes
from grader.results import Results, Student, Verdict

_MAX_BINS = 21


@dataclass(frozen=True)
class Mistake:
    family: str
    text: str
    students: list[Student]


def pass_rates(students: Sequence[Student]) -> dict[tuple[str, CheckName], Counter[Verdict]]:
    counts: dict[tuple[str, CheckName], Counter[Verdict]] = {}
    for student in students:
        for check in student.checks:
            counts.setdefault((check.family, check.check), Counter())[check.verdict] += 1
    return counts


def distribution(results: Results) -> list[tuple[float, float, int]]:
    """Where each bin of scores starts and stops, and how many it holds. Full marks have the last to themselves."""
    most = results.assignment.max_score
    width = ceil(most / (_MAX_BINS - 1)) if most >= 5 else most / 10
    starts = [width * i for i in range(ceil(most / width - 1e-9))] + [most]
    counts = Counter(
        len(starts) - 1 if student.full_marks else int(student.score / width + 1e-9)
        for student in results.students
        if student.score is not None
    )
    return [(start, min(start + width, most), counts[i]) for i, start in enumerate(starts)]


def mistakes(results: Results) -> list[Mistake]:
    """The most common first."""
    who: dict[tuple[str, str], dict[str, Student]] = {}
    for student in results.students:
        for cause in causes(student, results.assignment):
            text = cause.lead.diagnosis or f"Something else in the {cause.lead.blame or cause.lead.check}."
            who.setdefault((cause.model.title, text), {})[student.id] = student
    found = [Mistake(family, text, list(students.values())) for (family, text), students in who.items()]
    return sorted(found, key=lambda mistake: -len(mistake.students))
