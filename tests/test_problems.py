"""Problems, stated priors, quantities and simulation, from the assignment's file to the marks."""

import hashlib
import json

import pytest
from support import DATA, HAS_R, by_id, checked, command, grade, lost, mismatches, need, python, unpacked_kit, write

from grader import Assignment, GraderError, check
from grader.instructor.lms.data_files import read_data
from grader.likelihood.built_in import BUILT_IN

PROBLEMS, STATED = (DATA / name / "assignment.toml" for name in ("problems", "stated"))
ONE = '[problems.a]\nfamily = "poisson"\ndata = [3, 0, 2]\nprior = "gamma(2)"\nparts.b.ask = "posterior.mean()"\n'
OWN = ONE.replace("[3, 0, 2]", "{ draw = 20, theta = 30.5 }") + 'parts.c.ask = "data.var()"\n'
COMPUTED = "import pandas as pd\nx = pd.read_csv('a.csv').x\na_b, a_c = (2 + x.sum()) / 21, x.var(ddof=0)\n"


def loaded(folder, text):
    return Assignment.load(write(folder, {"a.toml": text}) / "a.toml")


@pytest.fixture(scope="module")
def problems(tmp_path_factory):
    need(HAS_R, "R")
    out = tmp_path_factory.mktemp("problems")
    return by_id(grade(DATA / "problems" / "answers", out, Assignment.load(PROBLEMS))), out


def test_the_problems_have_their_marks(problems):
    assert mismatches("problems", problems[0]) == []
    report = (problems[1] / "reports" / "other_level.html").read_text(encoding="utf-8")
    assert "Yours is at 0.1207 and 0.2055" in report and "<math" in report


@pytest.mark.parametrize(
    ("id_", "words"),
    [
        ("prior_mean", "from the prior"),
        ("other_tail", "the other tail"),
        ("other_level", "the 95% interval"),
        ("sd_for_variance", "the standard deviation in place of the variance"),
        ("plug_in", "the likelihood at the posterior mean"),
        ("normal_for_t", "from a Normal, in place of the t"),
        ("one_digit", "two significant digits"),
    ],
)
def test_the_mistake_behind_a_number_is_named(problems, id_, words):
    (mistake,) = problems[0][id_].mistakes
    assert words in mistake.sentence


def test_hints_hold_no_true_value(problems):
    assert "0.16084" not in str(problems[0]["prior_mean"].revealed("hints"))


def test_stated_priors_and_quantities_have_their_marks():
    need(HAS_R, "R")
    students = by_id(grade(DATA / "stated" / "answers", None, Assignment.load(STATED), seed=1))
    assert mismatches("stated", students) == []
    assert "the standard deviation in place of the variance" in students["sd_for_variance"].mistakes[0].sentence


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("prior =", "priro =", "problems.a: .*did you mean `prior`"),
        ("b.ask", "b.asks", "problems.a.parts.b: .*did you mean `ask`"),
        ("posterior.mean", "posteroir.mean", "parts.b: .*Did you mean posterior"),
        (".mean()", ".maen()", "parts.b: .*Did you mean mean"),
        (".mean()", ".mean", "needs its brackets"),
        (".mean()", ".mean()^2", r"written \*\*"),
        (".mean()", ".rvs(9).mean()", "the same on every run"),
        (".mean()", "", "add a form"),
        ("posterior.mean()", "law(lambda a: a**-4, posterior).std()", "well within the margin"),
        ('posterior.mean()"', 'law(lambda a: a**-4, posterior).mean()"\nparts.b.draws = 99', "well within the margin"),
        ('.mean()"', '"\nparts.b.form = "norm(m, s)"', "no values of m, s"),
        ("[3, 0, 2]", "[3, -1]", "data: observation 2"),
        ("[3, 0, 2]", "[2.5]", "data: observation 1"),
        ("[3, 0, 2]", '"none.csv"', "cannot read"),
        ("[3, 0, 2]", "{ draw = 5, theta = -1 }", "theta is not"),
        ("gamma(2)", "exp(9 * theta)", "prior: .*improper"),
        ("gamma(2)", "gamma(-2)", "does not exist"),
        ("gamma(2)", "1 - theta", "negative"),
        ("gamma(2)", "a.posterior", "depends on itself"),
        ("poisson", "binomial", "fixed: give the value of n"),
    ],
)
def test_a_problem_that_cannot_be_marked_is_refused(tmp_path, old, new, words):
    with pytest.raises(GraderError, match=words):
        loaded(tmp_path, ONE.replace(old, new))


