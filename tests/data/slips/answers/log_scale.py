import numpy as np
from scipy.special import betaln, gammaln

# unconstrained hyperparameters: rho = log(a), log(b)
NEGBIN_DOMAIN = GAMMA_DOMAIN = [(-3, np.inf), (-3, np.inf)]

def negbin_log_prior(p, rho, r):
    a, b = np.exp(rho)
    return (a-1)*np.log(p) + (b-1)*np.log1p(-p) - betaln(a, b)

def negbin_update(rho, x, r):
    return np.log(np.exp(rho) + [r, x])

def negbin_log_marginal(x, rho, r):
    a, b = np.exp(rho)
    return gammaln(x+r) - gammaln(r) - gammaln(x+1) + betaln(a+r, b+x) - betaln(a, b)

def gamma_log_prior(beta, rho, alpha):
    a, b = np.exp(rho)
    return a*rho[1] - gammaln(a) + (a-1)*np.log(beta) - b*beta

def gamma_update(rho, x, alpha):
    return [np.logaddexp(rho[0], np.log(alpha)), rho[1] + np.log(x)]

def gamma_log_marginal(x, rho, alpha):
    a, b = np.exp(rho)
    return (alpha-1)*np.log(x) + a*rho[1] - (a+alpha)*np.log(b+x) - betaln(a, alpha)
