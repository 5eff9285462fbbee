"""Each question's claim, message, worked steps and replay, on a Poisson answer with a Gamma prior."""

import contextlib
import io

import numpy as np
import pytest
from msgspec.structs import replace
from scipy import stats
from support import CHAPTER, lost, marker, names_of

from grader.answer.functions import Function
from grader.answer.parts import MARGINAL, PRIOR, UPDATE
from grader.answer.readings import Argument
from grader.likelihood.built_in import BUILT_IN
from grader.questions import Counterexample
from grader.questions.counterexample import described
from grader.questions.replay import PythonReplay, RReplay
from grader.report.causes import causes

POISSON = replace(CHAPTER.revised(families=["poisson"]), cases=30)
RIGHT = """
import math
import numpy as np
from scipy import optimize, special, stats
poisson_tau = lambda x: (x, 1)
poisson_h = lambda x: 1 / math.factorial(x)
poisson_k = lambda rho: rho[1] ** rho[0] / math.gamma(rho[0])
density = lambda lam, rho: stats.gamma.pdf(lam, rho[0], scale=1 / rho[1])
poisson_prior = density
poisson_update = lambda rho, x: rho + (x, 1)
after = lambda rho, data: rho + (sum(data), len(data))
marginal = lambda x, rho: stats.nbinom.pmf(x, rho[0], rho[1] / (rho[1] + 1))
quantiles = lambda rho, data, *q: special.gammaincinv(after(rho, data)[0], q) / after(rho, data)[1]
poisson_batch_update = after
poisson_posterior_mean = lambda rho, data: after(rho, data)[0] / after(rho, data)[1]
poisson_credible_interval = lambda rho, data, level: quantiles(rho, data, (1 - level) / 2, (1 + level) / 2)
poisson_predictive = lambda x, rho, data: marginal(x, after(rho, data))
def shortest(rho, data, level):
    ends = lambda q: quantiles(rho, data, q, q + level)
    best = optimize.minimize_scalar(lambda q: np.ptp(ends(q)), bounds=(0, 1 - level), options={"xatol": 1e-9}).x
    return ends(best if after(rho, data)[0] > 1 else 0)
"""
ONE_SIDED = "poisson_credible_interval = lambda rho, data, level: (0, quantiles(rho, data, level)[0])"
RAISES = "lambda *given: 1 / 0"


def result(change, oracle=True, **settings):
    names, assignment = names_of(f"{RIGHT}\n{change}"), replace(POISSON, **settings)
    return marker(assignment, oracle=oracle).mark_namespace(names), names


@pytest.mark.parametrize("oracle", [True, False])
@pytest.mark.parametrize(
    ("change", "settings"),
    [
        ("", {"intervals": "equal tails"}),
        ("poisson_credible_interval = lambda rho, data, level: quantiles(rho, data, 0.002, 0.002 + level)", {}),
        ("poisson_credible_interval = shortest", {"intervals": "highest density"}),
        ("poisson_marginal = marginal", {}),
        ("poisson_marginal = marginal\ndel poisson_k", {}),
        ("poisson_marginal = marginal\npoisson_tau = lambda x: x", {}),
        ("poisson_marginal = marginal\ndel poisson_tau", {}),
        (
            "poisson_h = lambda x: -1 / math.factorial(x)\n_k = poisson_k\npoisson_tau = lambda x: (x, 1)\n"
            "_h = poisson_h\npoisson_h = lambda x: -_h(x)\npoisson_k = lambda rho: -_k(rho)",
            {},
        ),
    ],
)
def test_right_answers(change, settings, oracle):
    student, _ = result(change, oracle, **settings)
    assert (lost(student), student.notes) == ([], []) and min(check.cases for check in student.checks) >= 30


SLIGHTLY = {
    "normalization": "poisson_prior = lambda lam, rho: density(lam, rho) * {}",
    "conjugacy": "poisson_update = lambda rho, x: (rho + (x, 1)) * (1, {})",
    "marginal": "poisson_h = lambda x: {} / math.factorial(x)",
    "batch": "poisson_batch_update = lambda rho, data: after(rho, data) * ({}, 1)",
    "mean": "poisson_posterior_mean = lambda rho, data: {} * after(rho, data)[0] / after(rho, data)[1]",
    "interval": "_i = poisson_credible_interval\npoisson_credible_interval = lambda *given: _i(*given) * (1, {})",
    "predictive": "poisson_predictive = lambda x, rho, data: {} * marginal(x, after(rho, data))",
}


