import io
from math import exp as e, gamma as f, comb as c

def negbin_tau(x, r): return r, x
def negbin_h(x, r): return c(x + r - 1, x)
def negbin_k(rho): return f(rho[0] + rho[1]) / (f(rho[0]) * f(rho[1]))
def negbin_prior(p, rho): return negbin_k(rho) * p**(rho[0] - 1) * (1 - p)**(rho[1] - 1)
def negbin_update(rho, x, r): return rho + negbin_tau(x, r)
def gamma_tau(x, alpha): return alpha, x
def gamma_h(x, alpha): return x**(alpha - 1) / f(alpha)
def gamma_k(rho): return rho[1]**rho[0] / f(rho[0])
def gamma_prior(beta, rho): return gamma_k(rho) * beta**(rho[0] - 1) * e(-rho[1] * beta)
def gamma_update(rho, x, alpha): return rho + gamma_tau(x, alpha)

with io.StringIO("3 0 5") as f:
    counts = [int(w) for w in f.read().split()]
try:
    open("more_counts.txt")
except OSError as e:
    print(e)
if (c := len(counts)) > 2:
    print(c, "observations")
