"""What a student is told, in any medium: each cause of lost marks once, the dearest first, and how to see it again."""

from dataclasses import dataclass

from grader.assignment import Assignment
from grader.model import Model
from grader.report.replay import Replay
from grader.results import Check, Counterexample, FamilyResult, Student
from grader.text import listing, number, vector

_QUANTITY = {"normalization": "integral", "conjugacy": "ratio", "marginal": "marginal"}


@dataclass(frozen=True)
class Cause:
    checks: list[Check]
    model: Model
    family: FamilyResult

    @property
    def lost(self) -> float:
        return sum(check.max_points - check.points for check in self.checks)

    @property
    def lead(self) -> Check:
        """The check that shows the mistake best."""
        return max(self.checks, key=lambda check: check.max_points - check.points)

    @property
    def title(self) -> str:
        return f"{self.model.title}: {listing(check.check for check in self.checks)}"

    @property
    def headline(self) -> str:
        return self.lead.diagnosis or self.lead.message or "This does not hold."

    @property
    def credit(self) -> str | None:
        for check in self.checks:
            if check.points:
                keeps = f"{check.check} keeps {check.points:g} of its {check.max_points:g} points"
                return f"One mistake fails both checks, so it is charged once: {keeps}."
        return None

    def comparison(self, check: Check) -> str | None:
        """The failing inputs in a line, with what came out."""
        if not (example := check.counterexample):
            return None
        line, what = f"At {inputs(example, self.model)}", _QUANTITY[check.check]
        if example.theta:
            what = f"ratio of densities at {self.model.theta.symbol} = {listing(map(number, example.theta))}"
        if example.got is None:
            return f"{line}."
        if example.expected is None:
            return f"{line}, your {what} is {number(example.got)}. Compare it with what prior × likelihood gives there."
        return f"{line}, your {what} is {number(example.got)}, and it should be {number(example.expected)}."

    def replay(self, check: Check) -> str | None:
        return Replay(self.model, self.family).of(check)


def causes(student: Student, assignment: Assignment) -> list[Cause]:
    families = {family.name: family for family in student.families}
    if student.problem and all(check.verdict == "missing" for check in student.checks):
        return []  # the problem says it all
    groups: dict[tuple[str, str], list[Check]] = {}
    for check in student.checks:
        if check.verdict != "pass" and check.message and check.family in families:
            groups.setdefault((check.family, "" if check.shared_cause else check.check), []).append(check)
    found = [Cause(checks, assignment.model(name), families[name]) for (name, _), checks in groups.items()]
    return sorted(found, key=lambda cause: -cause.lost)


def inputs(example: Counterexample, model: Model) -> str:
    parts = [f"ρ = {vector(example.rho)}"]
    parts += [f"{model.fixed.symbol} = {number(example.fixed)}"] if model.fixed else []
    parts += [f"{model.x.symbol} = {' then '.join(map(number, example.x))}"] if example.x else []
    return ", ".join(parts)


def reading(family: FamilyResult, model: Model) -> str | None:
    """Which convention the answer was graded under, and why."""
    if len(model.conventions) == 1 or not family.functions:
        return None
    why = "as you declared" if family.declared else "the convention that gives you most"
    return f"Graded as “{family.convention}”, {why}: {model.convention(family.convention).meaning}."


def score(student: Student) -> str:
    return "not yet marked" if student.score is None else f"{student.score:g} / {student.max_score:g}"
