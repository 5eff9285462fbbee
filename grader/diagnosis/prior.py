"""What is wrong with a prior, or with the domain declared for it."""

import itertools

import numpy as np

from grader.checks.axis import axis_of
from grader.checks.fit import best_fit, span_of
from grader.checks.trial import Trial
from grader.diagnosis.corner import corner, only_when
from grader.diagnosis.formulas import linear, product
from grader.diagnosis.lab import Diagnosis, Lab, is_constant, written
from grader.diagnosis.terms import rho_variables
from grader.model import Array
from grader.text import listing, number


def of_obstacle(trial: Trial) -> Diagnosis | None:
    """A prior on which no check could be run."""
    answer, model = trial.answer, trial.answer.model
    name, theta = answer.name("prior"), model.theta.symbol
    if trial.obstacle == "constant":
        return Diagnosis(
            "prior", f"The shape of {name} does not change with ρ, so no update could turn it into the posterior."
        )
    if trial.obstacle == "whole":
        return Diagnosis(
            "prior", f"{name} works only for whole ρ. A conjugate family has fractional ρ too: use Γ, not factorials."
        )
    cases = trial.sample.pool.cases(trial.sample.tried, trial.sample.tried + 24, trial.sample.layout, trial.convention)
    values = answer.prior(np.repeat(axis_of(model.theta).scouts, len(cases), axis=0), cases)
    if values.raised.all():
        return Diagnosis("prior", f"{name} {values.faults[0].message}, whatever ρ is. All three checks need the prior.")
    is_log = answer.functions["prior"].log
    other = np.log(values.numbers) if is_log else values.plain
    if np.isfinite(best_fit(other, model, trial.convention)[1][:, 0]).mean() > 0.5 and np.ptp(other, axis=1).max() > 0:
        meant = f"{model.name}_prior" if is_log else f"{model.name}_log_prior"
        return Diagnosis(
            "prior",
            f"{name} returns {'the density, not its log' if is_log else 'the log of the density'}. Name it {meant}.",
        )
    everywhere = {"NaN": np.isnan(values.numbers), "0": values.numbers == -np.inf, "negative": values.sign < 0}
    for what, found in everywhere.items():
        if found.all() and not trial.study.usable.any():
            return Diagnosis("prior", f"{name} is {what} at every {theta} and ρ that was tried, so it is no density.")
    if (trial.study.log_mass == np.inf).mean() > 0.9:
        return Diagnosis(
            "prior", f"{name} does not fall off towards an end of {theta}'s range, so its integral is infinite."
        )
    return None


def of_constant(lab: Lab) -> Diagnosis | None:
    """A prior that integrates to something other than 1."""
    log_mass, answer = lab.study.log_mass, lab.answer
    if answer.answers("k", lab.cases) and not is_constant(log_mass):
        log_k = answer.evaluate("k", lab.cases).log
        if np.allclose(log_mass, -log_k, 0, 1e-6):
            return Diagnosis(
                "prior", "Your prior integrates to 1/k(ρ): it is the kernel alone, without the factor k(ρ)."
            )
        if np.allclose(log_mass, -2 * log_k, 0, 1e-6):
            return Diagnosis(
                "prior", "Your prior integrates to 1/k(ρ)²: it divides the kernel by k(ρ) where it should multiply."
            )
    law = lab.law_text()
    shape = f"Your prior has the shape of {law}, but" if law else "Your prior"
    if formula := product(log_mass, lab.prior_atoms):
        return Diagnosis(
            "prior",
            f"{shape} integrates to {formula}." + " Divide it by that." * bool(law or lab.trial.passed("conjugacy")),
        )
    when = only_when(lab, lab.claims.normalization)
    if edge := support(lab):
        return Diagnosis("prior", f"{edge}, and its constant does not make what is left integrate to 1.{when}")
    if law or when:
        return Diagnosis("prior", f"{shape} has a constant that does not normalize it.{when}")
    return None


