"""Works a term out on arrays, whose axes are the case, the point θ and the observation.

Powers, Γ and the like are kept as logs, so that a product of them does not overflow where its value would not.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce
from typing import Any, TypeAlias

import numpy as np

from grader.formulas.named_laws import LAWS, R_FUNCTIONS
from grader.formulas.printing import plain_symbol
from grader.formulas.terms import Term, UnreadableError

_LONGEST_SERIES = 5000
_MOST_NUMBERS = 20_000_000  # The terms of one series may come to so many, over all the cases.
_COMPARE: dict[str, Any] = {"<": np.less, ">": np.greater, "<=": np.less_equal, ">=": np.greater_equal, "=": np.equal}


@dataclass(frozen=True, slots=True)
class Logged:
    log: Any
    sign: Any = 1.0


Value: TypeAlias = Any  # It is an array, a `Logged` array, or a tuple of those.


def plain(value: Value) -> Any:
    return value.sign * np.exp(value.log) if isinstance(value, Logged) else value


def logged(value: Value) -> Logged:
    return value if isinstance(value, Logged) else Logged(np.log(np.abs(value)), np.where(value < 0, -1.0, 1.0))


def flattened(values: Sequence[Value]) -> list[Value]:
    return [each for value in values for each in (flattened(value) if isinstance(value, tuple) else [value])]


@dataclass(frozen=True)
class Scope:
    symbols: Mapping[str, Value]
    sample: Mapping[str, Value] = field(default_factory=dict)  # Inside a sum over the sample, these come first.
    made: Any = None  # This says which entries of the sample are observations.
    subject: Value = None  # A named law is a density in this.
    functions: Mapping[str, Callable[[list[Value]], Value]] = field(default_factory=dict)
    shifts: Mapping[Term, Any] = field(default_factory=dict)  # These amounts are added to those terms.
    _known: dict[Term, Value] = field(default_factory=dict)

    def value(self, term: Term) -> Value:
        if term not in self._known:
            found = self._of(term)
            self._known[term] = plain(found) + self.shifts[term] if term in self.shifts else found
        return self._known[term]

    def number(self, term: Term) -> Value:
        if isinstance(found := self.value(term), tuple):
            raise UnreadableError("this is a vector, where one number is needed", term.start, term.end)
        return found

    def _of(self, term: Term) -> Value:
        if term.kind == "number":
            return np.float64(term.value)
        if term.kind == "symbol":
            if term.name not in self.symbols:
                why = f"{plain_symbol(term.name)} can stand only in a sum or product over the sample"
                raise UnreadableError(why, term.start, term.end)
            return self.symbols[term.name]
        if term.kind in ("defined", "either"):
            return self.value(term.parts[0])
        if term.kind == "tuple":
            return tuple(flattened([self.value(part) for part in term.parts]))
        if term.kind in ("sum", "product"):
            return self._by_components(_sum if term.kind == "sum" else _product, term)
        if term.kind == "power":
            base, exponent = term.parts
            return (
                Logged(plain(self.number(exponent)))
                if base.name == "e" and base.kind == "number"
                else _power(self.number(base), plain(self.number(exponent)))
            )
        if term.kind == "over":
            return self._over(term)
        if term.kind == "series":
            return self._series(term)
        if term.kind == "law":
            return Logged(self.log_density(term, self.subject))
        if term.kind == "call" and term.name in self.functions:
            return self.functions[term.name](flattened([self.value(part) for part in term.parts]))
        if term.kind == "call":
            return self._called(term)
        values = [self.number(part) for part in term.parts]
        if term.kind == "relation":
            sides = [plain(value) for value in values]
            return 1.0 * reduce(np.logical_and, (_COMPARE[m](*sides[i : i + 2]) for i, m in enumerate(term.marks)))
        return _cases(values)

    def _called(self, call: Term) -> Value:
        first, last = self.value(call.parts[0]), self.value(call.parts[-1])
        if call.name == "component":
            if not isinstance(first, tuple) or last > len(first):
                raise UnreadableError("this has too few components", call.start, call.end)
            return first[int(last) - 1]
        if call.name == "choose" and isinstance(last, tuple):
            factorials = [_gamma(plain(each) + 1) for each in (self.number(call.parts[0]), *last)]
            return _product(factorials, "*" + "/" * len(last))
        if call.name not in R_FUNCTIONS:
            return _FUNCTIONS[call.name](*map(self.number, call.parts))
        from scipy import special

        parameters = [plain(self.number(part)) for part in call.parts[1:]]
        function = partial(R_FUNCTIONS[call.name][int(call.value)].formula, special)
        if isinstance(first, tuple):  # The two ends of an interval may be asked for at once.
            return tuple(function(plain(each), *parameters) for each in first)
        return function(plain(first), *parameters)

    def _series(self, series: Term) -> Value:
        """Its terms lie along the axis that a sample's observations have."""
        first, last = (plain(self.number(end)) + np.zeros((1, 1, 1)) for end in series.parts[1:])
        count = np.fmax(last - first + 1, 0)
        cells = max((np.size(each) for each in flattened(list(self.symbols.values()))), default=1)
        if count.max() > min(_LONGEST_SERIES, _MOST_NUMBERS / (cells * sum(1 for _ in series.walk()))):
            raise UnreadableError("this has too many terms", series.start, series.end)
        steps = np.arange(max(count.max(), 1))
        inner = replace(self, symbols={**self.symbols, series.marks[0]: first + steps}, _known={})
        return _reduced(series.name, inner.number(series.parts[0]), steps + 1 <= count)

    def log_density(self, law: Term, subject: Value) -> Any:
        """The law's marks have been set to its parameters' names by now."""
        from scipy import stats

        values = [plain(each) for each in flattened([self.value(part) for part in law.parts[law.marks[0] == "at" :]])]
        at = self.value(law.parts[0]) if law.marks[0] == "at" else subject
        is_of_vector = law.name in ("dirichlet", "normalgamma", "normalinvgamma")
        reading = LAWS[law.name][int(law.value)]
        if at is None or isinstance(at, tuple) != is_of_vector or len(values) != len(reading.parameters):
            raise UnreadableError("this law cannot stand here", law.start, law.end)
        return reading.formula(stats, tuple(map(plain, at)) if is_of_vector else plain(at), *values)

    def _by_components(self, combine: Callable[[Sequence[Value], Sequence[str]], Value], term: Term) -> Value:
        values = [self.value(part) for part in term.parts]
        lengths = [len(value) for value in values if isinstance(value, tuple)]
        if not lengths:
            return combine(values, term.marks)
        if len(set(lengths)) > 1 or len(lengths) != (len(values) if term.kind == "sum" else 1):
            raise UnreadableError("these vectors and numbers cannot be combined", term.start, term.end)
        rows = [value if isinstance(value, tuple) else (value,) * lengths[0] for value in values]
        return tuple(combine(components, term.marks) for components in zip(*rows, strict=True))

    def _over(self, term: Term) -> Value:
        if self.made is None:
            raise UnreadableError("there is no sample here", term.start, term.end)
        inner = replace(self, symbols={**self.symbols, **self.sample}, _known={}).value(term.parts[0])
        if isinstance(inner, tuple):
            return tuple(_reduced(term.name, each, self.made) for each in inner)
        return _reduced(term.name, inner, self.made)


