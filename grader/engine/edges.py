"""The cases that come after the drawn ones: where the student's update leads, and where their code branches."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from grader.answer.functions import HaltedError, UnansweredError
from grader.answer.parts import PRIOR, UPDATE
from grader.bayes.study import Study
from grader.cases.pool import SIMPLE_CASES
from grader.cases.slivers import corners, of_each_length, slivers
from grader.cases.table import LONG, Cases, documented
from grader.engine.extended_prior import ExtendedPrior
from grader.numerics.rows import Array, joined
from grader.questions import conjugacy, marginal, normalization
from grader.questions.question import Evidence, Question
from grader.runtime.python.reach import LARGE

_MOST_REACHED = 12
_UNLIKELY = -9  # Below this log density, a wrong value may be within the absolute margin of the true one.
_REPEATS = (1, 8)  # After one observation a plain formula may still not overflow. After eight, any x is likely.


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
        self.evidence, self.usable, self.always = evidence, usable, always
        self._reached = _reached_rho(evidence, usable)
        self._around: dict[tuple[bool, tuple[float, ...]], list[Trial]] = {}
        self._corners: dict[bool, list[Trial]] = {}

    def trials(self, question: Question, usable: Study) -> Iterator[Trial]:
        answer, parts = self.evidence.answer, [PRIOR, *question.parts]
        if len(self._reached):
            cases = usable.cases[np.arange(len(self._reached)) % len(usable)]
            yield Trial(self.evidence, cases.at(self._reached))
        if not (self.always or answer.branches(parts)):
            return
        edges = tuple(answer.edges(parts))
        if (question.samples, edges) not in self._around:
            self._around[question.samples, edges] = list(self._trials_around(edges, usable))
        around = self._around[question.samples, edges]
        # A numerical rule has a range of its own, and such an answer goes to review in any case.
        if answer.works_by("integration", parts) or answer.works_by("simulation", parts):
            yield from (trial for trial in around if not trial.is_far)
            return
        yield from around
        if answer.branches(parts) and self.usable.has_fit:
            if question.samples not in self._corners:
                cases = corners(usable.cases, self.evidence.model, self.evidence.bayes.convention)
                self._corners[question.samples] = [Trial(self._far, cases, is_far=True)] if len(cases) else []
            yield from self._corners[question.samples]
        if question is not normalization.QUESTION and any(abs(edge) >= LARGE for edge in edges):
            yield from self._beyond_large_edges(question, around)

    def _trials_around(self, edges: Sequence[float], usable: Study) -> Iterator[Trial]:
        model, convention = self.evidence.model, self.evidence.bayes.convention
        # At a simple ρ the tails are heavy, so that a marginal far out is not too small to judge.
        typical = usable.cases[: SIMPLE_CASES - 2]
        tables = [slivers(typical, edges, model, convention, self.evidence.layout)]
        if typical.are_samples:
            tables.append(of_each_length(typical, edges, model, convention))
        smallest = np.abs(usable.cases.rho[usable.cases.rho != 0]).min()
        for table in tables:
            # At a large ρ, one part of a mixture may be a spike that no integration finds.
            cases = table if self.usable.has_fit else table[~self._has_large_rho(table)]
            is_near = documented(cases, model, convention) & (cases.size <= LONG) & ~self._has_large_rho(cases)
            is_near &= ((np.abs(cases.rho) >= smallest) | (cases.rho == 0)).all(axis=1)
            if is_near.any():
                yield Trial(self.evidence, cases[is_near])
            if not is_near.all():
                yield Trial(self._far, cases[~is_near], is_far=True)

    def _beyond_large_edges(self, question: Question, around: Sequence[Trial]) -> Iterator[Trial]:
        """So far out, a case may go unjudged: the student's prior underflows there, or makes its x too unlikely."""
        evidence = self._far
        if self._extended:
            answer = evidence.answer.with_stand_in(PRIOR, self._extended.kernel)
            evidence = replace(evidence, bayes=replace(evidence.bayes, answer=answer))
        for trial in [each for each in around if each.is_far]:
            # At any other ρ, a prior that gives no density says that this ρ is not in the student's family.
            if self._extended and (is_large := self._has_large_rho(trial.cases)).any():
                yield Trial(evidence, trial.cases[is_large], is_far=True)
            if question is marginal.QUESTION and self.usable.has_fit and len(likely := self._where_x_is_likely(trial)):
                yield Trial(evidence, likely, is_far=True)

    def _where_x_is_likely(self, trial: Trial) -> Cases:
        """Each case whose x is too unlikely to judge, at the ρ that the student's update reaches after that x."""
        reached = [trial.cases[:0]]
        with suppress(UnansweredError), self.evidence.answer.excusing_halts():
            cases = trial.study.cases[trial.study.log_predictive < _UNLIKELY].single()
            for repeats in range(1, max(_REPEATS) + 1):
                if len(cases):
                    rho = conjugacy.step(self.evidence, cases, UPDATE).numbers
                    cases = cases.at(rho)[np.isfinite(rho).all(axis=1) & self.evidence.layout.contains(rho)]
                if repeats in _REPEATS:
                    reached.append(cases)
        return joined(reached)

    def _has_large_rho(self, cases: Cases) -> Array:
        return np.asarray((np.abs(cases.rho) > np.abs(self.usable.cases.rho).max()).any(axis=1))

    @cached_property
    def _extended(self) -> ExtendedPrior | None:
        if not self.usable.has_fit or self.evidence.model.support_moves:
            return None
        return ExtendedPrior.of(self.evidence.bayes, self.usable)

    @cached_property
    def _far(self) -> Evidence:
        bayes = replace(self.evidence.bayes, trusting=True)
        if self.usable.has_fit:
            bayes = replace(bayes, method="fit")
        if not self._extended:
            return replace(self.evidence, bayes=bayes)
        answer = bayes.answer.with_stand_in(PRIOR, self._extended.where_it_overflows)
        return replace(self.evidence, bayes=bayes, after_update=replace(bayes, answer=answer))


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
