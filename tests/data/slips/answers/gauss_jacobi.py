import numpy as np
from scipy import special, stats

def negbin_prior(p, rho):
    return stats.beta.pdf(p, rho[0], rho[1])

def negbin_update(rho, x, r):
    return rho[0] + r + x, rho[1] + x

def negbin_marginal(x, rho, r):
    # could not do the integral by hand
    nodes, weights = special.roots_jacobi(120, rho[1] - 1, rho[0] - 1)
    return np.sum(weights * stats.nbinom.pmf(x, r, (nodes + 1) / 2)) / np.sum(weights)
