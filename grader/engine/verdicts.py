"""Puts each question to one family of one answer, under one convention. Every verdict is reached here."""

from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property

import numpy as np

from grader.answer.functions import Answer, HaltedError, UnansweredError
from grader.answer.parts import PRIOR
from grader.assignment import Assignment
from grader.bayes.integrators import Integrator
from grader.bayes.rule import Bayes
from grader.bayes.study import Study
from grader.cases.layout import Domain
from grader.cases.pool import SIMPLE_CASES, Pool
from grader.cases.shrink import complexity, shrink
from grader.cases.table import LONG, Cases, documented
from grader.engine.answer_text import AnswerText
from grader.engine.edges import Edges, Trial
from grader.engine.overflow import Excusing
from grader.engine.sampling import Obstacle, Sampler, gather
from grader.likelihood.models import Convention
from grader.questions import normalization
from grader.questions.question import Claim, Evidence, Failure, Outcome, Question, raised_failure
from grader.results import Verdict

_MAX_UNSURE = 0.1  # This share of the cases may go unjudged in a pass, for want of an accurate integral.
_FEW_TO_SHRINK = 12  # A prior with no fit is dear to integrate, so each round of shrinking tries only so many cases.
_HARD = 0.1  # A library's integrator with its default settings may miss this share of the cases.
_OBSTACLES: dict[Obstacle, str] = {
    "few": "is a density at too few of the ρ that were tried",
    "constant": "is the same density, to within 1%, whatever ρ is",
    "range": "is too concentrated or too extreme to be checked reliably at the ρ that were tried",
}


class ShortCuts(Enum):
    """A failure that comes from a short cut is not confirmed. The family is then checked again with fewer."""

    ALL = auto()  # The prior is integrated by way of its fit, and functions are called with many cases at once.
    BATCHES = auto()
    NONE = auto()


@dataclass(frozen=True)
class Task:
    """What it takes to check one family, whichever the convention."""

    answer: Answer
    domain: Domain | None
    pool: Pool
    assignment: Assignment
    closed_forms: Mapping[Convention, Integrator | None]
    far_out: bool = False  # If so, every function is tried far beyond the drawn ranges, whether it branches or not.

    @cached_property
    def text(self) -> AnswerText:
        return AnswerText(self.answer)

    @cached_property
    def questions(self) -> list[Question]:
        return self.assignment.checked(self.answer.model)

    @cached_property
    def worth(self) -> dict[str, float]:
        return {each.name: self.assignment.worth(self.answer.model.name, each.name) for each in self.questions}

    def bayes(self, convention: Convention, short_cuts: ShortCuts = ShortCuts.ALL) -> Bayes:
        parts = [part for part in self.answer.parts.values() if part.returns == "density"]
        answer = self.answer.varied(convention, "rows" if self.answer.branches(parts) else "batch")
        if short_cuts is ShortCuts.NONE:
            answer = answer.varied(together="never")
        bayes = Bayes(answer, self.assignment.accuracy, self.closed_forms.get(convention), edges=answer.edges([PRIOR]))
        return bayes if short_cuts is ShortCuts.ALL else replace(bayes, method="thorough")


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    cases: int = 0
    failure: Failure | None = None
    claim: Claim | None = None  # This is the one that failed, and the witness is a study of the case that shows it.
    witness: Study | None = None
    off: float = 0.0  # A pass was this far off at worst.
    overflows: bool = False  # A pass gave no number somewhere that a plain formula could overflow.
    far: Evidence | None = None  # The witness lies beyond the stated ranges, where it takes this to judge it.


@dataclass(frozen=True)
class FamilyCheck:
    task: Task
    convention: Convention
    findings: dict[str, Finding]
    evidence: Evidence | None = None  # There is none if the prior is missing, or never returns.
    samplers: dict[bool, Sampler] = field(default_factory=dict)  # Samples are under True.
    obstacle: Obstacle | None = None

    @property
    def answer(self) -> Answer:
        return self.task.answer

    @property
    def has_prior(self) -> bool:
        return self.evidence is not None and self.obstacle is None

    @property
    def usable(self) -> Study:
        return self.samplers[False].usable

    @property
    def has_fit(self) -> bool:
        return self.has_prior and self.usable.has_fit

    def passed(self, question: str) -> bool:
        return question in self.findings and self.findings[question].verdict == "pass"

    def points(self, *verdicts: Verdict) -> float:
        return sum(self.task.worth[name] for name, finding in self.findings.items() if finding.verdict in verdicts)

    @property
    def lost(self) -> list[str]:
        return [name for name in self.findings if not self.passed(name)]


