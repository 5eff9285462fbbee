import numpy as np
from scipy import stats
MULTINOMIAL_DOMAIN = [(0, 1), (0, 1), (0, float("inf"))]


def alphas(rho):
    u, v, size = rho
    return size * np.array([u, (1 - u) * v, (1 - u) * (1 - v)])


def sticks(a):
    return a[0] / a.sum(), a[1] / (a[1] + a[2]), a.sum()


def multinomial_prior(p, rho):
    return stats.dirichlet.pdf(p[:2], alphas(rho))


def multinomial_update(rho, x, n):
    return sticks(alphas(rho) + x)


def multinomial_marginal(x, rho, n):
    a = alphas(rho)
    return stats.betabinom.pmf(x[0], n, a[0], a[1] + a[2]) * stats.betabinom.pmf(x[1], n - x[0], a[1], a[2])


def multinomial_batch_update(rho, data, n):
    return sticks(alphas(rho) + [sum(column) for column in zip(*data)])


def multinomial_posterior_mean(rho, data, n):
    post = multinomial_batch_update(rho, data, n)
    return list(alphas(post) / post[2])


def multinomial_predictive(x, rho, data, n):
    return multinomial_marginal(x, multinomial_batch_update(rho, data, n), n)
