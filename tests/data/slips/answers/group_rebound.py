from types import SimpleNamespace as NS
from scipy import stats

negbin = NS(
    prior=lambda p, rho: stats.beta.pdf(p, *rho),
    update=lambda rho, x, r: rho + [r, x],
    marginal=lambda x, rho, r: stats.betanbinom.pmf(x, r, *rho))
gamma = NS(
    prior=lambda beta, rho: stats.gamma.pdf(beta * rho[1], rho[0]) * rho[1],
    update=lambda rho, x, alpha: rho + [alpha, x],
    marginal=lambda x, rho, alpha: stats.betaprime.pdf(x / rho[1], alpha, rho[0]) / rho[1])

# extra: a credible interval at level gamma
gamma = 0.95
print(stats.beta(5, 9).interval(gamma))