@pytest.mark.parametrize("check", SLIGHTLY)
def test_the_edge_of_a_near_miss(check):
    near, _ = result(SLIGHTLY[check].format(1.0007))
    assert lost(near) == [] and f"poisson {check} passes as a near miss" in near.notes[0]
    assert lost(result(SLIGHTLY[check].format(1.003))[0]) == [f"poisson.{check}"]
    assert lost(result(SLIGHTLY[check].format(1.00002), near_miss=0.0)[0]) == [f"poisson.{check}"]
    exact, _ = result(SLIGHTLY[check].format(1 + 1e-9), near_miss=0.0)
    assert (lost(exact), exact.notes) == ([], [])


# Each has the check, its verdict, its message, and the last line of mathematics in its worked steps.
WRONG = {
    "poisson_prior = lambda lam, rho: 2 * density(lam, rho)": (
        "normalization",
        "fail",
        "poisson_prior integrates to 2, not to 1.",
        r"\int g(λ \mid \rho)\,dλ = 2",
    ),
    "poisson_update = lambda rho, x: rho + (x, 2)": (
        "conjugacy",
        "fail",
        "At the updated ρ = (2, 3), poisson_prior is not proportional to prior × likelihood.",
        r"= \frac{0.1465251}{0.5413411} = 0.2706706",
    ),
    "poisson_update = lambda rho, x: rho + (x, math.inf)": (
        "conjugacy",
        "fail",
        "The updated ρ = (2, inf) is not finite.",
        r"(2,\ \text{not finite})",
    ),
    "POISSON_DOMAIN = [(0, math.inf), (0, 3)]": (
        "conjugacy",
        "fail",
        "The updated ρ = (3, 3.8) lies outside the domain that you declared.",
        r"\rho' = (3,\ 3.8)",
    ),
    f"poisson_update = {RAISES}": (
        "conjugacy",
        "error",
        "poisson_update raised ZeroDivisionError: division by zero.",
        "",
    ),
    "poisson_h = lambda x: 3 / math.factorial(x)": (
        "marginal",
        "fail",
        "k(ρ)·h(x) / k(ρ + τ(x)) comes to 0.75, which is not the marginal of your prior.",
        r"\,dλ} = 0.25",
    ),
    "poisson_h = lambda x: -1 / math.factorial(x)": ("marginal", "fail", "comes to −0.25, which is not", "= 0.25"),
    "poisson_marginal = lambda x, rho: 0.5": (
        "marginal",
        "fail",
        "poisson_marginal gives 0.5, which is not the marginal of your prior.",
        "= 0.25",
    ),
    "poisson_marginal = marginal\npoisson_h = lambda x: 3": ("marginal", "fail", "comes to 0.75", "= 0.25"),
    "poisson_marginal = marginal\npoisson_h = lambda x: 3\ndel poisson_tau": (
        "marginal",
        "fail",
        "comes to 0.75",
        "= 0.25",
    ),
    "poisson_tau = lambda x: (-x, 1)": (
        "marginal",
        "fail",
        "At ρ + τ(x) = (0, 2), poisson_k raised ValueError",
        r"= (0,\ 2)",
    ),
    f"poisson_tau = {RAISES}": ("marginal", "error", "poisson_tau raised ZeroDivisionError", ""),
    f"poisson_h = {RAISES}": ("marginal", "error", "poisson_h raised ZeroDivisionError", ""),
    f"poisson_k = {RAISES}": ("marginal", "error", "poisson_k raised ZeroDivisionError", ""),
    "poisson_batch_update = lambda rho, data: rho + (sum(data), 1)": (
        "batch",
        "fail",
        "poisson_prior is not proportional",
        r"\rho)\,f(x \mid 2)",
    ),
    f"poisson_batch_update = {RAISES}": ("batch", "error", "poisson_batch_update raised", ""),
    "poisson_posterior_mean = lambda rho, data: 7": (
        "mean",
        "fail",
        "poisson_posterior_mean gives 7, which is not the posterior mean.",
        r"\int λ\,g(λ \mid x)\,dλ = 1",
    ),
    f"poisson_posterior_mean = {RAISES}": ("mean", "error", "poisson_posterior_mean raised", ""),
    "poisson_credible_interval = lambda rho, data, level: (0, 1)": (
        "interval",
        "fail",
        "gives (0, 1), which does not hold 0.9 of the posterior.",
        f"= {stats.gamma.cdf(1, 2, scale=0.5):.7g}",
    ),
    "poisson_credible_interval = lambda rho, data, level: (1, 1)": (
        "interval",
        "fail",
        "gives (1, 1), which is no interval",
        r"(1,\ 1)",
    ),
    f"poisson_credible_interval = {RAISES}": ("interval", "error", "poisson_credible_interval raised", ""),
    "poisson_predictive = lambda x, rho, data: marginal(x, rho)": (
        "predictive",
        "fail",
        "poisson_predictive gives 0.25, which is not the posterior predictive.",
        "= 0.2962963",
    ),
    f"poisson_predictive = {RAISES}": ("predictive", "error", "poisson_predictive raised", ""),
}


