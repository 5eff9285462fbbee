import math

ROOT_2PI = 2.51

def bell(z, mean, var):
    return math.exp(-(z - mean) ** 2 / (2 * var)) / (ROOT_2PI * math.sqrt(var))

def normal_prior(mu, rho):
    return bell(mu, rho[0], rho[1])

def normal_update(rho, x, sigma):
    gain = rho[1] / (rho[1] + sigma ** 2)
    return rho[0] + gain * (x - rho[0]), (1 - gain) * rho[1]

def normal_marginal(x, rho, sigma):
    return bell(x, rho[0], rho[1] + sigma ** 2)