def _reduced(how: str, value: Value, counted: Any) -> Value:
    """The sum, product, mean or extreme of the entries that count, along the last axis."""
    if how == "prod":
        each = logged(value)
        logs, signs = np.where(counted, each.log, 0), np.where(counted, each.sign, 1)
        return Logged(logs.sum(axis=-1, keepdims=True), signs.prod(axis=-1, keepdims=True))
    if how in ("max", "min"):
        sign = 1 if how == "max" else -1
        return sign * np.where(counted, sign * plain(value), -np.inf).max(axis=-1, keepdims=True)
    total = np.where(counted, plain(value), 0).sum(axis=-1, keepdims=True)
    return total / counted.sum(axis=-1, keepdims=True) if how == "mean" else total


def _sum(values: Sequence[Value], signs: Sequence[str]) -> Value:
    if len(values) == 1 or not any(isinstance(value, Logged) for value in values):
        total = plain(values[0]) if signs[0] == "+" else -plain(values[0])
        for value, sign in zip(values[1:], signs[1:], strict=True):
            total = total + value if sign == "+" else total - value
        return total
    terms = [logged(value) for value in values]
    top = np.nan_to_num(reduce(np.maximum, (term.log for term in terms)), posinf=0, neginf=0)
    total = logged(_sum([term.sign * np.exp(term.log - top) for term in terms], signs))
    return Logged(total.log + top, total.sign)


