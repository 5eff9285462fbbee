import numpy as np
from scipy import special

def const(rho):
    return rho[1] ** rho[0] / special.gamma(rho[0])

def gamma_prior(beta, rho, alpha):
    return const(rho) * beta ** (rho[0] - 1) * np.exp(-rho[1] * beta)

def gamma_update(rho, x, alpha):
    rho[0] += alpha
    rho[1] += x
    return rho

def gamma_marginal(x, rho, alpha):
    post = gamma_update(rho, x, alpha)
    base = x ** (alpha - 1) / special.gamma(alpha)
    return base * const(rho) / const(post)

def negbin_prior(p, rho, r):
    return p ** (rho[0] - 1) * (1 - p) ** (rho[1] - 1) / special.beta(*rho)

def negbin_update(rho, x, r):
    rho[0] += r
    rho[1] += x
    return rho

def negbin_marginal(x, rho, r):
    before = special.beta(*rho)
    after = special.beta(*negbin_update(rho, x, r))
    return special.comb(x + r - 1, x) * after / before