@pytest.mark.parametrize("change", WRONG)
def test_a_wrong_answer_is_told_what_fails_and_its_replay_shows_it(change):
    name, verdict, message, mathematics = WRONG[change]
    student, names = result(change)
    (example,) = [each for cause in causes(student, POISSON) for each in cause.examples if each.check.check == name]
    assert lost(student) == [f"poisson.{name}"] or "DOMAIN" in change
    assert example.check.verdict == verdict and message in example.check.message
    assert mathematics in ["", *(latex for _, latex in example.steps if latex)][-1] or mathematics in str(
        example.steps
    ).replace("\\\\", "\\")
    raises = pytest.raises((ZeroDivisionError, ValueError)) if "raised" in message else contextlib.nullcontext()
    with raises, contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(example.replay, names)
    if example.case.got is not None:
        assert float(printed.getvalue()) == pytest.approx(example.case.got)
        assert f"# should be {example.case.expected:.7g}" in example.replay


AVERAGED = (
    "But the likelihood, averaged over your own prior g, is",
    r"\frac{\int f(x \mid λ)\,g(λ \mid \rho)\,dλ}{\int g(λ \mid \rho)\,dλ} = 0.25",
)
STEPS = {
    "poisson_prior = lambda lam, rho: 2 * density(lam, rho)": [
        ("A density integrates to 1. Yours gives", r"\int g(λ \mid \rho)\,dλ = 2")
    ],
    "poisson_update = lambda rho, x: rho + (x, 2)": [
        ("Your update gives", r"\rho' = (2,\ 3)"),
        (
            "Compare your prior g at ρ′ for two values of λ.",
            r"\frac{g(2 \mid \rho')}{g(1 \mid \rho')} = \frac{0.04461754}{0.4480836} = 0.09957414",
        ),
        (
            "By Bayes’ rule, the posterior has this ratio instead.",
            r"\frac{g(2 \mid \rho)\,f(x \mid 2)/f(x)}{g(1 \mid \rho)\,f(x \mid 1)/f(x)}"
            r" = \frac{0.1465251}{0.5413411} = 0.2706706",
        ),
    ],
    "poisson_h = lambda x: 3": [
        ("Your functions move ρ to", r"\rho + \tau(x) = (2,\ 2)"),
        ("Your marginal is", r"\frac{k(\rho)\,h(x)}{k(\rho + \tau(x))} = \frac{1 \cdot 3}{4} = 0.75"),
        AVERAGED,
    ],
    "poisson_marginal = lambda x, rho: 0.5": [("Your marginal is", "f(x) = 0.5"), AVERAGED],
    "poisson_posterior_mean = lambda rho, data: 7": [
        ("Your mean is", "7"),
        ("But under your own prior, Bayes’ rule gives", r"\int λ\,g(λ \mid x)\,dλ = 1"),
    ],
    "poisson_credible_interval = lambda rho, data, level: (0, 1)": [
        ("Your interval is", r"(0,\ 1)"),
        ("Under your own prior, the posterior mass in it is", r"\int_{0}^{1} g(λ \mid x)\,dλ = 0.5939942"),
        ("poisson_credible_interval gives (0, 1), which does not hold 0.9 of the posterior.", ""),
    ],
    "poisson_predictive = lambda x, rho, data: 0.5": [
        ("Your predictive is", "0.5"),
        (
            "But the likelihood, averaged over the posterior, is",
            r"\int f(x \mid λ)\,g(λ \mid \text{data})\,dλ = 0.2962963",
        ),
    ],
}


