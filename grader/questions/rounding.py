"""A result that is rounded to four or more decimals is a near miss, by whatever means it was rounded."""

import numpy as np

from grader.answer.parts import Part
from grader.cases.pool import ordinary, placed
from grader.numerics.rows import Array
from grader.questions.question import Evidence

FEWEST_DECIMALS = 4
_MOST_DECIMALS = 7  # Any finer rounding is within a near miss as it is.
_PROBES = 24


def decimals_of(evidence: Evidence, part: Part) -> int | None:
    """To how many decimals the function rounds its result, if it does. Its values on ordinary cases show that."""
    model, layout = evidence.model, evidence.layout
    cases = ordinary(model, _PROBES, len(layout), "data" in part.arguments)
    values = evidence.answer.evaluate(part, placed(cases, layout, model, evidence.bayes.convention))
    numbers = values.plain if part.is_number else values.numbers
    numbers = numbers[np.isfinite(numbers)]
    if len(np.unique(numbers)) < _PROBES / 4:
        return None
    return next((d for d in range(_MOST_DECIMALS + 1) if np.allclose(numbers, numbers.round(d), 0, 1e-11)), None)


def rounding_error(evidence: Evidence, part: Part, gaps: Array | float = 0.0) -> float:
    """How far rounding may move the function's value. It is looked for only if it could account for a gap."""
    if not evidence.tolerance.near or not (np.abs(gaps) <= 10.0**-FEWEST_DECIMALS).any():
        return 0.0
    decimals = decimals_of(evidence, part)
    return 10.0**-decimals if decimals and decimals >= FEWEST_DECIMALS else 0.0
