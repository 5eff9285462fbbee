from math import exp, lgamma


def beta_function(a, b):
    return exp(lgamma(a) + lgamma(b) - lgamma(a + b))