def of_no_density(lab: Lab) -> Diagnosis | None:
    """A declared domain with ρ in it at which the prior is no density."""
    finding, law = lab.trial.findings["normalization"], lab.law()
    assert finding.case and finding.failure
    declared = f"{lab.model.name.upper()}_DOMAIN"
    if law and lab.family:
        # Each usual parameter that is never negative on the usable cases has to be positive.
        needed = {name: f for name, f in law[1].items() if name != "mean"}
        here = rho_variables(lab.model, finding.case)
        if broken := [f"{f} = {number(f(here)[0])}" for f in needed.values() if not f(here)[0] > 0]:
            conditions = listing(f"{formula} > 0" for formula in needed.values())
            return Diagnosis(
                "domain",
                f"Your prior is {lab.law_text()}, which is a density only where {conditions}. "
                f"{declared} is wider than that: it allows {broken[0]}.",
            )
        text = f"Your prior is {lab.law_text()} elsewhere, and that is a density at this ρ too."
        return Diagnosis("prior", f"{text} But {finding.failure.message}{only_when(lab, lab.claims.normalization)}")
    condition = corner(lab, lab.claims.normalization)
    return (
        Diagnosis("domain", f"Your prior is no density when {condition}, and {declared} allows that.")
        if condition
        else None
    )


def of_family(lab: Lab) -> Diagnosis | None:
    """A prior for which no update was found."""
    for other in lab.model.conventions:
        if lab.natural is None and (law := lab.law_text(other)):
            meaning = lab.trial.convention.meaning
            return Diagnosis("prior", f"Your prior is {law}, which is conjugate when {other.meaning}. Here {meaning}.")
    if law := lab.law_text():
        return Diagnosis("prior", f"Your prior is {law}. That family is too narrow: no ρ in it gives the posterior.")
    if edge := support(lab, moving=True):
        return Diagnosis(
            "prior", f"{edge}, so ρ shifts where it lives. Data never move a prior's support, so it is not conjugate."
        )
    scouts = lab.study.scouts[np.isfinite(lab.study.scouts).all(axis=1)]
    if (
        len(scouts) > 10
        and np.isnan(span_of(lab.model, lab.trial.convention).fit(scouts[1:] - scouts[0])[:, 0]).mean() > 0.5
    ):
        return Diagnosis(
            "prior",
            f"Your prior does not depend on ρ through exp(ϑ·ρ) with this likelihood's ϑ({lab.model.theta.symbol}), "
            "and a search found no ρ at which it is the posterior. Build it from the likelihood's own factors.",
        )
    return None


def meant(lab: Lab, log_marginal: Array) -> Diagnosis | None:
    """The prior to which both the student's update and their marginal belong, if there is one."""
    family, cases = lab.family, lab.cases
    if not family or cases.rho.shape[1] != len(family.domain):
        return None
    added, tau = lab.claims.by_update(cases).numbers - cases.rho, family.tau(cases.x, lab.fixed())
    for order in map(list, itertools.permutations(range(tau.shape[1]))):
        for shift in itertools.product((0, -1, 1), repeat=tau.shape[1]) if np.allclose(added[:, order], tau) else ():
            rho = cases.rho[:, order] + shift
            rows = family.contains(rho)
            gap = family.log_marginal(cases.x[rows], rho[rows], lab.fixed(rows)) - log_marginal[rows]
            if rows.mean() > 0.5 and np.allclose(gap, 0, 0, 1e-6) and (law := lab.law_at(family, rho)):
                own = f"is {text}." if (text := lab.law_text()) else "is not that density."
                own += f" {edge}." if not text and (edge := support(lab)) else ""
                return Diagnosis(
                    "prior", f"Your update and marginal are right for {written(law)}, but your prior {own}"
                )
    return None


def support(lab: Lab, moving: bool = False) -> str | None:
    """Where the prior is cut off, if it is."""
    study, axis = lab.study[8::6], axis_of(lab.model.theta)
    if not np.isnan(study.fitted).all():
        return None
    each, steps = np.arange(len(study))[:, None], np.linspace(0, 1, 17)
    for word, end in zip(("below", "above"), axis.reach(), strict=True):
        inside, outside = study.median[:, None], np.zeros((len(study), 1)) + axis.theta(end)
        for _ in range(20 if abs(outside[0, 0]) > 1e6 else 10):
            theta = inside + (outside - inside) * steps
            log = lab.answer.prior(theta, study.cases).log
            last = np.minimum((log == -np.inf).argmax(axis=1), 16)[:, None]
            if not (last > 0).all():
                break
            inside, outside = theta[each, last - 1], theta[each, last]
        else:
            edge = linear(inside[:, 0], rho_variables(lab.model, study.cases))
            if edge and (set(edge.weights) != {"1"} or not moving):
                return f"Your prior is 0 wherever {lab.model.theta.symbol} is {word} {edge}"
    return None
