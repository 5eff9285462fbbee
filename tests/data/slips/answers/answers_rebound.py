import numpy as np
import scipy.special as sp

def negbin_prior(p, rho):
    a, b = rho
    return p**(a - 1) * (1 - p)**(b - 1) / sp.beta(a, b)
def negbin_update(rho, x, r):
    return np.add(rho, (r, x))
def negbin_marginal(x, rho, r):
    a, b = rho
    return sp.comb(x + r - 1, x) * np.exp(sp.betaln(a + r, b + x) - sp.betaln(a, b))

def gamma_prior(lam, rho):
    a, b = rho
    return np.exp(a * np.log(b) + sp.xlogy(a - 1, lam) - b * lam - sp.gammaln(a))
def gamma_update(rho, x, alpha):
    return np.add(rho, (alpha, x))
def gamma_marginal(x, rho, alpha):
    a, b = rho
    return (x / (x + b))**alpha * (b / (x + b))**a / (x * sp.beta(alpha, a))

# numbers for the write-up
negbin_marginal = negbin_marginal(2, (3, 4), 5)
negbin_prior, gamma_prior = negbin_prior(.5, (3, 4)), gamma_prior(.5, (3, 4))
for gamma_update in [gamma_update((1, 1), x, 2) for x in (.5, 1.5)]:
    print(gamma_update)
