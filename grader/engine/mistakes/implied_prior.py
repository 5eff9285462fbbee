"""Holds each part to the conjugate prior that the others are written for, where the student's own is at fault.

The marginal says what ρ means: we search for the ρ at which it is the marginal of each common prior. Without a right
marginal, an update can be held only to being right for some meaning of ρ.
"""

from contextlib import suppress
from dataclasses import replace
from functools import cached_property

import numpy as np

from grader.answer.functions import HaltedError, UnansweredError
from grader.answer.parts import MARGINAL, TAU, UPDATE, K, Part
from grader.cases.table import Cases
from grader.engine.mistakes.common_priors import CommonPriors, located, shape_of
from grader.engine.mistakes.likelihood_terms import adds_the_statistics, commutes
from grader.engine.mistakes.standard import Standard, agree
from grader.numerics.rows import Array
from grader.numerics.solve import solve
from grader.questions import conjugacy, marginal
from grader.questions.question import Question

_XS = 10  # The marginal is matched at so many x.


class ImpliedPrior(Standard):
    """A `source` of the marginal is the student's own function, or else K for k(ρ)·h(x)/k(ρ + τ(x))."""

    @cached_property
    def priors(self) -> CommonPriors:
        return CommonPriors(self.evidence.bayes, len(self.evidence.layout))

    @cached_property
    def rho(self) -> Array | None:
        """The ρ of each common prior, by the best evidence that there is."""
        every = [self._located(source, mover) for mover in (UPDATE, TAU, None) for source in self._sources]
        return next((rho for rho in every if rho is not None), None)

    @property
    def is_conjugate(self) -> bool:
        """Whether the other functions are shown to be written for a conjugate prior."""
        movers = [part for part in (UPDATE, TAU) if self._runs(part)]
        return self.rho is not None or any(adds_the_statistics(self.evidence, self.probes(), each) for each in movers)

    @property
    def is_their_own(self) -> bool:
        """Whether the student's prior has this very shape, so that no other mistake can be laid to it."""
        if self.rho is None:
            return False
        known = np.isfinite(self.rho[:, 0])
        own = shape_of(self.evidence.bayes.fit(self.priors.cases.at(self.rho)[known]))
        return bool(np.allclose(own, self.priors.shape()[known], 0, self.evidence.tolerance.relative))

    def moves_rightly(self, mover: Part) -> bool:
        if "data" in mover.arguments:
            samples, steps = self.probes(samples=True), [part for part in (UPDATE, TAU) if self._runs(part)]
            right = [part for part in steps if self.moves_rightly(part)]
            return any(agree(self.moved(mover, samples), self.moved(part, samples)) for part in right) or not steps
        if self._sources:
            return any(self._located(source, mover) is not None for source in self._sources)
        adds = adds_the_statistics(self.evidence, self.probes(), mover)
        return commutes(self.evidence, self.probes(), mover) if adds is None else adds

    def k_is_right(self) -> bool:
        """It cannot be judged apart from τ and h, and so has the benefit of any doubt about those."""
        if K in self._sources or not all(map(self._runs, marginal.FORMULA)):
            return True
        return not (self.moves_rightly(TAU) and self.h_is_right())

    def marginal_is_right(self) -> bool:
        return MARGINAL in self._sources

    def holds(self, question: Question) -> bool:
        """It has the benefit of the doubt if nothing says what ρ means."""
        return self.rho is None or not question.samples or self._holds_from(question, self.rho)

    def follows(self, question: Question, mover: Part) -> bool:
        """It is asked at the ρ from which the mover, wrong as it is, arrives at the true posterior."""
        right = next((part for part in (UPDATE, TAU) if self._runs(part) and self.moves_rightly(part)), None)
        if self.rho is None or right is None:
            return False
        samples = self.priors.samples
        posterior = self.moved(right, samples.at(self.rho))
        start = solve(lambda rho, rows: self.moved(mover, samples[rows].at(rho)) - posterior[rows], self.rho)
        return bool(np.isfinite(start).any()) and self._holds_from(question, start)

    def _holds_from(self, question: Question, rho: Array) -> bool:
        study = self.priors.bayes.study(self.priors.samples.at(rho)[np.isfinite(rho[:, 0])])
        evidence = replace(self.evidence, bayes=self.priors.bayes)
        return not question.claim(evidence, study.where_usable).wrong.any()

    @cached_property
    def _sources(self) -> list[Part]:
        return [source for source in (MARGINAL, K) if self._located(source, None) is not None]

    @cached_property
    def _found(self) -> dict[tuple[Part, Part | None], Array | None]:
        return {}

    def _located(self, source: Part, mover: Part | None) -> Array | None:
        """The ρ at which the marginal is right. With a mover, it has to be right after an observation too."""
        if (source, mover) not in self._found:
            self._found[source, mover] = None
            needed = [*(marginal.FORMULA if source is K else [source]), *([mover] if mover else [])]
            if all(map(self._runs, needed)):
                with suppress(HaltedError):
                    self._found[source, mover] = self._search(source, mover)
        return self._found[source, mover]

    def _search(self, source: Part, mover: Part | None) -> Array | None:
        cases, before, after = self._truths

        def residuals(rho: Array, rows: Array) -> Array:
            own = cases[(_XS * rows[:, None] + np.arange(_XS)).ravel()]
            gaps = [self._log_marginal(source, own.at(rho.repeat(_XS, axis=0))) - before[rows]]
            if mover:
                moved = conjugacy.step(self.evidence, self.priors.cases[rows].at(rho), mover).numbers
                gaps.append(self._log_marginal(source, own.at(moved.repeat(_XS, axis=0))) - after[rows])
            return np.hstack(gaps)

        starts = self._located(source, None) if mover else self.probes().rho
        assert starts is not None
        rho = located(residuals, np.where(np.isnan(starts), np.nanmean(starts, axis=0), starts))
        return rho if np.isfinite(rho[:, 0]).sum() >= len(rho) - 1 else None

    @cached_property
    def _truths(self) -> tuple[Cases, Array, Array]:
        """Several x under each common prior, with their log marginals before its one observation and after."""
        priors = self.priors
        samples = priors.samples[np.arange(len(priors.samples)).repeat(_XS)]
        x = priors.samples.data[:, 1 : 1 + _XS].reshape(len(samples), -1)
        before, after = (priors.bayes.study(samples.replace(x=x, size=np.full(len(x), size))) for size in (0, 1))
        return before.cases, before.log_predictive.reshape(-1, _XS), after.log_predictive.reshape(-1, _XS)

    def _log_marginal(self, source: Part, cases: Cases) -> Array:
        values = (
            marginal.by_formula(self.evidence, cases) if source is K else self.evidence.answer.evaluate(source, cases)
        )
        return values.log.reshape(-1, _XS)

    def _runs(self, part: Part) -> bool:
        try:
            return (
                part.name in self.evidence.answer.parts
                and not self.evidence.answer.evaluate(part, self.probes()[:4]).raised.any()
            )
        except (UnansweredError, HaltedError):
            return False
