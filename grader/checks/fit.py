"""Recognises a prior that is a constant times powers of likelihoods, from a few of its values.

Such a prior can be integrated without calling it again. A fit is only ever a proposal: `survey` confirms it wherever
the mass turns out to lie, and integrates the student's function itself where that fails.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from grader.cases import observable
from grader.checks.axis import axis_of
from grader.model import Array, Convention, Model

EXACT = 5e-9
_SPARE = 2  # values beyond those that determine the fit
_UNDERFLOW = -600


class Span:
    """The functions of θ that are a constant plus a weighted sum of one convention's log-likelihoods."""

    def __init__(self, model: Model, convention: Convention) -> None:
        self.convention, self.scouts = convention, axis_of(model.theta).scouts
        fixed = np.repeat([model.fixed.low, model.fixed.high] if model.fixed else [0.0, 0.0], 4)[:, None].astype(float)
        x = np.tile(np.linspace(model.x.low, model.x.high, 4), 2)[:, None]
        x = observable(np.round(x) if model.x.whole else x, fixed, model, convention)
        rest = convention.log_likelihood(x, self.scouts, fixed)
        rest = rest - rest.mean(axis=1, keepdims=True)
        self.pivots: list[tuple[Array, Array]] = []
        while (sizes := np.linalg.norm(rest, axis=1)).max() > 1e-7:  # Gram–Schmidt, the longest first
            best = sizes.argmax()
            self.pivots.append((x[best], fixed[best]))
            rest = rest - np.outer(rest @ rest[best], rest[best]) / sizes[best] ** 2
        self._design = np.vstack([np.ones_like(self.scouts), *self._terms(self.scouts)])
        self._inverses: dict[int, Array] = {}

    def __call__(self, weights: Array, theta: Array) -> Array:
        return np.asarray(sum((weights[:, [j]] * term for j, term in enumerate(self._terms(theta), 1)), weights[:, :1]))

    def fit(self, values: Array) -> Array:
        """Weights for each row of log densities at the scouts, or NaN where none fit."""
        known = (values > _UNDERFLOW) & (values < np.inf)
        patterns = known @ (1 << np.arange(known.shape[1]))
        weights = np.full((len(values), len(self._design)), np.nan)
        for pattern in set(patterns.tolist()):
            rows = patterns == pattern
            columns = known[rows.argmax()]
            if columns.sum() >= len(self._design) + _SPARE:
                if pattern not in self._inverses:
                    self._inverses[pattern] = np.linalg.pinv(self._design[:, columns])
                weights[rows] = values[rows][:, columns] @ self._inverses[pattern]
        weights[(known & ~(np.abs(weights @ self._design - values) < EXACT)).any(axis=1)] = np.nan
        return weights

    def _terms(self, theta: Array) -> Sequence[Array]:
        return [self.convention.log_likelihood(x, theta, fixed) for x, fixed in self.pivots]


@cache
def span_of(model: Model, convention: Convention) -> Span:
    return Span(model, convention)


def best_fit(values: Array, model: Model, convention: Convention) -> tuple[Span, Array]:
    """This convention's span if any row fits it, or else another's: the student may have meant that one."""
    for candidate in (convention, *(other for other in model.conventions if other is not convention)):
        span = span_of(model, candidate)
        weights = span.fit(values)
        if not np.isnan(weights).all():
            break
    return span, weights
