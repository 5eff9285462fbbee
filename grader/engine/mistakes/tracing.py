"""Finds the explanation of a family's lost checks that needs the fewest mistakes."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

from grader.answer.functions import HaltedError, StandIn, UnansweredError, Values
from grader.answer.parts import PRIOR, TAU, UPDATE, K
from grader.cases.pool import ordinary, placed
from grader.cases.table import Cases
from grader.engine import scoring
from grader.engine.mistakes.closure import is_conjugate
from grader.engine.mistakes.implied_prior import ImpliedPrior
from grader.engine.mistakes.own_prior import OwnPrior
from grader.engine.mistakes.parts import PartTracer
from grader.engine.mistakes.roots import Nature, Root, Roots, root_in
from grader.engine.verdicts import FamilyCheck, Task, check_family, confirmed
from grader.likelihood.models import Convention
from grader.numerics.rows import Array
from grader.questions import conjugacy

# A prior may take a rate for a scale, or a variance for a standard deviation, or the reverse.
_MISREAD_POWERS = (-1, 0.5, 2)
_GLANCE = 6


@dataclass(frozen=True)
class Tracing:
    check: FamilyCheck
    roots: Mapping[str, Roots]  # Each lost check has the mistakes behind it, unless it is undecided.
    standard: OwnPrior | ImpliedPrior | None = None  # The parts were held to this.
    conjugate: bool = True

    @cached_property
    def mistakes(self) -> dict[Root, list[str]]:
        """Each mistake with the checks that it has a share in. A cause comes before what it may lead to."""
        found: dict[Root, list[str]] = {}
        for name, roots in self.roots.items():
            for root in roots:
                if root.nature is not Nature.UNANSWERED:
                    found.setdefault(root, []).append(name)
        order = [TAU.name, *self.check.answer.parts, "convention", "domain"]
        return dict(
            sorted(found.items(), key=lambda pair: (pair[0].nature.value, order.index(pair[0].part), pair[0].subject))
        )

    @property
    def not_done(self) -> set[str]:
        """These checks need work that was never handed in, and so get no follow-through."""
        return {name for name, roots in self.roots.items() if any(root.nature.is_work_not_done for root in roots)}

    def points(self, mistakes: list[list[str]] | None = None) -> dict[str, float]:
        """`mistakes` replace those that were traced, if a fix has shown some of them to be one."""
        task, every = self.check.task, list(self.mistakes.values()) if mistakes is None else mistakes
        verdicts = {name: finding.verdict for name, finding in self.check.findings.items()}
        credited = [[name for name in checks if name not in self.not_done] for checks in every]
        return scoring.points(verdicts, task.worth, task.assignment.follow_through, credited, self.conjugate)


def trace(check: FamilyCheck, rivals: Sequence[Convention] = ()) -> Tracing:
    """`rivals` are conventions under which the answer seems to earn as much. One may need fewer mistakes."""
    best = _simplest(check)
    if _cost(best)[:2] <= (False, 1):
        return best
    for rival in rivals:
        other = _checked(check.task, rival)
        if other.points("pass") >= check.points("pass"):
            best = min(best, _simplest(other), key=_cost)
    return best


def _cost(tracing: Tracing) -> tuple[bool, int, float]:
    return not tracing.conjugate, len(tracing.mistakes), -sum(tracing.points().values())


def _simplest(check: FamilyCheck) -> Tracing:
    if not _decided(check):
        return Tracing(check, {})
    best = _traced(OwnPrior(check) if check.has_prior else ImpliedPrior(check))
    if check.answer.stated_prior:  # The prior is then beyond blame.
        return best
    if check.obstacle and check.task.domain:
        without = _checked(replace(check.task, domain=None), check.convention)
        return _given(check, root_in("domain", Nature.DECLARATION), without) or best
    if _is_in_the_kernel(best) and (implied := ImpliedPrior(check)).rho is not None and not implied.is_their_own:
        return min([_traced(implied), best], key=_cost)
    if not check.has_prior:
        return best
    if check.passed("conjugacy") or check.passed("batch"):  # A stray factor in θ alone leaves a prior conjugate.
        return _or_implied(check, best) if len(best.mistakes) > 2 else best
    if not is_conjugate(check):
        best = Tracing(check, dict.fromkeys(check.findings, root_in(PRIOR.name, Nature.NOT_CONJUGATE)), conjugate=False)
    # One wrong premise, such as the convention or the prior itself, may account for several wrong parts.
    if len(_decided(check)) > 1 and any(not root.nature.stops for root in best.mistakes):
        for other in _under_other_conventions(check):
            assert other.standard
            # Where a slip gives the same answer as another convention, the slip is the likelier.
            best = min([best, other] if other.standard.check.convention.easily_mistaken else [other, best], key=_cost)
    if _cost(best)[:2] > (False, 1):
        best = min([*_with_the_prior_misread(check), best], key=lambda each: _cost(each)[:2])
    return _or_implied(check, best) if _cost(best)[:2] > (False, 1) else best


def _or_implied(check: FamilyCheck, best: Tracing) -> Tracing:
    implied = ImpliedPrior(check)
    if not implied.is_conjugate or implied.is_their_own:
        return best
    return min([best, _traced(implied)], key=lambda each: _cost(each)[:2])


def _is_in_the_kernel(tracing: Tracing) -> bool:
    """Whether a wrong constant shows in two places. One slip in the prior's kernel is then likelier than two."""
    constants = {root.part: checks for root, checks in tracing.mistakes.items() if root.nature is Nature.CONSTANT}
    if PRIOR.name in constants and root_in(K.name) <= tracing.mistakes.keys():
        return True
    return any(len(checks) > 1 for checks in constants.values()) and not tracing.check.answer.calls(PRIOR, K)


