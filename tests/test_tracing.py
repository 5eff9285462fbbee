"""Each row changes a right answer, and gives the mark and the mistakes that a teaching assistant would find.

A mistake is written as its part, its nature and the checks that it has a share in. The rows are quick, since mutation
testing runs them thousands of times.
"""

import numpy as np
import pytest
from msgspec.structs import replace
from support import CHAPTER, marker, names_of

from grader import Assignment
from grader.engine.choice import Examiner
from grader.engine.mistakes.tracing import trace
from grader.runtime.session import InProcess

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
ALL = "normalization conjugacy marginal"

IN_NEGBIN = [
    ([], 10, ""),
    # τ and the update.
    ([TAU + "(r, x + 1)"], 4.5, "tau value: conjugacy marginal"),
    ([TAU + "(r, x + 1)", UPDATE + "rho + (r, x + 1)"], 4.5, "tau value: conjugacy marginal"),
    ([TAU + "(r, x + 1)", OWN_UPDATE], 7, "tau value: marginal"),
    ([UPDATE + "rho + (r, x + 1)"], 6, "update value: conjugacy"),
    ([TAU + "(r, x + 1)", UPDATE + "rho + (1, x)"], 3, "tau value: marginal; update value: conjugacy"),
    ([UPDATE + "rho + (1, x)", TAU + "negbin_update(np.zeros(2), x, r)"], 4.5, "update value: conjugacy marginal"),
    ([TAU + "(r, min(x, 500))"], 6, "tau value: conjugacy"),
    ([TAU + "(r, x if x != 7 else 8)"], 4.5, "tau value: conjugacy marginal"),
    ([TAU + "(r, x if x != 7 else 8)", OWN_UPDATE], 7, "tau value: marginal"),
    # h, k and the prior's constant.
    ([H + "1"], 7, "h value: marginal"),
    ([H + "comb(x + r - 1, x) * r"], 7, "h value: marginal"),
    ([H + "comb(x + r - 1, x) if x != 7 else 1"], 7, "h value: marginal"),
    ([H + "1", TAU + "(r, x + 1)"], 3, "tau value: conjugacy marginal; h value: marginal"),
    ([K + "B(*rho)"], 5.5, "k constant: normalization marginal"),
    ([K + "2 / B(*rho)"], 7, "k constant: normalization"),
    ([K + "B(*rho)", H + "1"], 4, "k constant: normalization marginal; h value: marginal"),
    ([K + "B(*rho)", OWN_PRIOR], 7, "k value: marginal"),
    ([K + "1 / B(*rho) if rho[1] < 9 else 1", OWN_PRIOR], 7, "k value: marginal"),
    ([PRIOR + "kernel(p, *rho)"], 7, "prior constant: normalization"),
    ([PRIOR + "kernel(p, *rho)", K + "B(*rho)"], 4, "prior constant: normalization; k value: marginal"),
    ([PRIOR + "kernel(p, *rho)", H + "1"], 4, "prior constant: normalization; h value: marginal"),
    ([K + "B(*rho)", PRIOR + "B(*rho) * kernel(p, *rho)"], 5.5, "k constant: normalization marginal"),
    # A marginal of one's own.
    ([*ONLY_OWN], 10, ""),
    ([*ONLY_OWN, MARGINAL + "marginal(x, r, *rho[::-1])"], 7, "marginal value: marginal"),
    ([BY_FORMULA, H + "1"], 7, "h value: marginal"),
    ([BY_FORMULA, TAU + "(r, x + 1)"], 4.5, "tau value: conjugacy marginal"),
    ([BY_FORMULA, K + "B(*rho)"], 5.5, "k constant: normalization marginal"),
    ([OWN_MARGINAL, H + "1"], 7, "h value: marginal"),
    ([OWN_MARGINAL, OWN_UPDATE, TAU + "(x, 1)", K + "B(*rho)", OWN_PRIOR], 7, "k value: marginal"),
    ([MARGINAL + "0.5", H + "1"], 7, "h value: marginal; marginal value: marginal"),
    (
        [*ONLY_OWN, PRIOR + "kernel(p, *rho)", MARGINAL + "comb(x + r - 1, x) * B(rho[0] + r, rho[1] + x)"],
        5.5,
        "prior constant: normalization marginal",
    ),
    (
        [*ONLY_OWN, PRIOR + "kernel(p, *rho)", MARGINAL + "0.5"],
        4,
        "prior constant: normalization; marginal value: marginal",
    ),
    (
        [*ONLY_OWN, UPDATE + "rho + (1, x)", MARGINAL + "comb(x + r - 1, x) * B(rho[0] + 1, rho[1] + x) / B(*rho)"],
        4.5,
        "update value: conjugacy marginal",
    ),
    (
        [*ONLY_OWN, UPDATE + "rho + (1, x)", MARGINAL + "B(rho[0] + 1, rho[1] + x) / B(*rho)"],
        3,
        "update value: conjugacy; marginal value: marginal",
    ),
    (
        [
            *ONLY_OWN,
            PRIOR + "kernel(p, *rho) * B(*rho)",
            MARGINAL + "comb(x + r - 1, x) * B(*rho) / B(rho[0] + r, rho[1] + x)",
        ],
        5.5,
        "prior constant: normalization marginal",
    ),
    # The prior is itself the mistake.
    ([PRIOR + "negbin_k(rho) * kernel(p, *rho + 1)"], 5.5, "k constant: normalization marginal"),
    ([PRIOR + "beta(p, *rho + 1)"], 7, "k value: marginal"),
    ([PRIOR + "beta(p, rho[0], 2 * rho[1])"], 4.5, "prior shape: conjugacy marginal"),
    ([PRIOR + "beta(p, rho[0], 1 / rho[1])", H + "1"], 3, "prior shape: conjugacy marginal; h value: marginal"),
    ([PRIOR + "beta(p, 2, 3)"], 3, f"prior shape: {ALL}"),
    ([PRIOR + "-beta(p, *rho)"], 3, f"prior shape: {ALL}"),
    ([PRIOR + "beta(p, 2, 3)", H + "1"], 1.5, f"prior shape: {ALL}; h value: marginal"),
    ([PRIOR + "beta(p, 2, 3)", UPDATE + "rho + (1, x)"], 1.5, f"prior shape: {ALL}; update value: conjugacy"),
    (
        [
            *ONLY_OWN,
            PRIOR + "rho[0] * rho[1] * p ** (rho[0] - 1) * (1 - p ** rho[0]) ** (rho[1] - 1)",
            MARGINAL + "1",
            UPDATE + "rho * (r, x + 1)",
        ],
        1.5,
        f"prior not_conjugate: {ALL}",
    ),
    # Declarations.
    (["NEGBIN_DOMAIN = [(-1, inf), (-1, inf)]"], 7, "domain declaration: normalization"),
    (["NEGBIN_DOMAIN = [(0, 5), (0, 5)]"], 6, "domain declaration: conjugacy"),
    (["NEGBIN_DOMAIN = [(-9, -1), (-9, -1)]"], 3, f"domain declaration: {ALL}"),
    (["NEGBIN_DOMAIN = [(0, 5), (0, 5)]", UPDATE + "rho + (1, x)"], 6, "update value: conjugacy"),
    (["NEGBIN_CONVENTION = 'trials'"], 4.5, "convention declaration: conjugacy marginal"),
    (["NEGBIN_CONVENTION = 'failures'", TAU + "(x, r)"], 4.5, "tau value: conjugacy marginal"),
    ([TAU + "(r, x - r)", H + "comb(x - 1, r - 1)"], 10, ""),
    ([TAU + "(r, x - r)", H + "1"], 7, "h value: marginal"),
    # A function that gives no value.
    ([TAU + "(r, y)"], 4.5, "tau undefined: conjugacy marginal"),
    ([TAU + "1 / 0"], 4.5, "tau raises: conjugacy marginal"),
    ([TAU + "'r, x'"], 4.5, "tau raises: conjugacy marginal"),
    ([K + "1 / Beta(*rho)"], 3, f"k undefined: {ALL}"),
    ([K + "1 / B(rho)"], 3, f"k raises: {ALL}"),
    ([PRIOR + "Beta(p, *rho)", H + "1"], 1.5, f"prior undefined: {ALL}; h value: marginal"),
    ([H + "__import__('pymcq').comb(x, r)"], 7, "h absent_package: marginal"),
    ([H + "__import__('scipi').comb(x, r)"], 7, "h raises: marginal"),
    (["del negbin_h"], 7, ""),
    (["del negbin_h", TAU + "(r, x + 1)"], 3, "tau value: conjugacy marginal"),
    (["def negbin_tau(x, r): raise NotImplementedError"], 3, "tau unfinished: conjugacy"),
    (["def B(a, b): raise NotImplementedError"], 0, f"k unfinished: {ALL}"),
    (["def negbin_h(x, r):\n    y = comb(x + r - 1, x)"], 7, "h raises: marginal"),
]

