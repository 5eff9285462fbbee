"""Holds each part to the student's own prior, or to what follows from it and an earlier wrong result."""

from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from grader.answer.parts import MARGINAL, K, Part
from grader.bayes.study import Study
from grader.engine.mistakes.likelihood_terms import for_each_fixed_value, is_a_mean_of
from grader.engine.mistakes.standard import Standard, mild, numbered
from grader.engine.overflow import Excusing
from grader.likelihood.models import log_likelihood
from grader.numerics.rows import Array
from grader.questions import conjugacy, marginal
from grader.questions.comparing import gives_posterior
from grader.questions.question import Question

_FEWEST = 3  # A result is carried forward only if so many cases show it.
_BEYOND_ANY_CUT = np.array([[[31.0], [43.0], [58.0], [77.0]]])


class OwnPrior(Standard):
    @cached_property
    def study(self) -> Study:
        return mild(self.evidence.bayes.study(self.with_failures(False)))

    @cached_property
    def sample_study(self) -> Study:
        return mild(self.evidence.bayes.study(self.with_failures(True)))

    def moves_rightly(self, mover: Part) -> bool:
        study = self.sample_study if "data" in mover.arguments else self.study
        rho = self.moved(mover, study.cases)
        return not gives_posterior(self.evidence, study, mover, rho, lambda _: None).wrong.any()

    def k_is_right(self) -> bool:
        return self._is_constant_of(self._k_logs, self._normalized, loosely=True)

    def k_is_in_the_prior(self) -> bool:
        """Whether the constant that the prior has, right or wrong, is the student's k."""
        if self._is_constant_of(self._k_logs, self.study.at_landmarks, loosely=False):
            return True
        return not self.k_is_right() and self._is_constant_of(self._k_logs, self.study.at_landmarks, loosely=True)

    def marginal_is_right(self) -> bool:
        return not Excusing(marginal.own)(self.evidence, self.study).wrong.any()

    def marginal_is_unnormalized(self) -> bool:
        """Whether it averages the likelihood over the prior as that stands, with its wrong constant."""
        gap = self._marginal_logs - self.study.log_predictive - self.study.log_mass
        return bool((np.abs(gap) < 2 * self.evidence.tolerance.relative).all())

    def marginal_follows(self, mover: Part, normalized: bool) -> bool:
        """Whether it is likelihood × prior / posterior, where the posterior is the prior at the mover's ρ.

        If that ρ is right, any θ gives the same. If not, k(ρ)·h(x)/k(ρ + τ(x)) is the value at ϑ = 0.
        """
        bayes, study, model = self.evidence.bayes, self.study, self.evidence.model
        after = study.cases.at(conjugacy.step(self.evidence, study.cases, mover).numbers)
        theta = _BEYOND_ANY_CUT if model.support_moves else model.theta.theta(bayes.span.landmarks)
        logs = log_likelihood(bayes.convention, after.x[:, None], theta, after.fixed[:, None])
        logs = logs + bayes.prior(theta, study.cases).numbers - bayes.prior(theta, after).numbers
        if normalized and np.abs(study.log_mass).max() > self.evidence.tolerance.relative:
            logs += (bayes.study(after).log_mass - study.log_mass)[:, None]
        known = np.isfinite(logs).all(axis=1)
        return is_a_mean_of(logs[known], self._marginal_logs[known], 2 * self.evidence.tolerance.relative)

    def follows(self, question: Question, mover: Part) -> bool:
        cases, part = numbered(self.sample_study.cases), question.parts[0]
        rho, answer = self.moved(mover, cases), self.evidence.answer
        as_priors = cases.at(rho).replace(size=np.zeros(len(cases), int))[np.isfinite(rho).all(axis=1)]
        study = mild(self.evidence.bayes.study(as_priors)) if len(as_priors) else None
        if not study:
            return False
        salts = count()  # If the answer is simulated, it is asked again, and each run must draw afresh.
        stand_in = answer.with_stand_in(
            part, lambda rows, _: answer.salted(next(salts)).evaluate(part, cases)[rows.variant]
        )
        bayes = replace(self.evidence.bayes, answer=stand_in)
        outcome = question.claim(replace(self.evidence, bayes=bayes), study)
        return not outcome.wrong.any() and outcome.right.sum() >= _FEWEST

    @cached_property
    def _k_logs(self) -> Array:
        return self.evidence.answer.evaluate(K, self.study.cases).log

    @cached_property
    def _marginal_logs(self) -> Array:
        return self.evidence.answer.evaluate(MARGINAL, self.study.cases).numbers

    @property
    def _normalized(self) -> Array:
        return np.asarray(self.study.at_landmarks - self.study.log_mass[:, None])

    def _is_constant_of(self, log_k: Array, logs: Array, loosely: bool) -> bool:
        """k is the prior at ϑ = 0. `loosely`, it may also have a factor that cancels, or that h makes up for."""
        known, cases = (logs > -600).all(axis=1), self.study.cases
        free = for_each_fixed_value(cases.rho, cases.fixed)[known] if loosely else None
        return is_a_mean_of(logs[known], log_k[known], 2 * self.evidence.tolerance.relative, free)
