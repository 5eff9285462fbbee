"""The rules of the answer file, and what each kind of mistake costs and is told. Each case changes a right answer."""

import pytest
from support import RIGHT, by_id, grade, lost, write

from grader import Assignment
from grader.assignment import Limits

GAMMA = ["gamma.normalization", "gamma.conjugacy", "gamma.marginal"]
NEGBIN = [name.replace("gamma", "negbin") for name in GAMMA]
OWN_BETA = """
import numpy as np
from scipy import stats
del negbin_k, negbin_h, negbin_tau, NEGBIN_DOMAIN
negbin_prior = lambda p, rho: stats.beta.pdf(p, *shapes(rho))
negbin_update = lambda rho, x, r: back(shapes(rho)[0] + r, shapes(rho)[1] + x)
negbin_marginal = lambda x, rho, r: stats.betanbinom.pmf(x, r, *shapes(rho))
"""
RIGHT_TOO = {
    "an option in last place": "_k = gamma_k\ndef gamma_k(rho, log=False): return 0 if log else _k(rho)",
    "a constant in k": "_k = gamma_k\ngamma_k = lambda rho: 7 * _k(rho)\ngamma_prior = _fine",
    "an update in place": "def gamma_update(rho, x, alpha):\n    rho += (alpha, x)\n    return rho",
    "an array of one element": "import numpy\n_h = gamma_h\ngamma_h = lambda x, a: numpy.array([_h(x, a)])",
    "a log form beside a stub": "_h = gamma_h\ngamma_log_h = lambda x, a: math.log(_h(x, a))\ndef gamma_h(x, a): ...",
    "a main block": "if __name__ == '__main__':\n    gamma_h = None",
    "a clipped theta": "_p = negbin_prior\nnegbin_prior = lambda p, rho: _p(min(max(p, 1e-12), 1 - 1e-12), rho)",
    "a convention in capitals": "GAMMA_CONVENTION = 'RATE'",
    "an unknown convention": "GAMMA_CONVENTION = 'shape'",
    "a statement that never ends": "while True: pass",
    "log parameters": OWN_BETA
    + "NEGBIN_DOMAIN = [(-math.inf, math.inf)] * 2\nshapes, back = np.exp, lambda *s: np.log(s)",
    "negative parameters": OWN_BETA + "shapes, back = lambda rho: 1 - rho, lambda a, b: (1 - a, 1 - b)",
    "a mean and a variance": OWN_BETA
    + "shapes = lambda v: np.array([v[0], 1 - v[0]]) * (v[0] * (1 - v[0]) / v[1] - 1)\n"
    + "back = lambda a, b: (a / (a + b), a * b / (a + b) ** 2 / (a + b + 1))",
}
# The change, the checks that it loses, the score, and words of the diagnosis.
WRONG = {
    "tau": ("negbin_tau = lambda x, r: (1, x)", NEGBIN[1:], 14.5, "adds 1 to ρ₁ where the likelihood contributes r"),
    "k": (
        "_k = gamma_k\ngamma_k = lambda rho: 1 / _k(rho)",
        GAMMA[::2],
        15.5,
        "the integral of exp(ϑ·ρ), not its reciprocal",
    ),
    "tau and h": ("negbin_tau = lambda x, r: (1, x)\nnegbin_h = lambda x: 1", NEGBIN[1:], 13, "adds 1 to ρ₁"),
    "constant": (
        "_p = negbin_prior\nnegbin_prior = lambda p, v: _p(p, v) / (v[0] + 1)",
        NEGBIN[:1],
        17,
        "integrates to 1/(ρ₁ + 1)",
    ),
    "h at zero": (
        "_h = negbin_h\nnegbin_h = lambda x, r: _h(x, r) if x else 0.5",
        NEGBIN[2:],
        17,
        "wrong only when x = 0",
    ),
    "h below one": ("_h = gamma_h\ngamma_h = lambda x, a: _h(x, max(a, 1))", GAMMA[2:], 17, "wrong only when α < 1"),
    "base ten": (
        "_h = gamma_h\ngamma_h, gamma_log_h = None, lambda x, a: math.log10(_h(x, a))",
        GAMMA[2:],
        17,
        "base 10",
    ),
    "convention": ("GAMMA_CONVENTION = 'scale'", GAMMA[1:], 13, "right when β is the rate, but you declared 'scale'"),
    "wide domain": ("GAMMA_DOMAIN = [(-2, math.inf), (0, math.inf)]", GAMMA[:1], 17, "GAMMA_DOMAIN is wider"),
    "narrow domain": ("GAMMA_DOMAIN = [(0, 10), (0, math.inf)]", GAMMA[1:2], 16, "keeps ρ₁ below 10"),
    "one prior for all": ("negbin_prior = lambda p, rho: 1.0", NEGBIN, 10, "does not change with ρ"),
    "text": ("gamma_h = lambda x, a: '1.0'", GAMMA[2:], 17, "returned text"),
    "hang": ("def gamma_k(rho):\n    while True: pass\ngamma_prior = _fine", GAMMA[2:], 17, "did not finish"),
    "near miss": ("gamma_updte = gamma_update\ndel gamma_update", GAMMA[1:2], 16, "It should be gamma_update"),
    "exception": (
        "def gamma_prior(beta, rho):\n    return helper()\ndef helper(): 1 / 0",
        GAMMA,
        10,
        "ZeroDivisionError",
    ),
    "imports": ("from math import lgamma, gamma\ndel gamma_tau", GAMMA[1:], 13, "name 'gamma_tau' is not defined"),
}
FINE = "_fine = lambda b, v: v[1] ** (v[0] + 1) / math.gamma(v[0] + 1) * b ** v[0] * math.exp(-b * v[1])\n"


