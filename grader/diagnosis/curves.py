"""The student's posterior and marginal beside the true ones, at one case."""

from dataclasses import replace

import numpy as np

from grader.cases import Cases, admissible
from grader.checks.axis import axis_of
from grader.checks.claims import counterexample, finite_or_none
from grader.checks.survey import Study
from grader.checks.trial import Trial
from grader.model import Array
from grader.plugin.answer import at_rho
from grader.results import Curve, FamilyResult

_POINTS = 60
_BARS = 16


def add_curves(trial: Trial, family: FamilyResult) -> None:
    """Each is drawn at its check's counterexample, or else at a simple case."""
    typical = trial.study[np.flatnonzero(trial.study.usable)[:7][-1:]]
    conjugacy, marginal = trial.findings["conjugacy"], trial.findings["marginal"]
    if conjugacy.verdict in ("pass", "fail"):
        family.posterior = _posterior(trial, conjugacy.witness or typical)
    if marginal.verdict in ("pass", "fail"):
        family.marginal = _marginal(trial, marginal.witness or typical)


def _posterior(trial: Trial, study: Study) -> Curve | None:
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


def _marginal(trial: Trial, one: Study) -> Curve | None:
    model, finding = trial.answer.model, trial.findings["marginal"]
    case, low = one.cases.single(), model.x.low
    if model.x.whole:
        xs = max(case.x[0] - _BARS + 5, low) + np.arange(_BARS)
    else:  # a density on the positive numbers changes fastest near 0
        xs = low + (min(model.x.high, max(2 * case.x[0], low + 10)) - low) * np.linspace(0, 1, 2 * _BARS) ** (
            1 + (low > 0)
        )
    study, claims = replace(one, cases=case)[np.zeros(len(xs), int)], trial.claims
    study.cases.xs[:] = xs[:, None]
    study = study[admissible(study.cases, model, trial.convention, claims.layout)]
    # The prior is the same throughout, so closed forms, if it has them, spare us a survey.
    study.log_marginal[:] = trial.survey.second_opinion(study)[1] if trial.survey.second_opinion else np.nan
    claim = finding.claim or (claims.marginal if "marginal" in trial.answer.functions else claims.formula)
    outcome = claim(trial.survey(study.cases) if np.isnan(study.log_marginal).any() else study)
    if outcome.gap is None or len(outcome.study) < 2:
        return None
    true = outcome.study.log_marginal
    return _curve(trial, replace(case, count=0 * case.count), outcome.study.cases.x, true + outcome.gap, true)


def _curve(trial: Trial, case: Cases, at: Array, log_yours: Array, log_true: Array) -> Curve:
    def short(values: Array) -> Array:
        return np.array([float(f"{value:.5g}") for value in values.tolist()])

    yours, true = (finite_or_none(short(np.exp(values))) for values in (log_yours, log_true))
    return Curve(counterexample(trial.answer.model, case), short(at).tolist(), yours, true)
