"""Hypothesis draws once a run. The draws know nothing of any student's ρ, so the whole class meets the same ones."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from grader.assignment import Assignment
from grader.edition import IS_KIT, PACKAGE
from grader.errors import GraderError
from grader.model import Model, Quantity
from grader.results import Draws, Results

COMPONENTS = 3  # of ρ in one draw; a longer ρ borrows from other draws
OBSERVATIONS = 3
_BLOCK = 2 * (COMPONENTS + 1 + OBSERVATIONS)  # two bytes for each number


def begin(assignment: Assignment, seed: int | None = None, earlier: Results | None = None) -> Results:
    """A run with its draws, and no students yet."""
    with drawing(assignment, seed, earlier) as drawn:
        return drawn()


@contextmanager
def drawing(
    assignment: Assignment, seed: int | None, earlier: Results | None = None
) -> Iterator[Callable[[], Results]]:
    """`begin`, in the background. It gives a function that waits for the run.

    Under an earlier run's seed its draws are kept, since a seed means something else to another Hypothesis.
    """
    seed = seed if seed is not None else earlier.seed if earlier else 0
    stored = earlier.draws if earlier and (earlier.seed, earlier.assignment.cases) == (seed, assignment.cases) else {}

    def run(blocks: list[bytes]) -> Results:
        draws = {model.name: stored.get(model.name) or _decoded(model, blocks) for model in assignment.models}
        return Results(seed=seed, assignment=assignment, students=[], draws=draws)

    if all(model.name in stored for model in assignment.models):
        yield lambda: run([])
        return
    arguments = f"{'self-test' if IS_KIT else 'grading'} {seed}", str(assignment.cases), str(_BLOCK)
    command = sys.executable, str(PACKAGE / "hypothesize.py"), *arguments
    with tempfile.TemporaryDirectory(prefix="grader-") as home:
        environment = os.environ | {"HYPOTHESIS_STORAGE_DIRECTORY": home, "HYPOTHESIS_NO_PLUGINS": "1"}
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:

            def wait() -> Results:
                blocks, complaint = process.communicate()
                if process.returncode:
                    raise GraderError(f"Hypothesis could not draw: {complaint.decode(errors='replace')[-300:]}")
                return run([bytes.fromhex(block) for block in blocks.decode().split()])

            try:
                yield wait
            finally:
                process.kill()


def _decoded(model: Model, blocks: list[bytes]) -> Draws:
    draws = Draws([], [], [])
    for block in blocks:
        pairs = zip(block[::2], block[1::2], strict=True)
        draws.rho.append([_value(model.rho, *next(pairs), signed=True) for _ in range(COMPONENTS)])
        draws.x.append([_value(model.x, *next(pairs)) for _ in range(OBSERVATIONS)])
        draws.fixed.append(_value(model.fixed, *next(pairs)) if model.fixed else 0.0)
    return draws


def _value(quantity: Quantity, level: int, style: int, signed: bool = False) -> float:
    """One byte says how far along the range, and the other on what scale, whether whole, and of what sign."""
    low, high, share = quantity.low, quantity.high, (level + style / 256) / 256
    value = low * (high / low) ** share if low > 0 and style % 5 < 3 else low + (high - low) * share
    whole = quantity.whole or (style % 3 == 0 and low <= round(value) <= high)
    return float(round(value, 0 if whole else 3)) * (-1 if signed and style % 2 else 1)
