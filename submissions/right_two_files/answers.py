"""A folder with a helper module. rho counts earlier observations and their total."""
from math import comb, exp, gamma

from special import beta_function

negbin_tau = gamma_tau = lambda x: (1, x)
negbin_update = gamma_update = lambda rho, x: rho + (1, x)

negbin_h = lambda x, r: comb(x + r - 1, r - 1)
negbin_k = lambda rho, r: 1 / beta_function(r * rho[0] + 1, rho[1] + 1)
negbin_prior = lambda p, rho, r: negbin_k(rho, r) * p ** (r * rho[0]) * (1 - p) ** rho[1]

gamma_h = lambda x, alpha: x ** (alpha - 1) / gamma(alpha)
gamma_k = lambda rho, alpha: rho[1] ** (alpha * rho[0] + 1) / gamma(alpha * rho[0] + 1)
gamma_prior = lambda beta, rho, alpha: gamma_k(rho, alpha) * beta ** (alpha * rho[0]) * exp(-beta * rho[1])
