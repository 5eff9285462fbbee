"""Says in one sentence what was wrong, from how the function behaved before its fix and after.

Each mistake also gets a kind: words that are the same for everyone who made it, whatever their ρ and their names.
"""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from grader.answer.functions import HaltedError, UnansweredError
from grader.answer.parts import MARGINAL, PRIOR, TAU, UPDATE, H, K, Part
from grader.bayes.span import span_of
from grader.cases.table import Cases
from grader.engine.symptoms import Symptoms
from grader.engine.verdicts import FamilyCheck, check_family
from grader.instructor.repair.changes import Cause, Change
from grader.instructor.repair.formulas import product_in_words, sum_in_words
from grader.instructor.repair.library_slips import RATE_FOR_SCALE, SD_FOR_VARIANCE
from grader.instructor.repair.meaning import Meaning, varied_rows
from grader.instructor.repair.terms import data_atoms, data_variables, parameter_atoms, rho_variables
from grader.numerics.rows import Array
from grader.problem.models import log_likelihood
from grader.questions import conjugacy
from grader.questions.batch import BATCH_UPDATE
from grader.questions.interval import CREDIBLE_INTERVAL
from grader.questions.mean import POSTERIOR_MEAN
from grader.questions.predictive import PREDICTIVE
from grader.syntax.program import bound_names
from grader.syntax.tree import enclosing_function
from grader.text import listing, rho_name

_PURPOSES = {
    PRIOR.name: "The prior has to be the density that your other functions are written for",
    UPDATE.name: "The update has to give the ρ at which your prior is prior × likelihood",
    TAU.name: "τ(x) has to be what multiplies each component of ϑ in the likelihood",
    H.name: "h(x) has to hold every factor of the likelihood that is free of the unknown",
    K.name: "k(ρ) has to be the constant that makes your prior integrate to 1",
    MARGINAL.name: "The marginal has to be the likelihood averaged over your prior",
    BATCH_UPDATE.name: "The update on a sample has to come to the same as one observation after another",
    POSTERIOR_MEAN.name: "The mean has to be that of your prior at the updated ρ",
    CREDIBLE_INTERVAL.name: "The interval has to hold the stated share of the posterior",
    PREDICTIVE.name: "The predictive has to be the likelihood averaged over the posterior",
}
# Each is a way to misread one of the prior's usual parameters: what it becomes, the kind, and the words for it.
_MISREADINGS: list[tuple[Callable[[Array], Array], str, str]] = [
    (np.reciprocal, "one over a parameter", "one over its {}"),
    (np.square, SD_FOR_VARIANCE, "the square of its {}"),
    (np.sqrt, SD_FOR_VARIANCE, "the root of its {}"),
    (lambda value: value + 1, "a parameter that is off by one", "its {} too large by 1"),
    (lambda value: value - 1, "a parameter that is off by one", "its {} too small by 1"),
]


def explained(change: Change, part_name: str, before: FamilyCheck, after: FamilyCheck) -> Cause:
    part = before.answer.parts.get(part_name)
    name = before.answer.name(part) if part else ""
    cause = change.cause or _of_overwritten_argument(change)
    if part_name in before.answer.halts:  # Nothing that hangs is called again.
        cause = cause or Cause("needless work", "{name} takes too long or too much memory, and one formula would do.")
    elif part and after.has_prior and (not cause or part is PRIOR):
        with suppress(Exception):  # The fix stands without these words, and so does the mark that follows from it.
            found = _by_behaviour(part, before, after)
            cause = found if found and (not cause or found.kind in (RATE_FOR_SCALE, SD_FOR_VARIANCE)) else cause
    cause = cause or _by_text(change, part_name)
    return Cause(cause.kind, cause.sentence.replace("{name}", name).replace("{{", "{").replace("}}", "}"))


def _of_overwritten_argument(change: Change) -> Cause | None:
    """The change does away with a line such as `alpha, beta = rho`, where `alpha` was an argument too."""
    for node in change.statement.node.walk():
        is_gone = any(span.start <= node.start and node.end <= span.end for span in change.spans)
        if is_gone and node.kind == "assign" and not node.text and (function := enclosing_function(node)):
            read = {each.text for each in node.children[-1].walk() if each.kind == "name"}
            if name := next((each for each in function.names if each in bound_names(node) - read), None):
                return Cause(
                    "an argument is overwritten",
                    f"{{name}} gives the name `{name}` to something else, and so loses its own argument `{name}`.",
                )
    return None


