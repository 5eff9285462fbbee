"""The student's prior, carried on by its fit to the ρ at which their own formula overflows or underflows."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np

from grader.answer.functions import Values
from grader.bayes.rule import Bayes
from grader.bayes.study import Study
from grader.cases.table import Cases
from grader.numerics.fit import exact_fit
from grader.numerics.rows import Array

_LARGEST_LOG = 600
_EXACT = 1e-8  # An error in the slopes grows with ρ, so only a fit that is exact is carried far.


@dataclass(frozen=True)
class ExtendedPrior:
    """The weights of the prior's fit are a linear function of some simple terms in ρ."""

    bayes: Bayes
    terms: Array  # This says which of the terms are used.
    slopes: Array

    @classmethod
    def of(cls, bayes: Bayes, usable: Study) -> "ExtendedPrior | None":
        fitted = usable[usable.span == bayes.model.conventions.index(bayes.convention)]
        columns, weights = _terms_in(fitted.cases.rho), fitted.weights[:, 1 : bayes.span.size]
        is_linear = np.arange(columns.shape[1]) <= fitted.cases.rho.shape[1]
        for terms, within in ((is_linear, 100 * _EXACT), (np.isfinite(columns).all(axis=0), _EXACT)):
            if (slopes := exact_fit(columns[:, terms], weights, within)) is not None:
                return cls(bayes, np.asarray(terms), np.where(np.abs(slopes) < within, 0, slopes))
        return None

    def kernel(self, cases: Cases, theta: Array | None) -> Values:
        """The prior up to a constant, with no call of the student's function."""
        assert theta is not None
        span = self.bayes.span
        weights = np.column_stack([np.zeros(len(cases)), _terms_in(cases.rho)[:, self.terms] @ self.slopes])
        # The constant keeps the logs at the landmarks high, or they would be taken for an underflow.
        weights[:, 0] = -(weights @ span.design).min(axis=1)
        logs = span(weights, self.bayes.model.theta.coordinates(theta))
        return Values(logs, np.ones(logs.shape), np.full(len(cases), None))

    def where_it_overflows(self, cases: Cases, theta: Array | None) -> Values:
        """The student's own values, and elsewhere the kernel, scaled so that its greatest value is 1."""
        assert theta is not None
        values = self.bayes.prior(theta, cases)
        rows = np.flatnonzero(~(np.abs(values.numbers) < _LARGEST_LOG).all(axis=1))
        if len(rows):
            kernel = self.kernel(cases[rows], theta[rows])
            values[rows] = kernel.replace(numbers=kernel.numbers - kernel.numbers.max(axis=1, keepdims=True))
        return values


def _terms_in(rho: Array) -> Array:
    """A constant and ρ come first. The rest allow for a scale, a variance, a deviation, or a mean and a size."""
    single = [column**power for power in (1, -1, -2) for column in rho.T]
    pairs = permutations(range(rho.shape[1]), 2) if rho.shape[1] == 2 else ()
    mixed = [rho[:, i] * rho[:, j] ** power for i, j in pairs for power in (1, -1, -2) if power < 0 or i < j]
    return np.column_stack([np.ones(len(rho)), *single, *mixed])
