"""Makes the question for a function that returns numbers about the posterior, given a way to find the true ones."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeAlias

import numpy as np
from msgspec.structs import replace

from grader.answer.parts import Part
from grader.bayes.study import Study
from grader.likelihood.models import Model
from grader.numerics.rows import Array
from grader.questions.comparing import compare
from grader.questions.counterexample import Counterexample, finite, inputs_of
from grader.questions.posterior_laws import posterior_spread
from grader.questions.question import Evidence, Failure, Outcome, Question, Step, raised_failure
from grader.questions.replay import Replay
from grader.questions.rounding import rounding_error
from grader.questions.simulation import TOO_FEW_DRAWS, estimate
from grader.text import number, plural

# This gives a row of numbers for each case, and their absolute error. A row is NaN where there is no truth.
Truth: TypeAlias = Callable[[Evidence, Study], tuple[Array, Array]]
Steps: TypeAlias = Callable[[Counterexample, Model], Iterator[Step]]
_ROUNDING = 1e-9  # A truth of 0 is known only this well.


def numbers_question(name: str, part: Part, what: str, truth: Truth, steps: Steps, points: float = 0.0) -> Question:
    """`what` names the truth in a sentence, as "the posterior mean" does."""
    return Question(
        name=name,
        statement=f"you return {what}",
        parts=(part,),
        claim=partial(_claim, part, what, truth),
        quantity=name,
        replay=partial(_replay, part),
        steps=steps,
        samples=True,
        points=points,
    )


def _claim(part: Part, what: str, truth: Truth, evidence: Evidence, study: Study) -> Outcome:
    answer, name = evidence.answer, evidence.answer.name(part)
    got, (true, error) = estimate(answer, part, study.cases), truth(evidence, study)
    exists, fits = np.all(np.isfinite(true), axis=1), got.numbers.shape == true.shape
    numbers = got.numbers if fits else np.full(true.shape, np.nan)
    right, wrong, off = compare(numbers, true, error, evidence.tolerance, _ROUNDING + (got.margin(true) if fits else 0))
    if rounding := rounding_error(evidence, part, (numbers - true)[wrong]):
        right, wrong, off = compare(numbers, true, error, evidence.tolerance, rounding + got.margin(true))
    noisy = got.too_noisy(partial(posterior_spread, evidence.bayes, study))

    def explain(row: int) -> Failure:
        case, j = study.cases[[row]], int(wrong[row].argmax())
        if got.values.faults[row]:
            return raised_failure(answer, got.values.faults[row], case)
        example = inputs_of(answer.model, case, "data")
        if not fits:
            count = plural(got.numbers.shape[1], "number")
            return Failure(part, f"{name} gives {count} in place of {true.shape[1]}.", example)
        if not wrong[row].any():
            return Failure(part, f"{name} {TOO_FEW_DRAWS}.", example)
        value, expected = finite([numbers[row, j], true[row, j]])
        component = j if true.shape[1] > 1 else None
        example = replace(example, got=value, expected=expected, component=component)
        where = "" if component is None else f" for component {j + 1}"
        return Failure(part, f"{name} gives {number(value)}{where}, which is not {what}.", example)

    no_number = (~np.all(np.isfinite(numbers), axis=1) | ~np.any(numbers, axis=1)) & (fits | got.values.raised)
    is_wrong, worst = (np.any(wrong, axis=1) | noisy) & exists, off.max(axis=1) * (not got.is_simulated)
    return Outcome(np.all(right, axis=1) & ~noisy, is_wrong, explain, worst, no_number=no_number)


def _replay(part: Part, replay: Replay, example: Counterexample) -> list[str]:
    call = replay.call(part, data=replay.sample(example.x))
    return [call if example.component is None else replay.component(replay.numbers(call), example.component)]