def _by_text(change: Change, part: str) -> Cause:
    purpose, (span, *others) = _PURPOSES.get(part, "The function has to give what the question asks"), change.spans
    old, new = (" ".join(text.split()) for text in (change.statement.source.text[span.start : span.end], span.text))
    if others or max(len(old), len(new)) > 32 or not old:
        return Cause("", f"{purpose}, and {{name}} gives something else.")
    return Cause("", f"{purpose}, so `{old}` in {{name}} should {f'be `{new}`' if new else 'go'}.")


def _by_behaviour(part: Part, before: FamilyCheck, after: FamilyCheck) -> Cause | None:
    cases = after.usable.cases[varied_rows(after)].single()
    if len(cases) < 8:
        return None
    if part is PRIOR:
        return _of_prior(before, after, cases)
    if not before.evidence or not after.evidence or len(before.evidence.layout) != len(after.evidence.layout):
        return None
    if part in (TAU, UPDATE):
        return _of_update(part, before, after, cases)
    if part in (H, K, MARGINAL):
        return _of_factor(part, before, after, cases)
    return _of_sample_function(part, before, after) if "data" in part.arguments else None


def _of_update(part: Part, before: FamilyCheck, after: FamilyCheck, cases: Cases) -> Cause | None:
    assert before.evidence and after.evidence
    model, subject = after.answer.model, "Your τ" if part is TAU else "Your update"
    theirs, right = (conjugacy.step(each, cases, part).numbers for each in (before.evidence, after.evidence))
    if np.array_equal(theirs, cases.rho):
        return Cause("ρ is left as it was", f"{subject} leaves ρ as it was.")
    start, names, data = cases.rho, [*map(rho_name, range(cases.rho.shape[1]))], data_variables(model, cases)
    if not all(sum_in_words(column, data) for column in (right - start).T):
        # Nothing is simply added to such a ρ, so the prior's usual parameters are spoken of.
        meanings = [Meaning.of(after, cases.at(rho)) for rho in (start, theirs, right)]
        if not all(meanings):
            return None
        usual = [meaning.usual for meaning in meanings if meaning]
        (start, theirs, right), names = (
            (np.column_stack([*each.values()]) for each in usual),
            [_spoken(name) for name in usual[0]],
        )
    clauses, kinds = [], []
    for j in np.flatnonzero(~np.isclose(theirs, right, 1e-4, 1e-6).all(axis=0)):
        made, wanted = (sum_in_words(each[:, j] - start[:, j], data) for each in (theirs, right))
        if wanted and (forgetful := not made and sum_in_words(theirs[:, j], data)):
            clauses.append(f"sets {names[j]} to {forgetful} and so forgets its old value")
            kinds.append("the old ρ is forgotten")
        elif made and wanted:
            clauses.append(
                f"adds {'nothing' if made == '0' else made} to {names[j]} where the likelihood contributes {wanted}"
            )
            kinds.append(f"the update adds {made} in place of {wanted}")
        else:
            return None
    return Cause(listing(sorted(set(kinds))), f"{subject} {', and '.join(clauses)}.") if clauses else None


