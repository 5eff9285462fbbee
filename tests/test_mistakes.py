"""A mark comes from what the code does, and the real cause is named first."""

import ast
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CHAPTER, DATA, HAS_R, RIGHT, RIGHT_IN_R, ROOT, by_id, checked, grade, labels, lost, need, write

from grader import Assignment
from grader.report.causes import causes

ALL = Assignment.load(families=["all"])
NEGBIN = Assignment(families=("negbin",))
POISSON = CHAPTER.revised(families=["poisson"])
OWN = """
import math
import numpy as np
from scipy import stats
poisson_prior = lambda lam, rho: stats.gamma.pdf(lam, rho[0], scale=1 / rho[1])
poisson_update = lambda rho, x: rho + (x, 1)
poisson_marginal = lambda x, rho: stats.nbinom.pmf(x, rho[0], rho[1] / (rho[1] + 1))
poisson_batch_update = lambda rho, data: rho + (data.sum(), len(data))
poisson_posterior_mean = lambda rho, data: np.divide(*poisson_batch_update(rho, data))
def poisson_credible_interval(rho, data, level):
    a, b = poisson_batch_update(rho, data)
    return stats.gamma.interval(level, a, scale=1 / b)
poisson_predictive = lambda x, rho, data: poisson_marginal(x, poisson_batch_update(rho, data))
"""


def marks(student):
    return [(check.name, check.verdict, check.points) for check in student.checks]


@pytest.mark.parametrize("name", ["corpus", "fair"])
def test_a_wrong_answers_mark_is_the_same_with_its_text_hidden(name, tmp_path):
    wrong = [id_ for id_, label in labels(name).items() if any(label.get("blame", {}).values())][::2]
    for id_ in wrong:
        code = (DATA / name / "answers" / f"{id_}.py").read_text(encoding="utf-8")
        write(tmp_path, {f"{id_}.py": code, f"{id_}_hidden.py": f"exec(bytes.fromhex('{code.encode().hex()}'))"})
    students = by_id(grade(tmp_path, None, ALL))
    for id_ in wrong:
        plain, hidden = students[id_], students[f"{id_}_hidden"]
        assert marks(hidden) == marks(plain), id_
        assert [(m.part, m.kind) for m in hidden.mistakes] == [(m.part, m.kind) for m in plain.mistakes], id_


DAMAGE = {
    "a lost *": (r" \* ", " "),
    "a lost comma": (", ", " "),
    "a lost bracket": (r"\)(?=[^)]*$)", ""),
    "a stray space": ("^", " "),
    "a misspelt name": (r"\b(rho|alpha|x)\b(?=[^=]*$)", r"\1q"),
    "a misspelt function": (r"\b(gamma|comb|choose|exp)\(", r"\1q("),
    "a stub": (r"return .*", "raise NotImplementedError"),
}


def functions_by_line(code, suffix):
    if suffix == "R":
        return {n: found[1] for n, line in enumerate(code.split("\n"), 1) if (found := re.match(r"(\w+) <- f", line))}
    functions = [node for node in ast.parse(code).body if isinstance(node, ast.FunctionDef)]
    return {line: node.name for node in functions for line in range(node.lineno + 1, node.end_lineno + 1)}


@pytest.mark.parametrize(("code", "suffix"), [(RIGHT, "py"), (RIGHT_IN_R, "R")], ids=["Python", "R"])
@settings(max_examples=2)
@given(st.randoms(use_true_random=False))
def test_damaging_one_line_never_blames_or_edits_another_function(tmp_path_factory, code, suffix, random):
    need(suffix == "py" or HAS_R, "R")
    lines, owners, damaged = code.split("\n"), functions_by_line(code, suffix), {}
    for number in owners:
        changed = [re.sub(*change, lines[number - 1], count=1) for change in DAMAGE.values()]
        line = random.choice([each for each in changed if each != lines[number - 1]])
        damaged[f"{number}.{suffix}"] = "\n".join([*lines[: number - 1], line, *lines[number:]])
    for id_, student in by_id(grade(write(tmp_path_factory.mktemp("class"), damaged))).items():
        family, _, part = owners[int(id_)].partition("_")
        assert {(m.family, m.part) for m in student.mistakes} <= {(family, part)}, student.sources[0].text
        assert {edit.line for mistake in student.mistakes for edit in mistake.edits} <= {int(id_)}
        assert all(mistake.where.line in (int(id_), int(id_) - 1) for mistake in student.mistakes)


@pytest.mark.parametrize(
    ("old", "new", "words", "score"),
    [
        ("return (alpha, x)", "return (alpha x)", "syntax error", 14.5),
        ("return rho[1] ** (rho[0] + 1) /", "return rho[1] ** (rho[0] + 1) math.e /", "syntax error", 13),
        ("math.exp(-beta", "np.exp(-beta", "uses `np`, which is never imported", 13),
        ("return (alpha, x)", "raise NotImplementedError", "calls gamma_tau, which is not answered yet", 13),
    ],
)
def test_the_cause_is_the_headline_at_its_own_line(tmp_path, old, new, words, score):
    (student,) = grade(write(tmp_path, {"a.py": RIGHT.replace(old, new)}) / "a.py").students
    cause = causes(student, Assignment())[0]
    line = RIGHT[: RIGHT.index(old)].count("\n") + 1
    assert words in cause.headline and cause.where.line in (line, line - 1) and student.score == score
    assert words.split()[0] in causes(student.revealed("hints"), Assignment())[0].headline