def _under_other_conventions(check: FamilyCheck) -> Iterator[Tracing]:
    """These are the conventions that the answer was not free to be graded under."""
    model, task = check.answer.model, check.task
    is_declared = model.name in check.answer.version.contents.conventions
    free = [check.convention] if is_declared else task.assignment.allowed(model)
    for other in model.conventions:
        if other not in free and _moves_rightly(check, task, other):
            tracing = _given(check, root_in("convention", Nature.DECLARATION), _checked(task, other))
            if tracing:
                yield tracing


def _with_the_prior_misread(check: FamilyCheck) -> Iterator[Tracing]:
    assert check.evidence
    for component, power in product(range(len(check.evidence.layout)), _MISREAD_POWERS):
        task = replace(check.task, answer=check.answer.with_stand_in(PRIOR, _read_otherwise(check, component, power)))
        if _moves_rightly(check, task, check.convention):
            tracing = _given(check, root_in(PRIOR.name, Nature.SHAPE), _checked(task, check.convention))
            if tracing:
                yield tracing


def _read_otherwise(check: FamilyCheck, component: int, power: float) -> StandIn:
    def prior(cases: Cases, theta: Array | None) -> Values:
        assert check.evidence
        rho = cases.rho.copy()
        rho[:, component] **= power
        return check.evidence.answer.evaluate(PRIOR, cases.at(rho), theta)

    return prior


def _moves_rightly(check: FamilyCheck, task: Task, convention: Convention) -> bool:
    """Whether τ or the update is right on a few cases, with that task and convention in place of the check's."""
    assert check.evidence
    evidence = replace(check.evidence, bayes=replace(task.bayes(convention), method="fit"))
    with suppress(HaltedError):
        study = evidence.bayes.study(
            placed(ordinary(evidence.model, _GLANCE, len(evidence.layout)), evidence.layout, evidence.model, convention)
        )
        study = study.where_usable
        movers = [part for part in (UPDATE, TAU) if len(study) and task.answer.answers(part, study.cases)]
        return any(conjugacy.claim(evidence, study, part).right.all() for part in movers)
    return False


def _given(check: FamilyCheck, premise: Roots, mended: FamilyCheck) -> Tracing | None:
    """The explanation in which one mistake is the premise, and the rest are those that are left once it is mended."""
    if not mended.has_prior or set(mended.lost) - {"normalization"} - set(check.lost):
        return None
    rest, roots = _traced(OwnPrior(mended)), {}
    is_of_prior = any(root.part == PRIOR.name for root in premise)
    for name in _decided(check):
        left = frozenset(root for root in rest.roots.get(name, ()) if not (is_of_prior and root.part == PRIOR.name))
        is_apart = name == "normalization" and any(root.part == "convention" for root in premise)
        roots[name] = left if is_apart else left | premise
    return Tracing(check, roots, rest.standard)


def _traced(standard: OwnPrior | ImpliedPrior) -> Tracing:
    tracer, check = PartTracer(standard), standard.check
    questions = [each for each in check.task.questions if each.name in _decided(check)]
    roots = {}
    for question in questions:
        try:
            roots[question.name] = tracer.of_check(question)
        except (UnansweredError, HaltedError):  # A function that got through its check has stopped at a probe.
            roots[question.name] = root_in(question.parts[0].name)
    return Tracing(check, roots, standard)


def _decided(check: FamilyCheck) -> list[str]:
    return [name for name in check.lost if check.findings[name].verdict != "undecided"]


def _checked(task: Task, convention: Convention) -> FamilyCheck:
    return confirmed(check_family(task, convention))[0]
