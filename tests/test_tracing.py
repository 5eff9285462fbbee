"""Each row changes a right answer, and gives the mark and the mistakes that a teaching assistant would find.

A mistake is written as its part, its nature and the checks that it has a share in. The rows are quick, since mutation
testing runs them thousands of times.
"""

import numpy as np
import pytest
from changed_answers import (
    BY_FORMULA,
    MARGINAL,
    NEGBIN,
    ONLY_OWN,
    OWN_MARGINAL,
    OWN_PRIOR,
    OWN_UPDATE,
    PRIOR,
    TAU,
    UPDATE,
    H,
    K,
    in_words,
    traced,
)

from grader.answer.functions import HaltedError
from grader.engine.contradictions import contradictions
from grader.engine.mistakes import closure
from grader.instructor.diagnosis.kinds import kind_of

# A third component of ρ leaves the prior alone, and carries h.
IDLE = [
    PRIOR + "beta(p, *rho[:2])",
    TAU + "(r, x, lgamma(x + r) - lgamma(r) - lgamma(x + 1))",
    K + "exp(-rho[2]) / B(*rho[:2])",
    H + "1",
]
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
    ([UPDATE + "rho + (r, x % 77)"], 6, "update value: conjugacy"),
    ([UPDATE + "rho + (np.clip(r, 0, 40), x)"], 6, "update value: conjugacy"),
    ([UPDATE + "np.minimum(rho, 60) + (r, x)"], 6, "update value: conjugacy"),
    ([UPDATE + "rho + (r, x if x < 20 * r + 50 else 0)"], 6, "update value: conjugacy"),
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
    ([K + "3 / B(*rho)", OWN_PRIOR, H + "1"], 7, "h value: marginal"),
    (["negbin_k = lambda rho, r: r / B(*rho)", OWN_PRIOR, H + "1"], 7, "h value: marginal"),
    ([K + "2 / B(*rho)", PRIOR + "3 * beta(p, *rho)"], 7, "prior constant: normalization"),
    ([K + "B(*rho)", PRIOR + "2 * B(*rho) * kernel(p, *rho)"], 5.5, "k constant: normalization marginal"),
    ([K + "1 / B(*rho) if rho[0] < 300 else 1", OWN_PRIOR], 7, "k value: marginal"),
    (
        [K + "1 / B(*rho) if rho[0] < 300 else 1 / B(*rho)", OWN_PRIOR, H + "comb(x + r - 1, x) if x < 45 else 1"],
        7,
        "h value: marginal",
    ),
    ([*IDLE], 10, ""),
    ([*IDLE, K + "1 / B(*rho[:2])"], 7, "h value: marginal"),
    ([*IDLE, K + "exp(-rho[2]) * B(*rho[:2])"], 7, "k value: marginal"),
    ([*IDLE, H + "x + 1"], 7, "h value: marginal"),
    # A marginal of one's own.
    ([OWN_PRIOR, MARGINAL + "0.5", "del negbin_k", H + "1"], 7, "marginal value: marginal"),
    ([MARGINAL + "marginal(x, r, *rho) if x < 45 else 0.5"], 7, "marginal value: marginal"),
    ([BY_FORMULA, H + "comb(x + r - 1, min(x, 45))"], 7, "h value: marginal"),
    (
        [
            *ONLY_OWN,
            PRIOR + "kernel(p, *rho)",
            UPDATE + "rho + (1, x)",
            MARGINAL + "comb(x + r - 1, x) * B(rho[0] + 1, rho[1] + x) / B(*rho)",
        ],
        1.5,
        "prior constant: normalization; update value: conjugacy marginal",
    ),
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
    ([PRIOR + "beta(p, rho[0], rho[0])", TAU + "(1, x)", "del negbin_h"], 1.5, f"prior not_conjugate: {ALL}"),
    ([PRIOR + "beta(p, rho[0], 2)", TAU + "(1, x)", "del negbin_h"], 1.5, f"prior not_conjugate: {ALL}"),
    (
        ["negbin_prior = lambda p, rho, r: beta(p, rho[0], r)", TAU + "(1, x)", "del negbin_h"],
        1.5,
        f"prior not_conjugate: {ALL}",
    ),
    ([PRIOR + "beta(p, rho[0], 2)", "del negbin_h"], 3, "prior shape: conjugacy marginal"),
    ([PRIOR + "beta(p, 2, 3)", K + "B(*rho)"], 1.5, f"prior shape: {ALL}; k value: marginal"),
    (
        [PRIOR + "beta(p, 2, 3)", H + "1", TAU + "(1, x)"],
        0,
        f"prior shape: {ALL}; tau value: conjugacy marginal; h value: marginal",
    ),
    ([*ONLY_OWN, PRIOR + "beta(p, 2, 3)", MARGINAL + "negbin_prior(0.5, rho)"], 3, f"prior shape: {ALL}"),
    ([*ONLY_OWN, PRIOR + "beta(p, 2, 3)", MARGINAL + "0.5"], 1.5, f"prior shape: {ALL}; marginal value: marginal"),
    # Declarations.
    (["NEGBIN_DOMAIN = [(-1, inf), (-1, inf)]"], 7, "domain declaration: normalization"),
    (["NEGBIN_DOMAIN = [(0, 5), (0, 5)]"], 6, "domain declaration: conjugacy"),
    (["NEGBIN_DOMAIN = [(-9, -1), (-9, -1)]"], 3, f"domain declaration: {ALL}"),
    (["NEGBIN_DOMAIN = [(0, 5), (0, 5)]", UPDATE + "rho + (1, x)"], 6, "update value: conjugacy"),
    (["NEGBIN_CONVENTION = 'trials'"], 4.5, "convention declaration: conjugacy marginal"),
    (["NEGBIN_CONVENTION = 'failures'", TAU + "(x, r)"], 4.5, "tau value: conjugacy marginal"),
    ([TAU + "(r, x - r)", H + "comb(x - 1, r - 1)"], 10, ""),
    ([TAU + "(r, x - r)", H + "1"], 7, "h value: marginal"),
    (
        ["NEGBIN_CONVENTION = 'trials'", K + "2 / B(*rho)"],
        1.5,
        "k constant: normalization; convention declaration: conjugacy marginal",
    ),
    (["NEGBIN_DOMAIN = [(-1, inf), (-1, inf)]", K + "1 / B(*rho + 1)"], 5.5, "prior shape: normalization marginal"),
    (["NEGBIN_DOMAIN = [(0, inf), (0, inf)]", K + "1 / B(*rho + 1)"], 5.5, "k constant: normalization marginal"),
    (["NEGBIN_DOMAIN = [(-1, inf), (-1, inf)]", K + "B(*rho)"], 5.5, "k constant: normalization marginal"),
    # A function that gives no value.
    ([TAU + "(r, y)"], 4.5, "tau undefined: conjugacy marginal"),
    ([TAU + "1 / 0"], 4.5, "tau raises: conjugacy marginal"),
    ([TAU + "'r, x'"], 4.5, "tau raises: conjugacy marginal"),
    ([K + "1 / Beta(*rho)"], 3, f"k undefined: {ALL}"),
    ([K + "1 / B(rho)"], 3, f"k raises: {ALL}"),
    ([PRIOR + "Beta(p, *rho)", H + "1"], 1.5, f"prior undefined: {ALL}; h value: marginal"),
    ([H + "__import__('pymcq').comb(x, r)"], 7, "h absent_package: marginal"),
    ([H + "__import__('scipi').comb(x, r)"], 7, "h raises: marginal"),
    ([OWN_MARGINAL, TAU + "x", UPDATE + "rho + (1, negbin_tau(x, r))"], 6, "update value: conjugacy"),
    ([TAU + "x"], 4.5, "tau raises: conjugacy marginal"),
    ([TAU + "x", UPDATE + "y + negbin_tau(x, r)"], 3, "tau raises: marginal; update undefined: conjugacy"),
    ([TAU + "(y, x)", UPDATE + "1 / 0 + negbin_tau(x, r)"], 3, "tau undefined: marginal; update raises: conjugacy"),
    ([K + "'1 / B'"], 3, f"k raises: {ALL}"),
    (
        [
            *IDLE,
            "del negbin_tau\nNEGBIN_DOMAIN = [(0, inf), (0, inf), (-inf, inf)]",
            UPDATE + "rho + (r, x, lgamma(x + r) - lgamma(r) - lgamma(x + 1))",
            MARGINAL + "0.5",
        ],
        7,
        "marginal value: marginal",
    ),
    ([MARGINAL + "0.5", H + "1 / 0"], 7, "h raises: marginal; marginal value: marginal"),
    # An answer may refuse what lies beyond the stated ranges, but nothing within them.
    ([UPDATE + "rho + (r, x) if abs(rho[0] - 7.77) > 1e-3 else None"], 6, "update raises: conjugacy"),
    ([UPDATE + "rho + (r, x) if rho[0] < 500 else 1 / 0"], 10, ""),
    ([UPDATE + "rho + (r, x) if rho[0] > 0.03 else 1 / 0"], 10, ""),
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
OVERFLOWING = "(lambda a, b: marginal(x, a, b) if lgamma(a + x) < 709 else {})(*after(rho, data))"
AS_SCALE = "poisson_prior = lambda lam, rho: density(lam, rho[0], 1 / rho[1])"
CONSTANT = "poisson_prior = lambda lam, rho: density(lam, 2, 1)"
EVERY = f"{ALL} {POSTERIOR}"

