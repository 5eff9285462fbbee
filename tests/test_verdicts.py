"""How a verdict is reached, and how an answer is taken. Mutation testing runs these, so they are quick."""

from dataclasses import replace

import numpy as np
import pytest
from changed_answers import (
    NEGBIN,
    ONLY_OWN,
    OWN_PRIOR,
    PRIOR,
    H,
    in_words,
    traced,
)

from grader.bayes.rule import Bayes
from grader.bayes.study import Study
from grader.engine.extended_prior import ExtendedPrior
from grader.engine.overflow import Excusing
from grader.engine.sampling import Sampler
from grader.engine.verdicts import Finding, ShortCuts, confirmed
from grader.questions.question import Outcome

GREEDY = "def negbin_h(x, r):\n    if x > {}:\n        raise MemoryError\n    return comb(x + r - 1, x)"


@pytest.mark.parametrize(
    ("changes", "verdicts", "words"),
    [
        ([PRIOR + "exp(-1e14 * (p - 0.5 / (1 + rho[0])) ** 2)"], "fail fail fail", "negbin_prior is 0 throughout"),
        (
            ["from scipy import stats", PRIOR + "stats.beta.pdf(p, *1e4 + 1e4 * rho)"],
            "undecided undecided undecided",
            "too concentrated",
        ),
        (
            [PRIOR + "beta(p, *rho) * (-1) ** int(rho[0] % 1 > 0)"],
            "fail fail fail",
            "a density at too few of the ρ that were tried. ",
        ),
        ([PRIOR + "1 / 0"], "error error error", "negbin_prior raised"),
        ([PRIOR + "beta(p, 2, 3)"], "fail fail fail", "is the same density"),
        (["def negbin_h(x, r):\n    y = x"], "pass pass missing", "negbin_h returns nothing."),
        (["del negbin_h"], "pass pass missing", "negbin_h is not answered."),
        ([GREEDY.format(300)], "pass pass pass", ""),
        ([GREEDY.format(3)], "pass pass error", "MemoryError"),
    ],
)
def test_the_verdicts_where_there_is_no_number_to_compare(changes, verdicts, words):
    findings = traced("negbin", changes)[1].check.findings.values()
    assert " ".join(each.verdict for each in findings) == verdicts
    assert words in "".join(each.failure.message for each in findings if each.failure)


@pytest.mark.parametrize(
    ("scratch", "mark", "is_in_doubt"),
    [
        ("B = 0.5", 10, False),
        ("negbin_h = negbin_h(3, 2)", 10, False),
        ("one = 2", 10, True),
        ("def negbin_h(x, r):\n    return 1", 7, False),
    ],
)
def test_scratch_work_costs_nothing_and_a_later_meaning_that_runs_is_a_doubt(workers, scratch, mark, is_in_doubt):
    changes = ["one = 1", "def negbin_h(x, r):\n    return comb(x + r - one, x)", scratch]
    examination, tracing = traced("negbin", changes, workers)
    assert (in_words(tracing)[0], bool(examination.view.doubts)) == (mark, is_in_doubt)


@pytest.mark.parametrize(
    ("change", "mark", "words"),
    [
        ("negbin_h = lambda r, x: comb(x + r - 1, x)", 10, ""),
        ("negbin_h = lambda r, x: comb(x + r - 1, r)", 10, ""),
        ("NEGBIN_CONVENTION = ' Failures'", 10, ""),
        ("NEGBIN_CONVENTION = 'tries'", 10, "so it counts as undeclared"),
        ("NEGBIN_DOMAIN = [(1, 1), (0, inf)]", 10, "is not a list of intervals"),
        ("NEGBIN_DOMAIN = [(0, inf)] * 33", 10, "more than the 32 components"),
        ("NEGBIN_DOMAIN = []", 10, "is not a list of intervals"),
    ],
)
def test_the_reading_that_gives_most(change, mark, words):
    examination, tracing = traced("negbin", [change])
    assert (
        in_words(tracing)[0] == mark and bool(examination.notes) == bool(words) and words in "".join(examination.notes)
    )


