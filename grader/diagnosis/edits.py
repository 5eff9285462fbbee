"""Small changes to how a prior reads ρ. If one makes the other functions right, the two disagree on what ρ means."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from grader.cases import joined
from grader.diagnosis.lab import Lab
from grader.model import Array
from grader.plugin.answer import at_rho
from grader.text import rho_name

_CHANGES: dict[str, Callable[[Array], Array]] = {
    "1/{}": np.reciprocal,
    "√{}": np.sqrt,
    "{}²": np.square,
    "{} + 1": lambda rho: rho + 1,
    "{} − 1": lambda rho: rho - 1,
    "−{}": np.negative,
}


@dataclass(frozen=True)
class Edit:
    text: str
    apply: Callable[[Array], Array]


def matching(lab: Lab, log_marginal: Array) -> Edit | None:
    """The edit under which the prior has that marginal."""
    edits, rows = list(_edits(lab.cases.rho.shape[1])), np.argsort(-np.abs(lab.cases.rho).min(axis=1) % 1)[:3]
    few = lab.cases[rows]
    found = lab.survey(joined([at_rho(few, edit.apply(few.rho)) for edit in edits])).log_marginal.reshape(
        len(edits), -1
    )
    for edit, values in zip(edits, found, strict=True):
        if (np.abs(values - log_marginal[rows]) < 1e-6).any():
            study = lab.survey(at_rho(lab.cases, edit.apply(lab.cases.rho)))
            gap = (study.log_marginal - log_marginal)[study.usable]
            if len(gap) > len(study) / 3 and (np.abs(gap) < 1e-6).all():
                return edit
    return None


def restores_conjugacy(lab: Lab, edit: Edit) -> bool:
    study = lab.survey(at_rho(lab.cases, edit.apply(lab.cases.rho)))
    moved = lab.claims.by_update(lab.cases[study.usable])
    moved.numbers[:] = edit.apply(moved.numbers)
    return lab.trial.holds(lambda study: lab.claims.undeclared().conjugacy(study, lambda _: moved), study)


def _edits(length: int) -> Iterator[Edit]:
    def editing(change: Callable[[Array], Array], columns: Array) -> Callable[[Array], Array]:
        return lambda rho: np.where(columns, change(rho), rho)

    def swapping(i: int, j: int) -> Callable[[Array], Array]:
        return lambda rho: rho[:, [{i: j, j: i}.get(k, k) for k in range(length)]]

    for form, change in _CHANGES.items():
        for j in range(min(length, 4)):
            yield Edit(f"{form.format(rho_name(j))} in place of {rho_name(j)}", editing(change, np.arange(length) == j))
        if "1" in form[1:]:
            yield Edit(f"{form.format('ρ')} in place of ρ", change)
    for i, j in combinations(range(min(length, 4)), 2):
        yield Edit(f"{rho_name(i)} and {rho_name(j)} swapped", swapping(i, j))