BATCH = "poisson_batch_update = lambda rho, data: "
MEAN = "poisson_posterior_mean = lambda rho, data: "
PREDICTIVE = "poisson_predictive = lambda x, rho, data: "
IN_TURN = (
    "def poisson_batch_update(rho, data):\n    for x in data:\n        rho = poisson_update(rho, x)\n    return rho"
)
POSTERIOR = "batch mean interval predictive"
FORMULA = [
    "del poisson_marginal",
    "poisson_tau = lambda x: (x, 1)",
    "poisson_k = lambda rho: exp(rho[0] * log(rho[1]) - lgamma(rho[0]))",
    "poisson_h = lambda x: 1 / factorial(x)",
    "formula = lambda x, rho: poisson_k(rho) * poisson_h(x) / poisson_k(rho + poisson_tau(x))",
    PREDICTIVE + "formula(x, poisson_batch_update(rho, data))",
]
AS_SCALE = "poisson_prior = lambda lam, rho: density(lam, rho[0], 1 / rho[1])"
CONSTANT = "poisson_prior = lambda lam, rho: density(lam, 2, 1)"
EVERY = f"{ALL} {POSTERIOR}"

IN_POISSON = [
    ([], 14, ""),
    ([BATCH + "rho + (sum(data), 1)"], 11.5, f"batch_update value: {POSTERIOR}"),
    ([BATCH + "after(rho, data[:30])"], 11.5, f"batch_update value: {POSTERIOR}"),
    ([IN_TURN, "poisson_update = lambda rho, x: rho + (x, 2)"], 8, f"update value: conjugacy {POSTERIOR}"),
    ([MEAN + "np.mean(data) + 0 * rho[0]"], 13, "posterior_mean value: mean"),
    (
        [BATCH + "rho + (sum(data), 1)", MEAN + "np.prod(poisson_batch_update(rho, data))"],
        11,
        "batch_update value: batch interval predictive; posterior_mean value: mean",
    ),
    (
        ["poisson_marginal = lambda x, rho: marginal(x, rho[0], 1 / rho[1])"],
        10.5,
        "marginal value: marginal predictive",
    ),
    (
        ["poisson_marginal = lambda x, rho: marginal(x, rho[0], 1 / rho[1])", PREDICTIVE + "0.5"],
        10,
        "marginal value: marginal; predictive value: predictive",
    ),
    ([*FORMULA, "poisson_h = lambda x: 1"], 10.5, "h value: marginal predictive"),
    ([BATCH + "after(rho, xs)"], 11.5, f"batch_update undefined: {POSTERIOR}"),
    ([MEAN + "1 / 0"], 13, "posterior_mean raises: mean"),
    (["poisson_batch_update = None"], 10, "batch_update unfinished: mean interval predictive"),
    ([AS_SCALE], 6.5, f"prior shape: conjugacy marginal {POSTERIOR}"),
    ([AS_SCALE, MEAN + "1.0"], 6, f"prior shape: conjugacy marginal {POSTERIOR}; posterior_mean value: mean"),
    ([CONSTANT], 5, f"prior shape: {EVERY}"),
    ([CONSTANT, MEAN + "1.0"], 4.5, f"prior shape: {EVERY}; posterior_mean value: mean"),
    ([CONSTANT, BATCH + "rho + (sum(data), 1)"], 4.5, f"prior shape: {EVERY}; batch_update value: {POSTERIOR}"),
]

