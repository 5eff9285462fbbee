"""x successes in n trials, with unknown p."""

from typing import Any

from reference import laws
from reference.core import Array, Range, Vector
from reference.priors import BetaPriors
from reference.special import log_choose


class Binomial(BetaPriors):
    name = "binomial"
    fixed_range = Range("n", 0, whole=True)
    solution = (
        r"h(x) = \binom{n}{x}",
        r"\tau(x) = (x,\ n-x)",
        *BetaPriors.prior_solution,
        r"f(x) = \binom{n}{x} \frac{B(\rho_1+x+1,\ \rho_2+n-x+1)}{B(\rho_1+1,\ \rho_2+1)}",
    )

    def _x_range(self, n: Array) -> Range:
        return Range("x", 0, n, whole=True)

    def _tau(self, x: Array, n: Array) -> Vector:
        return x, n - x

    def _log_h(self, x: Array, n: Array) -> Any:
        return log_choose(n, x)

    def _marginal_law(self, rho: Array, n: Array) -> laws.Law:
        return laws.beta_binomial(n, rho[0] + 1, rho[1] + 1)
