"""The truth about a student's prior on a batch of cases: its integral, marginal and posterior, by Bayes' rule."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from grader.cases import Cases, Rows
from grader.checks.axis import axis_of
from grader.checks.fit import EXACT, best_fit
from grader.checks.quadrature import QUANTILES, SCAN, Integral, LogFunction, integrate
from grader.model import Array, Convention
from grader.plugin.answer import Answer

Method: TypeAlias = Literal["quick", "thorough"]
_LATTICE = 128
_MANY = 16  # cases, from which the lattice pays for itself
_NEGLIGIBLE = -22  # log mass for each unit of u


@dataclass(frozen=True, eq=False)
class Study(Rows):
    cases: Cases
    log_mass: Array  # ∫ prior; not finite where this ρ gives no density
    log_marginal: Array  # of the first observation
    error: Array  # of those two
    load: Array  # see Axis.load
    theta: Array  # two easy points, then the posterior's quantiles
    log_posterior: Array  # at those, after all the observations
    median: Array  # of the prior
    scouts: Array  # the log prior at the axis's scouts
    fitted: Array  # the same by the confirmed fit, or NaN
    faults: Array  # what the prior raised, if anything

    @property
    def outside(self) -> Array:
        """No density: this ρ is not in the student's family."""
        return ~np.isfinite(self.log_mass)

    @property
    def beyond(self) -> Array:
        """A density, but one at which a correct formula might overflow."""
        return ~self.outside & ~(self.load <= 1)

    @property
    def usable(self) -> Array:
        return np.asarray(~self.outside & (self.load <= 1))


# Gives log_mass and log_marginal in closed form, and NaN where it cannot. The students' kit has none.
SecondOpinion: TypeAlias = Callable[[Study], tuple[Array, Array]]


