"""Why a function gives no value: a skipped statement, an undefined name, an absent package or an error of its own."""

import re
from difflib import get_close_matches

from grader.answer.functions import HaltedError, UnansweredError
from grader.answer.parts import Part
from grader.cases.table import Cases
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.verdicts import FamilyCheck
from grader.runtime.python.host import is_named_for
from grader.runtime.wire import Fault, Note
from grader.source import Location
from grader.syntax.tree import results

USUAL_LIBRARIES = ("math", "numpy", "scipy", "pandas", "sympy", "mpmath", "functools", "itertools", "stats")


def stop_of(check: FamilyCheck, part: Part, cases: Cases) -> Root | None:
    """Whatever keeps the part from giving its numbers, at those mild cases or at one where a check failed."""
    answer, model = check.answer.varied(check.convention), check.answer.model
    failures = [finding.failure for finding in check.findings.values() if finding.failure]
    faults = [each.fault for each in failures if each.part is part and each.kind == "raised" and each.fault]
    try:
        if not faults and "theta" not in part.arguments:
            faults = [each.fault for each in answer.evaluate(part, cases).faults if each]
        elif not faults and not check.evidence:
            answer.evaluate(part, cases[:1], model.theta.theta(model.theta.landmarks))
    except UnansweredError:
        return _of_absent_part(check, part)
    except HaltedError as halt:
        faults = [halt.raised.fault]
    return _of_fault(check, part, faults[0]) if faults else None


def _of_absent_part(check: FamilyCheck, part: Part) -> Root:
    answer, text = check.answer, check.task.text
    if part.name in answer.blank:
        sentence = f"{answer.name(part)} has work in it, but returns nothing."
        return Root(Nature.RAISES, part.name, part.name, sentence, text.where(part))
    names = [f"{answer.model.name}_{ending}" for ending in part.endings]
    if note := _skipped_definition(check, names) or _skipped_group(check):
        return _of_note(check, part, note)
    return Root(Nature.UNANSWERED, part.name, part.name, where=written_at(check, names))


def _of_fault(check: FamilyCheck, part: Part, fault: Fault) -> Root:
    answer, where = check.answer, fault.frames[-1] if fault.frames else None
    blamed = next(filter(None, (_part_called(check, frame.name) for frame in reversed(fault.frames))), part)
    name = answer.name(blamed)
    if is_a_package(fault.package):
        return _of_package(blamed, fault.package, where)
    if fault.undefined:
        if note := _skipped_definition(check, [fault.undefined]):
            return _of_note(check, _part_called(check, fault.undefined) or blamed, note)
        # An import of everything, or a library in R, does not say which names it would have given.
        for note in answer.version.contents.notes:
            if note.package and not _defined_by(check, note) - {"*"} and _may_be_a_librarys(check, fault):
                return _of_note(check, blamed, note)
        sentence = f"{name} uses `{fault.undefined}`, which is not defined."
        return Root(Nature.UNDEFINED, fault.undefined, blamed.name, sentence, where)
    if fault.kind == "unwritten":
        helper = where.name if where and where.name else "a helper"
        sentence = f"{answer.name(part)} calls {helper}, which is not written yet."
        return Root(Nature.UNFINISHED, fault.origin, blamed.name, sentence, where)
    if "NoneType" in fault.message and (root := _of_helper_with_no_result(check, blamed)):
        return root
    return Root(Nature.RAISES, fault.origin or part.name, blamed.name, f"{name} {fault.message.rstrip('.')}.", where)


def _of_helper_with_no_result(check: FamilyCheck, part: Part) -> Root | None:
    """The part has tried to work with None. That comes from any helper whose value is used, and that returns none."""
    pieces = check.task.text.reach(part)
    calls = [node for piece in pieces for node in piece.node.walk() if node.kind == "call" and node.parent]
    used = {node.callee for node in calls if node.parent and node.parent.kind != "block"}
    for statement in (piece.statement for piece in pieces):
        function, name = statement.function, min(statement.binds & used, default="")
        if function and name and not results(function, implicit=False) and not _part_called(check, name):
            where = Location(statement.source.name, statement.line)
            calling = f"{check.answer.name(part)} calls {name}"
            if all(each.kind in ("string", "other") for each in function.children[-1].children):
                return Root(Nature.UNFINISHED, name, part.name, f"{calling}, which is not written yet.", where)
            return Root(Nature.NO_RESULT, name, part.name, f"{calling}, which returns nothing.", where)
    return None