@pytest.mark.parametrize(
    ("code", "old", "new", "heading"),
    [
        (
            "del poisson_predictive\ndef poisson_predictive(x, rho, data):\n"
            "    return poisson_marginal(x poisson_batch_update(rho, data))",
            "(x p",
            "(x, p",
            "a syntax error in predictive",
        ),
        (
            "from scipy.integrate import quad\ndef poisson_posterior_mean(rho, data):\n"
            "    a, b = poisson_batch_update(rho, data)\n"
            "    return quad(lambda t: math.exp(a * math.log(b * t) - b * t - math.lgamma(a)), 0, 10)[0]",
            "0, 10",
            "0, math.inf",
            "an integral that stops too soon",
        ),
        (
            "def poisson_marginal(x, rho):\n    a, b = rho\n    h = math.lgamma(x + 2) + math.log(x + 3)\n"
            "    return math.exp(h + math.lgamma(a + x) - math.lgamma(a) + a * math.log(b) - (a + x) * math.log1p(b))",
            "math.lgamma(x + 2) + math.log(x + 3)",
            "-math.lgamma(x + 1)",
            "",
        ),
    ],
)
def test_a_fix_mends_the_slip_itself(tmp_path, code, old, new, heading):
    (student,) = grade(write(tmp_path, {"a.py": OWN + code}) / "a.py", None, POISSON).students
    (edit,) = student.fix
    assert edit.new[0] == edit.old[0].replace(old, new) and heading in student.mistakes[0].heading


@pytest.mark.parametrize(
    ("body", "mended"),
    [
        (
            "    if len(data) < 5:\n        return rho + (sum(data), len(data))\n    return rho + (sum(data), 5)",
            "    return rho + (sum(data), len(data))",
        ),
        ("    return rho + (sum(data), 1)", "    return rho + (sum(data), len(data))"),
    ],
)
def test_a_slip_in_a_helper_is_mended_there(tmp_path, body, mended):
    code = f"def after(rho, data):\n{body}\npoisson_batch_update = lambda rho, data: after(rho, data)"
    (student,) = grade(write(tmp_path, {"a.py": OWN + code}) / "a.py", None, POISSON).students
    assert [("\n".join(edit.old), edit.new) for edit in student.fix] == [(body, [mended])]


def test_a_fault_in_written_work_comes_before_a_family_that_is_not_begun():
    student = checked(RIGHT.replace("def gamma_", "def unused_") + "\nnegbin_h = lambda x, r: 1 / 0")
    assert ["negbin_h" in cause.headline for cause in causes(student, Assignment())] == [True, False]


def test_a_prior_of_another_kind_is_one_mistake():
    student = checked(
        OWN + "poisson_prior = lambda lam, rho: stats.lognorm.pdf(lam, rho[0] ** -0.5, scale=rho[1])", POISSON
    )
    assert ([mistake.part for mistake in student.mistakes], student.score) == (["prior"], 6.5)


def test_follow_through_needs_no_closed_forms():
    assignment = Assignment(families=(str(ROOT / "docs" / "example" / "precision.py"),))
    code = (
        "from scipy import stats\n"
        "precision_prior = lambda t, rho: stats.gamma.pdf(t, rho[0], scale=1 / rho[1])\n"
        "precision_tau = lambda x: (1, x**2 / 2)\n"
        "precision_update = lambda rho, x: rho + precision_tau(x)\n"
        "precision_k = lambda rho: rho[1] ** rho[0] / math.gamma(rho[0])\n"
        "import math\nprecision_h = lambda x: (2 * math.pi) ** -0.5"
    )
    student = checked(code, assignment, oracle=False)
    assert student.score == 4.5 and "adds 1 to ρ₁ where the likelihood contributes 1/2" in student.mistakes[0].sentence


@pytest.mark.parametrize(
    ("fallback", "is_lost"), [("0.0", False), ("math.nan", False), ("stats.poisson.pmf(x, a / b)", True)]
)
def test_overflow_excuses_only_overflow(fallback, is_lost):
    code = (
        "def poisson_predictive(x, rho, data):\n    a, b = poisson_batch_update(rho, data).tolist()\n    try:\n"
        "        return math.gamma(a + x) / math.gamma(a) / math.factorial(x) * (b / (b + 1)) ** a / (b + 1) ** x\n"
        f"    except OverflowError:\n        return {fallback}"
    )
    student = checked(OWN + code, POISSON)
    assert lost(student) == ["poisson.predictive"] * is_lost
    assert is_lost or "overflows" in " ".join(student.notes)


@pytest.mark.parametrize(
    ("body", "integrates"),
    [
        ("quad(lambda p: p ** rho[0] * (1 - p) ** rho[1], 0, 1)[0] if False else beta(*(rho + 1))", False),
        ("sum(beta(*(rho + 1)) for _ in range(1)) * 1000 / 1000", False),
        ("beta(*(rho + 1)) + 0 * quad(abs, 0, 1)[0]", True),
        ("beta(*(rho + 1)) + 0 * sum(i for i in range(1000))", True),
    ],
)
def test_only_what_is_run_counts_as_integration(body, integrates):
    code = f"{RIGHT}\nfrom scipy.integrate import quad\nfrom scipy.special import beta\n"
    code += f"negbin_k = lambda rho: 1 / ({body})"
    assert bool(checked(code, Assignment(families=("negbin",), cases=30)).review) == integrates


def test_a_question_with_no_points_is_not_asked():
    student = checked(RIGHT.replace("negbin_h", "unused"), Assignment(families=("negbin",), points={"marginal": 0}))
    assert ([check.check for check in student.checks], student.score) == (["normalization", "conjugacy"], 7)
