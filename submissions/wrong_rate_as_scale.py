"""Hands SciPy a rate where it wants a scale."""
from scipy import stats


def negbin_prior(p, rho):
    return stats.beta.pdf(p, *rho)


def negbin_update(rho, x, r):
    a, b = rho
    return a + r, b + x


def negbin_marginal(x, rho, r):
    return stats.betanbinom.pmf(x, r, *rho)


def gamma_prior(beta, rho):
    shape, rate = rho
    return stats.gamma.pdf(beta, shape, scale=rate)


def gamma_update(rho, x, alpha):
    shape, rate = rho
    return shape + alpha, rate + x


def gamma_marginal(x, rho, alpha):
    shape, rate = rho
    return stats.betaprime.pdf(x, alpha, shape, scale=rate)
