"""Cases around the edges of an answer that branches, so that no branch goes untried.

They lie on each number that the code can reach, beside it, and well beyond it. Others lie far beyond the drawn ranges,
for an edge that no number shows, such as the point at which a formula overflows.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, product

import numpy as np

from grader.cases.layout import Layout
from grader.cases.table import LONG, Cases, documented, within
from grader.likelihood.models import Convention, Model, Quantity, can_be_judged, can_occur, log_likelihood, observable
from grader.likelihood.own_files import likelihood_table
from grader.numerics.rows import Array, joined

BESIDE = 1e-4  # A real value is also tried this far to either side.
_FAR = (4.3, 41)  # These multiply the top of a range.
_LONGEST_SAMPLE = 2500
_LONGEST_WITH_OUTLIER = 250
_MOST_CORNERS = 64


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
            cases = _with_room_for_x(changed("x", j, _around(numbers, quantity)), model, convention)
            yield cases
            if cases.are_samples:  # After many like it, a large x is likely enough for its density to be judged.
                yield cases.single().replace(size=np.full(len(cases), LONG // 2))
        for j, quantity in enumerate(model.known):
            yield _moved_into_support(changed("fixed", j, _around(numbers, quantity)), model, convention)
        for j in range(len(layout)):
            yield changed("rho", j, _around(numbers, Quantity("rho", "ρ", -np.inf, model.rho.high)))

    cases = joined(list(all_changes()))
    return _possible(cases[layout.contains(cases.rho)], model, convention)


def corners(usable: Cases, model: Model, convention: Convention) -> Cases:
    """Every mix of the least and greatest inputs, and of one near 0 for an x that is any positive number.

    These reach a cap on something that is worked out from several inputs, such as a density that is kept below 1.
    """
    table = np.column_stack([usable.x, usable.fixed, usable.rho])
    ends: list[tuple[float, ...]] = [(column.min(), column.max()) for column in table.T]
    for j, quantity in enumerate(model.observed):
        if quantity.low > 0 and not quantity.whole:
            ends[j] += (float(f"{quantity.low / _FAR[-1]:.1g}"),)
    mixes = np.array(list(islice(product(*ends[::-1]), _MOST_CORNERS)))[:, ::-1]
    x, fixed, rho = np.split(mixes, np.cumsum([len(model.observed), len(model.known)]), axis=1)
    cases = usable[np.zeros(len(mixes), int)].replace(rho=rho, fixed=fixed, x=x)
    return _possible(_moved_into_support(cases, model, convention).single(), model, convention)


def of_each_length(typical: Cases, numbers: Sequence[float], model: Model, convention: Convention) -> Cases:
    """Samples whose sizes lie around those numbers.

    Each comes again with an outlier first, and last. Only that shows which data a maximum leaves out.
    """
    sizes = [size for size in _around(numbers, Quantity("n", "n", 1, LONG, whole=True)) if size <= _LONGEST_SAMPLE]
    cases = typical[np.arange(len(sizes)) % len(typical)].with_room_for(int(max(sizes)))
    cases = cases.replace(size=np.array(sizes, int))
    tables = [cases]
    for place in (0 * cases.size, cases.size - 1):
        data = cases.data.copy()
        data[np.arange(len(cases)), place, 0] = model.observed[0].high
        can_be = can_be_judged(data, cases.fixed[:, None], model, convention).all(axis=1)
        tables.append(cases.replace(data=data)[can_be & (cases.size <= _LONGEST_WITH_OUTLIER)])
    return joined(tables)


def _around(numbers: Sequence[float], quantity: Quantity) -> list[float]:
    beyond = [*(2.2 * number for number in numbers if abs(number) > 2), *(factor * quantity.high for factor in _FAR)]
    if quantity.whole:
        values = {float(round(number) + step) for number in numbers for step in (-1, 0, 1)}
        values |= {float(round(number)) for number in beyond}
        return sorted(value for value in values if value >= quantity.low or quantity.low < 0)
    values = {round(number + step, 10) for number in numbers for step in (-BESIDE, 0, BESIDE)}
    values |= {float(f"{number:.2g}") for number in beyond}
    values |= {float(f"{number / 3:.1g}") for number in numbers if 0 < number < quantity.low}
    # Zero is the end of most ranges, where a sign test is a guard and not a branch.
    return sorted(value for value in values if value > 10 * BESIDE or quantity.low < 0)


def _with_room_for_x(cases: Cases, model: Model, convention: Convention) -> Cases:
    """A large x may need a large fixed value, as successes need trials."""
    if len(model.known) != 1:
        return cases
    is_cramped = ~can_occur(cases.x, cases.fixed, convention) & (cases.x[:, 0] > cases.fixed[:, 0])
    cases.fixed[is_cramped] = 2 * cases.x[is_cramped, :1]
    return cases


def _moved_into_support(cases: Cases, model: Model, convention: Convention) -> Cases:
    inside = can_occur(cases.x, cases.fixed, convention)[:, None]
    x = np.where(inside, cases.x, observable(cases.x, cases.fixed, model, convention))
    fixed = cases.fixed[:, None]
    inside = can_be_judged(cases.data, fixed, model, convention)[:, :, None]
    data = np.where(inside, cases.data, observable(cases.data, fixed, model, convention))
    return cases.replace(x=x, data=data)


def _possible(cases: Cases, model: Model, convention: Convention) -> Cases:
    cases = cases[can_be_judged(cases.x, cases.fixed, model, convention)]
    return cases[documented(cases, model, convention) | _has_likelihood(cases, model, convention)]


def _has_likelihood(cases: Cases, model: Model, convention: Convention) -> Array:
    """Whether an x beyond the documented range can occur. A formula may give it a value though it cannot."""
    x, theta, fixed, _ = likelihood_table(model, convention)
    beyond = log_likelihood(convention, cases.x[:, None], theta, cases.fixed[:, None])
    possible = (beyond < np.inf).all(axis=1) & (beyond > -np.inf).any(axis=1)
    if all(quantity.whole for quantity in model.observed) and not convention.support:
        rest = 1 - np.exp(log_likelihood(convention, x, theta, fixed)).sum(axis=0)
        alone = np.exp(log_likelihood(convention, cases.x[:, None], theta, fixed))
        possible &= (alone <= rest + 1e-9).all(axis=1) | within(cases.x, model.observed)
    return np.asarray(possible)
