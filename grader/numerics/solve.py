"""Finds a root of each of many small systems at once, by damped Gauss–Newton."""

from collections.abc import Callable

import numpy as np

from grader.numerics.rows import Array

_MAX_STEPS = 40
_SOLVED = 1e-5
_PATIENCE = 7  # A search is given up if so many steps do not halve its residuals.
_EXACT = 1e-8  # The search goes on to this, if it can.


def solve(residuals: Callable[[Array, Array], Array], start: Array) -> Array:
    """`residuals` takes points and the rows that they stand for. The root is NaN where none was found."""
    point, length = start.copy(), start.shape[1]

    def with_slopes(points: Array, rows: Array) -> tuple[Array, Array, Array]:
        """The residuals, their change under a nudge to each component, and the nudges. It takes one call."""
        h = 1e-5 * np.maximum(np.abs(points), 1e-3)
        nudged = points[:, None] + h[:, None] * np.eye(length + 1, length, -1)
        found = residuals(nudged.reshape(-1, length), rows.repeat(length + 1)).reshape(len(rows), length + 1, -1)
        change = found[:, 1:] - found[:, :1]
        return found[:, 0], np.where(np.abs(change) < np.inf, change, 0), h

    rows, damping = np.arange(len(start)), np.ones(len(start))
    rest, change, h = with_slopes(point, rows)
    earlier = np.full(len(start), np.inf)
    for count in range(_MAX_STEPS):
        if count % _PATIENCE == 0:
            size = np.linalg.norm(rest, axis=1)
            rows, earlier = rows[size[rows] < earlier[rows] / 2], size
        rows = rows[(np.abs(rest[rows]).max(axis=1) > _EXACT) & (damping[rows] > 1e-4)]
        if not len(rows):
            break
        step = h[rows] * (np.linalg.pinv(change[rows].transpose(0, 2, 1), 1e-6) @ rest[rows, :, None])[:, :, 0]
        trial = point[rows] - damping[rows, None] * step
        found = with_slopes(trial, rows)
        better = np.linalg.norm(found[0], axis=1) < np.linalg.norm(rest[rows], axis=1)
        for kept, new in zip((point, rest, change, h), (trial, *found), strict=True):
            kept[rows[better]] = new[better]
        damping[rows] = np.where(better, np.minimum(1, 3 * damping[rows]), damping[rows] / 4)
    return np.where(np.abs(rest).max(axis=1, keepdims=True) <= _SOLVED, point, np.nan)
