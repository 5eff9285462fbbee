"""Finds a short formula that gives the numbers exactly, or nothing.

A formula is chosen on a few rows, and is returned only if it then holds on all the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from math import pi

import numpy as np

from grader.model import Array
from grader.text import number

_EXACT = 1e-7
_SPARE = 3  # rows beyond those that determine a formula
_CONSTANTS = {"π": pi, "2π": 2 * pi, "√π": pi**0.5, "√(2π)": (2 * pi) ** 0.5, "√2": 2**0.5, "e": np.e}


@dataclass(frozen=True, eq=False)
class Linear:
    """A weighted sum of named variables. The constant's name is 1."""

    weights: Mapping[str, float]

    def __add__(self, other: "Linear | float") -> "Linear":
        extra = other.weights if isinstance(other, Linear) else {"1": other}
        total = {name: self.weights.get(name, 0) + extra.get(name, 0) for name in {**self.weights, **extra}}
        return Linear({name: weight for name, weight in total.items() if abs(weight) > _EXACT})

    def __neg__(self) -> "Linear":
        return Linear({name: -weight for name, weight in self.weights.items()})

    def __call__(self, variables: Mapping[str, Array]) -> Array:
        return np.asarray(sum((weight * variables[name] for name, weight in self.weights.items()), 0 * variables["1"]))

    def __str__(self) -> str:
        ordered = sorted(self.weights.items(), key=lambda pair: (pair[1] < 0, pair[0] == "1"))
        text = " ".join(f"{'−' if weight < 0 else '+'} {_times(abs(weight), name)}" for name, weight in ordered)
        return text.removeprefix("+ ") if text[:1] == "+" else text.replace(" ", "", 1) or "0"


def linear(target: Array, variables: Mapping[str, Array]) -> Linear | None:
    """Earlier variables are preferred to later ones that say the same."""
    if not np.isfinite(target).all():
        return None
    names: list[str] = []
    basis, rest = np.empty((0, len(target))), target
    for name, column in variables.items():
        if np.abs(rest).max(initial=0) <= _EXACT or len(names) + _SPARE >= len(target):
            break
        new = column - basis.T @ (basis @ column)
        if (size := np.sqrt(new @ new)) > 1e-6 * np.sqrt(column @ column):
            names.append(name)
            basis = np.vstack([basis, new / size])
            rest = rest - basis[-1] * (basis[-1] @ rest)
    if len(target) < _SPARE or np.abs(rest).max() > _EXACT:
        return None
    weights: Array | list[float] = (
        np.linalg.solve(basis @ np.transpose([variables[name] for name in names]), basis @ target) if names else []
    )
    found = Linear({}) + Linear({name: float(_simple(w) or w) for name, w in zip(names, weights, strict=True)})
    return found if len(found.weights) <= 4 and np.allclose(found(variables), target, _EXACT, 10 * _EXACT) else None


def product(target: Array, atoms: Mapping[str, Array], *, any_constant: bool = False) -> str | None:
    """A constant times at most four atoms or their reciprocals. The target and the atoms are logs."""
    names, table = list(atoms), np.array(list(atoms.values()))
    finite = np.isfinite(target)
    undefined = ~np.isfinite(table[:, finite])
    undefined = undefined[2 * undefined.sum(axis=1) < finite.sum()]  # atoms that are mostly undefined have no say
    rows = np.flatnonzero(finite)[np.argsort(undefined.sum(axis=0), kind="stable")][:16]
    if len(rows) < 2 * _SPARE:
        return None
    # One number stands for each atom, and is blind to constants. Sums of four then meet in the middle.
    direction = np.sin(np.arange(1, len(rows) + 1) ** 2)
    direction -= direction.mean()
    marks, wanted = table[:, rows] @ direction, target[rows] @ direction
    kept = np.flatnonzero(np.isfinite(marks) & (np.abs(marks) > 1e-6))
    signed = np.concatenate([[0], marks[kept], -marks[kept]])
    atom, sign = np.concatenate([[-1], kept, kept]), np.repeat([0, 1, -1], [1, len(kept), len(kept)])
    first, second = _pairs(len(signed))
    sums = signed[first] + signed[second]
    choices = [(first[i], second[i], 0, 0) for i in np.flatnonzero(np.abs(sums - wanted) < _EXACT)]
    if not choices:
        order = np.argsort(sums)
        ranked = sums[order]
        at = np.searchsorted(ranked, wanted - ranked - _EXACT).clip(max=len(sums) - 1)
        met = np.flatnonzero(np.abs(ranked + ranked[at] - wanted) < _EXACT)[:200]
        choices = [(first[i], second[i], first[j], second[j]) for i, j in zip(order[met], order[at[met]], strict=True)]
    for choice in sorted(choices, key=lambda choice: sum(8 + len(names[atom[i]]) for i in choice if i)):
        factors = [(int(atom[i]), int(sign[i])) for i in choice if i]
        value = sum((power * table[index] for index, power in factors), np.zeros(len(target)))
        constant = float((target - value)[rows].mean())
        if ((np.abs(value + constant - target) < _EXACT * 10) | (value == target) | (np.isnan(value) & ~finite)).all():
            return _written([(names[index], power) for index, power in factors], 0 if any_constant else constant)
    return None


def grouped(term: object) -> str:
    """In brackets, if it is more than one factor."""
    text = str(term)
    return f"({text})" if " " in text or "/" in text or text.startswith("−") else text


def _written(factors: list[tuple[str, int]], log_constant: float) -> str:
    powers: dict[str, int] = {}
    for name, power in factors:
        powers[name] = powers.get(name, 0) + power
    above, below = (
        [
            (f"({n})" if "^" in n and abs(p) > 1 else n) + " ²³⁴"[abs(p) - 1].strip()
            for n, p in powers.items()
            if p * side > 0
        ]
        for side in (1, -1)
    )
    constant = float(np.exp(log_constant))
    named = [
        (name, side)
        for name, value in _CONSTANTS.items()
        for side in (1, -1)
        if abs(value**side / constant - 1) < _EXACT
    ]
    if fraction := _simple(constant):
        above = [str(fraction.numerator)] * (fraction.numerator != 1) + above
        below = [str(fraction.denominator)] * (fraction.denominator != 1) + below
    else:
        name, side = named[0] if named else (number(constant), 1)
        (above if side > 0 else below).insert(0, name)
    top, bottom = "·".join(above) or "1", "·".join(below)
    return top if not below else f"{top}/({bottom})" if len(below) > 1 else f"{top}/{bottom}"


def _times(weight: float, name: str) -> str:
    fraction = _simple(weight)
    top, bottom = (str(fraction.numerator), fraction.denominator) if fraction else (number(weight), 1)
    joint = "" if len(name) <= 2 else "·"
    return (top if name == "1" else name if top == "1" else f"{top}{joint}{name}") + f"/{bottom}" * (bottom != 1)


def _simple(value: float) -> Fraction | None:
    fraction = Fraction(float(value)).limit_denominator(12) if abs(value) < 1e4 else None
    return fraction if fraction and abs(float(fraction) / value - 1) < _EXACT else None


@cache
def _pairs(count: int) -> tuple[Array, Array]:
    first, second = np.triu_indices(count)
    return first, second