@pytest.mark.parametrize(
    "text", ["x\n1.5\n2\n", "1.5\n\n2", "Waits\n\nid;X\na;1,5\nb;2\n", "X\r\n1,5\r\n2\r\n", "id,x\na,1.5\nb,2\n"]
)
def test_data_come_from_a_file_as_people_save_it(tmp_path, text):
    write(tmp_path, {"d.csv": text})
    assignment = loaded(tmp_path, ONE.replace("[3, 0, 2]", '"d.csv"').replace("poisson", "exponential"))
    assert assignment.problems["a"].data == [1.5, 2]


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        ("(15, 9)", "pass"),
        ("dict(b=9, a=15)", "pass"),
        ("stats.gamma(15, scale=1 / 9)", "pass"),
        ("dict(rate=9, shape=15)", "pass"),
        ("dict(shape=15, scale=1 / 9)", "pass"),
        ("dict(rate=15, shape=9)", "fail"),
        ("(15, 1 / 9)", "fail"),
        ("15", "error"),
        ("np.ones(4000)", "error"),
        ("None", "missing"),
    ],
)
def test_the_ways_to_give_a_posterior(value, verdict):
    student = checked(
        f"import numpy as np\nfrom scipy import stats\ncalls_posterior = {value}", Assignment.load(PROBLEMS)
    )
    assert next(each.verdict for each in student.checks if each.name == "calls.posterior") == verdict


@pytest.mark.parametrize(
    ("name", "code", "verdict"),
    [
        ("a.py", "a_b = np.random.default_rng().gamma(7, 1 / 4, 2000).mean()", "pass"),
        ("a.py", "a_b = stats.gamma.rvs(7, scale=1 / 4, size=2000, random_state=3).mean()", "pass"),
        ("a.py", "np.random.seed(2)\na_b = np.random.gamma(7, 1 / 4, 2000).mean()", "pass"),
        ("a.py", "a_b = np.random.default_rng(1).gamma(7, 1 / 4, 8).mean()", "fail"),
        ("a.py", "a_b = np.random.default_rng(1).gamma(8, 1 / 4, 2000).mean()", "fail"),
        ("a.py", "np.random.rand()\na_b = 1.76", "fail"),
        ("a.R", "set.seed(1)\na_b <- mean(rgamma(2000, 7, 4))", "pass"),
    ],
)
def test_a_simulated_value_is_held_to_its_own_error(tmp_path, name, code, verdict):
    need(HAS_R, "R")
    path = write(tmp_path, {name: "import numpy as np\nfrom scipy import stats\n" * (name == "a.py") + code}) / name
    first, second = (check(path, loaded(tmp_path, ONE)) for _ in range(2))
    assert first == second and first.checks[0].verdict == verdict
    assert check(path, loaded(tmp_path, "closed_form = true\n" + ONE)).checks[0].verdict == "fail"


@pytest.mark.parametrize(
    ("draws", "settings", "lose"), [(4000, "", False), (10, "", True), (4000, "closed_form = true", True)]
)
def test_simulated_functions(tmp_path, draws, settings, lose):
    code = f"""
import numpy as np
from scipy import stats
def sample(rho, data):
    return np.random.default_rng(1).gamma(rho[0] + data.sum(), 1 / (rho[1] + len(data)), {draws})
poisson_credible_interval = lambda rho, data, level: np.quantile(sample(rho, data), [(1 - level) / 2, (1 + level) / 2])
poisson_predictive = lambda x, rho, data: stats.poisson.pmf(x, sample(rho, data)).mean()
poisson_spread = lambda rho, data: sample(rho, data).var()
"""
    text = f"""{settings}
families = ["poisson"]
cases = 30
priors.poisson = "gamma(a, scale=1 / b)"
points = {{ conjugacy = 0, marginal = 0, interval = 1, predictive = 1 }}
quantities.spread.ask = "posterior.var()"
"""
    student = check(write(tmp_path, {"a.py": code}) / "a.py", loaded(tmp_path, text))
    assert bool(lost(student)) == lose and (lose or "sampling error" in " ".join(student.notes))


