"""The oracle, against sources that share no code with it."""

import doctest
import json
from decimal import Decimal

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats
from support import DATA

import reference
from reference.special import log_gamma

# For each family: the likelihood and the prior as scipy.stats has them, and some (x, fixed).
TEXTBOOK = {
    "binomial": (lambda x, p, n: stats.binom.logpmf(x, n, p), lambda a, b: stats.beta(a + 1, b + 1), [(0, 1), (7, 25)]),
    "poisson": (
        lambda x, lam, _: stats.poisson.logpmf(x, lam),
        lambda a, b: stats.gamma(a + 1, scale=1 / b),
        [(0, None), (30, None)],
    ),
    "negbin (failures)": (
        lambda x, p, r: stats.nbinom.logpmf(x, r, p),
        lambda a, b: stats.beta(a + 1, b + 1),
        [(0, 1), (30, 4)],
    ),
    "negbin (trials)": (
        lambda x, p, r: stats.nbinom.logpmf(x - r, r, p),
        lambda a, b: stats.beta(a + 1, b + 1),
        [(3, 3), (30, 4)],
    ),
    "negbin (successes)": (
        lambda x, p, r: stats.nbinom.logpmf(x, r, 1 - p),
        lambda a, b: stats.beta(a + 1, b + 1),
        [(0, 1), (30, 4)],
    ),
    "gamma (rate)": (
        lambda x, b, a: stats.gamma.logpdf(x, a, scale=1 / b),
        lambda a, b: stats.gamma(a + 1, scale=1 / b),
        [(0.2, 0.3), (9.5, 25)],
    ),
    "gamma (scale)": (
        lambda x, b, a: stats.gamma.logpdf(x, a, scale=b),
        lambda a, b: stats.invgamma(a - 1, scale=b),
        [(0.2, 0.3), (9.5, 25)],
    ),
}
FAMILIES = {repr(family): family for family in reference.FAMILIES}


@pytest.mark.parametrize("name", TEXTBOOK)
@settings(max_examples=10)
@given(st.tuples(st.floats(1.1, 50), st.floats(0.1, 50)), st.floats(0.01, 0.99))
def test_densities_are_those_of_scipy(name, rho, theta):
    family, (likelihood, prior, data) = FAMILIES[name], TEXTBOOK[name]
    for x, fixed in data:
        assert family.log_likelihood(x, theta, fixed) == pytest.approx(likelihood(x, theta, fixed), abs=1e-9)
        assert family.log_prior(theta, rho, fixed) == pytest.approx(prior(*rho).logpdf(theta), abs=1e-9)
        marginal = family.marginal_law(rho, fixed).scipy()
        log_marginal = marginal.logpmf(x) if hasattr(marginal, "pmf") else marginal.logpdf(x)
        assert family.log_marginal(x, rho, fixed) == pytest.approx(log_marginal, abs=1e-9)
        bayes = prior(*rho).logpdf(theta) + likelihood(x, theta, fixed) - log_marginal
        assert family.log_posterior(theta, rho, x, fixed) == pytest.approx(bayes, abs=1e-8)
        assert family.posterior_law(rho, x, fixed).scipy().logpdf(theta) == pytest.approx(bayes, abs=1e-8)


def log_integral(log_f, centre, width):
    top = log_f(centre)
    return top + mp.log(
        mp.quad(lambda u: mp.exp(log_f(u) - top), [centre + width * t for t in (-400, -40, -6, 0, 6, 40, 400)])
    )


def beta_integral(a, b):
    """log ∫ p^a (1−p)^b dp, in logit p."""
    a, b = mp.mpf(a) + 1, mp.mpf(b) + 1
    return log_integral(lambda u: a * u - (a + b) * mp.log1p(mp.exp(u)), mp.log(a / b), mp.sqrt(1 / a + 1 / b))


def gamma_integral(a, b):
    """log ∫ t^a exp(−bt) dt, in log t."""
    a = mp.mpf(a) + 1
    return log_integral(lambda u: a * u - b * mp.exp(min(u, 40)), mp.log(a / b), 1 / mp.sqrt(a))


@pytest.mark.parametrize(("a", "b"), [(1.5, 0.1), (17.25, 3), (1e4, 2.5), (2, 1e4), (9999.5, 1e4)])
def test_log_marginals_are_within_1e_9_of_mpmath(a, b):
    with mp.workdps(25):
        a, b, x, r = mp.mpf(a), mp.mpf(b), 11, 4
        beta, gamma, gamma_h = beta_integral(a, b), gamma_integral(a, b), mp.log(x ** (r - 1) / mp.gamma(r))
        wanted = {
            ("binomial", 20): mp.log(mp.binomial(20, x)) + beta_integral(a + x, b + 20 - x) - beta,
            ("poisson", None): -mp.log(mp.factorial(x)) + gamma_integral(a + x, b + 1) - gamma,
            ("negbin (failures)", r): mp.log(mp.binomial(x + r - 1, x)) + beta_integral(a + r, b + x) - beta,
            ("negbin (trials)", r): mp.log(mp.binomial(x - 1, r - 1)) + beta_integral(a + r, b + x - r) - beta,
            ("negbin (successes)", r): mp.log(mp.binomial(x + r - 1, x)) + beta_integral(a + x, b + r) - beta,
            ("gamma (rate)", r): gamma_h + gamma_integral(a + r, b + x) - gamma,
            ("gamma (scale)", r): gamma_h + gamma_integral(a - 2 + r, b + x) - gamma_integral(a - 2, b),  # in 1/β
        }
    for (name, fixed), value in wanted.items():
        assert FAMILIES[name].log_marginal(x, [float(a), float(b)], fixed) == pytest.approx(float(value), abs=1e-9), (
            name
        )


