"""Cases on and beside each number that an answer's own code compares with, so that no narrow branch goes untried."""

from collections.abc import Iterator, Sequence

import numpy as np

from grader.cases.layout import Layout
from grader.cases.table import LONG, Cases, documented, within
from grader.numerics.rows import Array, joined
from grader.problem.models import Convention, Model, Quantity, can_be_judged, can_occur, log_likelihood, observable
from grader.problem.own_files import likelihood_table

BESIDE = 1e-4  # A real value is also tried this far to either side.


def slivers(typical: Cases, numbers: Sequence[float], model: Model, convention: Convention, layout: Layout) -> Cases:
    """`typical` are a few cases at which the student's prior is a density. Each new case changes one value of one."""

    def changed(name: str, column: int, values: list[float]) -> Cases:
        cases = typical[np.arange(len(values)) % len(typical)]
        getattr(cases, name)[:, column] = values
        if name == "x":
            cases.data[:, 0] = cases.x
        return cases

    def all_changes() -> Iterator[Cases]:
        for j, quantity in enumerate(model.observed):
            yield changed("x", j, _around(numbers, quantity))
        for j, quantity in enumerate(model.known):
            cases = changed("fixed", j, _around(numbers, quantity))
            yield _moved_into_support(cases, model, convention)
        for j in range(len(layout)):
            yield changed("rho", j, _around(numbers, Quantity("rho", "ρ", -np.inf, np.inf)))
        if typical.are_samples:
            sizes = [size for size in _around(numbers, Quantity("n", "n", 1, LONG, whole=True)) if size <= LONG]
            yield typical[np.zeros(len(sizes), int)].replace(size=np.array(sizes, int))

    cases = joined(list(all_changes()))
    cases = cases[can_be_judged(cases.x, cases.fixed, model, convention) & layout.contains(cases.rho)]
    return cases[documented(cases, model, convention) | _has_likelihood(cases, model, convention)]


def far_slivers(case: Cases, numbers: Sequence[float], model: Model, convention: Convention) -> Iterator[Cases]:
    """For each number beyond the range of x, the one case with x on it and on either side."""
    for j, quantity in enumerate(model.observed):
        for number in [number for number in numbers if number > quantity.high]:
            values = _around([number], quantity)
            cases = case[np.zeros(len(values), int)].replace(size=np.ones(len(values), int))
            cases.x[:, j] = values
            cases.data[:, 0] = cases.x
            yield cases[can_occur(cases.x, cases.fixed, convention) & _has_likelihood(cases, model, convention)]


def _around(numbers: Sequence[float], quantity: Quantity) -> list[float]:
    if quantity.whole:
        values = {float(round(number) + step) for number in numbers for step in (-1, 0, 1)}
        return sorted(value for value in values if value >= quantity.low or quantity.low < 0)
    values = {round(number + step, 10) for number in numbers for step in (-BESIDE, 0, BESIDE)}
    # Zero is the end of most ranges, where a sign test is a guard and not a branch.
    return sorted(value for value in values if value > 10 * BESIDE or quantity.low < 0)


def _moved_into_support(cases: Cases, model: Model, convention: Convention) -> Cases:
    inside = can_occur(cases.x, cases.fixed, convention)[:, None]
    x = np.where(inside, cases.x, observable(cases.x, cases.fixed, model, convention))
    fixed = cases.fixed[:, None]
    inside = can_be_judged(cases.data, fixed, model, convention)[:, :, None]
    data = np.where(inside, cases.data, observable(cases.data, fixed, model, convention))
    return cases.replace(x=x, data=data)


def _has_likelihood(cases: Cases, model: Model, convention: Convention) -> Array:
    """Whether an x beyond the documented range can occur. A formula may give it a value though it cannot."""
    x, theta, fixed, _ = likelihood_table(model, convention)
    beyond = np.exp(log_likelihood(convention, cases.x[:, None], theta, cases.fixed[:, None]))
    possible = np.isfinite(beyond).all(axis=1) & (beyond > 0).any(axis=1)
    if all(quantity.whole for quantity in model.observed) and not convention.support:
        rest = 1 - np.exp(log_likelihood(convention, x, theta, fixed)).sum(axis=0)
        alone = np.exp(log_likelihood(convention, cases.x[:, None], theta, fixed))
        possible &= (alone <= rest + 1e-9).all(axis=1) | within(cases.x, model.observed)
    return np.asarray(possible)
