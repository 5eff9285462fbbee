"""Finds a mistake, mends it, runs the mended code, and goes on until the family earns full marks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from msgspec.structs import replace as with_fields

from grader.answer.parts import MARGINAL, PRIOR, TAU, UPDATE, K, Part
from grader.cases.layout import Layout
from grader.engine.choice import Examination, Examiner
from grader.engine.closure import is_conjugate
from grader.engine.family import Repair
from grader.engine.symptoms import Symptom, Symptoms, blame
from grader.engine.verdicts import FamilyCheck, check_family, confirmed
from grader.instructor.repair import library_slips, mutations, sentences, slips, whole_file
from grader.instructor.repair.changes import Change, Editor, changes_of, line_edits, original_line
from grader.instructor.repair.joining import spoils_another
from grader.instructor.repair.rendering import Library
from grader.instructor.repair.screening import TRIES, Screen, Tries
from grader.instructor.repair.synthesis import predictive_by_marginal, rewritings
from grader.questions.predictive import PREDICTIVE
from grader.questions.question import Evidence
from grader.results import Edit, Mistake
from grader.runtime.session import StoppedError
from grader.source import Location, Source
from grader.syntax.program import Piece

_MAX_MISTAKES = 4
_MAX_RELOADS = 8  # So many changes are checked in full for one mistake.
_MAX_NODES = 500  # Only a larger piece of code's slips are looked for.
_LONG = 70  # A new formula that changes more characters than this is tried last.
_SYNTHESIS = 4  # This is the round in which a formula is written anew.


@dataclass(frozen=True)
class Step:
    change: Change
    part: str
    target: Symptom | None
    round: int
    before: FamilyCheck
    after: FamilyCheck
    sources: Sequence[Source]  # These are as they stand after it.


def mend(examiner: Examiner, examination: Examination, sources: Sequence[Source]) -> Repair:
    check, tries = examination.check, Tries()
    steps = _shortest(examiner, check, sources, tries) if examiner.can_reload else []
    # The convention is the one that gives most once the mistakes are counted, and then the one that changes least.
    for rival in examination.rivals if examiner.can_reload and check.has_fit else ():
        if _cost(check, steps) > (0, 1, _SYNTHESIS - 1):
            other = confirmed(check_family(check.task, rival))[0]
            if other.points("pass") >= check.points("pass"):
                other_steps = _steps(examiner, other, sources, tries)
                if _cost(other, other_steps) < _cost(check, steps):
                    check, steps = other, other_steps
    last = steps[-1].after if steps else check
    mistakes, diagnoses = [], dict[str, str]()
    for index, step in enumerate(steps):
        mistake = _mistake(step, sources, steps[index - 1].sources if index else sources, last)
        if mistake.checks:
            mistakes.append(mistake)
        else:  # Its check still fails, so its change has proved nothing and is not shown.
            diagnoses |= dict.fromkeys(_affected(step), mistake.sentence)
    fix = _fix(sources, steps, mistakes) if steps and not last.lost else []
    makes_conjugate = bool(steps) and (
        last.passed("conjugacy") or (steps[0].round < _SYNTHESIS and is_conjugate(steps[0].after))
    )
    return Repair(check, mistakes, fix, sentences.without_fix(check, last) | diagnoses, makes_conjugate)


def _shortest(examiner: Examiner, check: FamilyCheck, sources: Sequence[Source], tries: Tries) -> list[Step]:
    """A declared convention is taken for the mistake only if fewer mistakes then explain the answer."""
    steps = _steps(examiner, check, sources, tries)
    if any(step.part == "convention" for step in steps) and _cost(check, steps)[:2] > (0, 1):
        as_declared = _steps(examiner, check, sources, tries, may_redeclare=False)
        if _cost(check, as_declared)[:2] <= _cost(check, steps)[:2]:
            return as_declared
    return steps


def _cost(check: FamilyCheck, steps: Sequence[Step]) -> tuple[int, int, int]:
    return len(_mendable(steps[-1].after if steps else check)), len(steps), sum(step.round for step in steps)


def _mendable(check: FamilyCheck) -> list[str]:
    """A part that was never answered is not a mistake to mend, and nor is one that may be right."""
    failures = {name: check.findings[name].failure for name in check.lost}
    return [
        name
        for name, failure in failures.items()
        if failure
        and check.findings[name].verdict != "undecided"
        and (failure.kind != "unanswered" or check.answer.definition(failure.part))
    ]


def _steps(
    examiner: Examiner, check: FamilyCheck, sources: Sequence[Source], tries: Tries, may_redeclare: bool = True
) -> list[Step]:
    steps, original, model = list[Step](), sources, check.answer.model
    tries.left = TRIES
    while check.lost and len(steps) < _MAX_MISTAKES:
        for change, suspect, target, round_ in islice(_proposals(check, tries), _MAX_RELOADS):
            if change.part == "convention" and not may_redeclare:
                continue
            changed = change.applied(sources)
            with suppress(StoppedError):
                after = examiner.examine(model, changed, check.convention).check
                if _is_progress(check, after, target) and not spoils_another(examiner, model.name, original, changed):
                    steps.append(
                        Step(
                            change,
                            change.part or _owner(check, change, suspect).name,
                            target,
                            round_,
                            check,
                            after,
                            changed,
                        )
                    )
                    check, sources = after, changed
                    break
        else:
            break
    return steps


def _is_progress(before: FamilyCheck, after: FamilyCheck, target: Symptom | None) -> bool:
    if set(after.lost) - set(before.lost) or any(after.findings[name].verdict == "undecided" for name in after.lost):
        return False
    if len(after.lost) < len(before.lost):
        return True
    if target:
        return after.has_prior and target.part not in [symptom.part for symptom in Symptoms(after).present]
    # A change to the whole file may have done no more than let the next mistake show.
    raised = [
        any(f.verdict in ("error", "missing") for f in map(each.findings.get, before.lost) if f)
        for each in (before, after)
    ]
    return after.has_prior and (raised == [True, False] or not before.has_prior)


def _proposals(check: FamilyCheck, tries: Tries) -> Iterator[tuple[Change, Part, Symptom | None, int]]:
    """Changes that are worth a full check, the best first. Each comes with its suspect, its target and its round."""
    for change in [*whole_file.of_broken_lines(check), *whole_file.of_undefined_names(check)]:
        yield change, PRIOR, None, 0
    if not _mendable(check):
        return
    if not check.evidence:
        task = check.task
        layout = Layout(task.domain, declared=True) if task.domain else Layout.positive(check.answer.model.rho_length)
        check = replace(check, evidence=Evidence(task.bayes(check.convention), layout), obstacle="few")
    symptoms = Symptoms(check)
    present = symptoms.present if check.has_prior else []
    parts = [symptom.part for symptom in present]
    if check.task.domain and (
        not check.has_prior or any(blame(check, name, symptoms) == "domain" for name in _mendable(check))
    ):
        failures = [failure for name in check.lost if (failure := check.findings[name].failure)]
        if check.has_prior or any("too few" in failure.message for failure in failures):
            yield from ((change, PRIOR, None, 0) for change in whole_file.of_domain(check))
    if UPDATE in parts and len(check.lost) > 1:
        yield from ((change, PRIOR, None, 0) for change in whole_file.of_convention(check))
    yield from ((change, PRIOR, None, 0) for change in whole_file.of_global_fixed_value(check))
    if present or not check.has_prior:
        target = present[0] if present else None
        suspect = target.part if target else PRIOR
        yield from ((change, suspect, None, 0) for change in whole_file.of_log_name(check, suspect))
        yield from _searched(Screen(symptoms, tries), target)
    if TAU in parts:
        yield from ((change, MARGINAL, None, 0) for change in whole_file.of_missing_marginal(check))


def _searched(screen: Screen, target: Symptom | None) -> Iterator[tuple[Change, Part, Symptom | None, int]]:
    """A change that leaves no symptom is proposed at once. The rest wait, in case a later round has a better one."""
    suspects, partial = _suspects(screen, target), []
    long: dict[Part, list[Change]] = {}
    for round_ in range(_SYNTHESIS + 3):
        for suspect in suspects:
            of_prior = suspect is PRIOR
            changes = long.get(suspect, []) if round_ == _SYNTHESIS + 2 else list(_candidates(screen, suspect, round_))
            if round_ == _SYNTHESIS:  # A term that is only left out is better put in than written round.
                long[suspect] = [change for change in changes if change.size > _LONG]
                long[suspect] += predictive_by_marginal(screen) if changes and suspect is PREDICTIVE else ()
                changes = [change for change in changes if change.size <= _LONG]
            # Of changes that do equally well, one whose cause can be named teaches more.
            found = sorted(screen.survivors(changes, target, of_prior), key=lambda pair: (pair[0], not pair[1].cause))
            yield from ((change, suspect, target, round_) for left, change in found[:2] if not left)
            partial += [(left, round_, change, suspect) for left, change in found[:2] if left]
        # With one suspect, the symptoms that a cure leaves belong to other parts, unless those share its code.
        if partial and len(suspects) == 1 and target and not _shares_code(screen, target.part):
            break
    for _, round_, change, suspect in sorted(partial, key=lambda each: each[:2]):
        yield change, suspect, target, round_


def _shares_code(screen: Screen, part: Part) -> bool:
    """Whether another part with a symptom uses any of the code that may be at fault in this one."""
    suspected = {piece for piece in _pieces(screen, part) if piece.node.kind != "import"}
    others = [each.part for each in screen.symptoms.present if each.part is not part]
    return not suspected.isdisjoint(screen.facts.reach(*others))


def _suspects(screen: Screen, target: Symptom | None) -> list[Part]:
    """The prior may be the one that reads ρ wrongly, unless the student's marginal or their k bears it out."""
    check = screen.check
    if not target:
        return [PRIOR]
    present = {symptom.part for symptom in screen.symptoms.present}
    if target.part is K and PRIOR in present and not screen.facts.calls(PRIOR, K):
        return [K, PRIOR]
    if target.part not in (TAU, UPDATE):
        return [target.part]
    if not check.has_fit:
        return [PRIOR, target.part]
    parts = {symptom.part for symptom in screen.symptoms.all} - present
    is_borne_out = (
        parts - {PRIOR, TAU, UPDATE}
        or (PRIOR in parts and screen.facts.calls(PRIOR, K))
        or sentences.k_fits_prior(check)
    )
    return [target.part] if is_borne_out else [target.part, PRIOR]


