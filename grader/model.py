"""What a problem states about a family: its likelihood, and the ranges that draws cover. None of it is secret."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def lgamma(x: Array | float) -> Array:
    """`math.lgamma` on arrays, which spares a self-test the import of SciPy."""
    return np.array([math.lgamma(value) for value in np.ravel(x).tolist()]).reshape(np.shape(x))


@dataclass(frozen=True)
class Quantity:
    """A value that is drawn, from `low` to `high` inclusive."""

    name: str  # in Python
    symbol: str  # in prose
    low: float
    high: float
    whole: bool = False

    def plain(self, value: float) -> float:
        """As the student's function receives it: an int if it is whole by nature, otherwise a float."""
        return int(value) if self.whole else float(value)


@dataclass(frozen=True)
class Unknown:
    """The parameter θ, which lies strictly between `low` and `high`."""

    name: str
    symbol: str
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Convention:
    """One reading of the likelihood."""

    log_likelihood: Callable[[Array, Array, Array], Any]  # of x, θ and the fixed value, which broadcast
    latex: str
    name: str = ""
    meaning: str = ""
    plain: str = ""  # the formula for a file that cannot show LaTeX
    # The least and greatest x for a given fixed value, where that matters.
    support: Callable[[Array], tuple[Array | float, Array | float]] | None = None


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    title: str
    theta: Unknown
    x: Quantity
    conventions: tuple[Convention, ...]
    fixed: Quantity | None = None
    rho: Quantity = field(default=Quantity("rho", "ρ", 0.1, 25))  # the size of each component

    def trial_values(self, convention: Convention) -> tuple[Array, Array, Array]:
        """A column of x over its range, a row of θ and a fixed value, on which to try a likelihood."""
        fixed = np.array([[np.clip(2, self.fixed.low, self.fixed.high) if self.fixed else 0]], float)
        x = np.arange(self.x.low, self.x.high + 1) if self.x.whole else np.linspace(self.x.low, self.x.high, 2001)
        low, high = convention.support(fixed[0]) if convention.support else (self.x.low, self.x.high)
        start = self.theta.low if math.isfinite(self.theta.low) else min(self.theta.high - 1, 0)
        theta = start + min(self.theta.high - start, 1) * np.array([[0.4, 0.6]])
        return x[(low <= x) & (x <= high), None].astype(float), theta, fixed

    def convention(self, name: str) -> Convention:
        return next(convention for convention in self.conventions if convention.name == name)
