"""The rules of the answer file, and what each kind of mistake costs and is told. Each case changes a right answer."""

from functools import cache

import pytest
from support import RIGHT, by_id, checked, grade, lost, marker, names_of, write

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
    "logs only where they are needed": """
from scipy.special import betaln, gamma as G
def negbin_marginal(x, rho, r):
    a, b = rho + 1
    if x > 170:
        return negbin_h(x, r) * math.exp(betaln(a + r, b + x) - betaln(a, b))
    return G(b + x - 1) / G(a + b + r + x) * (b + x - 1) * G(a + r) * negbin_k(rho) * negbin_h(x, r)
""",
    "a main block": "if __name__ == '__main__':\n    gamma_h = None",
    "a clipped theta": "_p = negbin_prior\nnegbin_prior = lambda p, rho: _p(min(max(p, 1e-12), 1 - 1e-12), rho)",
    "a convention in capitals": "GAMMA_CONVENTION = 'RATE'",
    "a statement that never ends": "while True: pass",
    "log parameters": OWN_BETA
    + "NEGBIN_DOMAIN = [(-math.inf, math.inf)] * 2\nshapes, back = np.exp, lambda *s: np.log(s)",
    "negative parameters": OWN_BETA + "shapes, back = lambda rho: 1 - rho, lambda a, b: (1 - a, 1 - b)",
    "a mean and a variance": OWN_BETA
    + "shapes = lambda v: np.array([v[0], 1 - v[0]]) * (v[0] * (1 - v[0]) / v[1] - 1)\n"
    + "back = lambda a, b: (a / (a + b), a * b / (a + b) ** 2 / (a + b + 1))",
}
FORMS = {
    "another order": ("_u = negbin_update\ndef negbin_update(x, rho, r): return _u(rho, x, r)", "(x, ρ, r)"),
    "rho spread": ("_p = negbin_prior\ndef negbin_prior(p, a, b): return _p(p, (a, b))", "negbin_prior was read as"),
    "a sample": (
        "def gamma_update(rho, xs, alpha): return rho + (len(xs) * alpha, sum(xs))",
        "gamma_update was read as",
    ),
    "a sample first": (
        "def gamma_update(xs, rho, alpha): return rho + (xs.shape[0] * alpha, xs.sum())",
        "(a sample of one x, ρ, α)",
    ),
    "a frozen law": (
        "from scipy import stats\ngamma_prior = lambda rho: stats.gamma(rho[0] + 1, scale=1 / rho[1])",
        "a distribution",
    ),
    "a dict": ("gamma_update = lambda rho, x, alpha: {'a': rho[0] + alpha, 'b': rho[1] + x}", "a record"),
    "a declaration in lower case": ("del GAMMA_DOMAIN\ngamma_domain = [(-1, math.inf), (0, math.inf)]", ""),
    "a domain that is no box": (
        RIGHT_TOO["a mean and a variance"] + "\nNEGBIN_DOMAIN = [(0, 1), (0, 0.25)]",
        "No intervals can say",
    ),
    "a dict in another order": (
        "_p = gamma_prior\ndef gamma_prior(beta, a, b): return _p(beta, (a, b))\n"
        "gamma_update = lambda rho, x, alpha: {'b': rho[1] + x, 'a': rho[0] + alpha}",
        "a record",
    ),
    "a typed constant": ("gamma_prior = lambda b, v: gamma_k(v) * b ** v[0] * 2.71828 ** (-b * v[1])", "e being typed"),
    "rounding": ("_h = gamma_h\ngamma_h = lambda x, a: round(_h(x, a), 4)", "rounding to 4 decimals"),
    **{
        f"rounding by {way}": (
            f"_h = gamma_h\ndef gamma_h(x, a):\n    v = _h(x, a)\n    return {code}",
            "to 5 decimals",
        )
        for way, code in {
            "percent": "float('%.5f' % v)",
            "f-string": "float(f'{v:.5f}')",
            "a method": "float('{:.5f}'.format(v))",
            "format": "float(format(v, '.5f'))",
            "scaling": "math.floor(v * 1e5) / 1e5",
        }.items()
    },
}
# Each has the text to replace and what replaces it, the checks that are lost, the score, and words of the diagnosis.
WRONG = {
    "tau": ("return (r, x)", "return (1, x)", NEGBIN[1:], 14.5, "adds 1 to ρ₁ where the likelihood contributes r"),
    "k": (
        "return rho[1] ** (rho[0] + 1) / math.gamma(rho[0] + 1)",
        "return math.gamma(rho[0] + 1) / rho[1] ** (rho[0] + 1)",
        GAMMA[::2],
        15.5,
        "not its reciprocal",
    ),
    "the prior": ("(1 - p) ** rho[1]", "(1 - p ** rho[1])", NEGBIN, 13, "is no such density"),
    "coarse rounding": (
        "return x ** (alpha - 1) / math.gamma(alpha)",
        "return float('%.2f' % (x ** (alpha - 1) / math.gamma(alpha)))",
        GAMMA[2:],
        17,
        "",
    ),
    "counting from 1": (
        "return rho[1] ** (rho[0] + 1) / math.gamma(rho[0] + 1)",
        "return rho[2] ** (rho[1] + 1) / math.gamma(rho[1] + 1)",
        GAMMA,
        13,
        "counts the components from the wrong start",
    ),
    "a caret": ("x ** (alpha - 1)", "x ^ (alpha - 1)", GAMMA[2:], 17, "`^` is not a power"),
    "a factorial": ("/ math.gamma(alpha)", "/ math.factorial(int(alpha - 1))", GAMMA[2:], 17, "only at whole numbers"),
    "an import": ("math.comb", "comb", NEGBIN[2:], 17, "import"),
    "a library": (
        "return math.gamma(rho[0] + rho[1] + 2) / (math.gamma(rho[0] + 1) * math.gamma(rho[1] + 1))",
        "return 1 / math.beta(rho[0] + 1, rho[1] + 1)",
        NEGBIN,
        13,
        "does not call the mathematical function",
    ),
    "h at zero": (
        "return math.comb(x + r - 1, x)",
        "return math.comb(x + r - 1, x) if x else 0.5",
        NEGBIN[2:],
        17,
        "makes an exception",
    ),
    "base ten": (
        "def gamma_h(x, alpha):\n    return",
        "def gamma_log_h(x, alpha):\n    return (alpha - 1) * math.log10(x) - math.lgamma(alpha)\n    #",
        GAMMA[2:],
        17,
        "The likelihood has the factor",
    ),
    "convention": (
        "GAMMA_DOMAIN = [(-1,",
        "GAMMA_CONVENTION = 'scale'\nGAMMA_DOMAIN = [(-1,",
        GAMMA[1:],
        14.5,
        "written for when β is the rate, but you declared",
    ),
    "wide domain": ("GAMMA_DOMAIN = [(-1,", "GAMMA_DOMAIN = [(-2,", GAMMA[:1], 17, "your prior is no density"),
    "narrow domain": (
        "GAMMA_DOMAIN = [(-1, math.inf)",
        "GAMMA_DOMAIN = [(0, 10)",
        GAMMA[1:2],
        16,
        "it leaves GAMMA_DOMAIN",
    ),
    "no return": (
        "    return rho + gamma_tau(x, alpha)",
        "    rho[0] += alpha\n    rho[1] += x",
        GAMMA[1:2],
        16,
        "does not return it",
    ),
    "a colon": ("def gamma_h(x, alpha):", "def gamma_h(x, alpha)", GAMMA[2:], 17, ""),
    "x and r confused": ("math.comb(x + r - 1, x)", "math.comb(x + r - 1, r)", NEGBIN[2:], 17, ""),
    "one value": (
        "    return rho + gamma_tau",
        "    return rho if alpha == 2.5 else rho + gamma_tau",
        GAMMA[1:2],
        16,
        "exception",
    ),
    "a sliver": (
        "    return rho + gamma_tau",
        "    return rho if 11.3 < x < 11.31 else rho + gamma_tau",
        GAMMA[1:2],
        16,
        "exception",
    ),
    "beyond the range": (
        "    return rho + negbin_tau",
        "    return rho if x > 40 else rho + negbin_tau",
        NEGBIN[1:2],
        16,
        "exception",
    ),
    "far too small": (
        "def gamma_h(x, alpha):\n    return",
        "def gamma_log_h(x, alpha):\n    return (alpha - 1) * math.log(x) - math.lgamma(alpha) - 1000\n    #",
        GAMMA[2:],
        17,
        "",
    ),
}
# These are added after a right answer. Each has the checks that are lost, and words of the reason for review.
DOUBTFUL = {
    "an unknown convention": ("GAMMA_CONVENTION = 'rates'", [], "an ignored declaration says “rates”"),
    "hang": (
        "def gamma_k(rho):\n    while True: pass\ngamma_prior = _fine",
        GAMMA[2:],
        "gamma_k is in a loop that never ends",
    ),
    "greed": (
        "import numpy\nnegbin_update = lambda rho, x, r: numpy.zeros(10**7)",
        NEGBIN[1:2],
        "negbin_update returned 10,000,000",
    ),
    "a misspelt name": ("gamma_updte = gamma_update\ndel gamma_update", GAMMA[1:2], "Did you mean gamma_update?"),
    "exception": (
        "def gamma_prior(beta, rho):\n    return helper()\ndef helper(): 1 / 0",
        GAMMA,
        "gamma_prior is defined at",
    ),
    "no signature": ("def gamma_h(u, v, w, y, z): return 1", GAMMA[2:], "gamma_h is defined at"),
    "quadrature": (
        "from scipy.integrate import quad\ndef negbin_marginal(x, rho, r):\n"
        "    return quad(lambda p: negbin_h(x, r) * p**r * (1 - p)**x * negbin_prior(p, rho), 0, 1)[0]",
        [],
        "integrates numerically",
    ),
    "no solution": (
        "from scipy import stats\ndel gamma_update, gamma_tau, GAMMA_DOMAIN\n"
        "gamma_prior = lambda b, rho: stats.lognorm.pdf(b, rho[0] / (1 + rho[0]), scale=rho[1])",
        GAMMA[1:],
        "not a conjugate family",
    ),
}
FINE = "_fine = lambda b, v: v[1] ** (v[0] + 1) / math.gamma(v[0] + 1) * b ** v[0] * math.exp(-b * v[1])\n"


