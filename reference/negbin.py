"""The Negative Binomial with known r and unknown p, under three meanings of x."""

from typing import Any

from reference import laws
from reference.core import Array, Range, Vector
from reference.priors import BetaPriors
from reference.special import log_choose


def _solution(h: str, first: str, second: str) -> tuple[str, ...]:
    return (
        f"h(x) = {h}",
        rf"\tau(x) = ({first},\ {second})",
        *BetaPriors.prior_solution,
        rf"f(x) = {h} \frac{{B(\rho_1+{first}+1,\ \rho_2+{second}+1)}}{{B(\rho_1+1,\ \rho_2+1)}}",
    )


class NegbinFailures(BetaPriors):
    """x counts the failures before the r-th success."""

    name, convention = "negbin", "failures"
    fixed_range = Range("r", 1, whole=True)
    solution = _solution(r"\binom{x+r-1}{x}", "r", "x")

    def _x_range(self, r: Array) -> Range:
        return Range("x", 0, whole=True)

    def _tau(self, x: Array, r: Array) -> Vector:
        return r, x

    def _log_h(self, x: Array, r: Array) -> Any:
        return log_choose(x + r - 1, x)

    def _marginal_law(self, rho: Array, r: Array) -> laws.Law:
        return laws.beta_negative_binomial(r, rho[0] + 1, rho[1] + 1)


class NegbinTrials(NegbinFailures):
    """x counts the trials up to the r-th success."""

    convention = "trials"
    solution = _solution(r"\binom{x-1}{r-1}", "r", "x-r")

    def _x_range(self, r: Array) -> Range:
        return Range("x", r, whole=True)

    def _tau(self, x: Array, r: Array) -> Vector:
        return r, x - r

    def _log_h(self, x: Array, r: Array) -> Any:
        return log_choose(x - 1, r - 1)

    def _marginal_law(self, rho: Array, r: Array) -> laws.Law:
        return laws.beta_negative_binomial(r, rho[0] + 1, rho[1] + 1, shift=r)


class NegbinSuccesses(NegbinFailures):
    """x counts the successes before the r-th failure."""

    convention = "successes"
    solution = _solution(r"\binom{x+r-1}{x}", "x", "r")

    def _tau(self, x: Array, r: Array) -> Vector:
        return x, r

    def _marginal_law(self, rho: Array, r: Array) -> laws.Law:
        return laws.beta_negative_binomial(r, rho[1] + 1, rho[0] + 1)
