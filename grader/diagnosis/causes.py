"""Explains a family's failed checks, looking first for one mistake behind two of them."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial

import numpy as np

from grader.assignment import CheckName
from grader.cases import Cases
from grader.checks.hints import nudge
from grader.checks.trial import Trial
from grader.diagnosis import edits, marginal, prior, update
from grader.diagnosis.corner import corner
from grader.diagnosis.lab import Diagnosis, Lab
from grader.diagnosis.solve import Truth
from grader.plugin.answer import HaltedError, UnansweredError, Values
from grader.results import Check, Part
from grader.text import listing

_MIN_CASES = 20


def diagnose(trial: Trial, checks: dict[CheckName, Check], declared: bool, review: list[str]) -> None:
    inquiry = _Inquiry(trial, checks, declared)
    try:
        inquiry.together()
    except HaltedError as halt:  # follow-through credit may hang on it
        review.append(f"{trial.answer.name(halt.part)} {halt.reason} while its mistakes were being traced.")
    for name, check in checks.items():
        if trial.findings[name].failure and not check.diagnosis and check.verdict != "undecided":
            with suppress(HaltedError, UnansweredError):
                inquiry.record(inquiry.alone(name), name)


class _Inquiry:
    def __init__(self, trial: Trial, checks: dict[CheckName, Check], declared: bool) -> None:
        self.trial, self.checks, self.declared, self.answer = trial, checks, declared, trial.answer
        self.truth: Callable[[], Truth] = cache(lambda: Truth(self.lab))
        self.of_obstacle = cache(lambda: prior.of_obstacle(trial))

    @cached_property
    def lab(self) -> Lab:
        return Lab(self.trial)

    def record(self, diagnosis: Diagnosis | None, *names: CheckName) -> None:
        for name in names if diagnosis else ():
            check = self.checks[name]
            assert diagnosis
            check.diagnosis, check.shared_cause = diagnosis.text, check.shared_cause or len(names) > 1
            if check.blame != diagnosis.blame:
                check.blame, check.hint = diagnosis.blame, nudge(self.trial, name, diagnosis.blame)
                check.where = (
                    check.traceback[-1]
                    if check.verdict == "error" and check.traceback
                    else self.answer.where(diagnosis.blame)
                )

    def together(self) -> None:
        if (
            not self.trial.has_prior
            or not any(self._kind(name) for name in self.checks)
            or len(self.lab.study) < _MIN_CASES
        ):
            return
        with suppress(UnansweredError):
            if self._kind("conjugacy") and self._kind("marginal") == "formula":
                self._one_tau()
            if self._kind("normalization") == "constant" and self._kind("marginal") == "formula":
                self._one_k()
        if self._kind("conjugacy") and self.checks["marginal"].verdict != "pass":
            with suppress(UnansweredError):
                _ = self._other_convention() or self.checks["conjugacy"].diagnosis or self._prior_misreads_rho()

    def alone(self, name: CheckName) -> Diagnosis | None:
        finding, check = self.trial.findings[name], self.checks[name]
        failure = finding.failure
        assert failure
        if failure.kind == "unanswered":
            return self._unanswered(name, failure.part)
        if failure.kind == "obstacle":
            return self.of_obstacle()
        if not finding.claim:
            return Diagnosis(
                failure.part, f"{failure.message} Look for a loop that does not end, or a call that quits."
            )
        if len(self.lab.study) < _MIN_CASES:
            return None
        match failure.kind:
            case "raised":
                return self._raised(name)
            case "constant":
                return prior.of_constant(self.lab)
            case "no density":
                return prior.of_no_density(self.lab)
            case "escape" if check.blame == "domain":
                return update.of_escape(self.lab)
            case "escape" | "disproportion":
                return update.of_update(self.lab, self.truth())
            case "formula":
                return marginal.of_formula(self.lab, finding.claim, self.truth)
        return marginal.of_marginal(self.lab, finding.claim)

    def _kind(self, name: CheckName) -> str | None:
        """Of a wrong value."""
        finding = self.trial.findings[name]
        return finding.failure.kind if finding.failure and finding.verdict == "fail" else None

    def _charge_once(self, first: CheckName, second: CheckName) -> None:
        """The cheaper check, or the later of two alike, earns its share."""
        cheaper = self.checks[first if self.checks[first].max_points < self.checks[second].max_points else second]
        cheaper.points = round(cheaper.max_points * self.trial.brief.assignment.follow_through, 6)
        self.checks[first].shared_cause = self.checks[second].shared_cause = True

    def _one_tau(self) -> None:
        trial, claims = self.trial, self.trial.claims
        right = self.truth().tau(claims.by_tau) if trial.adds_tau else None
        if not right or not trial.holds(partial(claims.conjugacy, step=right), self.lab.everything):
            return
        if trial.holds(partial(claims.formula, step=right), self.lab.everything):
            self._charge_once("conjugacy", "marginal")
            text = update.compare(self.lab, self.truth(), claims.by_tau, "Your τ") or "Your τ is not the likelihood's."
            self.record(Diagnosis("tau", f"{text} Your update adds the same τ."), "conjugacy", "marginal")

    def _one_k(self) -> None:
        """If the prior is k × kernel, dividing k by the prior's integral puts both right."""
        trial, lab = self.trial, self.lab

        def mended(cases: Cases) -> Values:
            k = self.answer.evaluate("k", cases)
            k.numbers[:] -= trial.survey(cases).log_mass
            return k

        if trial.holds(partial(trial.claims.formula, log_k=mended), lab.everything):
            self._charge_once("normalization", "marginal")
            log_k = self.answer.evaluate("k", lab.cases).log
            text = marginal.about_k(lab, log_k, log_k - lab.study.log_mass) or "Your k does not normalize your prior."
            if self.answer.functions["prior"].calls_k:
                self.record(Diagnosis("k", f"{text} Your prior uses the same k."), "normalization", "marginal")
            else:
                self.record(Diagnosis("k", f"{text} Your prior has the same constant."), "normalization", "marginal")

    def _other_convention(self) -> bool:
        trial, allowed = self.trial, self.trial.brief.assignment.allowed(self.answer.model)
        for other in self.answer.model.conventions:
            untried = other is not trial.convention and (self.declared or other not in allowed)
            if untried and trial.may_lose_to(other):
                rival = Trial(trial.brief, other)
                mended = [name for name in self.checks if rival.passed(name) and not trial.passed(name)]
                if "conjugacy" in mended and (rival.passed("marginal") or self._kind("marginal") is None):
                    but = f"you declared {trial.convention.name!r}: {trial.convention.meaning}"
                    but = but if other in allowed else "this assignment does not allow that convention"
                    self.record(Diagnosis("convention", f"This is right when {other.meaning}, but {but}."), *mended)
                    return True
        return False

    def _prior_misreads_rho(self) -> bool:
        finding, lab = self.trial.findings["marginal"], self.lab
        gap = finding.claim(lab.study).gap if finding.claim else None
        edit = None if gap is None else edits.matching(lab, gap + lab.study.log_marginal)
        if edit and edits.restores_conjugacy(lab, edit):
            law = f"Your prior is {text}, and reads" if (text := lab.law_text()) else "Your prior reads"
            text = f"{law} ρ differently from your other functions. With {edit.text} in the prior, they are right."
            self.record(Diagnosis("prior", text), "conjugacy", "marginal")
        elif gap is not None and (odd_one_out := prior.meant(lab, gap + lab.study.log_marginal)):
            self.record(odd_one_out, "conjugacy", "marginal")
        elif self.truth().impossible and self._kind("marginal"):
            self.record(prior.of_family(lab), "conjugacy", "marginal")
        return bool(self.checks["conjugacy"].diagnosis)

    def _unanswered(self, name: CheckName, part: Part) -> Diagnosis:
        answer, trial = self.answer, self.trial
        if blank := answer.unanswered[part]:
            return Diagnosis(part, f"{blank.name} has a body but returns nothing, so it counts as not answered.")
        if meant := trial.near_misses.get(part):
            return Diagnosis(
                part, f"{meant} is not a name that the grader looks for. It should be {answer.name(part)}."
            )
        parts: list[Part] = [part]
        if name == "marginal" and trial.has_prior:
            parts = [each for each in ("tau", "h", "k") if not answer.answers(each, trial.study.cases[:8])]
        needs = (
            "All three checks need it"
            if part == "prior"
            else "This check needs " + ("it" if len(parts) == 1 else "them")
        )
        return Diagnosis(
            part, f"{listing(map(answer.name, parts))} {'is' if len(parts) == 1 else 'are'} not answered. {needs}."
        )

    def _raised(self, name: CheckName) -> Diagnosis:
        finding, lab = self.trial.findings[name], self.lab
        failure = finding.failure
        assert failure and finding.claim
        if failure.part == "update":
            whole = self.answer.evaluate("update", lab.cases, any_length=True).numbers
            length = lab.cases.rho.shape[1]
            if whole.shape[1] == 2 * length and np.array_equal(whole[:, :length], lab.cases.rho):
                text = "Your update appends to ρ where it should add to each component: + joins lists and tuples."
                return Diagnosis("update", text)
        if self.answer.evaluate(failure.part, lab.cases).raised.all():
            return Diagnosis(failure.part, f"{failure.message[:-1]}, whatever the inputs.")
        condition = corner(lab, finding.claim)
        return Diagnosis(
            failure.part, f"{failure.message[:-1]}, " + (f"only when {condition}." if condition else "on some inputs.")
        )
