"""From one family's examination to its results: points, blame, notes and doubts."""

from contextlib import suppress
from dataclasses import dataclass, field
from dataclasses import replace as with_fields

from msgspec.structs import replace

from grader.answer.parts import PRIOR
from grader.engine import remarks, scoring
from grader.engine.choice import Examination, Examiner
from grader.engine.closure import is_conjugate
from grader.engine.symptoms import Symptoms, blame
from grader.engine.verdicts import FamilyCheck, Finding
from grader.errors import GraderError
from grader.hooks import hook
from grader.intake.reading import Files
from grader.questions.question import Failure
from grader.results import Check, Edit, FamilyResult, Mistake
from grader.runtime.python.batch import describe
from grader.source import Location
from grader.text import listing

_DOMAIN_HINT = "The domain must hold only ρ at which the prior is a density, and every ρ that an update can reach."
_CONVENTION_HINT = "Check that the likelihood you worked with is the one that your convention names."


@dataclass(frozen=True)
class Repair:
    """What the instructor's package found by mending the answer. The kit finds nothing."""

    check: FamilyCheck  # It may be under another convention, which earns as much and needs less mending.
    mistakes: list[Mistake] = field(default_factory=list)
    fix: list[Edit] = field(default_factory=list)  # There is one only if the family earns full marks with it.
    diagnoses: dict[str, str] = field(default_factory=dict)  # These are for checks that no fix mends.
    makes_conjugate: bool = False
    doubts: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Marked:
    result: FamilyResult
    checks: list[Check]
    mistakes: list[Mistake]
    fix: list[Edit]
    notes: list[str]
    doubts: list[str]


def mark_family(examiner: Examiner, examination: Examination, files: Files, plots: bool) -> Marked:
    repair = _repaired(examiner, examination, files)
    check, assignment, family = repair.check, examiner.assignment, examination.check.answer.model.name
    notes = [*examination.view.notes, *examination.notes, *remarks.on_forms(check), *remarks.on_near_misses(check)]
    doubts = [*examination.view.doubts, *repair.doubts]
    conjugate = not check.points("pass") or repair.makes_conjugate or is_conjugate(check)
    if not conjugate:
        notes.append(f"The {family} priors are not a conjugate family, so they earn at most a share of normalization.")
        doubts.append(notes[-1])
    if numerical := remarks.integrating(check):
        doubts.append(
            f"{listing(map(check.answer.name, numerical))}: this integrates numerically, in place of a closed form."
        )
        check = _without_closed_forms(check) if assignment.closed_form else check

    verdicts = {name: finding.verdict for name, finding in check.findings.items()}
    earned = scoring.points(
        verdicts, check.task.worth, assignment.follow_through, [m.checks for m in repair.mistakes], conjugate
    )
    symptoms = Symptoms(check) if check.has_prior and check.lost else None
    checks = [_check(check, name, earned[name], repair, symptoms) for name in verdicts]
    if check.lost:
        doubts += [*examination.doubts, *remarks.doubts(check, sum(earned.values()), files.prose)]
        for part in remarks.missing_parts(check):
            if meant := remarks.meant_for(check, part):
                notes.append(
                    f"There is no {check.answer.name(part)}, but there is {meant}. "
                    f"Did you mean {check.answer.name(part)}?"
                )
                doubts.append(notes[-1])

    result = FamilyResult(family, check.convention.name, examination.declared, dict(check.answer.functions), conjugate)
    if plots and check.has_prior and (curves := hook("curves")):
        with suppress(Exception):  # A report without its plots is still right.
            result = replace(result, **curves(check))
    return Marked(result, checks, repair.mistakes, repair.fix, notes, doubts)