class Surveyor:
    def __init__(self, answer: Answer, convention: Convention, second_opinion: SecondOpinion | None = None) -> None:
        self.answer, self.convention, self.second_opinion = answer, convention, second_opinion
        self.model, self.axis = answer.model, axis_of(answer.model.theta)
        self.method: Method = "quick"

    def __call__(self, cases: Cases) -> Study:
        # A prior that takes arrays is also asked on a fine lattice, which usually spares it a second call.
        spare = _LATTICE * (self.method == "quick" and self.answer.arrays and len(cases) >= _MANY)
        lattice, scouts = self.axis.theta(self.axis.scan(spare)), self.axis.scouts.shape[1]
        scouted = self.answer.prior(np.hstack([self.axis.scouts, lattice]).repeat(len(cases), axis=0), cases, spare)
        log = scouted.log
        study = self._blank(cases, log[:, :scouts], scouted.faults)
        pending = ~np.isnan(study.scouts).all(axis=1)
        if self.method == "quick" and pending.any():
            pending &= ~self._by_fit(study, lattice, log[:, scouts:])
        if pending.any():
            study[pending] = self._directly(study[pending])
        if self.second_opinion:
            for ours, exact in zip((study.log_mass, study.log_marginal), self.second_opinion(study), strict=True):
                known = ~np.isnan(exact)
                study.error[known] = np.maximum(study.error, np.abs(ours - exact))[known]
                ours[known] = exact[known]
        return study

    def log_likelihood(self, cases: Cases, theta: Array) -> Array:
        """Of the observations that each case makes."""
        total = np.zeros((len(cases), theta.shape[1]))
        for i in range(cases.count.max(initial=0)):
            rows = np.flatnonzero(cases.count > i)
            at = theta if len(theta) == 1 else theta[rows]
            total[rows] += self.convention.log_likelihood(cases.xs[rows, i, None], at, cases.fixed[rows, None])
        return total

    def _by_fit(self, study: Study, lattice: Array, on_lattice: Array) -> Array:
        """Fills in the rows that a fit explains, and says which they are."""
        span, weights = best_fit(study.scouts, self.model, self.convention)
        done = ~np.isnan(weights[:, 0])
        if not done.any():
            return done
        part, weights = study[done], weights[done]
        prior, posterior = self._integrate(part, lambda theta, rows: span(weights[rows], theta), analytic=True)

        def agree(theta: Array, values: Array, fitted: Array, likelihood: Array) -> Array:
            share = np.fmax(-prior.log[:, None], likelihood - posterior.log[:, None])
            negligible = np.fmax(values, fitted) + share + self.axis.measure(theta)[1] < _NEGLIGIBLE
            return np.asarray(((np.abs(values - fitted) < EXACT) | (negligible & ~part.outside[:, None])).all(axis=1))

        # The fit must hold wherever prior and posterior have mass, or a truncated prior would pass for a whole one.
        # The lattice shows that if enough of its points lie there. Otherwise the prior is asked at their quantiles.
        seen = part.usable & _spans(lattice, prior.probes) & _spans(lattice, posterior.probes)
        if seen.any() and not np.isnan(on_lattice).all():
            seen &= agree(lattice, on_lattice[done], span(weights, lattice), self.log_likelihood(part.cases, lattice))
        else:
            seen[:] = False
        scouts, asked = part.scouts.shape[1], ~part.beyond & ~seen
        theta = np.hstack([np.repeat(self.axis.scouts, len(part), axis=0), prior.probes, posterior.probes])
        fitted, likelihood = span(weights, theta), self.log_likelihood(part.cases, theta)
        values = np.hstack([part.scouts, fitted[:, scouts:]])
        values[asked, scouts:] = self.answer.prior(theta[asked, scouts:], part.cases[asked]).log
        holds = agree(theta, values, fitted, likelihood) | part.beyond

        part.fitted[:] = fitted[:, : part.fitted.shape[1]]
        kept = [0, 1, *range(-len(QUANTILES), 0)]
        part.log_posterior[:] = (values + likelihood)[:, kept] - posterior.log[:, None]
        done[done] = holds
        study[done] = part[holds]
        return done

    def _directly(self, part: Study) -> Study:
        def log_prior(theta: Array, rows: Array) -> Array:
            # A scan has one row of θ for all, and a case's several integrals can share it.
            asked, back = np.unique(rows, return_inverse=True) if len(theta) == 1 else (rows, slice(None))
            values = self.answer.prior(np.broadcast_to(theta, (len(asked), theta.shape[1])), part.cases[asked])
            part.faults[asked[values.raised]] = values.faults[values.raised]
            return values.log[back]

        _, posterior = self._integrate(part, log_prior, analytic=False)
        rows = np.flatnonzero(part.usable)
        joint = self.answer.prior(part.theta[rows], part.cases[rows]).log
        joint += self.log_likelihood(part.cases[rows], part.theta[rows])
        part.log_posterior[rows] = joint - posterior.log[rows, None]
        return part

    def _integrate(self, part: Study, log_prior: LogFunction, analytic: bool) -> tuple[Integral, Integral]:
        """Integrates the prior alone, times the first likelihood, and times all. Returns the first and the last."""
        n, several = len(part), np.flatnonzero(part.cases.count > 1)
        owner = np.concatenate([np.arange(n), np.arange(n), several])
        jobs = part.cases[owner]
        jobs.count[: 2 * n] = np.repeat([0, 1], n)
        found = integrate(
            lambda theta, rows: log_prior(theta, owner[rows]) + self.log_likelihood(jobs[rows], theta),
            self.axis,
            len(jobs),
            analytic=analytic,
            scan=SCAN if self.method == "quick" else 8 * SCAN,
        )
        last = np.arange(n, 2 * n)
        last[several] = np.arange(2 * n, len(jobs))
        prior, first, posterior = found[:n], found[n : 2 * n], found[last]
        part.log_mass[:], part.log_marginal[:] = prior.log, first.log - prior.log
        part.error[:] = prior.error + first.error
        loads = np.array([prior.load, first.load, posterior.load])
        load = np.where((loads > 1).any(axis=0), np.fmax.reduce(loads), loads.max(axis=0))
        part.load[:] = np.where(np.isfinite(first.log + posterior.log), load, np.inf)
        part.theta[:, 2:], part.median[:] = posterior.probes, prior.probes[:, 3:5].mean(axis=1)
        return prior, posterior

    def _blank(self, cases: Cases, scouts: Array, faults: Array) -> Study:
        def unknown(*columns: int) -> Array:
            return np.full((len(cases), *columns), np.nan)

        theta = unknown(2 + len(QUANTILES))
        theta[:, :2] = self.axis.scouts[:, :2]
        return Study(
            cases,
            log_mass=unknown(),
            log_marginal=unknown(),
            error=unknown(),
            load=unknown(),
            theta=theta,
            log_posterior=unknown(theta.shape[1]),
            median=unknown(),
            scouts=scouts,
            fitted=unknown(scouts.shape[1]),
            faults=faults,
        )


def _spans(lattice: Array, quantiles: Array) -> Array:
    """Whether the lattice has as many points within each density's mass as there are quantiles."""
    return np.asarray(np.diff(np.searchsorted(lattice[0], quantiles[:, [0, -1]]))[:, 0] >= len(QUANTILES))
