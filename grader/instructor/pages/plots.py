"""Lays a curve out for SVG, and says in words what it shows. The template draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil, floor, isnan, log10
from typing import Literal

import numpy as np

from grader.questions.counterexample import Counterexample, Number
from grader.results import Curve, Picture
from grader.text import listing, number

LEFT, RIGHT, TOP, BOTTOM = 46, 350, 10, 170
_HEADROOM = 3  # A wrong curve may be this many times taller than the true one before it leaves the frame.
_LEVELS = (0.1, 0.4, 0.8)  # Contours are drawn at these shares of the true density's peak.


@dataclass(frozen=True)
class Plot:
    kind: Literal["line", "bars", "contours"]
    yours: str  # These two are SVG paths.
    true: str
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    labels: Sequence[str]
    description: str
    true_marks: str = ""


@dataclass(frozen=True)
class _Scale:
    low: float
    high: float
    start: float
    end: float

    def __call__(self, value: float) -> float:
        return self.each([value])[0]

    def each(self, values: Sequence[Number]) -> list[float]:
        shares = (np.array(values, float) - self.low) / (self.high - self.low)
        places: list[float] = (self.start + (self.end - self.start) * shares.clip(-20, 20)).round(1).tolist()
        return places

    def ticks(self, low: float, high: float) -> list[tuple[float, str]]:
        unit = 10.0 ** floor(log10((high - low) / 5))
        step = next(unit * factor for factor in (1, 2, 5, 10) if (high - low) / (unit * factor) <= 5.5)
        values = [step * i for i in range(ceil(low / step), floor(high / step) + 1)]
        return [(place, number(value, 4)) for place, value in zip(self.each(values), values, strict=True)]


def of_picture(picture: Picture) -> Plot | None:
    curve = Curve(Counterexample([], None, []), picture.at, picture.yours, picture.true)
    found = plot(curve, [picture.label], picture.is_discrete)
    if not found or picture.yours is not None:
        return found
    margin = (picture.at[-1] - picture.at[0]) / 40
    across = _Scale(picture.at[0] - margin, picture.at[-1] + margin, LEFT, RIGHT)
    yours, true = (
        "".join(f"M{across(x)} {TOP}V{BOTTOM}" for x in xs) for xs in (picture.your_marks, picture.true_marks)
    )
    words = ""
    if picture.your_marks:
        places = [listing(number(x, 4) for x in xs) for xs in (picture.your_marks, picture.true_marks)]
        words = f"Yours is at {places[0]}, and the true one at {places[1]}."
    return replace(found, yours=yours, true_marks=true, description=words)


def plot(curve: Curve, labels: Sequence[str], discrete: bool = False) -> Plot | None:
    first, last = curve.at[0], curve.at[-1]
    own = curve.true if curve.yours is None else curve.yours
    true, yours = (max(filter(None, values), default=0.0) for values in (curve.true, own))
    if not (true > 1e-300 and last > first):
        return None
    margin = (last - first) / 40
    across = _Scale(first - margin, last + margin, LEFT, RIGHT)
    if curve.across:
        down = _Scale(curve.across[0], curve.across[-1], BOTTOM, TOP)
        yours_path, true_path = (_contours(curve, values, true, across, down) for values in (own, curve.true))
        ticks = across.ticks(first, last), down.ticks(down.low, down.high)
        return Plot("contours", yours_path, true_path, *ticks, labels, _words(curve, labels))
    down = _Scale(0, 1.05 * max(true, min(yours, _HEADROOM * true)), BOTTOM, TOP)

    def points(values: list[Number], form: str) -> str:
        places = zip(across.each(curve.at), down.each(values), strict=True)
        return "".join(form.format(x, y) for x, y in places if not isnan(y))

    if discrete:
        yours_path, true_path = points(own, "M{} {}h0"), points(curve.true, f"M{{}} {{}}V{BOTTOM}")
    else:
        line = points(curve.true, "L{} {}")
        yours_path = (line if curve.yours is None else points(own, "L{} {}")).replace("L", "M", 1)
        true_path = f"M{across(first)} {BOTTOM}{line}V{BOTTOM}z"
    leaves = " Yours leaves the top of the frame." if yours > down.high else ""
    ticks = across.ticks(first, last), down.ticks(0, down.high)
    return Plot("bars" if discrete else "line", yours_path, true_path, *ticks, labels, _words(curve, labels) + leaves)


def _contours(curve: Curve, values: list[Number], peak: float, across: _Scale, down: _Scale) -> str:
    import contourpy

    grid = np.nan_to_num(np.array(values, float)).reshape(len(curve.across), len(curve.at))
    generator = contourpy.contour_generator(curve.at, curve.across, grid, line_type="Separate")
    lines = [np.asarray(line).T.tolist() for level in _LEVELS for line in generator.lines(level * peak)]
    return "".join("M" + "L".join(map("{} {}".format, across.each(xs), down.each(ys))) for xs, ys in lines)


def _words(curve: Curve, labels: Sequence[str]) -> str:
    """Where the two curves part most, for someone who cannot see them."""

    def place(index: int) -> str:
        row, column = divmod(index, len(curve.at))
        values = [curve.at[column], *curve.across[row : row + 1]]
        return listing(f"{label} = {number(value, 3)}" for label, value in zip(labels, values, strict=True))

    known = [(i, true) for i, true in enumerate(curve.true) if true is not None]
    peak, height = max(known, key=lambda pair: pair[1])
    if curve.yours is None:
        return f"Yours is the true one, which is highest at {place(peak)}."
    pairs = [(abs(yours - true), i, yours, true) for i, true in known if (yours := curve.yours[i]) is not None]
    if not pairs:
        return "Yours is not a number anywhere here."
    gap, index, yours, true = max(pairs)
    if gap < 0.005 * height:
        return "The two differ by too little to see here."
    return (
        f"The two part most at {place(index)}, where yours is {number(yours, 3)} and the true one is {number(true, 3)}."
    )
