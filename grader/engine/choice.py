"""Finds how to take an answer so that it earns most: under which convention, reading and view of the code."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from grader.answer.functions import Answer, HaltedError, UnansweredError
from grader.answer.parts import PRIOR, H
from grader.assignment import Assignment
from grader.bayes.integrators import Integrator
from grader.bayes.span import span_of
from grader.cases.layout import Domain, Layout
from grader.cases.pool import SIMPLE_CASES, Pool, ordinary, placed
from grader.engine import views
from grader.engine.facts import Facts
from grader.engine.verdicts import FamilyCheck, Task, check_family, confirmed
from grader.engine.views import View
from grader.problem.models import Convention, Model
from grader.questions.question import Evidence
from grader.runtime.python.host import is_named_for
from grader.runtime.session import Session, Version
from grader.runtime.wire import MAX_LENGTH
from grader.source import Source
from grader.text import listing


@dataclass(frozen=True)
class Examination:
    check: FamilyCheck
    view: View
    declared: bool  # The student declared the convention.
    rivals: list[Convention] = field(default_factory=list)  # These conventions seem to earn as much.
    notes: tuple[str, ...] = ()
    doubts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Examiner:
    session: Session
    assignment: Assignment
    pools: dict[str, Pool]
    closed_forms: Callable[[Model, Convention], Integrator | None]
    can_reload: bool = True  # Functions that already live in this process cannot be loaded another way.
    _versions: dict[tuple[Source, ...], Version] = field(default_factory=dict)
    _examinations: dict[tuple[str, tuple[Source, ...], Convention | None], Examination] = field(default_factory=dict)

    def version(self, sources: tuple[Source, ...]) -> Version:
        if sources not in self._versions:
            self._versions[sources] = self.session.load(sources)
        return self._versions[sources]

    def first_view(self, sources: Sequence[Source]) -> View:
        view = View(tuple(sources))
        return views.without_rounding(view, self.pools) if self.can_reload and self.assignment.near_miss else view

    def examine(self, model: Model, sources: Sequence[Source], first: Convention | None = None) -> Examination:
        """`first` is the convention to try before the others."""
        key = model.name, tuple(sources), first
        if key not in self._examinations:
            self._examinations[key] = self._in_best_view(model, sources, first)
        return self._examinations[key]

    def _in_best_view(self, model: Model, sources: Sequence[Source], first: Convention | None) -> Examination:
        found = self._in_view(model, self.first_view(sources), first)
        if found.check.lost and self.can_reload:
            task = found.check.task
            names = [f"{model.name}_{ending}" for part in task.answer.parts.values() for ending in part.endings]
            overwritten = [name for name in task.answer.version.contents.overwritten if name in names]
            program = task.facts.program
            if not task.answer.defines(PRIOR):  # A class or an object may have held the functions.
                overwritten += [name for name in program.binders if is_named_for(name, model.name, model.title)]
            roots = [piece for part in task.answer.parts.values() for piece in task.facts.own(part)]
            earlier = views.before_scratch_work(found.view, roots, program, names, overwritten)
            if earlier.sources != found.view.sources:
                found = max(found, self._in_view(model, earlier, first), key=lambda each: _merit(each.check))
        return found

    def _in_view(self, model: Model, view: View, first: Convention | None) -> Examination:
        answer = Answer(self.session, self.version(view.sources), model, self.assignment.parts(model))
        (conventions, declared, notes), (domain, doubts) = _conventions(answer, self.assignment), _domain(answer)
        conventions.sort(key=lambda convention: convention is not first)
        task = Task(
            answer, Facts(answer), domain, self.pools[model.name], self.assignment, partial(self.closed_forms, model)
        )
        best, rivals = _best_convention(task, conventions)
        # Where a function's names and positions disagree, either may be what was meant. The names win a tie.
        ambiguous = answer.ambiguous() if best.lost else frozenset[str]()
        for flipped in dict.fromkeys([ambiguous, *(frozenset([part]) for part in sorted(ambiguous))]):
            if flipped and best.lost:
                other = answer.reread(best.answer.by_names ^ flipped)
                tried = _best_convention(replace(task, answer=other, facts=Facts(other)), conventions)
                best, rivals = max(
                    (best, rivals), tried, key=lambda pair: (_merit(pair[0]), len(pair[0].answer.by_names))
                )
        return Examination(best, view, declared, rivals, (*notes, *doubts), doubts)


def _merit(check: FamilyCheck) -> tuple[float, float]:
    return check.points("pass", "undecided"), check.points("pass")


def _best_convention(task: Task, conventions: list[Convention]) -> tuple[FamilyCheck, list[Convention]]:
    for careful in (False, True):
        best, tied = check_family(task, conventions[0], careful), [conventions[0]]
        for convention in conventions[1:]:
            if not best.lost:
                break
            most = _most(best, convention)
            if most > best.points("pass"):
                other = check_family(task, convention, careful)
                most = other.points("pass")
                if _merit(other) > _merit(best):
                    best, tied = other, []
            if most == best.points("pass"):
                tied.append(convention)
        if best.lost and len(tied) > 1 and best.has_prior:
            suits = {convention: _suits(best, convention) for convention in tied}
            tied = [convention for convention in tied if suits[convention] == max(suits.values())]
            if best.convention not in tied:
                other = check_family(task, tied[0], careful)
                best = other if _merit(other) >= _merit(best) else best
        best, sure = confirmed(best)
        if sure:  # Otherwise a failure came from a short cut, so everything is tried again with none.
            break
    return best, [convention for convention in tied if convention is not best.convention]


def _most(check: FamilyCheck, convention: Convention) -> float:
    """The most that another convention could earn, to judge by a few cases. It is negative if that is clearly less."""
    task, earned = check.task, check.points("pass")
    if not check.has_prior:  # No convention makes a density of it, but one may bring it into range.
        return sum(task.worth.values()) if check.obstacle == "range" else earned
    assert check.evidence
    open_ = [each for each in task.questions if check.findings[each.name].verdict != "missing"]
    most = sum(task.worth[each.name] for each in open_)
    if not check.passed("normalization"):
        most -= task.worth["normalization"]
    # Two conventions cannot both have the same update and the same prior.
    if check.passed("conjugacy") and most - task.worth["conjugacy"] < earned:
        return -1
    evidence = replace(check.evidence, bayes=task.bayes(convention))
    studies = {}
    for question in open_:
        if question.name != "normalization" and most >= earned:
            try:
                if question.samples not in studies:
                    study = evidence.bayes.study(
                        task.pool.cases(0, SIMPLE_CASES + 4, evidence.layout, convention, question.samples)
                    )
                    studies[question.samples] = study[study.usable]
                study = studies[question.samples]
                fails = bool(len(study) and question.claim(evidence, study).wrong.any())
            except (UnansweredError, HaltedError):
                fails = True
            most -= task.worth[question.name] if fails else 0
    return most


def _suits(check: FamilyCheck, convention: Convention) -> tuple[bool, bool]:
    """Whether the student's prior is built from this convention's likelihood, and whether their h is."""
    assert check.evidence
    span = span_of(check.answer.model, convention)
    if not span.exists or span.landmarks.shape[1] != check.usable.at_landmarks.shape[1]:
        return False, False
    prior_suits = bool((span.fit(check.usable.at_landmarks[:SIMPLE_CASES])[1] < check.evidence.tolerance.fit).any())
    with suppress(UnansweredError, HaltedError):
        return prior_suits, _h_suits(replace(check.evidence, bayes=check.task.bayes(convention)))
    return prior_suits, False


def _h_suits(evidence: Evidence) -> bool:
    """log h is the likelihood's constant term, give or take a linear function of the other terms' weights."""
    bayes, model = evidence.bayes, evidence.model
    cases = ordinary(model, 12, len(evidence.layout))
    cases = cases.replace(fixed=cases.fixed[[1] * len(cases)] + 1, x=cases.x + np.arange(len(cases))[:, None] % 3 * 2)
    cases = placed(cases, Layout.positive(len(evidence.layout)), model, bayes.convention)
    weights = bayes.span.of_likelihood(cases.x[:, None], np.ones((len(cases), 1), bool), cases.fixed)[:, 0]
    rest = evidence.answer.evaluate(H, cases).log - weights[:, 0]
    design = np.column_stack([np.ones(len(cases)), weights[:, 1:]])
    return bool(np.isfinite(rest).all() and np.abs(design @ np.linalg.lstsq(design, rest)[0] - rest).max() < 1e-6)


def _conventions(answer: Answer, assignment: Assignment) -> tuple[list[Convention], bool, tuple[str, ...]]:
    """The conventions to try, whether the student declared one, and anything to be said about that."""
    model, allowed = answer.model, assignment.allowed(answer.model)
    declared = answer.version.contents.conventions.get(model.name)
    if declared is None or len(model.conventions) == 1:
        return allowed, False, ()
    if chosen := [convention for convention in allowed if convention.name.lower() == declared.strip().lower()]:
        return chosen, True, ()
    names = listing((repr(convention.name) for convention in allowed), "or")
    return (
        allowed,
        False,
        (f"{model.name.upper()}_CONVENTION is {declared!r}, not {names}, so it counts as undeclared.",),
    )


def _domain(answer: Answer) -> tuple[Domain | None, tuple[str, ...]]:
    name, domains = answer.model.name, answer.version.contents.domains
    if name not in domains or not answer.defines(PRIOR):
        return None, ()
    try:
        bounds = tuple((float(low), float(high)) for low, high in domains[name] or ())
    except ValueError:
        bounds = ()
    if 0 < len(bounds) <= MAX_LENGTH and all(low < high for low, high in bounds):
        return bounds, ()
    what = (
        f"has more than the {MAX_LENGTH} components that ρ may have"
        if len(bounds) > MAX_LENGTH
        else "is not a list of intervals (low, high)"
    )
    return None, (f"{name.upper()}_DOMAIN {what}, so it counts as undeclared.",)
