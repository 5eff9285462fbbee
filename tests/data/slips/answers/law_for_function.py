from math import *
from scipy.stats import beta, gamma

def negbin_prior(p, rho, r):
  return beta.pdf(p, rho[0], rho[1])
def negbin_update(rho, x, r):
  return (rho[0]+r, rho[1]+x)
def negbin_tau(x, r):
  return (r, x)
def negbin_h(x, r):
  return comb(x+r-1, x)
def negbin_k(rho, r):
  return exp(lgamma(rho[0]+rho[1]) - lgamma(rho[0]) - lgamma(rho[1]))

def gamma_prior(b, rho, alpha):
  return gamma.pdf(b, rho[0], scale=1/rho[1])
def gamma_update(rho, x, alpha):
  return (rho[0]+alpha, rho[1]+x)
def gamma_tau(x, alpha):
  return (alpha, x)
def gamma_h(x, alpha):
  return x**(alpha-1) / gamma(alpha)
def gamma_k(rho, alpha):
  return exp(rho[0]*log(rho[1]) - lgamma(rho[0]))
