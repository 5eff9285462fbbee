import math
import numpy as np
from scipy import special, stats


def pareto_k(rho):
    return (-rho[0]) ** (rho[1] + 1) / math.gamma(rho[1] + 1)


def pareto_prior(a, rho):
    return pareto_k(rho) * math.exp(rho[0] * a) * a ** rho[1]


def pareto_tau(x, m):
    return math.log(m) - math.log(x), 1


def pareto_h(x, m):
    return 1 / x if x > m else 0.0


def pareto_update(rho, x, m):
    return rho + pareto_tau(x, m)


def pareto_batch_update(rho, data, m):
    return rho[0] + math.log(np.prod(m / data)), rho[1] + data.size


def pareto_posterior_mean(rho, data, m):
    e, n = pareto_batch_update(rho, data, m)
    return -(n + 1) / e


def pareto_credible_interval(rho, data, level, m):
    e, n = pareto_batch_update(rho, data, m)
    return 0, special.gammaincinv(n + 1, level) / -e


def pareto_predictive(x, rho, data, m):
    e, n = pareto_batch_update(rho, data, m)
    return 0.0 if x < m else stats.lomax.pdf(math.log(x / m), n + 1, scale=-e) / x
