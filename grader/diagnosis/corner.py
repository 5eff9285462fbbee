"""Finds the simplest condition on the inputs outside which a claim always holds."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from grader.cases import Cases, admissible, joined
from grader.checks.claims import Claim
from grader.diagnosis.lab import Lab
from grader.model import Array, Model
from grader.text import number, rho_name

_MAX_ROUNDS = 4


@dataclass(frozen=True)
class _Variable:
    name: str  # to be followed by a relation and a bound
    get: Callable[[Cases], Array]
    put: Callable[[Cases, float], Cases] | None  # makes cases with this value
    step: float
    origin: str = "0"


@dataclass(frozen=True)
class _Condition:
    text: str
    holds: Callable[[Cases], Array]
    variable: _Variable
    bound: float | None = None


def corner(lab: Lab, claim: Claim) -> str | None:
    """Such as "x = 0". A bound is tested on new cases just either side of it, and moved until it stands."""
    outcome = claim(lab.everything[lab.everything.cases.count == 1])
    judged = outcome.right | outcome.wrong
    cases, wrong = outcome.study.cases[judged], outcome.wrong[judged]
    confirmed = None
    for _ in range(_MAX_ROUNDS):
        condition = _tightest(lab.model, cases, wrong) if wrong.any() else None
        if not condition or condition.bound is None or not condition.variable.put:
            return condition.text if condition else None
        if confirmed == condition.text:
            break
        examples, step = cases[wrong][:: -(-wrong.sum() // 4)], condition.variable.step
        near = [condition.bound + step * side for side in (0, -1, 1)]
        probes = joined([condition.variable.put(examples, value) for value in near])
        probes = probes[admissible(probes, lab.model, lab.trial.convention, lab.claims.layout)]
        if not len(probes):
            return condition.text
        outcome = claim(lab.survey(probes))
        judged = outcome.right | outcome.wrong
        cases, wrong = cases + outcome.study.cases[judged], np.concatenate([wrong, outcome.wrong[judged]])
        confirmed = condition.text if condition.holds(cases)[wrong].all() else None
    return confirmed


def only_when(lab: Lab, claim: Claim) -> str:
    """A sentence to add, or nothing."""
    condition = corner(lab, claim)
    return f" It goes wrong only when {condition}." if condition else ""


def _tightest(model: Model, cases: Cases, wrong: Array) -> _Condition | None:
    best, fewest = None, min(0.3 * wrong.sum(), 0.3 * (~wrong).sum()) + 1e-9
    for condition in _conditions(model, cases, wrong) if (~wrong).sum() >= 3 else ():
        inside = condition.holds(cases)
        if inside[wrong].all() and (needless := inside[~wrong].sum()) < fewest:
            best, fewest = condition, needless
    return best


def _conditions(model: Model, cases: Cases, wrong: Array) -> Iterator[_Condition]:
    def condition(variable: _Variable, symbol: str, relation: Callable[..., Array], bound: float) -> _Condition:
        text = f"{variable.name} {symbol} {number(bound) if bound else variable.origin}"
        return _Condition(text, lambda cases: relation(variable.get(cases), bound), variable, bound)

    for variable in _variables(model, cases.rho.shape[1]):
        values = variable.get(cases)
        low, high = values[wrong].min(), values[wrong].max()
        if variable.origin != "0":  # one quantity against another
            for symbol, relation in (("=", np.equal), ("<", np.less), (">", np.greater)):
                yield condition(variable, symbol, relation, 0)
            continue
        if low == high:
            yield condition(variable, "=", np.equal, low)
        if (values > high).any():
            bound = _roundest(high, values[values > high].min())
            yield (
                condition(variable, "≤", np.less_equal, bound)
                if bound == high
                else condition(variable, "<", np.less, bound)
            )
        if (values < low).any():
            bound = _roundest(values[values < low].max(), low)
            yield (
                condition(variable, "≥", np.greater_equal, bound)
                if bound == low
                else condition(variable, ">", np.greater, bound)
            )
        if variable.step < 1 and variable.put and "(" not in variable.name:
            yield _Condition(f"{variable.name} is not a whole number", partial(_fractional, variable), variable)
    some = _Variable("", lambda cases: (cases.rho % 1).max(axis=1), None, 0)
    yield _Condition("some component of ρ is not a whole number", partial(_fractional, some), some)


def _fractional(variable: _Variable, cases: Cases) -> Array:
    return np.asarray(variable.get(cases) % 1 != 0)


def _variables(model: Model, length: int) -> Iterator[_Variable]:
    def with_rho(which: Callable[[Array], Array | int], cases: Cases, value: float) -> Cases:
        rho = cases.rho.copy()
        rho[np.arange(len(rho)), which(rho)] = value
        return replace(cases, rho=rho)

    def step(whole: bool) -> float:
        return 1 if whole else 0.01

    x = model.x
    yield _Variable(x.symbol, lambda c: c.x, lambda c, v: replace(c, xs=np.full_like(c.xs, v)), step(x.whole))
    if fixed := model.fixed:
        yield _Variable(
            fixed.symbol, lambda c: c.fixed, lambda c, v: replace(c, fixed=0 * c.fixed + v), step(fixed.whole)
        )
        yield _Variable(x.symbol, lambda c: c.x - c.fixed, None, 0, origin=fixed.symbol)
        if x.whole and fixed.whole:
            yield _Variable(
                f"{x.symbol} − {fixed.symbol}",
                lambda c: c.x - c.fixed,
                lambda c, v: replace(c, xs=0 * c.xs + c.fixed[:, None] + v),
                1,
            )
        yield _Variable(f"{x.symbol} + {fixed.symbol}", lambda c: c.x + c.fixed, None, 0)
    for j in range(length):
        yield _Variable(rho_name(j), lambda c, j=j: c.rho[:, j], partial(with_rho, lambda _, j=j: j), 0.01)  # type: ignore[misc]
    yield _Variable("min(ρ)", lambda c: c.rho.min(axis=1), partial(with_rho, lambda r: r.argmin(axis=1)), 0.01)
    yield _Variable(
        "max(ρ)",
        lambda c: c.rho.max(axis=1),
        partial(with_rho, lambda r: r.argmax(axis=1)),
        0.01,
    )


def _roundest(low: float, high: float) -> float:
    for unit in (100, 10, 5, 1, 0.5, 0.1, 0.01):
        if (candidate := round(float(np.ceil(low / unit - 1e-9) * unit), 2)) <= high:
            return candidate
    return high