def _of_factor(part: Part, before: FamilyCheck, after: FamilyCheck, cases: Cases) -> Cause | None:
    theirs, right = (each.answer.varied(each.convention).evaluate(part, cases).log for each in (before, after))
    if np.isnan(theirs).all():  # It gives no value at all, so there is nothing to compare.
        return None
    model, meaning = after.answer.model, Meaning.of(after, cases)
    if _is_constant(theirs + right) and not _is_constant(right):
        if part is K:
            return Cause(
                "k upside down",
                "Your k is the integral of exp(ϑ·ρ), not its reciprocal: k must make the prior integrate to 1.",
            )
        return Cause(f"{part.name} upside down", "{name} returns one over the value that it should.")
    if part is MARGINAL and meaning and _agree(theirs, meaning.after(cases.x).log_marginal(cases.x)):
        sentence = (
            "{name} is the posterior predictive, since it updates ρ with x first, "
            "and the marginal averages over the prior."
        )
        return Cause("the posterior predictive in place of the marginal", sentence)
    if part is K and meaning:
        for pitfall in meaning.oracle.family.pitfalls if cases.rho.shape == meaning.natural.shape else ():
            if _is_constant(theirs - pitfall.log_k(cases.rho.T, cases.fixed[:, 0])):
                return Cause("the handout's k for the Normal", pitfall.explanation)
        return _of_constant("k", theirs - right, meaning)
    atoms = data_atoms(model, cases)
    factor = product_in_words(theirs - right, atoms)
    if part is H and (not factor or len(factor) > 12) and (true := product_in_words(right, atoms)):
        if made := product_in_words(theirs, atoms):
            return Cause(f"h is {made}", f"Your h is {made}, where the likelihood has {true}.")
        return Cause("", f"The likelihood has the factor {true}, and {{name}} does not come to that.")
    if factor not in (None, "1"):
        return Cause(
            f"{part.name} is the right one times {factor}", f"Your {part.name} is the right one times {factor}."
        )
    return _times_parameters(meaning, theirs) if part is MARGINAL and meaning else None


def _times_parameters(meaning: Meaning, theirs: Array) -> Cause | None:
    factor = product_in_words(theirs - meaning.log_marginal(meaning.cases.x), parameter_atoms(_lettered(meaning)))
    if factor in (None, "1"):
        return None
    return Cause(
        f"the marginal is the right one times {factor}",
        f"Your prior is {_law(meaning)}, and {{name}} is its marginal times {factor}.",
    )


def _of_constant(what: str, log_ratio: Array, meaning: Meaning) -> Cause | None:
    if _agree(log_ratio, -meaning.oracle.log_k(meaning.natural, meaning.cases.fixed)):
        return Cause(
            "no normalizing constant",
            f"Your prior has the shape of {_law(meaning)}, but the constant that normalizes it is left out.",
        )
    if _is_of_natural_parameter(log_ratio, meaning):
        sentence = (
            f"Your {what} is right for a density on the log or logit scale, with respect to dϑ, "
            "but the prior is a density in the unknown itself."
        )
        return Cause("a density on the log or logit scale", sentence)
    factor = product_in_words(log_ratio, parameter_atoms(_lettered(meaning)))
    if factor in (None, "1"):
        return None
    return Cause(
        f"the constant is off by {factor}",
        f"Your prior has the shape of {_law(meaning)}, but your {what} is the right one times {factor}.",
    )


def _is_of_natural_parameter(log_ratio: Array, meaning: Meaning) -> bool:
    """Changing the variable to u multiplies the kernel by du/dθ, which moves the handout's ρ by a fixed step."""
    oracle, fixed = meaning.oracle, meaning.cases.fixed
    step = {"Beta": [-1, -1], "Gamma": [-1, 0], "InvGamma": [1, 0]}.get(meaning.law.name)
    return bool(step) and _agree(
        log_ratio, oracle.log_k(meaning.natural + np.array(step), fixed) - oracle.log_k(meaning.natural, fixed)
    )


def _of_prior(before: FamilyCheck, after: FamilyCheck, cases: Cases) -> Cause | None:
    theirs, right = Meaning.of(before, cases), Meaning.of(after, cases)
    if not right:
        return None
    if not theirs:
        return _on_another_scale(before) or _not_conjugate(before, right)
    wrong = [name for name in right.usual if not _agree(theirs.usual[name], right.usual[name])]
    if not wrong:
        assert before.evidence
        return _of_constant("constant", before.evidence.bayes.study(cases).log_mass, right)
    written = f"Your other functions are written for {_law(right)}"
    for change, kind, words in _MISREADINGS:
        if all(_agree(theirs.usual[name], change(right.usual[name])) for name in wrong):
            if change is np.reciprocal and wrong[0] in ("rate", "scale"):
                return Cause(
                    RATE_FOR_SCALE,
                    f"{written}, but {{name}} takes the rate for the scale, or the reverse: "
                    "each is one over the other.",
                )
            if kind == SD_FOR_VARIANCE and wrong == ["variance"]:
                return Cause(
                    kind, f"{written}, but {{name}} takes the variance for the standard deviation, or the reverse."
                )
            return Cause(
                kind,
                f"{written}, but {{name}} has "
                f"{words.format(listing(_spoken(name).removeprefix('the ') for name in wrong))}.",
            )
    if len(wrong) == 2 and _agree(theirs.usual[wrong[0]], right.usual[wrong[1]]):
        return Cause("two parameters swapped", f"{written}, but {{name}} has those parameters the other way round.")
    if _law(theirs) == _law(right):  # No formula was found for the parameters that differ.
        return Cause("", f"{written}, but {{name}} has {listing(map(_spoken, wrong))} wrong.")
    return Cause("", f"{written}, but {{name}} is {_law(theirs)}.")


