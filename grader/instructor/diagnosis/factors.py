"""Words for a constant, an h or a density of x that is off by a factor."""

from collections.abc import Iterator

import numpy as np

from grader.answer.parts import MARGINAL, H, K
from grader.cases.table import Cases
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.mistakes.tracing import Tracing
from grader.instructor.diagnosis.errors import log_h, log_ratio
from grader.instructor.diagnosis.formulas import product_in_words
from grader.instructor.diagnosis.meaning import Meaning
from grader.instructor.diagnosis.terms import data_atoms, parameter_atoms
from grader.instructor.diagnosis.words import Words, agree, is_constant
from grader.likelihood.models import log_likelihood
from grader.numerics.rows import Array
from grader.questions.predictive import PREDICTIVE
from grader.text import listing

_IS_A_LOG = Words(
    "a log under the plain name, or the reverse",
    "{name} returns a log where the value itself is wanted, or the reverse. A name with `log_` in it stands for a log.",
)
# Changing the variable to u multiplies the kernel by du/dθ, which moves the handout's ρ by a fixed step.
_STEP_TO_NATURAL_SCALE = {"Beta": [-1, -1], "Gamma": [-1, 0], "InvGamma": [1, 0]}


def of_factor(tracing: Tracing, root: Root, cases: Cases) -> Words | None:
    assert tracing.standard
    answer, meaning = tracing.standard.evidence.answer, Meaning.of(tracing.standard.check, cases)
    part, ratio = answer.parts[root.part], log_ratio(tracing, root, cases)
    if agree(ratio, np.zeros(len(ratio))):  # It goes wrong only at an edge.
        return None
    if "theta" not in part.arguments:
        theirs = answer.evaluate(part, cases)
        if agree(theirs.plain, theirs.numbers - ratio) or agree(theirs.numbers, np.exp(theirs.numbers - ratio)):
            return _IS_A_LOG
    if root.nature is Nature.CONSTANT or part is K:
        return _of_constant(tracing, part is K, ratio, meaning) if meaning else None
    for words, usual in _usual_errors(meaning, tracing, part is PREDICTIVE) if meaning and part is not H else ():
        if agree(ratio, usual):
            return words
    factor = product_in_words(ratio, data_atoms(answer.model, cases))
    if meaning and agree(ratio, -log_h(meaning)) and not str(factor).startswith("1/"):
        free = f"the factors of the likelihood that are free of {answer.model.theta.symbol}"
        return Words("left out h(x)", f"{{name}} leaves out {free}.")
    if factor not in (None, "1"):
        return _times(factor, "{name}")
    if meaning and part is H and (true := product_in_words(log_h(meaning), data_atoms(answer.model, cases))):
        sentence = f"The likelihood has the factor {true}, and {{name}} does not come to that."
        return Words(f"h is not {true}", sentence, is_exact=False)
    return _times_parameters(ratio, meaning) if meaning and part is MARGINAL else None


def _times(factor: str, subject: str) -> Words:
    if not factor.startswith("1/"):
        heading = f"off by the factor {factor}" if "/" in factor else f"an extra factor {factor}"
        return Words(heading, f"{subject} is the right one times {factor}.")
    lost = factor.removeprefix("1/")
    what = "the binomial coefficient" if lost.startswith("C(") else "the factor"
    return Words(f"left out {what} {lost}", f"{subject} leaves out {what} {lost}.")


def _usual_errors(meaning: Meaning, tracing: Tracing, after_data: bool) -> Iterator[tuple[Words, Array]]:
    """Each is a thing that is often taken for the density of x, with the log of its ratio to that density."""
    cases = meaning.cases
    known = meaning.after(cases.data, cases.made) if after_data else meaning
    true, law = known.log_marginal(cases.x), "posterior" if after_data else "prior"
    if after_data:
        sentence = (
            "{name} averages the likelihood over the prior, and not over the posterior, so the data play no part."
        )
        yield Words("the predictive leaves out the data", sentence), meaning.log_marginal(cases.x) - true
    sentence = f"{{name}} updates ρ with x before it averages over the {law}, so x is counted twice."
    heading = "x is counted twice" if after_data else "the posterior predictive in place of the marginal"
    yield Words(heading, sentence), known.after(cases.x).log_marginal(cases.x) - true
    sentence = "{name} has its constants the wrong way up: k before x goes above the line, and k after x below it."
    yield Words("the ratio of constants is upside down", sentence), 2 * (log_h(meaning) - true)
    sentence = f"{{name}} is the likelihood at the {law} mean, where it should be averaged over the whole {law}."
    at_mean = log_likelihood(tracing.check.convention, cases.x, np.atleast_2d(known.law.mean).T, cases.fixed)
    yield Words("a plug-in estimate in place of the average", sentence), at_mean - true


def _times_parameters(ratio: Array, meaning: Meaning) -> Words | None:
    after = {f"{letter}′": column for letter, column in meaning.after(meaning.cases.x).lettered.items()}
    if len(after) > 2 or (factor := product_in_words(ratio, parameter_atoms(meaning.lettered | after))) in (None, "1"):
        return None
    words = _times(str(factor), "{name}")
    primes = f" and the posterior has {listing(after)}" if "′" in str(factor) else ""
    return words._replace(sentence=f"Your prior is {meaning.in_words}{primes}. {words.sentence}")


def _of_constant(tracing: Tracing, is_k: bool, ratio: Array, meaning: Meaning) -> Words | None:
    oracle, cases, what = meaning.oracle, meaning.cases, "k" if is_k else "constant"
    log_k = oracle.log_k(meaning.natural, cases.fixed)
    if is_constant(ratio + 2 * log_k):
        sentence = (
            f"Your {what} is the integral of exp(ϑ·ρ), not its reciprocal: it must make the prior integrate to 1."
        )
        return Words("k is the integral, and not its reciprocal", sentence)
    if agree(ratio, -log_k):
        sentence = f"Your prior has the shape of {meaning.in_words}, but the constant that normalizes it is left out."
        return Words("left out the normalizing constant", sentence)
    step = _STEP_TO_NATURAL_SCALE.get(meaning.law.name)
    if step and agree(ratio, oracle.log_k(meaning.natural + np.array(step), cases.fixed) - log_k):
        return Words(
            "the constant for a density on the log or logit scale",
            f"Your {what} is right for a density on the log or logit scale, or for powers that are lower by 1. "
            f"But your prior is {meaning.in_words}.",
        )
    for pitfall in oracle.family.pitfalls if is_k and cases.rho.shape == meaning.natural.shape else ():
        if is_constant(tracing.check.answer.evaluate(K, cases).log - pitfall.log_k(cases.rho.T, cases.fixed[:, 0])):
            return Words("the handout's k, which leaves out a factor", pitfall.explanation)
    if (factor := product_in_words(ratio, parameter_atoms(meaning.lettered))) in (None, "1"):
        return None
    words = _times(str(factor), f"your {what}")
    return Words(
        f"the constant: {words.heading}", f"Your prior has the shape of {meaning.in_words}, but {words.sentence}"
    )
