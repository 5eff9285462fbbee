"""The students' kit. It runs here from its unpacked wheel, which shadows the full package."""

import ast
import json
import re
import zipfile

import msgspec
import nbclient
import nbformat
import pytest
from support import DATA, RIGHT, ROOT, WRONG_TAU, command, grade, mismatches, python, write

import reference
from grader import Student

SECRETS = [
    r"\bBeta\(|InvGamma|inverse.gamma|beta.?prime|beta.?negative",
    r"betanbinom|betaln|log_beta|scipy\.stats import|stats\.(beta|gamma)",
    r"\(\s*(r|alpha|α)\s*,\s*x(\s*[-−]\s*r)?\s*\)|\(\s*x\s*,\s*r\s*\)",  # τ
    r"contributes|reciprocal|vartheta|_log_k\(|import reference|from reference",
]


def unpacked(folder, *options):
    assert command("kit", "--out", folder, *options) == 0
    zipfile.ZipFile(next(folder.glob("*.whl"))).extractall(folder)
    return folder


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    return unpacked(tmp_path_factory.mktemp("kit"))


def texts(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and path.suffix not in (".whl", ".pyc")]
    return {path.relative_to(folder).as_posix(): path.read_text(encoding="utf-8") for path in files}


def test_the_answer_is_nowhere_in_it(kit):
    files = texts(kit)
    assert len(files) > 40
    assert not [name for name in files if re.search("reference|oracle|diagnosis|regress|course|export|README", name)]
    solutions = [
        line for family in reference.FAMILIES if family.name in ("negbin", "gamma") for line in family.solution
    ]
    for name, text in files.items():
        text = re.sub(r"def \w+\(.*\):|gamma_\w+\(x, alpha\)", "", text)  # signatures
        assert not [line for line in solutions if line in text], name
        assert not [match[0] for secret in SECRETS for match in re.finditer(secret, text)], name


def test_it_is_the_graders_own_code(kit):
    for path in (kit / "grader").rglob("*.py"):
        assert path.read_bytes() == (ROOT / path.relative_to(kit)).read_bytes()


def test_the_untouched_starters_score_0_kindly(kit):
    for name in ("answers.py", "answers.ipynb"):
        done = python("-m", "grader", "check", name, cwd=kit)
        assert done.returncode == 1
        assert "Nothing is answered yet. Start with negbin_prior" in done.stdout and "answers: 0 / 20" in done.stdout
    assert [(s.score, s.notes) for s in grade([kit / "answers.py", kit / "answers.ipynb"]).students] == [(0, [])] * 2
    assert python("-m", "grader", "check", "answers.py", "--families", "poisson", cwd=kit).returncode == 0


def test_it_gives_hints_whatever_is_asked_and_has_no_other_command(kit, tmp_path):
    answer = write(tmp_path, {"a.py": WRONG_TAU}) / "a.py"
    check = json.loads(python("-m", "grader", "check", answer, "--json", "--feedback", "full", cwd=kit).stdout)[
        "checks"
    ][1]
    assert (check["verdict"], check["diagnosis"], check["counterexample"]["expected"]) == ("fail", None, None)
    assert python("-m", "grader", "kit", "--out", tmp_path, cwd=kit).returncode == 2


def test_its_draws_are_not_the_grading_runs(kit):
    script = "from grader import Assignment, draws; print(draws.begin(Assignment.load()).draws['gamma'].rho[5:])"
    assert "" != python("-c", script, cwd=kit).stdout != python("-c", script, cwd=ROOT).stdout


@pytest.mark.parametrize("name", ["corpus", "class"])
def test_its_verdicts_are_right(kit, name):
    script = """
import pathlib, sys, msgspec
sys.modules["reference"] = None
from grader import Assignment, draws, marking
from grader.intake.submission import Submission
from grader.plugin.launch import launcher
marker = marking.Marker(draws.begin(Assignment.load()))
with launcher(None) as workers:
    students = {path.stem: marker.mark(Submission.at(path), workers) for path in pathlib.Path(sys.argv[1]).glob("*.py")}
sys.stdout.buffer.write(msgspec.json.encode(students))
"""
    students = msgspec.json.decode(
        python("-c", script, DATA / name / "answers", cwd=kit).stdout, type=dict[str, Student]
    )
    assert mismatches(name, students, ["negbin", "gamma"]) == []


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
    assert "7 / 10" in wrong and "the cell with gamma_h, line 1" in wrong


def test_its_pytest_plugin(kit, tmp_path):
    done = python(
        "-m", "pytest", "--answers", write(tmp_path, {"a.py": WRONG_TAU}) / "a.py", "-p", "no:cacheprovider", cwd=kit
    )
    assert "2 failed, 4 passed" in done.stdout and "contributes" not in done.stdout


def test_an_instructors_own_family_goes_in_without_its_closed_forms(tmp_path):
    kit = unpacked(tmp_path / "kit", "--assignment", ROOT / "docs" / "example" / "assignment.toml")
    public = (kit / "grader" / "families" / "precision.py").read_text(encoding="utf-8")
    assert not any(isinstance(node, ast.ClassDef) for node in ast.parse(public).body) and "Gamma" not in public
    answer = RIGHT + "precision_prior = gamma_prior\nprecision_update = lambda rho, x: rho + (1 / 2, x * x / 2)"
    assert "a: 17 / 20" in python("-m", "grader", "check", write(tmp_path, {"a.py": answer}) / "a.py", cwd=kit).stdout


def test_a_filled_in_starter_is_not_overwritten(tmp_path):
    assert command("kit", "--out", write(tmp_path, {"answers.py": RIGHT})) == 2
    assert (tmp_path / "answers.py").read_text(encoding="utf-8") == RIGHT