def first_example(change, **settings):
    student, names = result(change, **settings)
    return causes(student, POISSON)[0].examples[0], names


def printed_by(example, names):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(example.replay, names)
    return printed.getvalue().strip()


@pytest.mark.parametrize("change", STEPS)
def test_worked_steps_show_every_number(change):
    assert first_example(change)[0].steps[1:] == STEPS[change]


@pytest.mark.parametrize(
    ("function", "inputs"),
    [
        ("update", "ρ = (1, 1), x = 1"),
        ("h", "ρ = (1, 1), x = 1"),
        ("marginal", "ρ = (1, 1), x = 1"),
        ("batch_update", "ρ = (1, 1), x = 1"),
        ("posterior_mean", "ρ = (1, 1), x = 1"),
        ("credible_interval", "ρ = (1, 1), x = 1, level = 0.9"),
        ("predictive", "ρ = (1, 1), x = 1, a new x = 1"),
        ("prior", "ρ = (1, 1), λ = 2"),
    ],
)
def test_a_function_that_raises_is_named_and_replayed_with_the_inputs_that_it_got(function, inputs):
    example, names = first_example(f"def poisson_{function}(*given):\n    raise ValueError(given)")
    assert described(example.case, BUILT_IN["poisson"]) == inputs
    assert (example.check.verdict, example.check.blame) == ("error", function)
    with pytest.raises(ValueError) as raised:
        printed_by(example, names)
    assert example.check.message == f"poisson_{function} raised ValueError: {raised.value}."


def test_a_fault_that_needs_two_observations_is_replayed_with_both():
    change = """
poisson_tau = lambda x: (x, 1, 0)
poisson_marginal = marginal
del poisson_k
poisson_update = lambda rho, x: (rho[0] + x, rho[1] + 1 + np.heaviside(-rho[2], 0), -1)
"""
    example, names = first_example(change)
    assert len(example.case.x) == 2 and float(printed_by(example, names)) == pytest.approx(example.case.got)


WRONG_UPDATE = "poisson_update = lambda rho, x: rho\n"
WRONG_K = "poisson_k = lambda rho: rho[1]\n"
WRONG_TAU = "poisson_tau = lambda x: (x, 2)\n"
ADDS_TAU = "poisson_update = lambda rho, x: rho + poisson_tau(x)\n"


@pytest.mark.parametrize(
    ("change", "fails"),
    [
        (WRONG_K, ["marginal"]),
        (WRONG_K + "del poisson_h", []),
        (WRONG_K + "del poisson_tau", ["marginal"]),
        (WRONG_K + WRONG_UPDATE, ["conjugacy", "marginal"]),
        (WRONG_K + WRONG_UPDATE + "del poisson_tau", ["conjugacy"]),
        (WRONG_K + "del poisson_update", ["conjugacy", "marginal"]),
        (WRONG_TAU, []),
        (WRONG_TAU + WRONG_UPDATE, ["conjugacy"]),
        (WRONG_TAU + ADDS_TAU, ["conjugacy", "marginal"]),
        (WRONG_TAU + "poisson_update = lambda rho, x: rho + (x, 2.001)", ["conjugacy"]),
        (f"poisson_tau = {RAISES}\n{ADDS_TAU}", ["conjugacy", "marginal"]),
    ],
)
def test_what_binds_beside_a_right_marginal_of_ones_own(change, fails):
    student, _ = result(f"poisson_marginal = marginal\n{change}")
    assert [name.removeprefix("poisson.") for name in lost(student)] == fails


