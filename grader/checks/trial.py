"""Tries one family of one answer: runs the claims, picks the convention, and confirms every failure."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from grader.assignment import CHECKS, Assignment, CheckName
from grader.cases import SIMPLE_CASES, Cases, Domain, Pool, admissible
from grader.checks.claims import Claim, Claims, Failure, counterexample
from grader.checks.sample import Obstacle, Sample
from grader.checks.shrink import complexity, shrink
from grader.checks.survey import Method, SecondOpinion, Study, Surveyor
from grader.model import Convention
from grader.plugin.answer import Answer, HaltedError, UnansweredError, at_rho
from grader.results import Part, Verdict

_MAX_UNSURE = 0.1  # the share of cases that may go unjudged in a pass
_OBSTACLES: dict[Obstacle, str] = {
    "few": "is a density at too few of the ρ that were tried",
    "whole": "is a density only where ρ is whole",
    "constant": "is the same density, to within 1%, whatever ρ is",
    "range": "is too concentrated or too extreme to be checked reliably at the ρ that were tried",
}


@dataclass(frozen=True)
class Finding:
    verdict: Verdict
    cases: int = 0
    failure: Failure | None = None
    claim: Claim | None = None  # the one that failed
    witness: Study | None = None  # of the one case that shows it

    @property
    def case(self) -> Cases | None:
        return self.witness.cases if self.witness else None


@dataclass(frozen=True)
class Brief:
    """What a trial needs, whichever the convention."""

    answer: Answer
    domain: Domain | None
    pool: Pool
    assignment: Assignment
    second_opinion: Callable[[Convention], SecondOpinion | None]

    def surveyor(self, convention: Convention) -> Surveyor:
        return Surveyor(self.answer, convention, self.second_opinion(convention))


class Trial:
    """The three checks under one convention."""

    def __init__(self, brief: Brief, convention: Convention, method: Method = "quick") -> None:
        self.brief, self.answer, self.convention = brief, brief.answer, convention
        self.survey = brief.surveyor(convention)
        self.survey.method = method
        self.obstacle: Obstacle | None = None
        self.findings: dict[CheckName, Finding] = {}
        self.near_misses: dict[Part, str] = {}  # what the student may have called a part that is missing
        hopeless = self._guarded(self._gather)
        self.has_prior = hopeless is None
        tests = {"normalization": self._normalization, "conjugacy": self._conjugacy, "marginal": self._marginal}
        for check in CHECKS:
            self.findings[check] = hopeless or self._guarded(tests[check]) or Finding("undecided")

    @property
    def study(self) -> Study:
        return self.sample.study

    def passed(self, check: CheckName) -> bool:
        return self.findings[check].verdict == "pass"

    def points(self, *verdicts: Verdict) -> float:
        return sum(self.brief.assignment.points.of(c) for c in CHECKS if self.findings[c].verdict in verdicts)

    def holds(self, claim: Claim, study: Study | None = None) -> bool:
        """Whether a claim holds on the cases at hand, or on others."""
        try:
            outcome = claim(self.study if study is None else study)
        except (UnansweredError, HaltedError):
            return False
        return bool(outcome.right.any() and not outcome.wrong.any())

    @cached_property
    def adds_tau(self) -> bool:
        """Whether the update is ρ + τ(x)."""
        cases = self.study.cases[self.study.usable][:40]
        try:
            return np.allclose(self.claims.by_update(cases).numbers, self.claims.by_tau(cases).numbers, 1e-9, 1e-9)
        except (UnansweredError, HaltedError):
            return False

    def may_lose_to(self, convention: Convention) -> bool:
        """Whether another convention might earn more, to judge by its first few cases."""
        points, claims, earned = self.brief.assignment.points, self.claims, self.points("pass")
        tests: dict[CheckName, Claim] = {
            "conjugacy": claims.conjugacy,
            "marginal": claims.marginal if "marginal" in self.answer.functions else claims.formula,
        }
        most = points.conjugacy + points.marginal
        most += points.normalization * (self.findings["normalization"].verdict in ("pass", "undecided"))
        if most <= earned:
            return False
        try:
            study = self.brief.surveyor(convention)(self.brief.pool.cases(0, 12, self.sample.layout, convention))
        except HaltedError:
            return False
        for check, claim in tests.items() if study.usable.any() else ():
            if most > earned and not self.holds(claim, study):
                most -= points.of(check)
        return most > earned

    @cached_property
    def wrong_whatever_rho(self) -> bool:
        """Whether the marginal's failing case is wrong by the same factor at other ρ."""
        finding = self.findings["marginal"]
        assert finding.claim and finding.case
        rho = self.study.cases.rho[self.study.usable][2:40:6]
        twins = finding.case + at_rho(finding.case[np.zeros(len(rho), int)], rho)
        try:
            gap = finding.claim(self.survey(twins)).gap
            h = self.answer.evaluate("h", finding.case)
        except (HaltedError, UnansweredError):
            return False
        assert gap is not None
        return not np.isfinite(h.log[0]) or bool(len(gap) > 2 and np.ptp(gap) < 2 * self.claims.tolerance)

    def confirm(self) -> bool:
        """Shrinks each failure and replays it. One that does not come again is left undecided."""
        confirmed = True
        for check, finding in self.findings.items():
            if finding.claim:
                replayed = self._guarded(partial(self._replayed, check, finding))
                self.findings[check] = replayed or Finding("undecided", finding.cases)
                confirmed &= replayed is not None
        return confirmed

    def _gather(self) -> Finding | None:
        brief = self.brief
        self.sample = Sample(self.survey, brief.pool, brief.domain, brief.assignment.cases)
        self.claims = Claims(self.answer, self.sample.layout, brief.assignment.tolerance)
        self.obstacle = self.sample.obstacle()
        if self.sample.closer and not self.obstacle and not self.holds(self.claims.conjugacy):
            self.obstacle = "few"  # a small region is a family only if the update keeps to it
        if not self.obstacle:
            return None
        study, name = self.study, self.answer.name("prior")
        row = int(study.outside.argmax())
        fault = study.faults[row] if study.outside[row] and self.obstacle != "range" else None
        message = f"{name} {_OBSTACLES[self.obstacle]}." + (f" It {fault.message}." if fault else "")
        if fault and study.outside.all():
            message = f"{name} {fault.message}."
        failure = Failure("obstacle", "prior", message, self.claims.example(study.cases[[row]], data=False), fault)
        return Finding("undecided" if self.obstacle == "range" else "error" if fault else "fail", len(study), failure)

    def _normalization(self) -> Finding:
        if self.sample.layout.declared:
            self.sample.excuse_overflows()
        finding = self._test(self.claims.normalization, grow=False)
        if finding.verdict == "undecided":  # new cases may need excusing in their turn, so they are only the usable
            return self._test(lambda study: self.claims.normalization(study[study.usable]))
        return finding

    def _conjugacy(self) -> Finding:
        return self._test(self.claims.conjugacy)

    def _marginal(self) -> Finding:
        claims, cases = self.claims, self.study.cases[self.study.usable][:SIMPLE_CASES]
        if not self.answer.answers("marginal", cases):
            return self._test(claims.formula)
        own = self._test(claims.marginal)
        if own.verdict != "pass" or not all(self.answer.answers(part, cases) for part in ("k", "h")):
            return own
        # k and h are optional here, but once given they are claims too. The update may stand for ρ + τ(x).
        by_update = partial(claims.formula, step=claims.by_update)
        has_tau = self.answer.answers("tau", cases)
        stated = self._test(claims.formula) if has_tau else None
        if stated and stated.verdict == "pass":
            return own
        if self.passed("conjugacy"):
            other = self._test(by_update)
            return own if other.verdict == "pass" else stated if stated and self.adds_tau else other
        # A wrong update must not touch this check, so only a τ that is meant to be added binds.
        additive = stated and (self.adds_tau or self.holds(partial(claims.conjugacy, step=claims.by_tau)))
        return stated if stated and additive else own

    def _test(self, claim: Claim, grow: bool = True) -> Finding:
        while True:
            outcome = claim(self.study)
            right, wrong = int(outcome.right.sum()), np.flatnonzero(outcome.wrong)
            if len(wrong):
                simplest = wrong[complexity(outcome.study.cases[wrong]).argmin()]
                return Finding("fail", right + len(wrong), claim=claim, witness=outcome.study[[simplest]])
            unsure = (outcome.study.error[~outcome.right] > self.claims.tolerance).sum()
            if unsure > _MAX_UNSURE * len(outcome.study):
                return Finding("undecided", right)
            if right >= self.sample.wanted:
                return Finding("pass", right)
            if not (grow and self.sample.grow()):
                return Finding("undecided", right)

    def _replayed(self, check: CheckName, finding: Finding) -> Finding | None:
        claim, case = finding.claim, finding.case
        assert claim and case
        model, layout = self.answer.model, self.sample.layout

        def failing(cases: Cases) -> Cases:
            cases = cases[admissible(cases, model, self.convention, layout)]
            if not len(cases):
                return cases
            outcome = claim(self.survey(cases))
            return outcome.study.cases[outcome.wrong]

        if check != "conjugacy":
            case = case.single()
        if complexity(case) > complexity(self.study.cases[:SIMPLE_CASES]).max():
            case = shrink(case, failing)
        with _set(self.answer, "arrays", False):
            outcome = claim(self.survey(case))
        if not outcome.wrong.any():
            return None
        failure = outcome.explain(0)
        if failure.kind in ("constant", "formula", "marginal"):  # these rest on an integral, so take it another way
            with _set(self.survey, "method", "thorough"):
                if claim(self.survey(case)).right.any():
                    return None
        raised = failure.fault and failure.kind in ("raised", "no density")
        return replace(finding, verdict="error" if raised else "fail", failure=failure, witness=outcome.study)

    def _guarded(self, test: Callable[[], Finding | None]) -> Finding | None:
        """A function that is missing, hangs or crashes costs only the test that needs it."""
        try:
            return test()
        except UnansweredError as error:
            blank = self.answer.unanswered[error.part]
            what = f"{blank.name} returns nothing" if blank else f"{self.answer.name(error.part)} is not answered"
            return Finding("missing", failure=Failure("unanswered", error.part, f"{what}."))
        except HaltedError as error:
            message = f"{self.answer.name(error.part)} {error.reason}."
            return Finding(
                "error", failure=Failure("raised", error.part, message, counterexample(self.answer.model, error.case))
            )


def best_trial(brief: Brief, conventions: list[Convention]) -> Trial:
    """The trial under the convention that earns most, or the first of several, with its failures confirmed."""
    for method in ("quick", "thorough"):
        best = Trial(brief, conventions[0], method)
        for convention in conventions[1:]:
            if best.points("pass") == best.points("pass", "fail", "error", "missing", "undecided"):
                break
            # Without a prior that is a density, no convention helps. One that is out of range under this may not be.
            if best.obstacle == "range" or (best.has_prior and best.may_lose_to(convention)):
                best = max(best, Trial(brief, convention, method), key=_merit)
        if best.confirm():
            break
        brief.answer.arrays = False  # a failure came from a short cut, so start again with none
    return best


def _merit(trial: Trial) -> tuple[float, float]:
    return trial.points("pass", "undecided"), trial.points("pass")


@contextmanager
def _set(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
