"""Works with a scale, and declares a rate."""
from math import lgamma, log, log1p

NEGBIN_CONVENTION = "trials"
GAMMA_CONVENTION = "rate"


def negbin_tau(x, r):
    return [x - r, r]  # failures first


def negbin_log_h(x, r):
    return lgamma(x) - lgamma(r) - lgamma(x - r + 1)


def negbin_log_k(rho):
    return lgamma(rho.sum()) - lgamma(rho[0]) - lgamma(rho[1])


def negbin_log_prior(p, rho):
    return negbin_log_k(rho) + (rho[0] - 1) * log1p(-p) + (rho[1] - 1) * log(p)


def negbin_update(rho, x, r):
    return rho + negbin_tau(x, r)


def gamma_tau(x, alpha):
    return [alpha, x]


def gamma_log_h(x, alpha):
    return (alpha - 1) * log(x) - lgamma(alpha)


def gamma_log_k(rho):
    return rho[0] * log(rho[1]) - lgamma(rho[0])


def gamma_log_prior(beta, rho):
    return gamma_log_k(rho) - (rho[0] + 1) * log(beta) - rho[1] / beta


def gamma_update(rho, x, alpha):
    return rho + gamma_tau(x, alpha)