BERNOULLI = """
import numpy as np
from scipy import optimize, special, stats
bernoulli_prior = lambda p, rho: stats.beta.pdf(p, rho[0], rho[1])
after = lambda rho, data: rho + (sum(data), len(data) - sum(data))
quantiles = lambda rho, data, *q: special.betaincinv(*after(rho, data), q)
def shortest(rho, data, level):
    ends = lambda q: quantiles(rho, data, q, min(q + level, 1))
    inside = optimize.minimize_scalar(lambda q: np.ptp(ends(q)), bounds=(0, 1 - level), options={"xatol": 1e-9}).x
    return min(map(ends, (0, 1 - level, inside)), key=np.ptp)
bernoulli_credible_interval = lambda rho, data, level: """


@pytest.mark.parametrize(
    ("interval", "kind", "holds"),
    [
        ("shortest(rho, data, level)", "highest density", True),
        ("(0, quantiles(rho, data, level)[0])", "highest density", False),
        ("(quantiles(rho, data, 1 - level)[0], 1)", "highest density", False),
        ("(quantiles(rho, data, 1 - level)[0], 1)", "any", False),
        ("(-5, quantiles(rho, data, level)[0])", "any", False),
        ("quantiles(rho, data, (1 - level) / 2, (1 + level) / 2) * [1.0008, 0.9992]", "any", True),
        ("quantiles(rho, data, (1 - level) / 2, (1 + level) / 2) * [1.01, 0.99]", "any", False),
        ("quantiles(rho, data, (1 + level) / 2, (1 - level) / 2)", "any", False),
    ],
)
def test_intervals_on_a_range_with_two_ends(interval, kind, holds):
    assignment = replace(CHAPTER.revised(families=["bernoulli"]), cases=30, intervals=kind)
    student = marker(assignment).mark_namespace(names_of(BERNOULLI + interval))
    (check,) = [check for check in student.checks if check.check == "interval"]
    assert check.verdict == ("pass" if holds else "fail")
    assert holds or (check.counterexample.x and check.counterexample.level and len(check.counterexample.updated) == 2)


def test_an_intervals_replay_prints_the_interval():
    example, names = first_example("poisson_credible_interval = lambda rho, data, level: (level, 1 + len(data))")
    assert printed_by(example, names) == "(0.9, 2)"


@pytest.mark.parametrize(
    ("change", "kind"), [(ONE_SIDED, "equal tails"), ("", "highest density"), (ONE_SIDED, "highest density")]
)
def test_an_interval_of_another_kind_fails_only_where_a_kind_is_asked(change, kind):
    student, _ = result(change, intervals=kind)
    assert lost(student) == ["poisson.interval"] and f"has the right mass but not {kind}" in student.checks[5].message


@pytest.mark.parametrize(
    ("prior", "words", "got"),
    [
        ("-density(lam, rho)", "is negative", lambda got: got < 0),
        ("math.nan", "is not a number", lambda got: got is None),
        ("0.0", "is 0 throughout", lambda got: got == 0),
        ("rho[0] + lam", "does not fall off fast enough", lambda got: got > 8000),
    ],
)
def test_why_a_prior_is_no_density(prior, words, got):
    student, _ = result(f"poisson_prior = lambda lam, rho: {prior}")
    assert (
        student.checks[0].verdict == "fail"
        and words in student.checks[0].message
        and got(student.checks[0].counterexample.got)
    )
    assert [example.title for cause in causes(student, POISSON) for example in cause.examples] == [
        "A case where your prior fails"
    ]


@pytest.mark.parametrize(
    ("prior", "words", "where"),
    [
        ("density(lam, rho) * (3 - lam)", "is negative", lambda lam: lam > 3),
        ("density(lam, rho) * np.sqrt(lam - 0.5)", "is not a number", lambda lam: lam < 0.5),
        (
            "density(lam, rho) + lam**-2",
            "does not fall off fast enough to have a finite integral",
            lambda lam: lam < 1e-3,
        ),
    ],
)
def test_the_replay_of_a_prior_that_is_no_density_calls_it_where_that_shows(prior, words, where):
    example, names = first_example(f"poisson_prior = lambda lam, rho: {prior}\nPOISSON_DOMAIN = [(0, math.inf)] * 2")
    assert f"poisson_prior {words} at ρ = (" in example.check.message and where(example.case.theta[0])
    with np.errstate(invalid="ignore"):
        assert float(printed_by(example, names)) == pytest.approx(example.case.got or np.nan, nan_ok=True)


