"""Holds the oracle against what shares no formula with it: the stated likelihood, quadrature and `scipy.stats`."""

from collections.abc import Iterator

import numpy as np

from grader import oracle
from grader.cases import Cases, Layout, Pool
from grader.checks.axis import axis_of
from grader.checks.claims import counterexample
from grader.checks.quadrature import ACCURACY, integrate
from grader.model import Array, Convention, Model
from grader.plugin.batch import describe
from grader.regress.row import Row
from grader.report.story import inputs
from grader.results import Results
from reference import Family, Law

_TOLERANCE = 1e-7


def check_oracle(run: Results) -> Iterator[Row]:
    for model in run.assignment.models:
        pool = Pool(model, run.draws[model.name])
        for convention in run.assignment.allowed(model):
            family = oracle.family_of(run.assignment, model, convention)
            if not family:
                yield Row(True, f"oracle  {model.name}: its file has no ORACLE, so only its likelihood was checked")
                continue
            cases = pool.cases(0, 2 * run.assignment.cases, Layout(tuple(family.domain), declared=True), convention)
            try:
                with np.errstate(all="ignore"):
                    gaps = _gaps(family, model, convention, cases)
            except Exception as error:
                yield Row(False, f"oracle  {family!r}: it raised {describe(error)}")
                continue
            faults = [
                f"{what} by {gap.max():.2g} at {inputs(counterexample(model, cases[[gap.argmax()]].single()), model)}"
                for what, gap in gaps.items()
                if not gap.max() <= _TOLERANCE
            ]
            worst = np.max(list(gaps.values()))
            yield Row(
                not faults,
                f"oracle  {family!r}: within {worst:.0e} of quadrature and scipy.stats on {len(cases)} cases",
                faults,
            )


def _gaps(family: Family, model: Model, convention: Convention, cases: Cases) -> dict[str, Array]:
    """In logs, for each case."""
    rho, x, known = cases.rho[:, None], cases.x[:, None], cases.fixed[:, None]
    fixed, axis = known if model.fixed else None, axis_of(model.theta)

    def log_prior(theta: Array, rows: Array) -> Array:
        return family.log_prior(theta, rho[rows], None if fixed is None else fixed[rows])

    def log_joint(theta: Array, rows: Array) -> Array:
        return np.asarray(log_prior(theta, rows) + convention.log_likelihood(x[rows], theta, known[rows]))

    prior, joint = (integrate(log_f, axis, len(cases), analytic=True) for log_f in (log_prior, log_joint))
    theta, everyone = joint.probes[:, 2:6], np.arange(len(cases))
    marginal, posterior = family.log_marginal(x, rho, fixed), family.log_posterior(theta, rho, x, fixed)
    # Quadrature is no witness where it doubts itself, but it may not doubt itself often.
    sure = prior.error + joint.error < 2 * ACCURACY
    sure |= sure.mean() < 0.9
    gaps = {
        "the likelihood differs from the stated one": family.log_likelihood(x, theta, fixed)
        - convention.log_likelihood(x, theta, known),
        "the prior's integral differs from 1": np.where(sure, prior.log, 0)[:, None],
        "the marginal differs from quadrature": np.where(sure, marginal[:, 0] - joint.log, 0)[:, None],
        "the posterior differs from Bayes' rule": posterior - (log_joint(theta, everyone) - marginal),
        "the prior differs from scipy.stats": log_prior(theta, everyone)
        - _log_density(family.prior_law(rho, fixed), theta),
        "the marginal differs from scipy.stats": marginal - _log_density(family.marginal_law(rho, fixed), x),
    }
    return {what: np.abs(gap).max(axis=1) for what, gap in gaps.items()}


def _log_density(law: Law, at: Array) -> Array:
    frozen = law.scipy()
    return np.asarray(frozen.logpmf(at) if hasattr(frozen, "pmf") else frozen.logpdf(at))
