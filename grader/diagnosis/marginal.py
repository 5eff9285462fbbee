"""What is wrong with k, h or the student's own marginal."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from grader.cases import Cases, admissible
from grader.checks.claims import Claim, Step
from grader.diagnosis import edits
from grader.diagnosis.corner import corner
from grader.diagnosis.formulas import Linear, linear, product
from grader.diagnosis.lab import Diagnosis, Lab, is_constant
from grader.diagnosis.solve import Truth
from grader.diagnosis.terms import data_atoms, parameter_atoms
from grader.diagnosis.update import compare
from grader.model import Array
from grader.plugin.answer import Values, at_rho
from grader.results import Part
from grader.text import listing, rho_name


def of_formula(lab: Lab, claim: Claim, truth: Callable[[], Truth]) -> Diagnosis | None:
    """k(ρ)·h(x)/k(ρ + τ(x)) is not the marginal."""
    claims, trial = lab.claims, lab.trial
    has_tau = "tau" in lab.answer.functions
    step = claims.by_tau if has_tau else claims.by_update
    if has_tau and not trial.holds(partial(claims.undeclared().conjugacy, step=step), lab.study):
        right = truth().tau(step)
        if right and trial.holds(partial(claims.undeclared().conjugacy, step=right), lab.study):
            text = compare(lab, truth(), step, "Your τ")
            return Diagnosis("tau", text) if text else None
        if not trial.passed("conjugacy"):
            return None
        if "marginal" not in lab.answer.functions:
            return Diagnosis(
                "tau",
                "Your update is right, but in your parameters it is not ρ + τ(x) for any τ, so k(ρ + τ(x)) is not the "
                f"posterior's constant. Answer {lab.model.name}_marginal in place of k, h and tau.",
            )
        step = claims.by_update
    if trial.wrong_whatever_rho:
        return _of_data(lab, claim, step)
    return _of_k(lab, step) or _by_ratio(lab, claim, "k", "Your k(ρ)·h(x)/k(ρ + τ(x))")


def of_marginal(lab: Lab, claim: Claim) -> Diagnosis | None:
    """The student's own function is not the marginal."""
    answer, cases, true = lab.answer, lab.cases, lab.study.log_marginal
    name, values = answer.name("marginal"), answer.evaluate("marginal", cases)
    if text := _log_mixed_up(lab, "marginal", values, true):
        return Diagnosis("marginal", text)
    if np.allclose(values.log, -true, 0, 1e-6):
        return Diagnosis("marginal", f"{name} returns the reciprocal of the marginal.")
    if edit := edits.matching(lab, values.log):
        return Diagnosis("marginal", f"{name} is the marginal of a different prior: yours with {edit.text}.")
    if ignored := _ignored(lab, values.log):
        return Diagnosis(
            "marginal", f"{name} does not depend on {listing(ignored, 'or')}, but the marginal of your prior does."
        )
    if swapped := _swapped(lab):
        return Diagnosis("marginal", f"{name} has {swapped} the wrong way round.")
    for places in range(1, 13):
        if np.allclose(values.plain, np.exp(true).round(places), 0, 1e-15):
            return Diagnosis("marginal", f"{name} rounds to {places} decimal places, which loses the small values.")
    if lab.natural is not None and lab.family:
        rows = lab.family.contains(lab.natural)
        mean = lab.family.prior_law(lab.natural[rows], lab.fixed(rows)).mean
        gap = values.log[rows] - lab.trial.convention.log_likelihood(cases.x[rows], mean, cases.fixed[rows])
        if _vanishes(gap[np.isfinite(mean + 0 * cases.x[rows])]):
            theta = lab.model.theta.symbol
            text = f"{name} is the likelihood at the prior mean of {theta}. It should average over {theta}."
            return Diagnosis("marginal", text)
    return _by_ratio(lab, claim, "marginal", name)


def about_k(lab: Lab, log_k: Array, true: Array) -> str | None:
    """How k differs from the true one, which is known only up to a constant."""
    if is_constant(log_k + true):
        return "Your k is the integral of exp(ϑ·ρ), not its reciprocal. k must make the prior integrate to 1."
    if is_constant(log_k):
        return "Your k does not depend on ρ, but the constant that normalizes your prior does."
    if lab.family and lab.cases.rho.shape[1] == len(lab.family.domain) and lab.family.contains(lab.cases.rho).all():
        for pitfall in lab.family.pitfalls:
            if is_constant(log_k - pitfall.log_k(lab.cases.rho.T, lab.cases.fixed)):
                return pitfall.explanation
    theirs, wanted = (product(values, lab.prior_atoms, any_constant=True) for values in (log_k, true))
    if theirs and wanted:
        return f"Up to a constant, your k is {theirs}, where the shape of your prior calls for {wanted}."
    if factor := product(log_k - true, lab.prior_atoms, any_constant=True):
        return f"Your k is off by a factor of {factor}, which does not cancel."
    return f"Your k is not proportional to {wanted}, the constant that normalizes your prior." if wanted else None


