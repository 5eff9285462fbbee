import numpy as np
from math import comb, gamma as Gam

NEGBIN_CONVENTION = 'trials'
GAMMA_CONVENTION = 'rate'

def negbin_h(x, r):    return comb(x-1, r-1)
def negbin_tau(x, r):  return np.array([r, x])
def negbin_k(rho):     return Gam(rho.sum())/Gam(rho[0])/Gam(rho[1])
def negbin_prior(p, rho):     return negbin_k(rho) * p**(rho[0]-1) * (1-p)**(rho[1]-1)
def negbin_update(rho, x, r): return rho + negbin_tau(x, r)

def gamma_h(x, a):     return x**(a-1)/Gam(a)
def gamma_tau(x, a):   return np.array([a, x])
def gamma_k(rho):      return rho[1]**rho[0]/Gam(rho[0])
def gamma_prior(b, rho):      return gamma_k(rho) * b**(rho[0]-1) * np.exp(-b*rho[1])
def gamma_update(rho, x, a):  return rho + gamma_tau(x, a)
