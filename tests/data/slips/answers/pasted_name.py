import math
import numpy as np

# ---------- Q1 (x = total trials) ----------
def negbin_tau(x, r):
    return np.array([r, x - r])
def negbin_h(x, r):
    return math.comb(x - 1, x - r)
def negbin_k(rho, r):
    return math.gamma(rho[0] + rho[1] + 2) / math.gamma(rho[0] + 1) / math.gamma(rho[1] + 1)
def negbin_prior(p, rho, r):
    return negbin_k(rho, r) * p ** rho[0] * (1 - p) ** rho[1]
def negbin_update(rho, x, r):
    return rho + negbin_tau(x, r)

# ---------- Q2 ----------
def gamma_tau(x, alpha):
    return np.array([alpha, x])
def gamma_h(x, alpha):
    return x ** (alpha - 1) / math.gamma(alpha)
def gamma_k(rho, alpha):
    return rho[1] ** (rho[0] + 1) / math.gamma(rho[0] + 1)
def gamma_prior(beta, rho, alpha):
    return gamma_k(rho, alpha) * beta ** rho[0] * math.exp(-rho[1] * beta)
def gamma_update(rho, x, alpha):
    return rho + negbin_tau(x, alpha)
