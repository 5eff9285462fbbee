"""The cases that come after the drawn ones: where the student's update leads, and where their code branches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from grader.answer.functions import HaltedError, UnansweredError, Values
from grader.answer.parts import PRIOR, UPDATE
from grader.bayes.study import Study
from grader.cases.pool import SIMPLE_CASES
from grader.cases.slivers import of_each_length, slivers
from grader.cases.table import LONG, Cases, documented
from grader.numerics.fit import exact_fit
from grader.numerics.rows import Array
from grader.questions import conjugacy
from grader.questions.question import Evidence, Question

_MOST_REACHED = 12


@dataclass(frozen=True)
class Trial:
    evidence: Evidence
    cases: Cases
    is_far: bool = False  # The cases lie beyond the stated ranges.

    @cached_property
    def study(self) -> Study:
        """It has only the usable cases."""
        return self.evidence.bayes.study(self.cases).where_usable


class Edges:
    """The trials of one family. Questions whose functions have the same edges share them."""

    def __init__(self, evidence: Evidence, usable: Study, always: bool) -> None:
        """If `always`, the far cases are tried even on code that does not branch."""
        self.evidence, self.always = evidence, always
        self._reached = _reached_rho(evidence, usable)
        self._around: dict[tuple[bool, tuple[float, ...]], list[Trial]] = {}

    def trials(self, question: Question, usable: Study) -> list[Trial]:
        answer, parts, found = self.evidence.answer, [PRIOR, *question.parts], []
        if len(self._reached):
            cases = usable.cases[np.arange(len(self._reached)) % len(usable)]
            found.append(Trial(self.evidence, cases.at(self._reached)))
        if self.always or answer.branches(parts):
            key = question.samples, tuple(answer.edges(parts))
            if key not in self._around:
                self._around[key] = list(_trials_around(key[1], self.evidence, usable))
            found += self._around[key]
        # A numerical rule has a range of its own, and such an answer goes to review in any case.
        if answer.works_by("integration", parts) or answer.works_by("simulation", parts):
            return [trial for trial in found if not trial.is_far]
        return found


def _reached_rho(evidence: Evidence, usable: Study) -> Array:
    """Values of ρ that a right update leads to, and that lie where none was drawn: a negative mean, for example."""
    none = usable.cases.rho[:0]
    if evidence.layout.declared:  # An update that leaves a declared domain fails for that.
        return none
    try:
        rho = conjugacy.step(evidence, usable.cases, UPDATE).numbers
        rows = np.flatnonzero(np.isfinite(rho).all(axis=1) & ~evidence.layout.contains(rho))[:_MOST_REACHED]
        if not len(rows):
            return none
        return rho[rows][conjugacy.claim(evidence, evidence.bayes.study(usable.cases[rows].single())).right].round(3)
    except (UnansweredError, HaltedError):
        return none


def _trials_around(edges: Sequence[float], evidence: Evidence, usable: Study) -> Iterator[Trial]:
    model, convention = evidence.model, evidence.bayes.convention
    # At a simple ρ the tails are heavy, so that a marginal far out is not too small to judge.
    typical = usable.cases[: SIMPLE_CASES - 2]
    tables = [slivers(typical, edges, model, convention, evidence.layout)]
    if typical.are_samples:
        tables.append(of_each_length(typical, edges))
    drawn, far = np.abs(usable.cases.rho[usable.cases.rho != 0]), _far_evidence(evidence, usable)
    for cases in tables:
        sizes = np.abs(cases.rho)
        is_near = documented(cases, model, convention) & (cases.size <= LONG)
        is_near &= ((sizes <= drawn.max()) & ((sizes >= drawn.min()) | (sizes == 0))).all(axis=1)
        if is_near.any():
            yield Trial(evidence, cases[is_near])
        if not is_near.all():
            yield Trial(far, cases[~is_near], is_far=True)


def _far_evidence(evidence: Evidence, usable: Study) -> Evidence:
    if (usable.span >= 0).mean() <= 0.5:
        return replace(evidence, bayes=replace(evidence.bayes, trusting=True))
    bayes = replace(evidence.bayes, trusting=True, method="fit")
    if evidence.model.support_moves:
        return replace(evidence, bayes=bayes)
    extended = bayes.answer.with_stand_in(PRIOR, _ExtendedPrior.of(evidence, usable))
    return replace(evidence, bayes=bayes, after_update=replace(bayes, answer=extended))


@dataclass(frozen=True)
class _ExtendedPrior:
    """The student's prior, carried on where it overflows if its fit is linear in ρ. An update can then be judged."""

    evidence: Evidence
    slopes: Array | None

    @classmethod
    def of(cls, evidence: Evidence, usable: Study) -> "_ExtendedPrior":
        bayes = evidence.bayes
        fitted = usable[usable.span == evidence.model.conventions.index(bayes.convention)]
        return cls(evidence, exact_fit(_with_constant(fitted.cases.rho), fitted.weights[:, 1 : bayes.span.size]))

    def __call__(self, cases: Cases, theta: Array | None) -> Values:
        assert theta is not None
        bayes = self.evidence.bayes
        values = bayes.prior(theta, cases)
        rows = np.flatnonzero(~(np.abs(values.numbers) < 600).all(axis=1))
        if self.slopes is not None and len(rows):
            weights = np.column_stack([np.zeros(len(rows)), _with_constant(cases.rho[rows]) @ self.slopes])
            logs = bayes.span(weights, bayes.model.theta.coordinates(theta[rows]))
            values.numbers[rows], values.sign[rows], values.faults[rows] = (
                logs - logs.max(axis=1, keepdims=True),
                1,
                None,
            )
        return values


def _with_constant(columns: Array) -> Array:
    return np.column_stack([np.ones(len(columns)), columns])