def _candidates(screen: Screen, suspect: Part, round_: int) -> Iterator[Change]:
    check, facts = screen.check, screen.facts
    kinds = {
        failure.fault.kind
        for name in check.lost
        if (failure := check.findings[name].failure) and failure.fault and failure.part is suspect
    }
    # We do not write a function that the student has not. One that hangs loses its loop or is written anew, since
    # most small edits of it would hang too.
    is_blank = "unwritten" in kinds or not check.answer.defines(suspect)
    hangs = bool(kinds & {"endless", "greedy"})
    if round_ == _SYNTHESIS and not is_blank:
        yield from rewritings(screen, suspect, hangs)
    if round_ == _SYNTHESIS or (round_ and (is_blank or hangs)):
        return
    for piece in _pieces(screen, suspect):
        editor = Editor(piece)
        library = Library(facts.program, editor)
        if piece.node.kind == "import":
            found = list(library_slips.of_import(editor)) if round_ == 0 else []
        elif hangs:
            found = list(slips.endless_loops(editor))
        elif is_blank:
            found = list(slips.structural(editor))
        elif round_ == 0:
            found = [*slips.slips(editor, library), *library_slips.slips(editor, library), *mutations.removals(editor)]
            found += slips.pasted_names(editor, check.answer.model.name, facts.program.binders)
        else:
            found = (
                mutations.of_round(round_, editor, library) if sum(1 for _ in piece.node.walk()) < _MAX_NODES else []
            )
        yield from changes_of(editor, found)


