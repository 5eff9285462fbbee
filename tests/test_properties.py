"""Hypothesis invents answers. They are written in plain `math`, and share nothing with the oracle."""

import math
from math import comb, exp, inf, lgamma, log

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import lost

from grader import Assignment
from grader.draws import begin
from grader.marking import Marker


def beta(tau, h):
    return (
        lambda p, a, b: (a - 1) * log(p) + (b - 1) * log(1 - p),
        lambda a, b: lgamma(a + b) - lgamma(a) - lgamma(b),
        tau,
        h,
    )


def gamma(sign):
    def kernel(theta, a, b):
        return (sign * a - 1) * log(theta) - b * theta**sign

    return (
        kernel,
        lambda a, b: a * log(b) - lgamma(a),
        lambda x, al: (al, x),
        lambda x, al: x ** (al - 1) / math.gamma(al),
    )


# The log kernel and log k in the prior's two usual parameters, what an observation adds to those, and h.
FORMS = {
    ("binomial", None): beta(lambda x, n: (x, n - x), lambda x, n: comb(n, x)),
    ("negbin", "failures"): beta(lambda x, r: (r, x), lambda x, r: comb(x + r - 1, x)),
    ("negbin", "trials"): beta(lambda x, r: (r, x - r), lambda x, r: comb(x - 1, r - 1)),
    ("negbin", "successes"): beta(lambda x, r: (x, r), lambda x, r: comb(x + r - 1, x)),
    ("gamma", "rate"): gamma(1),
    ("gamma", "scale"): gamma(-1),
}
RUNS = {}


@st.composite
def answers(draw):
    """A right answer, whose usual parameters are shift + scale·ρ in either order."""
    family, convention = draw(st.sampled_from(list(FORMS)))
    kernel, log_k, tau, h = FORMS[family, convention]
    order = draw(st.permutations([0, 1]))
    shift = np.array(draw(st.tuples(*[st.sampled_from([0, 1, -1, 0.5, 2])] * 2)))
    scale = np.array(draw(st.tuples(*[st.sampled_from([1, -1, 2, 0.5, -0.25, 3])] * 2)))

    def usual(rho):
        return (shift + scale * rho)[order]

    parts = {
        "prior": lambda theta, rho: exp(log_k(*usual(rho)) + kernel(theta, *usual(rho))),
        "tau": lambda x, fixed: np.array(tau(x, fixed))[order] / scale,
        "update": lambda rho, x, fixed: rho + np.array(tau(x, fixed))[order] / scale,
        "h": h,
        "k": lambda rho: exp(log_k(*usual(rho))),
    }
    declared = {}
    if draw(st.booleans()):
        declared[f"{family.upper()}_DOMAIN"] = [sorted([-c / s, s * inf]) for c, s in zip(shift, scale, strict=True)]
    if draw(st.booleans()):
        declared[f"{family.upper()}_CONVENTION"] = convention
    return family, parts, declared, draw(st.integers(0, 2))


def marked(family, parts, declared, seed):
    if seed not in RUNS:
        RUNS[seed] = begin(Assignment.load(families=["all"]), seed)
    run = begin(Assignment(families=(family,)), seed, RUNS[seed])
    return Marker(run, plots=False).mark_namespace({f"{family}_{part}": f for part, f in parts.items()} | declared)


@settings(max_examples=50)
@given(answers())
def test_every_reparameterization_earns_full_marks(answer):
    assert lost(marked(*answer)) == []


CORNERS = {
    "everywhere": lambda x, fixed: True,
    "the fixed value at most 1": lambda x, fixed: fixed <= 1,
    "x the fixed value": lambda x, fixed: x == fixed,
    "x large": lambda x, fixed: x > 20,
}


@pytest.mark.parametrize("part", ["prior", "update", "tau", "h", "k"])
@settings(max_examples=12)
@given(answers(), st.sampled_from([1e-4, -1e-3, 0.05]), st.sampled_from(list(CORNERS)))
def test_every_small_fault_is_caught_by_its_own_check(part, answer, size, corner):
    family, parts, declared, seed = answer
    right, here = parts[part], CORNERS[corner]
    check, faulty = {
        "prior": ("normalization", lambda theta, rho: right(theta, rho) * (1 + size)),
        "update": ("conjugacy", lambda rho, x, fixed: right(rho, x, fixed) + size * here(x, fixed)),
        "tau": ("marginal", lambda x, fixed: right(x, fixed) * (1 + size * here(x, fixed))),
        "h": ("marginal", lambda x, fixed: right(x, fixed) * (1 + size * here(x, fixed))),
        "k": ("marginal", lambda rho: right(rho) ** (1 + size)),
    }[part]
    assert lost(marked(family, parts | {part: faulty}, declared, seed)) == [f"{family}.{check}"]
