"""Whether a family of priors is conjugate at all, whatever the student's update says."""

import numpy as np

from grader.answer.functions import HaltedError
from grader.bayes.span import span_of
from grader.bayes.study import EASY_POINTS
from grader.cases.pool import SIMPLE_CASES
from grader.engine.verdicts import FamilyCheck
from grader.likelihood.models import Convention
from grader.numerics.rows import Array
from grader.numerics.solve import solve

_CASES = 6


def is_conjugate(check: FamilyCheck) -> bool:
    """Under any convention that the assignment allows."""
    cuts = np.column_stack([check.usable.low, check.usable.high])
    if check.answer.model.support_moves and np.allclose(cuts, cuts[0]):  # The data move the cut, and no ρ does.
        return False
    allowed = sorted(check.task.assignment.allowed(check.answer.model), key=lambda each: each is not check.convention)
    try:
        return any(_fills_span(check, each) for each in allowed) or any(
            _reaches_posteriors(check, each) for each in allowed
        )
    except HaltedError:
        return True  # The doubt goes the student's way.


def _fills_span(check: FamilyCheck, convention: Convention) -> bool:
    """The usual case needs no call: the priors have a fit, and ρ moves them in every direction that data can."""
    model, study = check.answer.model, check.usable
    span = span_of(model, convention)
    if not span.exists or model.support_moves or span.landmarks.shape[1] != study.at_landmarks.shape[1]:
        return False
    weights, misfit = span.fit(study.at_landmarks)
    if not (misfit[~np.isnan(misfit)] < 1e-5).all() or np.isnan(misfit).mean() > 0.5:
        return False
    weights, fixed = weights[~np.isnan(misfit), 1:], study.cases.fixed[~np.isnan(misfit)]
    # Only ρ may do the moving, so what a change in the fixed values does is taken out first.
    key = fixed @ np.sqrt(np.arange(2, 2 + fixed.shape[1]))
    order = np.argsort(key, kind="stable")
    moves = weights[order] - weights[order][np.searchsorted(key[order], key[order])]
    return weights.shape[1] <= study.cases.rho.shape[1] and bool(np.linalg.matrix_rank(moves, 1e-3) == weights.shape[1])


def _reaches_posteriors(check: FamilyCheck, convention: Convention) -> bool:
    """Searches for the ρ at which the student's own prior is the posterior."""
    assert check.evidence
    bayes, layout = check.task.bayes(convention), check.evidence.layout
    cases = check.task.pool.cases(0, SIMPLE_CASES + 8, layout, convention).single()
    study = bayes.study(cases.at(check.usable.cases.rho[np.arange(len(cases)) + SIMPLE_CASES - len(check.usable) - 2]))
    study = study.where_usable[:_CASES]
    if not len(study):
        return True
    space = bayes.model.theta
    # More points than ρ has components are needed, or any flexible family would seem to fit.
    own = space.coordinates(study.theta[:, EASY_POINTS : EASY_POINTS + (3 if space.size == 1 else 7)])
    shares = np.linspace(0.1, 0.9, 2 + study.cases.rho.shape[1])[:, None]
    between = [own[:, :1] + shares * (own[:, [j]] - own[:, :1]) for j in (1, 2)]
    theta = space.theta(np.concatenate([own, *between], axis=1))
    true = bayes.log_posterior(study, theta)

    def residuals(rho: Array, rows: Array) -> Array:
        gap = bayes.prior(theta[rows], study.cases[rows].at(rho)).log - true[rows]
        return np.asarray(gap - gap.mean(axis=1, keepdims=True))

    return bool((~np.isnan(solve(residuals, study.cases.rho)[:, 0])).mean() >= 0.5)