def _not_conjugate(before: FamilyCheck, right: Meaning) -> Cause | None:
    if any(finding.verdict == "error" for finding in before.findings.values()):
        return None
    return Cause(
        "not the conjugate density",
        f"Your other functions are written for {_law(right)}, but {{name}} is not that density.",
    )


def _on_another_scale(check: FamilyCheck) -> Cause | None:
    """The prior may take the log or the logit of θ in place of θ."""
    model = check.answer.model
    span = span_of(model, check.convention)
    if not check.evidence or model.theta.size > 1 or not span.exists or False not in check.samplers:
        return None
    u = model.theta.axes[0].measure(span.landmarks[..., 0])[0]
    logs = check.evidence.bayes.prior(u[..., None], check.samplers[False].study.cases[:8]).log
    weights, misfit = span.fit(logs)
    # On that scale, ρ has to move the prior in every direction that data can.
    is_whole = (misfit < 1e-6).all() and np.linalg.matrix_rank(weights[:, 1:] - weights[0, 1:], 1e-3) == span.size - 1
    if not any(model.theta.axes[0].bounded) or not is_whole:
        return None
    scale = "logit" if all(model.theta.axes[0].bounded) else "log"
    return Cause(
        "a density on the log or logit scale",
        f"{{name}} is a density on the {scale} scale, but it has to be one in {model.theta.symbol} itself.",
    )


def _of_sample_function(part: Part, before: FamilyCheck, after: FamilyCheck) -> Cause | None:
    study = after.samplers[True].study
    cases = study.cases[study.usable & ~study.strained & (study.cases.size > 1)][:16]
    meaning = Meaning.of(after, cases) if len(cases) > 5 else None
    if not meaning or not after.evidence:
        return None
    theirs = before.answer.varied(before.convention).evaluate(part, cases)
    if part is PREDICTIVE and _agree(theirs.log, meaning.log_marginal(cases.x)):
        return Cause(
            "the predictive leaves out the data",
            "{name} averages the likelihood over the prior, and not over the posterior, so the data play no part.",
        )
    posterior = meaning.after(cases.data, cases.made).law
    if part is PREDICTIVE:
        mean = np.atleast_2d(posterior.mean).T
        if _agree(theirs.log, log_likelihood(after.convention, cases.x, mean, cases.fixed)):
            return Cause(
                "a plug-in predictive",
                "{name} is the likelihood at the posterior mean, where it should be averaged over the whole posterior.",
            )
    if part is POSTERIOR_MEAN and _agree(theirs.numbers[:, 0], np.atleast_2d(meaning.law.mean)[0]):
        return Cause("the mean of the prior", "{name} is the mean of the prior, and not of the posterior.")
    if part is CREDIBLE_INTERVAL:
        mass = posterior.cdf(theirs.numbers[:, 1]) - posterior.cdf(theirs.numbers[:, 0])
        if _is_constant(mass):
            return Cause(
                "the level is ignored", f"{{name}} holds {np.nanmedian(mass):.0%} whatever level is asked for."
            )
        if _agree(mass, 2 * cases.level - 1):
            return Cause(
                "1 − level in each tail",
                "{name} leaves 1 − level in each tail, where the two tails together should hold that much.",
            )
    for index, which in ((0, "first"), (-1, "last")):
        made = cases.made & (np.arange(cases.data.shape[1]) != (0 if index == 0 else cases.size[:, None] - 1))
        if (
            part is BATCH_UPDATE
            and (reached := Meaning.of(after, cases.at(theirs.numbers)))
            and _agree(reached.natural, meaning.after(cases.data, made).natural)
        ):
            return Cause("an observation is left out", f"{{name}} leaves out the {which} observation.")
    return None


