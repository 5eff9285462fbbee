import mpmath as mp

def negbin_prior(p, rho, r):
    a, b = rho
    return float(mp.power(p, a - 1) * mp.power(1 - p, b - 1) / mp.beta(a, b))

def negbin_update(rho, x, r):
    n = x + r
    return rho[0] + r, rho[1] + n

def negbin_marginal(x, rho, r):
    a, b = rho
    return float(mp.beta(a + r, b + x) / mp.beta(a, b))