def test_a_wrong_update_or_constant_fails_no_other_question():
    student, _ = result(
        "poisson_update = lambda rho, x: rho\npoisson_prior = lambda lam, rho: 5 * density(lam, rho)\n"
        "poisson_marginal = marginal"
    )
    assert lost(student) == ["poisson.normalization", "poisson.conjugacy"]


def test_an_answer_that_overflows_only_on_an_extreme_sample_is_excused():
    change = """
def poisson_predictive(x, rho, data):
    a, b = after(rho, data)
    return math.gamma(a + x) / math.gamma(a) / math.factorial(x) * (b / (b + 1)) ** a / (b + 1) ** x
poisson_prior = lambda lam, rho: poisson_k(rho) * lam ** (rho[0] - 1) * math.exp(-rho[1] * lam)
"""
    assert lost(result(change, cases=300)[0]) == []


def test_a_vectors_mean_names_the_component_and_has_no_interval():
    code = "from scipy import stats\nmultinomial_prior = lambda p, rho: stats.dirichlet.pdf(p / p.sum(), rho)\n"
    code += "multinomial_posterior_mean = lambda rho, data: (rho + data.sum(0)) / (rho.sum() + data.sum()) * (1, 2, 1)"
    assignment, names = replace(CHAPTER.revised(families=["multinomial"]), cases=30), names_of(code)
    student = marker(assignment).mark_namespace(names)
    (example,) = [example for cause in causes(student, assignment) for example in cause.examples]
    assert "interval" not in [check.check for check in student.checks]
    assert "for component 2" in example.check.message and example.case.got == pytest.approx(2 * example.case.expected)
    assert example.steps[-1][1].startswith(r"\int p_2\,g(p")
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(example.replay, names)
    assert float(printed.getvalue()) == pytest.approx(example.case.got)


def test_inputs_in_words():
    case = Counterexample([1, -2.5], 3, [4, 5], new=6, level=0.9, theta=[0.5], call="prior")
    assert (
        described(case, BUILT_IN["negbin"]) == "ρ = (1, −2.5), r = 3, x = 4 then 5, a new x = 6, level = 0.9, p = 0.5"
    )


@pytest.mark.parametrize(
    ("reading", "adapted", "in_python", "in_r"),
    [
        ([Argument("rho", 1), Argument("theta"), Argument("fixed", 0)], (), "f(rho[1], t, r)", "f(rho[2], t, r)"),
        ([Argument("theta"), Argument("rho", keyword="v")], (), "f(t, v=rho)", "f(t, v=rho)"),
        ([Argument("rho"), Argument("theta", passed=False)], ("law",), "f(rho).pdf(t)", "f(rho)(t)"),
        (
            [Argument("theta"), Argument("rho", keys=("a", "b"))],
            (),
            "f(t, dict(zip(['a', 'b'], rho)))",
            "f(t, setNames(rho, c('a', 'b')))",
        ),
    ],
)
def test_a_replay_calls_a_function_as_the_grader_did(reading, adapted, in_python, in_r):
    functions = {"prior": Function("f", reading=tuple(reading), adapted=adapted)}
    assert [kind(BUILT_IN["negbin"], functions).density(PRIOR, theta="t") for kind in (PythonReplay, RReplay)] == [
        in_python,
        in_r,
    ]