GAMMA_PRIOR = "gamma_prior = lambda t, rho: "
IN_OTHERS = [
    ("gamma", [GAMMA_PRIOR + "density(1 / t, *rho) / t**2"], 10, ""),
    ("gamma", [GAMMA_PRIOR + "density(t, rho[0], 1 / rho[1])"], 4.5, "prior shape: conjugacy marginal"),
    ("gamma", ["GAMMA_CONVENTION = 'scale'"], 4.5, "convention declaration: conjugacy marginal"),
    ("gamma", ["gamma_tau = lambda x, alpha: (1, x)"], 4.5, "tau value: conjugacy marginal"),
    (
        "gamma",
        [GAMMA_PRIOR + "density(1 / t, *rho) / t**2", "gamma_tau = lambda x, alpha: (1, x)"],
        4.5,
        "tau value: conjugacy marginal",
    ),
    ("normal", [], 10, ""),
    (
        "normal",
        ["normal_prior = lambda mu, rho: normal(mu, rho[0], rho[1] ** 2)"],
        4.5,
        "prior shape: conjugacy marginal",
    ),
    ("uniform", [], 10, ""),
    ("uniform", ["uniform_update = lambda rho, x: (rho[0] + 1, rho[1] + x)"], 6, "update value: conjugacy"),
    ("uniform", ["uniform_marginal = lambda x, rho: 1 / max(x, rho[1])"], 7, "marginal value: marginal"),
    (
        "uniform",
        [
            "uniform_update = lambda rho, x: (rho[0] + 2, max(rho[1], x))",
            "uniform_marginal = lambda x, rho: (lambda a, b: a / (a + 2) * b**a / max(b, x) ** (a + 2))(*rho)",
        ],
        4.5,
        "update value: conjugacy marginal",
    ),
]
ROWS = [*(("negbin", *row) for row in IN_NEGBIN), *(("poisson", *row) for row in IN_POISSON), *IN_OTHERS]


@np.errstate(all="ignore")
def traced(family, changes):
    assignment = replace((CHAPTER if family == "poisson" else Assignment()).revised(families=[family]), cases=30)
    tools = marker(assignment)
    session = InProcess(names_of("\n".join([RIGHT[family], *changes])), {}, tools.wanted)
    examiner = Examiner(session, assignment, tools.pools, tools.closed_forms, can_reload=False)
    examination = examiner.examine(assignment.model(family), [])
    return trace(examination.check, examination.rivals)


@pytest.mark.parametrize(("family", "changes", "mark", "mistakes"), ROWS)
def test_the_mark_and_the_mistakes(family, changes, mark, mistakes):
    tracing = traced(family, changes)
    found = [f"{root.part} {root.nature.name.lower()}: {' '.join(checks)}" for root, checks in tracing.mistakes.items()]
    assert (sum(tracing.points().values()), sorted(found)) == (mark, sorted(filter(None, mistakes.split("; ")))), (
        changes
    )
