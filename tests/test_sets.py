"""Whole classes whose verdicts are known. The sets in tests/data are model-written and model-labelled."""

import contextlib
import io
import json
import runpy

import pytest
from support import DATA, SAMPLES, by_id, grade, mismatches

from grader import Assignment
from grader.report.story import causes

ALL = Assignment.load(families=["all"])


@pytest.fixture(scope="module", params=["corpus", "class"])
def graded(request):
    return request.param, by_id(grade(DATA / request.param / "answers", None, ALL, seed=7))


def test_every_verdict_is_right(graded):
    assert mismatches(*graded) == []


def test_every_wrong_answer_is_blamed_fairly_and_diagnosed(graded):
    name, students = graded
    for id_, label in json.loads((DATA / name / "expected.json").read_text(encoding="utf-8")).items():
        for family, wanted in label["passes"].items():
            failed = [check for check in students[id_].checks if check.family == family and check.verdict != "pass"]
            if False in wanted.values():
                assert {check.blame for check in failed} <= set(label["blame"][family]), id_
                assert any(check.diagnosis for check in failed), id_


@pytest.mark.filterwarnings("ignore")
def test_the_python_in_a_report_reproduces_each_counterexample(graded):
    name, students = graded
    replayed = 0
    for student in students.values():
        for cause, check in [(each, check) for each in causes(student, ALL) for check in each.checks]:
            if check.verdict == "fail" and (example := check.counterexample) and example.got is not None:
                with contextlib.redirect_stdout(io.StringIO()) as printed:
                    exec(cause.replay(check), runpy.run_path(str(DATA / name / "answers" / f"{student.id}.py")))
                got = float(printed.getvalue().split()[-1])
                assert got == pytest.approx(example.got, rel=1e-5), student.id
                assert got != pytest.approx(example.expected, rel=1e-6, abs=0), student.id
                replayed += 1
    assert replayed >= 5


def test_submissions_as_they_really_arrive():
    assert mismatches("hazards", by_id(grade(DATA / "hazards" / "answers"))) == []


def test_the_sample_class(sample_run):
    scores = {student.id: student.score for student in sample_run[0].students}
    assert {id_: score for id_, score in scores.items() if score != 20} == {
        "unfinished": 7,
        "wrong_at_zero": 16,
        "wrong_convention": 13,
        "wrong_k_upside_down": 15.5,
        "wrong_raises": 17,
        "wrong_rate_as_scale": 13,
        "wrong_tau": 14.5,
    }
    assert len(scores) == 12


def test_one_worker_gives_what_several_do(sample_run, tmp_path):
    assert grade(SAMPLES, tmp_path, jobs=1) == sample_run[0]
