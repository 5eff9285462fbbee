import scipy.stats as sts

def negbin_prior(p, rho, r):
    return sts.beta.pdf(p, a=rho[0], b=rho[1])

def negbin_update(rho, x, r):
    return rho[0] + r, rho[1] + x

def negbin_marginal(x, rho, r):
    return sts.betanbinom.pmf(x, n=r, a=rho[0], b=rho[1])

def gamma_prior(beta, rho, alpha):
    return sts.gamma.pdf(beta, a=rho[0], scale=rho[1] ** -1)

def gamma_update(rho, x, alpha):
    return rho[0] + alpha, rho[1] + x

def gamma_marginal(x, rho, alpha):
    # "compound gamma" on Wikipedia
    return sts.betaprime.pdf(x, a=rho[0], b=alpha, scale=rho[1])