@pytest.fixture(scope="module")
def students(tmp_path_factory):
    added = RIGHT_TOO | {name: case[0] for name, case in (FORMS | DOUBTFUL).items()}
    files = {f"{name}.py": RIGHT + FINE + change for name, change in added.items()}
    files |= {f"{name}.py": RIGHT.replace(*case[:2]) for name, case in WRONG.items()}
    files["k and h.py"] = RIGHT.replace(*WRONG["k"][:2]).replace("/ math.gamma(alpha)", "")
    return by_id(grade(write(tmp_path_factory.mktemp("class"), files), None, Assignment(limits=Limits(call_seconds=1))))


@pytest.mark.parametrize("name", RIGHT_TOO)
def test_right_answers(students, name):
    assert (students[name].score, students[name].review) == (20, [])


@pytest.mark.parametrize("name", FORMS)
def test_another_form_or_a_near_miss_passes_with_a_note(students, name):
    assert students[name].score == 20 and FORMS[name][1] in " ".join(students[name].notes)


@pytest.mark.parametrize("name", sorted({*RIGHT_TOO, "a frozen law"} - {"a statement that never ends"}))
def test_a_right_answer_gets_the_same_mark_on_20_seeds(name):
    names = names_of(RIGHT + FINE + (RIGHT_TOO.get(name) or FORMS[name][0]))
    assert {each.mark_namespace(names).score for each in markers()} == {20}


