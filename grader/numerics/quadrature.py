"""Integrates many positive functions at once, in logs, and says how far each result can be trusted.

A coarse scan finds the mass. The trapezoid rule in u then converges exponentially, and whatever lies out of reach is
summed as a geometric series. A function with a jump, a kink or an edge is cut there, and its pieces are integrated.
"""

from collections.abc import Callable
from functools import cache
from typing import TypeAlias

import numpy as np

from grader.numerics.axis import Axis
from grader.numerics.integral import Integral
from grader.numerics.rows import Array

LogFunction: TypeAlias = Callable[[Array, Array], Array]  # It takes θ, and the indices of the functions meant.

ACCURACY = 2e-8
SCAN = 73
_NODES = (97, 193, 769)
_DEPTH = 30  # Mass no longer counts this far below the peak, in logs.
_FLOOR = -300  # A peak whose log is lower than this is too near underflow.
_SLOPE = 1e-12  # A tail's slope in u is known only this well, from values that were rounded.
_RESOLVED = 20  # With this many nodes under a peak, what error remains is roughness and not narrowness.
_FAR_OUT = 20  # A peak beyond this |u| is within 1e-9 of an end.
_MAX_CUTS = 3
_MOST_ROUGH = 8 * 2**_MAX_CUTS  # A break shows at about four nodes, and the cuts can part only so many breaks.
# The rule's error is the spectrum at 1 cycle a node. Just under ½ bounds it, whatever the phase of a kink.
_TURN = np.exp(2j * np.pi * 0.45)


def integrate(
    log_f: LogFunction,
    axis: Axis,
    count: int,
    *,
    analytic: bool = False,
    scan: int = SCAN,
    accuracy: float = ACCURACY,
    cuts: int = 0,
) -> Integral:
    """∫ exp(log_f) dθ for `count` functions. `analytic` promises that they are smooth."""
    rows, result = np.arange(count), Integral.unknown(count)
    grid = _Grid(log_f, axis, rows, axis.scan(scan))
    result.log[~grid.undefined.any(axis=1)] = -np.inf
    rough = np.full((count, 2), np.nan)  # Between these two θ, the function should be cut.
    going = grid.top > -np.inf
    for nodes in _NODES:
        rows, (left, right) = rows[going], grid.window(going)
        if not len(rows):
            break
        grid = _Grid(log_f, axis[rows], rows, left + (right - left) * _steps(nodes))
        found, ripple = grid.integral(analytic, accuracy)
        result[rows] = found
        going = (ripple > accuracy) & np.isfinite(found.log)
        if not analytic and going.any():
            going &= grid.top > _FLOOR
            final, resolved = nodes == _NODES[-1], grid.heavy.sum(axis=1) > _RESOLVED
            result.risk[rows[going & ~resolved & final]] = np.inf
            cut = going & resolved & ((final and grid.has_few_breaks()) | grid.beside_mass(grid.g == -np.inf))
            rough[rows[cut]] = grid.roughest()[cut]
            going &= ~cut
    rows = np.flatnonzero(~np.isnan(rough[:, 0]) & ~((result.risk > 1) & (cuts == 0)))
    if len(rows) and cuts < _MAX_CUTS:

        def log_piece(theta: Array, which: Array) -> Array:
            return log_f(theta, rows[which])

        left, right = _break(log_piece, rough[rows])
        first, second = (
            integrate(log_piece, Axis.between(*ends), len(rows), accuracy=accuracy, cuts=cuts + 1)
            for ends in ((axis[rows].low, left), (right, axis[rows].high))
        )
        log = np.logaddexp(first.log, second.log)
        error = first.error * np.exp(first.log - log) + second.error * np.exp(second.log - log)
        better = error < result.error[rows]
        result.log[rows[better]], result.error[rows[better]] = log[better], error[better]
        result.risk[rows[np.isnan(first.risk + second.risk)]] = np.nan
    return result


def _break(log_f: LogFunction, rough: Array) -> tuple[Array, Array]:
    """Narrows each rough stretch to the last few doubles around the break in it."""
    left, right, rows = rough[:, :1], rough[:, 1:], np.arange(len(rough))
    for _ in range(25):  # Each round keeps the quarter in which the function bends most.
        theta = left + (right - left) * _steps(9)
        bend = np.diff(np.fmax(log_f(theta, rows), -1e4), 2)
        at = np.abs(bend - np.median(bend, axis=1, keepdims=True)).argmax(axis=1)[:, None]
        left, right = theta[rows[:, None], at], theta[rows[:, None], at + 2]
    return left, right


