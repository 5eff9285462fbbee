"""What each check claims, tested on every usable case of a study at once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from grader.cases import Cases, Layout
from grader.checks.axis import axis_of
from grader.checks.survey import Study
from grader.model import Array, Model
from grader.plugin.answer import Answer, Values, at_rho
from grader.plugin.session import Fault
from grader.results import Counterexample, Number, Part
from grader.text import number, vector

# Takes each case's ρ past its first observation.
Step: TypeAlias = Callable[[Cases], Values]
Kind: TypeAlias = Literal[
    "unanswered", "raised", "obstacle", "no density", "constant", "escape", "disproportion", "formula", "marginal"
]

_NEGLIGIBLE = -16  # log mass for each unit of u
_STRAINED = 0.6  # the load from which a product of several large terms may overflow, though each is finite


@dataclass(frozen=True)
class Failure:
    kind: Kind
    part: Part
    message: str
    example: Counterexample | None = None
    fault: Fault | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    study: Study  # the cases that were tested
    right: Array
    wrong: Array  # a case that is neither was excused, or cannot be judged
    explain: Callable[[int], Failure]
    gap: Array | None = None  # log(got / expected)


Claim: TypeAlias = Callable[[Study], Outcome]


class Claims:
    def __init__(self, answer: Answer, layout: Layout, tolerance: float) -> None:
        self.answer, self.layout, self.tolerance = answer, layout, tolerance

    def undeclared(self) -> "Claims":
        return Claims(self.answer, replace(self.layout, declared=False), self.tolerance)

    def by_update(self, cases: Cases) -> Values:
        return self.answer.evaluate("update", cases)

    def by_tau(self, cases: Cases) -> Values:
        tau = self.answer.evaluate("tau", cases)
        return replace(tau, numbers=cases.rho + tau.numbers)

    def normalization(self, study: Study) -> Outcome:
        study = study[study.usable | (study.outside & self.layout.declared)]
        right, wrong = self._compare(study.log_mass, study.error)
        name = self.answer.name("prior")

        def explain(row: int) -> Failure:
            mass, fault = study.log_mass[row], study.faults[row]
            example = self.example(study.cases[[row]], data=False, got=np.exp(mass), expected=1)
            if np.isfinite(mass):
                return Failure("constant", "prior", f"{name} integrates to {number(example.got)}, not to 1.", example)
            if np.isnan(mass) and fault:
                return Failure("no density", "prior", f"{name} {fault.message}.", example, fault)
            what = (
                "is negative or NaN" if np.isnan(mass) else "has no finite integral" if mass > 0 else "is 0 throughout"
            )
            return Failure("no density", "prior", f"{name} {what} at ρ = {vector(example.rho)}.", example)

        return Outcome(study, right & ~study.outside, wrong | study.outside, explain, study.log_mass)

    def conjugacy(self, study: Study, step: Step | None = None) -> Outcome:
        study = study[study.usable]
        cases, true = study.cases, study.log_posterior
        rho, faults, escaped = self.walk(cases, step or self.by_update)
        asked = ~faults.astype(bool) & ~escaped
        theirs, prior_faults = np.full(true.shape, np.nan), np.full(len(study), None)
        values = self.answer.prior(study.theta[asked], at_rho(cases, rho)[asked])
        theirs[asked], prior_faults[asked] = values.log, values.faults

        # The constant is taken in mid-posterior. Every point at which either density has mass must then agree.
        middle, jacobian = true.shape[1] // 2, axis_of(self.answer.model.theta).measure(study.theta)[1]
        scaled = theirs - (theirs - true)[:, [middle]]
        matters = (np.fmax(scaled, true) + jacobian > _NEGLIGIBLE) & ~np.isnan(true)
        differs = matters & ~(np.abs(scaled - true) <= self.tolerance)
        strained = asked & (study.load > _STRAINED) & (matters & ~(np.abs(theirs) < 690)).any(axis=1)
        wrong = (differs.any(axis=1) | ~asked) & ~strained

        def explain(row: int) -> Failure:
            case = cases[[row]]
            if faults[row]:
                return self._raised("update", faults[row], case)
            if escaped[row]:
                where = "lies outside the domain that you declared" if np.isfinite(rho[row]).all() else "is not finite"
                message = f"The updated ρ = {vector(rho[row])} {where}."
                return Failure("escape", "update", message, self.example(case, updated=rho[row]))
            easy = (
                np.isfinite(true[row, :2]).all() and abs(np.diff(theirs[row, :2] - true[row, :2])[0]) > self.tolerance
            )
            other = middle + 1 if not np.isfinite(theirs[row, middle]) else int(differs[row].argmax())
            pair = [0, 1] if easy or not np.isfinite(theirs[row]).any() else [other, middle]
            got, expected = np.exp(theirs[row, pair]), np.exp(true[row, pair])
            example = self.example(case, got=got[0] / got[1], expected=expected[0] / expected[1], updated=rho[row])
            example.theta = study.theta[row, pair].tolist()
            example.terms = {"yours": finite_or_none(got), "posterior": finite_or_none(expected)}
            fault = prior_faults[row] if np.isnan(theirs[row, pair]).any() else None
            what = fault.message if fault else "is not proportional to prior × likelihood"
            message = f"At the updated ρ = {vector(rho[row])}, {self.answer.name('prior')} {what}."
            return Failure("disproportion", "update", message, example, fault)

        return Outcome(study, ~wrong & ~strained, wrong, explain)

    def formula(self, study: Study, step: Step | None = None, log_k: Step | None = None) -> Outcome:
        """k(ρ)·h(x) / k(ρ + τ(x))."""
        study = study[study.usable]
        cases, k = study.cases.single(), log_k or (lambda cases: self.answer.evaluate("k", cases))
        h, moved = self.answer.evaluate("h", cases), (step or self.by_tau)(cases)
        both = k(cases + at_rho(cases, np.where(moved.raised[:, None], cases.rho, moved.numbers)))
        before, after = both[: len(cases)], both[len(cases) :]
        got = Values(before.numbers + h.numbers - after.numbers, before.sign * h.sign * after.sign, moved.faults)
        got.numbers[moved.raised] = np.nan

        def explain(row: int) -> Failure:
            own: list[tuple[Part, Values]] = [("h", h), ("tau", moved), ("k", before)]
            for part, values in own:
                if values.faults[row]:
                    return self._raised(part, values.faults[row], cases[[row]])
            expected = np.exp(study.log_marginal[row])
            example = self.example(cases[[row]], got=got.plain[row], expected=expected, updated=moved.numbers[row])
            example.terms = {
                "k": finite_or_none([before.plain[row], after.plain[row]]),
                "h": finite_or_none([h.plain[row]]),
            }
            if fault := after.faults[row]:
                message = f"At ρ + τ(x) = {vector(moved.numbers[row])}, {self.answer.name('k')} {fault.message}."
                return Failure("formula", "k", message, example, fault)
            message = (
                f"k(ρ)·h(x) / k(ρ + τ(x)) comes to {number(example.got)}, which is not the marginal of your prior."
            )
            return Failure("formula", "k", message, example)

        return self._against_marginal(study, got, explain)

    def marginal(self, study: Study) -> Outcome:
        """The student's own function for the marginal."""
        study = study[study.usable]
        cases = study.cases.single()
        got = self.answer.evaluate("marginal", cases)

        def explain(row: int) -> Failure:
            if got.faults[row]:
                return self._raised("marginal", got.faults[row], cases[[row]])
            example = self.example(cases[[row]], got=got.plain[row], expected=np.exp(study.log_marginal[row]))
            message = (
                f"{self.answer.name('marginal')} gives {number(example.got)}, which is not the marginal of your prior."
            )
            return Failure("marginal", "marginal", message, example)

        return self._against_marginal(study, got, explain)

    def example(
        self,
        case: Cases,
        data: bool = True,
        got: float = np.nan,
        expected: float = np.nan,
        updated: Array | None = None,
    ) -> Counterexample:
        example = counterexample(self.answer.model, case, data)
        example.got, example.expected = finite_or_none([got, expected])
        example.updated = [] if updated is None else finite_or_none(updated)
        return example

    def _against_marginal(self, study: Study, got: Values, explain: Callable[[int], Failure]) -> Outcome:
        gap = got.log - study.log_marginal
        right, wrong = self._compare(gap, study.error)
        strained = (study.load > _STRAINED) & ~np.isfinite(got.numbers)
        return Outcome(study, right, wrong & ~strained, explain, gap)

    def _compare(self, gap: Array, error: Array) -> tuple[Array, Array]:
        """Right and wrong, each beyond what the error of our own number could explain."""
        size = np.abs(gap)
        return (size <= self.tolerance) & (error <= self.tolerance), ~(size <= self.tolerance + 10 * error)

    def walk(self, cases: Cases, step: Step) -> tuple[Array, Array, Array]:
        """ρ after each case's observations in turn, or where it raised or left the domain."""
        rho, faults, escaped = cases.rho.copy(), np.full(len(cases), None), np.zeros(len(cases), bool)
        for i in range(cases.count.max(initial=0)):
            rows = (cases.count > i) & ~faults.astype(bool) & ~escaped
            moved = step(replace(cases, rho=rho, xs=np.roll(cases.xs, -i, axis=1))[rows])
            rho[rows], faults[rows] = moved.numbers, moved.faults
            escaped[:] = ~(self.layout.contains(rho) if self.layout.declared else np.isfinite(rho).all(axis=1))
        return rho, faults, escaped

    def _raised(self, part: Part, fault: Fault, case: Cases) -> Failure:
        return Failure("raised", part, f"{self.answer.name(part)} {fault.message}.", self.example(case), fault)


def counterexample(model: Model, case: Cases, data: bool = True) -> Counterexample:
    """The inputs of one case."""
    fixed = model.fixed.plain(case.fixed[0]) if model.fixed else None
    return Counterexample(case.rho[0].tolist(), fixed, [model.x.plain(x) for x in case.xs[0, : case.count[0] * data]])


def finite_or_none(values: Array | list[float]) -> list[Number]:
    return [float(value) if np.isfinite(value) else None for value in values]
