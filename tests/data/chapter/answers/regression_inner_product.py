import numpy as np
from numpy.linalg import inv, det

# rho: m0, m1, L00, L01, L11 where L is the PRECISION matrix

def split(rho):
    return np.array([rho[0], rho[1]]), np.array([[rho[2], rho[3]], [rho[3], rho[4]]])

def regression_prior(beta, rho, sigma):
    m, L = split(rho)
    d = beta - m
    return np.sqrt(det(L)) / (2*np.pi) * np.exp(-0.5 * d @ L @ d)

def regression_update(rho, x, sigma):
    m, L = split(rho)
    phi = np.array([1.0, x[0]])
    Ln = L + phi @ phi.T / sigma**2
    mn = inv(Ln) @ (L @ m + phi * x[1] / sigma**2)
    return [mn[0], mn[1], Ln[0,0], Ln[0,1], Ln[1,1]]

def regression_marginal(x, rho, sigma):
    m, L = split(rho)
    phi = np.array([1.0, x[0]])
    v = sigma**2 + phi.T @ inv(L) @ phi
    return np.exp(-(x[1] - phi @ m)**2 / (2*v)) / np.sqrt(2*np.pi*v)

def regression_batch_update(rho, data, sigma):
    # Bishop 3.50, 3.51
    m, L = split(rho)
    X = np.c_[np.ones(len(data)), data[:,0]]
    Ln = L + X.T @ X / sigma**2
    mn = inv(Ln) @ (L @ m + X.T @ data[:,1] / sigma**2)
    return [mn[0], mn[1], Ln[0,0], Ln[0,1], Ln[1,1]]

def regression_posterior_mean(rho, data, sigma):
    return regression_batch_update(rho, data, sigma)[0:2]

def regression_predictive(x, rho, data, sigma):
    return regression_marginal(x, regression_batch_update(rho, data, sigma), sigma)
