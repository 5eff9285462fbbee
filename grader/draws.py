"""Hypothesis draws once a run. The draws know nothing of any student's ρ, so the whole class meets the same ones."""

import tempfile
import warnings
from functools import partial

from grader.assignment import Assignment
from grader.edition import IS_KIT
from grader.model import Model, Quantity
from grader.results import Draws, Results

COMPONENTS = 3  # of ρ in one draw; a longer ρ borrows from other draws
OBSERVATIONS = 3


def begin(assignment: Assignment, seed: int | None = None, earlier: Results | None = None) -> Results:
    """A run with its draws, and no students yet.

    Under an earlier run's seed its draws are kept, since a seed means something else to another Hypothesis.
    """
    seed = seed if seed is not None else earlier.seed if earlier else 0
    stored = earlier.draws if earlier and (earlier.seed, earlier.assignment.cases) == (seed, assignment.cases) else {}
    draws = {model.name: stored.get(model.name) or draw(model, assignment.cases, seed) for model in assignment.models}
    return Results(seed=seed, assignment=assignment, students=[], draws=draws)


def draw(model: Model, count: int, seed: int) -> Draws:
    import hypothesis  # slow to import, and not needed where draws are stored
    from hypothesis import configuration, strategies

    # Hypothesis mixes in constants that it finds in whichever modules are loaded, but no integers below 100.
    # Building every value from two such integers makes the draws depend on the seed alone.
    level = strategies.integers(0, 99)

    def values(quantity: Quantity, size: int, signed: bool = False) -> strategies.SearchStrategy[tuple[float, ...]]:
        return strategies.tuples(*[strategies.tuples(level, level).map(partial(_value, quantity, signed))] * size)

    rows: list[tuple[tuple[float, ...], ...]] = []

    @hypothesis.seed(f"{'self-test' if IS_KIT else 'grading'} {model.name} {seed}")
    @hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=count,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    @hypothesis.given(
        strategies.tuples(
            values(model.rho, COMPONENTS, signed=True),
            values(model.fixed, 1) if model.fixed else strategies.just((0.0,)),
            values(model.x, OBSERVATIONS),
        )
    )
    def collect(row: tuple[tuple[float, ...], ...]) -> None:
        rows.append(row)

    with tempfile.TemporaryDirectory() as home, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        configuration.set_hypothesis_home_dir(home)  # or it leaves a folder in the user's directory
        try:
            collect()
        finally:
            configuration.set_hypothesis_home_dir(None)
    rho, fixed, x = zip(*rows, strict=True)
    return Draws([list(row) for row in rho], [row[0] for row in fixed], [list(row) for row in x])


def _value(quantity: Quantity, signed: bool, levels: tuple[int, int]) -> float:
    """One level says how far along the range, and the other on what scale, whether whole, and of what sign."""
    level, style = levels
    low, high, share = quantity.low, quantity.high, (level + style / 100) / 100
    value = low * (high / low) ** share if low > 0 and style % 5 < 3 else low + (high - low) * share
    whole = quantity.whole or (style % 3 == 0 and low <= round(value) <= high)
    return float(round(value, 0 if whole else 3)) * (-1 if signed and style % 2 else 1)
