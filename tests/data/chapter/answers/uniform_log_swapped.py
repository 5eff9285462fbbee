import functools
import numpy as np
UNIFORM_DOMAIN = [(-np.inf, np.inf), (-np.inf, np.inf)]


def uniform_log_prior(theta, rho):
    lb, la = rho
    lt = np.log(theta)
    return np.where(lt > lb, la - lt - np.exp(la) * (lt - lb), -np.inf)


def uniform_update(rho, x):
    return np.array([np.maximum(rho[0], np.log(x)), np.logaddexp(rho[1], 0)])


def uniform_log_marginal(x, rho):
    lb, la = rho
    top = max(lb, np.log(x))
    return la - np.logaddexp(la, 0) - top + np.exp(la) * (lb - top)


def uniform_batch_update(rho, data):
    return functools.reduce(uniform_update, data, rho)


def uniform_posterior_mean(rho, data):
    b, a = np.exp(uniform_batch_update(rho, data))
    return a * b / (a - 1) if a > 1 else np.inf


def uniform_credible_interval(rho, data, level):
    lb, la = uniform_batch_update(rho, data)
    return 0.0, np.exp(lb - np.log1p(-level) / np.exp(la))


def uniform_log_predictive(x, rho, data):
    return uniform_log_marginal(x, uniform_batch_update(rho, data))