def check_family(task: Task, convention: Convention, short_cuts: ShortCuts = ShortCuts.ALL) -> FamilyCheck:
    """The failures are not yet confirmed, and so have no message."""
    bayes, wanted = task.bayes(convention, short_cuts), task.assignment.cases
    try:
        sampler, obstacle = gather(bayes, task.pool, task.domain, wanted)
    except (UnansweredError, HaltedError) as error:
        return FamilyCheck(task, convention, dict.fromkeys(task.worth, _stopped(task.answer, error)))
    evidence, samplers = Evidence(bayes, sampler.layout, task.assignment.intervals), {False: sampler}
    if obstacle:
        finding = _obstructed(evidence, sampler.study, obstacle)
        return FamilyCheck(task, convention, dict.fromkeys(task.worth, finding), evidence, samplers, obstacle)
    findings, edges = {}, Edges(evidence, sampler.usable, task.far_out)
    for question in task.questions:
        try:
            if question.samples and not task.answer.defines(question.parts[0]):
                raise UnansweredError(question.parts[0])
            if question.samples not in samplers:
                samplers[True] = Sampler(bayes, task.pool, sampler.layout, wanted, samples=True)
                samplers[True].fill()
            findings[question.name] = _put(question, task, evidence, samplers[question.samples], edges)
        except (UnansweredError, HaltedError) as error:  # This costs only the check that needs the function.
            findings[question.name] = _stopped(task.answer, error)
    return FamilyCheck(task, convention, findings, evidence, samplers)


def confirmed(check: FamilyCheck) -> tuple[FamilyCheck, bool]:
    """Shrinks each failure and replays it without short cuts. One that does not come again is left undecided."""
    findings, all_came_again = dict(check.findings), True
    for name, finding in check.findings.items():
        if finding.claim and not finding.failure:
            try:
                replayed = _replayed(check, check.task.assignment.known_questions[name], finding)
            except (UnansweredError, HaltedError) as error:
                replayed = _stopped(check.answer, error)
            findings[name] = replayed or Finding("undecided", finding.cases)
            all_came_again &= replayed is not None
    return replace(check, findings=findings), all_came_again


def _judged(question: Question, evidence: Evidence, study: Study) -> Study:
    """The cases that a claim is put to."""
    if _claims_the_domain(question, evidence) and study.outside.any():
        return study[study.usable | study.outside]
    return study.where_usable


def _claims_the_domain(question: Question, evidence: Evidence) -> bool:
    """A declared domain claims that the prior is a density on all of it."""
    return question is normalization.QUESTION and evidence.layout.declared and not evidence.layout.loose


def _put(question: Question, task: Task, evidence: Evidence, sampler: Sampler, edges: Edges) -> Finding:
    while True:
        study = sampler.usable
        if _claims_the_domain(question, evidence):
            study = _judged(question, evidence, sampler.study)
        if not len(study):
            return Finding("undecided")
        outcome = Excusing(question.claim)(evidence, study)
        right, wrong = int(outcome.right.sum()), outcome.wrong
        if wrong.any() and _only_hard_integrals(question, task, study, outcome):
            right, wrong = right + int(wrong.sum()), np.zeros(len(study), bool)
        if wrong.any():
            return _failed(study, outcome, right + int(wrong.sum()))
        if (study.error[~outcome.right] > evidence.tolerance.relative).sum() > _MAX_UNSURE * len(study):
            return Finding("undecided", right)
        if right >= sampler.wanted:
            break
        if not sampler.grow():
            if right < sampler.wanted / 3:
                return Finding("undecided", right)
            break
    off = 0.0 if outcome.off is None else float(np.nan_to_num(outcome.off[outcome.right]).max(initial=0))
    overflows = bool(np.any(outcome.no_number))
    for trial in edges.trials(question, sampler.usable):
        if finding := _put_to_trial(question, trial):
            if finding.verdict == "fail":
                return replace(finding, cases=len(study) + finding.cases)
            overflows |= finding.overflows
    return Finding("pass", right, off=off, overflows=overflows)


def _only_hard_integrals(question: Question, task: Task, study: Study, outcome: Outcome) -> bool:
    """An answer that integrates numerically keeps its marks where the rule that it uses is all that fails it.

    That is so if it is right on the simple cases and on nearly all the rest. Such an answer always goes to review.
    """
    if not task.assignment.near_miss or outcome.wrong[:SIMPLE_CASES].any() or outcome.wrong.mean() > _HARD:
        return False
    has_edges = set(task.answer.edges(question.parts[1:])) - {0, 1}
    return task.answer.works_by("integration", [PRIOR, *question.parts]) and not has_edges


