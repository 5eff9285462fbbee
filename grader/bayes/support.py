"""Where the support of x moves with θ, a prior is cut off somewhere. This finds the cut."""

from collections.abc import Callable

import numpy as np

from grader.numerics.axis import Axis
from grader.numerics.rows import Array

_SCAN = 25
_ROUNDS = 20  # Each keeps a quarter of the bracket, which ends some 1e-12 wide.
_FARTHEST = 10  # A cut is placed accurately up to this |u|.
_LARGEST_LOG_POWER = 200  # The scan for the cut needs the density to be above 0 some way beyond it.


def support_of(
    log_prior: Callable[[Array], Array], axis: Axis, count: int, sides: tuple[bool, bool]
) -> tuple[Array, Array]:
    """The ends of each prior's support, on those sides. Each end that is found lies just inside."""
    u = axis.scan(_SCAN).repeat(count, axis=0)
    positive, each = log_prior(axis.theta(u)) > -np.inf, np.arange(count)
    ends = [np.full(count, axis.low[0, 0]), np.full(count, axis.high[0, 0])]
    for side in np.flatnonzero(sides):
        order = slice(None, None, 1 - 2 * side)
        first = positive[:, order].argmax(axis=1)
        cut = first > 0
        outside, inside = u[:, order][each, first - 1, None], u[:, order][each, first, None]
        for _ in range(_ROUNDS if cut.any() else 0):
            steps = outside + (inside - outside) * np.linspace(0, 1, 5)
            found = np.column_stack([log_prior(axis.theta(steps[:, 1:-1])) > -np.inf, np.ones(count, bool)])
            first = found.argmax(axis=1)
            outside, inside = steps[each, first, None], steps[each, first + 1, None]
        ends[side][cut] = axis.theta(inside)[cut, 0]
    return ends[0], ends[1]


def is_cut_extreme(axis: Axis, low: Array, centre: Array) -> Array:
    """Whether a lower cut is too far out, or the mass so packed against it that a plain power of θ would overflow.

    `centre` is the log of the mass's distance from the cut.
    """
    cut = axis.measure(low[:, None])[0][:, 0]
    log_power = np.exp(cut - centre) * (1 + np.abs(cut))
    return np.asarray(np.isfinite(cut) & ((np.abs(cut) > _FARTHEST) | (log_power > _LARGEST_LOG_POWER)))
