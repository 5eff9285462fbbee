"""What formulas are made of: the variables of a batch of cases, and the factors that densities have."""

from collections.abc import Mapping, Sequence
from itertools import combinations, permutations, product

import numpy as np

from grader.cases import Cases
from grader.diagnosis.formulas import Linear, grouped
from grader.model import Array, Model
from grader.text import rho_name
from reference.special import log_beta, log_choose, log_gamma

_SHIFTS = (0, -1, 1, -2, 2)


def data_variables(model: Model, cases: Cases) -> dict[str, Array]:
    x, fixed, name = cases.x, cases.fixed, model.x.symbol
    variables = {"1": np.ones(len(cases)), name: x}
    if model.fixed:
        known = model.fixed.symbol
        variables |= {known: fixed, f"{known}·{name}": fixed * x, f"{name}/{known}": x / fixed, f"1/{known}": 1 / fixed}
        variables |= {f"{known}²": fixed**2, f"1/{known}²": fixed**-2, f"{name}/{known}²": x / fixed**2}
    return variables | {f"{name}²": x**2, f"|{name}|": np.abs(x), f"1/{name}": 1 / x, f"ln {name}": np.log(x)}


def rho_variables(model: Model, cases: Cases) -> dict[str, Array]:
    """1, ρ, and the ways in which a parameterization usually combines ρ with itself and the fixed value."""
    rho = {rho_name(j): column for j, column in enumerate(cases.rho.T)}
    variables = {"1": np.ones(len(cases))} | rho | {f"1/{name}": 1 / column for name, column in rho.items()}
    if model.fixed:
        known, fixed = model.fixed.symbol, cases.fixed
        variables |= {known: fixed} | {f"{known}·{name}": fixed * column for name, column in rho.items()}
        variables |= {f"{known}²/{name}": fixed**2 / column for name, column in rho.items()}
    if len(rho) <= 4:
        variables |= {f"{name}²": column**2 for name, column in rho.items()}
        variables |= {f"{a}·{b}": rho[a] * rho[b] for a, b in combinations(rho, 2)}
        variables |= {f"{a}/{b}": rho[a] / rho[b] for a, b in permutations(rho, 2)}
    return variables


def all_variables(model: Model, cases: Cases) -> dict[str, Array]:
    data, rho = data_variables(model, cases), rho_variables(model, cases)
    plain = [*list(data)[: 3 if model.fixed else 2], *map(rho_name, range(cases.rho.shape[1]))]
    both = data | rho
    return {name: both[name] for name in plain} | both


def parameter_atoms(parameters: Sequence[Linear], variables: Mapping[str, Array]) -> dict[str, Array]:
    """Logs of the factors that a normalizing constant with these parameters may have, rightly or wrongly."""
    parameters = parameters[:3]
    atoms = _factors([*parameters, *(a + b for a, b in combinations(parameters, 2))], variables, _SHIFTS)
    for (a, b), shift in product(combinations(parameters, 2), _SHIFTS[:3]):
        atoms[f"B({a + shift}, {b + shift})"] = log_beta(a(variables) + shift, b(variables) + shift)
    for (base, power), shift in product(permutations(parameters, 2), _SHIFTS):
        atoms[f"{grouped(base)}^{grouped(power + shift)}"] = np.log(base(variables)) * (power(variables) + shift)
    return atoms | {f"√{grouped(term)}": np.log(term(variables)) / 2 for term in parameters}


def data_atoms(model: Model, variables: Mapping[str, Array]) -> dict[str, Array]:
    """The same for h."""
    x = Linear({model.x.symbol: 1})
    fixed = Linear({model.fixed.symbol: 1}) if model.fixed else None
    counts = [x, fixed, x + fixed, x + -fixed, fixed + -x] if fixed and model.x.whole else [x, fixed] if fixed else [x]
    atoms = _factors(counts, variables, _SHIFTS[:3], factorials=model.x.whole)
    if fixed and model.x.whole:
        for top, bottom in product([x + fixed + -1, x + fixed, x + -1, x, fixed], [x, fixed, fixed + -1, x + -1]):
            n, k = top(variables), bottom(variables)
            atoms[f"C({top}, {bottom})"] = log_choose(n, k)
    elif fixed:
        for shift in _SHIFTS[:3]:
            atoms[f"{x}^{grouped(fixed + shift)}"] = np.log(x(variables)) * (fixed(variables) + shift)
        atoms[f"exp({x}²/(2{fixed}²))"] = (x(variables) / fixed(variables)) ** 2 / 2
        atoms[f"√{fixed}"] = np.log(fixed(variables)) / 2
    return atoms | {f"exp({x})": x(variables)}


def _factors(
    terms: Sequence[Linear], variables: Mapping[str, Array], shifts: Sequence[int], factorials: bool = False
) -> dict[str, Array]:
    atoms = {}
    for term in terms:
        values = term(variables)
        for shift in shifts:
            text = str(term + shift)
            atoms[grouped(text)] = np.log(values + shift)
            atoms[f"{grouped(text)}!" if factorials else f"Γ({text})"] = log_gamma(values + shift + factorials)
    return atoms
