"""The sentence and the heading for a mistake."""

import re
from textwrap import shorten

import numpy as np

from grader.answer.parts import MARGINAL, PRIOR, TAU, UPDATE, H, K, Part
from grader.cases.pool import ordinary, placed
from grader.cases.table import Cases
from grader.engine.mistakes.own_prior import OwnPrior
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.mistakes.tracing import Tracing
from grader.instructor.diagnosis.errors import log_ratio
from grader.instructor.diagnosis.factors import of_factor
from grader.instructor.diagnosis.meaning import varied_rows
from grader.instructor.diagnosis.priors import of_shape, on_another_scale
from grader.instructor.diagnosis.summaries import of_interval, of_mean
from grader.instructor.diagnosis.updates import of_update
from grader.instructor.diagnosis.usual_slips import of_quantity
from grader.instructor.diagnosis.words import Words, agree
from grader.questions.batch import BATCH_UPDATE
from grader.questions.counterexample import described
from grader.questions.interval import CREDIBLE_INTERVAL
from grader.questions.mean import POSTERIOR_MEAN
from grader.questions.predictive import PREDICTIVE
from grader.questions.rounding import FEWEST_DECIMALS, decimals_of
from grader.text import listing, plural

_PURPOSES = {
    PRIOR: "The prior has to integrate to 1",
    UPDATE: "The update has to give the ρ at which your prior is prior × likelihood",
    TAU: "τ(x) has to be what multiplies each component of ϑ in the likelihood",
    H: "h(x) has to hold every factor of the likelihood that is free of the unknown",
    K: "k(ρ) has to be the constant that makes your prior integrate to 1",
    MARGINAL: "The marginal has to be the likelihood averaged over your prior",
    BATCH_UPDATE: "The update on a sample has to come to the same as one observation after another",
    POSTERIOR_MEAN: "The mean has to be that of your prior at the updated ρ",
    CREDIBLE_INTERVAL: "The interval has to hold the stated share of the posterior",
    PREDICTIVE: "The predictive has to be the likelihood averaged over the posterior",
}
_STOPS = {
    Nature.UNFINISHED: "{part} is not written yet",
    Nature.ABSENT_PACKAGE: "the package {subject} is not installed",
    Nature.SKIPPED: "a statement that {part} needs does not run",
    Nature.NO_RESULT: "a helper returns nothing",
    Nature.UNDEFINED: "the name {subject} is not defined",
}
_CASES = 24
_LONGEST_HEADING = 120


def purpose_of(part: Part) -> str:
    return _PURPOSES.get(part, "The function has to give what the question asks")


def exact_words(tracing: Tracing, root: Root) -> Words | None:
    """What the mistake is, if the values show it."""
    if root.nature.stops:
        return _of_stop(tracing, root)
    if root.nature is Nature.DECLARATION:
        return _of_declaration(tracing, root)
    if root.nature is Nature.NOT_CONJUGATE:
        sentence = "Prior × likelihood is not {name} at any ρ. Build the prior from the factors of the likelihood."
        return on_another_scale(tracing.check) or Words("a prior that is not conjugate", sentence)
    if root.nature is Nature.SHAPE:
        return of_shape(tracing)
    part, standard = tracing.check.answer.parts[root.part], tracing.standard
    if isinstance(standard, OwnPrior) and (quantity := tracing.check.task.assignment.quantities.get(part.name)):
        return of_quantity(standard.evidence, part, quantity.ask, _cases(standard, part)[2:])
    if not isinstance(standard, OwnPrior) or part not in _PURPOSES:
        return None
    cases = _cases(standard, part)
    if "theta" not in part.arguments and part.returns != "rho" and (words := _of_rounding(standard, part)):
        return words
    if part.returns == "rho":
        return of_update(standard, part, cases)
    if part.is_number:
        return of_factor(tracing, root, cases)
    return (of_mean if part is POSTERIOR_MEAN else of_interval)(standard.evidence, cases)


def _of_rounding(standard: OwnPrior, part: Part) -> Words | None:
    """An h may be a whole number by right, so only a rounding to some decimals is named."""
    decimals = decimals_of(standard.evidence, part) if part is not H else None
    if not decimals or decimals >= FEWEST_DECIMALS:
        return None
    return Words("rounding too much", f"{{name}} rounds its result to {plural(decimals, 'decimal')}, which is too few.")


