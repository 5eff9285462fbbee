import math

class Conjugate:
    weight = 0.5   # weight of each observation

    def update(self, rho, x, alpha):
        return [p + self.weight * t for p, t in zip(rho, self.tau(x, alpha))]

    def marginal(self, x, rho, alpha):
        return self.k(rho) * self.h(x, alpha) / self.k(self.update(rho, x, alpha))

class GammaRate(Conjugate):
    def tau(self, x, alpha):
        return alpha, x

    def h(self, x, alpha):
        return x ** (alpha - 1) / math.gamma(alpha)

    def k(self, rho):
        return rho[1] ** rho[0] / math.gamma(rho[0])

    def prior(self, beta, rho):
        return self.k(rho) * beta ** (rho[0] - 1) * math.exp(-rho[1] * beta)

_m = GammaRate()
gamma_prior, gamma_update, gamma_marginal = _m.prior, _m.update, _m.marginal
gamma_tau, gamma_h, gamma_k = _m.tau, _m.h, _m.k