def _repaired(examiner: Examiner, examination: Examination, files: Files) -> Repair:
    mend = hook("mend")
    if not examination.check.lost or not mend:
        return Repair(examination.check)
    try:
        repair: Repair = mend(examiner, examination, files.sources)
    except (GraderError, OSError):
        raise
    except Exception as error:  # The verdicts stand. A person sees whether any follow-through credit is due.
        family = examination.check.answer.model.name
        return Repair(
            examination.check, doubts=[f"The grader failed while tracing the mistakes in {family}: {describe(error)}"]
        )
    return repair


def _without_closed_forms(check: FamilyCheck) -> FamilyCheck:
    numerical, findings = remarks.integrating(check), dict(check.findings)
    for question in check.task.questions:
        if check.passed(question.name) and (part := next((each for each in question.parts if each in numerical), None)):
            message = f"{check.answer.name(part)} integrates numerically, and this assignment asks for a closed form."
            findings[question.name] = Finding(
                "fail", findings[question.name].cases, Failure(part, message, kind="raised")
            )
    return with_fields(check, findings=findings)


def _check(check: FamilyCheck, name: str, points: float, repair: Repair, symptoms: Symptoms | None) -> Check:
    finding, family = check.findings[name], check.answer.model.name
    result = Check(family, name, finding.verdict, points, check.task.worth[name], finding.cases, points)
    if not (failure := finding.failure):
        undecided = "The grader could not compute a number that it trusts, so a person will decide."
        return replace(result, message=undecided) if finding.verdict == "undecided" else result
    frames, message = list(failure.fault.frames) if failure.fault else [], failure.message
    mistakes = [mistake for mistake in repair.mistakes if name in mistake.checks]
    if mistakes:
        blamed, where = mistakes[0].part, mistakes[0].where
    else:
        blamed = failure.part.name
        with suppress(Exception):  # The part that failed is then blamed.
            blamed = blame(check, name, symptoms)
        where = frames[-1] if frames and finding.verdict != "fail" else _where(check, blamed)
    if finding.verdict == "missing" and failure.fault and blamed != failure.part.name:
        message = f"{check.answer.name(failure.part)} calls {family}_{blamed}, which is not answered yet."
    if skipped := remarks.skipped_cause(check, name):
        note, where = skipped
        place = check.answer.version.sources[note.source].place(note.line)
        message = f"The statement at {place} was skipped, because {note.text.rstrip('.')}. So {message}"
    return replace(
        result,
        blame=blamed,
        where=where,
        message=message,
        hint=_hint(check, name, blamed, bool(skipped)),
        diagnosis=" ".join(mistake.sentence for mistake in mistakes) or repair.diagnoses.get(name),
        shared_cause=not check.has_prior or any(len(mistake.checks) > 1 for mistake in mistakes),
        counterexample=failure.example,
        traceback=frames,
    )


def _where(check: FamilyCheck, blamed: str) -> Location | None:
    facts, parts = check.task.facts, check.answer.parts
    return facts.where(parts[blamed]) if blamed in parts else facts.declaration(blamed)


def _hint(check: FamilyCheck, name: str, blamed: str, was_skipped: bool) -> str:
    """A nudge that does not state the answer."""
    failure, answer = check.findings[name].failure, check.answer
    assert failure
    family = answer.model.name
    if was_skipped:
        return "Mend that statement first."
    if failure.kind == "unanswered":
        if failure.part.name in answer.blank:
            return "End the function by returning its result, and delete the starter's line that gives up."
        if name == "marginal" and failure.part is not PRIOR and not answer.model.support_moves:
            return f"This check needs k, h and tau, or else {family}_marginal."
        return "Every check needs the prior." if failure.part is PRIOR else "Write this function next."
    if blamed not in answer.parts:
        return _DOMAIN_HINT if blamed == "domain" else _CONVENTION_HINT
    if failure.fault and failure.kind != "value":
        return "Call the function yourself with these inputs."
    if check.obstacle:
        return (
            "The prior must be a density that changes with ρ, whole or fractional. "
            f"If your ρ has a special range, declare it in {family.upper()}_DOMAIN."
        )
    return answer.parts[blamed].hint.format(theta=answer.model.theta.symbol)
