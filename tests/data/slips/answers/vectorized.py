import numpy as np
from functools import lru_cache
from math import gamma, exp, comb

@np.vectorize
def negbin_prior(p, a, b):
    return gamma(a + b) / gamma(a) / gamma(b) * p**(a - 1) * (1 - p)**(b - 1)
@lru_cache(None)
def negbin_k(a, b): return gamma(a + b) / gamma(a) / gamma(b)
@lru_cache(None)
def negbin_h(r, x): return comb(x + r - 1, x)
def negbin_tau(r, x): return r, x
def negbin_update(a, b, r, x): return a + r, b + x

@np.vectorize
def gamma_prior(beta, a, b):
    return gamma_k(a, b) * beta**(a - 1) * exp(-b * beta)
@lru_cache(None)
def gamma_k(a, b): return b**a / gamma(a)
@np.vectorize
def gamma_h(alpha, x): return x**(alpha - 1) / gamma(alpha)
def gamma_tau(alpha, x): return alpha, x
def gamma_update(a, b, alpha, x): return a + alpha, b + x
