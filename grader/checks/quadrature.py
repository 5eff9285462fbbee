"""Integrates many positive functions at once, in logs, and says how far each result can be trusted.

A coarse scan finds the mass. The trapezoid rule in u then converges exponentially, and whatever lies out of reach is
summed as a geometric series. A function with a jump, a kink or an edge is cut there, and its pieces are integrated.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from grader.cases import Rows
from grader.checks.axis import Axis
from grader.model import Array

LogFunction: TypeAlias = Callable[[Array, Array], Array]  # of θ, and of which functions are meant

ACCURACY = 2e-8
QUANTILES = np.array([1e-8, 1e-4, 0.03, 0.3, 0.7, 0.97, 1 - 1e-4, 1 - 1e-8])
SCAN = 73
_NODES = (97, 193, 769)
_SMOOTH = 73  # nodes that are enough for most analytic functions
_DEPTH = 30  # below the peak, in logs, at which mass no longer counts
_FLOOR = -300  # a peak lower than this is too near underflow
_SLOPE = 1e-12  # how well a tail's slope in u can be known, from values that were rounded
_MAX_CUTS = 3
_ENDS = [0, 1, 2, -3, -2, -1]
# The rule's error is the spectrum at 1 cycle a node. Just under ½ bounds it, whatever the phase of a kink.
_TURN = np.exp(2j * np.pi * 0.45)


@dataclass(frozen=True, eq=False)
class Integral(Rows):
    log: Array  # +inf where the integral diverges, and NaN where the function is undefined beside its mass
    error: Array  # relative
    load: Array  # see Axis.load; NaN where a tail that matters is out of reach
    probes: Array  # θ at the QUANTILES


def integrate(
    log_f: LogFunction, axis: Axis, count: int, *, analytic: bool = False, scan: int = SCAN, cuts: int = 0
) -> Integral:
    """∫ exp(log_f) dθ for `count` functions. `analytic` promises that they are smooth."""
    rows = np.arange(count)
    u = axis.scan(scan)
    grid = _Grid(log_f, axis, rows, u)
    log = np.where(grid.undefined.any(axis=1), np.nan, -np.inf)
    result = Integral(log, np.zeros(count), np.zeros(count), np.zeros((count, len(QUANTILES))) + axis.theta(u[:, :1]))
    rough = np.full((count, 2), np.nan)  # two θ, between which the function should be cut
    going = grid.top > -np.inf
    for nodes in (_SMOOTH, *_NODES[1:]) if analytic else _NODES:
        rows, (left, right) = rows[going], grid.window(going)
        if not len(rows):
            break
        grid = _Grid(log_f, axis[rows], rows, left + (right - left) * _steps(nodes))
        found = grid.integral(analytic)
        result[rows] = found
        final = nodes == _NODES[-1]
        going = (grid.ripple > ACCURACY) & np.isfinite(found.log) & (grid.top > _FLOOR)
        if not analytic and going.any():
            resolved = grid.heavy.sum(axis=1) > 20
            result.load[rows[going & ~resolved & final]] = np.inf
            cut = going & resolved & (final | grid.beside_mass(grid.g == -np.inf))
            rough[rows[cut]] = grid.roughest()[cut]
            going &= ~cut
    rows = np.flatnonzero(~np.isnan(rough[:, 0]) & ~((result.load > 1) & (cuts == 0)))
    if len(rows) and cuts < _MAX_CUTS:
        pieces = _pieces(log_f, axis[rows], rows, rough[rows], cuts + 1)
        log = np.logaddexp(pieces[0].log, pieces[1].log)
        error = pieces[0].error * np.exp(pieces[0].log - log) + pieces[1].error * np.exp(pieces[1].log - log)
        better = error < result.error[rows]
        result.log[rows[better]], result.error[rows[better]] = log[better], error[better]
        result.load[rows[np.isnan(pieces[0].load + pieces[1].load)]] = np.nan
    return result


def _pieces(log_f: LogFunction, axis: Axis, rows: Array, rough: Array, cuts: int) -> list[Integral]:
    """The integrals on either side of the break that lies in each rough stretch."""
    left, right, each = rough[:, :1], rough[:, 1:], np.arange(len(rows))[:, None]
    for _ in range(25):  # each round keeps the quarter in which the function bends most
        theta = left + (right - left) * _steps(9)
        bend = np.diff(np.fmax(log_f(theta, rows), -1e4), 2)
        at = np.abs(bend - np.median(bend, axis=1, keepdims=True)).argmax(axis=1)[:, None]
        left, right = theta[each, at], theta[each, at + 2]
    return [
        integrate(
            lambda theta, which: log_f(theta, rows[which]), Axis(*np.broadcast_arrays(*ends)), len(rows), cuts=cuts
        )
        for ends in ((axis.low, left), (right, axis.high))
    ]


class _Grid:
    """g = log of the integrand in u, at a row of nodes for each function."""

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
        massive = self.g > self.top[:, None] - 20
        return np.asarray(((marked[:, 1:] & massive[:, :-1]) | (marked[:, :-1] & massive[:, 1:])).any(axis=1))

    def roughest(self) -> Array:
        """Around the edge of the support, if it has one by its mass, or else where it is least like a cubic."""
        weights = np.exp(self.g - self.top[:, None])
        edges = np.diff(self.g == -np.inf) & (np.maximum(weights[:, 1:], weights[:, :-1]) > np.exp(-_DEPTH))
        at_edge = np.clip(edges.argmax(axis=1) - 1, 0, weights.shape[1] - 5)
        at = np.where(edges.any(axis=1), at_edge, np.abs(np.diff(weights, 4)).argmax(axis=1))
        return np.take_along_axis(self.theta, at[:, None] + [0, 4], axis=1)

    def integral(self, analytic: bool) -> Integral:
        g, step = self._unrounded(), self.u[:, 1] - self.u[:, 0]
        weights, nodes = np.exp(g - self.top[:, None]), g.shape[1]
        total, real, imaginary = (weights @ _waves(nodes)).T

        # Each tail goes on as it ends. One that does not fall diverges, and one that bends cannot be foreseen.
        ends, next_in = g[:, [0, -1]], g[:, [1, -2]]
        matters = weights[:, [0, -1]] > np.exp(5 - _DEPTH)
        edge, fall = weights[:, [0, -1]] * matters, np.where(matters, next_in - ends, 1)
        tails = np.where(fall > 0, edge / np.expm1(fall), 0)
        total = total + tails.sum(axis=1)
        bend = np.where(matters, ends - 2 * next_in + g[:, [2, -3]], 0)
        unforeseen = (
            np.where(fall > 0, tails * (np.abs(bend) / fall + _SLOPE * step[:, None]) / fall, np.inf).sum(axis=1)
            / total
        )
        ratio = np.exp(-fall) * [1 / _TURN, _TURN]
        wave = real + 1j * imaginary + (edge * ratio / (1 - ratio)) @ [1, _TURN ** (nodes - 1)]
        self.ripple = (np.abs(wave) / total) ** (2 if analytic else 1)  # the error that more nodes would cure

        log = self.top + np.log(total * step)
        log[(fall < -1e-4 * step[:, None]).any(axis=1)] = np.inf
        log[self.beside_mass(self.undefined)] = np.nan
        load = np.where(self.top > _FLOOR, self._load(g, step), np.inf)
        load[(load <= 1) & ~(unforeseen < ACCURACY)] = np.nan
        below = (np.cumsum(weights, axis=1) + tails[:, :1]) / total[:, None]
        return Integral(
            log, self.ripple + unforeseen, load, np.take_along_axis(self.theta, _first_above(below, QUANTILES), axis=1)
        )

    def _unrounded(self) -> Array:
        """Near p = 1 the nearest double lies visibly off its node, so g is moved along its slope."""
        rows = np.flatnonzero(np.abs(self.u[:, _ENDS] - self.rounded[:, _ENDS]).max(axis=1) > 1e-11)
        if len(rows):
            slope = np.gradient(self.g[rows], axis=1) / np.gradient(self.rounded[rows], axis=1)
            self.g[rows] += np.where(np.isfinite(slope), slope, 0) * (self.u[rows] - self.rounded[rows])
        return self.g

    def _load(self, g: Array, step: Array) -> Array:
        # The median of three places is not misled by a jump or an edge at the peak.
        each = np.arange(len(g))[:, None]
        at = np.clip(g.argmax(axis=1), 3, g.shape[1] - 4)[:, None] + [-2, 0, 2]
        curvature = (2 * g[each, at] - g[each, at - 1] - g[each, at + 1]) / step[:, None] ** 2
        u = self.u[each, at]
        loads = self.axis.load(u, np.where(np.isfinite(curvature), np.abs(curvature), 0))
        return np.where(np.abs(u[:, 1]) < 20, np.sort(loads, axis=1)[:, 1], np.inf)


def _first_above(shares: Array, levels: Array) -> Array:
    """Where each rising row of shares first passes each level. Offsets make the rows one sorted array."""
    count, nodes = shares.shape
    offsets = 2 * np.arange(count)[:, None]
    found = np.searchsorted((np.fmin(shares, 1) + offsets).ravel(), levels + offsets)
    return np.asarray(np.minimum(found - offsets // 2 * nodes, nodes - 1))


@cache
def _steps(nodes: int) -> Array:
    return np.linspace(0, 1, nodes)


@cache
def _waves(nodes: int) -> Array:
    turns = _TURN ** np.arange(nodes)
    return np.column_stack([np.ones(nodes), turns.real, turns.imag])