def general_words(tracing: Tracing, root: Root) -> Words:
    """What can be said of any wrong function: where it fails, or what its error depends on."""
    part, standard = tracing.check.answer.parts[root.part], tracing.standard
    what = part.name if part in (H, K, TAU) else f"the {part.name.replace('_', ' ')}"
    what = what if part in _PURPOSES else f"the answer to “{part.name}”"
    if not isinstance(standard, OwnPrior):
        return Words(f"{what} suits no conjugate prior", f"{purpose_of(part)}, and {{name}} suits no conjugate prior.")
    failures = [tracing.check.findings[name].failure for name in tracing.mistakes[root]]
    example = next((failure.example for failure in failures if failure and failure.example), None)
    if example and _is_right_as_a_rule(tracing, root, standard):
        place = described(example, standard.evidence.model)
        place = place if len(example.x) < 5 else f"a sample of {len(example.x)}"
        return Words(
            f"{what} is wrong only at special inputs", f"{{name}} is right at most inputs, but not at {place}."
        )
    if part.is_number and part in _PURPOSES and (inputs := _depends_on(tracing, root, _cases(standard, part))):
        factor = f"off by a factor that changes with {listing(inputs)}"
        return Words(f"{what} is {factor}", f"{purpose_of(part)}, and {{name}} is {factor}.")
    return Words(f"{what} is wrong", f"{purpose_of(part)}. {failures[0].message if failures[0] else ''}".strip())


def _cases(standard: OwnPrior, part: Part) -> Cases:
    """Cases that are mild, and unlike each other enough to tell one formula from another."""
    check, layout = standard.check, standard.evidence.layout
    if "data" not in part.arguments and len(rows := varied_rows(check)) >= _CASES / 2:
        return check.usable.cases[rows].single()
    model = check.answer.model
    cases = placed(ordinary(model, _CASES, len(layout), "data" in part.arguments), layout, model, check.convention)
    return cases.at(np.resize(standard.probes().rho, cases.rho.shape))


def _is_right_as_a_rule(tracing: Tracing, root: Root, standard: OwnPrior) -> bool:
    question = tracing.check.task.assignment.known_questions[tracing.mistakes[root][0]]
    study = standard.evidence.bayes.study(standard.probes(question.samples))
    return bool(study.usable.any() and question.claim(standard.evidence, study.where_usable).right.mean() > 0.7)


def _depends_on(tracing: Tracing, root: Root, cases: Cases) -> list[str]:
    model, ratio = tracing.check.answer.model, log_ratio(tracing, root, cases)
    if np.isnan(ratio).all():
        return []
    others = {
        "ρ": cases.at(cases.rho[::-1]),
        "x": cases.replace(x=cases.x + 1, data=cases.data + 1),
        listing([known.symbol for known in model.known] or [""]): cases.replace(fixed=cases.fixed * 0.5 // 1 + 1),
    }
    return [name for name, other in others.items() if name and not agree(log_ratio(tracing, root, other), ratio)]


def _of_stop(tracing: Tracing, root: Root) -> Words:
    if root.nature in _STOPS:
        heading = _STOPS[root.nature].format(part=root.part, subject=root.subject)
        return Words(f"a syntax error in {root.part}" if "syntax error" in root.sentence else heading, root.sentence)
    counts = re.search(r"returned (\d+) numbers in place of (\d+)", root.sentence)
    if counts and int(counts[1]) == 2 * int(counts[2]) and tracing.check.task.text.language.name == "python":
        sentence = f"{root.sentence} `+` joins lists and tuples, where it should add to each component of ρ."
        return Words("+ joins lists, and does not add them", sentence)
    answer = tracing.check.answer
    what = root.sentence.removeprefix(answer.name(answer.parts[root.part])).strip(" .")
    what = re.sub(r"(?<=cannot be read) at .*", "", what)
    return Words(shorten(f"{root.part} {what}", _LONGEST_HEADING, placeholder=" …"), root.sentence, is_exact=False)


def _of_declaration(tracing: Tracing, root: Root) -> Words:
    check, name = tracing.check, f"{tracing.check.answer.model.name.upper()}_DOMAIN"
    if root.part == "domain" and "normalization" in tracing.mistakes[root]:
        return Words("a domain that is too wide", f"{name} holds ρ at which your prior is no density.")
    if root.part == "domain":
        sentence = f"Your update is right, but it leaves {name}, which must hold every posterior too."
        return Words("a domain that is too narrow", sentence)
    assert tracing.standard
    meant, graded = tracing.standard.check.convention, check.convention
    if meant not in check.task.assignment.allowed(check.answer.model):
        sentence = (
            f"Your answer is written for when {meant.meaning}, but the assignment does not allow that convention."
        )
        return Words(f"written for “{meant.name}”, which is not allowed", sentence)
    sentence = (
        f"Your answer is written for when {meant.meaning}, but you declared “{graded.name}”, where {graded.meaning}."
    )
    return Words(f"written for “{meant.name}”, and declared as “{graded.name}”", sentence)