class _Grid:
    """g is the log of the integrand in u, at a row of nodes for each function."""

    def __init__(self, log_f: LogFunction, axis: Axis, rows: Array, u: Array) -> None:
        self.axis, self.theta = axis, axis.theta(u)
        self.rounded, jacobian = axis.measure(self.theta)
        self.g = log_f(self.theta, rows) + jacobian
        self.u = np.broadcast_to(u, self.g.shape)
        self.undefined = ~(self.g < np.inf)
        self.g[self.undefined] = -np.inf
        self.top = self.g.max(axis=1)
        self.heavy = self.g > self.top[:, None] - _DEPTH

    def window(self, rows: Array) -> tuple[Array, Array]:
        """The nodes just outside the mass."""
        heavy, each, last = self.heavy[rows], np.flatnonzero(rows), self.g.shape[1] - 1
        left = np.maximum(heavy.argmax(axis=1) - 1, 0)
        right = np.minimum(last + 1 - heavy[:, ::-1].argmax(axis=1), last)
        return self.u[each, left, None], self.u[each, right, None]

    def beside_mass(self, marked: Array) -> Array:
        if not marked.any():
            return np.zeros(len(marked), bool)
        massive = self.g > self.top[:, None] - _DEPTH * 2 / 3
        return np.asarray(((marked[:, 1:] & massive[:, :-1]) | (marked[:, :-1] & massive[:, 1:])).any(axis=1))

    def has_few_breaks(self) -> Array:
        """Cuts do nothing for a function that is rough throughout, as a rounded one is. Its error stands."""
        roughness = np.abs(np.diff(np.exp(self.g - self.top[:, None]), 4))
        return np.asarray((roughness > roughness.max(axis=1, keepdims=True) / 20).sum(axis=1) <= _MOST_ROUGH)

    def roughest(self) -> Array:
        """Two θ around the edge of the support, if it has one by its mass, or else where it is least like a cubic."""
        weights = np.exp(self.g - self.top[:, None])
        edges = np.diff(self.g == -np.inf) & (np.maximum(weights[:, 1:], weights[:, :-1]) > np.exp(-_DEPTH))
        at_edge = np.clip(edges.argmax(axis=1) - 1, 0, weights.shape[1] - 5)
        at = np.where(edges.any(axis=1), at_edge, np.abs(np.diff(weights, 4)).argmax(axis=1))
        return np.take_along_axis(self.theta, at[:, None] + [0, 4], axis=1)

    def integral(self, analytic: bool, accuracy: float) -> tuple[Integral, Array]:
        """The integrals, and the part of their error that more nodes would cure."""
        g, step = self._unrounded(), self.u[:, 1] - self.u[:, 0]
        weights, nodes = np.exp(g - self.top[:, None]), g.shape[1]
        inside, first_moment, second_moment, real, imaginary = (weights @ _sums(nodes)).T

        # Each tail goes on as it ends. One that does not fall diverges, and one that bends cannot be foreseen.
        ends, next_in, third_in = g[:, [0, -1]], g[:, [1, -2]], g[:, [2, -3]]
        matters = weights[:, [0, -1]] > np.exp(5 - _DEPTH)
        edge, fall = weights[:, [0, -1]] * matters, np.where(matters, next_in - ends, 1)
        tails = np.where(fall > 0, edge / np.expm1(fall), 0)
        total = inside + tails.sum(axis=1)
        bend = np.where(matters, np.abs(ends - 2 * next_in + third_in), 0)
        unforeseen = np.where(fall > 0, tails * (bend / fall + _SLOPE * step[:, None]) / fall, np.inf).sum(1) / total
        ratio = np.exp(-fall) * [1 / _TURN, _TURN]
        wave = real + 1j * imaginary + (edge * ratio / (1 - ratio)) @ [1, _TURN ** (nodes - 1)]
        ripple = (np.abs(wave) / total) ** (2 if analytic else 1)

        log = self.top + np.log(total * step)
        log[(fall < -1e-4 * step[:, None]).any(axis=1)] = np.inf
        log[self.beside_mass(self.undefined)] = np.nan
        risk = np.where(analytic | (self.top > _FLOOR), self._risk(g, step), np.inf)
        risk[(risk <= 1) & ~(unforeseen < accuracy)] = np.nan
        middle = first_moment / inside
        centre, spread = self.u[:, 0] + step * middle, step * np.sqrt(np.abs(second_moment / inside - middle**2))
        return Integral(log, ripple + unforeseen, risk, centre[:, None], spread[:, None]), ripple

    def _unrounded(self) -> Array:
        """Near p = 1 the nearest double lies visibly off its node, so g is moved along its slope."""
        outer = [0, 1, 2, -3, -2, -1]
        rows = np.flatnonzero(np.abs(self.u[:, outer] - self.rounded[:, outer]).max(axis=1) > 1e-11)
        if len(rows):
            slope = np.gradient(self.g[rows], axis=1) / np.gradient(self.rounded[rows], axis=1)
            self.g[rows] += np.where(np.isfinite(slope), slope, 0) * (self.u[rows] - self.rounded[rows])
        return self.g

    def _risk(self, g: Array, step: Array) -> Array:
        # The median of three places is not misled by a jump or an edge at the peak.
        each = np.arange(len(g))[:, None]
        at = np.clip(g.argmax(axis=1), 3, g.shape[1] - 4)[:, None] + [-2, 0, 2]
        curvature = (2 * g[each, at] - g[each, at - 1] - g[each, at + 1]) / step[:, None] ** 2
        u = self.u[each, at]
        risks = self.axis.overflow_risk(u, np.where(np.isfinite(curvature), np.abs(curvature), 0))
        return np.where(np.abs(u[:, 1]) < _FAR_OUT, np.sort(risks, axis=1)[:, 1], np.inf)


@cache
def _steps(nodes: int) -> Array:
    return np.linspace(0, 1, nodes)


@cache
def _sums(nodes: int) -> Array:
    """The columns that take a row of weights to its total, its two moments and its wave."""
    index = np.arange(nodes)
    turns = _TURN**index
    return np.column_stack([np.ones(nodes), index, index**2, turns.real, turns.imag])