IN_POISSON = [
    ([], 14, ""),
    ([BATCH + "rho + (sum(data), 1)"], 11.5, f"batch_update value: {POSTERIOR}"),
    ([BATCH + "after(rho, data[:30])"], 11.5, f"batch_update value: {POSTERIOR}"),
    ([IN_TURN, "poisson_update = lambda rho, x: rho + (x, 2)"], 8, f"update value: conjugacy {POSTERIOR}"),
    (
        [BATCH + "rho + (sum(data), 1)", MEAN + "np.divide(*poisson_batch_update(rho, data)) * (1 + (len(data) == 3))"],
        11,
        "batch_update value: batch interval predictive; posterior_mean value: mean",
    ),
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
    ([BATCH + "rho + (data.sum(dtype=np.uint8), len(data))"], 11.5, f"batch_update value: {POSTERIOR}"),
    (
        [
            "poisson_prior = lambda lam, rho: 2 * density(lam, *rho)",
            "poisson_update = lambda rho, x: rho + (min(x, 200), 1)",
            MEAN + "1.0",
        ],
        6,
        "prior constant: normalization; update value: conjugacy; posterior_mean value: mean",
    ),
    (["POISSON_DOMAIN = [(0, 60), (0, inf)]"], 9.5, "domain declaration: conjugacy batch"),
    (
        ["POISSON_DOMAIN = [(0, inf), (0, 9)]", BATCH + "rho + (sum(data[:2]), len(data))"],
        7.5,
        f"domain declaration: conjugacy; batch_update value: {POSTERIOR}",
    ),
    ([MEAN + "1 / 0"], 13, "posterior_mean raises: mean"),
    (["poisson_batch_update = None"], 10, "batch_update unfinished: mean interval predictive"),
    ([AS_SCALE], 6.5, f"prior shape: conjugacy marginal {POSTERIOR}"),
    ([AS_SCALE, MEAN + "1.0"], 6, f"prior shape: conjugacy marginal {POSTERIOR}; posterior_mean value: mean"),
    (
        [BATCH + "rho + (sum(data), 1)", MEAN + "-1.0", PREDICTIVE + "1 / 0"],
        10.5,
        "batch_update value: batch interval; posterior_mean value: mean; predictive raises: predictive",
    ),
    (
        [BATCH + "rho - 99", MEAN + "np.mean(data)", PREDICTIVE + "0.5"],
        10,
        "batch_update value: batch; posterior_mean value: mean; credible_interval value: interval; "
        "predictive value: predictive",
    ),
    ([*FORMULA, "poisson_k = lambda rho: exp(-lgamma(rho[0]))"], 10.5, "k value: marginal predictive"),
    ([*FORMULA, "poisson_tau = lambda x: (x, 2)"], 10.5, "tau value: marginal predictive"),
    ([PREDICTIVE + OVERFLOWING.format("0.0")], 14, ""),
    ([PREDICTIVE + OVERFLOWING.format("nan")], 14, ""),
    (
        [PREDICTIVE + OVERFLOWING.format("exp(-a / b + x * log(a / b) - lgamma(x + 1))")],
        13,
        "predictive value: predictive",
    ),
    (
        [CONSTANT, BATCH + "rho + (sum(data), 1)", MEAN + "1.0"],
        4,
        f"prior shape: {EVERY}; batch_update value: batch interval predictive; posterior_mean value: mean",
    ),
    ([CONSTANT, "del poisson_marginal", PREDICTIVE + "0.5"], 3.5, f"prior shape: {EVERY}"),
    ([CONSTANT], 5, f"prior shape: {EVERY}"),
    ([CONSTANT, MEAN + "1.0"], 4.5, f"prior shape: {EVERY}; posterior_mean value: mean"),
    ([CONSTANT, BATCH + "rho + (sum(data), 1)"], 4.5, f"prior shape: {EVERY}; batch_update value: {POSTERIOR}"),
]

