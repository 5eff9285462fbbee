"""Puts each question to one family of one answer, under one convention. Every verdict is reached here."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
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
from grader.cases.slivers import far_slivers, slivers
from grader.cases.table import Cases, documented
from grader.engine.facts import Facts
from grader.engine.sampling import Obstacle, Sampler, gather
from grader.numerics.rows import Array
from grader.problem.models import Convention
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


@dataclass(frozen=True)
class Task:
    """What it takes to check one family, whichever the convention."""

    answer: Answer
    facts: Facts
    domain: Domain | None
    pool: Pool
    assignment: Assignment
    closed_forms: Callable[[Convention], Integrator | None]

    @cached_property
    def questions(self) -> list[Question]:
        return self.assignment.checked(self.answer.model)

    @cached_property
    def worth(self) -> dict[str, float]:
        return {each.name: self.assignment.worth(self.answer.model.name, each.name) for each in self.questions}

    def bayes(self, convention: Convention, careful: bool = False) -> Bayes:
        """If `careful`, it takes no short cut."""
        parts = [part for part in self.answer.parts.values() if part.returns == "density"]
        answer = self.answer.varied(
            convention, "never" if careful else "rows" if self.facts.branches(parts) else "batch"
        )
        edges = self.facts.compared_numbers([PRIOR])
        return Bayes(
            answer, self.assignment.accuracy, self.closed_forms(convention), "thorough" if careful else "usual", edges
        )


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    cases: int = 0
    failure: Failure | None = None
    claim: Claim | None = None  # This is the one that failed, and the witness is a study of the case that shows it.
    witness: Study | None = None
    off: float = 0.0  # A pass was this far off at worst.
    trusting: bool = False  # The witness lies where only a `trusting` rule judges it.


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

    @cached_property
    def usable(self) -> Study:
        study = self.samplers[False].study
        return study[study.usable]

    @property
    def has_fit(self) -> bool:
        """Whether the prior is, as a rule, built from the factors of a likelihood."""
        return self.has_prior and bool((self.usable.span >= 0).mean() > 0.5)

    def passed(self, question: str) -> bool:
        return question in self.findings and self.findings[question].verdict == "pass"

    def points(self, *verdicts: Verdict) -> float:
        return sum(self.task.worth[name] for name, finding in self.findings.items() if finding.verdict in verdicts)

    @property
    def lost(self) -> list[str]:
        """The checks that have points, and did not pass."""
        return [name for name in self.findings if self.task.worth[name] and not self.passed(name)]


def check_family(task: Task, convention: Convention, careful: bool = False) -> FamilyCheck:
    """The failures are not yet confirmed, and so have no message."""
    bayes, wanted = task.bayes(convention, careful), task.assignment.cases
    try:
        sampler, obstacle = gather(bayes, task.pool, task.domain, wanted, task.facts)
    except (UnansweredError, HaltedError) as error:
        return FamilyCheck(task, convention, dict.fromkeys(task.worth, _stopped(task.answer, error)))
    evidence, samplers = Evidence(bayes, sampler.layout, task.assignment.intervals), {False: sampler}
    if obstacle:
        finding = _obstructed(evidence, sampler.study, obstacle)
        return FamilyCheck(task, convention, dict.fromkeys(task.worth, finding), evidence, samplers, obstacle)
    findings = {}
    for question in task.questions:
        try:
            if question.samples and not task.answer.defines(question.parts[0]):
                raise UnansweredError(question.parts[0])
            if question.samples not in samplers:
                samplers[True] = Sampler(bayes, task.pool, sampler.layout, wanted, samples=True)
                samplers[True].fill()
            findings[question.name] = _put(question, task, evidence, samplers[question.samples])
        except (UnansweredError, HaltedError) as error:  # This costs only the check that needs the function.
            findings[question.name] = _stopped(task.answer, error)
    return FamilyCheck(task, convention, findings, evidence, samplers)


def confirmed(check: FamilyCheck) -> tuple[FamilyCheck, bool]:
    """Shrinks each failure and replays it without short cuts. One that does not come again is left undecided."""
    findings, all_came_again = dict(check.findings), True
    for name, finding in check.findings.items():
        if finding.claim and not finding.failure:
            try:
                replayed = _replayed(check, finding)
            except (UnansweredError, HaltedError) as error:
                replayed = _stopped(check.answer, error)
            findings[name] = replayed or Finding("undecided", finding.cases)
            all_came_again &= replayed is not None
    return replace(check, findings=findings), all_came_again


def _judged(claim: Claim, evidence: Evidence, study: Study) -> Study:
    """The cases that a claim is put to. A declared domain claims that the prior is a density on all of it."""
    is_claimed = claim is normalization.claim and evidence.layout.declared and not evidence.layout.loose
    chosen = study.usable | study.outside if is_claimed else study.usable
    return study if chosen.all() else study[chosen]


def _put(question: Question, task: Task, evidence: Evidence, sampler: Sampler) -> Finding:
    while True:
        study = _judged(question.claim, evidence, sampler.study)
        if not len(study):
            return Finding("undecided")
        outcome = question.claim(evidence, study)
        right, wrong = int(outcome.right.sum()), outcome.wrong
        if wrong.any() and _only_hard_integrals(question, task, study, outcome):
            right, wrong = right + int(wrong.sum()), np.zeros(len(study), bool)
        if wrong.any():
            return _failed(question, study, outcome, wrong, right + int(wrong.sum()))
        if (study.error[~outcome.right] > evidence.tolerance.relative).sum() > _MAX_UNSURE * len(study):
            return Finding("undecided", right)
        if right >= sampler.wanted:
            break
        if not sampler.grow():
            if right < sampler.wanted / 3:
                return Finding("undecided", right)
            break
    off = 0.0 if outcome.off is None else float(np.nan_to_num(outcome.off[outcome.right]).max(initial=0))
    return _in_slivers(question, task, evidence, study) or Finding("pass", right, off=off)


def _only_hard_integrals(question: Question, task: Task, study: Study, outcome: Outcome) -> bool:
    """An answer that integrates numerically keeps its marks where the rule that it uses is all that fails it.

    That is so if it is right on the simple cases and on nearly all the rest. Such an answer always goes to review.
    """
    parts = [part for part in (PRIOR, *question.parts) if part.name in task.answer.functions]
    if not task.assignment.near_miss or outcome.wrong[:SIMPLE_CASES].any() or outcome.wrong.mean() > _HARD:
        return False
    return any(task.facts.integrates(part) for part in parts) and not task.facts.compared_numbers(question.parts[1:])


def _failed(question: Question, study: Study, outcome: Outcome, wrong: Array, cases: int) -> Finding:
    rows = np.flatnonzero(wrong)
    simplest = rows[complexity(study.cases[rows]).argmin()]
    return Finding("fail", cases, claim=outcome.claim or question.claim, witness=study[[simplest]])


def _in_slivers(question: Question, task: Task, evidence: Evidence, study: Study) -> Finding | None:
    """Beyond the documented ranges only a wrong value counts, since an answer may refuse such an input."""
    if not (numbers := task.facts.compared_numbers([PRIOR, *question.parts])):
        return None
    bayes, model = evidence.bayes, evidence.model
    typical = study.cases[study.usable][SIMPLE_CASES - 3 : SIMPLE_CASES + 3]
    cases = slivers(typical, numbers, model, bayes.convention, evidence.layout)
    inside = documented(cases, model, bayes.convention)
    for chosen, may_refuse in ((cases[inside], False), (cases[~inside], True)):
        if finding := _put_to_slivers(question, evidence, chosen, may_refuse):
            return replace(finding, cases=len(study) + finding.cases)
    trusting = replace(evidence, bayes=replace(bayes, trusting=True))
    # At the simplest ρ the tails are heavy, so that a marginal far out is not too small to judge.
    for chosen in far_slivers(study.cases[study.usable][1:2], numbers, model, bayes.convention):
        if finding := _put_to_slivers(question, trusting, chosen, may_refuse=True):
            return replace(finding, cases=len(study) + finding.cases, trusting=True)
    return None


def _put_to_slivers(question: Question, evidence: Evidence, cases: Cases, may_refuse: bool) -> Finding | None:
    halts = dict(evidence.answer.halts)
    try:
        near = evidence.bayes.study(cases) if len(cases) else None
        near = near[near.usable] if near else None
        outcome = question.claim(evidence, near) if near else None
    except HaltedError:
        if not may_refuse:
            raise
        evidence.answer.halts.clear()
        evidence.answer.halts.update(halts)
        return None
    # Far out, a plain formula may overflow. But it does not begin to just where the code branches, as a mistake does.
    if not near or not outcome or (evidence.bayes.trusting and not outcome.right.any()):
        return None
    wrong = outcome.wrong.copy()
    for row in np.flatnonzero(wrong).tolist() if may_refuse else ():
        wrong[row] = not _is_refusal(outcome.explain(row), evidence.bayes.trusting)
    return _failed(question, near, outcome, wrong, len(near)) if wrong.any() else None


def _is_refusal(failure: Failure, may_overflow: bool) -> bool:
    example = failure.example
    if may_overflow and example and not example.got:  # What overflows in a denominator leaves 0.
        return True
    return bool(
        failure.fault
        or not example
        or None in example.updated
        or (not example.updated and example.got is None)
        or ("h" in example.terms and example.got is None)
    )


def _replayed(check: FamilyCheck, finding: Finding) -> Finding | None:
    claim, evidence = finding.claim, check.evidence
    assert claim and finding.witness and evidence
    bayes, case = replace(evidence.bayes, trusting=finding.trusting), finding.witness.cases
    has_fit = finding.witness.span[0] >= 0

    def failing(cases: Cases) -> Cases:
        cases = cases[documented(cases, bayes.model, bayes.convention) & evidence.layout.contains(cases.rho)]
        if not has_fit:
            cases = cases[np.argsort(complexity(cases), kind="stable")[:_FEW_TO_SHRINK]]
        study = _judged(claim, evidence, bayes.study(cases)) if len(cases) else None
        return study.cases[claim(evidence, study).wrong] if study else cases[:0]

    def outcome_of(how: Bayes) -> tuple[Study, Outcome | None]:
        study = _judged(claim, evidence, how.study(case))
        return study, claim(replace(evidence, bayes=how), study) if len(study) else None

    if complexity(case)[0] > complexity(check.samplers[case.are_samples].study.cases[:SIMPLE_CASES]).max():
        case = shrink(case, failing)
    one_by_one = replace(bayes, answer=bayes.answer.varied(together="never"))
    witness, outcome = outcome_of(one_by_one)
    if not outcome or not outcome.wrong.any():
        return None
    failure = outcome.explain(0)
    # A fit can miss a narrow part of the prior. That shows as a lack of mass, or as other cases that have no fit.
    may_mislead = (claim is normalization.claim and witness.log_mass[0] < 0) or (check.usable.span < 0).any()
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