def _failed(study: Study, outcome: Outcome, cases: int) -> Finding:
    rows = np.flatnonzero(outcome.wrong)
    witness = study[[rows[complexity(study.cases[rows]).argmin()]]]
    if witness.cases.are_samples:  # Room for longer samples would only slow the search for a simpler case.
        witness = witness.replace(
            cases=witness.cases.replace(data=witness.cases.data[:, : max(LONG, witness.cases.size[0])])
        )
    return Finding("fail", cases, claim=outcome.claim, witness=witness)


def _put_to_trial(question: Question, trial: Trial) -> Finding | None:
    evidence = trial.evidence
    # An answer may be too slow far out, and that costs nothing.
    with evidence.answer.excusing_halts() if trial.is_far else nullcontext():
        if study := trial.study:
            outcome = Excusing(question.claim, everywhere=trial.is_far)(evidence, study)
            if outcome.wrong.any():
                return replace(_failed(study, outcome, len(study)), far=evidence if trial.is_far else None)
            return Finding("pass", len(study), overflows=bool(np.any(outcome.no_number)))
    return None


def _replayed(check: FamilyCheck, question: Question, finding: Finding) -> Finding | None:
    claim, evidence = finding.claim, finding.far or check.evidence
    assert claim and finding.witness and evidence
    bayes, case = evidence.bayes, finding.witness.cases
    has_fit = finding.witness.span[0] >= 0

    def failing(cases: Cases) -> Cases:
        cases = cases[documented(cases, bayes.model, bayes.convention) & evidence.layout.contains(cases.rho)]
        if not has_fit:
            cases = cases[np.argsort(complexity(cases), kind="stable")[:_FEW_TO_SHRINK]]
        study = _judged(question, evidence, bayes.study(cases)) if len(cases) else None
        return study.cases[claim(evidence, study).wrong] if study else cases[:0]

    def outcome_of(how: Bayes) -> tuple[Study, Outcome | None]:
        study = _judged(question, evidence, how.study(case))
        return study, claim(replace(evidence, bayes=how), study) if len(study) else None

    simple = check.samplers[case.are_samples].study.cases[:SIMPLE_CASES]
    if case.size[0] <= LONG and complexity(case)[0] > complexity(simple).max():
        case = shrink(case, failing)
    one_by_one = replace(bayes, answer=bayes.answer.varied(together="never"))
    witness, outcome = outcome_of(one_by_one)
    if not outcome or not outcome.wrong.any():
        return None
    failure = outcome.explain(0)
    # A fit can miss a narrow part of the prior. That shows as a lack of mass, or as other cases that have no fit.
    may_mislead = (question is normalization.QUESTION and witness.log_mass[0] < 0) or (check.usable.span < 0).any()
    if failure.kind == "value" and witness.span[0] >= 0 and may_mislead:
        again = outcome_of(replace(bayes, method="thorough"))[1]
        if again and again.right.any():
            return None
    return replace(finding, verdict=_verdict(failure), failure=failure, witness=witness)


def _verdict(failure: Failure) -> Verdict:
    if failure.fault and failure.fault.kind == "unwritten":
        return "missing"
    return "error" if failure.fault and failure.kind in ("raised", "no density") else "fail"


def _obstructed(evidence: Evidence, study: Study, obstacle: Obstacle) -> Finding:
    general = f"{evidence.answer.name(PRIOR)} {_OBSTACLES[obstacle]}."
    if obstacle != "few" or not study.outside.any():
        return Finding("undecided" if obstacle == "range" else "fail", len(study), Failure(PRIOR, general))
    rows = np.flatnonzero(study.outside)
    witness = study[[rows[complexity(study.cases[rows]).argmin()]]]
    failure = normalization.no_density(evidence, witness)
    message = failure.message if study.outside.all() else f"{general} {failure.message}"
    failure = replace(failure, message=message, kind="raised" if failure.fault else "value")
    return Finding(_verdict(failure), len(study), failure, witness=witness)


def _stopped(answer: Answer, error: UnansweredError | HaltedError) -> Finding:
    if isinstance(error, HaltedError):
        return Finding("error", failure=raised_failure(answer, error.raised, error.case))
    what = "returns nothing" if error.part.name in answer.blank else "is not answered"
    return Finding("missing", failure=Failure(error.part, f"{answer.name(error.part)} {what}.", kind="unanswered"))