def _product(values: Sequence[Value], marks: Sequence[str]) -> Value:
    if not any(isinstance(value, Logged) for value in values):
        return reduce(
            lambda so_far, pair: so_far * pair[0] if pair[1] == "*" else so_far / pair[0],
            zip(values, marks, strict=True),
            np.float64(1),
        )
    log, sign, is_cut_off = 0.0, 1.0, np.False_
    for value, mark in zip(values, marks, strict=True):
        factor = logged(value)
        log, sign = log + factor.log if mark == "*" else log - factor.log, sign * factor.sign
        if mark == "*" and not isinstance(value, Logged):
            is_cut_off = is_cut_off | (value == 0)
    # Outside a support the rest of a density need not be defined.
    return Logged(np.where(is_cut_off, -np.inf, log) if is_cut_off.any() else log, sign)


def _power(base: Value, exponent: Any) -> Value:
    if not isinstance(base, Logged) and np.ndim(exponent) == 0 and abs(exponent) <= 4:
        return base**exponent
    base = logged(base)
    log = np.where(exponent == 0, 0.0, exponent * base.log)
    return Logged(log, base.sign**exponent if np.less(base.sign, 0).any() else 1.0)


def _cases(values: Sequence[Value]) -> Value:
    options, conditions = [logged(value) for value in values[::2]], [value > 0 for value in values[1::2]]
    found = options.pop() if len(options) > len(conditions) else Logged(-np.inf)
    for option, holds in reversed(list(zip(options, conditions, strict=True))):
        found = Logged(np.where(holds, option.log, found.log), np.where(holds, option.sign, found.sign))
    return found


def _gamma(value: Value) -> Logged:
    """Python's own lgamma spares a self-test the import of SciPy."""
    x = np.asarray(plain(value), float)
    if x.size and 0 < x.min() <= x.max() < 1e300:
        return Logged(np.fromiter(map(math.lgamma, x.ravel().tolist()), float).reshape(x.shape))
    logs = [
        math.lgamma(each) if abs(each) < 1e300 and (each > 0 or each % 1) else abs(each) + math.inf
        for each in x.ravel().tolist()
    ]
    return Logged(
        np.reshape(logs, x.shape), np.where((x < 0) & (np.floor(x) % 2 == 1), -1.0, 1.0) if (x < 0).any() else 1.0
    )


def _beta(a: Value, b: Value) -> Value:
    return _product([_gamma(a), _gamma(b), _gamma(plain(a) + plain(b))], "**/")


def _choose(n: Value, k: Value) -> Value:
    n, k, sign = plain(n), plain(k), np.ones(())
    if np.any(n < 0):  # Γ has poles there, so the identity for a negative upper number is used.
        is_reflected = (n < 0) & (k % 1 == 0)
        n, sign = np.where(is_reflected, k - n - 1, n), np.where(is_reflected & (k % 2 == 1), -1.0, 1.0)
    return _product([Logged(0.0, sign), _gamma(n + 1), _gamma(k + 1), _gamma(n - k + 1)], "**//")


def _log(value: Value) -> Value:
    return np.where(value.sign < 0, np.nan, value.log) if isinstance(value, Logged) else np.log(value)


def _normal_cdf(z: Value) -> Value:
    from scipy import special

    return special.ndtr(plain(z))


_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "exp": lambda value: Logged(plain(value)),
    "log": _log,
    "sqrt": lambda value: _power(value, np.float64(0.5)),
    "abs": lambda value: np.abs(plain(value)),
    "gamma": _gamma,
    "lgamma": lambda value: _gamma(value).log,
    "factorial": lambda value: _gamma(plain(value) + 1),
    "beta": _beta,
    "lbeta": lambda a, b: _beta(a, b).log,
    "choose": _choose,
    "max": lambda *values: reduce(np.maximum, map(plain, values)),
    "min": lambda *values: reduce(np.minimum, map(plain, values)),
    "root": lambda value, degree: _power(value, 1 / plain(degree)),
    "rising": lambda a, n: _product([_gamma(plain(a) + plain(n)), _gamma(a)], "*/"),
    "phi": lambda z: Logged(-(plain(z) ** 2 + math.log(2 * math.pi)) / 2),
    "Phi": _normal_cdf,
}