def _of_note(check: FamilyCheck, part: Part, note: Note) -> Root:
    source = check.answer.version.sources[note.source]
    where, place = Location(source.name, note.line), source.place(note.line)
    if is_a_package(note.package):
        return _of_package(part, note.package, where)
    # One damaged line may take the function above it along. The blame lies with the one that holds the line.
    above = "\n".join(source.text.split("\n")[(note.first or note.line) - 1 : note.line])
    holders = [_part_called(check, name) for name in check.task.text.language.defined(above)]
    blamed = next(filter(None, reversed(holders)), part)
    sentence = f"The statement at {place} was skipped, because {note.text.rstrip('.')}."
    return Root(Nature.SKIPPED, place, blamed.name, sentence, where)


def is_a_package(name: str) -> bool:
    """A slip of the pen in the name of a library that everyone has is the student's own."""
    return bool(re.fullmatch(r"[\w.]+", name, re.ASCII)) and not get_close_matches(name, USUAL_LIBRARIES, 1, 0.75)


def _of_package(part: Part, package: str, where: Location | None) -> Root:
    return Root(Nature.ABSENT_PACKAGE, package, part.name, f"The package `{package}` is not installed here.", where)


def _part_called(check: FamilyCheck, function: str) -> Part | None:
    answer = check.answer
    for part in answer.parts.values():
        names = [re.split(r"[.$]", answer.name(part))[-1], *(f"{answer.model.name}_{each}" for each in part.endings)]
        if function in names:
            return part
    return None


def _skipped_definition(check: FamilyCheck, names: list[str]) -> Note | None:
    """The first skipped statement that was to define one of those names. An import may misspell the very name."""
    for note in skipped(check):
        defined = _defined_by(check, note)
        is_import = "import" in _text_of(check, note)
        if any(name in defined or (is_import and get_close_matches(name, defined, 1, 0.75)) for name in names):
            return note
    return None


def _skipped_group(check: FamilyCheck) -> Note | None:
    """A class or an object may have been meant to hold the functions."""
    model = check.answer.model
    for note in skipped(check):
        if any(is_named_for(name, model.name, model.title) for name in _defined_by(check, note)):
            return None if check.answer.functions else note
    return None


def skipped(check: FamilyCheck) -> list[Note]:
    return [note for note in check.answer.version.contents.notes if note.kind != "mended"]


def _defined_by(check: FamilyCheck, note: Note) -> set[str]:
    text, source = check.task.text, check.answer.version.sources[note.source]
    statements = [each for each in text.program.statements if each.source == source and each.line == note.line]
    if statements and note.kind != "unreadable":
        return {name for each in statements for name in each.binds}
    return set(text.language.defined(_text_of(check, note)))


def unreadable_definitions(check: FamilyCheck) -> dict[str, Note]:
    notes = [note for note in skipped(check) if note.kind == "unreadable"]
    return {name: note for note in notes for name in _defined_by(check, note)}


def _text_of(check: FamilyCheck, note: Note) -> str:
    lines = check.answer.version.sources[note.source].text.split("\n")
    return "\n".join(lines[(note.first or note.line) - 1 : max(note.line, note.last)])


def _may_be_a_librarys(check: FamilyCheck, fault: Fault) -> bool:
    """Whether the undefined name is called, and is no near miss of one of the student's own functions."""
    is_a_value = "object '" in fault.message
    return not is_a_value and not get_close_matches(fault.undefined, check.answer.version.contents.names, 1, 0.8)


def written_at(check: FamilyCheck, names: list[str]) -> Location | None:
    """Where one of those functions was begun, if it was: as a stub, or indented into another."""
    for source in check.answer.version.sources:
        for number, line in enumerate(source.text.split("\n"), 1):
            if any(name in line for name in names) and not set(names).isdisjoint(
                check.task.text.language.defined(line)
            ):
                return Location(source.name, number)
    return None
