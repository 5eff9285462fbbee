"""Tells the ρ at which a prior is truly no density from those at which it is only beyond what can be computed."""

from dataclasses import replace
from math import inf

import numpy as np

from grader.bayes.rule import Bayes
from grader.bayes.study import Study
from grader.cases.table import Cases
from grader.numerics.rows import Array

_AMID = 0.05  # A smaller share of ρ that give no density amid the others is a fault at particular values.


def is_no_box(study: Study) -> bool:
    """Whether the ρ that give no density lie amid those that do, as with a covariance that must be positive definite.

    No intervals could then say where the prior is a density, so the declared ones are not held to that.
    """
    usable, outside = study.cases.rho[study.usable], study.cases.rho[study.outside]
    if not len(usable):
        return False
    amid = ((usable.min(axis=0) < outside) & (outside < usable.max(axis=0))).all(axis=1)
    return bool(amid.sum() > _AMID * len(study))


def without_excused(bayes: Bayes, study: Study) -> Study:
    """Leaves out each ρ that gives no density only because the true density is out of range."""
    suspects = np.flatnonzero(study.outside)
    for rows in (suspects[:2], suspects[2:]):
        if len(rows) and study.usable.any():
            guilty = rows[~_out_of_range(bayes, study.cases[rows], study.where_usable[:1])]
            if len(guilty):  # One true failure is enough.
                return study[~study.outside | np.isin(np.arange(len(study)), guilty)]
    return study[~study.outside] if len(suspects) and study.usable.any() else study


def without_overflows(bayes: Bayes, study: Study) -> Study:
    """Far out of range, a plain formula may lose a part of its density, and so its fit, and yet seem usable."""
    fitted = study.usable & (study.span >= 0)
    suspects = np.flatnonzero(study.usable & ~fitted)
    if not 0 < len(suspects) < fitted.sum():
        return study
    excused = _out_of_range(bayes, study.cases[suspects], study[fitted][:1])
    study.risk[suspects[excused]] = inf
    return study


def _out_of_range(bayes: Bayes, cases: Cases, start: Study) -> Array:
    """Whether, on the way to each ρ from a usable one, the densities leave our range before they or their fit end."""
    excused, has_fit = np.zeros(len(cases), bool), start.span[0] >= 0
    for how in [replace(bayes, method="fit"), bayes] if has_fit else [bayes]:
        if not excused.all():
            excused[~excused] = _leaves_range(how, cases[~excused].single(), start.cases.rho)
    return excused


def _leaves_range(bayes: Bayes, cases: Cases, start: Array) -> Array:
    steps, each = (np.arange(8) + 0.618) / 8.3, np.arange(len(cases))
    near, far = np.zeros_like(cases.rho) + start, cases.rho
    excused = np.zeros(len(cases), bool)
    for round_ in range(3):
        path = near[:, None] + steps[:, None] * (far - near)[:, None]
        study = bayes.study(cases[each.repeat(len(steps))].at(path.reshape(-1, path.shape[2])))
        dense = np.logical_and.accumulate(~study.outside.reshape(len(cases), -1), axis=1)
        excused |= (dense & (study.risk.reshape(dense.shape) > 1)).any(axis=1)
        # Where a shape passes 0, its mass is out of reach only briefly. Where it just nears 0, that lasts.
        if round_ == 0:
            excused |= (dense & np.isnan(study.risk.reshape(dense.shape))).sum(axis=1) > 1
        stop = dense.sum(axis=1)
        path = np.hstack([near[:, None], path, far[:, None]])
        near, far = path[each, stop], path[each, stop + 1]
        if excused.all():
            break
    return excused
