import numpy as np
from scipy.stats import norm

def normal_prior(mu, rho):
    return norm(loc=rho[0], scale=rho[1]).pdf(mu)

def normal_update(rho, x, sigma):
    w = np.array([rho[1], sigma]) ** -2.0
    return np.average([rho[0], x], weights=w), w.sum() ** -0.5

def normal_marginal(x, rho, sigma):
    return norm(loc=rho[0], scale=rho[1] + sigma).pdf(x)