GAMMA_PRIOR = "gamma_prior = lambda t, rho: "
NORMAL_UPDATE = "normal_update = lambda rho, x, s: "
FLAT = "normal_prior = lambda mu, rho: normal(mu, 0, 1)"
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
    ("normal", [FLAT, "del normal_marginal"], 1.5, f"prior shape: {ALL}"),
    (
        "normal",
        [FLAT, "del normal_marginal", NORMAL_UPDATE + "((rho[0] + x) / 2, rho[1])"],
        0,
        f"prior shape: {ALL}; update value: conjugacy",
    ),
    ("normal", [FLAT, "del normal_marginal", NORMAL_UPDATE + "rho + (x, 1)"], 1.5, f"prior shape: {ALL}"),
    ("normal", [FLAT, "del normal_marginal", NORMAL_UPDATE + "rho + (x / s**2, 1 / s**2)"], 1.5, f"prior shape: {ALL}"),
    (
        "normal",
        [FLAT, "del normal_marginal", NORMAL_UPDATE + "rho + (x / s, 1 / s**2)"],
        0,
        f"prior shape: {ALL}; update value: conjugacy",
    ),
    (
        "normal",
        ["normal_prior = lambda mu, rho: normal(mu, rho[0], rho[1] ** 0.5)", "normal_marginal = lambda *given: 0.5"],
        3,
        "prior shape: conjugacy marginal; marginal value: marginal",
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


@pytest.mark.parametrize(("family", "changes", "mark", "mistakes"), ROWS, ids=range(len(ROWS)))
def test_the_mark_and_the_mistakes(family, changes, mark, mistakes):
    found = in_words(traced(family, changes)[1])
    assert found == (mark, sorted(filter(None, mistakes.split("; ")))), (changes, found)


TRIALS = [TAU + "(r, x - r)", H + "comb(x - 1, r - 1)"]
INVERSE = GAMMA_PRIOR + "density(1 / t, *rho) / t**2"


@pytest.mark.parametrize(
    ("family", "changes", "convention", "mark"),
    [
        ("negbin", [TAU + "(x, r)"], "successes", 10),
        ("negbin", [*TRIALS, K + "2 / B(*rho)"], "trials", 7),
        ("negbin", [*TRIALS, H + "1 / 0"], "trials", 7),
        ("negbin", [*TRIALS, UPDATE + "rho + (r, x)"], "failures", 7),
        ("negbin", [*TRIALS, UPDATE + "rho + (1, 1)"], "trials", 6),
        ("negbin", [*TRIALS, TAU + "(1, x)"], "trials", 4.5),
        ("negbin", [*TRIALS, TAU + "(1, x)", H + "r * comb(x - 1, r - 1)"], "trials", 3),
        ("negbin", [TAU + "(x, 1)"], "successes", 4.5),
        ("negbin", [*ONLY_OWN, UPDATE + "rho + (1, x - r)", MARGINAL + "0.5"], "trials", 3),
        ("negbin", [*ONLY_OWN, UPDATE + "rho + (x, 1)", MARGINAL + "0.5"], "successes", 3),
        ("negbin", [TAU + "(x, 1)", "del negbin_update, negbin_h"], "successes", 3),
        ("gamma", [INVERSE, "gamma_tau = lambda x, alpha: (1, 1)"], "scale", 4.5),
        ("gamma", [INVERSE, "gamma_h = lambda x, alpha: 1"], "scale", 7),
    ],
)
def test_the_convention_is_the_one_that_the_answer_is_written_for(family, changes, convention, mark):
    tracing = traced(family, changes)[1]
    assert (tracing.check.convention.name, in_words(tracing)[0]) == (convention, mark), changes


def test_a_convention_that_is_not_allowed_is_one_mistake():
    tracing = traced("negbin", TRIALS, conventions={"negbin": ("failures",)})[1]
    assert in_words(tracing) == (4.5, ["convention declaration: conjugacy marginal"])


# The line is counted from the first of the changes.
@pytest.mark.parametrize(
    ("changes", "mark", "nature", "part", "line", "words"),
    [
        (["del negbin_h", "def negbin_h(x, r):\n    return comb(x + r - 1 x)"], 7, "skipped", "h", 3, "syntax error"),
        ([K + "1 / Be(*rho)", "def Be(a, b):\n    return gamma(a) gamma(b)"], 3, "skipped", "k", 3, "syntax error"),
        (["del negbin_k", "def negbin_k(rho):\n    return 1 / B(*rho"], 3, "skipped", "k", 3, "syntax error"),
        (["y = (", "def negbin_h(x, r):\n    return choose(x, r)"], 7, "undefined", "h", 3, "`choose`, which is not"),
        (["from math import combo", H + "combs(x + r - 1, x)"], 7, "skipped", "h", 1, "ImportError"),
        (["combo = 1 / 0", H + "combs(x + r - 1, x)"], 7, "undefined", "h", 2, "`combs`"),
        (["import pymcq as pm", H + "pm.choose(x, r)"], 7, "absent_package", "h", 1, "`pymcq` is not installed"),
        (["import pymcq as pm", H + "choose(x, r)"], 7, "undefined", "h", 2, "`choose`"),
        (["from pymcq import *", H + "choose(x, r)"], 7, "absent_package", "h", 1, "`pymcq` is not installed"),
        (["from pymcq import *", H + "marginals(x, r)"], 7, "undefined", "h", 2, "`marginals`"),
        (["import scipi as sp", H + "sp.comb(x, r)"], 7, "skipped", "h", 1, "ModuleNotFoundError"),
        (
            ["def inner(x):\n    return 1 / 0", "outer = lambda x: inner(x)", H + "outer(x)"],
            7,
            "raises",
            "h",
            2,
            "ZeroDiv",
        ),
        (["def helper():\n    raise NotImplementedError", H + "helper()"], 7, "unfinished", "h", 2, "calls helper"),
        (["def helper():\n    ...", H + "x + helper()"], 7, "unfinished", "h", 1, "calls helper, which is not written"),
        (["def helper():\n    y = 1", H + "x + helper()"], 7, "no_result", "h", 1, "helper, which returns nothing"),
        (
            ["def helper():\n    y = 1", "def negbin_h(x, r):\n    helper()\n    return x + None"],
            7,
            "raises",
            "h",
            5,
            "None",
        ),
        (["def negbin_tau(x, r):\n    pass"], 3, "unfinished", "tau", None, "calls negbin_tau, which is not answered"),
    ],
)
def test_the_cause_of_a_function_that_gives_no_value(workers, changes, mark, nature, part, line, words):
    tracing = traced("negbin", changes, workers)[1]
    assert len(tracing.mistakes) == 1, changes
    (root,) = tracing.mistakes
    assert (in_words(tracing)[0], root.nature.name.lower(), root.part) == (mark, nature, part), changes
    assert words in root.sentence and line in (None, root.where.line - NEGBIN.count("\n") - 1), changes


@pytest.mark.parametrize(("start", "natures"), [("", ["SKIPPED"]), (NEGBIN.replace("negbin_h", "unused"), [])])
def test_a_class_that_does_not_parse_is_the_cause_only_if_it_was_to_hold_the_answer(workers, start, natures):
    tracing = traced("negbin", ["class NegBin:\n    def prior(p, rho) 1"], workers, start)[1]
    assert [root.nature.name for root in tracing.mistakes] == natures


def test_a_damaged_line_that_takes_the_function_above_along_is_blamed_on_its_own(workers):
    changes = [
        "del negbin_h, negbin_k",
        "def negbin_h(x, r):\n    return comb(x + r - 1, x)",
        " def negbin_k(rho):\n    return 1",
    ]
    (root,) = traced("negbin", [OWN_PRIOR, *changes], workers)[1].mistakes
    assert (root.part, root.where.line) == ("k", NEGBIN.count("\n") + 6)


def test_a_function_that_is_begun_inside_another_is_pointed_to(workers):
    changes = ["# Next comes negbin_h.", "def outer():\n    def negbin_h(x, r):\n        return 1"]
    (root,) = traced("negbin", changes, workers, NEGBIN.replace("negbin_h", "unused"))[1].roots["marginal"]
    assert root.where.line == NEGBIN.count("\n") + 1 + 3


def test_a_prior_that_hangs_in_the_search_is_given_the_benefit_of_the_doubt(monkeypatch):
    def halt(*_):
        raise HaltedError(None, None)

    check = traced("negbin", [PRIOR + "beta(p, rho[0], rho[0])"])[1].check
    assert not closure.is_conjugate(check)
    monkeypatch.setattr(closure, "solve", halt)
    assert closure.is_conjugate(check)


def test_a_constant_is_traced_where_normalization_is_not_asked():
    tracing = traced("negbin", [K + "B(*rho)"], points={"normalization": 0})[1]
    assert in_words(tracing) == (4, ["k constant: marginal"])


def test_a_constant_that_is_only_just_wrong_is_no_fault_of_the_domain():
    tracing = traced("negbin", [K + "1.0015 / B(*rho)"])[1]
    assert in_words(tracing) == (7, ["k constant: normalization"])


def test_the_usual_priors_are_seen_to_be_conjugate_with_no_search(monkeypatch):
    monkeypatch.setattr("grader.engine.mistakes.closure.solve", None)
    assert traced("negbin", [TAU + "(1, x)"])[1].conjugate


@pytest.mark.parametrize(("cut", "is_closed"), [("rho[1]", True), ("2", False)])
def test_a_prior_whose_support_moves_is_conjugate_only_if_its_cut_can(cut, is_closed):
    prior = f"uniform_prior = lambda t, rho: rho[0] * {cut} ** rho[0] / t ** (rho[0] + 1) * (t >= {cut})"
    changes = [prior, "uniform_update = lambda rho, x: rho * x", "del uniform_marginal"]
    assert traced("uniform", changes)[1].conjugate == is_closed


@pytest.mark.parametrize(
    ("family", "one", "alike", "unlike"),
    [
        (
            "negbin",
            [TAU + "(1, x)"],
            [PRIOR + "beta(p, *rho[::-1] / 2)", TAU + "(2 * x, 2)", K + "1 / B(*rho / 2)"],
            [TAU + "(r, 1)"],
        ),
        (
            "uniform",
            ["uniform_update = lambda rho, x: (rho[0] + 2, max(rho[1], x))"],
            [
                "own = uniform_prior\nuniform_prior = lambda t, rho: own(t, rho / (2, 1))",
                "uniform_update = lambda rho, x: (rho[0] + 4, max(rho[1], x))\ndel uniform_marginal",
            ],
            ["uniform_update = lambda rho, x: (rho[0] + 1, rho[1] + x)"],
        ),
    ],
)
@np.errstate(all="ignore")
def test_a_mistake_has_one_kind_in_any_parameters(family, one, alike, unlike):
    tracings = [traced(family, changes)[1] for changes in (one, alike, unlike)]
    kinds = [kind_of(tracing, next(iter(tracing.mistakes))) for tracing in tracings]
    assert kinds[0] == kinds[1] != kinds[2]


@pytest.mark.parametrize(("later", "is_in_doubt"), [("def negbin_h(x, r) 1", True), ("negbin_h(1 / 0)", False)])
def test_a_correction_that_does_not_parse_is_a_doubt(workers, later, is_in_doubt):
    examination = traced("negbin", [later], workers)[0]
    assert bool(list(contradictions(examination.check, examination))) == is_in_doubt
