"""The oracle: conjugate families in closed form, in logs and on arrays.

>>> import reference
>>> poisson = reference.family("poisson")
>>> poisson.update([1.0, 2.0], 3).tolist()
[4.0, 3.0]
>>> round(float(poisson.marginal(0, [1.0, 2.0])), 6)
0.444444
"""

from reference.binomial import Binomial
from reference.core import DomainError, Family, Pitfall, Range
from reference.gamma import GammaRate, GammaScale
from reference.laws import Law
from reference.negbin import NegbinFailures, NegbinSuccesses, NegbinTrials
from reference.normal import Normal
from reference.poisson import Poisson

__all__ = ["FAMILIES", "DomainError", "Family", "Law", "Pitfall", "Range", "family"]

FAMILIES: tuple[Family, ...] = (
    Binomial(),
    Poisson(),
    Normal(),
    NegbinFailures(),
    NegbinTrials(),
    NegbinSuccesses(),
    GammaRate(),
    GammaScale(),
)


def family(name: str, convention: str | None = None) -> Family:
    """The family of that name, under its first convention unless another is asked for."""
    for candidate in FAMILIES:
        if candidate.name == name and convention in (None, candidate.convention):
            return candidate
    known = ", ".join(map(repr, FAMILIES))
    raise LookupError(f"there is no family {name!r} with convention {convention!r}; there are {known}")
