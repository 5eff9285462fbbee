"""The Gamma with known shape α, where the unknown β is the rate or the scale."""

from math import inf
from typing import Any

import numpy as np

from reference import laws
from reference.core import Array, Family, Range, Vector
from reference.priors import GammaPriors
from reference.special import log_gamma


def _solution(vartheta: str, prior: str, shape: str) -> tuple[str, ...]:
    return (
        r"h(x) = \frac{x^{\alpha-1}}{\Gamma(\alpha)}",
        r"\tau(x) = (\alpha,\ x)",
        rf"\vartheta = {vartheta}",
        rf"k(\rho) = \frac{{\rho_2^{{{shape}}}}}{{\Gamma({shape})}}",
        rf"\beta \sim {prior}",
        rf"f(x) = \frac{{x^{{\alpha-1}}\,\rho_2^{{{shape}}}}}{{B(\alpha,\ {shape})\,(\rho_2+x)^{{\alpha+{shape}}}}}",
    )


class GammaData(Family):
    name = "gamma"
    theta_range = Range("β", 0)
    fixed_range = Range("α", 0)

    def _x_range(self, alpha: Array) -> Range:
        return Range("x", 0)

    def _tau(self, x: Array, alpha: Array) -> Vector:
        return alpha, x

    def _log_h(self, x: Array, alpha: Array) -> Any:
        return (alpha - 1) * np.log(x) - log_gamma(alpha)

    def _marginal_law(self, rho: Array, alpha: Array) -> laws.Law:
        return laws.beta_prime(alpha, self._prior_law(rho, alpha).parameters["shape"], scale=rho[1])


class GammaRate(GammaData, GammaPriors):
    convention = "rate"
    solution = _solution(r"(\ln\beta,\ -\beta)", r"\mathrm{Gamma}(\rho_1+1,\ \text{rate}\ \rho_2)", r"\rho_1+1")


class GammaScale(GammaData):
    convention = "scale"
    domain = ((1, inf), (0, inf))
    solution = _solution(r"(-\ln\beta,\ -1/\beta)", r"\mathrm{InvGamma}(\rho_1-1,\ \text{scale}\ \rho_2)", r"\rho_1-1")

    def _vartheta(self, beta: Array, alpha: Array) -> Vector:
        return -np.log(beta), -1 / beta

    def _log_k(self, rho: Array, alpha: Array) -> Any:
        return (rho[0] - 1) * np.log(rho[1]) - log_gamma(rho[0] - 1)

    def _prior_law(self, rho: Array, alpha: Array) -> laws.Law:
        return laws.inverse_gamma(rho[0] - 1, rho[1])
