"""Where the grader meets `reference`. The students' kit leaves this module out."""

from collections.abc import Sequence
from functools import partial

import numpy as np

import reference
from grader.assignment import Assignment, blaming, run_family_file
from grader.checks.axis import axis_of
from grader.checks.fit import EXACT
from grader.checks.survey import SecondOpinion, Study
from grader.model import Array, Convention, Model
from grader.results import FamilyResult


def family_of(assignment: Assignment, model: Model, convention: Convention) -> reference.Family | None:
    """The closed forms. An instructor's own family need not have any."""
    for path in assignment.family_files:
        if path.stem == model.name:
            given = run_family_file(path).get("ORACLE", ())
            families = [given] if isinstance(given, reference.Family) else given
            return next((family for family in families if family.convention == convention.name), None)
    return reference.family(model.name, convention.name)


def vet(assignment: Assignment) -> None:
    """Refuses an instructor's ORACLE that cannot be called, or that describes other data than its MODEL does."""
    for path in assignment.family_files:
        model = assignment.model(path.stem)
        for convention in model.conventions:
            with blaming(path):
                if family := family_of(assignment, model, convention):
                    if (family.fixed_range is None) != (model.fixed is None):
                        raise ValueError("ORACLE must set fixed_range if, and only if, MODEL has a fixed value")
                    x, theta, fixed = model.trial_values(convention)
                    theirs = family.log_likelihood(x, theta, fixed if model.fixed else None)
                    if not np.allclose(theirs, convention.log_likelihood(x, theta, fixed)):
                        raise ValueError("h(x)·exp(ϑ·τ(x)) from ORACLE is not the likelihood that MODEL states")


def solution(assignment: Assignment, graded: FamilyResult) -> Sequence[str]:
    """The worked answer under the convention that a student was graded by."""
    model = assignment.model(graded.name)
    family = family_of(assignment, model, model.convention(graded.convention))
    return family.solution if family else ()


def second_opinion(assignment: Assignment, model: Model, convention: Convention) -> SecondOpinion | None:
    family = family_of(assignment, model, convention)
    return partial(_closed_forms, family, model) if family else None


def natural(family: reference.Family, model: Model, study: Study) -> tuple[Array, Array]:
    """c and ρ* such that the student's log prior is c + ϑ(θ)·ρ*, and NaN where it is not of that form."""
    vartheta = family.vartheta(axis_of(model.theta).scouts[0], study.cases.fixed[:, None] if model.fixed else None)
    centre = vartheta.mean(axis=-2, keepdims=True)
    values = study.fitted[:, :, None]
    rho = np.linalg.pinv(vartheta - centre, 1e-10) @ (values - values.mean(axis=1, keepdims=True))
    constants = (values - vartheta @ rho)[:, :, 0]
    fits = np.ptp(constants, axis=1) < EXACT
    return np.where(fits, constants.mean(axis=1), np.nan), np.where(fits[:, None], rho[:, :, 0], np.nan)


def _closed_forms(family: reference.Family, model: Model, study: Study) -> tuple[Array, Array]:
    constant, rho = natural(family, model, study)
    rows = study.usable & family.contains(rho)
    fixed = study.cases.fixed[rows] if model.fixed else None
    log_mass, log_marginal = np.full((2, len(study)), np.nan)
    log_mass[rows] = constant[rows] - family.log_k(rho[rows], fixed)
    log_marginal[rows] = family.log_marginal(study.cases.x[rows], rho[rows], fixed)
    return log_mass, log_marginal
