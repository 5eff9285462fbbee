import math
from scipy import optimize
UNIFORM_DOMAIN = ((-math.inf, -1), (0, math.inf))


def uniform_prior(theta, rho):
    power, c = rho
    if c * theta <= 1:
        return 0
    return -(power + 1) * c * (c * theta) ** power


def uniform_update(rho, x):
    rho[0] -= 1
    rho[1] = min(rho[1], 1 / x)
    return rho


def uniform_marginal(x, rho):
    power, c = rho
    return (power + 1) / power * c * max(1.0, c * x) ** power


def uniform_batch_update(rho, data):
    return rho[0] - len(data), min(rho[1], 1 / max(data))


def uniform_posterior_mean(rho, data):
    power, c = uniform_batch_update(rho, data)
    return (power + 1) / (power + 2) / c


def uniform_credible_interval(rho, data, level):
    power, c = uniform_batch_update(rho, data)
    def quantile(q):
        return math.exp(optimize.brentq(lambda u: 1 - math.exp((power + 1) * u) - q, 0, 100)) / c
    return quantile((1 - level) / 2), quantile((1 + level) / 2)


def uniform_predictive(x, rho, data):
    return uniform_marginal(x, uniform_batch_update(rho, data))
