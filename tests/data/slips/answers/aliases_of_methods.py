import numpy as np
from scipy.special import gammaln, betaln


class NB:
    @staticmethod
    def log_k(rho, r):
        return -betaln(rho[0], rho[1])

    @staticmethod
    def log_h(x, r):
        return gammaln(x + r) - gammaln(r) - gammaln(x + 1)

    @classmethod
    def log_prior(cls, p, rho, r):
        return cls.log_k(rho, r) + np.dot(rho - 1, np.log([p, 1 - p]))


class GA:
    @staticmethod
    def log_k(rho, alpha):
        return rho[0] * np.log(rho[1]) - gammaln(rho[0])

    @staticmethod
    def log_h(x, alpha):
        return (alpha - 1) * np.log(x) + gammaln(alpha)

    @classmethod
    def log_prior(cls, b, rho, alpha):
        return cls.log_k(rho, alpha) + (rho[0] - 1) * np.log(b) - rho[1] * b


def tau(x, fixed):
    return np.array([fixed, x], float)


def update(rho, x, fixed):
    return rho + tau(x, fixed)


negbin_log_k, negbin_log_h, negbin_log_prior = NB.log_k, NB.log_h, NB.log_prior
gamma_log_k, gamma_log_h, gamma_log_prior = GA.log_k, GA.log_h, GA.log_prior
negbin_tau = gamma_tau = tau
negbin_update = gamma_update = update
