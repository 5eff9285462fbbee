"""Grades answers whose marks are known."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from grader import oracle
from grader.assignment import Assignment
from grader.course.judges import Bench
from grader.course.run import Run
from grader.export import starter
from grader.marking import Marker
from grader.model import Model
from grader.regress.models import Variant, faulty_variants, model_answers, namespace
from grader.regress.row import Row
from grader.results import Inputs, Results


def check_variants(run: Results, bench: Bench) -> Iterator[Row]:
    assignment = run.assignment
    jobs = [
        (model, f"{family!r}, {variant.name}", variant)
        for model in assignment.models
        for convention in assignment.allowed(model)
        if (family := oracle.family_of(assignment, model, convention))
        for variant in [*model_answers(family), *faulty_variants(family, model, convention)]
    ]
    markers = {
        model.name: Marker(replace(run, assignment=assignment.revised(families=[model.name])), plots=False)
        for model in assignment.models
    }

    def surprise(job: tuple[Model, str, Variant]) -> str | None:
        model, name, variant = job
        checks = markers[model.name].mark_namespace(namespace(model, variant.parts)).checks
        wrong = [c for c in checks if c.verdict not in (("fail", "error") if c.check in variant.fails else ("pass",))]
        return f"{name}: {', '.join(f'{c.check} gave {c.verdict}' for c in wrong)}" if wrong else None

    surprises = bench.map(surprise, jobs, lambda job: f"{job[1]}: the grader's process was killed")
    for faulty, text in (
        (False, "models  {} of {} model answers earned full marks"),
        (True, "faults  {} of {} faulty variants were caught"),
    ):
        found = [each for each, job in zip(surprises, jobs, strict=True) if bool(job[2].fails) == faulty]
        if found:
            yield Row(not any(found), text.format(found.count(None), len(found)), list(filter(None, found)))


def check_pipeline(run: Results, bench: Bench) -> Iterator[Row]:
    """Made-up answers run in our own process. So the kit's worked example goes the whole way, as a student's would."""
    assignment = Assignment(families=("poisson",), limits=run.assignment.limits)
    right = starter.script(assignment)
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "right.py").write_text(right, encoding="utf-8")
        Path(folder, "wrong.py").write_text(f"{right}\ndef poisson_update(rho, x):\n    return rho\n", encoding="utf-8")
        students = Run(None, assignment, run.seed).grade(Inputs.of([folder]), bench).students
    lost = [[check.check for check in student.checks if check.verdict != "pass"] for student in students]
    holds = lost == [[], ["conjugacy"]]
    details = (
        [] if holds else [f"{student.id} scored {student.score}. {' '.join(student.review)}" for student in students]
    )
    yield Row(
        holds, f"files   a right and a wrong file were graded {'confined' if bench.sandbox else 'unconfined'}", details
    )
