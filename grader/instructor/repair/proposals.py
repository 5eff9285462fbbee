"""The changes that are worth a full check for one mistake, the best first. None touches another part's code."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from grader.answer.parts import PRIOR, Part
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.mistakes.tracing import Tracing
from grader.instructor.repair import mutations, rules, statements, typed_formulas, whole_file
from grader.instructor.repair.changes import Change, Editor, Slip, changes_of
from grader.instructor.repair.rendering import Library
from grader.instructor.repair.screening import Screen, Tries
from grader.instructor.repair.symptoms import Symptom, Symptoms
from grader.instructor.repair.synthesis import predictive_by_marginal, rewritings
from grader.questions.predictive import PREDICTIVE
from grader.syntax.program import Piece

_SEARCHED = (Nature.NO_RESULT, Nature.RAISES, Nature.SHAPE, Nature.CONSTANT, Nature.VALUE)
_MAX_NODES = 500  # A larger piece of code is searched only for known slips.
_SHORT = 70  # A new formula that changes more characters than this is tried last,
_LONG = 170  # and one that is longer than this would teach nothing.


def proposals(tracing: Tracing, root: Root, tries: Tries) -> Iterator[Change]:
    check = tracing.check
    if typed_formulas.is_typed(tracing, root):
        yield from typed_formulas.proposals(tracing, root, tries)
    elif root.nature is Nature.SKIPPED:
        yield from whole_file.of_broken_line(check, root)
    elif root.nature is Nature.UNDEFINED:
        yield from whole_file.of_undefined_name(check, root)
    elif root.part == "domain":
        yield from whole_file.of_domain(check)
    elif root.part == "convention" and tracing.standard:
        yield from whole_file.of_convention(check, tracing.standard.check.convention)
    elif root.nature in _SEARCHED and tracing.standard:
        part = check.answer.parts[root.part]
        if not check.evidence:
            check = replace(check, evidence=tracing.standard.evidence, obstacle="few")
        if not check.answer.works_by("simulation", [part]):  # More draws would mend nothing.
            yield from _searched(Screen(Symptoms(check), tries), part, root)


def _searched(screen: Screen, part: Part, root: Root) -> Iterator[Change]:
    """A change that leaves no symptom is proposed at once. The rest wait, in case a later round has a better one."""
    present = screen.symptoms.present if screen.check.has_prior else []
    own = [each for each in present if each.part is part and root.nature is not Nature.SHAPE]
    target: Symptom | None = next(iter(own or present), None)
    partial = []
    for changes in _rounds(screen, part, root):
        # Of changes that do equally well, one whose cause can be named teaches more.
        found = screen.survivors(changes, target, of_prior=part is PRIOR or not screen.check.has_prior)
        found = sorted(found, key=lambda pair: (pair[0], not pair[1].words))[:2]
        yield from (change for left, change in found if not left)
        partial += [(left, change) for left, change in found if left]
        if partial and own and not _shares_code(screen, part):
            break
    yield from (change for _, change in sorted(partial, key=lambda pair: pair[0]))


def _rounds(screen: Screen, part: Part, root: Root) -> Iterator[list[Change]]:
    """The likeliest edits come first, and a term that is only left out is better put in than written round."""
    answer, pieces = screen.check.answer, _pieces(screen, part)
    editors = [(Editor(piece), Library(screen.text.program, Editor(piece))) for piece in pieces]
    small = [pair for pair in editors if sum(1 for _ in pair[0].piece.node.walk()) < _MAX_NODES]

    def every(make: Callable[[Editor, Library], Iterable[Slip]], among: list[tuple[Editor, Library]]) -> list[Change]:
        return [change for editor, library in among for change in changes_of(editor, list(make(editor, library)))]

    of_lines = every(lambda editor, _: statements.slips(editor), editors)
    # We do not write a function that the student has not.
    if not answer.defines(part) or root.nature is Nature.NO_RESULT:
        yield of_lines
        return
    if part.name in answer.halts:  # Most small edits of a function that hangs would hang too.
        yield [change for change in of_lines if _removes_a_loop(change)]
        yield list(rewritings(screen, part, hangs=True))
        return
    yield [*every(rules.slips, editors), *of_lines, *every(lambda editor, _: mutations.removals(editor), editors)]
    yield every(lambda editor, _: mutations.exchanges(editor), small)
    yield every(lambda editor, _: statements.branches_always_taken(editor), editors)
    yield every(lambda editor, _: mutations.substitutions(editor), small)
    yield every(mutations.transformations, small)
    formulas = list(rewritings(screen, part, hangs=False))
    yield [change for change in formulas if change.size <= _SHORT]
    yield every(mutations.insertions, small)
    by_marginal = predictive_by_marginal(screen) if formulas and part is PREDICTIVE else ()
    yield [*(change for change in formulas if change.size > _SHORT and _length(change) <= _LONG), *by_marginal]


def _length(change: Change) -> int:
    return sum(len(span.text) for span in change.spans)


def _removes_a_loop(change: Change) -> bool:
    (start, end, new), nodes = change.spans[0], change.statement.node.walk()
    return not new and any(node.kind == "loop" and start <= node.start and node.end <= end for node in nodes)


def _shares_code(screen: Screen, part: Part) -> bool:
    """Whether another part with a symptom uses any of the code that may be at fault in this one."""
    others = [each.part for each in screen.symptoms.present if each.part is not part]
    return not set(_pieces(screen, part)).isdisjoint(screen.text.reach(*others))


def _pieces(screen: Screen, part: Part) -> list[Piece]:
    """The part's code and its helpers, but not the other parts that it calls."""
    text, own = screen.text, screen.text.own(part)
    others = {piece for other in screen.check.answer.parts.values() for piece in text.own(other) if piece not in own}
    pieces = [each for each in text.reach(part) if each not in others and each.node.kind != "class"]
    return pieces[::-1]  # Of two equal changes, the one to a helper is the likelier.