@pytest.mark.parametrize("rho", [(1, -3, 0.5), (1e4, 1e4, 1e4), (-1e4, 7, 2), (3, 1e4, 0.1)])
def test_the_normal_holds_for_any_second_component(rho):
    normal, x, sigma = reference.family("normal"), 1.5, 0.7

    def kernel(first, third):
        first, third = mp.mpf(first), mp.mpf(third)
        return log_integral(
            lambda mu: (first * mu - third * mu**2 / 2) / sigma**2, first / third, sigma / mp.sqrt(third)
        )

    with mp.workdps(30):
        wanted = stats.norm.logpdf(x, 0, sigma) + float(kernel(rho[0] + x, rho[2] + 1) - kernel(rho[0], rho[2]))
    assert normal.log_marginal(x, rho, sigma) == pytest.approx(wanted, abs=1e-6)
    assert normal.marginal_law(rho, sigma).scipy().logpdf(x) == pytest.approx(wanted, abs=1e-6)


@pytest.mark.parametrize(
    "case", json.loads((DATA / "published.json").read_text())["cases"], ids=lambda case: case["id"]
)
def test_published_figures(case):
    family, prior, data = reference.family(*case["family"].split("_")), case["prior"], case["data"]
    fixed = next(iter(case["fixed"].values()), None)
    if prior["dist"] == "normal":
        weight = (fixed / prior["sd"]) ** 2
        rho = [prior["mean"] * weight, 0, weight]
    else:
        second = prior["b"] - 1 if "b" in prior else prior.get("rate") or 1 / prior["scale"]
        rho = [prior.get("a", prior.get("shape")) - 1, second]
    found = {name: family.marginal(float(name.split("@")[1]), rho, fixed) for name in case["expected"] if "@" in name}
    if data:
        if "successes" in data:
            xs, fixed = [data["successes"]], data["successes"] + data["failures"]
        else:
            xs = [data["mean"]] * data["count"] if "mean" in data else [data["total"]] + [0] * (data["count"] - 1)
        for x in xs:
            rho = family.update(rho, x, fixed)
        law = family.prior_law(rho, fixed)
        summaries = {"mean": law.mean, "sd": law.scipy().std(), "var": law.scipy().var()}
        found = {f"post_{name}": value for name, value in (law.scipy_arguments | law.parameters | summaries).items()}
    for name, printed in case["expected"].items():
        last_digit = 10.0 ** Decimal(printed).as_tuple().exponent
        assert found[name] == pytest.approx(float(printed), abs=last_digit, rel=1e-10), name


@pytest.mark.parametrize(
    ("name", "x", "rho", "fixed", "message"),
    [
        ("binomial", 4, [1, 1], 3, "x must be a whole number from 0 to 3, not 4"),
        ("poisson", 1.5, [1, 1], None, "x must be a whole number"),
        ("poisson", 1, [1, 0], None, r"ρ\[1\] must lie in \(0, inf\), not 0"),
        ("poisson", 1, [1, 1, 1], None, "must have 2 components"),
        ("negbin (trials)", 2, [1, 1], 3, "from 3 to inf"),
        ("gamma (scale)", 1, [1, 1], 2, r"ρ\[0\] must lie in \(1, inf\)"),
        ("gamma (rate)", 1, [np.nan, 1], 2, "not nan"),
        ("gamma (rate)", 1, [1, 1], None, "needs its fixed value, α"),
        ("normal", 1, [1, 1, 1], -1, "σ must lie in"),
    ],
)
def test_arguments_outside_the_domain_are_refused(name, x, rho, fixed, message):
    with pytest.raises(reference.DomainError, match=message):
        FAMILIES[name].log_marginal(x, rho, fixed)


def test_arguments_broadcast():
    negbin, rho = reference.family("negbin"), np.array([[[1.0, 2.0]], [[3.0, 0.5]]])
    table = negbin.marginal(np.arange(3), rho, 2)
    assert table.shape == (2, 3)
    assert table[1, 2] == negbin.marginal(2, [3.0, 0.5], 2)


def test_log_gamma_is_scipys_at_the_poles_too():
    values = np.array([-3, -2.5, 0, 1e-300, 0.5, 1e4, np.inf, np.nan])
    np.testing.assert_allclose(log_gamma(values), special.gammaln(values), rtol=1e-14)


def test_the_librarys_own_example():
    assert doctest.testmod(reference) == (0, 4)
