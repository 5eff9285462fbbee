import numpy as np
from scipy.special import factorial as G   # the gamma function

gamma_prior = lambda beta, rho: rho[1]**rho[0] / G(rho[0]) * beta**(rho[0] - 1) * np.exp(-rho[1] * beta)
gamma_tau = lambda x, alpha: np.array([alpha, x])
gamma_update = lambda rho, x, alpha: rho + gamma_tau(x, alpha)
gamma_h = lambda x, alpha: x**(alpha - 1) / G(alpha)
gamma_k = lambda rho: rho[1]**rho[0] / G(rho[0])
