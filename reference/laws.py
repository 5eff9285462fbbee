"""Named distributions: as a statistician writes them, and as SciPy does."""

from dataclasses import dataclass
from math import nan
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Law:
    name: str
    parameters: dict[str, Any]
    scipy_name: str
    scipy_arguments: dict[str, Any]
    mean: Any = nan  # stated for the priors

    def scipy(self) -> Any:
        """The frozen `scipy.stats` distribution."""
        from scipy import stats  # slow to import, and seldom needed

        return getattr(stats, self.scipy_name)(**self.scipy_arguments)


def beta(a: Any, b: Any) -> Law:
    return Law("Beta", {"a": a, "b": b}, "beta", {"a": a, "b": b}, a / (a + b))


def gamma(shape: Any, rate: Any) -> Law:
    return Law("Gamma", {"shape": shape, "rate": rate}, "gamma", {"a": shape, "scale": 1 / rate}, shape / rate)


def inverse_gamma(shape: Any, scale: Any) -> Law:
    mean = scale / np.where(shape > 1, shape - 1, nan)
    return Law("InvGamma", {"shape": shape, "scale": scale}, "invgamma", {"a": shape, "scale": scale}, mean)


def normal(mean: Any, variance: Any) -> Law:
    return Law("Normal", {"mean": mean, "variance": variance}, "norm", {"loc": mean, "scale": variance**0.5}, mean)


def beta_binomial(n: Any, a: Any, b: Any) -> Law:
    return Law("BetaBinomial", {"n": n, "a": a, "b": b}, "betabinom", {"n": n, "a": a, "b": b})


def negative_binomial(r: Any, p: Any) -> Law:
    return Law("NegativeBinomial", {"r": r, "p": p}, "nbinom", {"n": r, "p": p})


def beta_negative_binomial(r: Any, a: Any, b: Any, shift: Any = 0) -> Law:
    parameters = {"r": r, "a": a, "b": b, "shift": shift}
    return Law("BetaNegativeBinomial", parameters, "betanbinom", {"n": r, "a": a, "b": b, "loc": shift})


def beta_prime(a: Any, b: Any, scale: Any) -> Law:
    return Law("BetaPrime", {"a": a, "b": b, "scale": scale}, "betaprime", {"a": a, "b": b, "scale": scale})
