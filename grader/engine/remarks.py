"""What a student is told about how their work was read, and why a person should look at it."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from grader.answer.parts import MARGINAL, PRIOR, Part
from grader.answer.readings import Argument, in_words
from grader.engine.mistakes.roots import Nature
from grader.engine.mistakes.tracing import Tracing
from grader.engine.verdicts import FamilyCheck
from grader.likelihood.models import Model
from grader.questions.interval import CREDIBLE_INTERVAL
from grader.runtime.session import Version
from grader.syntax.program import Statement
from grader.text import listing

# Students also give the parts these names.
_SYNONYMS = {"prior": ("pdf", "density", "g"), "update": ("posterior",), "tau": ("t",), "marginal": ("f", "predictive")}
_ADAPTED = {
    "law": "returns a distribution, so its density was taken",
    "record": "returns a record, whose fields were taken as the components of ρ",
}
_IMPRECISE = {
    r"float(32|16)": "single precision",
    r"\b3\.14": "π being typed as a decimal",
    r"\b2\.71": "e being typed as a decimal",
    r"\d[eE]-\d": "a small number that guards the ends of the range",
    r"\.\d{3}": "a constant being typed as a decimal",
}
_MAX_NOTES = 8
_DEFINITION = r"def {name}\b|\b{name}\s*(<-|=)\s*(function|lambda)"


def on_loading(version: Version) -> list[str]:
    notes = []
    for note in version.contents.notes:
        place = version.sources[note.source].place(note.line)
        notes.append(
            f"{note.text}, from {place}."
            if note.kind == "mended"
            else f"The statement at {place} was skipped: {note.text.rstrip('.')}."
        )
    return (
        notes
        if len(notes) <= _MAX_NOTES
        else [*notes[: _MAX_NOTES - 1], f"So were {len(notes) - _MAX_NOTES + 1} more."]
    )


def on_forms(check: FamilyCheck) -> Iterator[str]:
    answer, model = check.answer, check.answer.model
    grouped = [
        function.name for function in answer.functions.values() if not re.match(f"{model.name}[_ ]", function.name)
    ]
    if grouped:
        yield f"{listing(grouped)} {'was' if len(grouped) == 1 else 'were'} read as the answer for {model.name}."
    if check.evidence and check.evidence.layout.loose:
        yield (
            f"No intervals can say at which ρ {answer.name(PRIOR)} is a density, "
            f"so the ρ in {model.name.upper()}_DOMAIN at which it is none were skipped."
        )
    for name, function in answer.functions.items():
        part = answer.parts[name]
        usual = [*map(Argument, part.arguments), *(Argument("fixed", j) for j in range(len(model.known)))]
        if list(function.reading) != usual[: max(len(function.reading), len(part.arguments))]:
            yield f"{function.name} was read as taking ({in_words(function.reading, model)})."
        yield from (f"{function.name} {_ADAPTED[how]}." for how in function.adapted)
        if not function.log and f"{model.name}_log_{name}" in answer.version.contents.definitions:
            yield f"Both {function.name} and {model.name}_log_{name} are defined, and {function.name} counts."


def on_near_misses(check: FamilyCheck) -> Iterator[str]:
    task, family = check.task, check.answer.model.name
    for question in task.questions:
        off = check.findings[question.name].off
        if off > task.assignment.tolerance:
            parts = [part for part in (PRIOR, *question.parts) if part.name in check.answer.functions]
            causes = ["numerical integration"] if check.answer.works_by("integration", parts) else []
            causes += [cause for pattern, cause in _IMPRECISE.items() if re.search(pattern, task.text.text_of(parts))]
            size = (
                f"up to {off:.1e} of the true value"
                if off <= task.assignment.near_miss
                else "less than a near miss allows"
            )
            cause = next(iter(causes), "rounding or an approximation")
            yield f"{family} {question.name} passes as a near miss: it is off by {size}. The likely cause is {cause}."
    if overflowing := [name for name, finding in check.findings.items() if finding.overflows]:
        yield (
            f"{family} {listing(overflowing)}: your answer gives no number at some inputs so large that a plain "
            "formula overflows. That costs nothing, and working in logs would avoid it."
        )
    for part in simulating(check):
        yield f"{check.answer.name(part)} draws random numbers, so it was held only to its own sampling error."
    if check.has_fit and check.usable.clipped.any():
        yield (
            f"{check.answer.name(PRIOR)} passes as a near miss: "
            f"it seems to keep {check.answer.model.theta.symbol} away from the ends of its range."
        )


def simulating(check: FamilyCheck) -> list[Part]:
    parts = [check.answer.parts[name] for name in check.answer.functions]
    return [part for part in parts if check.answer.works_by("simulation", [part])]


def integrating(check: FamilyCheck) -> list[Part]:
    """The parts that integrate numerically in place of a closed form. An interval seldom has one."""
    parts = [check.answer.parts[name] for name in check.answer.functions if name != CREDIBLE_INTERVAL.name]
    return [part for part in parts if check.answer.works_by("integration", [part])]


def meant_for(check: FamilyCheck, part: Part) -> str | None:
    """A function of the student's whose name comes close to that of a part which is not there."""
    model, assignment = check.answer.model, check.task.assignment
    every = {
        f"{m.name}_{ending}": (m, each)
        for m in assignment.models
        for each in assignment.parts(m)
        for ending in each.endings
    }
    wanted = every | {
        f"{model.name}_{word}": (model, part)
        for word in _SYNONYMS.get(part.name, ())
        if f"{model.name}_{word}" not in every
    }
    squashed = {_squash(name): owner for name, owner in wanted.items()}
    contents = check.answer.version.contents
    helpers = {name for statement in check.task.text.program.needed(contents.definitions) for name in statement.binds}
    for name in contents.names:
        if name not in every and name not in helpers and not name.isupper():
            words = re.split("[_.]", name.lower())
            close = get_close_matches(_squash(name), squashed, 1, 0.8) or get_close_matches(
                "".join(words[::-1]), squashed, 1, 0.8
            )
            other_prefix = words[-1] == part.name and len(words) > 1 and _abbreviates(words[0], model)
            if (close and squashed[close[0]] == (model, part)) or (not close and other_prefix) or name == part.name:
                return name
    return None