@pytest.mark.parametrize(
    ("is_wrong_at", "has_number", "lasts"),
    [
        (lambda ratio: ratio > 0, True, True),
        (lambda ratio: ratio >= 1, True, True),
        (lambda ratio: ratio <= 1, True, True),
        (lambda ratio: ratio == 1, True, False),
        (lambda ratio: abs(ratio - 1) < 0.2, True, False),
        (lambda ratio: ratio > 0, False, False),
    ],
)
def test_a_wrong_number_near_an_overflow_counts_only_if_it_lasts_as_rho_moves(is_wrong_at, has_number, lasts):
    check = traced("negbin", [])[1].check
    study = check.usable[[0]].replace(posterior_risk=np.ones(1))

    def claim(evidence, nudged):
        ratio = nudged.cases.rho[:, 0] / study.cases.rho[0, 0]
        return Outcome(~is_wrong_at(ratio), is_wrong_at(ratio), None, no_number=(ratio != 1) & (not has_number))

    assert Excusing(claim)(check.evidence, study).wrong.tolist() == [lasts]


def finding(family, changes, question, **settings):
    return traced(family, changes, **settings)[1].check.findings[question]


@pytest.mark.parametrize(
    ("line", "declared"),
    [("", False), ("NEGBIN_CONVENTION = 'failures'", True), ("NEGBIN_CONVENTION = 'tries'", False)],
)
def test_a_convention_counts_as_declared_only_if_it_is_one_of_the_family(line, declared):
    assert traced("negbin", [line])[0].declared == declared


def test_a_family_with_one_convention_has_nothing_to_declare():
    examination = traced("uniform", ["UNIFORM_CONVENTION = 'any'"])[0]
    assert (examination.declared, examination.notes) == (False, ())


@pytest.mark.parametrize("near_miss", [1e-3, 0])
def test_rounding_is_forgiven_only_if_near_misses_are(workers, near_miss):
    changes = ["def negbin_k(rho):\n    return 1 / round(B(*rho), 4)", OWN_PRIOR]
    assert in_words(traced("negbin", changes, workers, near_miss=near_miss)[1])[0] == (10 if near_miss else 7)


def test_an_answer_that_fails_without_its_rounding_is_checked_with_it(workers):
    changes = [
        "poisson_credible_interval = lambda rho, data, level: np.around([*interval(level, *after(rho, data))], 5).T"
    ]
    assert not traced("poisson", changes, workers)[1].check.lost


@pytest.mark.parametrize("edge", [60, 400])
def test_a_branch_at_an_x_that_no_drawn_prior_makes_likely(edge):
    changes = [f"poisson_marginal = lambda x, rho: marginal(x, *rho) * (2 if x > {edge} else 1)"]
    assert traced("poisson", [*changes, "del poisson_predictive"])[1].check.findings["marginal"].verdict == "fail"


@pytest.mark.parametrize("rate", ["rho[1]", "1 / rho[1]"])
@pytest.mark.parametrize(("offset", "verdict"), [(0, "pass"), (1, "fail")])
def test_a_branch_at_a_rho_where_the_prior_underflows(rate, offset, verdict):
    changes = [
        f"poisson_prior = lambda lam, rho: density(lam, rho[0], {rate})",
        f"shape = lambda rho, data: rho[0] + sum(data) + {offset} * (rho[0] > 300)",
        f"poisson_posterior_mean = lambda rho, data: shape(rho, data) / ({rate} + len(data))",
    ]
    assert traced("poisson", changes)[1].check.findings["mean"].verdict == verdict


def test_a_mixture_with_a_branch_is_not_failed_where_one_part_is_a_spike():
    changes = [
        "from scipy import stats",
        "NEGBIN_DOMAIN = [(0, inf)] * 4",
        "mixed = lambda p, rho: (stats.beta.pdf(p, *rho[:2]) + stats.beta.pdf(p, *rho[2:])) / 2",
        PRIOR + "mixed(p, rho) if -60 < 170 * rho[0] + 1000 else 0",
    ]
    assert traced("negbin", changes)[1].check.findings["normalization"].verdict == "pass"


def test_the_prior_is_not_carried_on_to_a_small_rho_that_it_refuses():
    changes = [
        "gamma_k = lambda rho: max(rho[1], 1) ** rho[0] / gamma(rho[0]) * 100 / 100 * (rho[1] != 0.5 or 2)",
        "gamma_prior = lambda t, rho: density(t, *rho) if rho[1] >= 1 else nan",
    ]
    assert not traced("gamma", changes)[1].check.lost


@pytest.mark.parametrize(
    "change",
    [
        "gamma_tau = lambda x, alpha: (alpha, x * (1 + (x < 0.3 and alpha > 24)))",
        "gamma_h = lambda x, alpha: min(x ** (alpha - 1) / gamma(alpha), 2 * max(x, 1) ** alpha)",
    ],
)
def test_a_cap_that_only_several_inputs_together_reach_or_a_very_small_one(change):
    assert traced("gamma", [change])[1].check.lost


