"""Where one student's ρ lives, and how a drawn ρ is placed there."""

from dataclasses import dataclass
from math import inf
from typing import TypeAlias

import numpy as np

from grader.numerics.rows import Array

Domain: TypeAlias = tuple[tuple[float, float], ...]
MARGIN = 0.1  # ρ comes this near to a bound.
_FAR = 1e4  # A bound beyond this, around zero, stands for infinity.


@dataclass(frozen=True)
class Layout:
    """An open interval for each component of ρ, which the student declared or the grader chose."""

    domain: Domain
    declared: bool = False
    zoom: float = 1.0
    loose: bool = False  # It is declared, but no intervals could hold just the ρ at which the prior is a density.

    @classmethod
    def positive(cls, length: int) -> "Layout":
        return cls(((0.0, inf),) * length)

    def __len__(self) -> int:
        return len(self.domain)

    def place(self, drawn: Array) -> Array:
        rho = np.empty(drawn.shape)
        for j, (low, high) in enumerate(self.domain):
            rho[:, j] = _place(drawn[:, j] * self.zoom, low, high, MARGIN * self.zoom)
        return rho.round(12)

    def admits(self, updated: Array) -> Array:
        """Whether an update may lead there. Rounding may take it right to a bound, as with a weight of 1 − 1e-20."""
        low, high = np.array(self.domain).T
        inside = (low <= updated) & (updated <= high) if self.declared else True
        return np.asarray((inside & np.isfinite(updated)).all(axis=1))

    def contains(self, rho: Array) -> Array:
        low, high = np.array(self.domain).T
        return np.asarray(((low < rho) & (rho < high)).all(axis=1))


def _place(drawn: Array, low: float, high: float, margin: float) -> Array:
    """A positive draw stands for itself where it can, and a negative one for a distance from a bound."""
    size = np.abs(drawn)
    open_below, open_above = low < -_FAR < high, low < _FAR < high
    if open_below and open_above:
        return drawn
    if open_below:
        return -_place(drawn, -high, inf, margin)
    if open_above:
        return np.where(drawn >= max(low, 0) + margin, drawn, low + size)
    gap = min(margin, (high - low) / 10)
    inset = gap + (size - margin) % (high - low - 2 * gap)
    itself = (drawn >= max(low, 0) + 10 * gap) & (drawn <= high - 10 * gap)
    return np.where(itself, drawn, np.where(drawn > 0, high - inset, low + inset))
