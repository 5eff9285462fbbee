from scipy.special import beta as B, comb, gamma
import numpy as np

NEGBIN_CONVENTION = "failures"

def negbin_prior(p, rho, r):
    a, b = rho
    return p ** (a - 1) * (1 - p) ** (b - 1) / B(a, b)

def negbin_update(rho, x, r):
    a, b = rho
    # posterior ~ p^(a+r-1) (1-p)^(b+x-1)
    return a + r - 1, b + x - 1

def negbin_marginal(x, rho, r):
    a, b = rho
    return comb(x + r - 1, x) * B(a, b) / B(a + r, b + x)

def gamma_prior(l, rho, alpha):
    a, b = rho
    return b * (b * l) ** (a - 1) * np.exp(-b * l) / gamma(a)

def gamma_update(rho, x, alpha):
    a, b = rho
    return a + alpha, b + x

def gamma_marginal(x, rho, alpha):
    a, b = rho
    return (x / b) ** (alpha - 1) / (1 + x / b) ** (a + alpha) / (b * B(a, alpha))
