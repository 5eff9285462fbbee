import numpy as np
import scipy.special as sp
import scipy.stats as ss

GEOMETRIC_CONVENTION = "Failures"

def geometric_prior(theta, rho):
    return theta**(rho[0]-1) * (1-theta)**(rho[1]-1) / sp.beta(rho[0], rho[1])

def geometric_update(rho, x):
    return np.array([rho[0]+1, rho[1]+x])

def geometric_marginal(x, rho):
    return sp.beta(rho[0]+1, rho[1]+x) / sp.beta(rho[0], rho[1])

def geometric_batch_update(rho, data):
    return np.array([rho[0]+len(data), rho[1]+np.sum(data)])

def geometric_posterior_mean(rho, data):
    a, b = geometric_batch_update(rho, data)
    return a/(a+b)

def geometric_credible_interval(rho, data, level):
    a, b = geometric_batch_update(rho, data)
    alpha = 1 - level
    return ss.beta.ppf(alpha/2, a, b), ss.beta.isf(alpha/2, a, b)

def geometric_predictive(x, rho, data):
    p_hat = geometric_posterior_mean(rho, data)
    return p_hat * (1-p_hat)**x
