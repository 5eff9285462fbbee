"""Finds where a student's ρ lives, and gathers usable cases there."""

from itertools import islice, product
from math import ceil, inf
from typing import Literal, TypeAlias

import numpy as np

from grader.cases import Cases, Domain, Layout, Pool, joined
from grader.checks.survey import Study, Surveyor
from grader.model import Array
from grader.plugin.answer import at_rho

# Why no check can pass: no density at most ρ, none at fractional ρ, one density for every ρ, or all out of range.
Obstacle: TypeAlias = Literal["few", "whole", "constant", "range"]

MIN_SHARE = 0.1  # of the draws, that must be usable
MIN_VARIATION = 0.01
_MAX_TRIED = 14  # times the number of cases
_PILOT = 30
_MAX_PATTERNS = 16


class Sample:
    def __init__(self, survey: Surveyor, pool: Pool, domain: Domain | None, wanted: int) -> None:
        self.survey, self.pool, self.wanted = survey, pool, wanted
        self.layout = Layout(domain, declared=True) if domain else Layout(((0, inf),) * self._length(), declared=False)
        self.closer = False  # whether ρ is drawn nearer 0 than the contract asks, for want of densities
        self._fill()
        if self.obstacle() in ("few", "range") and (better := self._other_layout()):
            first, self.layout = self.study, better
            self._fill()
            if domain:  # a declared domain is a claim about all of it, so what was found before still counts
                self.study += first
        skipped = self.study[: self.wanted]
        if not domain and skipped.outside.any() and not self.obstacle():
            # The first cases hold every corner of the data. None may be lost with a ρ that lies outside the family.
            cases, usable = skipped.cases[skipped.outside], self.study.cases.rho[self.study.usable]
            self.study += survey(at_rho(cases, usable[-len(cases) :]))

    def _fill(self) -> None:
        self.tried = 0
        self.study = self._batch(self.wanted)
        while self.study.usable.sum() < self.wanted and self.grow():
            pass

    def grow(self) -> bool:
        """Adds cases, unless that is hopeless."""
        usable = int(self.study.usable.sum())
        if usable < MIN_SHARE / 2 * self.tried or self.tried >= _MAX_TRIED * self.wanted:
            return False
        missing = self.wanted - usable if usable < self.wanted else self.wanted // 4
        self.study += self._batch(missing * self.tried / usable)
        return True

    def obstacle(self) -> Obstacle | None:
        study = self.study
        usable = study[study.usable]
        if (~study.outside).mean() < MIN_SHARE:
            return "few"
        if len(usable) < self.wanted:
            return "range" if study.beyond.sum() > len(usable) else "few"
        if not (usable.cases.rho % 1).any():
            return "whole"
        return None if _varies(usable) else "constant"

    def excuse_overflows(self) -> None:
        """Finds the ρ that give no density only because the true one is out of range, and marks them so."""
        suspects = np.flatnonzero(self.study.outside)
        for rows in (suspects[:2], suspects[2:]):
            if not len(rows):
                return
            excused = rows[self._out_of_range(self.study.cases[rows].single())]
            self.study.log_mass[excused], self.study.load[excused] = 0, inf
            if len(excused) < len(rows):  # one true failure is enough
                self.study = self.study[~self.study.outside | np.isin(np.arange(len(self.study)), rows)]
                return

    def _out_of_range(self, cases: Cases) -> Array:
        """Walks to each ρ from a usable one, and sees whether the densities leave our range before they end."""
        steps, each = (np.arange(8) + 0.618) / 8.3, np.arange(len(cases))
        near, far = np.zeros_like(cases.rho) + self.study.cases.rho[self.study.usable.argmax()], cases.rho
        excused = np.zeros(len(cases), bool)
        for _ in range(3):
            path = near[:, None] + steps[:, None] * (far - near)[:, None]
            study = self.survey(at_rho(cases[each.repeat(len(steps))], path.reshape(-1, path.shape[2])))
            dense = np.logical_and.accumulate(~study.outside.reshape(len(cases), -1), axis=1)
            excused |= (dense & (study.load.reshape(dense.shape) > 1)).any(axis=1)
            stop = dense.sum(axis=1)
            path = np.hstack([near[:, None], path, far[:, None]])
            near, far = path[each, stop], path[each, stop + 1]
            if excused.all():
                break
        return excused

    def _batch(self, size: float) -> Study:
        start, self.tried = self.tried, self.tried + ceil(1.02 * size) + 1  # a few will be out of range
        return self.survey(self.pool.cases(start, self.tried, self.layout, self.survey.convention))

    def _length(self) -> int:
        cases = self.pool.cases(0, 4, Layout(((0, inf),) * 2, declared=False), self.survey.convention)
        tau = self.survey.answer.length_of("tau", cases)
        return tau or 2

    def _other_layout(self) -> Layout | None:
        """Smaller ρ if these were too large, and otherwise other signs. τ's length may itself be a mistake."""
        study, layout = self.study, self.layout
        zooms = [Layout(layout.domain, layout.declared, zoom) for zoom in (0.1, 0.01, 10)]
        too_large = (study.beyond | [bool(fault and fault.overflow) for fault in study.faults]).mean() > 0.5
        groups = [zooms] * bool(too_large)
        if not layout.declared:
            for length in dict.fromkeys([len(layout.domain), 2, 3]):
                signs = islice(product([(0.0, inf), (-inf, 0.0)], repeat=length), _MAX_PATTERNS)
                groups.append([Layout(domain, declared=False) for domain in signs if domain != layout.domain])
            groups += [zooms] * bool(not too_large and study.usable.any())  # such as a mean and a variance
        for group in groups:
            pilots = [self.pool.cases(8, 8 + _PILOT, other, self.survey.convention) for other in group]
            shares = self.survey(joined(pilots)).usable.reshape(len(group), -1).mean(axis=1)
            if shares.max() >= 1.5 * MIN_SHARE:
                self.closer = group is zooms and not too_large
                return group[int(shares.argmax())]
        return None


def _varies(study: Study) -> bool:
    """Whether the prior's shape differs between cases that have the same fixed value."""
    order = np.argsort(study.cases.fixed, kind="stable")
    fixed = study.cases.fixed[order]
    shapes = np.column_stack([study.scouts - study.log_mass[:, None], np.log(np.abs(study.median)) / 100])[order]
    return bool((np.abs(shapes - shapes[np.searchsorted(fixed, fixed)]) > MIN_VARIATION).any())
