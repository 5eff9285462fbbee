"""Lays a curve out for SVG. The template draws it."""

from dataclasses import dataclass
from math import ceil, floor, log10

from grader.results import Curve, Number
from grader.text import number

LEFT, RIGHT, TOP, BOTTOM = 46, 350, 10, 170
_HEADROOM = 3  # a wrong curve may be this many times taller than the true one before it is cut off


@dataclass(frozen=True)
class Plot:
    yours: list[tuple[float, float]]
    true: list[tuple[float, float]]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    cut_off: bool


def plot(curve: Curve) -> Plot | None:
    first, last = curve.at[0], curve.at[-1]
    true, yours = (max(filter(None, values), default=0.0) for values in (curve.true, curve.yours))
    if not (true > 1e-300 and last > first):
        return None
    top, margin = 1.05 * max(true, min(yours, _HEADROOM * true)), (last - first) / 40

    def across(x: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * (x - first + margin) / (last - first + 2 * margin), 1)

    def down(y: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * min(y / top, 1), 1)

    def points(values: list[Number]) -> list[tuple[float, float]]:
        return [(across(x), down(y)) for x, y in zip(curve.at, values, strict=True) if y is not None]

    x_ticks = [(across(x), number(x, 4)) for x in _ticks(first, last)]
    y_ticks = [(down(y), number(y, 2)) for y in _ticks(0, top)]
    return Plot(points(curve.yours), points(curve.true), x_ticks, y_ticks, yours > top)


def _ticks(low: float, high: float) -> list[float]:
    unit = 10.0 ** floor(log10((high - low) / 5))
    step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 5.5)
    return [step * i for i in range(ceil(low / step), floor(high / step) + 1)]
