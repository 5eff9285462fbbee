"""What is wrong with an update, or with the τ that it adds."""

from functools import partial

import numpy as np

from grader.checks.claims import Step
from grader.diagnosis import prior
from grader.diagnosis.corner import corner
from grader.diagnosis.formulas import Linear, linear
from grader.diagnosis.lab import Diagnosis, Lab
from grader.diagnosis.solve import Truth
from grader.diagnosis.terms import all_variables
from grader.model import Array
from grader.plugin.answer import at_rho
from grader.text import listing, number, rho_name


def of_update(lab: Lab, truth: Truth) -> Diagnosis | None:
    if truth.impossible:
        return prior.of_family(lab)
    text = _with_memory(lab) or compare(lab, truth, lab.claims.by_update, "Your update")
    return Diagnosis("update", text) if text else None


def of_escape(lab: Lab) -> Diagnosis | None:
    """An update that is right, and a domain that it does not stay in."""
    failure = lab.trial.findings["conjugacy"].failure
    assert failure and failure.example
    for j, (value, (low, high)) in enumerate(zip(failure.example.updated, lab.claims.layout.domain, strict=True)):
        if value is not None and not low < value < high:
            side = f"below {number(high)}" if value >= high else f"above {number(low)}"
            return Diagnosis(
                "domain",
                f"Your update is right, but {lab.model.name.upper()}_DOMAIN keeps {rho_name(j)} {side}, and the update "
                f"takes it to {number(value)}. The domain must hold every posterior as well.",
            )
    return None


def compare(lab: Lab, truth: Truth, step: Step, subject: str) -> str | None:
    """What the step does to each component of ρ, beside what it should do."""
    claim = partial(lab.claims.undeclared().conjugacy, step=step)
    theirs, cases = step(lab.cases).numbers, lab.cases
    if np.array_equal(theirs, cases.rho):
        wanted = [f"{rho_name(j)} by {f}" for j, f in enumerate(truth.increments) if f and f.weights]
        whole = truth.exists and all(truth.increments)
        return f"{subject} leaves ρ as it was." + (f" The likelihood raises {listing(wanted)}." if whole else "")
    true = _true_rho(lab, truth, step)
    if true is None:
        text = _in_usual_parameters(lab, step, subject)
    elif text := _by_component(lab, theirs, true, np.ones(len(cases), bool), truth, subject):
        return text
    condition = corner(lab, claim)
    if condition and true is not None:
        wrong = (np.abs(theirs - true) > 1e-6).any(axis=1)
        there = "There it leaves ρ as it was." if np.array_equal(theirs[wrong], cases.rho[wrong]) else None
        text = there or _by_component(lab, theirs, true, wrong, truth, "There it") or _wanted(truth, theirs, true)
    elif true is not None:
        text = _wanted(truth, theirs, true)
    return " ".join(filter(None, [condition and f"{subject} is wrong only when {condition}.", text])) or None


def _true_rho(lab: Lab, truth: Truth, step: Step) -> Array | None:
    """On all the lab's cases, if a confirmed formula gives it."""
    right = truth.tau(step) if all(truth.increments) else None
    if right and lab.trial.holds(partial(lab.claims.undeclared().conjugacy, step=right), lab.study):
        return right(lab.cases).numbers
    return None


def _by_component(lab: Lab, theirs: Array, true: Array, rows: Array, truth: Truth, subject: str) -> str | None:
    variables, clauses = all_variables(lab.model, lab.cases[rows]), []
    for j in np.flatnonzero((~(np.abs(theirs - true)[rows] < 1e-6)).any(axis=0)).tolist():
        name, wanted, made = rho_name(j), truth.increments[j], linear(theirs[rows, j], variables)
        if not made or not wanted:
            return None
        added, old = made + -Linear({name: 1}), Linear({name: 1})
        if not any("ρ" in variable for variable in added.weights):
            clauses.append(
                f"adds {added if added.weights else 'nothing'} to {name} where the likelihood contributes {wanted}"
            )
        else:
            forgets = "" if any("ρ" in variable for variable in made.weights) else ", forgetting its old value"
            clauses.append(f"sets {name} to {made}{forgets}, where it should be {old + wanted}")
    return f"{subject} {', and '.join(clauses)}." if clauses else None


def _wanted(truth: Truth, theirs: Array, true: Array) -> str | None:
    wrong = np.flatnonzero((~(np.abs(theirs - true) < 1e-6)).any(axis=0)).tolist()
    clauses = [f"exactly {truth.increments[j]} to {rho_name(j)}" for j in wrong]
    return f"The likelihood contributes {listing(clauses)}, and you do not always add that." if clauses else None


def _in_usual_parameters(lab: Lab, step: Step, subject: str) -> str | None:
    """For a ρ to which nothing is simply added: what happens to the prior's usual parameters."""
    family, before = lab.family, lab.natural
    if family is None or before is None:
        return None
    moved = step(lab.cases).numbers
    finite = np.isfinite(moved).all(axis=1)
    after = np.full_like(before, np.nan)
    if (found := lab.natural_of(lab.survey(at_rho(lab.cases, moved)[finite]))) is not None:
        after[finite] = found
    rows = family.contains(before) & family.contains(after)
    if rows.sum() < 10:
        return None
    start, reached = (family.prior_law(rho[rows], lab.fixed(rows)) for rho in (before, after))
    true = family.posterior_law(before[rows], lab.cases.x[rows], lab.fixed(rows))
    variables = all_variables(lab.model, lab.cases[rows])
    clauses = []
    for name, values in true.parameters.items():
        if not np.allclose(reached.parameters[name], values, 1e-6, 1e-9):
            made, wanted = (
                linear(each - start.parameters[name], variables) for each in (reached.parameters[name], values)
            )
            called = f"the {name}" if len(name) > 1 else f"its {'second' if name == 'b' else 'first'} parameter"
            how = f"adds {made} to {called}" if made and len(made.weights) <= 2 else f"gets {called} wrong"
            clauses.append(how + (f", which should grow by {wanted}" if wanted else ""))
    law = lab.law_text() or f"a {true.name}"
    return f"Your prior is {law}. {subject} {', and '.join(clauses)}." if clauses else None


def _with_memory(lab: Lab) -> str | None:
    once, again = (lab.claims.by_update(lab.cases).numbers for _ in range(2))
    if np.allclose(once, again, equal_nan=True):
        return None
    return "Your update gives different results for the same inputs. It keeps something from one call to the next."
