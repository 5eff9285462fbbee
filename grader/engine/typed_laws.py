"""A law that is given for a problem's part may have other parameters than the part's form, such as a variance."""

from contextlib import suppress
from functools import partial

import numpy as np
from msgspec.structs import replace

from grader.formulas.named_laws import KEYWORDS, LAWS, Reading
from grader.laws.forms import Form
from grader.laws.law import LawError
from grader.numerics.rows import Array
from grader.numerics.solve import solve
from grader.problems.answers import ShapeError
from grader.problems.key import Truth
from grader.runtime.wire import Given


def has_several_readings(given: Given) -> bool:
    return len(LAWS.get(given.family, ())) > 1


def by_usual_names(given: Given, form: Form) -> Given:
    """Numbers with names such as shape and rate are the law that has those parameters, whatever their order."""
    names = [KEYWORDS.get(name.lower(), "") for name in given.names]
    if sorted(given.names) == sorted(form.names):
        return given
    for family in sorted(LAWS.keys() & set(form.expression.names)):
        for place, reading in enumerate(LAWS[family]):
            if sorted(names) == sorted(reading.parameters):
                numbers = tuple(given.numbers[names.index(name)] for name in reading.parameters)
                return replace(
                    given, numbers=numbers, names=(), family=family, readings=((place, numbers),), is_pinned=True
                )
    return given


@np.errstate(all="ignore")
def in_the_form(given: Given, form: Form, written: Array) -> Array:
    """The form's values, where the student has said what their parameters are."""
    place, parameters = given.readings[0]
    with suppress(LawError):
        return form.values_like(
            partial(_log_density, LAWS[given.family][place], parameters=np.array(parameters)), written
        )
    raise ShapeError(f"is a law, but not {form.expression.text}")


def right_reading(given: Given, form: Form, truth: Truth, near: float) -> tuple[str, ...]:
    """The names of the parameters under which the law is the true one, if there are any."""
    law = form.law(truth.numbers)
    if law.size > 1:
        return ()
    points = law.typical()
    for place, numbers in given.readings:
        reading = LAWS[given.family][place]

        def misfit(trials: Array, _: Array, reading: Reading = reading) -> Array:
            return np.asarray(_log_density(reading, points, trials.T[..., None]) - law.logpdf(points))

        true = solve(misfit, np.array([numbers]))[0]
        if np.isfinite(true).all() and Truth(true, near * np.abs(true)).accepts(np.array(numbers)):
            return reading.parameters
    return ()


def _log_density(reading: Reading, points: Array, parameters: Array) -> Array:
    from scipy import stats

    return np.asarray(reading.formula(stats, points, *parameters))
