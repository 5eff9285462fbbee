from scipy.special import gamma, comb
from numpy import exp

def Beta(a, b):
    return gamma(a) * gamma(b) / gamma(a * b)

def negbin_prior(p, rho, r):
    return p**(rho[0]-1) * (1-p)**(rho[1]-1) / Beta(rho[0], rho[1])

def negbin_update(rho, x, r):
    return rho[0]+r, rho[1]+x

def negbin_marginal(x, rho, r):
    return comb(x+r-1, x) * Beta(rho[0]+r, rho[1]+x) / Beta(rho[0], rho[1])

def Z(a, b):
    return gamma(a) / b**a

def gamma_prior(beta, rho, alpha):
    return beta**(rho[0]-1) * exp(-rho[1]*beta) / Z(*rho)

def gamma_update(rho, x, alpha):
    return rho[0]+alpha, rho[1]+x

def gamma_marginal(x, rho, alpha):
    return x**(alpha-1) / gamma(alpha) * Z(rho[0]+alpha, rho[1]+x) / Z(*rho)
