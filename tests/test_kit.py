"""The students' kit. It runs here from its unpacked wheel, which shadows the full package."""

import ast
import json
import re
import subprocess
import sys

import nbclient
import nbformat
import pytest
from support import (
    CHAPTER,
    DATA,
    HAS_R,
    RIGHT,
    RIGHT_IN_R,
    ROOT,
    WRONG_TAU,
    command,
    grade,
    need,
    python,
    unpacked_kit,
    write,
)

import reference
from grader import Assignment

SECRETS = [
    r"\bBeta\(|InvGamma|inverse.gamma|beta.?prime|beta.?negative",
    r"betanbinom|betaln|log_beta|scipy\.stats import|stats\.(beta|gamma)",
    r"\(\s*(r|alpha|α)\s*,\s*x(\s*[-−]\s*r)?\s*\)|\(\s*x\s*,\s*r\s*\)",  # τ
    r"contributes|reciprocal|vartheta|_log_k\(|import reference|from reference",
]
# These files list every law and symbol that an answer may name, and tie none of them to a family.
SPELLINGS = {
    "grader/laws/named.py": {"inverse_gamma"},
    "grader/formulas/named_laws.py": {"stats.beta", "betanbinom", "betaprime", "betanegative"},
    "grader/formulas/printing.py": {"vartheta"},
    "grader/formulas/quantiles.py": {"betanbinom"},
    "grader/formulas/tokens.py": {"vartheta"},
    "grader/formulas/vocabulary.py": {"betaln"},
}


def texts(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".whl", ".pyc")]
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def test_the_answer_is_nowhere_in_it(kit):
    files = texts(kit)
    assert len(files) > 40
    assert not [name for name in files if re.search("reference|instructor|README", name)]
    solutions = [line for family in reference.FAMILIES for line in family.solution if len(line) > 12]
    for name, text in files.items():
        text = re.sub(r"def \w+\(.*\):|function\(.*\)|gamma_\w+\(x, alpha\)", "", text)  # signatures
        assert not [line for line in solutions if line in text], name
        assert {match[0] for secret in SECRETS for match in re.finditer(secret, text)} <= SPELLINGS.get(name, set()), (
            name
        )


def test_it_is_the_graders_own_code(kit):
    for path in (kit / "grader").rglob("*.py"):
        assert path.read_bytes() == (ROOT / path.relative_to(kit)).read_bytes()


def test_the_untouched_starters_score_0_kindly(kit):
    need(HAS_R, "R")
    starters = ["answers.py", "answers.ipynb", "answers.R", "answers.Rmd"]
    for name in starters:
        done = python("-m", "grader", "check", name, cwd=kit)
        assert done.returncode == 1
        assert "Nothing is answered yet. Start with negbin_prior" in done.stdout and "answers: 0 / 20" in done.stdout
        assert python("-m", "grader", "check", name, "--families", "normal", cwd=kit).returncode == 0
    assert [(s.score, s.problem[:7]) for s in grade([kit / name for name in starters]).students] == [(0, "Nothing")] * 4


@pytest.mark.parametrize("families", ["poisson", "all", "bernoulli,exposure", ",".join(CHAPTER.families)])
def test_a_starter_never_answers_an_assigned_family(tmp_path, families):
    need(HAS_R, "R")
    assert (
        command("kit", "--out", tmp_path, "--assignment", DATA / "chapter" / "assignment.toml", "--families", families)
        == 0
    )
    starters, assignment = (
        [tmp_path / "answers.py", tmp_path / "answers.R"],
        CHAPTER.revised(families=families.split(",")),
    )
    assert {check.verdict for s in grade(starters, None, assignment).students for check in s.checks} == {"missing"}
    if families == "poisson":
        assert [s.score for s in grade(starters, None, Assignment(families=("binomial",))).students] == [10, 10]


def test_the_worked_example_earns_nothing_when_it_is_renamed(kit, tmp_path):
    example = (kit / "answers.py").read_text(encoding="utf-8").partition("# Negative Binomial")[0]
    for family in ("negbin", "gamma"):
        write(tmp_path, {f"{family}.py": example.replace("normal_", f"{family}_").replace("NORMAL", family.upper())})
    assert [student.score for student in grade(tmp_path).students] == [0, 0]


def test_a_starter_speaks_only_of_what_is_asked(tmp_path):
    text = "instructions = 'See lecture 4.'\nfamilies = ['uniform']\nlanguages = ['python']\n[points]\nmean = 2"
    assert command("kit", "--out", tmp_path / "kit", "--assignment", write(tmp_path, {"a.toml": text}) / "a.toml") == 0
    starter = (tmp_path / "kit" / "answers.py").read_text(encoding="utf-8")
    assert re.findall(r"def uniform_(\w+)", starter) == ["prior", "update", "marginal", "posterior_mean"]
    assert "See lecture 4." in starter and not re.search(r"τ|tau|\b[hk]\(|interval \(\d", starter)
    assert not list(tmp_path.glob("kit/*.R*"))


