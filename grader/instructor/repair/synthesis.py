"""Writes the right formula for one function, in the student's own parameterization and names.

The oracle's formulas are run on symbols. What the symbols stand for is found from numbers: the handout's ρ as a
formula in the function's own names, and for an update the student's ρ as a formula in the handout's.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import permutations, product
from typing import Any

import numpy as np

from grader.answer.functions import HaltedError, UnansweredError
from grader.answer.parts import MARGINAL, PRIOR, TAU, UPDATE, H, K, Part
from grader.instructor.diagnosis.formulas import formula, linear
from grader.instructor.diagnosis.meaning import Meaning
from grader.instructor.oracle import ClosedForms
from grader.instructor.repair.algebra import Expr, applied, exp
from grader.instructor.repair.changes import Change, Code
from grader.instructor.repair.scope import Scope
from grader.instructor.repair.screening import Screen
from grader.likelihood.models import unpacked
from grader.numerics.rows import Array
from grader.questions import conjugacy, marginal
from grader.questions.batch import BATCH_UPDATE
from grader.questions.interval import CREDIBLE_INTERVAL
from grader.questions.mean import POSTERIOR_MEAN
from grader.questions.predictive import PREDICTIVE

_QUANTILES_IN_R = {
    "beta": "qbeta({q}, {a}, {b})",
    "gamma": "qgamma({q}, {a}, scale = {scale})",
    "norm": "qnorm({q}, {loc}, {scale})",
}
_QUANTILES_IN_R["invgamma"] = "1 / qgamma(1 - {q}, {a}, rate = {scale})"


def rewritings(screen: Screen, part: Part, hangs: bool) -> Iterator[Change]:
    """First in place of the function's result, with its local names, and then in place of its whole body.

    Where the function hangs, its body has to go.
    """
    oracle = screen.symptoms.evidence.bayes.closed_forms
    if isinstance(oracle, ClosedForms):
        scopes = [scope for whole_body in (False, True) if (scope := Scope.of(screen, part, whole_body))]
        for scope in scopes[-1:] if hangs else scopes:
            try:
                yield from Writer(screen, part, oracle, scope).changes()
            # An oracle's formula may not run on symbols, and a student's function may not run at all.
            except (LookupError, TypeError, ValueError, ArithmeticError, UnansweredError, HaltedError):
                continue


def predictive_by_marginal(screen: Screen) -> Iterator[Change]:
    """The predictive is the student's own marginal, at the ρ that their own update on the sample gives."""
    scope = Scope.of(screen, PREDICTIVE, whole_body=False)
    if not scope or not (rho := scope.own_call(BATCH_UPDATE)):
        return
    logs = [scope.own_log(MARGINAL, rho=rho)]
    if moved := scope.own_call(UPDATE, rho=rho):
        before, h, after = scope.own_log(K, rho=rho), scope.own_log(H), scope.own_log(K, rho=moved)
        logs.append(before + h - after if before and h and after else None)
    for log in filter(None, logs):
        render = scope.renderer()
        yield from scope.returning(render(log if scope.is_log else exp(log)), render)


