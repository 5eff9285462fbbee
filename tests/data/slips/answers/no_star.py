from math import gamma, exp, comb

# Parte (a)
def negbin_prior(p, rho, r):
    a = rho[0]; b = rho[1]
    cte = gamma(a+b)/(gamma(a)*gamma(b))
    return cte * p**(a-1)(1-p)**(b-1)

def negbin_update(rho, x, r):
    a = rho[0]; b = rho[1]
    return (a+r, b+x)

def negbin_marginal(x, rho, r):
    a = rho[0]; b = rho[1]
    return comb(x+r-1, x) * gamma(a+b)/(gamma(a)*gamma(b)) * gamma(a+r)*gamma(b+x)/gamma(a+b+r+x)

# Parte (b)
def gamma_prior(beta, rho, alpha):
    a = rho[0]; b = rho[1]
    return b**a/gamma(a) * beta**(a-1) * exp(-b*beta)

def gamma_update(rho, x, alpha):
    a = rho[0]; b = rho[1]
    return (a+alpha, b+x)

def gamma_marginal(x, rho, alpha):
    a = rho[0]; b = rho[1]
    cte = gamma(a+alpha) / gamma(a)*gamma(alpha)
    return cte * b**a * x**(alpha-1) / (b+x)**(a+alpha)
