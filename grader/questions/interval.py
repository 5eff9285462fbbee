"""A credible interval holds the stated share of the posterior. The assignment may ask for a kind of interval."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from grader.answer.parts import Part
from grader.bayes.study import Study
from grader.laws.sampling_error import STANDARD_ERRORS
from grader.likelihood.models import Model
from grader.numerics.rows import Array
from grader.questions.counterexample import Counterexample, finite, inputs_of
from grader.questions.posterior_laws import posterior_spread
from grader.questions.question import Evidence, Failure, Outcome, Question, Step, raised_failure
from grader.questions.replay import Replay
from grader.questions.rounding import rounding_error
from grader.questions.simulation import TOO_FEW_DRAWS, estimate
from grader.text import latex, number, vector

CREDIBLE_INTERVAL = Part(
    "credible_interval",
    ("rho", "data", "level"),
    "pair",
    "(low, high), between which {theta} lies with that posterior probability.",
    "Name the posterior at these inputs, and work out how much of it lies below each of your two ends.",
)
_FAULTS = {
    "any": "does not have two sides: each end must lie in the range, and leave some mass beyond it",
    "equal tails": "not equal tails",
    "highest density": "not highest density",
}
_RESOLUTION = 1e-9
_LEVEL_DENSITIES = 0.02  # A search for the shortest interval leaves the log densities at its ends this close.


def claim(evidence: Evidence, study: Study) -> Outcome:
    answer, tolerance, level = evidence.answer, evidence.tolerance, study.cases.level
    got = estimate(answer, CREDIBLE_INTERVAL, study.cases)
    is_interval = got.numbers[:, 0] < got.numbers[:, 1]
    ends = np.where(is_interval[:, None], got.numbers, study.theta[:, :1, 0])
    below, error = _masses_below(evidence, study, ends)
    gaps, allowed = _gaps(below, level, evidence), tolerance.relative * level
    if (off := is_interval & (gaps > allowed)).any():
        noise = STANDARD_ERRORS * got.error[off] + rounding_error(evidence, CREDIBLE_INTERVAL)
        allowed[off] += _slack(evidence, study[off], ends[off], below[off], noise)
    error = error.sum(axis=1) + study.error
    noisy = got.too_noisy(partial(posterior_spread, evidence.bayes, study))
    uneven = _is_misplaced(evidence, study, ends, below, got.error) | noisy
    right = is_interval & (gaps <= allowed) & (error <= allowed) & ~uneven
    wrong = ~is_interval | (gaps > allowed + 10 * error) | uneven

    def explain(row: int) -> Failure:
        case, name = study.cases[[row]], answer.name(CREDIBLE_INTERVAL)
        if got.values.faults[row]:
            return raised_failure(answer, got.values.faults[row], case)
        example = replace(inputs_of(answer.model, case, "data", "level"), updated=finite(got.numbers[row]))
        gives, mass = f"{name} gives {vector(got.numbers[row])}", float(below[row, 1] - below[row, 0])
        if not is_interval[row]:
            return Failure(CREDIBLE_INTERVAL, f"{gives}, which is no interval (low, high).", example)
        if noisy[row]:
            return Failure(CREDIBLE_INTERVAL, f"{name} {TOO_FEW_DRAWS}.", example)
        if abs(mass - level[row]) <= allowed[row]:
            return Failure(
                CREDIBLE_INTERVAL, f"{gives}, which has the right mass but {_FAULTS[evidence.intervals]}.", example
            )
        example = replace(example, terms={"mass": [mass]})
        return Failure(
            CREDIBLE_INTERVAL, f"{gives}, which does not hold {number(level[row])} of the posterior.", example
        )

    missed = None if got.is_simulated else np.fmax(gaps - 30 * error, 0) / level
    return Outcome(right, wrong, explain, missed, no_number=np.any(np.isnan(got.numbers), axis=1))


def _masses_below(evidence: Evidence, study: Study, ends: Array) -> tuple[Array, Array]:
    mass, error = evidence.bayes.posterior_mass_below(study[np.arange(len(study)).repeat(2)], ends.ravel())
    return mass.reshape(-1, 2), error.reshape(-1, 2)


def _slack(evidence: Evidence, study: Study, ends: Array, below: Array, noise: Array) -> Array:
    """How much mass moves if each end is off by a near miss and by `noise`, or by less than a double can tell."""
    tolerance = evidence.tolerance
    step = np.where(np.isfinite(ends), tolerance.near * np.abs(ends) + max(tolerance.absolute, _RESOLUTION) + noise, 0)
    lower, higher = (_masses_below(evidence, study, ends + each)[0] for each in (-step, step))
    return np.asarray(np.fmax(below - lower, higher - below).sum(axis=1))


def _gaps(below: Array, level: Array, evidence: Evidence) -> Array:
    gaps = np.abs(below[:, 1] - below[:, 0] - level)
    if evidence.intervals == "equal tails":
        gaps = np.maximum(gaps, np.abs(below[:, 0] - (1 - below[:, 1])))
    return np.asarray(gaps)


def _is_misplaced(evidence: Evidence, study: Study, ends: Array, below: Array, noise: Array) -> Array:
    """Whether the interval has to be the shortest, and is not. An end with no mass beyond it cannot move outward."""
    beyond = np.column_stack([below[:, 0], 1 - below[:, 1]]) > 1e-4
    if evidence.intervals == "equal tails" or (evidence.intervals == "any" and beyond.all()):
        return np.zeros(len(study), bool)
    axis = evidence.model.theta.axes[0]
    is_outside = (ends[:, 0] < axis.low[0, 0] - _RESOLUTION) | (ends[:, 1] > axis.high[0, 0] + _RESOLUTION)
    inside = np.where(beyond, ends, study.theta[:, :1, 0])
    logs = evidence.bayes.log_posterior(study, inside[..., None])
    allowed = np.full(len(study), _LEVEL_DENSITIES)
    if noise.any():
        inward = inside + STANDARD_ERRORS * noise * [1, -1]
        allowed += np.nansum(np.abs(evidence.bayes.log_posterior(study, inward[..., None]) - logs), axis=1)
    is_uneven = beyond.all(axis=1) & (np.abs(logs[:, 0] - logs[:, 1]) > allowed)
    is_uneven &= evidence.intervals == "highest density"
    return np.asarray(is_outside | is_uneven | _starts_too_early(evidence, study, ends, beyond, logs))


def _starts_too_early(evidence: Evidence, study: Study, ends: Array, beyond: Array, logs: Array) -> Array:
    """An interval may run to the end of the support only if the density is highest there."""
    one_sided = beyond[:, 0] != beyond[:, 1]
    free, stuck = np.where(beyond[:, :1], ends, ends[:, ::-1]).T
    # Just inside that end, the density must be no lower than at the other.
    near_end = np.where(np.isfinite(stuck) & one_sided, stuck + 1e-6 * (free - stuck), study.theta[:, 0, 0])
    there = np.where(np.isfinite(stuck), evidence.bayes.log_posterior(study, near_end[:, None, None])[:, 0], -np.inf)
    return np.asarray(one_sided & (there < np.where(beyond[:, 0], logs[:, 0], logs[:, 1]) - _LEVEL_DENSITIES))


def replay(replay: Replay, example: Counterexample) -> list[str]:
    return [replay.call(CREDIBLE_INTERVAL, data=replay.sample(example.x), level=repr(example.level))]


def steps(example: Counterexample, model: Model) -> Iterator[Step]:
    yield "Your interval is", latex(example.updated)
    if "mass" in example.terms:
        (low, high), theta = map(latex, example.updated), model.theta.symbol
        integral = rf"\int_{{{low}}}^{{{high}}} g({theta} \mid x)\,d{theta}"
        yield "Under your own prior, the posterior mass in it is", f"{integral} = {latex(example.terms['mass'][0])}"


QUESTION = Question(
    name="interval",
    statement="your interval holds the stated share of the posterior",
    parts=(CREDIBLE_INTERVAL,),
    claim=claim,
    replay=replay,
    steps=steps,
    samples=True,
    applies=lambda model: model.theta.size == 1,
)
