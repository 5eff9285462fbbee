"""Holds a student's values to the problems' key. Every verdict on a problem's part is reached here."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from grader.assignment import Assignment
from grader.engine import typed_laws
from grader.engine.mistakes.stops import is_a_package
from grader.hooks import hook
from grader.languages import LANGUAGES
from grader.laws.forms import Form
from grader.laws.law import LawError
from grader.laws.sampling_error import STANDARD_ERRORS
from grader.numerics.rows import Array
from grader.problems import answers
from grader.problems.key import Key, Truth
from grader.problems.settings import ProblemPart
from grader.questions.simulation import GREATEST_ERROR, RUNS, TOO_FEW_DRAWS
from grader.results import Check, Mistake, PartValue, Verdict
from grader.runtime.session import Version
from grader.runtime.wire import Given, Note
from grader.source import Location
from grader.syntax.program import program_of
from grader.text import number, vector


@dataclass
class MarkedProblems:
    checks: list[Check] = field(default_factory=list)
    mistakes: list[Mistake] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    awaits: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Asked:
    problem: str
    name: str
    part: ProblemPart

    @property
    def variable(self) -> str:
        return f"{self.problem}_{self.name}"


class ProblemMarker:
    def __init__(
        self, assignment: Assignment, key: Key, version: Version, rerun: Callable[[int], Version] | None, plots: bool
    ) -> None:
        """`rerun` runs the files again under a salt."""
        self.assignment, self.key, self.version, self.rerun, self.plots = assignment, key, version, rerun, plots
        self.marked = MarkedProblems()
        self._carried: list[tuple[Asked, Key]] = []  # Each wrong posterior has the key that would follow from it.

    def mark(self) -> MarkedProblems:
        every = [
            Asked(name, part_name, part)
            for name, problem in self.key.problems.items()
            for part_name, part in problem.automatic.items()
        ]
        posteriors_first = sorted(every, key=lambda asked: asked.part.ask.strip() != "posterior")
        checks = {asked.variable: self._check(asked) for asked in posteriors_first}
        self.marked.checks = [checks[asked.variable] for asked in every]
        return self.marked

    def _check(self, asked: Asked) -> Check:
        given = self.version.contents.values.get(asked.variable)
        if not given:
            return self._unanswered(asked)
        try:
            if given.fault:
                raise answers.ShapeError(given.fault)
            if asked.part.choices:
                return self._of_choice(asked, answers.chosen(given, asked.part))
            if asked.part.form:
                given = typed_laws.by_usual_names(given, Form(asked.part.form))
            values = answers.numbers_in(given, self.key, asked.problem, asked.name)
            if asked.part.sealed is not None:
                return self._result(asked, "answered")
            if given.is_pinned and typed_laws.has_several_readings(given):
                values = typed_laws.in_the_form(given, self.key.form(asked.problem, asked.part), values)
            if asked.part.holds:
                return self._of_condition(asked, given, values)
            return self._of_numbers(asked, given, values)
        except answers.ShapeError as error:
            self.marked.doubts.append(f"Marks were lost because {asked.variable} {error}.")
            return self._result(asked, "error", f"{asked.variable} {error}.")
        except LawError as error:
            self.marked.doubts.append(f"{asked.variable} cannot be worked out for this student's data: {error}.")
            return self._result(asked, "undecided", "The grader cannot work this out, so a person will decide.")

    def _of_choice(self, asked: Asked, picks: set[str]) -> Check:
        if asked.part.sealed is not None:
            return self._result(asked, "answered")
        right = set(np.ravel(asked.part.right).tolist())
        if picks == right:
            return self._result(asked, "pass")
        chose, words = ", ".join(sorted(picks)), "; ".join(asked.part.choices[each] for each in sorted(right))
        check = self._result(asked, "fail", f"{asked.variable} is “{chose}”, which is not right.")
        self._blame(asked, f"chose {chose}", f"{asked.variable} is “{chose}”, and the right choice is “{words}”.")
        return check

    def _of_condition(self, asked: Asked, given: Given, values: Array) -> Check:
        if answers.holds(values, self.key, asked.problem, asked.part):
            return self._result(asked, "pass", value=PartValue(values.tolist()))
        self._doubt_the_parameters(asked, given)
        message = f"{asked.variable} is {shown(values)}, which does not meet the condition."
        self._blame(asked, "does not meet the condition", message)
        return self._result(asked, "fail", message, PartValue(values.tolist()))

    def _of_numbers(self, asked: Asked, given: Given, values: Array) -> Check:
        key, truth = self.key, self.key.truth(asked.problem, asked.name)
        is_own = bool(key.with_own_data) and key.differs(asked.problem, asked.part)
        value = PartValue(values.tolist(), truth.numbers.tolist(), truth.margin.tolist(), is_own)
        if self.assignment.closed_form and not asked.part.draws and self._runs_of(asked) is not None:
            message = f"{asked.variable} draws random numbers, and this assignment asks for a closed form."
            return self._result(asked, "fail", message, value)
        if self._is_right(asked, values, truth):
            if self._is_too_noisy(asked, values, truth):
                return self._result(asked, "fail", f"{asked.variable} {TOO_FEW_DRAWS}.", value)
            if not truth.accepts(values):
                self.marked.notes.append(f"{asked.variable} is simulated, and is within its own sampling error.")
            return self._result(asked, "pass", value=value)
        if typed_laws.has_several_readings(given) and (
            taken := typed_laws.right_reading(given, key.form(asked.problem, asked.part), truth, key.near)
        ):
            self.marked.notes.append(f"The parameters in {asked.variable} were taken as ({', '.join(taken)}).")
            return self._result(asked, "pass", value=value)
        if is_own and not key.is_sure(asked.problem, asked.name):
            raise LawError("two workings of it disagree")
        self._doubt_the_parameters(asked, given)
        check = self._result(asked, "fail", f"{asked.variable} is {shown(values)}, which is not right.", value)
        if self.plots and (picture_of := hook("picture")):
            check = replace(check, value=replace(value, picture=picture_of(key, asked, values)))
        if self._follows(asked, values):
            share = round(self.assignment.follow_through * asked.part.points, 6)
            return replace(check, points=share, automatic=share, shared_cause=True)
        name_mistake = hook("name_mistake")
        self._blame(asked, *(name_mistake(key, asked, values) if name_mistake else ("", "")))
        if asked.part.ask.strip() == "posterior" and (form := key.form(asked.problem, asked.part)).is_valid(values):
            with suppress(LawError):
                self._carried.append((asked, key.with_posterior(asked.problem, form.law(values))))
        return check

    def _doubt_the_parameters(self, asked: Asked, given: Given) -> None:
        is_named_otherwise = given.names and sorted(given.names) != sorted(answers.names_of(asked.part))
        if asked.part.form and (is_named_otherwise or typed_laws.has_several_readings(given)):
            self.marked.doubts.append(f"{asked.variable} may give other parameters than {asked.part.form} has.")

    def _follows(self, asked: Asked, values: Array) -> bool:
        """Whether the value is right given the student's own wrong posterior. That mistake then takes this check in."""
        for source, key in self._carried:
            with suppress(LawError):
                if self._is_right(asked, values, key.truth(asked.problem, asked.name)):
                    for mistake in self.marked.mistakes:
                        if (mistake.family, mistake.part) == (
                            source.problem,
                            source.name,
                        ) and source.problem == asked.problem:
                            mistake.checks.append(asked.name)
                    if source.problem != asked.problem:
                        self._blame(
                            asked, f"follows from {source.variable}", f"It follows from your {source.variable}."
                        )
                    return True
        return False

    def _is_right(self, asked: Asked, values: Array, truth: Truth) -> bool:
        if truth.accepts(values):
            return True
        if (runs := self._runs_of(asked)) is None:
            return False
        margin = np.maximum(STANDARD_ERRORS * runs.std(axis=0, ddof=1), truth.margin)
        return bool((np.abs(runs.mean(axis=0) - truth.numbers) <= margin).all())

    def _is_too_noisy(self, asked: Asked, values: Array, truth: Truth) -> bool:
        if truth.accepts(values) or (runs := self._runs_of(asked)) is None:
            return False
        spread = 0.0
        with suppress(LawError):
            spread = float(np.max(self.key.case(asked.problem).posterior.std()))
        return bool((runs.std(axis=0, ddof=1) > GREATEST_ERROR * np.maximum(np.abs(truth.numbers), spread)).any())

    def _runs_of(self, asked: Asked) -> Array | None:
        """The value under other seeds, if it changes with them."""
        runs = []
        for given in (version.contents.values.get(asked.variable) for version in self._reruns):
            with suppress(answers.ShapeError):
                if given and not given.fault:
                    runs.append(answers.numbers_in(given, self.key, asked.problem, asked.name))
        return np.array(runs) if len(runs) == RUNS and np.ptp(runs, axis=0).any() else None

    @cached_property
    def _reruns(self) -> list[Version]:
        if not (self.rerun and self.version.contents.is_random):
            return []
        return [self.rerun(salt) for salt in range(1, RUNS + 1)]

    def _unanswered(self, asked: Asked) -> Check:
        note = next(self._stopped(asked), None)
        if not note:
            taken = {f"{name}_{part}" for name, problem in self.key.problems.items() for part in problem.parts}
            others = {name.lower(): name for name in self._binders if name not in taken}
            if close := get_close_matches(asked.variable.lower(), others, 1, 0.85):
                remark = (
                    f"There is no {asked.variable}, but there is {others[close[0]]}. Did you mean {asked.variable}?"
                )
                self.marked.notes.append(remark)
                self.marked.doubts.append(remark)
            return self._result(asked, "missing", f"{asked.variable} is not answered.")
        if is_a_package(note.package):
            self.marked.awaits.append(note.package)
            self.marked.doubts.append(
                f"The package `{note.package}` is not installed here. The marks that need it wait."
            )
            return self._result(asked, "undecided", f"The package `{note.package}` is not installed here.")
        source = self.version.sources[note.source]
        message = f"The statement at {source.place(note.line)} was skipped, because {note.text.rstrip('.')}."
        self.marked.doubts.append(f"Marks in {asked.problem} were lost to this: {message}")
        return replace(self._result(asked, "error", message), where=Location(source.name, note.line))

    def _stopped(self, asked: Asked) -> Iterator[Note]:
        """The skipped statements that the variable needed. An absent package comes first, and then the earliest."""
        sources, notes = self.version.sources, [each for each in self.version.contents.notes if each.kind != "mended"]
        needed = (
            {(each.source.name, each.line) for each in program_of(tuple(sources)).needed([asked.variable])}
            if notes
            else set()
        )
        is_stopped = any((sources[note.source].name, note.line) in needed for note in notes)
        for note in sorted(notes, key=lambda note: not note.package):
            source = sources[note.source]
            lines = "\n".join(source.text.split("\n")[(note.first or note.line) - 1 : max(note.line, note.last)])
            # A library in R does not say which names it would have given.
            may_be_needed = is_stopped and note.package and "library" in lines
            if (
                (source.name, note.line) in needed
                or may_be_needed
                or asked.variable in LANGUAGES[source.language].defined(lines)
            ):
                yield note

    @cached_property
    def _binders(self) -> dict[str, Location]:
        binders = program_of(tuple(self.version.sources)).binders
        typed = {name: given.where for name, given in self.version.contents.values.items() if given.where}
        return {name: Location(each[-1].source.name, each[-1].line) for name, each in binders.items()} | typed

    def _blame(self, asked: Asked, heading: str, sentence: str) -> None:
        where, kind = self._binders.get(asked.variable), f"{asked.name}: {heading}"
        self.marked.mistakes.append(
            Mistake(asked.problem, asked.name, where, [asked.name], sentence, kind, heading=kind)
        )

    def _result(
        self, asked: Asked, verdict: Verdict, message: str | None = None, value: PartValue | None = None
    ) -> Check:
        points = asked.part.points if verdict == "pass" else 0.0
        check = Check(asked.problem, asked.name, verdict, points, asked.part.points, automatic=points, value=value)
        if not message:
            return check
        return replace(check, message=message, blame=asked.name, where=self._binders.get(asked.variable))


def shown(values: Array) -> str:
    rounded = [float(f"{value:.5g}") for value in values]
    return vector(rounded) if len(values) > 1 else number(rounded[0])
