"""The student's posterior and marginal beside the true ones, at one case."""

from dataclasses import replace

import numpy as np

from grader.cases import Cases, admissible
from grader.checks.axis import axis_of
from grader.checks.claims import counterexample, finite_or_none
from grader.checks.trial import Trial
from grader.model import Array
from grader.plugin.answer import at_rho
from grader.results import Curve, FamilyResult

_POINTS = 60
_BARS = 16


def add_curves(trial: Trial, family: FamilyResult) -> None:
    if "update" in trial.answer.functions and trial.findings["conjugacy"].verdict in ("pass", "fail"):
        family.posterior = _posterior(trial, trial.findings["conjugacy"].case)
    if trial.findings["marginal"].verdict in ("pass", "fail"):
        family.marginal = _marginal(trial, trial.findings["marginal"].case)


def _typical(trial: Trial) -> int:
    return int(np.flatnonzero(trial.study.usable)[:7][-1])


def _posterior(trial: Trial, case: Cases | None) -> Curve | None:
    study = trial.survey(case) if case else trial.study[[_typical(trial)]]
    rho, faults, _ = trial.claims.undeclared().walk(study.cases, trial.claims.by_update)
    if faults[0] or not study.usable[0] or not np.isfinite(rho).all():
        return None
    updated = at_rho(study.cases, rho)
    # Each curve is shown as a density, so that a wrong constant does not look like a wrong update.
    log_mass = (
        0.0 if trial.passed("normalization") else np.nan_to_num(trial.survey(updated).log_mass[0], posinf=0, neginf=0)
    )
    low, high = study.theta[0, [4, 7]]  # the middle 94%
    first, last = (
        axis_of(trial.answer.model.theta).theta(end)[0, 0] for end in axis_of(trial.answer.model.theta).reach()
    )
    low, high = max(low - (high - low) / 2, first), min(high + (high - low) / 2, last)
    theta = (low + (high - low) * (np.arange(_POINTS) + 0.5) / _POINTS)[None]
    both = np.hstack([study.theta[:, [5]], theta])
    prior, yours = trial.answer.prior(both.repeat(2, axis=0), study.cases + updated).log
    joint = prior + trial.survey.log_likelihood(study.cases, both)[0]
    return _curve(trial, study.cases, theta[0], yours[1:] - log_mass, joint[1:] - joint[0] + study.log_posterior[0, 5])


def _marginal(trial: Trial, case: Cases | None) -> Curve | None:
    model, finding = trial.answer.model, trial.findings["marginal"]
    case = (case or trial.study.cases[[_typical(trial)]]).single()
    x = case.x[0]
    if model.x.whole:
        xs = max(x - _BARS + 5, model.x.low) + np.arange(_BARS)
    else:
        xs = np.linspace(model.x.low, min(model.x.high, max(2 * x, model.x.low + 10)), 2 * _BARS)
    cases = replace(case[np.zeros(len(xs), int)], xs=xs[:, None].repeat(case.xs.shape[1], axis=1))
    claims = trial.claims
    claim = finding.claim or (claims.marginal if "marginal" in trial.answer.functions else claims.formula)
    outcome = claim(trial.survey(cases[admissible(cases, model, trial.convention, claims.layout)]))
    if outcome.gap is None or len(outcome.study) < 2:
        return None
    true = outcome.study.log_marginal
    return _curve(trial, replace(case, count=0 * case.count), outcome.study.cases.x, true + outcome.gap, true)


def _curve(trial: Trial, case: Cases, at: Array, log_yours: Array, log_true: Array) -> Curve:
    def short(values: Array) -> Array:
        return np.array([float(f"{value:.5g}") for value in values.tolist()])

    yours, true = (finite_or_none(short(np.exp(values))) for values in (log_yours, log_true))
    return Curve(counterexample(trial.answer.model, case), short(at).tolist(), yours, true)
