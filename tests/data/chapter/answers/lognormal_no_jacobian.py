import numpy as np
from scipy.stats import norm

# log x is just normal so everything carries over from lecture 6
# rho = [mu0, tau0^2]

def lognormal_log_prior(mu, rho, sigma=1.0):
    return norm.logpdf(mu, loc=rho[0], scale=np.sqrt(rho[1]))

def lognormal_update(rho, x, sigma=1.0):
    K = rho[1] / (rho[1] + sigma**2)      # Kalman gain
    return [rho[0] + K * (np.log(x) - rho[0]), (1 - K) * rho[1]]

def lognormal_log_marginal(x, rho, sigma=1.0):
    return norm.logpdf(np.log(x), loc=rho[0], scale=np.sqrt(rho[1] + sigma**2))

def lognormal_batch_update(rho, data, sigma=1.0):
    gm = np.exp(np.mean(np.log(data)))    # geometric mean
    return lognormal_update(rho, gm, sigma / np.sqrt(len(data)))

def lognormal_posterior_mean(rho, data, sigma=1.0):
    return lognormal_batch_update(rho, data, sigma)[0]

def lognormal_credible_interval(rho, data, level=0.95, sigma=1.0):
    mun, tn2 = lognormal_batch_update(rho, data, sigma)
    return mun - 1.96 * np.sqrt(tn2), mun + 1.96 * np.sqrt(tn2)

def lognormal_log_predictive(x, rho, data, sigma=1.0):
    return lognormal_log_marginal(x, lognormal_batch_update(rho, data, sigma), sigma)
