"""The likelihoods of the five built-in families."""

from math import inf, pi
from typing import Any

import numpy as np

from grader.model import Array, Convention, Model, Quantity, Unknown, lgamma

P = Unknown("p", "p", 0, 1)
COUNT = Quantity("x", "x", 0, 30, whole=True)


def _log_choose(n: Array, k: Array) -> Any:
    return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1)


def _gamma(x: Array, rate: Array, alpha: Array) -> Any:
    return alpha * np.log(rate * x) - rate * x - (np.log(x) + lgamma(alpha))


BINOMIAL = Model(
    name="binomial",
    title="Binomial",
    theta=P,
    x=COUNT,
    fixed=Quantity("n", "n", 1, 25, whole=True),
    conventions=(
        Convention(
            lambda x, p, n: _log_choose(n, x) + x * np.log(p) + (n - x) * np.log(1 - p),
            r"\binom{n}{x} p^x (1-p)^{n-x}",
            plain="C(n, x)·p^x·(1−p)^(n−x)",
            support=lambda n: (0, n),
        ),
    ),
)

POISSON = Model(
    name="poisson",
    title="Poisson",
    theta=Unknown("lam", "λ", 0, inf),
    x=COUNT,
    conventions=(
        Convention(lambda x, lam, _: x * np.log(lam) - lam - lgamma(x + 1), r"\frac{\lambda^x e^{-\lambda}}{x!}"),
    ),
)

NORMAL = Model(
    name="normal",
    title="Normal",
    theta=Unknown("mu", "μ", -inf, inf),
    x=Quantity("x", "x", -5, 5),
    fixed=Quantity("sigma", "σ", 0.5, 3),
    rho=Quantity("rho", "ρ", 0.1, 4),  # any larger, and a plainly written constant overflows
    conventions=(
        Convention(
            lambda x, mu, sigma: -(((x - mu) / sigma) ** 2 + np.log(2 * pi * sigma**2)) / 2,
            r"\frac{1}{\sqrt{2\pi\sigma^2}} \exp\left(-\frac{(x-\mu)^2}{2\sigma^2}\right)",
            plain="exp(−(x−μ)²/(2σ²)) / √(2πσ²)",
        ),
    ),
)

NEGBIN = Model(
    name="negbin",
    title="Negative Binomial",
    theta=P,
    x=COUNT,
    fixed=Quantity("r", "r", 1, 25, whole=True),
    conventions=(
        Convention(
            lambda x, p, r: _log_choose(x + r - 1, x) + r * np.log(p) + x * np.log(1 - p),
            r"\binom{x+r-1}{x} p^r (1-p)^x",
            plain="C(x+r−1, x)·p^r·(1−p)^x",
            name="failures",
            meaning="x counts the failures before the r-th success",
        ),
        Convention(
            lambda x, p, r: _log_choose(x - 1, r - 1) + r * np.log(p) + (x - r) * np.log(1 - p),
            r"\binom{x-1}{r-1} p^r (1-p)^{x-r}",
            plain="C(x−1, r−1)·p^r·(1−p)^(x−r)",
            name="trials",
            meaning="x counts the trials up to the r-th success",
            support=lambda r: (r, inf),
        ),
        Convention(
            lambda x, p, r: _log_choose(x + r - 1, x) + x * np.log(p) + r * np.log(1 - p),
            r"\binom{x+r-1}{x} p^x (1-p)^r",
            plain="C(x+r−1, x)·p^x·(1−p)^r",
            name="successes",
            meaning="x counts the successes before the r-th failure",
        ),
    ),
)

GAMMA = Model(
    name="gamma",
    title="Gamma",
    theta=Unknown("beta", "β", 0, inf),
    x=Quantity("x", "x", 0.2, 25),
    fixed=Quantity("alpha", "α", 0.2, 25),
    conventions=(
        Convention(
            _gamma,
            r"\frac{\beta^\alpha x^{\alpha-1} e^{-\beta x}}{\Gamma(\alpha)}",
            plain="β^α·x^(α−1)·exp(−βx) / Γ(α)",
            name="rate",
            meaning="β is the rate",
        ),
        Convention(
            lambda x, beta, alpha: _gamma(x, 1 / beta, alpha),
            r"\frac{x^{\alpha-1} e^{-x/\beta}}{\beta^\alpha\,\Gamma(\alpha)}",
            plain="x^(α−1)·exp(−x/β) / (β^α·Γ(α))",
            name="scale",
            meaning="β is the scale",
        ),
    ),
)

BUILT_IN = {model.name: model for model in (BINOMIAL, POISSON, NORMAL, NEGBIN, GAMMA)}