def _pieces(screen: Screen, suspect: Part) -> list[Piece]:
    """The suspect's code and its helpers. Another part that shows no symptom is right, and is left alone."""
    check, facts = screen.check, screen.facts
    present = {symptom.part for symptom in screen.symptoms.present} if check.has_prior else {K}
    sound = [each.part for each in screen.symptoms.all if each.part is not suspect and each.part not in present]
    if suspect is PRIOR:  # A constant factor in k shows only in the prior.
        sound = [part for part in sound if part is not K]
    spared = {piece for part in sound for piece in facts.own(part)}
    pieces = [piece for piece in facts.reach(suspect) if piece not in spared and piece.node.kind != "class"]
    return pieces[::-1]  # Of two equal changes, the one to a callee is the likelier.


def _owner(check: FamilyCheck, change: Change, suspect: Part) -> Part:
    """The part that the changed code belongs to. A callee is blamed before its caller."""
    facts = check.task.facts

    def has_it(pieces: Sequence[Piece]) -> bool:
        return any(
            p.statement is change.statement and all(p.node.start - 1 <= s.start <= p.node.end for s in change.spans)
            for p in pieces
        )

    callees = [part for part in check.answer.parts.values() if part is not suspect and facts.calls(suspect, part)]
    return next((part for part in callees if has_it(facts.reach(part)) and not has_it(facts.own(suspect))), suspect)


