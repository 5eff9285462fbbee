"""The docs' examples, run as written, and the package as it is built."""

import re
import shlex
import shutil
import zipfile

import pytest
from support import CONFINED, ROOT, SAMPLES, lost, need, python, rows, write

import grader
from grader.cli import main


def blocks(page, language=r"\w+"):
    return re.findall(rf"^```({language})\n(.*?)^```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.M | re.S)


def test_the_instructors_page_from_top_to_bottom(tmp_path, monkeypatch):
    need(CONFINED, "Landlock and libseccomp")
    for folder in ("submissions", "docs"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    for language, text in blocks("instructors.md"):
        if language == "toml":
            assert grader.Assignment.load(write(tmp_path, {"a.toml": text}) / "a.toml") == grader.Assignment()
        elif language == "csv":
            write(tmp_path, {"out/overrides.csv": text})
        elif language == "python":
            exec(text, {})
        for program, *arguments in map(shlex.split, text.splitlines()) if language == "sh" else ():
            if arguments != ["regress"]:  # the next line does the same, and more
                assert (main(arguments) if program == "grader" else python("-m", program, *arguments).returncode) == 0
    marks = {row[0]: row[-1] for row in rows(tmp_path / "out" / "upload.csv")}
    assert (marks["wrong_tau"], marks["unfinished"], marks["handed_in_nothing"]) == ("15.5", "10", "")


def test_the_students_example_earns_full_marks():
    names = {}
    exec(blocks("students.md")[0][1], names)
    assert lost(grader.check(names, grader.Assignment(families=("poisson",)))) == []


def test_the_oracles_example():
    names = {}
    exec(blocks("mathematics.md", "python")[0][1], names)
    assert names["law"].name == "BetaNegativeBinomial"


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")([\w./]+)', page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_a_built_wheel_grades_the_sample_class(tmp_path):
    need(CONFINED, "Landlock and libseccomp")
    assert python("-m", "hatchling", "build", "--target", "wheel", "--directory", tmp_path, cwd=ROOT).returncode == 0
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    assert (
        "Graded 12 students: mean 16.3" in python("-m", "grader", "grade", SAMPLES, "--out", "out", cwd=tmp_path).stdout
    )
