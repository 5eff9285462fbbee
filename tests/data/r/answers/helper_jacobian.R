GAMMA_CONVENTION <- "scale"

dinvgamma <- function(t, a, b) dgamma(1 / t, a, b) / t

gamma_prior <- function(theta, rho, alpha) dinvgamma(theta, rho[1], rho[2])
gamma_update <- function(rho, x, alpha) rho + c(alpha, x)
gamma_tau <- function(x, alpha) c(alpha, x)
gamma_h <- function(x, alpha) x^(alpha - 1) / gamma(alpha)
gamma_k <- function(rho, alpha) rho[2]^rho[1] / gamma(rho[1])
