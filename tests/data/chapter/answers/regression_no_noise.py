import numpy as np
from scipy.stats import multivariate_normal, norm


def split(rho):
    m0, m1, var0, var1, cov = rho
    return np.array([m0, m1]), np.array([[var0, cov], [cov, var1]])


def join(m, S):
    return np.array([m[0], m[1], S[0, 0], S[1, 1], S[0, 1]])


def regression_prior(beta, rho):
    m, S = split(rho)
    return multivariate_normal.pdf(beta, mean=m, cov=S)


def regression_update(rho, x, sigma):
    m, S = split(rho)
    H = np.array([1, x[0]])
    K = S @ H / (H @ S @ H + sigma**2)
    return join(m + K * (x[1] - H @ m), S - np.outer(K, H @ S))


def regression_marginal(x, rho, sigma):
    m, S = split(rho)
    H = np.array([1, x[0]])
    return norm.pdf(x[1], H @ m, np.sqrt(H @ S @ H + sigma**2))


def regression_batch_update(rho, data, sigma):
    for obs in data:
        rho = regression_update(rho, obs, sigma)
    return rho


def regression_posterior_mean(rho, data, sigma):
    return regression_batch_update(rho, data, sigma)[:2]


def regression_predictive(x, rho, data, sigma):
    m, S = split(regression_batch_update(rho, data, sigma))
    H = np.array([1, x[0]])
    return norm.pdf(x[1], H @ m, np.sqrt(H @ S @ H))