def test_replays_of_samples_logs_and_vectors():
    functions = {
        "update": Function("u", reading=(Argument("rho"), Argument("x", as_sample=True))),
        "prior": Function("f", log=True, reading=(Argument("theta"), Argument("rho"))),
    }
    python, r = (kind(BUILT_IN["multinomial"], functions) for kind in (PythonReplay, RReplay))
    assert python.moved(UPDATE, x="x") == ["new = np.array(u(rho.copy(), np.array([x])), float).ravel()"]
    assert r.moved(UPDATE, x="x") == ["new <- unname(unlist(u(rho, rbind(x))))"]
    assert r.sample([[1, 2], [3, 4]]) == "rbind(c(1, 2), c(3, 4))"
    assert python.integral(PRIOR) == [
        "quad(lambda second: quad(lambda first: np.exp(float(f(np.array([first, second, "
        "1 - first - second]), rho.copy()))), "
        "0, 1 - second)[0], 0.0, 1.0)[0]"
    ]
    assert RReplay(BUILT_IN["normal"], functions).integral(PRIOR) == [
        "integrate(Vectorize(function(mu) exp(f(mu, rho))), -Inf, Inf)$value"
    ]


def test_whole_scripts_in_both_languages():
    reading = (Argument("theta"), Argument("rho", keys=("a", "b"), dotted=True), Argument("fixed", 0))
    functions = {"prior": Function("f", log=True, reading=reading)}
    case = Counterexample([1.0, -np.inf], 3, [], expected=1.0, theta=[0.5])
    python, r = (kind(BUILT_IN["negbin"], functions) for kind in (PythonReplay, RReplay))
    assert python.script(case, ["one", "two", *python.direct(PRIOR, case)]).splitlines() == [
        "def replay():",
        "    import numpy as np",
        "    from types import SimpleNamespace",
        "    rho = np.array([1.0, -np.inf])",
        "    r = 3",
        "    one",
        "    two",
        "    print(f(0.5, SimpleNamespace(**dict(zip(['a', 'b'], rho))), r))  # should be 1",
        "",
        "replay()",
    ]
    assert r.script(case, r.direct(PRIOR, replace(case, got=2))).splitlines() == [
        "local({",
        "  rho <- c(1.0, -Inf)",
        "  r <- 3",
        "  print(exp(f(0.5, as.list(setNames(rho, c('a', 'b'))), r)))  # should be 1",
        "})",
    ]
    assert (r.sample([1, 2]), r.sample_of("x")) == ("c(1, 2)", "x")


def test_a_replay_unwraps_a_record_or_a_law_as_the_grader_did():
    functions = {
        "update": Function("u", reading=(Argument("rho", 0), Argument("rho", 1), Argument("x")), adapted=("record",)),
        "marginal": Function("m", log=True, reading=(Argument("x"), Argument("rho")), adapted=("law",)),
    }
    replay = PythonReplay(BUILT_IN["poisson"], functions)
    names = {"np": np, "rho": np.array([1, 2]), "u": lambda a, b, x: {"a": a + x, "b": b + 1}}
    exec(replay.moved(UPDATE, x="5")[0], names)
    assert names["new"].tolist() == [6, 3] and "u(rho[0], rho[1], 5)" in replay.moved(UPDATE, x="5")[0]
    assert replay.density(MARGINAL, x="5") == "m(5, rho).pmf(5)"
    assert PythonReplay(BUILT_IN["gamma"], functions).density(MARGINAL, x="5") == "m(5, rho).pdf(5)"


@pytest.mark.parametrize(("unit", "is_near"), [("0.0001", True), ("0.01", False)])
def test_a_rounded_result_is_known_by_its_values(unit, is_near):
    change = f"""
from decimal import Decimal
cut = np.vectorize(lambda value: float(Decimal(value).quantize(Decimal("{unit}"), "ROUND_DOWN")))
rounded = lambda function: lambda *given: cut(function(*given))
poisson_marginal, poisson_predictive = rounded(marginal), rounded(poisson_predictive)
poisson_posterior_mean, poisson_credible_interval = rounded(poisson_posterior_mean), rounded(poisson_credible_interval)
"""
    student, _ = result(change)
    assert len(lost(student)) == (0 if is_near else 4)
    assert all("rounds its result to 2 decimals" in mistake.sentence for mistake in student.mistakes)


def test_a_small_value_that_is_cut_off_is_no_rounding():
    student, _ = result("poisson_marginal = lambda x, rho: marginal(x, rho) * (marginal(x, rho) > 2e-5)")
    assert lost(student) == ["poisson.marginal"]
