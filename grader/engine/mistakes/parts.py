"""Asks of each part whether it is right, right given an earlier mistake, or a mistake of its own."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from grader.answer.parts import MARGINAL, PRIOR, TAU, UPDATE, H, K, Part
from grader.engine.mistakes.implied_prior import ImpliedPrior
from grader.engine.mistakes.own_prior import OwnPrior
from grader.engine.mistakes.roots import Nature, Root, Roots, root_in
from grader.engine.mistakes.standard import agree
from grader.engine.mistakes.stops import stop_of
from grader.questions import marginal
from grader.questions.batch import BATCH_UPDATE
from grader.questions.question import Question

_NONE: Roots = frozenset()
_CHECKED_BY = {UPDATE: "conjugacy", BATCH_UPDATE: "batch"}


class PartTracer:
    def __init__(self, standard: OwnPrior | ImpliedPrior) -> None:
        self.standard, self.check, self.evidence = standard, standard.check, standard.evidence
        self.answer = standard.evidence.answer
        self._roots: dict[Part, Roots] = {}
        self._stops: dict[Part, Roots] = {}

    def of_check(self, question: Question) -> Roots:
        failure = self.check.findings[question.name].failure
        if question.name == "normalization":
            return self.of_prior
        roots = self._of_marginal_check() if question.name == "marginal" else self._of_question(question)
        if isinstance(self.standard, ImpliedPrior):
            return roots | self.of_prior
        if not roots and failure and failure.kind == "escape" and not self.answer.stated_prior:
            return root_in("domain", Nature.DECLARATION)
        return roots or root_in(question.parts[0].name)

    @cached_property
    def of_prior(self) -> Roots:
        if self.answer.stated_prior:
            return _NONE
        if isinstance(self.standard, OwnPrior):
            return self._of_constant(self.standard)
        if self.check.has_prior:
            return root_in(PRIOR.name, Nature.SHAPE)
        if stop := self._stop(PRIOR):
            return stop
        return (self.answer.calls(PRIOR, K) and self._of(K)) or root_in(PRIOR.name, Nature.SHAPE)

    def _of_constant(self, own: OwnPrior) -> Roots:
        failure = self.check.findings["normalization"].failure if "normalization" in self.check.findings else None
        is_normalized = (np.abs(own.study.log_mass) < 2 * self.evidence.tolerance.relative).all()
        if is_normalized and (not failure or failure.kind == "no density"):
            return root_in("domain", Nature.DECLARATION) if failure else _NONE
        in_k = self._runs(K) and own.k_is_in_the_prior() and not self._domain_suits_k()
        return root_in(K.name if in_k else PRIOR.name, Nature.CONSTANT)

    def _domain_suits_k(self) -> bool:
        """A k that does not match the kernel is borne out by a declared domain where the kernel has no integral."""
        study = self.check.samplers[False].study
        if not self.check.task.domain or not study.outside.any() or not self.answer.calls(PRIOR, K):
            return False
        return bool(np.isfinite(self.answer.evaluate(K, study.cases[study.outside]).log).all())

    def _of(self, part: Part) -> Roots:
        if part not in self._roots:
            self._roots[part] = _NONE  # A part that leans on itself is no cause of its own fault.
            self._roots[part] = self._traced(part)
        return self._roots[part]

    def _traced(self, part: Part) -> Roots:
        if stop := self._stop(part):
            return stop
        if part is K:
            return self._of_k()
        if part is H:
            return _NONE if self.standard.h_is_right() else root_in(H.name)
        if part is MARGINAL:
            return self._of_own_marginal()
        return self._of_mover(part)

    def _of_k(self) -> Roots:
        if isinstance(self.standard, OwnPrior) and any(root.part == K.name for root in self.of_prior):
            return self.of_prior
        return _NONE if self.standard.k_is_right() else root_in(K.name)

    def _of_mover(self, mover: Part) -> Roots:
        """Movers that take ρ to the same wrong place share one mistake, which lies in the one that the others call."""
        if not self._is_wrong(mover) and not (mover is TAU and self._is_wrong(UPDATE) and self._same_move(UPDATE, TAU)):
            return _NONE
        if stop := self._stop_of_callee(mover):
            return stop
        same = [each for each in (TAU, UPDATE, BATCH_UPDATE) if each is mover or self._same_move(mover, each)]
        uncalling = [each for each in same if not any(self.answer.calls(each, other) for other in same)]
        return root_in((uncalling or same)[0].name)

    def _is_wrong(self, mover: Part) -> bool:
        """A verdict stands for its mover, since it rests on more cases than the probes."""
        if not self._runs(mover):
            return False
        finding = self.check.findings.get(_CHECKED_BY.get(mover, ""))
        if (
            finding
            and isinstance(self.standard, OwnPrior)
            and not (finding.failure and finding.failure.kind == "escape")
        ):
            return finding.verdict == "fail"
        return not self.standard.moves_rightly(mover)

    def _same_move(self, one: Part, other: Part) -> bool:
        if not (self._runs(one) and self._runs(other)):
            return False
        cases = self.standard.with_failures(BATCH_UPDATE in (one, other), far=True)
        return agree(self.standard.moved(one, cases), self.standard.moved(other, cases))

    def _of_marginal_check(self) -> Roots:
        has_own = not self._is_unanswered(MARGINAL)
        if self.evidence.model.support_moves:
            return self._of(MARGINAL)
        if not has_own:
            return self._of_formula(TAU)
        if self._is_unanswered(K) or self._is_unanswered(H):
            return self._of(MARGINAL)
        if roots := self._of(MARGINAL):
            return roots | self._of(K) | self._of(H)
        # k and h are claims too, once they are given. The update may stand for ρ + τ(x).
        return self._of_formula(self._formula_mover)

    def _of_formula(self, mover: Part) -> Roots:
        roots = self._of(mover) | self._of(K) | self._of(H)
        if roots or isinstance(self.standard, ImpliedPrior):
            return roots
        # Each holds at the probes. So the fault lies at an edge, or else h does not suit the constant factor in k.
        return root_in(
            next(
                (part for part in (K, mover) if self.answer.branches([part]) and not self.answer.branches([H])), H
            ).name
        )

    @cached_property
    def _formula_mover(self) -> Part:
        """Beside a marginal of their own, a student's τ may be only a helper, such as the bare statistic."""
        is_added = self._runs(TAU) and (self._same_move(TAU, UPDATE) or not self._is_wrong(TAU))
        return TAU if is_added or self._is_unanswered(UPDATE) else UPDATE

    def _of_own_marginal(self) -> Roots:
        standard, failure = self.standard, self.check.findings["marginal"].failure
        failed = isinstance(standard, OwnPrior) and failure and failure.part is MARGINAL
        if not failed and standard.marginal_is_right():
            return _NONE
        return next(filter(None, self._carried_into_marginal()), root_in(MARGINAL.name))

    def _carried_into_marginal(self) -> Iterator[Roots]:
        standard, cases = self.standard, self.standard.with_failures(False, far=True)
        yield self._stop_of_callee(MARGINAL)
        movers = [part for part in (UPDATE, TAU) if self._runs(part)]
        for mover in movers if self._runs(K) and self._runs(H) else ():
            if agree(
                self.answer.evaluate(MARGINAL, cases).numbers, marginal.by_formula(self.evidence, cases, mover).numbers
            ):
                yield self._of_formula(mover)
        if isinstance(standard, ImpliedPrior):
            yield self.of_prior if self.answer.calls(MARGINAL, PRIOR) else _NONE
            return
        if self.of_prior and standard.marginal_is_unnormalized():
            yield self.of_prior
        for mover in movers:
            if self._of(mover) and standard.marginal_follows(mover, normalized=True):
                yield self._of(mover)
            if self.of_prior and standard.marginal_follows(mover, normalized=False):
                yield self._of(mover) | self.of_prior

    def _of_question(self, question: Question) -> Roots:
        part = question.parts[0]
        if part in (UPDATE, BATCH_UPDATE):
            return self._of(part)
        can_follow = question.samples and not self._is_unanswered(part) and part.name not in self.answer.halts
        if can_follow and (carried := next(filter(None, self._carried_into(question)), None)):
            return carried
        if stop := self._stop(part) or self._stop_of_callee(part):
            return stop
        if isinstance(self.standard, ImpliedPrior) and self.standard.holds(question):
            return _NONE
        if isinstance(self.standard, ImpliedPrior) and self.answer.calls(part, PRIOR):
            return self.of_prior
        return root_in(part.name)

    def _carried_into(self, question: Question) -> Iterator[Roots]:
        """A question about the posterior may be answered rightly for a wrong ρ, or by way of a wrong marginal."""
        part, standard = question.parts[0], self.standard
        movers = [mover for mover in (BATCH_UPDATE, UPDATE, TAU) if self._runs(mover)]
        for mover in movers:
            if self._of(mover) and standard.follows(question, mover):
                yield self._of(mover)
        if part.returns != "density" or "marginal" not in self.check.lost or not self._runs(part):
            return
        cases = standard.probes(samples=True)
        given = self.answer.evaluate(part, cases).numbers
        for mover in movers:
            after = cases.at(standard.moved(mover, cases))
            if self._runs(MARGINAL) and agree(given, self.answer.evaluate(MARGINAL, after).numbers):
                yield self._of(mover) | self._of(MARGINAL)
            for step in [each for each in (TAU, UPDATE) if all(map(self._runs, (each, K, H)))]:
                if agree(given, marginal.by_formula(self.evidence, after, step).numbers):
                    yield self._of(mover) | self._of(step) | self._of(K) | self._of(H)

    def _runs(self, part: Part) -> bool:
        return not self._stop(part)

    def _is_unanswered(self, part: Part) -> bool:
        return any(root.nature is Nature.UNANSWERED for root in self._stop(part))

    def _stop(self, part: Part) -> Roots:
        if part.name not in self.answer.parts:
            return root_in(part.name, Nature.UNANSWERED)
        if part not in self._stops:
            root = stop_of(self.check, part, self.standard.probes("data" in part.arguments))
            self._stops[part] = frozenset([root] if root else [])
            if root and root.nature is not Nature.UNANSWERED:
                self._stops[part] = self._stop_of_callee(part, root) or self._stops[part]
        return self._stops[part]

    def _stop_of_callee(self, caller: Part, own: Root | None = None) -> Roots:
        """The fault of a part that the caller uses, if that accounts for the caller's own."""
        for callee in self.answer.parts.values():
            for root in self._stop(callee) if self.answer.calls(caller, callee) else ():
                if root.nature is Nature.UNANSWERED:
                    return frozenset([self._unfinished(caller, callee, root)])
                gives_no_numbers = root.nature is Nature.RAISES and root.subject == callee.name
                is_helper = callee is TAU and not own and not self._is_unanswered(MARGINAL)
                if root == own or (gives_no_numbers and not is_helper and (not own or own.nature is Nature.RAISES)):
                    return frozenset([root])
        return _NONE

    def _unfinished(self, caller: Part, callee: Part, root: Root) -> Root:
        sentence = f"{self.answer.name(caller)} calls {self.answer.name(callee)}, which is not answered yet."
        return replace(root, nature=Nature.UNFINISHED, sentence=sentence)