@pytest.fixture(scope="module")
def students(tmp_path_factory):
    changes = RIGHT_TOO | {name: case[0] for name, case in WRONG.items()}
    folder = write(
        tmp_path_factory.mktemp("class"), {f"{name}.py": RIGHT + FINE + change for name, change in changes.items()}
    )
    return by_id(grade(folder, None, Assignment(limits=Limits(call_seconds=1))))


@pytest.mark.parametrize("name", RIGHT_TOO)
def test_right_answers(students, name):
    assert (students[name].score, students[name].review) == (20, [])


@pytest.mark.parametrize("name", WRONG)
def test_wrong_answers(students, name):
    student, (_, checks, score, words) = students[name], WRONG[name]
    assert (lost(student), student.score) == (checks, score)
    assert any(words in (check.diagnosis or "") for check in student.checks), [c.diagnosis for c in student.checks]


def test_a_counterexample_can_be_checked_by_hand(students):
    example = students["tau"].checks[1].counterexample
    assert (example.rho, example.fixed, example.x) == ([1, 1], 2, [1])
    assert (example.got, example.expected) == pytest.approx((1, 3))


def test_an_exception_shows_only_the_students_frames_and_goes_to_review(students):
    student = students["exception"]
    assert [frame.name for frame in student.checks[3].traceback] == ["gamma_prior", "helper"]
    assert "All of gamma is lost to one error" in student.review[0]


def test_only_a_students_own_names_are_near_misses(students):
    assert "Did you mean gamma_update?" in students["near miss"].notes[0]
    assert students["imports"].notes == []


def test_what_is_skipped_is_noted(students):
    assert "was skipped: it did not finish" in students["a statement that never ends"].notes[0]
    assert "counts as undeclared" in students["an unknown convention"].notes[0]


def test_hints_hold_nothing_of_the_answer_and_verdicts_nothing_else(students):
    hints, verdicts = (students["tau"].revealed(level).checks[1] for level in ("hints", "verdicts"))
    assert (hints.blame, hints.diagnosis, hints.counterexample.expected, hints.counterexample.terms) == (
        "tau",
        None,
        None,
        {},
    )
    assert hints.hint and hints.counterexample.rho == [1, 1]
    assert (verdicts.verdict, verdicts.blame, verdicts.hint, verdicts.counterexample) == ("fail", None, None, None)


def test_a_number_that_cannot_be_trusted_is_left_to_a_person(tmp_path):
    ripple = "_p = gamma_prior\ngamma_prior = lambda b, rho: _p(b, rho) * (1 + 1e-3 * math.sin(1e5 * b))"
    student = grade(
        write(tmp_path, {"a.py": RIGHT + ripple}), None, Assignment(families=("gamma",), cases=30)
    ).students[0]
    assert (student.checks[0].verdict, student.score) == ("undecided", None)
    assert "gamma is undecided" in student.review[0]