@cache
def markers():
    return [marker(Assignment(), seed) for seed in range(20)]


def test_a_prior_with_the_wrong_sign_gets_the_same_mark_on_20_seeds():
    names = names_of(RIGHT.replace("exp(-beta", "exp(+beta").replace("GAMMA_DOMAIN", "_"))
    assert len({each.mark_namespace(names).score for each in markers()}) == 1


@pytest.mark.parametrize("name", WRONG)
def test_a_mistake_is_charged_once_named_and_mended(students, name):
    student, (_, _, checks, score, words) = students[name], WRONG[name]
    assert (lost(student), student.score) == (checks, score)
    assert len(student.mistakes) == 1 and words in student.mistakes[0].sentence and student.fix


def test_two_mistakes_are_both_mended_and_the_right_prior_is_left_alone(students):
    student = students["k and h"]
    assert ([mistake.part for mistake in student.mistakes], student.score) == (["k", "h"], 14)
    assert [edit.part for edit in student.fix] == ["h", "k"]


def test_a_fix_is_the_least_change_on_the_faulty_line(students):
    (edit,) = students["tau"].fix
    assert (edit.file, edit.line, edit.old, edit.new) == ("tau.py", 9, ["    return (1, x)"], ["    return (r, x)"])
    assert students["tau"].checks[1].where.line == 9


@pytest.mark.parametrize("name", DOUBTFUL)
def test_a_doubtful_loss_costs_only_its_own_checks_and_goes_to_review(students, name):
    assert lost(students[name]) == DOUBTFUL[name][1]
    assert DOUBTFUL[name][2] in " ".join(students[name].review)


def test_a_non_solution_earns_only_a_share_of_normalization(students):
    assert students["no solution"].score == 11.5


def test_a_signature_that_fits_no_reading_is_shown_beside_the_call(students):
    assert (
        "takes (u, v, w, y, z), which cannot be matched with the (x, alpha)"
        in students["no signature"].checks[5].message
    )


