"""Leniency does not overrule the student. A mark whose reading their own work contradicts goes to review."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import get_close_matches

from grader.engine.choice import Examination
from grader.engine.mistakes.stops import unreadable_definitions
from grader.engine.verdicts import FamilyCheck, check_family
from grader.runtime.wire import declaration_names
from grader.text import listing


def contradictions(check: FamilyCheck, examination: Examination) -> Iterator[str]:
    if check.points("pass"):
        yield from _of_argument_names(check)
        yield from _of_unreadable_corrections(check)
        if not examination.declared and len(check.task.assignment.allowed(check.answer.model)) > 1:
            yield from _of_convention(check)


def _of_argument_names(check: FamilyCheck) -> Iterator[str]:
    answer = check.answer
    if by_position := answer.ambiguous() - answer.by_names:
        as_named = check_family(
            replace(check.task, answer=answer.reread(answer.by_names | by_position)), check.convention
        )
        if as_named.points("pass", "undecided") < check.points("pass"):
            names = listing(answer.name(answer.parts[part]) for part in sorted(by_position))
            yield f"{names}: the arguments were taken by position. Taken by their names, the answer is wrong."


def _of_unreadable_corrections(check: FamilyCheck) -> Iterator[str]:
    if not (unreadable := unreadable_definitions(check)):
        return
    sources = check.answer.version.sources
    for piece in check.task.text.reach(*check.answer.parts.values()):
        for name in sorted(piece.statement.binds & unreadable.keys()):
            note = unreadable[name]
            if (note.source, note.line) > (sources.index(piece.statement.source), piece.statement.line):
                place = sources[note.source].place(note.line)
                yield f"{name} is defined again at {place}, but that does not parse, so the earlier one was graded."


def _of_convention(check: FamilyCheck) -> Iterator[str]:
    model, graded = check.answer.model, check.convention
    for stated in _stated_conventions(check):
        if stated.strip().lower() != graded.name:
            yield f"{model.name} was graded as “{graded.name}”, though an ignored declaration says “{stated}”."
            return
    if graded.easily_mistaken and check.passed("conjugacy"):
        yield f"{model.name} is right only as “{graded.name}”, which is not declared. A slip could give the same."


def _stated_conventions(check: FamilyCheck) -> Iterator[str]:
    """Those that are misspelt, declared under a misspelt name, or overwritten by the starter's blank."""
    family, sources = check.answer.model.name, check.answer.version.sources
    if declared := check.answer.version.contents.conventions.get(family):
        yield declared
    # Most answers have no such text, and are spared the parsing.
    words = [convention.name[:4] for convention in check.answer.model.conventions]
    if not any(quote + word in source.text.lower() for source in sources for word in words for quote in "'\""):
        return
    wanted = declaration_names(family, "convention")[-1]
    for name, statements in check.task.text.program.binders.items():
        if name.lower()[:2] == family[:2] and get_close_matches(name.lower(), [wanted], 1, 0.75):
            values = [statement.node.children[-1] for statement in statements if statement.node.kind == "assign"]
            yield from (value.text for value in values if value.kind == "string")