def _abbreviates(word: str, model: Model) -> bool:
    """This is so of nb and negbinom, for the Negative Binomial."""
    return bool(word and re.match(".*".join(map(re.escape, word)), model.title.lower()))


def _squash(name: str) -> str:
    return name.lower().replace("_", "")


def missing_parts(check: FamilyCheck) -> list[Part]:
    """The functions for want of which a check is lost."""
    failures = [check.findings[name].failure for name in check.lost]
    parts = [failure.part for failure in failures if failure and failure.kind == "unanswered"]
    if "marginal" in check.lost and check.findings["marginal"].verdict == "missing":
        parts += [
            part
            for part in check.task.assignment.known_questions["marginal"].parts[:4]
            if not check.answer.defines(part)
        ]
    return [part for part in dict.fromkeys(parts) if part is not MARGINAL or check.answer.defines(PRIOR)]


def doubts(tracing: Tracing, earned: float, prose: str) -> Iterator[str]:
    """Why a person should look at a family that lost marks. No mark is lost in silence to anything but a mistake."""
    check = tracing.check
    answer, family = check.answer, check.answer.model.name
    failures = {name: failure for name in check.lost if (failure := check.findings[name].failure)}
    if undecided := [name for name in check.lost if check.findings[name].verdict == "undecided"]:
        why = failures[undecided[0]].message if undecided[0] in failures else "The grader cannot trust its own numbers."
        yield f"{family} is undecided ({', '.join(undecided)}). {why}"
    for failure in failures.values():
        if failure.fault and failure.fault.kind in ("endless", "greedy"):
            yield f"Marks were lost to a limit: {failure.message}"
        elif failure.fault and (failure.fault.kind == "unreadable" or answer.is_typed):
            yield failure.message
        elif failure.kind == "unanswered" and failure.part.name in answer.blank:
            yield f"Marks were lost because {answer.name(failure.part)} has work in it, but returns nothing."
    for root in tracing.mistakes:
        if root.nature is Nature.ABSENT_PACKAGE:
            yield f"{root.sentence} The marks that need it wait."
        elif root.nature is Nature.SKIPPED:
            yield f"Marks in {family} were lost to this: {root.sentence}"
    yield from _other_answers(check, prose)
    waits = any(root.nature is Nature.ABSENT_PACKAGE for root in tracing.mistakes)
    if not earned and not undecided and not waits and any(map(answer.definition, answer.parts.values())):
        why = next((failure.message for failure in failures.values()), "")
        yield f"{family} scores 0, though work was handed in for it. {why}".strip()


def _other_answers(check: FamilyCheck, prose: str) -> Iterator[str]:
    answer, program = check.answer, check.task.text.program
    lost = [each for each in check.task.questions if each.name in check.lost]
    parts = dict.fromkeys([PRIOR, *(part for question in lost for part in question.parts)])
    names = {f"{answer.model.name}_{ending}": part for part in parts for ending in part.endings}
    for name, part in names.items():
        written = {" ".join(each.text.split()): each for each in program.binders.get(name, []) if each.function}
        drafts = [text for text in written if not re.search(r"NotImplementedError\S*$|not answered", text)]
        if len(drafts) > 1 or (drafts and len(written) > 1 and not answer.defines(part)):
            yield f"{name} is defined at {_places(list(written.values()))}. The last was graded."
    # An export may have turned a whole cell into comments.
    comments = "\n".join(line for each in program.sources for line in re.findall(r"(?m)^#.*", each.text))
    unrun = [
        name
        for name, part in names.items()
        if re.search(_DEFINITION.format(name=name), prose if answer.definition(part) else f"{prose}\n{comments}")
    ]
    if unrun:
        yield f"There is code for {listing(unrun)} where it is not run: in text, a comment or an earlier attempt."


def _places(statements: Sequence[Statement]) -> str:
    return " and at ".join(each.source.place(each.line) for each in statements[:3])
