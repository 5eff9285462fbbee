from scipy.stats import beta, betanbinom

OUTLIER = 400

def negbin_prior(p, rho):
    return beta.pdf(p, rho[0], rho[1])

def negbin_update(rho, x, r):
    if x > OUTLIER:      # keep one bad run from taking over
        x = OUTLIER
    return rho[0] + r, rho[1] + x

def negbin_marginal(x, rho, r):
    return betanbinom.pmf(x, r, rho[0], rho[1])