def _of_k(lab: Lab, step: Step) -> Diagnosis | None:
    answer, family = lab.answer, lab.family

    def passes_with(log_k: Callable[[Cases], Array]) -> bool:
        def k(cases: Cases) -> Values:
            return Values(log_k(cases), np.ones(len(cases)), np.full(len(cases), None))

        return lab.trial.holds(partial(lab.claims.formula, step=step, log_k=k), lab.study)

    k = partial(answer.evaluate, "k")
    values, is_log = k(lab.cases), answer.functions["k"].log
    if passes_with(lambda cases: -k(cases).log):
        return Diagnosis("k", about_k(lab, values.log, -values.log) or "")
    if passes_with(lambda cases: np.log(k(cases).numbers) if is_log else k(cases).plain):
        return Diagnosis("k", _renaming(lab, "k"))
    if family is None or lab.natural is None or not family.contains(lab.natural).all():
        return None

    def true(rho: Array, fixed: Array) -> Array:
        return family.log_k(rho, fixed if lab.model.fixed else None)

    # The oracle's ρ has every component, so where the student uses the handout's ρ it is better than a fit.
    rho = lab.natural
    if lab.cases.rho.shape == rho.shape and family.contains(lab.cases.rho).all():
        same = family.prior_law(lab.cases.rho, lab.fixed()).parameters, family.prior_law(rho, lab.fixed()).parameters
        rho = lab.cases.rho if all(np.allclose(same[0][name], same[1][name]) for name in same[0]) else rho
    wanted = true(rho, lab.cases.fixed)
    if is_constant(values.log - wanted):
        return None
    text = about_k(lab, values.log, wanted)
    condition = corner(lab, partial(lab.claims.formula, step=step))
    when = f" It goes wrong only when {condition}." if condition else ""
    return Diagnosis("k", text + when) if text else None


def _of_data(lab: Lab, claim: Claim, step: Step) -> Diagnosis | None:
    """The error is free of ρ, so it lies in h, or in something that h would have to make up for."""
    h, gap = lab.answer.evaluate("h", lab.cases), claim(lab.study).gap
    assert gap is not None
    k = lab.answer.evaluate("k", lab.cases + at_rho(lab.cases, step(lab.cases).numbers)).log.reshape(2, -1)
    wanted, atoms = lab.study.log_marginal - k[0] + k[1], data_atoms(lab.model, lab.variables)
    if text := _log_mixed_up(lab, "h", h, wanted):
        return Diagnosis("h", text)
    if lab.family and np.allclose(h.log, lab.family.log_h(lab.cases.x, lab.fixed()), 0, 1e-6):
        return _of_idle_tau(lab) or _by_ratio(lab, claim, "k", "Your k(ρ)·h(x)/k(ρ + τ(x))")
    theirs, true = product(h.log, atoms), product(wanted, atoms)
    if theirs and true:
        return Diagnosis("h", f"Your h is {theirs}, where it should be {true}.")
    should = f" It should be {true}." if true else ""
    if _vanishes(h.log * np.log(10) - wanted):
        return Diagnosis("h", f"{lab.answer.name('h')} takes logs to base 10. They should be natural logs.")
    if (factor := product(gap, atoms)) not in (None, "1"):
        return Diagnosis("h", f"Your h is off by a factor of {factor}.{should}")
    if condition := corner(lab, claim):
        return Diagnosis("h", f"Your h is wrong only when {condition}.{should}")
    return (
        Diagnosis("h", f"Your k and τ fit your prior, and call for h = {true}. Yours differs from that.")
        if true
        else None
    )


