import numpy as np
import scipy.special as sp


def negbin_prior(p, rho, r):
    a, b = rho
    return p ** (a - 1) * (1 - p) ** (b - 1) / sp.beta(a, b)


def negbin_update(rho, x, r):
    return np.array([rho[0] + r, rho[1] + x])


def negbin_marginal(x, rho, r):
    a, b = rho
    logm = np.log(sp.comb(x + r - 1, x)) + sp.betaln(a + r, b + x)
    - sp.betaln(a, b)
    return np.exp(logm)


def gamma_prior(beta, rho, alpha):
    a, b = rho
    return b ** a * beta ** (a - 1) * np.exp(-b * beta) / sp.gamma(a)


def gamma_update(rho, x, alpha):
    return np.array([rho[0] + alpha, rho[1] + x])


def gamma_marginal(x, rho, alpha):
    a, b = rho
    logm = (alpha - 1) * np.log(x) + a * np.log(b) - sp.betaln(a, alpha)
    logm -= (a + alpha) * np.log(b + x)
    return np.exp(logm)
