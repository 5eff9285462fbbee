"""Mends one mistake, runs the mended code, and goes on until the family earns full marks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice

from grader.engine.choice import Examiner
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.mistakes.tracing import Tracing, trace
from grader.engine.verdicts import FamilyCheck
from grader.instructor.repair.changes import Change
from grader.instructor.repair.joining import spoils_another
from grader.instructor.repair.proposals import proposals
from grader.instructor.repair.screening import Tries
from grader.runtime.session import StoppedError, Version
from grader.source import Source

_MAX_STEPS = 5
_MAX_PROOFS = 8  # So many changes are checked in full for one mistake.
_MAX_LOADS = 60  # So many are loaded, to see whether they parse.


@dataclass(frozen=True)
class Step:
    root: Root
    change: Change
    before: Tracing
    after: Tracing
    sources: Sequence[Source]  # These are as they stand after it.


def steps(examiner: Examiner, tracing: Tracing, original: Sequence[Source]) -> list[Step]:
    """Each is proved on cases that the search has not seen, and that reach far beyond the drawn ranges."""
    prover = replace(examiner, pools={name: pool.fresh for name, pool in examiner.pools.items()}, far_out=True)
    done, hopeless, tries = list[Step](), set[Root](), Tries()
    while len(done) < _MAX_STEPS and (root := next((each for each in tracing.mistakes if each not in hopeless), None)):
        sources = done[-1].sources if done else original
        tried = islice(_tried(prover, tracing, root, sources, tries), _MAX_PROOFS)
        for step in _cleanest_first(tried) if root.nature in (Nature.SKIPPED, Nature.UNDEFINED) else tried:
            if _is_progress(step) and not spoils_another(
                examiner, tracing.check.answer.model.name, original, step.sources
            ):
                done.append(step)
                tracing = step.after
                break
        else:
            hopeless.add(root)
    return done


def _tried(prover: Examiner, tracing: Tracing, root: Root, sources: Sequence[Source], tries: Tries) -> Iterator[Step]:
    check = tracing.check
    for change in islice(proposals(tracing, root, tries), _MAX_LOADS):
        changed = change.applied(sources)
        with suppress(StoppedError):
            skipped = _skipped(prover.version(prover.first_view(changed).sources))
            if skipped <= _skipped(check.answer.version) - (root.nature is Nature.SKIPPED):
                after = prover.examine(check.answer.model, changed, check.convention)
                yield Step(root, change, tracing, _traced(after.check, check), changed)


def _cleanest_first(tried: Iterator[Step]) -> Iterator[Step]:
    """Many edits make a damaged line run. One after which another mistake shows is likely to have made that mistake."""
    doubtful = []
    for step in tried:
        if step.after.mistakes.keys() <= step.before.mistakes.keys():
            yield step
        else:
            doubtful.append(step)
    yield from sorted(doubtful, key=lambda step: sum(root.nature.stops for root in step.after.mistakes))


def _skipped(version: Version) -> int:
    return sum(note.kind not in ("mended", "abandoned") for note in version.contents.notes)


def _traced(after: FamilyCheck, before: FamilyCheck) -> Tracing:
    """A change that loses a check is no fix, and is not worth tracing."""
    return Tracing(after, {}) if set(after.lost) - set(before.lost) else trace(after)


def _is_progress(step: Step) -> bool:
    """The mistake is gone. One that was copied into another function, or that it hid, may show in its place."""
    before, after = step.before, step.after
    if set(after.check.lost) - set(after.roots) or not after.conjugate:
        return False
    # A change that only trades one mistake in a function for another has mended nothing. A second typo may show.
    new = [root for root in after.mistakes if root not in before.mistakes and root.part == step.root.part]
    return step.root not in after.mistakes and all(root.nature is Nature.UNDEFINED for root in new)
