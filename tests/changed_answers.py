"""Short right answers, and a way to check one with some lines changed. A later line replaces an earlier one."""

from contextlib import ExitStack

import numpy as np
from msgspec.structs import replace
from support import CHAPTER, marker, names_of

from grader import Assignment
from grader.engine.choice import Examiner
from grader.engine.mistakes.tracing import trace
from grader.runtime.protocol import PythonProtocol
from grader.runtime.session import InProcess, Isolated
from grader.source import Source

NEGBIN = """
from math import *
import numpy as np
B = lambda a, b: gamma(a) * gamma(b) / gamma(a + b)
kernel = lambda p, a, b: p ** (a - 1) * (1 - p) ** (b - 1)
beta = lambda p, a, b: kernel(p, a, b) / B(a, b)
marginal = lambda x, r, a, b: comb(x + r - 1, x) * B(a + r, b + x) / B(a, b)
negbin_tau = lambda x, r: (r, x)
negbin_h = lambda x, r: comb(x + r - 1, x)
negbin_k = lambda rho: 1 / B(*rho)
negbin_prior = lambda p, rho: negbin_k(rho) * kernel(p, *rho)
negbin_update = lambda rho, x, r: rho + negbin_tau(x, r)
"""
POISSON = """
from math import *
import numpy as np
from scipy.special import gammaincinv
density = lambda lam, a, b: np.exp(a * np.log(b) - lgamma(a) + (a - 1) * np.log(lam) - b * lam)
marginal = lambda x, a, b: exp(lgamma(a + x) - lgamma(a) - lgamma(x + 1) + a * log(b) - (a + x) * log(b + 1))
interval = lambda level, a, b: gammaincinv(a, [(1 - level) / 2, (1 + level) / 2]) / b
after = lambda rho, data: rho + (sum(data), len(data))
poisson_prior = lambda lam, rho: density(lam, *rho)
poisson_update = lambda rho, x: rho + (x, 1)
poisson_marginal = lambda x, rho: marginal(x, *rho)
poisson_batch_update = lambda rho, data: after(rho, data)
poisson_posterior_mean = lambda rho, data: np.divide(*poisson_batch_update(rho, data))
poisson_credible_interval = lambda rho, data, level: interval(level, *poisson_batch_update(rho, data))
poisson_predictive = lambda x, rho, data: poisson_marginal(x, poisson_batch_update(rho, data))
"""
GAMMA = """
from math import *
density = lambda t, a, b: b**a / gamma(a) * t ** (a - 1) * exp(-b * t)
gamma_tau = lambda x, alpha: (alpha, x)
gamma_h = lambda x, alpha: x ** (alpha - 1) / gamma(alpha)
gamma_k = lambda rho: rho[1] ** rho[0] / gamma(rho[0])
gamma_prior = lambda t, rho: density(t, *rho)
gamma_update = lambda rho, x, alpha: rho + gamma_tau(x, alpha)
"""
NORMAL = """
from math import *
normal = lambda x, m, v: exp(-((x - m) ** 2) / (2 * v)) / sqrt(2 * pi * v)
normal_prior = lambda mu, rho: normal(mu, *rho)
normal_update = lambda rho, x, s: ((rho[0] * s**2 + x * rho[1]) / (rho[1] + s**2), rho[1] * s**2 / (rho[1] + s**2))
normal_marginal = lambda x, rho, s: normal(x, rho[0], rho[1] + s**2)
"""
UNIFORM = """
uniform_prior = lambda t, rho: rho[0] * rho[1] ** rho[0] / t ** (rho[0] + 1) * (t >= rho[1])
uniform_update = lambda rho, x: (rho[0] + 1, max(rho[1], x))
uniform_marginal = lambda x, rho: rho[0] / (rho[0] + 1) * rho[1] ** rho[0] / max(rho[1], x) ** (rho[0] + 1)
"""
RIGHT = {"negbin": NEGBIN, "poisson": POISSON, "gamma": GAMMA, "normal": NORMAL, "uniform": UNIFORM}

TAU = "negbin_tau = lambda x, r: "
H = "negbin_h = lambda x, r: "
K = "negbin_k = lambda rho: "
PRIOR = "negbin_prior = lambda p, rho: "
UPDATE = "negbin_update = lambda rho, x, r: "
MARGINAL = "negbin_marginal = lambda x, rho, r: "
OWN_PRIOR = PRIOR + "beta(p, *rho)"
OWN_UPDATE = UPDATE + "rho + (r, x)"
OWN_MARGINAL = MARGINAL + "marginal(x, r, *rho)"
BY_FORMULA = MARGINAL + "negbin_k(rho) * negbin_h(x, r) / negbin_k(rho + negbin_tau(x, r))"
NO_FORMULA = "del negbin_k, negbin_h, negbin_tau"
ONLY_OWN = [OWN_PRIOR, OWN_UPDATE, OWN_MARGINAL, NO_FORMULA]


@np.errstate(all="ignore")
def traced(family, changes, session=None, start=None, **settings):
    assignment = (CHAPTER if family == "poisson" else Assignment()).revised(families=[family])
    assignment = replace(assignment, cases=30, **settings)
    tools, code = marker(assignment), "\n".join([RIGHT[family] if start is None else start, *changes])
    with ExitStack() as stack:
        if session:
            sources = [Source("a.py", code)]
            worker = stack.enter_context(
                Isolated(session, PythonProtocol(), sources, {}, tools.wanted, assignment.limits)
            )
        else:
            sources, worker = [], InProcess(names_of(code), {}, tools.wanted)
        examiner = Examiner(worker, assignment, tools.pools, tools.closed_forms, can_reload=bool(session))
        examination = examiner.examine(assignment.model(family), sources)
        return examination, trace(examination.check, examination.rivals)


def in_words(tracing):
    found = [f"{root.part} {root.nature.name.lower()}: {' '.join(checks)}" for root, checks in tracing.mistakes.items()]
    return sum(tracing.points().values()), sorted(found)
