"""Finds the ρ at which the student's own prior is the true posterior, whatever their ρ means."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from grader.cases import Cases
from grader.checks.claims import Step
from grader.checks.survey import Study
from grader.diagnosis.formulas import Linear, linear
from grader.diagnosis.lab import Lab
from grader.diagnosis.terms import all_variables, data_variables
from grader.model import Array
from grader.plugin.answer import Values, at_rho

_ROWS = 22
_MAX_STEPS = 25
_MIDDLE = slice(3, 9)  # of a study's θ


def posterior_rho(lab: Lab, study: Study) -> tuple[Array, Array]:
    """By damped Gauss–Newton from the prior's ρ; NaN where there is none. Also, which components have no effect."""
    length = study.cases.rho.shape[1]

    def residuals(rho: Array, rows: Array) -> Array:
        gap = lab.answer.prior(study.theta[rows, _MIDDLE], at_rho(study.cases[rows], rho)).log
        gap -= study.log_posterior[rows, _MIDDLE]
        return np.asarray(gap - gap.mean(axis=1, keepdims=True))

    rho, rows = study.cases.rho.copy(), np.arange(len(study))
    rest = -lab.survey.log_likelihood(study.cases, study.theta[:, _MIDDLE])
    rest -= rest.mean(axis=1, keepdims=True)
    inverse, damping = np.zeros((len(rho), length, rest.shape[1])), np.ones(len(rho))
    stale, idle = rows, np.ones(length, bool)
    for _ in range(_MAX_STEPS):
        if len(stale):
            h = 1e-4 * np.maximum(np.abs(rho[stale]), 1e-3)
            nudged = (rho[stale, None] + h[:, None] * np.eye(length)).reshape(-1, length)
            change = residuals(nudged, stale.repeat(length)).reshape(len(stale), length, -1) - rest[stale, None]
            change = np.where(np.abs(change).max(axis=2, keepdims=True) > 1e-12, change, 0)
            idle &= ~change.any(axis=(0, 2))
            inverse[stale] = h[:, :, None] * np.linalg.pinv(change.transpose(0, 2, 1), 1e-7)
        trial = rho[rows] - damping[rows, None] * (inverse[rows] @ rest[rows, :, None])[:, :, 0]
        found = residuals(trial, rows)
        gain = np.linalg.norm(found, axis=1) / np.linalg.norm(rest[rows], axis=1)
        better = gain < 1
        rho[rows[better]], rest[rows[better]] = trial[better], found[better]
        damping[rows] = np.where(better, np.minimum(1, 3 * damping[rows]), damping[rows] / 3)
        going = (np.abs(rest[rows]).max(axis=1) > 1e-10) & (damping[rows] > 1e-4) & ~(better & (gain > 0.9995))
        stale, rows = rows[going & better & (gain > 1e-3)], rows[going]
        if not len(rows):
            break
    return np.where(np.abs(rest).max(axis=1, keepdims=True) < 1e-8, rho, np.nan), idle


@dataclass
class Truth:
    """The update that the student's prior calls for, on a sample of a lab's cases."""

    lab: Lab

    def __post_init__(self) -> None:
        study = self.lab.study
        study = study[8 :: max(1, (len(study) - 8) // _ROWS)]
        rho, self.idle = posterior_rho(self.lab, study)
        solved = ~np.isnan(rho[:, 0])
        self.exists = bool(solved.mean() > 0.6)
        self.impossible = bool(solved.mean() < 0.2)
        self.cases, self.rho = study.cases[solved], rho[solved]
        self.variables = all_variables(self.lab.model, self.cases)

    @cached_property
    def increments(self) -> list[Linear | None]:
        """What the likelihood adds to each component, where that is a formula in the data alone."""
        data = data_variables(self.lab.model, self.cases)
        return [linear(column, data) for column in (self.rho - self.cases.rho).T]

    def tau(self, otherwise: Step) -> Step | None:
        """ρ ↦ ρ + τ(x) for the right τ, if there is one. It remains to be confirmed, by the claims."""
        if not self.exists:
            return None
        lab, formulas = self.lab, [formula for formula in self.increments if formula]

        def step(cases: Cases) -> Values:
            if len(formulas) == len(self.idle):
                data = data_variables(lab.model, cases)
                increment = np.column_stack([formula(data) for formula in formulas])
            else:  # a τ is the same at every ρ, so one will do
                anchored = at_rho(cases.single(), np.zeros_like(cases.rho) + lab.cases.rho[0])
                increment = posterior_rho(lab, lab.survey(anchored))[0] - anchored.rho
            rho = (
                np.where(self.idle, otherwise(cases).numbers, cases.rho + increment)
                if self.idle.any()
                else cases.rho + increment
            )
            return Values(rho, np.ones_like(rho), np.full(len(rho), None))

        return step if len(formulas) == len(self.idle) or self._additive() else None

    def _additive(self) -> bool:
        twins = at_rho(self.cases, np.roll(self.cases.rho, 1, axis=0))[:6]
        increments = posterior_rho(self.lab, self.lab.survey(twins))[0] - twins.rho
        return bool((np.abs(increments - (self.rho - self.cases.rho)[:6]).max(axis=1) < 1e-6).sum() >= 4)
