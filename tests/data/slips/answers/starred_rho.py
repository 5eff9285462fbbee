from math import comb, gamma as G, exp

def negbin_k(*rho, r=None):
    a, b = rho
    return G(a + b) / G(a) / G(b)
def negbin_prior(p, *rho, r=None):
    return negbin_k(*rho) * p**(rho[0] - 1) * (1 - p)**(rho[1] - 1)
def negbin_update(x, *rho, r):
    return rho[0] + r, rho[1] + x
def negbin_tau(x, *, r): return r, x
def negbin_h(x, *, r): return comb(x + r - 1, x)

def gamma_k(*rho, alpha=None):
    a, b = rho
    return b**a / G(a)
def gamma_prior(beta, *rho, alpha=None):
    return gamma_k(*rho) * beta**(rho[0] - 1) * exp(-rho[1] * beta)
def gamma_update(x, *rho, alpha):
    return rho[0] + alpha, rho[1] + x
def gamma_tau(x, *, alpha): return alpha, x
def gamma_h(x, *, alpha): return x**(alpha - 1) / G(alpha)
