"""Each cause of lost marks once, the dearest first, with the cases that show it."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from grader.assignment import Assignment
from grader.languages import LANGUAGES, Language
from grader.likelihood.models import Model
from grader.questions.counterexample import Counterexample, described, shown
from grader.questions.question import Question, Step
from grader.results import Check, FamilyResult, Mistake, Student
from grader.source import Location
from grader.text import latex, listing, number, plural


@dataclass(frozen=True)
class Example:
    """One case at which a check fails."""

    check: Check
    case: Counterexample
    cause: "Cause"

    @property
    def question(self) -> Question:
        return self.cause.assignment.known_questions[self.check.check]

    @property
    def title(self) -> str:
        return f"A case where {f'your {self.case.call}' if self.case.call else self.check.check} fails"

    @property
    def comparison(self) -> str:
        """The inputs in a line, with what came out."""
        case, model = self.case, self.cause.model
        line, what = f"At {described(case, model)}", case.call or self.question.quantity
        if case.theta and not case.call:
            what += f" at {model.theta.symbol} = {listing(map(shown, case.theta))}"
        if case.got is None:
            return f"{line}."
        should = "" if case.expected is None else f", and it should be {number(case.expected)}"
        return f"{line}, your {what} is {number(case.got)}{should}."

    @property
    def steps(self) -> list[Step]:
        """A number that the level of feedback withholds is absent from the case, and its step goes with it."""
        case, model = self.case, self.cause.model
        steps: list[Step] = [(f"Take {described(case, model)}.", "")]
        if not case.call and (case.got is not None or case.updated):
            with suppress(Exception):  # An instructor's own question may fail here, and the message still says it.
                steps += self.question.steps(case, model)
        if case.call or case.got is None or case.expected is None or len(steps) == 1:
            steps.append((self.check.message or "", ""))
        if case.got is not None and not any(
            number(case.got) in words or latex(case.got) in formula for words, formula in steps
        ):
            steps.append((self.comparison, ""))  # The replay prints this number.
        return steps

    @property
    def replay(self) -> str | None:
        """Code that shows the fault, when it is run after the student's own."""
        cause, case = self.cause, self.case
        functions = cause.family.functions if cause.family else {}
        if not cause.language.replay or any(" " in function.name for function in functions.values()):
            return None  # A formula cannot be run by hand.
        replay = cause.language.replay(cause.model, functions)
        parts = {part.name: part for part in cause.assignment.parts(cause.model)}
        with suppress(Exception):
            if case.call or not self.question.replay:
                return replay.script(case, replay.direct(parts[case.call or self.question.parts[0].name], case))
            return replay.script(case, self.question.replay(replay, case))
        return None


@dataclass(frozen=True)
class Cause:
    """Checks that were lost together. Several mistakes are one cause if they share a check."""

    checks: list[Check]
    mistakes: list[Mistake]
    family: FamilyResult | None  # A problem has none.
    assignment: Assignment
    language: Language

    @property
    def model(self) -> Model:
        return self.assignment.model(self.checks[0].family)

    @property
    def lost(self) -> float:
        return sum(check.max_points - check.points for check in self.checks)

    @property
    def lead(self) -> Check:
        """The check that shows the cause best."""
        return max(self.checks, key=lambda check: check.max_points - check.automatic)

    @property
    def title(self) -> str:
        return f"{self.assignment.sections[self.checks[0].family]}: {listing(check.check for check in self.checks)}"

    @property
    def explained(self) -> list[Mistake]:
        return [mistake for mistake in self.mistakes if mistake.sentence]

    @property
    def headline(self) -> str:
        if self.explained:
            return self.explained[0].sentence
        return self.lead.diagnosis or self.lead.message or "This does not hold."

    @property
    def where(self) -> Location | None:
        return self.mistakes[0].where if self.mistakes else self.lead.where

    @property
    def hint(self) -> str | None:
        return None if self.explained or self.lead.diagnosis else self.lead.hint

    @property
    def credit(self) -> str | None:
        kept = [
            f"{c.check} keeps {c.automatic:g} of its {plural(c.max_points, 'point')}"
            for c in self.checks
            if c.automatic and c.points == c.automatic
        ]
        return (
            f"A mistake is charged once, so {listing(kept)}."
            if kept and (not self.family or self.family.conjugate)
            else None
        )

    @property
    def examples(self) -> list[Example]:
        """A fault that fails several checks in the same way is shown once, and the lead's case comes first."""
        found: dict[str | None, Example] = {}
        for check in self.checks:
            if check.counterexample:
                found.setdefault(check.message, Example(check, check.counterexample, self))
        return sorted(found.values(), key=lambda example: example.check.message != self.lead.message)


def causes(student: Student, assignment: Assignment) -> list[Cause]:
    if student.problem and not student.mistakes and all(check.verdict == "missing" for check in student.checks):
        return []  # The problem says it all.
    language = LANGUAGES[student.sources[0].language if student.sources else "python"]
    found = []
    for section in assignment.sections:
        family = next((each for each in student.families if each.name == section), None)
        failed = [c for c in student.checks if c.family == section and c.verdict != "pass" and c.message]
        mistakes = [mistake for mistake in student.mistakes if mistake.family == section]
        for checks in _linked(failed, mistakes):
            own = [mistake for mistake in mistakes if any(check.check in mistake.checks for check in checks)]
            found.append(Cause(checks, own, family, assignment, language))
    # A student knows what they have not begun, so a fault in what they have written comes first.
    return sorted(found, key=lambda cause: (all(check.verdict == "missing" for check in cause.checks), -cause.lost))


def _linked(checks: list[Check], mistakes: list[Mistake]) -> Iterator[list[Check]]:
    def together(one: Check, other: Check) -> bool:
        if any(one.check in mistake.checks and other.check in mistake.checks for mistake in mistakes):
            return True
        return one.message == other.message or (not mistakes and one.shared_cause and other.shared_cause)

    left = list(checks)
    while left:
        group = [left.pop(0)]
        for member in group:
            group += [check for check in left if together(member, check)]
            left = [check for check in left if check not in group]
        yield sorted(group, key=checks.index)


def convention_note(family: FamilyResult, assignment: Assignment) -> str | None:
    """Which convention the answer was graded under, and why."""
    model = assignment.model(family.name)
    if len(model.conventions) == 1 or not family.functions:
        return None
    why = "as you declared" if family.declared else "the convention that gives you most"
    if len(assignment.allowed(model)) == 1:
        why = "as the assignment asks"
    return f"Graded as “{family.convention}”, {why}: {model.convention(family.convention).meaning}."


def score(student: Student) -> str:
    return "not yet marked" if student.score is None else f"{student.score:g} / {student.max_score:g}"