def test_the_assignment_can_refuse_near_misses_and_numerical_answers(tmp_path):
    write(tmp_path, {"a.py": RIGHT + FORMS["a typed constant"][0], "b.py": RIGHT + DOUBTFUL["quadrature"][0]})
    assert GAMMA[0] in lost(grade(tmp_path / "a.py", None, Assignment(near_miss=0)).students[0])
    assert lost(grade(tmp_path / "b.py", None, Assignment(closed_form=True)).students[0]) == NEGBIN[2:]


def test_the_time_allowed_grows_with_the_cases(tmp_path):
    slow = "import time\n_h = gamma_h\ngamma_h = lambda x, a: time.sleep(0.001) or _h(x, a)"
    assignment = Assignment(families=("gamma",), cases=1000, limits=Limits(timeout=0.6))
    assert grade(write(tmp_path, {"a.py": RIGHT + slow}), None, assignment).students[0].score == 10


@pytest.mark.parametrize("edge", [">", ">="])
def test_either_side_of_an_edge_is_the_same_answer(edge):
    code = (
        f"uniform_prior = lambda t, v: v[0] * v[1] ** v[0] / t ** (v[0] + 1) if t {edge} v[1] else 0\n"
        "uniform_update = lambda v, x: (v[0] + 1, max(v[1], x))\n"
        "uniform_marginal = lambda x, v: v[0] / (v[0] + 1) * v[1] ** v[0] / max(v[1], x) ** (v[0] + 1)"
    )
    assert checked(code, Assignment(families=("uniform",))).score == 10


def test_a_counterexample_can_be_checked_by_hand(students):
    example = students["tau"].checks[1].counterexample
    assert (example.rho, example.fixed, example.x) == ([1, 1], 2, [1])
    assert (example.got, example.expected) == pytest.approx((1, 3))


def test_an_exception_shows_only_the_students_frames(students):
    assert [frame.name for frame in students["exception"].checks[3].traceback] == ["gamma_prior", "helper"]


def test_what_is_skipped_is_noted(students):
    assert "was skipped: it is in a loop that never ends" in students["a statement that never ends"].notes[0]
    assert "counts as undeclared" in students["an unknown convention"].notes[0]


def test_hints_hold_nothing_of_the_answer_and_verdicts_nothing_else(students):
    hints, verdicts = (students["tau"].revealed(level).checks[1] for level in ("hints", "verdicts"))
    assert (hints.blame, hints.diagnosis, hints.counterexample.expected, hints.counterexample.terms) == (
        "tau",
        None,
        None,
        {},
    )
    shown = students["tau"].revealed("hints")
    assert shown.fix is None and [(m.where.line, m.sentence, m.edits) for m in shown.mistakes] == [(9, "", [])]
    assert hints.hint and hints.counterexample.rho == [1, 1]
    assert (verdicts.verdict, verdicts.blame, verdicts.hint, verdicts.counterexample) == ("fail", None, None, None)


def test_a_number_that_cannot_be_trusted_is_left_to_a_person(tmp_path):
    ripple = "_p = gamma_prior\ngamma_prior = lambda b, rho: _p(b, rho) * (1 + 0.2 * math.sin(1e5 * b))"
    student = grade(
        write(tmp_path, {"a.py": RIGHT + ripple}), None, Assignment(families=("gamma",), cases=30)
    ).students[0]
    assert (student.checks[0].verdict, student.score) == ("undecided", None)
    assert "gamma is undecided" in student.review[0]


def test_an_interval_is_not_mended_by_running_it_out_to_infinity(tmp_path):
    code = """
from scipy import stats
def poisson_prior(lam, rho):
    return stats.gamma.pdf(lam, rho[0], scale=1 / rho[1])
def poisson_credible_interval(rho, data, level):
    tail = 1 - level
    return stats.gamma.ppf([tail, 1 - tail], rho[0] + sum(data), scale=1 / (rho[1] + len(data)))
"""
    points = {"normalization": 1, "conjugacy": 0, "marginal": 0, "interval": 2}
    (student,) = grade(write(tmp_path, {"a.py": code}), None, Assignment(families=("poisson",), points=points)).students
    assert "/ 2" in student.fix[0].new[0]


def test_an_answer_to_another_homework_is_told_so():
    problem = checked(RIGHT, Assignment.load(families=["pareto"])).problem
    assert "asks about pareto. Is this file, or this checker, for another homework?" in problem


def test_an_update_may_round_to_the_bound_of_a_domain():
    code = RIGHT.replace(
        "GAMMA_DOMAIN = [(-1, math.inf), (0, math.inf)]", "GAMMA_DOMAIN = [(0, math.inf)] * 2 + [(0, 1)]"
    )
    code += (
        "\ngamma_tau = lambda x, a: (a, x, 0)\ngamma_update = lambda v, x, a: (v[0] + a, v[1] + x, 1 - v[2] * 1e-20)"
    )
    assert lost(checked(code)) == []
