"""Integrates many positive functions of two variables at once, by a tensor rule around each one's mass.

Coarse grids find the centre, the spread and the slant of the mass. The last grid is dense at the centre and widens
like sinh, so that it reaches far into a slow tail. Its every other node gives a second value, and so the error.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from grader.numerics.axis import Axis
from grader.numerics.integral import Integral
from grader.numerics.rows import Array, Rows, joined

LogFunction: TypeAlias = Callable[[Array, Array], Array]  # It takes points (row, node, axis), and the rows meant.

_SEARCH_NODES, _SEARCH_WIDTH, _SEARCHES = 15, 2.6, 8
_WIDTH = 4.6  # The last grid reaches sinh of this many spreads.
_LEAST_FALL = 0.001  # The log of a density falls by at least this much from its peak to the end of our reach.
_NODES_AT_ONCE = 40_000  # Larger arrays no longer fit in the cache.


@dataclass(frozen=True, eq=False)
class _Frame(Rows):
    centre: Array
    spread: Array  # The first axis's is what remains once the second is known.
    slant: Array  # The first axis's centre moves by this much for each unit of the second.


@dataclass(frozen=True, eq=False)
class PlaneIntegral(Rows):
    integral: Integral
    mean: Array
    mean_error: Array


def integrate_plane(
    log_f: LogFunction, axes: Sequence[Axis], count: int, nodes: int, value: Callable[[Array], Array]
) -> PlaneIntegral:
    """∫∫ exp(log_f) for `count` functions, with the mean of `value` under each. `nodes` is one more than a fourfold."""
    rows = np.arange(count)
    frame = _Frame(np.zeros((count, 2)), np.full((count, 2), 2.0), np.zeros(count))
    for _ in range(_SEARCHES):
        found = _Grid(log_f, axes, rows, frame[rows], _SEARCH_NODES, _SEARCH_WIDTH).frame()
        moved = (np.abs(found.centre - frame.centre[rows]) / found.spread).max(axis=1)
        shrunk = (frame.spread[rows] / found.spread).max(axis=1)
        frame[rows] = found
        rows = rows[(moved > 1) | (shrunk > 1.7)]
        if not len(rows):
            break
    batches = np.array_split(np.arange(count), min(count, 1 + count * nodes**2 // _NODES_AT_ONCE))
    return joined([_Grid(log_f, axes, rows, frame[rows], nodes, _WIDTH).result(value) for rows in batches])


class _Grid:
    """Arrays have the shape (row, node of the first axis, node of the second). The whole line is not stretched."""

    def __init__(
        self, log_f: LogFunction, axes: Sequence[Axis], rows: Array, frame: _Frame, nodes: int, width: float
    ) -> None:
        t = np.linspace(-width, width, nodes)
        self.axes, self.start, self.step = axes, frame, t[1] - t[0]
        centre, spread = frame.centre.T[:, :, None, None], frame.spread.T[:, :, None, None]
        second = spread[1] * np.sinh(t)
        self.offsets = spread[0] * np.sinh(t)[:, None] + frame.slant[:, None, None] * second, second
        self.points = np.empty((len(rows), nodes, nodes, 2))
        self.log_cell = np.log(np.cosh(t)[:, None] * np.cosh(t) * self.step**2)
        log_weight = self.log_cell + np.log(spread[0] * spread[1])
        beyond = np.zeros(log_weight.shape, bool)
        self.outermost = np.zeros(log_weight.shape, bool)
        self.outermost[:, [0, -1]] = self.outermost[:, :, [0, -1]] = True
        for j, axis in enumerate(axes):
            u = centre[j] + self.offsets[j]
            if any(axis.bounded):
                first, last = axis.reach
                beyond |= (u < first) | (u > last)
                u = axis.theta(np.clip(u, first, last))
                log_weight += axis.measure(u)[1]
            self.points[..., j] = u
        g = log_f(self.points.reshape(len(rows), -1, 2), rows).reshape(log_weight.shape) + log_weight
        undefined = ~(g < np.inf)
        g[undefined] = -np.inf
        self.outermost |= beyond
        self.g, self.top = g, g.max(axis=(1, 2))
        self.weights = np.exp(g - self.top[:, None, None])
        # What lies beyond reach is only a guess, which must not draw the frame after it.
        self.known = self.weights * np.where(beyond, 1e-9, 1)
        self.total = self.weights.sum(axis=(1, 2))
        core = slice(nodes // 2 - nodes // 8, nodes // 2 + nodes // 8 + 1)
        self.undefined = undefined[:, core, core].any(axis=(1, 2))

    def frame(self) -> _Frame:
        means = [self._average(offset) for offset in self.offsets]
        first, second = (offset - mean[:, None, None] for offset, mean in zip(self.offsets, means, strict=True))
        # A peak that falls between the nodes would otherwise seem to have no width at all.
        floor = np.hypot(self.start.spread, np.column_stack(means)) * self.step / 3
        variance = self._average(second**2) + floor[:, 1] ** 2
        slant = (self._average(first * second) + self.start.slant * floor[:, 1] ** 2) / variance
        # A mean distance is less moved by a slow tail than a variance is.
        distances = [self._average(np.abs(each)) for each in (first - slant[:, None, None] * second, second)]
        frame = _Frame(self.start.centre + np.column_stack(means), np.hypot(np.column_stack(distances), floor), slant)
        lost = ~np.isfinite(self.top)
        frame[lost] = self.start[lost]
        return frame

    def result(self, value: Callable[[Array], Array]) -> PlaneIntegral:
        values = value(self.points)
        half = self.weights[:, ::2, ::2]
        coarse, outer = 4 * half.sum(axis=(1, 2)), self.weights * self.outermost
        mean = np.einsum("rij,rijk->rk", self.weights, values) / self.total[:, None]
        coarse_mean = 4 * np.einsum("rij,rijk->rk", half, values[:, ::2, ::2]) / coarse[:, None]
        outer_mean = np.einsum("rij,rijk->rk", outer, np.abs(values)) / self.total[:, None]
        # Halving the step squares the error of a smooth integrand. A lower power leaves room for doubt.
        missed = outer.sum(axis=(1, 2)) / self.total
        error = np.abs(coarse / self.total - 1) ** 1.5 + missed
        mean_error = np.abs(coarse_mean - mean) ** 1.5 + outer_mean + error[:, None] * np.abs(mean)
        log = np.where(np.isfinite(self.top), self.top + np.log(self.total), -np.inf)
        # The search can stall on a thin ridge, short of the peak. A grid that small says nothing of the tails.
        stalled = (error > 0.3) & (self.start.spread.max(axis=1) < 1)
        for row in np.flatnonzero((missed > 0.3) & ~stalled):
            # A tail that is slow but falling has a finite integral, though we cannot reach all of it.
            density, outer_nodes = self.g[row] - self.log_cell, self.outermost[row]
            if density[outer_nodes].max() > density[~outer_nodes].max(initial=-np.inf) - _LEAST_FALL:
                log[row] = np.inf
        log[self.undefined] = np.nan
        centre, spread = self._on_axes()
        risks = [axis.overflow_risk(centre[:, j], spread[:, j] ** -2) for j, axis in enumerate(self.axes)]
        risk = np.where(stalled, np.inf, np.maximum(*risks))
        return PlaneIntegral(Integral(log, error, risk, centre, spread), mean, mean_error)

    def _on_axes(self) -> tuple[Array, Array]:
        """The centre and the standard deviation in each axis's own u."""
        centre, spread = self.start.centre.copy(), self.start.spread * np.sqrt(np.pi / 2)
        spread[:, 0] = np.hypot(spread[:, 0], self.start.slant * spread[:, 1])
        for j, axis in enumerate(self.axes):
            if not any(axis.bounded):
                low, high = np.arcsinh(centre[:, j] - spread[:, j]), np.arcsinh(centre[:, j] + spread[:, j])
                centre[:, j], spread[:, j] = (high + low) / 2, (high - low) / 2
        return centre, spread

    def _average(self, values: Array) -> Array:
        return np.asarray((self.known * values).sum(axis=(1, 2)) / self.known.sum(axis=(1, 2)))
