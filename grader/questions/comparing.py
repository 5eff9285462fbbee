"""The two comparisons that most claims come down to: of a number with the truth, and of a prior with the posterior."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from msgspec.structs import replace

from grader.answer.functions import Values
from grader.answer.parts import PRIOR, Part
from grader.bayes.study import EASY_POINTS, Study
from grader.bayes.tolerance import Tolerance
from grader.likelihood.models import Model
from grader.numerics.rows import Array
from grader.questions.counterexample import Counterexample, Number, finite, inputs_of, point
from grader.questions.posterior_laws import posterior_spread
from grader.questions.question import Evidence, Failure, Outcome, Step, raised_failure
from grader.questions.replay import Replay
from grader.questions.rounding import rounding_error
from grader.questions.simulation import TOO_FEW_DRAWS, estimate
from grader.text import latex, number, vector

_NEGLIGIBLE = -16  # Densities need not agree where the log mass for each unit of u is below this.
_LARGEST_LOG = 690  # A double's log is at most 709, and its last digits go a little before that.
_FAR_TAIL = 1e-4
_DOUBT = 10  # A value is wrong only if it misses by the tolerance and this many times our own error.


def compare(
    got: Array, true: Array, error: Array, tolerance: Tolerance, floor: Array | float = 0.0
) -> tuple[Array, Array, Array]:
    """Right, wrong, and how far off, for plain numbers whose truth has that absolute error."""
    gap, allowed = np.abs(got - true), tolerance.relative * np.abs(true) + np.maximum(tolerance.absolute, floor)
    off = np.where(gap > 1e-12, np.fmax(gap - 3 * _DOUBT * error, 0) / np.abs(true), 0)
    return (gap <= allowed) & (error <= allowed), ~(gap <= allowed + _DOUBT * error) & np.isfinite(true), off


def against_predictive(
    evidence: Evidence, study: Study, got: Values, explain: Callable[[int], Failure], floor: float = 0.0
) -> Outcome:
    """Holds a density of x to the likelihood averaged over the student's own prior."""
    true = np.exp(study.log_predictive)
    right, wrong, off = compare(got.plain, true, true * study.error, evidence.tolerance, floor)
    return Outcome(right, wrong, explain, off, no_number=~np.isfinite(got.numbers))


def own_density(evidence: Evidence, study: Study, part: Part, truth: str) -> Outcome:
    """The claim that one of the student's functions is that density."""
    found, true = estimate(evidence.answer, part, study.cases), np.exp(study.log_predictive)
    got = found.values

    def explain(row: int) -> Failure:
        case = study.cases[[row]]
        if got.faults[row]:
            return raised_failure(evidence.answer, got.faults[row], case)
        if found.is_simulated and not is_off[row]:
            example = inputs_of(evidence.model, case, *part.arguments)
            return Failure(part, f"{evidence.answer.name(part)} {TOO_FEW_DRAWS}.", example)
        value, expected = finite([found.numbers[row], true[row]])
        example = replace(inputs_of(evidence.model, case, *part.arguments), got=value, expected=expected)
        return Failure(part, f"{evidence.answer.name(part)} gives {number(value)}, which is not {truth}.", example)

    if not found.is_simulated:
        outcome = against_predictive(evidence, study, got, explain)
        rounding = rounding_error(evidence, part, (found.numbers - true)[outcome.wrong])
        return against_predictive(evidence, study, got, explain, rounding) if rounding else outcome
    # Far out in a tail, an average rests on draws so rare that no spread among a few runs can show its error.
    margin = np.maximum(found.margin(true), _FAR_TAIL)
    right, is_off, _ = compare(found.numbers, true, true * study.error, evidence.tolerance, margin)
    noisy = found.too_noisy(partial(posterior_spread, evidence.bayes, study))
    return Outcome(right & ~noisy, is_off | noisy, explain, no_number=~np.isfinite(found.numbers))


