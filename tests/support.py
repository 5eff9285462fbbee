"""What many tests need: sample answers, and short ways to run the grader."""

import csv
import io
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import grader
from grader.cli import main
from grader.plugin.launch import why_unconfined

ROOT = Path(__file__).parents[1]
DATA, SAMPLES = ROOT / "tests" / "data", ROOT / "submissions"
RIGHT = (SAMPLES / "right_handout.py").read_text(encoding="utf-8")
WRONG_TAU = (SAMPLES / "wrong_tau.py").read_text(encoding="utf-8")  # worth 14.5
CONFINED = why_unconfined() is None
UNLESS_CONFINED = [] if CONFINED else ["--no-sandbox"]


def need(found, what):
    """Skips a test on a machine that lacks something. CI lacks nothing."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")
    return found


def grade(paths, out=None, assignment=None, **options):
    return grader.grade(paths, out, assignment, **{"sandbox": CONFINED} | options)


def by_id(results):
    return {student.id: student for student in results.students}


def lost(student):
    assert student.checks, student.review
    return [f"{check.family}.{check.check}" for check in student.checks if check.verdict != "pass"]


def command(*arguments):
    """The exit code of `grader ...`, run in this process."""
    needs_flag = arguments[0] in ("grade", "regress")
    return main([*map(str, arguments), *(UNLESS_CONFINED if needs_flag else [])])


def python(*arguments, **options):
    return subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, encoding="utf-8", check=False, **options
    )


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def notebook(*cells):
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]})


def rows(path):
    return list(csv.reader(io.StringIO(path.read_bytes().decode("utf-8-sig"), newline="")))


def snapshot(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def mismatches(name, students, families=None):
    """Where results differ from the labels of a set in tests/data. A null label leaves a verdict open."""
    found = []
    for id_, label in json.loads((DATA / name / "expected.json").read_text(encoding="utf-8")).items():
        student = students[id_]
        verdicts = {(check.family, check.check): check.verdict for check in student.checks}
        if label.get("problem") and not (student.problem and student.score == 0):
            found.append((id_, "has no problem"))
        if "lost" in label and lost(student) != label["lost"]:
            found.append((id_, lost(student)))
        for family, wanted in label.get("passes", {}).items():
            for check, passes in wanted.items() if families is None or family in families else ():
                verdict = verdicts[family, check]
                if passes is not None and (verdict == "undecided" or (verdict == "pass") != passes):
                    found.append((id_, family, check, verdict))
    return found