def test_data_of_ones_own_never_change(tmp_path):
    """Students have these files, so no release may draw others."""
    families = {
        "poisson": "3.5",
        "exponential": "2",
        "meanvar": "[1, 4]",
        "multinomial": "[0.2, 0.3, 0.5]",
        "regression": "[1, 2]",
    }
    fixed = {"multinomial": "fixed = 6", "regression": "fixed = 1"}
    text = "".join(
        f'[problems.{name}_]\nfamily = "{name}"\n{fixed.get(name, "")}\ndata = {{ draw = 9, theta = {theta} }}\n'
        'parts.a.ask = "data.mean()"\n'
        for name, theta in families.items()
    )
    write(tmp_path, {"a.toml": text})
    assert command("data", " S12 ", "--assignment", tmp_path / "a.toml", "--out", tmp_path) == 0
    written = b"".join(path.read_bytes() for path in sorted(tmp_path.glob("*.csv")))
    assert hashlib.sha256(written).hexdigest()[:12] == "8350fa0211ea"


def test_a_classmates_numbers_and_a_shared_id_go_to_review(tmp_path):
    assignment = loaded(tmp_path, OWN)
    mean, variance = (assignment.key.for_student("ada").truth("a", part).numbers[0] for part in "bc")
    files = {
        "ada.py": f"STUDENT = 'Ada'\n{COMPUTED}",
        "bo.py": f"STUDENT = 'bo'\na_b, a_c = {mean:.4f}, {variance:.4f}",
        "cy.py": f"STUDENT = 'c' + 'y'\n{COMPUTED}# Mine.",
        "di.py": f"STUDENT = 'cy'\n{COMPUTED}# Also mine.",
        "ed.py": COMPUTED,
    }
    students = by_id(grade(write(tmp_path / "in", files), tmp_path / "out", assignment))
    assert [student.score for student in students.values()] == [2, 0, 2, 2, 2]
    assert not students["ada"].review and "right for those of ada" in students["bo"].review[-1]
    assert "work of di" in students["cy"].review[0] and "STUDENT is not set" in students["ed"].review[0]
    page = (tmp_path / "out" / "index.html").read_text(encoding="utf-8")
    alike = page.partition('id="alike"')[2].partition("</section>")[0]
    assert "ada" in alike and "ed.html" in alike and "cy.html" not in alike


def test_the_kit_holds_no_answer_unless_it_is_for_self_checking(tmp_path):
    kit = unpacked_kit(tmp_path / "kit", "--assignment", PROBLEMS)
    settings = (kit / "grader" / "assignment.toml").read_text(encoding="utf-8")
    assert not any(secret in settings for secret in ("ask =", "holds =", "right =", "prior = ", "draws ="))
    assert (kit / "calls.csv").read_text(encoding="utf-8") == "x\n3\n0\n2\n5\n1\n2\n"
    done = python("-m", "grader", "check", DATA / "problems" / "answers" / "prior_mean.py", "--json", cwd=kit)
    assert done.returncode == 0 and {each["verdict"] for each in json.loads(done.stdout)["checks"]} == {"answered"}
    assert "Nothing is answered yet" in python("-m", "grader", "check", "answers.py", cwd=kit).stdout

    write(tmp_path, {"a.toml": OWN + "self_check = true", "a.py": f"STUDENT = 'ada'\n{COMPUTED}"})
    kit = unpacked_kit(tmp_path / "open", "--assignment", tmp_path / "a.toml")
    assert python("-m", "grader", "check", tmp_path / "a.py", cwd=kit).stdout.endswith("2 / 2\n")


def test_new_key_and_regress(tmp_path, capsys):
    assert command("new", path := tmp_path / "a.toml", "--problems") == command("key", "--assignment", path) == 0
    assert "Posterior: Beta(32, 13)" in capsys.readouterr().out
    assert command("regress", "--assignment", PROBLEMS) == command("regress", "--assignment", STATED) == 0
    said = capsys.readouterr().out
    assert "lakes.mean: 0.16 would pass" in said and "poisson spread runs" in said


