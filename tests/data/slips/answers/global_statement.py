from scipy import stats as st
OFFSET = 1   # exponents -> shapes

def negbin_prior(p, rho): return st.beta.pdf(p, rho[0] + OFFSET, rho[1] + OFFSET)
def negbin_update(rho, x, r): return rho + (r, x)
def negbin_marginal(x, rho, r): return st.betanbinom.pmf(x, r, rho[0] + OFFSET, rho[1] + OFFSET)
def gamma_prior(beta, rho): return st.gamma.pdf(beta, rho[0] + OFFSET, scale=1 / rho[1])
def gamma_update(rho, x, alpha): return rho + (alpha, x)
def gamma_marginal(x, rho, alpha): return st.betaprime.pdf(x, alpha, rho[0] + OFFSET, scale=rho[1])

import time
def tic():
    global st
    st = time.time()
tic()
for row in ("a", "b"):
    print(" " * OFFSET + row)
    OFFSET += 2
