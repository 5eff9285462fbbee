"""What is known of a student's prior on a batch of cases."""

from dataclasses import dataclass

import numpy as np

from grader.cases.table import Cases
from grader.likelihood.spaces import Space
from grader.numerics.axis import Axis
from grader.numerics.rows import Array, Rows

EASY_POINTS = 2  # A study's θ opens with this many landmarks, and the next is in the middle of the posterior.
_STRAINED = 0.6  # From this risk on, a product of several large terms may overflow though each is finite.


@dataclass(frozen=True, eq=False)
class Study(Rows):
    cases: Cases
    low: Array  # The prior's support on the first axis lies between these.
    high: Array
    at_landmarks: Array  # This is the log prior there.
    faults: Array  # Each is what the prior raised, or None.

    span: Array  # This is the index of the convention in whose span the prior lies, or −1.
    weights: Array
    closed: Array  # The integrals of these cases are known in closed form.
    clipped: Array  # Here the prior left its fit, but only as clipping θ would make it.

    log_mass: Array  # This is the prior's integral. It is not finite where ρ gives no density.
    centre: Array  # This is where the prior's mass lies, in u.
    log_predictive: Array  # It is of x: after the data in a sample, and otherwise under the prior alone.
    error: Array  # It is relative, and covers those integrals.
    risk: Array  # Beyond 1, a correct prior might overflow. It is NaN if mass is out of reach.
    posterior_risk: Array  # The same holds of the posterior after all the data.

    theta: Array  # Densities are compared at these points.
    log_posterior: Array
    log_measure: Array  # Adding this to a log density gives the log mass for each unit of u.

    @property
    def outside(self) -> Array:
        """This ρ gives no density, and so is not in the student's family."""
        return ~np.isfinite(self.log_mass)

    @property
    def usable(self) -> Array:
        return np.asarray(np.isfinite(self.log_mass) & (self.risk <= 1))

    @property
    def where_usable(self) -> "Study":

        usable = self.usable
        return self if usable.all() else self[usable]

    @property
    def has_fit(self) -> bool:
        """Whether the prior is, as a rule, built from the factors of a likelihood."""
        return bool((self.span >= 0).mean() > 0.5)

    @property
    def beyond(self) -> Array:
        """There is a density, but it cannot be checked fairly."""
        return ~self.outside & ~self.usable

    @property
    def strained(self) -> Array:
        """A plain formula could overflow here."""
        return self.posterior_risk > _STRAINED


@dataclass(frozen=True, eq=False)
class Joint(Rows):
    """Each row is the prior of one case of a study, times the likelihood of some observations."""

    owner: Array
    observations: Array
    made: Array
    fixed: Array
    weights: Array  # These are the likelihood's, in its own span.
    low: Array
    high: Array


def axes_of(space: Space, low: Array, high: Array, moves: bool) -> tuple[Axis, ...]:
    return (Axis.between(low, high),) if moves else space.axes
