"""One submission in, one student's result out."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from grader import declarations
from grader.assignment import CHECKS, CheckName
from grader.cases import Pool
from grader.checks import hints
from grader.checks.survey import SecondOpinion
from grader.checks.trial import Brief, Trial, best_trial
from grader.edition import IS_KIT
from grader.errors import RefusedError
from grader.intake.notebook import running_cells
from grader.intake.reading import read
from grader.intake.submission import Submission
from grader.model import Convention, Model
from grader.plugin.answer import Answer
from grader.plugin.batch import describe
from grader.plugin.launch import Launcher
from grader.plugin.session import InProcess, Isolated, Session
from grader.results import Check, FamilyResult, Location, Results, Student


class Marker:
    def __init__(self, run: Results, *, plots: bool = True) -> None:
        self.assignment, self.plots = run.assignment, plots
        self.pools = {model.name: Pool(model, run.draws[model.name]) for model in run.assignment.models}
        if run.assignment.family_files and not IS_KIT:
            from grader import oracle

            oracle.vet(run.assignment)

    def mark_namespace(self, namespace: Mapping[str, Any]) -> Student:
        """Functions that already live in this process."""
        cells = running_cells(namespace)
        student = Student("your answers", None, self.assignment.max_score, sources=list(cells.values()))
        names = {path: source.name for path, source in cells.items()}
        self._examine(InProcess(dict(namespace), list(self.pools), names), student, [])
        return student

    def mark(self, submission: Submission, launcher: Launcher) -> Student:
        student = submission.unmarked(self.assignment.max_score)
        try:
            files = read(submission, list(self.pools))
            student.sources, student.sha256 = files.sources, files.sha256
            student.notes += files.notes
            student.review += files.review
            if not files.sources:
                raise RefusedError(" ".join(files.problems))
            with Isolated(launcher, files.sources, files.data, list(self.pools), self.assignment.limits) as session:
                self._examine(session, student, files.problems)
        except RefusedError as error:
            student.problem, student.score = str(error), 0.0
            student.review.append(student.problem)
            points = self.assignment.points
            student.checks = [Check(name, c, "missing", 0, points.of(c)) for name in self.pools for c in CHECKS]
        except Exception as error:  # our fault, so no mark at all, and the class goes on
            student.score, student.checks, student.families = None, [], []
            student.review.append(f"The grader itself failed on this submission: {describe(error)}")
        student.automatic = student.score
        return student

    @np.errstate(all="ignore")
    def _examine(self, session: Session, student: Student, problems: list[str]) -> None:
        """Fills in the student's checks and score. `problems` are files that were no use."""
        problems = problems + _note_skipped(session, student)
        trials = [self._try(session, model, student) for model in self.assignment.models]
        student.checks = [self._check(trial, check) for trial in trials for check in CHECKS]
        if session.timed_out:
            problems.append(f"The submission ran past its limit of {self.assignment.limits.timeout:g} seconds.")
        elif not IS_KIT:
            from grader import diagnosis

            for trial, family in zip(trials, student.families, strict=True):
                session.renew()  # explaining takes time that is not the student's
                diagnosis.explain(trial, family, student, plots=self.plots)
        student.score = student.automatic = student.total()
        for trial, family in zip(trials, student.families, strict=True):
            declarations.remark_on_definitions(session.contents, family, student)
            student.review += _doubts(trial)
        if not problems and not any(trial.answer.functions for trial in trials) and not session.contents.defined:
            first = f"{self.assignment.models[0].name}_prior"
            problems.append(f"Nothing is answered yet. Start with {first}, and check again.")
        if student.full_marks:
            student.notes += problems
        elif problems:
            student.problem = " ".join(problems)
            student.review.append(student.problem)

    def _try(self, session: Session, model: Model, student: Student) -> Trial:
        contents, answer = session.contents, Answer(session, model)
        conventions, declared = declarations.conventions(contents, model, self.assignment.allowed(model), student)
        domain = declarations.domain(contents, model, student)
        brief = Brief(answer, domain, self.pools[model.name], self.assignment, partial(self._second_opinion, model))
        trial = best_trial(brief, conventions)
        student.families.append(FamilyResult(model.name, trial.convention.name, declared, answer.functions))
        lacking = any(finding.verdict == "missing" for finding in trial.findings.values())
        for part in sorted(answer.unanswered) if lacking else ():
            if meant := next(declarations.near_misses(contents, model, list(self.pools), part), None):
                remark = f"There is no {answer.name(part)}, but there is {meant}. Did you mean {answer.name(part)}?"
                student.notes.append(remark)
                student.review.append(remark)
                trial.near_misses[part] = meant
        return trial

    def _second_opinion(self, model: Model, convention: Convention) -> SecondOpinion | None:
        if IS_KIT:
            return None
        from grader import oracle

        return oracle.second_opinion(self.assignment, model, convention)

    def _check(self, trial: Trial, name: CheckName) -> Check:
        finding, worth = trial.findings[name], self.assignment.points.of(name)
        check = Check(trial.answer.model.name, name, finding.verdict, worth * trial.passed(name), worth, finding.cases)
        check.shared_cause = not trial.has_prior
        if failure := finding.failure:
            check.message, check.counterexample = failure.message, failure.example
            check.traceback = list(failure.fault.frames) if failure.fault else []
            check.blame = hints.blame(trial, name)
            check.hint = hints.nudge(trial, name, check.blame)
            raised = check.traceback and finding.verdict == "error"
            check.where = check.traceback[-1] if raised else trial.answer.where(check.blame)
        elif finding.verdict == "undecided":
            check.message = "The grader could not compute a number that it trusts, so a person will decide."
        return check


def _note_skipped(session: Session, student: Student) -> list[str]:
    """Notes each statement that was skipped, and returns the files that could not be run at all."""
    problems = []
    for index, line, why, fatal in session.contents.notes:
        if 0 <= index < len(student.sources):
            place = student.place(Location(student.sources[index].name, line))
            if fatal:
                problems.append(f"The file cannot be run, because at {place} {why}.")
            else:
                student.notes.append(f"The statement at {place} was skipped: {why}.")
    return problems


def _doubts(trial: Trial) -> list[str]:
    name, findings = trial.answer.model.name, trial.findings
    failure = findings["normalization"].failure
    if undecided := [check for check, finding in findings.items() if finding.verdict == "undecided"]:
        why = failure.message if failure and trial.obstacle else "The grader cannot trust its own numbers."
        why += " If this befalls everyone, run grader regress." * bool(trial.brief.assignment.family_files)
        return [f"{name} is undecided ({', '.join(undecided)}). {why}"]
    if failure and all(finding.verdict == "error" for finding in findings.values()):
        return [f"All of {name} is lost to one error: {failure.message}"]
    if failure and trial.obstacle in ("few", "whole"):
        return [f"Too few draws were usable for {name}: {failure.message}"]
    return []
