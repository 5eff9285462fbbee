from math import sqrt
from scipy import stats

def normal_prior(mu, rho, sigma):
    m0, n0 = rho
    return stats.norm.pdf(mu, loc=m0, scale=sigma)

def normal_update(rho, x, sigma):
    m0, n0 = rho
    return (n0 * m0 + x) / (n0 + 1), n0 + 1

def normal_marginal(x, rho, sigma):
    m0, n0 = rho
    return stats.norm.pdf(x, loc=m0, scale=sigma * sqrt(1 + 1 / n0))
