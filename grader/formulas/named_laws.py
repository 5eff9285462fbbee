"""The laws that a formula may name, each with the ways in which texts give its parameters."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Reading(NamedTuple):
    parameters: tuple[str, ...]
    # For a law it is the log density, of scipy.stats, the point and the parameters.
    # For one of R's functions, scipy.special takes the place of scipy.stats.
    formula: Callable[..., Any]


def _reading(parameters: str, formula: Callable[..., Any]) -> Reading:
    return Reading(tuple(parameters.split(", ")), formula)


def _normal_and(stats: Any, at: Any, mean: Any, variance: Any, of_second: Any) -> Any:
    return stats.norm.logpdf(at[0], mean, variance**0.5) + of_second.logpdf(at[1])


def _dirichlet(stats: Any, p: Any, a: Any, b: Any, c: Any) -> Any:
    rest = p[1] + p[2]
    return stats.beta.logpdf(p[0], a, b + c) + stats.beta.logpdf(p[1], b, c, scale=rest)


LAWS: dict[str, list[Reading]] = {
    "beta": [_reading("a, b", lambda s, x, a, b: s.beta.logpdf(x, a, b))],
    "gamma": [
        _reading("shape, rate", lambda s, x, a, b: s.gamma.logpdf(x, a, scale=1 / b)),
        _reading("shape, scale", lambda s, x, a, b: s.gamma.logpdf(x, a, scale=b)),
    ],
    "invgamma": [
        _reading("shape, scale", lambda s, x, a, b: s.invgamma.logpdf(x, a, scale=b)),
        _reading("shape, rate", lambda s, x, a, b: s.invgamma.logpdf(x, a, scale=1 / b)),
    ],
    "invchi": [_reading("df, squared scale", lambda s, x, d, v: s.invgamma.logpdf(x, d / 2, scale=d * v / 2))],
    "norm": [
        _reading("mean, variance", lambda s, x, m, v: s.norm.logpdf(x, m, v**0.5)),
        _reading("mean, sd", lambda s, x, m, sd: s.norm.logpdf(x, m, sd)),
        _reading("mean, precision", lambda s, x, m, t: s.norm.logpdf(x, m, t**-0.5)),
    ],
    "lognorm": [
        _reading("mean, variance", lambda s, x, m, v: s.lognorm.logpdf(x, v**0.5, scale=2.718281828459045**m)),
        _reading("mean, sd", lambda s, x, m, sd: s.lognorm.logpdf(x, sd, scale=2.718281828459045**m)),
    ],
    "t": [
        _reading("df, mean, squared scale", lambda s, x, d, m, v: s.t.logpdf(x, d, m, v**0.5)),
        _reading("df, mean, scale", lambda s, x, d, m, sd: s.t.logpdf(x, d, m, sd)),
    ],
    "pareto": [
        _reading("shape, scale", lambda s, x, a, b: s.pareto.logpdf(x, a, scale=b)),
        _reading("scale, shape", lambda s, x, b, a: s.pareto.logpdf(x, a, scale=b)),
    ],
    "lomax": [
        _reading("shape, scale", lambda s, x, a, b: s.lomax.logpdf(x, a, scale=b)),
        _reading("scale, shape", lambda s, x, b, a: s.lomax.logpdf(x, a, scale=b)),
    ],
    "nbinom": [
        _reading("size, prob", lambda s, x, r, p: s.nbinom.logpmf(x, r, p)),
        _reading("size, 1 − prob", lambda s, x, r, q: s.nbinom.logpmf(x, r, 1 - q)),
        _reading("size, rate", lambda s, x, r, b: s.nbinom.logpmf(x, r, b / (b + 1))),
    ],
    "betabinom": [_reading("n, a, b", lambda s, x, n, a, b: s.betabinom.logpmf(x, n, a, b))],
    "betanbinom": [_reading("r, a, b", lambda s, x, r, a, b: s.betanbinom.logpmf(x, r, a, b))],
    "betaprime": [_reading("a, b, scale", lambda s, x, a, b, c: s.betaprime.logpdf(x, a, b, scale=c))],
    "snedecor": [_reading("df1, df2", lambda s, x, d1, d2: s.f.logpdf(x, d1, d2))],
    "binom": [_reading("size, prob", lambda s, x, n, p: s.binom.logpmf(x, n, p))],
    "bernoulli": [_reading("prob", lambda s, x, p: s.bernoulli.logpmf(x, p))],
    "poisson": [_reading("mean", lambda s, x, m: s.poisson.logpmf(x, m))],
    "dirichlet": [_reading("a, b, c", _dirichlet)],
    "normalinvgamma": [
        _reading(
            "mean, weight, shape, scale",
            lambda s, at, m, k, a, b: _normal_and(s, at, m, at[1] / k, s.invgamma(a, scale=b)),
        ),
        _reading(
            "mean, 1 / weight, shape, scale",
            lambda s, at, m, k, a, b: _normal_and(s, at, m, at[1] * k, s.invgamma(a, scale=b)),
        ),
    ],
    "normalgamma": [
        _reading(
            "mean, weight, shape, rate",
            lambda s, at, m, k, a, b: _normal_and(s, at, m, 1 / (at[1] * k), s.gamma(a, scale=1 / b)),
        )
    ],
}
# These are R's quantile and distribution functions, with the ways to give their parameters. R's default comes first.
R_FUNCTIONS: dict[str, list[Reading]] = {
    "qbeta": [_reading("shape1, shape2", lambda special, q, a, b: special.betaincinv(a, b, q))],
    "qgamma": [
        _reading("shape, rate", lambda special, q, a, b: special.gammaincinv(a, q) / b),
        _reading("shape, scale", lambda special, q, a, b: special.gammaincinv(a, q) * b),
        _reading("shape", lambda special, q, a: special.gammaincinv(a, q)),
    ],
    "qinvgamma": [_reading("shape, scale", lambda special, q, a, b: b / special.gammainccinv(a, q))],
    "pinvgamma": [_reading("shape, scale", lambda special, x, a, b: special.gammaincc(a, b / x))],
    "qchisq": [_reading("df", lambda special, q, df: 2 * special.gammaincinv(df / 2, q))],
    "qt": [_reading("df", lambda special, q, df: special.stdtrit(df, q))],
    "pbeta": [_reading("shape1, shape2", lambda special, x, a, b: special.betainc(a, b, x))],
    "pgamma": [
        _reading("shape, rate", lambda special, x, a, b: special.gammainc(a, x * b)),
        _reading("shape, scale", lambda special, x, a, b: special.gammainc(a, x / b)),
        _reading("shape", lambda special, x, a: special.gammainc(a, x)),
    ],
    "pchisq": [_reading("df", lambda special, x, df: special.chdtr(df, x))],
    "pt": [_reading("df", lambda special, x, df: special.stdtr(df, x))],
    "pnorm": [
        Reading((), lambda special, x: special.ndtr(x)),
        _reading("mean, sd", lambda special, x, m, sd: special.ndtr((x - m) / sd)),
        _reading("mean, variance", lambda special, x, m, v: special.ndtr((x - m) / v**0.5)),
    ],
    "qnorm": [
        Reading((), lambda special, q: special.ndtri(q)),
        _reading("mean, sd", lambda special, q, m, sd: m + sd * special.ndtri(q)),
        _reading("mean, variance", lambda special, q, m, v: m + v**0.5 * special.ndtri(q)),
    ],
    "erf": [Reading((), lambda special, x: special.erf(x))],
    "erfinv": [Reading((), lambda special, x: special.erfinv(x))],
}
_ALSO_CALLED = {
    "beta": "be betadist",
    "gamma": "ga gam g gammadist",
    "invgamma": "ig inversegamma igamma invgam invga",
    "invchi": "scaledinvchi inversechi",
    "norm": "n normal gaussian",
    "lognorm": "lognormal",
    "t": "student studentt",
    "snedecor": "df fisher",
    "pareto": "pa par",
    "nbinom": "nb negbin nbin negbinom negbinomial negativebinomial",
    "betabinom": "bb betabin betabinomial",
    "betanbinom": "bnb betanb betanegbin betanegbinom betanegativebinomial",
    "binom": "bin binomial",
    "bernoulli": "bern ber",
    "poisson": "pois po poi",
    "dirichlet": "dir",
    "normalinvgamma": "nig normalinversegamma",
    "normalgamma": "ng",
}
# Each is in lower case, with no space or hyphen.
SPELLINGS = {spelling: law for law in LAWS for spelling in (law, *_ALSO_CALLED.get(law, "").split())}
KEYWORDS = {name: name for readings in LAWS.values() for each in readings for name in each.parameters if len(name) > 1}
KEYWORDS |= {"var": "variance", "std": "sd", "loc": "mean"}
