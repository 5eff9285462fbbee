import math
from scipy import special

def negbin_prior(p, rho, r):
    kernel = p ** (rho[0] - 1) * (1 - p) ** (rho[1] - 1)
    return kernel * special.beta(rho[0], rho[1])

def negbin_update(rho, x, r):
    new = rho.copy()
    new[0] += r
    new[1] = x
    return new

def negbin_tau(x, r):
    return (r, x)

def negbin_h(x, r):
    return math.perm(x + r - 1, x)

def negbin_k(rho, r):
    return 1 / special.beta(rho[0], rho[1])

def gamma_prior(beta, rho, alpha):
    kernel = beta ** (rho[0] - 1) * math.exp(-rho[1] * beta)
    return kernel * gamma_k(rho, alpha)

def gamma_update(rho, x, alpha):
    new = rho.copy()
    new[0] += alpha
    new[1] += x
    return new

def gamma_tau(x, alpha):
    return (alpha, x)

def gamma_h(x, alpha):
    return x ** (alpha - 1) / math.gamma(alpha)

def gamma_k(rho, alpha):
    return rho[1] ** rho[0] / math.gamma(rho[0])