def gives_posterior(
    evidence: Evidence, study: Study, part: Part, rho: Array, explain_fault: Callable[[int], Failure | None]
) -> Outcome:
    """The claim that the prior at those ρ is proportional to the posterior. A ρ is NaN where there is none."""
    answer, layout, tolerance = evidence.answer, evidence.layout, evidence.tolerance
    asked = layout.admits(rho)
    true = study.log_posterior
    theirs, faults = np.full(true.shape, np.nan), np.full(len(study), None)
    values = (evidence.after_update or evidence.bayes).prior(study.theta[asked], study.cases.at(rho)[asked])
    # A wrong constant may change its sign with ρ. That is a mistake in the prior, and none in the update.
    is_negated = (values.sign <= 0).all(axis=1) & ~(np.abs(study.log_mass[asked]) < tolerance.relative)
    theirs[asked], faults[asked] = np.where(is_negated[:, None], values.numbers, values.log), values.faults

    # The constant is taken in mid-posterior. Every point at which either density has mass must then agree.
    middle = slice(EASY_POINTS, EASY_POINTS + 1)
    scaled = theirs - (theirs - true)[:, middle]
    matters = (np.fmax(scaled, true) + study.log_measure > _NEGLIGIBLE) & ~np.isnan(true)
    gap = np.where(matters, np.abs(scaled - true), 0)
    clipping = tolerance.clip * np.exp(-np.minimum(study.log_measure, 0))
    clipping = clipping + clipping[:, middle]
    differs = ~(gap <= tolerance.relative + clipping)
    close = (
        differs.any(axis=1) & ((gap.max(axis=1) < 100 * tolerance.near) | study.strained) & asked & (tolerance.near > 0)
    )
    if close.any():
        steps = 1 if "data" in part.arguments else study.cases.size[close, None]  # Each may be a near miss.
        allowed = steps * _sensitivity(evidence, study[close], rho[close], theirs[close]) + clipping[close]
        differs[close] &= ~(gap[close] <= allowed)
    no_number = (matters & ~(np.abs(theirs) < _LARGEST_LOG) & (true > -np.inf)).any(axis=1)
    no_number = np.where(asked, no_number, ~np.isfinite(rho).all(axis=1))
    wrong = np.any(differs, axis=1) | ~asked
    # A wrong constant may also overflow where the right one would not, and so hide the shape at that ρ.
    too_large = np.isinf(theirs).any(axis=1) | [bool(each and each.fault.kind == "overflow") for each in faults]
    is_hidden = too_large & ~np.isfinite(theirs).any(axis=1)
    is_hidden &= not wrong.all() and (np.abs(study.log_mass) > tolerance.relative).any()

    def explain(row: int) -> Failure:
        if failure := explain_fault(row):
            return failure
        example = replace(inputs_of(answer.model, study.cases[[row]], "data"), updated=finite(rho[row]))
        if not asked[row]:
            is_finite = np.isfinite(rho[row]).all()
            where = "lies outside the domain that you declared" if is_finite else "is not finite"
            return Failure(
                part, f"The updated ρ = {vector(rho[row])} {where}.", example, kind="escape" if is_finite else "value"
            )
        easy = (
            np.isfinite(true[row, :2]).all()
            and not abs(np.diff(theirs[row, :2] - true[row, :2])[0]) < 10 * tolerance.relative
        )
        pair = [0, 1] if easy else [int(differs[row].argmax()), EASY_POINTS]
        if pair[0] == EASY_POINTS:
            pair[0] += 1
        yours, posterior = np.exp(theirs[row, pair]), np.exp(true[row, pair])
        got, expected = finite([yours[0] / yours[1], posterior[0] / posterior[1]])
        terms = {"yours": finite(yours), "posterior": finite(posterior)}
        example = replace(example, got=got, expected=expected, theta=[*map(point, study.theta[row, pair])], terms=terms)
        fault = faults[row].fault if faults[row] and np.isnan(theirs[row, pair]).any() else None
        what = fault.message if fault else "is not proportional to prior × likelihood"
        return Failure(part, f"At the updated ρ = {vector(rho[row])}, {answer.name(PRIOR)} {what}.", example, fault)

    return Outcome(~wrong, wrong & ~is_hidden, explain, np.fmax(gap - clipping, 0).max(axis=1), no_number=no_number)


def _sensitivity(evidence: Evidence, study: Study, rho: Array, logs: Array) -> Array:
    """How far the log prior moves at each θ if every component of ρ is off by a near miss."""
    count, length = rho.shape
    nudged = rho[:, None] * (1 + evidence.tolerance.near * np.eye(length))
    rows = np.arange(count).repeat(length)
    bayes = evidence.after_update or evidence.bayes
    moved = bayes.prior(study.theta[rows], study.cases[rows].at(nudged.reshape(-1, length))).log - logs[rows]
    return np.asarray(np.nansum(np.abs(moved - moved[:, [EASY_POINTS]]).reshape(count, length, -1), axis=1))


def replay_ratio(replay: Replay, example: Counterexample) -> str:
    """The ratio of the prior at `new` between the two θ, or `new` itself where there are none."""
    calls = [replay.density(PRIOR, theta=replay.value(theta), rho=replay.copy("new")) for theta in example.theta]
    return " / ".join(calls) or "new"


def ratio_steps(example: Counterexample, model: Model) -> Iterator[Step]:
    if example.updated:
        yield "Your update gives", rf"\rho' = {latex(example.updated)}"
    if example.theta and example.got is not None:
        a, b = map(latex, example.theta)
        yours = rf"\frac{{g({a} \mid \rho')}}{{g({b} \mid \rho')}}"
        yield (
            f"Compare your prior g at ρ′ for two values of {model.theta.symbol}.",
            _chain(yours, example.terms.get("yours"), example.got),
        )
        if example.expected is not None:
            true = rf"\frac{{g({a} \mid \rho)\,f(x \mid {a})/f(x)}}{{g({b} \mid \rho)\,f(x \mid {b})/f(x)}}"
            yield (
                "By Bayes’ rule, the posterior has this ratio instead.",
                _chain(true, example.terms.get("posterior"), example.expected),
            )


def _chain(ratio: str, parts: list[Number] | None, value: float) -> str:
    middle = rf" = \frac{{{latex(parts[0])}}}{{{latex(parts[1])}}}" if parts else ""
    return f"{ratio}{middle} = {latex(value)}"
