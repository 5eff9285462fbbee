"""What a student is told, in any medium: each cause of lost marks once, the dearest first, and how to see it again."""

from dataclasses import dataclass
from math import isinf

from grader.assignment import Assignment
from grader.model import Model
from grader.results import Check, Counterexample, FamilyResult, Part, Student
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
        spared = [check for check in self.checks if check.points]
        return (
            None
            if not spared
            else (
                f"One mistake fails both checks, so it is charged once: {spared[0].check} keeps "
                f"{spared[0].points:g} of its {spared[0].max_points:g} points."
            )
        )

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
        """Python that shows the failure, when run after the student's own."""
        example, model = check.counterexample, self.model
        if not example:
            return None
        lines = ["import numpy as np", f"rho = np.array({example.rho})"]
        lines += [f"{model.fixed.name} = {example.fixed}"] if model.fixed else []
        lines += [f"x = {example.x[0]}"] if len(example.x) == 1 else []
        if example.x and check.check == "conjugacy":
            lines += [f"for x in {example.x}:"] * (len(example.x) > 1)
            lines += [
                "    " * (len(example.x) > 1) + f"rho = np.array({self._call('update', 'rho', 'x')}, float).ravel()"
            ]
            shown = " / ".join(self._call("prior", repr(theta), "rho.copy()") for theta in example.theta) or "rho"
        elif example.x and check.check == "marginal":
            if check.blame == "marginal" or ("marginal" in self.family.functions and "k" not in self.family.functions):
                shown = self._call("marginal", "x", "rho")
            else:
                added = "tau" in self.family.functions
                moved = (
                    f"rho + np.ravel({self._call('tau', 'x')})" if added else self._call("update", "rho.copy()", "x")
                )
                lines += [f"moved = np.array({moved}, float)"]
                shown = f"{self._call('k', 'rho')} * {self._call('h', 'x')} / {self._call('k', 'moved')}"
        else:
            theta = model.theta
            ends = ", ".join(
                f"{end:g}".replace("inf", "np.inf") if isinf(end) else f"{end:g}" for end in (theta.low, theta.high)
            )
            lines.insert(1, "from scipy.integrate import quad")
            shown = f"quad(lambda {theta.name}: {self._call('prior', theta.name, 'rho.copy()')}, {ends})[0]"
        should = "" if example.expected is None else f"  # should be {example.expected:.7g}"
        return "\n".join([*lines, f"print({shown}){should}"])

    def _call(self, part: Part, *arguments: str) -> str:
        function = self.family.functions.get(part)
        if self.model.fixed and (not function or function.takes_fixed):
            arguments += (self.model.fixed.name,)
        call = f"{function.name if function else f'{self.model.name}_{part}'}({', '.join(arguments)})"
        return f"np.exp({call})" if function and function.log else call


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
