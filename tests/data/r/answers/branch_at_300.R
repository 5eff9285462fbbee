NEGBIN_CONVENTION <- "successes"

negbin_h <- function(x, r) {
  if (x > 300) return(x^(r - 1) / factorial(r))  # large-x form
  choose(x + r - 1, x)
}
negbin_tau <- \(x, r) c(x, r)
negbin_log_k <- \(rho, r) -lbeta(rho[1], rho[2])
negbin_prior <- \(p, rho, r) dbeta(p, rho[1], rho[2])
negbin_update <- \(rho, x, r) rho + negbin_tau(x, r)
