"""From one family's examination to its results: points, mistakes, notes and doubts."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from dataclasses import replace as with_fields
from typing import TypeVar

from msgspec.structs import replace

from grader.answer.functions import HaltedError
from grader.answer.parts import PRIOR
from grader.engine import remarks
from grader.engine.choice import Examination, Examiner
from grader.engine.contradictions import contradictions
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.mistakes.tracing import Tracing, trace
from grader.engine.verdicts import FamilyCheck, Finding
from grader.errors import GraderError
from grader.hooks import hook
from grader.intake.reading import Files
from grader.questions.question import Failure, raised_failure
from grader.results import Check, Edit, FamilyResult, Mistake
from grader.runtime.python.batch import describe
from grader.runtime.session import Version
from grader.source import Location
from grader.text import listing

_T = TypeVar("_T")
_HINTS = {
    "domain": "The domain must hold only ρ at which the prior is a density, and every ρ that an update can reach.",
    "convention": "Check that the likelihood you worked with is the one that your convention names.",
}


@dataclass(frozen=True)
class Advice:
    """The mistakes in words, with any edits that mend them. The kit has neither words nor edits."""

    mistakes: list[Mistake]
    charged: list[list[str]] | None = None  # These are the mistakes' checks, if a fix has shown some to be one slip.
    fix: list[Edit] = field(default_factory=list)  # There is one only if the family earns full marks with it.


@dataclass(frozen=True)
class Marked:
    result: FamilyResult
    checks: list[Check]
    mistakes: list[Mistake]
    fix: list[Edit]
    notes: list[str]
    doubts: list[str]
    awaits: list[str]
    version: Version  # The marks are for the work as this version has it.


def mark_family(examiner: Examiner, examination: Examination, files: Files, plots: bool) -> Marked:
    family, doubts = examination.check.answer.model.name, list(examination.view.doubts)

    def or_else(work: Callable[[], _T], fallback: _T) -> _T:
        """The verdicts stand whatever befalls their explanation. A person then sees whether any credit is due."""
        try:
            return work()
        except (GraderError, OSError):
            raise
        except HaltedError as error:
            cause = raised_failure(examination.check.answer, error.raised, error.case).message
        except Exception as error:
            cause = describe(error)
        doubts.append(f"The grader failed while tracing the mistakes in {family}: {cause}")
        return fallback

    tracing = or_else(lambda: trace(examination.check, examination.rivals), Tracing(examination.check, {}))
    advice = Advice([plain_mistake(tracing, root) for root in tracing.mistakes])
    if tracing.mistakes and (advise := hook("advise")):
        advice = or_else(lambda: advise(examiner, tracing, files.sources), advice)
    check = tracing.check
    notes = [*examination.view.notes, *examination.notes, *remarks.on_forms(check), *remarks.on_near_misses(check)]
    doubts += contradictions(check, examination)
    if not tracing.conjugate:
        notes.append(f"The {family} priors are not a conjugate family, so they earn at most a share of normalization.")
        doubts.append(notes[-1])
    if numerical := remarks.integrating(check):
        names = listing(map(check.answer.name, numerical))
        doubts.append(f"{names}: this integrates numerically, in place of a closed form.")
    if examiner.assignment.closed_form:
        check = _without_closed_forms(check)
        tracing = with_fields(tracing, check=check)
    earned = tracing.points(advice.charged)
    checks = [_check(tracing, name, earned[name], advice.mistakes) for name in check.findings]
    if check.lost:
        doubts += [*examination.doubts, *remarks.doubts(tracing, sum(earned.values()), files.prose)]
        for part in remarks.missing_parts(check):
            if meant := remarks.meant_for(check, part):
                name = check.answer.name(part)
                notes.append(f"There is no {name}, but there is {meant}. Did you mean {name}?")
                doubts.append(notes[-1])

    functions = dict(check.answer.functions)
    result = FamilyResult(family, check.convention.name, examination.declared, functions, tracing.conjugate)
    if plots and check.has_prior and (curves := hook("curves")):
        with suppress(Exception):  # A report without its plots is still right.
            result = replace(result, **curves(check))
    awaits = [root.subject for root in tracing.mistakes if root.nature is Nature.ABSENT_PACKAGE]
    return Marked(result, checks, advice.mistakes, advice.fix, notes, doubts, awaits, check.answer.version)


def plain_mistake(tracing: Tracing, root: Root) -> Mistake:
    """All that can be said of a mistake without the answer."""
    check = tracing.check
    where = root.where or _where(check, root.part)
    return Mistake(check.answer.model.name, root.part, where, tracing.mistakes[root], root.sentence)


def _without_closed_forms(check: FamilyCheck) -> FamilyCheck:
    numerical = dict.fromkeys(remarks.integrating(check), "integrates numerically")
    numerical |= dict.fromkeys(remarks.simulating(check), "draws random numbers")
    findings = dict(check.findings)
    for question in check.task.questions:
        if check.passed(question.name) and (part := next((each for each in question.parts if each in numerical), None)):
            message = f"{check.answer.name(part)} {numerical[part]}, and this assignment asks for a closed form."
            failure = Failure(part, message, kind="raised")
            findings[question.name] = Finding("fail", findings[question.name].cases, failure)
    return with_fields(check, findings=findings)


def _check(tracing: Tracing, name: str, points: float, mistakes: list[Mistake]) -> Check:
    check = tracing.check
    finding = check.findings[name]
    result = Check(
        check.answer.model.name, name, finding.verdict, points, check.task.worth[name], finding.cases, points
    )
    if not (failure := finding.failure):
        undecided = "The grader could not compute a number that it trusts, so a person will decide."
        return replace(result, message=undecided) if finding.verdict == "undecided" else result
    root = next((root for root, checks in tracing.mistakes.items() if name in checks), None)
    if failure.kind == "unanswered" and not (root and root.nature.stops):
        root = None
    own = [mistake for mistake in mistakes if name in mistake.checks]
    blamed, message = root.part if root else failure.part.name, failure.message
    if root and root.nature is Nature.ABSENT_PACKAGE:  # It is the machine that lacks something, so the mark waits.
        result = replace(result, verdict="undecided", points=0, automatic=0)
    if root and root.nature.stops and root.nature is not Nature.RAISES:
        message = (
            root.sentence if root.nature in (Nature.UNFINISHED, Nature.NO_RESULT) else f"{root.sentence} So {message}"
        )
    return replace(
        result,
        blame=blamed,
        where=own[0].where if root and own else _where(check, blamed),
        message=message,
        hint=_hint(check, name, blamed, root),
        diagnosis=" ".join(mistake.sentence for mistake in own).strip() or (None if root else message),
        shared_cause=not check.has_prior or any(len(mistake.checks) > 1 for mistake in own),
        counterexample=None if failure.fault and failure.fault.kind == "unreadable" else failure.example,
        traceback=list(failure.fault.frames) if failure.fault else [],
    )


def _where(check: FamilyCheck, blamed: str) -> Location | None:
    text, parts = check.task.text, check.answer.parts
    return text.where(parts[blamed]) if blamed in parts else text.declaration(blamed)


def _hint(check: FamilyCheck, name: str, blamed: str, root: Root | None) -> str:
    """A nudge that does not state the answer."""
    failure, answer = check.findings[name].failure, check.answer
    assert failure
    family = answer.model.name
    if root and root.nature in (Nature.SKIPPED, Nature.UNDEFINED, Nature.ABSENT_PACKAGE):
        return "Install it, and check again." if root.nature is Nature.ABSENT_PACKAGE else "Mend that, and check again."
    if blamed in answer.blank:
        return "End the function by returning its result, and delete the starter's line that gives up."
    if failure.kind == "unanswered":
        if name == "marginal" and failure.part is not PRIOR and not answer.model.support_moves:
            return f"This check needs k, h and tau, or else {family}_marginal."
        return "Every check needs the prior." if failure.part is PRIOR else "Write this function next."
    if blamed in _HINTS:
        return _HINTS[blamed]
    if failure.fault and failure.fault.kind == "unreadable":
        return "Mend the formula at that place, and check again."
    if failure.fault and failure.kind != "value":
        return "Call the function yourself with these inputs."
    if check.obstacle:
        return (
            "The prior must be a density that changes with ρ, whole or fractional. "
            f"If your ρ has a special range, declare it in {family.upper()}_DOMAIN."
        )
    return answer.parts[blamed].hint.format(theta=answer.model.theta.symbol)
