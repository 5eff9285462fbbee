"""Finds how to take an answer so that it earns most: under which convention, reading and view of the code."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np

from grader.answer.functions import Answer, HaltedError, UnansweredError
from grader.answer.parts import PRIOR, TAU, UPDATE
from grader.assignment import Assignment
from grader.bayes.integrators import Integrator
from grader.bayes.span import span_of
from grader.cases.layout import Domain
from grader.cases.pool import SIMPLE_CASES, Pool, ordinary, placed
from grader.cases.table import Cases
from grader.engine import views
from grader.engine.mistakes.likelihood_terms import at_landmarks, h_is_right
from grader.engine.verdicts import FamilyCheck, ShortCuts, Task, check_family, confirmed
from grader.engine.views import View
from grader.likelihood.models import Convention, Model
from grader.questions import conjugacy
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
    doubts: tuple[str, ...] = ()  # These matter only if marks are lost.


@dataclass(frozen=True)
class Examiner:
    session: Session
    assignment: Assignment
    pools: dict[str, Pool]
    closed_forms: Mapping[Convention, Integrator | None]
    can_reload: bool = True  # Functions that already live in this process cannot be loaded another way.
    far_out: bool = False  # See `Task`.
    _versions: dict[tuple[Source, ...], Version] = field(default_factory=dict)
    _examinations: dict[object, Examination] = field(default_factory=dict)

    def version(self, sources: tuple[Source, ...]) -> Version:
        if sources not in self._versions:
            self._versions[sources] = self.session.load(sources)
        return self._versions[sources]

    def first_view(self, sources: Sequence[Source]) -> View:
        view = View(tuple(sources))
        return views.without_rounding(view, self.pools) if self.can_reload and self.assignment.near_miss else view

    def examine(self, model: Model, sources: Sequence[Source], first: Convention | None = None) -> Examination:
        """`first` is the convention to try before the others."""
        key = model.name, tuple(sources), first, self.far_out
        if key not in self._examinations:
            self._examinations[key] = self._in_best_view(model, sources, first)
        return self._examinations[key]

    def _in_best_view(self, model: Model, sources: Sequence[Source], first: Convention | None) -> Examination:
        found = self._in_view(model, self.first_view(sources), first)
        # A call that rounds may also convert, as from a tuple to an array, so that the code fails without it.
        if found.view.sources != tuple(sources) and found.check.points("error"):
            rounding = self._in_view(model, View(tuple(sources)), first)
            found = rounding if _merit(rounding.check) > _merit(found.check) else found
        for reading in range(1, found.check.answer.version.contents.readings.get(model.name, 1)):
            if found.check.lost:
                other = self._in_view(model, views.with_reading(found.view, reading), first)
                found = other if _merit(other.check) > _merit(found.check) else found
        if found.check.lost and self.can_reload and sources:
            task = found.check.task
            names = [f"{model.name}_{ending}" for part in task.answer.parts.values() for ending in part.endings]
            overwritten = [name for name in task.answer.version.contents.overwritten if name in names]
            program = task.text.program
            if not task.answer.defines(PRIOR):  # A class or an object may have held the functions.
                overwritten += [name for name in program.binders if is_named_for(name, model.name, model.title)]
            roots = [piece for part in task.answer.parts.values() for piece in task.text.own(part)]
            earlier = views.before_scratch_work(found.view, roots, program, names, overwritten)
            if earlier.sources != found.view.sources:
                lenient = self._in_view(model, earlier, first)
                if _merit(lenient.check) > _merit(found.check):
                    return _with_doubt_if_meant(lenient, found.check)
        return found

    def _in_view(self, model: Model, view: View, first: Convention | None) -> Examination:
        stated = self.assignment.stated_prior(model)
        answer = Answer(self.session, self.version(view.sources), model, self.assignment.parts(model), stated)
        conventions, declared, notes = _conventions(answer, self.assignment)
        domain, doubts = (stated.domain, ()) if stated else _domain(answer)
        conventions.sort(key=lambda convention: convention is not first)
        task = Task(answer, domain, self.pools[model.name], self.assignment, self.closed_forms, self.far_out)
        best, rivals = _best_convention(task, conventions)
        # Where a function's names and positions disagree, either may be what was meant. The names win a tie.
        ambiguous = answer.ambiguous() if best.lost else frozenset[str]()
        for flipped in dict.fromkeys([ambiguous, *(frozenset([part]) for part in sorted(ambiguous))]):
            if flipped and best.lost:
                other = answer.reread(best.answer.by_names ^ flipped)
                tried = _best_convention(replace(task, answer=other), conventions)
                best, rivals = max(
                    (best, rivals), tried, key=lambda pair: (_merit(pair[0]), len(pair[0].answer.by_names))
                )
        contents = answer.version.contents
        notes = (*notes, *doubts, *contents.remarks.get(model.name, ()))
        return Examination(best, view, declared, rivals, notes, (*doubts, *contents.doubts.get(model.name, ())))


def _with_doubt_if_meant(lenient: Examination, as_handed_in: FamilyCheck) -> Examination:
    """Scratch work breaks an answer. A later change under which it runs and is wrong may be what the student meant."""
    mended = [as_handed_in.findings[name] for name in as_handed_in.lost if lenient.check.passed(name)]
    if not any(finding.failure and not finding.failure.fault and finding.verdict == "fail" for finding in mended):
        return lenient
    doubt = f"{lenient.view.notes[-1]} With the later meaning, the answer runs and is wrong."
    return replace(lenient, view=replace(lenient.view, doubts=(doubt,)))


def _merit(check: FamilyCheck) -> tuple[float, float]:
    return check.points("pass", "undecided"), check.points("pass")


def _best_convention(task: Task, conventions: list[Convention]) -> tuple[FamilyCheck, list[Convention]]:
    for short_cuts in ShortCuts:
        best, tied = check_family(task, conventions[0], short_cuts), [conventions[0]]
        for convention in conventions[1:]:
            if not best.lost:
                break
            most = _most(best, convention)
            if most > best.points("pass"):
                other = check_family(task, convention, short_cuts)
                most = other.points("pass")
                if _merit(other) > _merit(best):
                    best, tied = other, []
            if most == best.points("pass"):
                tied.append(convention)
        if best.lost and len(tied) > 1 and best.has_prior:
            suits = {convention: _suits(best, convention) for convention in tied}
            tied = [convention for convention in tied if suits[convention] == max(suits.values())]
            if best.convention not in tied:
                other = check_family(task, tied[0], short_cuts)
                best = other if _merit(other) >= _merit(best) else best
        best, sure = confirmed(best)
        if sure:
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
        most -= task.worth.get("normalization", 0)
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
                    studies[question.samples] = study.where_usable
                study = studies[question.samples]
                fails = bool(len(study) and question.claim(evidence, study).wrong.any())
            except (UnansweredError, HaltedError):
                fails = True
            most -= task.worth[question.name] if fails else 0
    return most


def _suits(check: FamilyCheck, convention: Convention) -> tuple[bool, bool, int]:
    """Whether the prior is built from this convention's likelihood, whether h is, and how nearly the update is."""
    assert check.evidence
    model, layout = check.answer.model, check.evidence.layout
    span = span_of(model, convention)
    if not span.exists or span.landmarks.shape[1] != check.usable.at_landmarks.shape[1]:
        return False, False, 0
    prior_suits = bool((span.fit(check.usable.at_landmarks[:SIMPLE_CASES])[1] < check.evidence.tolerance.fit).any())
    evidence, cases = replace(check.evidence, bayes=check.task.bayes(convention)), ordinary(model, 24, len(layout))
    cases = placed(cases.replace(x=cases.x + np.arange(24)[:, None] % 3 * 2), layout, model, convention)
    h_suits, wrong_directions = False, 0
    with suppress(UnansweredError, HaltedError):
        h_suits = h_is_right(evidence, cases, up_to_fixed=True)
    with suppress(UnansweredError, HaltedError):
        wrong_directions = _wrong_directions(evidence, cases)
    return prior_suits, h_suits, -wrong_directions


def _wrong_directions(evidence: Evidence, cases: Cases) -> int:
    """In how many independent ways the prior at the updated ρ differs from the posterior."""
    bayes = evidence.bayes
    moved = conjugacy.step(evidence, cases, UPDATE if evidence.answer.defines(UPDATE) else TAU).numbers
    before, after = (
        bayes.prior(bayes.model.theta.theta(bayes.span.landmarks), cases.at(rho)).numbers for rho in (cases.rho, moved)
    )
    gaps = after - before - at_landmarks(evidence.answer, cases)
    gaps = (gaps - gaps[:, :1])[np.isfinite(gaps).all(axis=1)]
    return int(np.linalg.matrix_rank(gaps, 1e-3)) if len(gaps) else gaps.shape[1]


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
