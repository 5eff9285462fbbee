"""A change of variable that stretches θ's range over the whole line, where a density's tails decay geometrically."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from grader.model import Array, Unknown

NEAREST = 2.0**-39  # to an end: just outside the 1e-12 at which an answer may clip θ


@dataclass(frozen=True, eq=False)
class Axis:
    """u is the logit, log or inverse sinh of θ. The ends are columns, of one row for all cases or one for each."""

    low: Array
    high: Array

    @property
    def bounded(self) -> tuple[bool, bool]:
        return bool(self.low[0, 0] > -np.inf), bool(self.high[0, 0] < np.inf)

    def __getitem__(self, rows: Array) -> "Axis":
        return self if len(self.low) == 1 else Axis(self.low[rows], self.high[rows])

    def theta(self, u: Array) -> Array:
        below, above = self.bounded
        if below and above:
            return np.asarray(self.low + (self.high - self.low) / (1 + np.exp(-u)))
        return np.asarray(self.low + np.exp(u) if below else self.high - np.exp(-u) if above else np.sinh(u))

    def measure(self, theta: Array) -> tuple[Array, Array]:
        """u and log dθ/du."""
        below, above = self.bounded
        if below and above:
            left, right = np.log(theta - self.low), np.log(self.high - theta)
            return left - right, left + right - np.log(self.high - self.low)
        if below or above:
            gap = np.log(theta - self.low if below else self.high - theta)
            return gap if below else -gap, gap
        return np.arcsinh(theta), np.log1p(theta * theta) / 2

    def reach(self) -> tuple[Array, Array]:
        """The least and greatest u at which a prior is ever called."""
        below, above = self.bounded
        far = np.full_like(self.low, 1 / NEAREST)
        first = self.low + NEAREST * np.maximum(1, np.abs(self.low)) if below else -far
        last = self.high - NEAREST * np.maximum(1, np.abs(self.high)) if above else far
        return self.measure(first)[0], self.measure(last)[0]

    def scan(self, points: int) -> Array:
        """Values of u over all that is in reach, densest mid-way."""
        first, last = self.reach()
        return np.asarray((first + last) / 2 + (last - first) / 2 * np.sinh(np.linspace(-3, 3, points)) / np.sinh(3))

    def load(self, u: Array, curvature: Array) -> Array:
        """How near a peak of that place and sharpness brings a naive formula to overflow, which starts beyond 1."""
        below, above = self.bounded
        if below and above:
            return np.asarray(curvature * (2 + 2 * np.cosh(u)) / 150)
        if below or above:
            return np.asarray(curvature * (np.log1p(curvature) + np.abs(u)) / 500)
        return curvature / 1000

    @property
    def scouts(self) -> Array:
        """Where a prior is first looked at. The first two are easy to work with by hand."""
        below, above = self.bounded
        if below and above:
            return np.asarray(self.low + (self.high - self.low) * np.array([0.75, 0.25, 0.5, 0.04, 0.37, 0.96]))
        return (
            self.theta(np.log([[2, 1, 0.12, 0.43, 3.3, 8]])) if below or above else np.array([[1, 0, -3, -1.3, 0.6, 3]])
        )


@cache
def axis_of(theta: Unknown) -> Axis:
    return Axis(np.array([[theta.low]], float), np.array([[theta.high]], float))
