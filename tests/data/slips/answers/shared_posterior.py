from scipy.special import beta as B, binom

# x successes, each with probability p, before the r-th failure
def _posterior(a, b, x, r):
    return a + x, r

def negbin_prior(p, rho, r):
    a, b = rho
    return p ** (a - 1) * (1 - p) ** (b - 1) / B(a, b)

def negbin_update(rho, x, r):
    return _posterior(*rho, x, r)

def negbin_marginal(x, rho, r):
    return binom(x + r - 1, x) * B(*_posterior(*rho, x, r)) / B(*rho)