class Writer:
    def __init__(self, screen: Screen, part: Part, oracle: ClosedForms, scope: Scope) -> None:
        self.screen, self.part, self.oracle, self.scope = screen, part, oracle, scope
        self.family: Any = oracle.family  # Its formulas are given symbols in place of arrays.
        self.evidence, self.cases = screen.symptoms.evidence, scope.cases
        self.meaning = Meaning.of(screen.check, self.cases)

    def changes(self) -> Iterator[Change]:
        part, scope, family = self.part, self.scope, self.family
        if part is PRIOR:
            yield from self._priors()
        if not self.meaning or part is PRIOR:
            return
        if part is H:
            yield from self._logs([self._log_h()])
        elif part in (UPDATE, TAU, BATCH_UPDATE):
            yield from self._updates()
        elif part is K and (rho := self._natural(self.meaning)):
            yield from self._logs([family._log_k(each, scope.fixed) for each in self._with_idle_component(rho)])
        elif part in (MARGINAL, PREDICTIVE) and (
            rho := self._posterior() if part is PREDICTIVE else self._natural(self.meaning)
        ):
            after = family._combined(rho, family._tau(scope.x, scope.fixed))
            log_h, log_k = family._log_h(scope.x, scope.fixed), family._log_k(rho, scope.fixed)
            yield from self._with_factor([log_h, log_k])
            for h in (exp(Expr.of(log_h)), Expr.of(log_h)):  # The student may work in logs at that place, or not.
                render = scope.renderer()
                yield from scope.with_h_replaced(render(h), render)
            yield from self._logs([*self._as_a_normal(rho), log_h + log_k - family._log_k(after, scope.fixed)])
        elif part is POSTERIOR_MEAN and (rho := self._posterior()):
            mean, render = family._prior_law(rho, scope.fixed).mean, scope.renderer()
            yield from scope.returning(
                scope.vector([*map(render, mean)]) if isinstance(mean, tuple) else render(mean), render
            )
        elif part is CREDIBLE_INTERVAL and (rho := self._posterior()):
            yield from self._interval(family._prior_law(rho, scope.fixed))

    def _logs(self, logs: Sequence[Any]) -> Iterator[Change]:
        for each in logs:
            render = self.scope.renderer()
            yield from self.scope.returning(render(Expr.of(each) if self.scope.is_log else exp(Expr.of(each))), render)
        yield from self._with_factor([Expr((term,)) for each in logs for term in Expr.of(each).terms])

    def _with_factor(self, logs: Sequence[Any]) -> Iterator[Change]:
        """The student's own result may lack just one factor of the right one."""
        scope = self.scope
        if not scope.result:
            return
        for each in dict.fromkeys(map(Expr.of, logs)):
            render, is_below = scope.renderer(), all(weight < 0 for _, weight in each.terms)
            size = -each if is_below else each
            operator = ("-" if is_below else "+") if scope.is_log else ("/" if is_below else "*")
            factor = render(size if scope.is_log else exp(size))
            yield from scope.returning(scope.editor.binary(scope.editor.code(scope.result), operator, factor), render)

    def _as_a_normal(self, rho: list[Expr]) -> Iterator[Expr]:
        """Where the marginal is a Normal, k·h/k is a long way to write it."""
        with suppress(LookupError):
            law, x = self.family._marginal_law(rho, self.scope.fixed), self.scope.x
            if law.name in ("Normal", "Lognormal"):
                y, log_jacobian = (x, 0) if law.name == "Normal" else (np.log(x), -np.log(x))
                mean, variance = law.parameters["mean"], law.parameters["variance"]
                yield log_jacobian - (y - mean) ** 2 / variance / 2 - np.log(variance) / 2 - np.log(2 * np.pi) / 2

    def _natural(self, meaning: Meaning) -> list[Expr] | None:
        """The handout's ρ in the function's own names: by way of the usual parameters, or else directly."""
        known = np.isfinite(meaning.natural).all(axis=1)
        symbols, columns = list(self.scope.variables), [column[known] for column in self.scope.variables.values()]
        usual = [formula(values[known], columns) for values in meaning.usual.values()]
        if all(usual):
            return [*map(Expr.of, self.family._from_usual([each(symbols) for each in usual if each], self.scope.fixed))]
        direct = [formula(values[known], columns) for values in meaning.natural.T]
        return [each(symbols) for each in direct if each] if all(direct) else None

    def _posterior(self) -> list[Expr] | None:
        """The handout's ρ after the data: by the student's own names for it, or else by summing τ."""
        assert self.meaning
        if found := self._natural(self.meaning.after(self.cases.data, self.cases.made)):
            return found
        rho, scope = self._natural(self.meaning), self.scope
        totals = [scope.total(Expr.of(each)) for each in self.family._tau(scope.observation, scope.fixed)]
        if self.evidence.model.support_moves:
            totals[-1] = applied("max", scope.data)
        return rho and self.family._combined(rho, totals)

    def _with_idle_component(self, rho: list[Expr]) -> Iterator[list[Expr]]:
        """A component of ρ that leaves the prior alone, as the sum of x² does for the Normal, still belongs in k."""
        if self.evidence.answer.defines(TAU) and not all(each.terms for each in rho):
            theirs = list(self.evidence.answer.evaluate(TAU, self.cases).numbers.T)
            true = np.broadcast_arrays(*self.family._tau(unpacked(self.cases.x), unpacked(self.cases.fixed)))
            weights = [linear(column, theirs) or {} for column in true]
            yield [
                each if each.terms else sum((w * self.scope.rho[j] for j, w in found.items()), Expr())
                for each, found in zip(rho, weights, strict=True)
            ]
        yield rho

    def _log_h(self) -> Any:
        """The student's k may hold factors that the handout has in h, or the reverse."""
        family, scope, cases = self.family, self.scope, self.cases
        assert self.meaning
        _, before, after = marginal.ratio_of_k(
            self.evidence, cases, TAU if self.evidence.answer.defines(TAU) else UPDATE
        )
        x, fixed = unpacked(cases.x), unpacked(cases.fixed)
        rest = self.meaning.log_marginal(cases.x) - before.log + after.log - family._log_h(x, fixed)

        def terms(x: Any, fixed: Any) -> list[Any]:
            first = x if len(self.evidence.model.observed) == 1 else x[0]
            scales = [1, fixed**-2] if len(self.evidence.model.known) == 1 else [1]
            tau = [*family._tau(x, fixed), first**2, np.log(first), 1]
            return [each * scale + 0 * first for scale in scales for each in tau] + (
                [fixed * np.log(first), np.log(fixed)] if len(scales) > 1 else []
            )

        known = np.isfinite(rest)
        weights = linear(rest[known], [column[known] for column in terms(x, fixed)]) or {}
        return sum(
            (weight * terms(scope.x, scope.fixed)[index] for index, weight in weights.items()),
            Expr.of(family._log_h(scope.x, scope.fixed)),
        )

    def _updates(self) -> Iterator[Change]:
        scope, family, cases, meaning = self.scope, self.family, self.cases, self.meaning
        assert meaning
        rho = self._natural(meaning)
        is_batch = self.part is BATCH_UPDATE
        after = self._posterior() if is_batch else rho and family._combined(rho, family._tau(scope.x, scope.fixed))
        if not after:
            return
        known = np.isfinite(meaning.natural).all(axis=1)

        def described(of: Meaning) -> list[Array]:
            return [*of.natural.T, *cases.fixed.T, *of.usual.values()]

        symbols = [*after, *scope.known, *family._prior_law(after, scope.fixed).parameters.values()]
        numbers = described(meaning.after(cases.data, cases.made) if is_batch else meaning.after(cases.x))
        try:
            theirs = self.evidence.answer.evaluate(self.part, cases).numbers + (cases.rho if self.part is TAU else 0)
        except HaltedError:
            theirs = np.full(cases.rho.shape, np.nan)
        new, wrong = list(scope.rho), []
        for j, column in enumerate(cases.rho.T):
            # No formula is found for a component that the prior does not use, and any value will do there.
            if found := formula(column[known], [each[known] for each in described(meaning)]):
                new[j] = found(symbols)
                if not np.allclose(theirs[known, j], found(numbers)[known], 1e-4, 1e-6):
                    wrong.append(j)
        added = [each - old for each, old in zip(new, scope.rho, strict=True)]
        for items in [added] if self.part is TAU else [new, added]:
            for slots in scope.vectors(len(items)) if wrong else ():
                render = scope.renderer()
                yield from scope.change([scope.editor.span(slots[j], render(items[j])) for j in wrong], render)
        render = scope.renderer()
        yield from scope.returning(scope.vector([*map(render, added if self.part is TAU else new)]), render)

    def _priors(self) -> Iterator[Change]:
        scope, family = self.scope, self.family
        own = self._natural(self.meaning) if self.meaning else None
        if own and scope.result:  # The shape may be right, and lack only its constant.
            for constant in [*([scope.log_k] if scope.log_k else []), family._log_k(own, scope.fixed)]:
                render, shape = scope.renderer(), scope.editor.code(scope.result)
                factor = render(constant if scope.is_log else exp(constant))
                yield from scope.returning(scope.editor.binary(factor, "+" if scope.is_log else "*", shape), render)
            yield from self._with_factor([Expr((term,)) for term in Expr.of(family._log_k(own, scope.fixed)).terms])
        for rho in [*([own] if own else []), *self._intended()]:
            kernel = sum((a * b for a, b in zip(family._vartheta(scope.theta, scope.fixed), rho, strict=True)), Expr())
            log_k = family._log_k(rho, scope.fixed)
            for constant in [*([scope.log_k] if scope.log_k else []), log_k]:
                render = scope.renderer()
                code = render(constant + kernel if scope.is_log else exp(constant + kernel))
                if self.evidence.model.support_moves:
                    code = scope.where(code, f"{render(scope.theta).text} >= {render(rho[-1]).text}")
                yield from scope.returning(code, render)

    def _intended(self) -> Iterator[list[Expr]]:
        """What ρ may have been meant to be, to judge by what the student's update adds to it."""
        scope, family, cases, answer = self.scope, self.family, self.cases, self.evidence.answer
        by = next((part for part in (UPDATE, TAU) if answer.defines(part)), None)
        if not by:
            return
        added = list((conjugacy.step(self.evidence, cases, by).numbers - cases.rho).T)
        true = np.broadcast_arrays(*family._tau(unpacked(cases.x), unpacked(cases.fixed)), cases.level)[:-1]
        weights = [linear(column, added) for column in true]
        if all(weights):
            rho = [sum((w * scope.rho[j] for j, w in (found or {}).items()), Expr()) for found in weights]
            shifts = (
                product((0, -1, 1), repeat=len(rho)) if len(rho) < 3 else ((step,) * len(rho) for step in (0, -1, 1))
            )
            yield from ([each + step for each, step in zip(rho, shift, strict=True)] for shift in shifts)
        count = len(
            family._prior_law(np.ones(len(family.domain)) * 5, unpacked(np.ones(cases.fixed.shape[1]))).parameters
        )
        for *first, last in (
            permutations(scope.rho) if count == len(scope.rho) == 2 else [scope.rho] if count == len(scope.rho) else ()
        ):
            for power in (1, -1, 2):
                yield [*map(Expr.of, family._from_usual([*first, last**power], scope.fixed))]

    def _interval(self, law: Any) -> Iterator[Change]:
        scope, render = self.scope, self.scope.renderer()
        tails = [(1 - scope.level) / 2, (1 + scope.level) / 2]
        if law.scipy_name == "pareto":
            code = scope.vector([render(law.minimum * (1 - tail) ** (-1 / law.shape)) for tail in tails])
        else:
            arguments = {name: render(Expr.of(value)).text for name, value in law.scipy_arguments.items()}
            if scope.editor.language.name == "r":
                level = render(scope.level).text
                code = Code(_QUANTILES_IN_R[law.scipy_name].format(q=f"c(1 - {level}, 1 + {level}) / 2", **arguments))
            else:
                written = [text if name in ("a", "b") else f"{name}={text}" for name, text in arguments.items()]
                code = render.call(f"scipy.stats.{law.scipy_name}.interval", render(scope.level).text, *written)
        yield from scope.returning(code, render)
