"""Which part to look at after a failure, and a nudge that does not state the answer."""

from functools import partial

import numpy as np

from grader.assignment import CheckName
from grader.checks.trial import Trial
from grader.results import Blame

_NUDGES: dict[Blame, str] = {
    "prior": "Integrate your prior by hand at this ρ, and compare the result with the constant in front of it.",
    "update": "Write out prior × likelihood at these inputs, collect the factors in {theta}, and read off the new ρ.",
    "tau": "Write the likelihood as h(x)·exp(ϑ·τ(x)) again, and check what multiplies each component of ϑ.",
    "h": "The error is the same at any ρ. Check that h holds every factor of the likelihood that is free of {theta}.",
    "k": "k(ρ) is the constant that makes exp(ϑ·ρ) integrate to 1. Check it at both ρ and ρ + τ(x).",
    "marginal": "Integrate likelihood × prior over {theta} by hand at these inputs, keeping every constant.",
    "domain": "The domain must hold only ρ at which the prior is a density, and every ρ that an update can reach.",
    "convention": "Check that the likelihood you worked with is the one that your convention names.",
}


def blame(trial: Trial, check: CheckName) -> Blame:
    finding = trial.findings[check]
    assert finding.failure
    kind, part = finding.failure.kind, finding.failure.part
    if kind == "no density" or (kind == "escape" and _only_escapes(trial)):
        return "domain"
    both = not trial.passed("conjugacy") and trial.findings["marginal"].verdict == "fail"
    if both and kind in ("formula", "marginal", "disproportion") and np.isnan(trial.study.fitted).all():
        return "prior"  # it is not built from the likelihood's factors, which few right priors can say
    if kind == "formula":
        if not trial.passed("conjugacy") and trial.adds_tau:
            return "tau"
        if trial.wrong_whatever_rho:
            return "h"
        if "tau" in trial.answer.functions and not trial.holds(
            partial(trial.claims.conjugacy, step=trial.claims.by_tau)
        ):
            return "tau"
    if kind == "disproportion" and not trial.passed("marginal") and trial.adds_tau:
        return "tau"
    return part


def nudge(trial: Trial, check: CheckName, blamed: Blame) -> str:
    failure, model = trial.findings[check].failure, trial.answer.model
    assert failure
    other_way = f"If your update is not ρ + τ(x), answer {model.name}_marginal in place of k, h and tau."
    if failure.kind == "unanswered":
        if meant := trial.near_misses.get(failure.part):
            return f"You define {meant}. Did you mean {trial.answer.name(failure.part)}?"
        if trial.answer.unanswered[failure.part]:
            return "End the function with `return` and its result. Changing ρ in place is not enough."
        if check == "marginal" and failure.part != "prior":
            return f"This check needs k, h and tau, or else {model.name}_marginal."
        return "All three checks need the prior." if failure.part == "prior" else "Write this function next."
    if failure.kind == "raised" or (failure.kind == "obstacle" and failure.fault):
        domain = f"{model.name.upper()}_DOMAIN" if trial.brief.domain else "your τ"
        return f"Call the function yourself with these inputs. ρ is a NumPy array of floats, as long as {domain}."
    if failure.kind == "obstacle":
        return (
            "The prior must be a density that changes with ρ, whole or fractional. "
            f"If your ρ has a special range, declare it in {model.name.upper()}_DOMAIN."
        )
    if blamed == "prior" and check != "normalization":
        return "Check that your prior is the density that you derived, and reads ρ as your other functions do."
    text = _NUDGES[blamed].format(theta=model.theta.symbol)
    if blamed == "tau" and not trial.passed("conjugacy"):
        return f"{text} If τ is right, check that your prior reads ρ as your update does."
    return f"{text} {other_way}" if blamed == "tau" and trial.passed("conjugacy") else text


def _only_escapes(trial: Trial) -> bool:
    """Whether the update would be right, were the domain not declared."""
    return trial.holds(trial.claims.undeclared().conjugacy)