def k_fits_prior(check: FamilyCheck) -> bool:
    """Whether the student's k is proportional to the constant of the prior as it stands."""
    with suppress(HaltedError, UnansweredError):
        if check.answer.defines(K) and (meaning := Meaning.of(check)):
            return _is_constant(
                check.answer.evaluate(K, meaning.cases).log - meaning.oracle.log_k(meaning.natural, meaning.cases.fixed)
            )
    return False


def without_fix(check: FamilyCheck, last: FamilyCheck) -> dict[str, str]:
    """What can be said for certain of the checks that no change has mended."""
    failures = {name: failure for name in last.lost if (failure := check.findings[name].failure)}
    said = {
        name: failure.message
        for name, failure in failures.items()
        if failure.fault or failure.kind == "unanswered" or not check.has_prior
    }
    wrong = [name for name in failures if name not in said]
    with suppress(HaltedError, UnansweredError):
        if failures and (cause := _on_another_scale(check)):
            return dict.fromkeys(failures, cause.sentence.replace("{name}", check.answer.name(PRIOR)))
        allowed = check.task.assignment.allowed(check.answer.model)
        for other in check.answer.model.conventions if "conjugacy" in wrong else ():
            if other not in allowed and check_family(check.task, other).passed("conjugacy"):
                return said | dict.fromkeys(
                    wrong, f"This is right when {other.meaning}, but the assignment does not allow that convention."
                )
        for symptom in Symptoms(check).present[:1] if wrong and check is last else ():
            purpose = _PURPOSES.get(symptom.part.name)
            if purpose and symptom.part not in (
                TAU,
                UPDATE,
                PRIOR,
            ):  # Each of those could as well be the other's fault.
                names = [
                    question.name
                    for question in check.task.questions
                    if symptom.part in question.parts and question.name in wrong
                ]
                said |= dict.fromkeys(names, f"{purpose}, and {check.answer.name(symptom.part)} is not.")
    return said


def _law(meaning: Meaning) -> str:
    """Such as "Gamma(a, b) with shape a = ρ₁ + 1 and rate b = ρ₂"."""
    lettered, known = _lettered(meaning), np.isfinite(meaning.natural).all(axis=1)
    variables = {name: column[known] for name, column in rho_variables(meaning.cases).items()}
    formulas = [sum_in_words(column[known], variables) for column in lettered.values()]
    names = [
        letter if len(name) == 1 else f"{name} {letter}" for name, letter in zip(meaning.usual, lettered, strict=True)
    ]
    given = [f"{name} = {each}" if each else name for name, each in zip(names, formulas, strict=True)]
    # Many parameters would bury the point of the sentence.
    return f"a {meaning.law.name}" if len(given) > 4 else f"{meaning.law.name}({', '.join(given)})"


def _lettered(meaning: Meaning) -> dict[str, Array]:
    letters = {"mean": "m", "variance": "v", "weight": "w", "shape": "a", "rate": "b", "scale": "b", "minimum": "b"}
    return {
        letters.get(name, name if len(name) == 1 else f"c{index + 1}"): column
        for index, (name, column) in enumerate(meaning.usual.items())
    }


def _spoken(parameter: str) -> str:
    return {"a": "the first shape", "b": "the second shape", "c": "the third shape"}.get(parameter, f"the {parameter}")


def _agree(first: Array, second: Array) -> bool:
    known = np.isfinite(first) & np.isfinite(second)
    return bool(known.mean() > 0.5 and (np.abs(first - second) <= 1e-6 + 1e-5 * np.abs(second))[known].all())


def _is_constant(values: Array) -> bool:
    return _agree(values, np.full(len(values), np.nanmedian(values) if not np.isnan(values).all() else np.nan))
