from scipy import stats

class negbin:
    def prior(p, rho): return stats.beta.pdf(p, *rho)
    def plot(rho)
        plt.plot(grid, negbin.prior(grid, rho))
    def update(rho, x, r): return rho + (r, x)
    def marginal(x, rho, r): return stats.betanbinom.pmf(x, r, *rho)

class gamma:
    def prior(beta, rho): return stats.gamma.pdf(beta, rho[0], scale=1 / rho[1])
    def update(rho, x, alpha): return rho + (alpha, x)
    def marginal(x, rho, alpha): return stats.betaprime.pdf(x, alpha, rho[0], scale=rho[1])