def _affected(step: Step) -> list[str]:
    """The failing checks that lean on what was changed."""
    check, facts = step.before, step.before.task.facts
    mended = [name for name in check.lost if step.after.passed(name)]
    part = check.answer.parts.get(step.part)
    if not part or not check.has_prior:
        return check.lost if part else mended
    uses = {
        each.name: [
            p for p in each.parts if p is not UPDATE or each.name != "marginal" or not check.answer.defines(TAU)
        ]
        for each in check.task.questions
    }
    leaning = [name for name in check.lost if any(each is part or facts.calls(each, part) for each in uses[name])]
    # A prior that was changed to agree with the other functions has a share in every check of those.
    misreads = part is PRIOR and step.target and step.target.part is not PRIOR
    return [name for name in check.lost if name in mended or name in leaning or misreads]


def _mistake(step: Step, original: Sequence[Source], before: Sequence[Source], last: FamilyCheck) -> Mistake:
    family, earlier = last.answer.model.name, line_edits(original, before, "", "")
    edits = [
        with_fields(each, line=original_line(earlier, each.file, each.line))
        for each in line_edits(before, step.sources, step.part, family)
    ]
    file = step.change.statement.source.name
    where = Location(file, original_line(earlier, file, step.change.line))
    kind, sentence = sentences.explained(step.change, step.part, step.before, step.after)
    return Mistake(
        family, step.part, where, [name for name in _affected(step) if last.passed(name)], sentence, kind, edits
    )


def _fix(original: Sequence[Source], steps: Sequence[Step], mistakes: Sequence[Mistake]) -> list[Edit]:
    """Two mistakes may share a line, so the edits are taken from the first text to the last."""
    shown = [edit for mistake in mistakes for edit in mistake.edits]
    return [
        with_fields(edit, part=min(shown, key=lambda each: (each.file != edit.file, abs(each.line - edit.line))).part)
        for edit in line_edits(original, steps[-1].sources, "", shown[0].family)
    ]