def test_regress_runs_a_question_in_a_file(tmp_path, capsys):
    question = """
from grader.questions import Part, Question
PART = Part("odd", ("rho",), "factor", "", "")
QUESTION = Question("odd", "", (PART,), lambda evidence, study: study.nothing, points=1)
"""
    write(tmp_path, {"odd.py": question, "a.toml": 'families = ["poisson"]\nquestions = ["odd.py"]'})
    assert command("regress", "--assignment", tmp_path / "a.toml") != 0
    assert "odd.py, line 4: AttributeError" in "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ('x,t\n"1,200",1.5\n', "two ways"),
        ("x;t\n1.200;1,5\n", "two ways"),
        ("day,x\nMon,3\nTue,4\nTotal,7\n", "row 4: this row is headed 'Total'"),
        ("x\n", "no observations"),
    ],
)
def test_a_table_of_data_that_could_be_misread_is_refused(tmp_path, table, words):
    with pytest.raises(GraderError, match=words):
        read_data(write(tmp_path, {"d.csv": table}) / "d.csv", BUILT_IN["exponential"])


def test_three_decimals_are_read_where_the_table_shows_its_decimal_sign(tmp_path):
    for table in ("x;t\n1,250;0,5\n", "x,t\n1.250,3\n"):
        assert read_data(write(tmp_path, {"d.csv": table}) / "d.csv", BUILT_IN["exponential"]) == {"data": [1.25]}


TYPED = """
families = []
[problems.a]
family = "normal"
fixed = 1
data = [0.5, 1.5, 2]
prior = "norm(0, 1)"
parts.law = { ask = "posterior", form = "norm(m, s)" }
parts.tail = { ask = "posterior.sf(1.5)" }
parts.ends = { ask = "posterior.interval(0.95)" }
parts.pick = { choices = { a = "0", b = "1", c = "2" }, right = "b" }
"""


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("law: $N(1, 0.5^2)$", "pass"),
        ("law: N(1, 0.25)", "pass"),
        ("law: N(mean = 1, precision = 4)", "pass"),
        ("law: N(1, 0.25^2)", "fail"),
        ("law: (1, 0.25)", "fail"),
        ("law: N(1, var = 0.5)", "fail"),
        ("law: (s = 0.5, m = 1)", "pass"),
        ("tail: $0.16$ and the sd is $s = 0.5$", "pass"),
        ("tail: (4/25) about 0.16", "pass"),
        (r"tail: $\prod_{j=0}^{1} (0.4 + 0 j)$", "pass"),
        ("tail: 16 (percent)", "error"),
        ("tail: 16 per hundred", "error"),
        ("tail: 0.16, but it could be 0.84", "error"),
        ("pick: b) 1, a) 0", "error"),
        ("tail: about 0.16 of the time", "pass"),
        ("tail: 16 percent, which is 1 in 6", "pass"),
        ("tail: 0.159 (from 4000 draws)", "pass"),
        ("tail: 1 - pnorm(1.5, 1, sd = 0.5)", "pass"),
        ("tail: 0.16 or 0.84", "error"),
        ("tail: 0.16 per 100", "error"),
        ("tail: 0.16 per cent", "error"),
        ("tail: 0.16 thousandths", "error"),
        ("ends: from 0.02 to 1.98 degrees", "pass"),
        (r"ends: $\mu \in [0.02, 1.98]\ ^\circ C$", "pass"),
        ("ends: 1.98 > mu > 0.02", "pass"),
        ("ends: mu > 0.02", "error"),
        ("pick: b, because a is too small", "pass"),
        ("pick: (b) 1", "pass"),
        ("pick: (b) and (c)", "fail"),
        ("pick: b or c", "error"),
    ],
)
def test_typed_values_as_people_write_them(tmp_path, line, verdict):
    write(tmp_path, {"a.toml": TYPED, "a.md": f"a {line}"})
    student = check(tmp_path / "a.md", Assignment.load(tmp_path / "a.toml"))
    assert [each.verdict for each in student.checks if each.verdict != "missing"] == [verdict]
