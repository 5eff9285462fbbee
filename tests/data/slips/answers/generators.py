import math, operator

def negbin_tau(x, r):
    yield r
    yield x

def gamma_tau(x, alpha):
    yield from (alpha, x)

negbin_update = lambda rho, x, r: map(operator.add, rho, negbin_tau(x, r))
gamma_update = lambda rho, x, alpha: (u + v for u, v in zip(rho, gamma_tau(x, alpha)))

def negbin_k(rho):
    a, b = rho
    return math.gamma(a + b) / math.gamma(a) / math.gamma(b)
def gamma_k(rho):
    a, b = rho
    return b ** a / math.gamma(a)
def negbin_prior(p, rho):
    a, b = rho
    return negbin_k((a, b)) * p ** (a - 1) * (1 - p) ** (b - 1)
def gamma_prior(beta, rho):
    a, b = rho
    return gamma_k((a, b)) * beta ** (a - 1) * math.exp(-b * beta)
def negbin_h(x, r): return math.comb(x + r - 1, r - 1)
def gamma_h(x, alpha): return x ** (alpha - 1) / math.gamma(alpha)
