"""Puts each traced mistake into words, and gives it the edits that mend it if any are found."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from grader.answer.functions import HaltedError, UnansweredError
from grader.engine.choice import Examiner
from grader.engine.family import Advice, plain_mistake
from grader.engine.mistakes.roots import Root
from grader.engine.mistakes.tracing import Tracing
from grader.instructor.diagnosis.kinds import kind_of
from grader.instructor.diagnosis.wording import exact_words, general_words, purpose_of
from grader.instructor.diagnosis.words import Words
from grader.instructor.repair import typed_formulas
from grader.instructor.repair.changes import line_edits, original_line
from grader.instructor.repair.loop import Step, steps
from grader.laws.law import LawError
from grader.results import Edit, Mistake, digest
from grader.source import Location, Source

_T = TypeVar("_T")
_SHORT_EDIT = 32


def advise(examiner: Examiner, tracing: Tracing, sources: Sequence[Source]) -> Advice:
    done = steps(examiner, tracing, sources) if examiner.can_reload else []
    checks = {root: list(names) for root, names in tracing.mistakes.items()}
    owners: list[Root] = []
    hidden: dict[Root, Tracing] = {}
    for step in done:
        owner = _owner(step, checks, owners)
        if owner not in checks:  # It showed only once another was mended, and so has no bearing on the mark.
            hidden[owner] = step.before
        for other in _mended_along(step):
            if other in checks and owner in checks:
                checks[owner] = list(dict.fromkeys([*checks[owner], *checks.pop(other)]))
        owners.append(owner)
    mistakes = []
    for root, found_in in [*((root, tracing) for root in checks), *hidden.items()]:
        own = [index for index, owner in enumerate(owners) if owner == root]
        mistake = _described(found_in, root, done[own[0]] if own else None)
        edits = [edit for index in own for edit in _edits(done, index, sources, root.part)]
        where = _place(done, own[0], sources) if own and not root.where else mistake.where
        if own and typed_formulas.is_typed(first := done[own[0]].before, done[own[0]].root):
            mistake = replace(mistake, marked=typed_formulas.marked(first, done[own[0]].root, done[own[0]].change))
        mistakes.append(replace(mistake, checks=checks.get(root, mistake.checks), edits=edits, where=where))
    is_mended = bool(done) and not done[-1].after.check.lost
    return Advice(mistakes, list(checks.values()), _whole_fix(sources, done[-1].sources, mistakes) if is_mended else [])


def _owner(step: Step, traced: dict[Root, list[str]], earlier: list[Root]) -> Root:
    """A wrong formula that was copied into a second function is one mistake, with an edit in each."""
    lost = set(step.before.mistakes[step.root])
    if step.root in traced:
        return step.root
    copied = (root for root in reversed(earlier) if not root.nature.stops and lost <= set(traced.get(root, ())))
    return next(copied, step.root)


def _mended_along(step: Step) -> list[Root]:
    """The other mistakes that turn out to be this one: a slip in code that their parts share."""
    check = step.before.check
    parts, text = check.answer.parts, check.task.text
    gone = [root for root in step.before.mistakes if root != step.root and root not in step.after.mistakes]
    reached = {root: text.reach(parts[root.part]) for root in gone if root.part in parts}
    mended = parts.get(step.root.part)
    return [
        root
        for root, pieces in reached.items()
        if any(each.statement is step.change.statement for each in pieces)
        or (mended and check.answer.is_typed and check.answer.calls(parts[root.part], mended))
    ]


def _described(tracing: Tracing, root: Root, step: Step | None) -> Mistake:
    answer = tracing.check.answer
    exact, named = _if_possible(lambda: exact_words(tracing, root)), step and step.change.words
    words = exact or _if_possible(lambda: general_words(tracing, root)) or Words(f"a wrong {root.part}", "")
    is_exact = bool(exact and exact.is_exact)
    if named:
        words = named if named.heading and not is_exact else words._replace(sentence=named.sentence)
    elif step and not is_exact and (edit := _edit_in_words(step)):
        opening = exact.sentence if exact else f"{purpose_of(answer.parts[root.part])}."
        words = words._replace(sentence=f"{opening} {edit}")
    name = answer.name(answer.parts[root.part]) if root.part in answer.parts else ""
    kind = _if_possible(lambda: kind_of(tracing, root)) or digest(answer.version.sources, root.part)[:10]
    return replace(
        plain_mistake(tracing, root), sentence=words.sentence.replace("{name}", name), kind=kind, heading=words.heading
    )


def _if_possible(work: Callable[[], _T]) -> _T | None:
    """A function may raise or hang on the cases that its description is worked out from. The mark stands without."""
    with suppress(UnansweredError, HaltedError, ArithmeticError, LookupError, ValueError, LawError):
        return work()
    return None


def _edit_in_words(step: Step) -> str | None:
    (span, *others), text = step.change.spans, step.change.statement.source.text
    old, new = (" ".join(each.split()) for each in (text[span.start : span.end], span.text))
    if others or max(len(old), len(new)) > _SHORT_EDIT or not old:
        return None
    return f"`{old}` in {{name}} should be `{new}`." if new else f"`{old}` in {{name}} should go."


def _before(done: Sequence[Step], index: int, original: Sequence[Source]) -> Sequence[Source]:
    return done[index - 1].sources if index else original


def _edits(done: Sequence[Step], index: int, original: Sequence[Source], part: str) -> list[Edit]:
    """The step's edits, at the lines that they have in the file as it was handed in."""
    before = _before(done, index, original)
    earlier, family = line_edits(original, before, "", ""), done[index].before.check.answer.model.name
    edits = line_edits(before, done[index].sources, part, family)
    return [replace(edit, line=original_line(earlier, edit.file, edit.line)) for edit in edits]


def _place(done: Sequence[Step], index: int, original: Sequence[Source]) -> Location:
    change, earlier = done[index].change, line_edits(original, _before(done, index, original), "", "")
    return Location(change.statement.source.name, original_line(earlier, change.statement.source.name, change.line))


def _whole_fix(original: Sequence[Source], mended: Sequence[Source], mistakes: Sequence[Mistake]) -> list[Edit]:
    """Two mistakes may share a line, so the edits are taken from the first text to the last."""
    shown = [edit for mistake in mistakes for edit in mistake.edits]
    return [
        replace(edit, part=min(shown, key=lambda each: (each.file != edit.file, abs(each.line - edit.line))).part)
        for edit in line_edits(original, mended, "", shown[0].family)
    ]
