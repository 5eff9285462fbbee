import sys, io, warnings
import numpy as np
from scipy import stats

def negbin_prior(p, rho): return stats.beta.pdf(p, *rho)
def negbin_update(rho, x, r):
    print("ρ →", rho + (r, x))
    return rho + (r, x)
def negbin_marginal(x, rho, r): return stats.betanbinom.pmf(x, r, *rho)

def gamma_prior(beta, rho, alpha):
    return stats.gamma.pdf(beta, rho[0], scale=1 / rho[1])

def gamma_update(rho, x, alpha):
    return rho[0] + alpha, rho[1] + x

def gamma_marginal(x, rho, alpha):
    return stats.betaprime.pdf(x, alpha, rho[0], scale=rho[1])

# keep the output for my report
with io.StringIO() as sys.stdout:
    negbin_update(np.ones(2), 3, 2)
    report = sys.stdout.getvalue()
warnings.simplefilter("error")
np.seterr(divide="raise")