def test_the_next_homeworks_kit_replaces_the_last(tmp_path):
    def installed(*options):
        assert command("kit", "--out", tmp_path / "kit", *options) == 0
        (wheel,) = tmp_path.glob("kit/*.whl")
        assert (
            python("-m", "pip", "--python", tmp_path / "env", "install", "--no-deps", "--no-index", wheel).returncode
            == 0
        )
        return next(tmp_path.glob("env/**/grader/assignment.toml")).read_text(encoding="utf-8")

    python("-m", "venv", "--without-pip", tmp_path / "env")
    assert "negbin" in installed() and "negbin" not in installed("--families", "pareto") and "negbin" in installed()


def test_the_self_test_from_the_r_console(kit, tmp_path):
    need(HAS_R, "R")
    wheel = next(kit.glob("*.whl")).name
    # An environment that already has the kit stands in for the one that the first call would make.
    stand_in = '#!/bin/sh\ncase "$LD_LIBRARY_PATH" in */usr/lib/*) exit 1;; esac\n'
    stand_in += f'PYTHONPATH="{kit}" exec "{sys.executable}" "$@"'
    write(tmp_path, {"my answers.R": RIGHT_IN_R, ".venv/bin/python": stand_in, f".venv/{wheel}.installed": ""})
    (tmp_path / ".venv" / "bin" / "python").chmod(0o755)
    console = f'source("{kit}/check.R"); stopifnot(check_answers("my answers.R", families = "gamma", seed = 1e5))'
    done = subprocess.run(["Rscript", "-e", console], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0 and "my answers: 10 / 10" in done.stdout


def test_the_guides_own_test_runs(kit, tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (kit / "GUIDE.md").read_text(encoding="utf-8"), re.S)
    write(tmp_path, {"answers.py": RIGHT, "test_mine.py": example})
    assert "1 passed" in python("-m", "pytest", tmp_path, "-p", "no:cacheprovider", cwd=kit).stdout


def test_it_gives_hints_whatever_is_asked_and_has_no_other_command(kit, tmp_path):
    answer = write(tmp_path, {"a.py": WRONG_TAU}) / "a.py"
    check = json.loads(python("-m", "grader", "check", answer, "--json", "--feedback", "full", cwd=kit).stdout)[
        "checks"
    ][1]
    assert (check["verdict"], check["diagnosis"], check["counterexample"]["expected"]) == ("fail", None, None)
    assert python("-m", "grader", "kit", "--out", tmp_path, cwd=kit).returncode == 2


def test_its_draws_are_not_the_grading_runs(kit):
    script = """
from grader import Assignment
from grader.cases.draws import drawing
with drawing(Assignment().models, 30, 0, {}) as drawn:
    print(drawn()["gamma"].rho)
"""
    ours, theirs = (python("-c", script, cwd=folder).stdout for folder in (ROOT, kit))
    assert ours[:2] == theirs[:2] == "[[" and ours != theirs


def test_the_starter_notebook_filled_in_checks_itself_in_a_real_kernel(kit):
    notebook = nbformat.read(kit / "answers.ipynb", 4)
    nbformat.validate(notebook)
    notebook.cells.insert(-1, nbformat.v4.new_code_cell(RIGHT))
    notebook.cells += [
        nbformat.v4.new_code_cell(code)
        for code in ("def gamma_h(x, alpha):\n    return 1", "grader.check_notebook('gamma')")
    ]
    nbclient.NotebookClient(notebook, resources={"metadata": {"path": kit}}).execute()
    right, wrong = (notebook.cells[i].outputs[0].data["text/html"] for i in (-3, -1))
    assert "20 / 20" in right
    assert "7 / 10" in wrong and "the cell with gamma_h, line 2" in wrong


def test_its_pytest_plugin(kit, tmp_path):
    done = python(
        "-m", "pytest", "--answers", write(tmp_path, {"a.py": WRONG_TAU}) / "a.py", "-p", "no:cacheprovider", cwd=kit
    )
    assert "2 failed, 4 passed" in done.stdout and "contributes" not in done.stdout and "(r, x)" not in done.stdout


def test_an_instructors_own_family_goes_in_without_its_closed_forms(tmp_path):
    kit = unpacked_kit(tmp_path / "kit", "--assignment", ROOT / "docs" / "example" / "assignment.toml")
    public = (kit / "grader" / "families" / "precision.py").read_text(encoding="utf-8")
    assert not any(isinstance(node, ast.ClassDef) for node in ast.parse(public).body) and "Gamma" not in public
    answer = RIGHT + "precision_prior = gamma_prior\nprecision_update = lambda rho, x: rho + (1 / 2, x * x / 2)"
    assert "a: 17 / 22" in python("-m", "grader", "check", write(tmp_path, {"a.py": answer}) / "a.py", cwd=kit).stdout


def test_a_filled_in_starter_is_not_overwritten(tmp_path):
    assert command("kit", "--out", write(tmp_path, {"answers.py": RIGHT})) == 2
    assert (tmp_path / "answers.py").read_text(encoding="utf-8") == RIGHT
