"""From the run's draws to cases in one student's own terms: their ρ, and their convention's x."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import product
from typing import Any, TypeAlias, TypeVar

import numpy as np

from grader.draws import COMPONENTS, OBSERVATIONS
from grader.model import Array, Convention, Model, Quantity
from grader.results import Draws

Domain: TypeAlias = tuple[tuple[float, float], ...]
MARGIN = 0.1  # how near ρ comes to a declared bound
FAR = 1e4  # a bound beyond this, around zero, stands for infinity

# The first cases are small enough to check by hand, so that most failures need no shrinking: (ρ₁, ρ₂, fixed, x).
_SIMPLE = np.array(
    [(1, 1, 1, 1), (1, 1, 2, 1), (2, 1, 2, 1), (1, 2, 2, 0), (2, 2, 1, 2), (2, 3, 2, 1), (3, 2, 2, 3), (2, 1, 3, 2)]
)
SIMPLE_CASES = len(_SIMPLE)
_R = TypeVar("_R", bound="Rows")


@dataclass(frozen=True, eq=False)
class Rows:
    """Parallel arrays with one row for each case."""

    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self: _R, rows: Any) -> _R:
        return type(self)(*[column[rows] for column in vars(self).values()])

    def __setitem__(self: _R, rows: Any, other: _R) -> None:
        for name, column in vars(self).items():
            column[rows] = getattr(other, name)

    def __add__(self: _R, other: _R) -> _R:
        return joined([self, other])


def joined(parts: Sequence[_R]) -> _R:
    columns = zip(*(vars(part).values() for part in parts), strict=True)
    return type(parts[0])(*[joined(c) if isinstance(c[0], Rows) else np.concatenate(c) for c in columns])


@dataclass(frozen=True, eq=False)
class Cases(Rows):
    rho: Array
    fixed: Array
    xs: Array  # a column for each observation, of which the first `count` are made
    count: Array

    @property
    def x(self) -> Array:
        return self.xs[:, 0]

    def single(self) -> "Cases":
        return replace(self, count=np.ones(len(self), int))


@dataclass(frozen=True)
class Layout:
    """Where one student's ρ is drawn: an interval for each component, which they declared or we guess."""

    domain: Domain
    declared: bool
    zoom: float = 1.0

    def place(self, drawn: Array) -> Array:
        columns = [_place(drawn[:, j] * self.zoom, *bounds, MARGIN * self.zoom) for j, bounds in enumerate(self.domain)]
        return np.round(np.column_stack(columns), 12)

    def contains(self, rho: Array) -> Array:
        low, high = np.transpose(self.domain)
        return np.asarray(((low < rho) & (rho < high)).all(axis=1))


def _place(drawn: Array, low: float, high: float, margin: float) -> Array:
    """A positive draw stands for itself where it can, and a negative one for a distance from a bound."""
    size = np.abs(drawn)
    open_below, open_above = low < -FAR and high > -FAR, high > FAR and low < FAR
    if open_below and open_above:
        return drawn
    if open_below:
        return -_place(drawn, -high, np.inf, margin)
    if open_above:
        return np.where(drawn >= max(low, 0) + margin, drawn, low + size)
    gap = min(margin, (high - low) / 10)
    inset = gap + (size - margin) % (high - low - 2 * gap)
    itself = (drawn >= max(low, 0) + 10 * gap) & (drawn <= high - 10 * gap)
    return np.where(itself, drawn, np.where(drawn > 0, high - inset, low + inset))