@pytest.mark.parametrize(("kept", "verdict"), [(":", "pass"), ("-12:", "fail"), (":25", "fail")])
def test_a_maximum_over_only_some_of_the_data(kept, verdict):
    change = f"uniform_batch_update = lambda rho, data: (rho[0] + len(data), max(rho[1], *data[{kept}]))"
    assert traced("uniform", [change], points={"batch": 1})[1].check.findings["batch"].verdict == verdict


def test_a_prior_that_halts_far_out_costs_no_later_check():
    prior = (
        "def poisson_prior(lam, rho):\n    if rho[0] > 500:\n        raise MemoryError\n    return density(lam, *rho)"
    )
    assert not traced("poisson", [prior])[1].check.lost


IN_A_CLASS = """
class NegBin:
    def prior(self, p, rho): return beta(p, *rho)
    def update(self, rho, x, r): return rho + (r, x)
    def marginal(self, x, rho, r): return marginal(x, r, *rho)
"""


def test_a_class_that_held_the_answer_may_be_overwritten_later(workers):
    helpers = NEGBIN[: NEGBIN.index("negbin_tau")]
    assert in_words(traced("negbin", [IN_A_CLASS, "NegBin = 3"], workers, helpers)[1])[0] == 10


@pytest.mark.parametrize(("factor", "off"), [(1, 0), (1.0004, 0.0004)])
def test_a_pass_says_how_far_off_it_was(factor, off):
    found = finding("negbin", [H + f"{factor} * comb(x + r - 1, x)"], "marginal")
    assert (found.verdict, found.off) == ("pass", pytest.approx(off, abs=1e-5))


@pytest.mark.parametrize(
    ("h", "overflows"), [("1 / 0 if x == 1 else comb(x + r - 1, x)", True), ("comb(x + r - 1, x)", False)]
)
def test_a_pass_says_whether_an_overflow_was_excused(monkeypatch, h, overflows):
    monkeypatch.setattr(Study, "strained", property(lambda study: study.cases.x[:, 0] == 1))
    found = finding("negbin", [H + h], "marginal")
    assert (found.verdict, found.overflows) == ("pass", overflows)


@pytest.mark.parametrize("h", ["comb(x + r - 1, x)", "comb(x + r, x)", "comb(x + r - 1, x) * (1 + (x == 77))"])
def test_a_verdict_rests_on_as_many_cases_as_were_asked_for(h):
    assert finding("negbin", [H + h], "marginal").cases >= 30


def test_a_claim_that_can_be_judged_on_too_few_cases_is_left_undecided(monkeypatch):
    monkeypatch.setattr(Study, "strained", property(lambda study: np.ones(len(study), bool)))
    monkeypatch.setattr(Sampler, "grow", lambda sampler: False)
    assert finding("negbin", [H + "nan"], "marginal").verdict == "undecided"


def test_half_of_the_cases_are_enough_where_no_more_can_be_had(monkeypatch):
    monkeypatch.setattr(Study, "strained", property(lambda study: np.ones(len(study), bool)))
    monkeypatch.setattr(Sampler, "grow", lambda sampler: False)
    found = finding("negbin", [H + "comb(x + r - 1, x) if x % 3 == 0 else nan"], "marginal")
    assert found.verdict == "pass" and 10 <= found.cases < 30


@pytest.mark.parametrize(("every", "verdict"), [(4, "undecided"), (25, "pass")])
def test_a_pass_may_leave_only_a_few_cases_unjudged_for_want_of_an_accurate_integral(monkeypatch, every, verdict):
    def inaccurate(bayes, cases, study=Bayes.study):
        found = study(bayes, cases)
        found.error[1::every] = 1
        return found

    monkeypatch.setattr(Bayes, "study", inaccurate)
    assert finding("negbin", [], "marginal").verdict == verdict


@pytest.mark.parametrize(
    ("family", "prior", "far"),
    [
        ("normal", "normal(t, rho[0], rho[1])", (40, 900)),
        ("normal", "normal(t, rho[0], rho[1] ** 2)", (40, 30)),
        ("normal", "normal(t, rho[1], 1 / rho[0])", (0.001, 40)),
        ("negbin", "beta(t, rho[0] * rho[1], rho[0])", (9, 8)),
    ],
)
def test_a_prior_is_carried_on_in_the_usual_parameters(family, prior, far):
    check = traced(family, [f"{family}_prior = lambda t, rho: {prior}"])[1].check
    bayes, cases = check.evidence.bayes, check.usable.cases[:1].at(np.array([far], float))
    theta = bayes.model.theta.landmarks
    gaps = ExtendedPrior.of(bayes, check.usable).kernel(cases, theta).numbers - bayes.prior(theta, cases).numbers
    assert np.ptp(gaps) < 1e-6


