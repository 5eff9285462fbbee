"""Each answer here gets a wrong verdict, or a worse report, if one safeguard is switched off."""

import math

import numpy as np
import pytest
from scipy import stats
from support import RIGHT, WRONG_TAU, checked, lost, marker, names_of, write

from grader import Assignment, check
from grader.answer.functions import HaltedError, Raised
from grader.answer.parts import PRIOR
from grader.runtime.wire import Fault

NEGBIN = Assignment(families=("negbin",))
BASE = (
    f"{RIGHT}\nimport numpy as np\nfrom scipy import stats\n"
    "beta = lambda p, rho: stats.beta.pdf(p, rho[0] + 1, rho[1] + 1)\n"
)


def verdicts(change):
    return [each.verdict for each in checked(BASE + change, NEGBIN).checks]


def test_the_oracle_spares_a_recognised_prior_all_quadrature(monkeypatch):
    monkeypatch.setattr("grader.bayes.integrators.integrate", None)
    assert checked(RIGHT).score == 20


def test_a_counterexample_is_shrunk():
    change = "negbin_update = lambda rho, x, r: rho + (r, x + (x // 18) * (rho[0] // 4.2))"
    example = checked(BASE.replace("NEGBIN_DOMAIN", "_") + change, NEGBIN).checks[1].counterexample
    assert (example.rho, example.fixed, example.x) == ([5, 1], 1, [18])


def test_mass_that_the_fit_misses_is_found_by_integrating_again():
    change = """
from math import exp, lgamma, log
plain = lambda p, a, b: exp(lgamma(a + b) - lgamma(a) - lgamma(b) + (a - 1) * log(p) + (b - 1) * log(1 - p))
negbin_prior = lambda p, rho: 0.99 * plain(p, rho[0] + 1, rho[1] + 1) + 0.01 * plain(p, 14, 1400)
"""
    assert verdicts(change)[0] != "fail"


def test_a_failure_that_came_from_a_short_cut_is_tried_again_without():
    change = """
def negbin_prior(p, rho):
    values = beta(p, rho)
    if np.size(p) in range(200, 2000):
        values[10:15] *= 0.5
    return values
"""
    assert verdicts(change) == ["pass"] * 3


def test_an_update_must_hold_for_several_observations_in_turn():
    change = """
del NEGBIN_DOMAIN, negbin_k
negbin_prior = beta
negbin_tau = lambda x, r: (r, x, 0)
negbin_update = lambda rho, x, r: (rho[0] + r, rho[1] + x * np.heaviside(rho[2], 0), -1)
"""
    assert verdicts(change)[1] == "fail"


@pytest.mark.parametrize("scalars", ["p, rho[0]", "p"], ids=["a whole batch", "one row"])
def test_arrays_are_trusted_only_where_they_agree_with_single_numbers(scalars):
    rho = "rho" if "rho" in scalars else "[float(each) for each in rho]"
    assert verdicts(f"negbin_prior = lambda p, rho: beta(p, {rho}) * 2 ** np.isscalar(p)")[0] == "fail"


def test_a_fit_is_confirmed_where_the_mass_is():
    assert verdicts("negbin_prior = lambda p, rho: beta(p, rho) * np.heaviside(p - 0.02, 0)")[0] == "fail"


def test_an_answer_may_refuse_what_lies_beyond_the_documented_range(tmp_path):
    change = "def negbin_update(rho, x, r):\n    assert x < 40\n    return rho + (r, x)"
    assert lost(check(write(tmp_path, {"a.py": BASE + change}) / "a.py", NEGBIN)) == []


def test_yours_and_the_true_curve_are_not_swapped():
    family = checked(WRONG_TAU, NEGBIN, plots=True).families[0]
    posterior, marginal = family.posterior, family.marginal
    assert (posterior.case.rho, posterior.case.fixed, posterior.case.x) == ([1, 1], 2, [1])
    assert posterior.true == pytest.approx(stats.beta.pdf(posterior.at, 4, 3), rel=2e-3)
    assert posterior.yours == pytest.approx(stats.beta.pdf(posterior.at, 3, 3), rel=2e-3)
    assert marginal.true == pytest.approx(stats.betanbinom.pmf(marginal.at, 2, 2, 2), rel=1e-3)
    assert marginal.yours == pytest.approx(
        (np.array(marginal.at) + 1) * stats.betanbinom.pmf(marginal.at, 1, 2, 2), rel=1e-3
    )
    assert lost(checked(RIGHT, NEGBIN, plots=True)) == []


def test_a_wrong_constant_that_changes_sign_is_no_mistake_in_the_update():
    change = "negbin_prior = lambda p, rho: beta(p, rho) * np.cos(rho[1]) / 2"
    assert verdicts(change)[:2] == ["fail", "pass"]


def test_an_update_that_makes_a_right_prior_negative_is_wrong():
    change = """
del NEGBIN_DOMAIN, negbin_k
negbin_prior = lambda p, rho: beta(p, rho) * np.sign(rho[2])
negbin_tau = lambda x, r: (r, x, 0)
negbin_update = lambda rho, x, r: (rho[0] + r, rho[1] + x, -abs(rho[2]))
"""
    assert verdicts(change)[:2] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("step", "verdict"),
    [("x + 1 - np.any(x)", "fail"), ("0 * x + np.sum(x)", "pass"), ("x + 0 / (1 / (x - 7))", "error")],
    ids=["rows mixed at the least x", "rows mixed throughout", "a division by zero amid the range"],
)
def test_a_batch_gives_the_verdict_that_single_calls_would(step, verdict):
    assert verdicts(f"negbin_update = lambda rho, x, r: (rho[0] + r, rho[1] + {step})")[1] == verdict


def test_math_takes_arrays_only_within_a_batch():
    names = names_of(f"{BASE}\nnegbin_update = lambda rho, x, r: np.exp(math.log(rho + 1)) - 1 + (r, x)")
    assert marker(NEGBIN).mark_namespace(names).checks[1].verdict == "error" and names["math"] is math


def test_a_function_that_uses_math_is_called_with_whole_batches():
    names = names_of(f"{BASE}\ncalls = []\nnegbin_tau = lambda x, r: [calls.append(x), (r, math.sqrt(x * x))][1]")
    assert lost(marker(NEGBIN).mark_namespace(names)) == [] and len(names["calls"]) < 100


@pytest.mark.parametrize(("error", "cause"), [(KeyError("k"), "KeyError: 'k'"), (None, "negbin_prior took too long.")])
def test_the_verdicts_stand_if_their_tracing_fails_and_a_person_looks(monkeypatch, error, cause):
    def trace(check, rivals):
        raise error or HaltedError(Raised(PRIOR, Fault("took too long")), check.usable.cases[:1])

    monkeypatch.setattr("grader.engine.family.trace", trace)
    student = checked(BASE + "negbin_tau = lambda x, r: (1, x)", NEGBIN)
    assert "negbin.marginal" in lost(student)
    assert f"The grader failed while tracing the mistakes in negbin: {cause}" in student.doubts
