"""Where a diagnosis is worked out: the cases of a trial, and fresh ones that it must hold on as well."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from grader import oracle
from grader.checks.survey import Study
from grader.checks.trial import Trial
from grader.diagnosis.formulas import Linear, linear
from grader.diagnosis.terms import all_variables, data_variables, parameter_atoms, rho_variables
from grader.model import Array, Convention
from grader.results import Blame
from grader.text import rho_name
from reference import Family

NamedLaw: TypeAlias = tuple[str, dict[str, Linear]]
_FRESH = 24


@dataclass(frozen=True)
class Diagnosis:
    blame: Blame
    text: str


class Lab:
    def __init__(self, trial: Trial) -> None:
        self.trial, self.answer, self.claims = trial, trial.answer, trial.claims
        self.model, self.survey, sample = trial.answer.model, trial.survey, trial.sample
        fresh = sample.pool.cases(sample.tried, sample.tried + _FRESH, sample.layout, trial.convention)
        self.everything = trial.study + self.survey(fresh)
        # Single observations are easier to reason about, and a sure integral is needed to read off a formula.
        self.study = self.everything[self.everything.usable & (self.everything.cases.count == 1)]
        self.study = self.study[(self.study.error < 1e-7) & (self.study.load < 0.6)]
        self.cases = self.study.cases
        self.family = oracle.family_of(trial.brief.assignment, self.model, trial.convention)

    @cached_property
    def variables(self) -> dict[str, Array]:
        return all_variables(self.model, self.cases)

    @cached_property
    def data(self) -> dict[str, Array]:
        return data_variables(self.model, self.cases)

    @cached_property
    def natural(self) -> Array | None:
        """The handout's ρ for each case, if the prior is in the oracle's family throughout."""
        return self.natural_of(self.study)

    def natural_of(self, study: Study, convention: Convention | None = None) -> Array | None:
        family = oracle.family_of(self.trial.brief.assignment, self.model, convention or self.trial.convention)
        if not family or not len(study):
            return None
        rho = oracle.natural(family, self.model, study)[1]
        return rho if family.contains(rho).mean() > 0.8 else None

    def law(self, convention: Convention | None = None) -> NamedLaw | None:
        """The prior's name, and its usual parameters in terms of the student's ρ."""
        family = oracle.family_of(self.trial.brief.assignment, self.model, convention or self.trial.convention)
        rho = self.natural_of(self.study, convention) if convention else self.natural
        return None if rho is None or not family else self.law_at(family, rho)

    def law_at(self, family: Family, rho: Array) -> NamedLaw | None:
        """The same, for the prior that has these of the handout's ρ."""
        rows = family.contains(rho)
        law = family.prior_law(rho[rows], self.cases.fixed[rows] if self.model.fixed else None)
        variables = rho_variables(self.model, self.cases[rows])
        found = {name: linear(values, variables) for name, values in law.parameters.items()}
        parameters = {name: formula for name, formula in found.items() if formula}
        return (law.name, parameters) if len(parameters) == len(found) else None

    def law_text(self, convention: Convention | None = None) -> str | None:
        law = self.law(convention)
        return written(law) if law else None

    @cached_property
    def parameters(self) -> list[Linear]:
        law = self.law()
        return list(law[1].values()) if law else [Linear({rho_name(j): 1}) for j in range(self.cases.rho.shape[1])]

    @cached_property
    def prior_atoms(self) -> dict[str, Array]:
        return parameter_atoms(self.parameters, self.variables)

    def fixed(self, rows: Array | slice = slice(None)) -> Array | None:
        return self.cases.fixed[rows] if self.model.fixed else None


def written(law: NamedLaw) -> str:
    return f"{law[0]}({', '.join(f'{name} {f}' if len(name) > 1 else str(f) for name, f in law[1].items())})"


def is_constant(values: Array) -> bool:
    return bool(len(values) > 3 and np.ptp(values) < 1e-6)
