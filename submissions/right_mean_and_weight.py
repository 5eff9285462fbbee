"""rho is the prior mean and a weight, so the update is not an addition."""
import numpy as np
from scipy.special import betaln, binom, gammaln

NEGBIN_DOMAIN = [(0, 1), (1, np.inf)]


def shapes(rho):
    mean, weight = rho
    return mean * weight, (1 - mean) * weight


def negbin_prior(p, rho):
    a, b = shapes(rho)
    return np.exp((a - 1) * np.log(p) + (b - 1) * np.log1p(-p) - betaln(a, b))


def negbin_update(rho, x, r):
    weight = rho[1] + r + x
    return (shapes(rho)[0] + r) / weight, weight


def negbin_marginal(x, rho, r):
    a, b = shapes(rho)
    return binom(x + r - 1, x) * np.exp(betaln(a + r, b + x) - betaln(a, b))


def gamma_prior(beta, rho):
    mean, shape = rho
    rate = shape / mean
    return np.exp(shape * np.log(rate * beta) - rate * beta - gammaln(shape)) / beta


def gamma_update(rho, x, alpha):
    mean, shape = rho
    return (shape + alpha) / (shape / mean + x), shape + alpha


def gamma_log_marginal(x, rho, alpha):
    mean, shape = rho
    rate = shape / mean
    return (alpha - 1) * np.log(x) + shape * np.log(rate) - (alpha + shape) * np.log(rate + x) - betaln(alpha, shape)
