"""Makes a failing case simple enough to check by hand. A whole batch of simpler cases is tried in each round."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from grader.cases import Cases, joined
from grader.model import Array

_ROUND = (1, 2, 0, 3, 0.5, -1, -0.5, 5, 10, 20)
_MAX_ROUNDS = 8


def complexity(cases: Cases) -> Array:
    values = _flat(cases)
    places = sum(np.round(values, digits) != values for digits in range(4))
    made = np.arange(values.shape[1]) < values.shape[1] - cases.xs.shape[1] + cases.count[:, None]
    cost = 30 * places + np.abs(values - 1) + 0.1 * (values < 1)
    return np.asarray(1000 * cases.count + (cost * made).sum(axis=1))


def shrink(case: Cases, failing: Callable[[Cases], Cases]) -> Cases:
    """`failing` picks out those of a batch of cases that could have been drawn, and fail."""
    leap: list[Cases] = []
    for _ in range(_MAX_ROUNDS):
        candidates = joined([*leap, *_neighbours(case)])
        found = failing(candidates[complexity(candidates) < complexity(case)])
        if not len(found):
            break
        found = found[np.argsort(complexity(found), kind="stable")]
        # Changes that each keep the failure will often keep it together.
        changed, start = _flat(found), _flat(case)
        merged = changed[(changed != start).argmax(axis=0), np.arange(start.shape[1])]
        case, leap = found[[0]], [_unflat(merged[None], found[[0]])]
    return case


def _neighbours(case: Cases) -> Iterator[Cases]:
    count, start = case.count[0], _flat(case)[0]
    for i in range(count if count > 1 else 0):
        rolled = replace(case, xs=np.roll(case.xs, -i, axis=1))
        yield from (rolled.single(), replace(rolled, count=case.count - 1))
    rows = []
    for j, value in enumerate(start[: len(start) - case.xs.shape[1] + count]):
        smaller = np.linspace(0, value, 9).round().tolist()
        for simpler in {*_ROUND, *smaller, *(round(value, digits) for digits in range(3)), np.ceil(value), value - 1}:
            rows.append(np.concatenate([start[:j], [simpler], start[j + 1 :]]))
    yield _unflat(np.round(rows, 12) + 0.0, case)


def _flat(cases: Cases) -> Array:
    return np.column_stack([cases.rho, cases.fixed, cases.xs])


def _unflat(values: Array, like: Cases) -> Cases:
    length = like.rho.shape[1]
    return Cases(values[:, :length], values[:, length], values[:, length + 1 :], like.count.repeat(len(values)))
