"""Just enough algebra to run the oracle's own formulas on symbols, and so to write them in a student's names.

An expression is a sum of products of powers of atoms. SymPy would do this too, but takes longer to import than a
class takes to grade.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from reference.special import log_choose, log_gamma


class Atom(NamedTuple):
    function: str  # It is "name" for a symbol, "sum" for a bracket, or else the function's own name.
    arguments: tuple[Any, ...]  # A symbol has its text here, and anything else has expressions.


Product: TypeAlias = tuple[tuple[Atom, float], ...]
_WITHOUT_LOG = {"lgamma": "gamma", "lchoose": "choose"}


@dataclass(frozen=True)
class Expr:
    terms: tuple[tuple[Product, float], ...] = ()

    @staticmethod
    def of(value: Any) -> "Expr":
        return value if isinstance(value, Expr) else _sum({(): float(value)})

    @property
    def constant(self) -> float | None:
        if any(product for product, _ in self.terms):
            return None
        return sum(weight for _, weight in self.terms)

    def names(self) -> set[str]:
        return {atom.arguments[0] for atom in self.atoms() if atom.function == "name"}

    def atoms(self) -> Iterator[Atom]:
        for product, _ in self.terms:
            for atom, _ in product:
                yield atom
                yield from (inner for each in atom.arguments if isinstance(each, Expr) for inner in each.atoms())

    def __add__(self, other: Any) -> "Expr":
        total = dict(self.terms)
        for product, weight in Expr.of(other).terms:
            product = next((known for known in total if set(known) == set(product)), product)
            total[product] = total.get(product, 0) + weight
        return _sum(total)

    def __mul__(self, other: Any) -> "Expr":
        other = Expr.of(other)
        for scaled, factor in ((self, other.constant), (other, self.constant)):
            if factor is not None:
                return _sum({product: weight * factor for product, weight in scaled.terms})
        (first, a), (second, b) = self._as_term(), other._as_term()
        powers = dict(first)
        for atom, power in second:
            powers[atom] = powers.get(atom, 0) + power
        return _term(powers, a * b)

    def __pow__(self, exponent: Any) -> "Expr":
        power = Expr.of(exponent).constant
        if power is None:
            return applied("power", self, exponent)
        product, weight = self._as_term()
        if weight < 0 and power % 1:
            product, weight = ((Atom("sum", (self,)), 1.0),), 1.0
        return _term({atom: each * power for atom, each in product}, weight**power)

    def __neg__(self) -> "Expr":
        return self * -1

    def __sub__(self, other: Any) -> "Expr":
        return self + Expr.of(other) * Expr.of(-1)

    def __rsub__(self, other: Any) -> "Expr":
        return -self + Expr.of(other)

    def __truediv__(self, other: Any) -> "Expr":
        return self * Expr.of(other) ** -1

    def __rtruediv__(self, other: Any) -> "Expr":
        return self**-1 * Expr.of(other)

    def __radd__(self, other: Any) -> "Expr":
        return self + Expr.of(other)

    def __rmul__(self, other: Any) -> "Expr":
        return self * Expr.of(other)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any) -> "Expr":
        return _UFUNCS[ufunc.__name__](*map(Expr.of, inputs))

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> "Expr":
        return Expr.of({"zeros_like": 0, "ones_like": 1, "full_like": arguments[-1]}[function.__name__])

    def _as_term(self) -> tuple[Product, float]:
        if len(self.terms) == 1:
            return self.terms[0]
        return (((Atom("sum", (self,)), 1.0),), 1.0) if self.terms else ((), 0.0)


def symbol(text: str) -> Expr:
    return Expr(((((Atom("name", (text,)), 1.0),), 1.0),))


def applied(function: str, *arguments: Any) -> Expr:
    return Expr(((((Atom(function, tuple(map(Expr.of, arguments))), 1.0),), 1.0),))


def log(value: Expr) -> Expr:
    for atom in value.atoms():
        if atom.function == "exp" and value == applied("exp", *atom.arguments):
            return Expr.of(atom.arguments[0])
    return applied("log", value) if value.constant is None else Expr.of(np.log(value.constant))


def exp(value: Expr) -> Expr:
    """A multiple of a log becomes a power, so that the result reads as a textbook has it."""
    result, rest = Expr.of(1), Expr()
    for product, weight in value.terms:
        logs = [atom for atom, power in product if power == 1 and atom.function in ("log", *_WITHOUT_LOG)]
        if len(logs) != 1:
            rest += Expr(((product, weight),))
            continue
        inner = (
            logs[0].arguments[0]
            if logs[0].function == "log"
            else applied(_WITHOUT_LOG[logs[0].function], *logs[0].arguments)
        )
        exponent = _term({atom: power for atom, power in product if atom != logs[0]}, weight)
        is_negative = all(each < 0 for _, each in exponent.terms[:1]) and exponent.constant is None
        result *= (inner**-exponent) ** -1 if is_negative else inner**exponent
    constant = dict(rest.terms).get((), 0.0)
    rest -= constant
    return (result * applied("exp", rest) if rest.terms else result) * float(np.exp(constant))


def _sum(terms: Mapping[Product, float]) -> Expr:
    return Expr(tuple((product, round(weight, 12)) for product, weight in terms.items() if abs(weight) > 1e-9))


def _term(powers: Mapping[Atom, float], weight: float) -> Expr:
    product = tuple((atom, power) for atom, power in powers.items() if power)
    if len(product) == 1 and product[0][0].function == "sum" and product[0][1] == 1:
        bracketed: Expr = product[0][0].arguments[0]
        return bracketed * weight
    return _sum({product: weight})


_UFUNCS: dict[str, Callable[..., Expr]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "multiply": operator.mul,
    "divide": operator.truediv,
    "power": operator.pow,
    "negative": operator.neg,
    "sqrt": lambda value: value**0.5,
    "square": lambda value: value**2,
    "log": log,
    "log1p": lambda value: log(1 + value),
    "exp": exp,
    "maximum": lambda *values: applied("max", *values),
}
log_gamma.register(Expr, lambda value: applied("lgamma", value))
log_choose.register(Expr, lambda n, k: applied("lchoose", n, k))
