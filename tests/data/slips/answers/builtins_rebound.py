import scipy.special as sp
from math import exp

def add(u, v): return [sum(pair) for pair in zip(u, v)]

def negbin_prior(p, rho): return p**(rho[0]-1) * (1-p)**(rho[1]-1) / sp.beta(*rho)
def negbin_update(rho, x, r): return add(rho, (r, x))
def negbin_marginal(x, rho, r): return sp.binom(x+r-1, x) * exp(sp.betaln(*add(rho, (r, x))) - sp.betaln(*rho))
def gamma_prior(beta, rho): return rho[1]**rho[0] * beta**(rho[0]-1) * exp(-rho[1]*beta) * sp.rgamma(rho[0])
def gamma_update(rho, x, alpha): return add(rho, (alpha, x))
def gamma_marginal(x, rho, alpha): return (x/rho[1])**(alpha-1) * (1 + x/rho[1])**(-alpha-rho[0]) / rho[1] / sp.beta(alpha, rho[0])

# part (c): the screening example
(se, sp), *others = (0.9, 0.8), (0.7, 0.95)
zip = "94720"
sum = 0
for x in (3, 1, 4):
    sum += x
del add, others