def test_a_prior_with_no_simple_weights_is_not_carried_on():
    check = traced("negbin", [PRIOR + "beta(p, sqrt(rho[0]), rho[1])"])[1].check
    assert ExtendedPrior.of(check.evidence.bayes, check.usable) is None


@pytest.mark.parametrize(("step", "mark"), [("(alpha, x)", 10), ("(alpha, 1 / 0)", 6)])
def test_an_undeclared_convention_is_found_by_a_glance_at_each(step, mark):
    changes = [
        "gamma_prior = lambda t, rho: density(1 / t, *rho) / t**2",
        "ratio = lambda before, after, k=gamma_k: k(before) / k(after)",
        "del gamma_k, gamma_h, gamma_tau",
        f"gamma_update = lambda rho, x, alpha: rho + {step}",
        "gamma_marginal = lambda x, rho, a: x ** (a - 1) / gamma(a) * ratio(rho, rho + (a, x))",
    ]
    examination, tracing = traced("gamma", changes)
    assert (in_words(tracing)[0], examination.check.convention.name) == (mark, "scale")


BY_QUAD = """
from scipy.integrate import quad
def negbin_marginal(x, rho, r):
    area = quad(lambda p: 1, 0, 1)[0]
    return area * marginal(x, r, *rho) * (1 + ({}))
"""


@pytest.mark.parametrize(
    ("wrong_where", "settings", "verdict"),
    [
        ("sin(1e3 * rho[0]) > 0.99 * (rho[0] % 1 > 0) + (rho[0] % 0.5 == 0)", {}, "pass"),
        ("sin(1e3 * rho[0]) > 0.99 * (rho[0] % 1 > 0) + (rho[0] % 0.5 == 0)", {"near_miss": 0}, "fail"),
        ("x == 0 and r == 1 and rho[0] == 1", {}, "fail"),
        ("rho[0] % 0.5 > 0", {}, "fail"),
        ("x == 7", {}, "fail"),
        ("x > 100", {}, "pass"),
    ],
)
def test_an_integrator_is_excused_only_a_few_hard_cases(workers, wrong_where, settings, verdict):
    changes = [*ONLY_OWN, BY_QUAD.format(wrong_where)]
    assert finding("negbin", changes, "marginal", session=workers, **settings).verdict == verdict


@pytest.mark.parametrize(("far_out", "verdict"), [("0.0", "fail"), ("nan", "pass")])
def test_a_zero_far_out_is_a_value_and_no_refusal(far_out, verdict):
    changes = [f"normal_marginal = lambda x, rho, s: normal(x, rho[0], rho[1] + s**2) if s < 900 else {far_out}"]
    assert finding("normal", changes, "marginal").verdict == verdict


def test_a_prior_is_checked_at_the_rho_that_a_right_update_leads_to():
    prior = "normal_prior = lambda mu, rho: normal(mu, *rho) * 2 ** (rho[0] < 0)"
    assert finding("normal", [prior], "normalization").verdict == "fail"


@pytest.mark.parametrize(
    ("change", "verdict", "kind"),
    [
        (H + "1 / 0", "error", "raised"),
        (H + "2", "fail", "value"),
        ("def negbin_h(x, r):\n    raise NotImplementedError", "missing", "unanswered"),
    ],
)
def test_a_failure_is_named_by_what_the_function_did(change, verdict, kind):
    found = finding("negbin", [change], "marginal")
    assert (found.verdict, found.failure.kind) == (verdict, kind)


def test_a_failure_that_does_not_come_again_is_left_undecided():
    check = traced("negbin", [])[1].check
    question = check.task.assignment.known_questions["marginal"]
    alleged = Finding("fail", 30, claim=question.claim, witness=check.usable[[0]])
    replayed, all_came_again = confirmed(replace(check, findings={"marginal": alleged}))
    assert (replayed.findings["marginal"].verdict, all_came_again) == ("undecided", False)


@pytest.mark.parametrize("short_cuts", ShortCuts)
def test_each_retry_has_fewer_short_cuts(short_cuts):
    check = traced("negbin", [])[1].check
    assert (check.task.bayes(check.convention, short_cuts).method == "thorough") == (short_cuts is not ShortCuts.ALL)
