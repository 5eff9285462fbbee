import numpy as np
from scipy.special import gamma as gammafn, beta as betafn, binom

def negbin_prior(p, rho, r):
    dens = p ** (rho[0] - 1)
    dens *= (1 - p) ** (rho[1] - 1)
    dens /= betafn(rho[0], rho[1])
    return dens

def negbin_update(rho, x, r):
    return np.array(rho) + np.array((r, x))

def negbin_marginal(x, rho, r):
    return binom(r + x - 1, x) * betafn(*negbin_update(rho, x, r)) / betafn(*rho)

def gamma_prior(beta, rho, alpha):
    shape, rate = rho
    dens = rate ** shape / gammafn(shape)
    dens *= beta ** (shape - 1)
    dens *= np.exp(-rate) * beta
    return dens

def gamma_update(rho, x, alpha):
    return np.array(rho) + np.array((alpha, x))

def gamma_marginal(x, rho, alpha):
    shape, rate = rho
    return x ** (alpha - 1) * rate ** shape / (rate + x) ** (shape + alpha) / betafn(alpha, shape)
