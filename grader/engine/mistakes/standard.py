"""What the parts of an answer are held to while its mistakes are traced."""

from abc import ABC, abstractmethod
from dataclasses import replace

import numpy as np

from grader.answer.parts import Part
from grader.bayes.study import Study
from grader.cases.layout import Layout
from grader.cases.pool import ordinary, placed
from grader.cases.table import Cases
from grader.engine.mistakes.likelihood_terms import h_is_right
from grader.engine.sampling import rho_length
from grader.engine.verdicts import FamilyCheck
from grader.numerics.rows import Array, joined
from grader.questions import conjugacy
from grader.questions.question import Evidence, Question

_EACH = 20  # So many probes share a fixed value, which is enough to test a fit among them.
_SAMPLES = 12
_MILD = 0.4  # No plain formula comes near an overflow at a ρ with less risk than this.


class Standard(ABC):
    def __init__(self, check: FamilyCheck) -> None:
        self.check, task = check, check.task
        if check.evidence:
            evidence = check.evidence
        else:
            bayes = task.bayes(check.convention)
            layout = Layout(task.domain) if task.domain else Layout.positive(rho_length(bayes, task.pool))
            evidence = Evidence(bayes, layout, task.assignment.intervals)
        # Whether an update stays inside a declared domain is a matter apart from whether it is right.
        self.evidence = replace(evidence, layout=replace(evidence.layout, declared=False))
        self._probes: dict[bool, Cases] = {}

    def probes(self, samples: bool = False) -> Cases:
        """Mild cases, among which the fixed value of each failure recurs."""
        if samples not in self._probes:
            self._probes[samples] = self._made_probes(samples)
        return self._probes[samples]

    def with_failures(self, samples: bool, far: bool = False) -> Cases:
        """The probes, and the cases at which checks failed."""
        findings = [each for each in self.check.findings.values() if far or not each.far]
        failed = [each.witness.cases for each in findings if each.witness and each.witness.usable[0]]
        tables = [self.probes(samples), *(cases for cases in failed if cases.are_samples == samples)]
        return joined([table.with_room_for(max(each.data.shape[1] for each in tables)) for table in tables])

    def moved(self, mover: Part, cases: Cases) -> Array:
        """Where the part takes ρ after each case's data."""
        if "data" in mover.arguments:
            return self.evidence.answer.evaluate(mover, cases).numbers
        return conjugacy.walk(self.evidence, cases, mover)[0]

    def h_is_right(self) -> bool:
        return h_is_right(self.evidence, self.with_failures(False))

    @abstractmethod
    def moves_rightly(self, mover: Part) -> bool:
        """Whether τ, the update or the update on a sample takes ρ to the posterior."""

    @abstractmethod
    def follows(self, question: Question, mover: Part) -> bool:
        """Whether the answer is right about the student's own posterior, which is the prior at the mover's ρ."""

    @abstractmethod
    def k_is_right(self) -> bool: ...

    def _made_probes(self, samples: bool) -> Cases:
        check, model, layout = self.check, self.evidence.model, self.evidence.layout
        plain = ordinary(model, 2 * _EACH + 3, len(layout), samples)
        if samples:
            cases = plain[:_SAMPLES]
        else:
            failed = [each.witness.cases.fixed for each in check.findings.values() if each.witness and not each.far]
            values = np.unique(np.vstack([plain.fixed[[1, 2]], *failed]), axis=0) if model.known else plain.fixed[:2]
            cases = plain[np.arange(_EACH * len(values)) % len(plain)].replace(fixed=values.repeat(_EACH, axis=0))
        cases = placed(cases, layout, model, check.convention)
        if not check.has_prior:
            return cases
        rho, risk = check.usable.cases.rho, check.usable.risk
        mild = rho[(rho % 1 != 0).any(axis=1) & (risk < _MILD)]
        return cases.at(np.resize(mild if len(mild) >= _SAMPLES else rho, cases.rho.shape))


def numbered(cases: Cases) -> Cases:
    return cases.replace(variant=np.arange(len(cases)))


def mild(study: Study) -> Study:
    return study[study.usable & ~study.strained]


def agree(first: Array, second: Array) -> bool:
    return bool(np.isfinite(first).any() and np.allclose(first, second, 1e-6, 1e-9, equal_nan=True))