def _of_idle_tau(lab: Lab) -> Diagnosis | None:
    """A component of τ that leaves the prior alone, as the Normal's x² does, still reaches k."""
    if not lab.family or "tau" not in lab.answer.functions:
        return None
    theirs, true = lab.answer.evaluate("tau", lab.cases).numbers, lab.family.tau(lab.cases.x, lab.fixed())
    if theirs.shape != true.shape:
        return None
    differing = np.flatnonzero(~np.isclose(theirs, true).all(axis=0))
    if len(differing) != 1 or not lab.family.contains(lab.cases.rho).all():
        return None
    if not is_constant(lab.answer.evaluate("k", lab.cases).log - lab.family.log_k(lab.cases.rho, lab.fixed())):
        return None
    made, wanted = (linear(tau[:, differing[0]], lab.data) for tau in (theirs, true))
    return Diagnosis(
        "tau", f"Your τ adds {made or 'something else'} to {rho_name(differing[0])} where your k needs {wanted}."
    )


def _by_ratio(lab: Lab, claim: Claim, part: Part, subject: str) -> Diagnosis | None:
    gap = claim(lab.study).gap
    assert gap is not None
    atoms = data_atoms(lab.model, lab.variables)
    factor = (
        product(gap, atoms)
        or product(gap, lab.prior_atoms)
        or product(gap, atoms | lab.prior_atoms | _posterior_atoms(lab))
    )
    if factor not in (None, "1"):
        return Diagnosis(part, f"{subject} is the true marginal times {factor}.")
    if condition := corner(lab, claim):
        return Diagnosis(part, f"{subject} is wrong only when {condition}.")
    for other in lab.model.conventions:
        cases = lab.trial.sample.pool.cases(8, 32, lab.claims.layout, other).single()
        if other is not lab.trial.convention and lab.trial.holds(claim, lab.trial.brief.surveyor(other)(cases)):
            return Diagnosis(
                part, f"{subject} is the marginal when {other.meaning}. Here {lab.trial.convention.meaning}."
            )
    return None


def _posterior_atoms(lab: Lab) -> dict[str, Array]:
    if lab.natural is None or not lab.family:
        return {}
    rows = lab.family.contains(lab.natural)
    law = lab.family.posterior_law(lab.natural[rows], lab.cases.x[rows], lab.fixed(rows))
    variables = {name: column[rows] for name, column in lab.variables.items()}
    found: list[Linear | None] = [linear(values, variables) for values in law.parameters.values()]
    return parameter_atoms([formula for formula in found if formula], lab.variables)


def _ignored(lab: Lab, log_values: Array) -> list[str]:
    """Inputs that change the true marginal and not the student's."""
    cases = lab.cases[:16]
    changed = {
        rho_name(j): at_rho(cases, np.where(np.arange(cases.rho.shape[1]) == j, lab.cases.rho[-16:], cases.rho))
        for j in range(cases.rho.shape[1])
    }
    if lab.model.fixed and not lab.trial.convention.support:
        changed[lab.model.fixed.symbol] = replace(cases, fixed=lab.cases.fixed[-16:])
    return [
        name
        for name, other in changed.items()
        if np.allclose(lab.answer.evaluate("marginal", other).log, log_values[:16], 0, 1e-9)
        and np.nanmax(np.abs(lab.survey(other).log_marginal - lab.study.log_marginal[:16])) > 1e-3
    ]


def _swapped(lab: Lab) -> str | None:
    """The fixed value and a component of ρ, if the student's marginal is right once the two change places."""
    cases, fixed = lab.cases, lab.model.fixed
    for j in range(cases.rho.shape[1]) if fixed else ():
        rho = np.where(np.arange(cases.rho.shape[1]) == j, cases.fixed[:, None], cases.rho)
        other = replace(cases, rho=rho, fixed=cases.rho[:, j])
        rows = admissible(other, lab.model, lab.trial.convention, lab.claims.layout) & (other.fixed != cases.fixed)
        if fixed and _vanishes(lab.answer.evaluate("marginal", other[rows]).log - lab.study.log_marginal[rows]):
            return f"{fixed.symbol} and {rho_name(j)}"
    return None


def _vanishes(gap: Array) -> bool:
    return len(gap) >= 10 and bool((np.abs(gap) < 1e-6).all())


def _log_mixed_up(lab: Lab, part: Part, values: Values, true: Array) -> str | None:
    other = np.log(values.numbers) if lab.answer.functions[part].log else values.plain
    return _renaming(lab, part) if np.allclose(other, true, 0, 1e-6) else None


def _renaming(lab: Lab, part: Part) -> str:
    name, family = lab.answer.name(part), lab.model.name
    if lab.answer.functions[part].log:
        return f"{name} returns the value itself, not its log. Name it {family}_{part}."
    return f"{name} returns the log of the value. Name it {family}_log_{part}."