class Pool:
    """An endless, fixed sequence of candidate cases for one family.

    Every other case is pinned to a corner, and the rest sweep the whole values of x and the fixed value, so that
    no seed can miss one. Once the draws are used up, their columns are paired anew.
    """

    def __init__(self, model: Model, draws: Draws) -> None:
        self.model = model
        self.rho, self.fixed, self.xs = np.array(draws.rho), np.array(draws.fixed), np.array(draws.x)
        self._unplaced = lru_cache(maxsize=64)(self._candidates)  # most students ask for the same ones

    def cases(self, start: int, stop: int, layout: Layout, convention: Convention) -> Cases:
        drawn = self._unplaced(start, stop, len(layout.domain), convention)
        return Cases(layout.place(drawn.rho), drawn.fixed.copy(), drawn.xs.copy(), drawn.count.copy())

    def _candidates(self, start: int, stop: int, length: int, convention: Convention) -> Cases:
        index = np.arange(start, stop)
        lap = index // len(self.rho)

        def rows(column: int, offset: int = 0) -> Array:
            return np.asarray((index + lap * (7 * column + 1) + 13 * offset) % len(self.rho))

        rho = np.column_stack([self.rho[rows(j + 2, j // COMPONENTS), j % COMPONENTS] for j in range(length)])
        fixed, xs = self.fixed[rows(0)], self.xs[rows(1)]
        count = np.where(index % 4 == 1, 2 + index // 4 % (OBSERVATIONS - 1), 1)

        free, turn = index % 2 == 1, index // 2
        xs[free, 0] = _sweep(self.model.x, turn, xs[:, 0])[free]
        if self.model.fixed:
            fixed[free] = _sweep(self.model.fixed, turn * 7, fixed)[free]
        corners = self._corners
        for row in np.flatnonzero(~free):
            what, value = corners[turn[row] % len(corners)]
            if what == "x":
                xs[row, 0] = np.clip(fixed[row], self.model.x.low, self.model.x.high) if value is None else value
            elif what == "fixed":
                fixed[row] = value
            else:
                rho[row, slice(None) if what == "rho" else (int(what) + 2 * lap[row]) % length] = value

        simple = index < len(_SIMPLE)
        small = _SIMPLE[index[simple]]
        rho[simple], count[simple] = small[:, np.arange(length) % 2], 1
        if self.model.fixed:
            fixed[simple] = nearest(self.model.fixed, small[:, 2])
        xs[simple, 0] = nearest(self.model.x, small[:, 3])
        return Cases(rho, fixed, observable(xs, fixed[:, None], self.model, convention), count)

    @cached_property
    def _corners(self) -> list[tuple[str, float | None]]:
        x, fixed, rho = self.model.x, self.model.fixed, self.model.rho
        corners: list[tuple[str, float | None]] = [("x", x.low), ("x", x.high)]
        if x.low < 0 < x.high:
            corners += [("x", 0)]
        if fixed:
            corners += [("fixed", fixed.low), ("fixed", fixed.high)]
            corners += [("x", None)] if x.whole or not fixed.whole else []  # x equal to the fixed value
        corners += product("01", (-rho.low, rho.low, rho.high))
        return [*corners, ("rho", -rho.low), ("rho", rho.high)]


def observable(xs: Array, fixed: Array, model: Model, convention: Convention) -> Array:
    """Drawn values of x, moved into the convention's support."""
    if convention.support is None:
        return xs
    low, high = convention.support(fixed)
    return np.asarray(low + (xs - model.x.low) % (high - low + model.x.whole))


def _sweep(quantity: Quantity, turn: Array, drawn: Array) -> Array:
    return quantity.low + turn % (quantity.high - quantity.low + 1) if quantity.whole else drawn


def nearest(quantity: Quantity, values: Array) -> Array:
    """The values, with any that lie outside the quantity's range moved to a round one inside it."""
    inside = np.clip(1, quantity.low, quantity.high)
    return np.where((quantity.low <= values) & (values <= quantity.high), values, inside)


def admissible(cases: Cases, model: Model, convention: Convention, layout: Layout) -> Array:
    """Which cases could have been drawn. Shrinking and diagnosis make up cases, and must keep to these."""
    low, high = convention.support(cases.fixed[:, None]) if convention.support else (model.x.low, model.x.high)
    good = ((low <= cases.xs) & (cases.xs <= high)) | (np.arange(OBSERVATIONS) >= cases.count[:, None])
    good &= (cases.xs % 1 == 0) | (not model.x.whole)
    inside = good.all(axis=1) & layout.contains(cases.rho)
    if fixed := model.fixed:
        inside &= (nearest(fixed, cases.fixed) == cases.fixed) & ((cases.fixed % 1 == 0) | (not fixed.whole))
    return np.asarray(inside)
