"""Finds where a student's ρ lives, and gathers usable cases there."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, product
from math import ceil, inf
from typing import Literal, TypeAlias

import numpy as np

from grader.answer.parts import TAU, UPDATE
from grader.bayes.rule import Bayes
from grader.bayes.study import Study
from grader.cases.layout import Domain, Layout
from grader.cases.pool import Pool, ordinary, placed
from grader.engine.excuses import is_no_box, without_excused, without_overflows
from grader.numerics.rows import Array, joined
from grader.questions.stated_prior import StatedPrior

# No check can pass if the prior is a density at too few ρ, is the same at all, or is always out of range.
Obstacle: TypeAlias = Literal["few", "constant", "range"]

_AMPLE, _ENOUGH = 0.4, 0.15  # These are shares of the ρ tried at which the prior is a usable density.
_MIN_VARIATION = 0.01
_MAX_TRIED = 25  # This multiplies the number of cases wanted.
_GLANCE, _PILOT = 6, 40
_FEWEST = 24  # So many cases will do for a prior that has to be integrated over two axes.
# A student who declares nothing may mean any of these by a component: such as a mean, or a small variance.
_INTERVALS = ((0.0, inf), (-inf, 0.0), (0.0, 1.0), (0.0, 0.05), (2.0, inf))


class Sampler:
    """The cases of one kind that have been studied so far. More are added when a question needs them."""

    def __init__(self, bayes: Bayes, pool: Pool, layout: Layout, wanted: int, samples: bool = False) -> None:
        self.bayes, self.pool, self.layout, self.samples = bayes, pool, layout, samples
        self._opening, self._tried = pool.opening(len(layout), samples), 0
        self.wanted = wanted + pool.added(samples)
        self.study = self._batch(max(self.wanted, self._opening))

    @property
    def study(self) -> Study:
        return self._study

    @study.setter
    def study(self, study: Study) -> None:
        self._study, self.usable = study, study.where_usable

    def fill(self) -> None:
        study = self.study
        if len(self.bayes.model.theta.axes) > 1 and not (study.span >= 0)[study.usable].any():
            self.wanted = min(self.wanted, _FEWEST)
        lost = ~study.usable[: self._opening]
        if lost.any() and study.usable.any():
            # The opening holds every corner of the data. None may be lost along with a ρ that cannot be used.
            cases, usable = study.cases[: self._opening][lost], self.usable
            mild = usable.cases.rho[np.argsort(usable.risk, kind="stable")[: len(usable) // 2 + 1]]
            self.study += self.bayes.study(cases.at(mild[np.arange(len(cases)) % len(mild)]))
        while len(self.usable) < self.wanted and self.grow():
            pass

    def grow(self) -> bool:
        """Adds cases, unless that is hopeless."""
        usable = len(self.usable)
        if not usable or self._tried >= _MAX_TRIED * self.wanted:
            return False
        missing = self.wanted - usable if usable < self.wanted else self.wanted // 4
        self.study += self._batch(min(missing * self._tried / usable, 5 * self.wanted))
        return True

    def _batch(self, size: float) -> Study:
        start, self._tried = self._tried, self._tried + ceil(1.03 * size) + 1  # A few will be out of range.
        cases = self.pool.cases(start, self._tried, self.layout, self.bayes.convention, self.samples)
        return without_overflows(self.bayes, self.bayes.study(cases))


def gather(bayes: Bayes, pool: Pool, domain: Domain | None, wanted: int) -> tuple[Sampler, Obstacle | None]:
    layout = Layout(domain, declared=True) if domain else Layout.positive(rho_length(bayes, pool))
    sampler = first = Sampler(bayes, pool, layout, wanted)
    fractional = first.study[(first.study.cases.rho % 1 != 0).all(axis=1)]
    if _shares(fractional, 1)[0] < _AMPLE:
        # From here on the choice rests on cases that are the same on every seed, so that the mark is too.
        chosen = _best_layout(bayes, layout)
        if not chosen:
            return first, "range" if first.study.beyond.sum() > max(
                first.study.outside.sum(), first.study.usable.sum()
            ) else "few"
        if chosen != layout:
            sampler = Sampler(bayes, pool, chosen, wanted)
    sampler.fill()
    if domain:  # A declared domain is a claim about all of it, so what was found at first still counts.
        study = sampler.study if sampler is first else sampler.study + first.study
        if is_no_box(study):
            sampler.layout = replace(sampler.layout, loose=True)
        sampler.study = study if sampler.layout.loose else without_excused(bayes, study)
    if not len(sampler.usable):
        return sampler, "range"
    return sampler, None if _varies(sampler.usable) else "constant"


def _shares(study: Study, groups: int) -> Array:
    """A prior that is integrated over two axes is left out of most cases, and is not held to account for those."""
    left_out = (study.span < 0) & (study.risk == inf) & (study.centre.shape[1] > 1) & (study.log_mass == 0)
    return np.asarray(
        study.usable.reshape(groups, -1).sum(axis=1) / np.maximum((~left_out).reshape(groups, -1).sum(axis=1), 1)
    )


def rho_length(bayes: Bayes, pool: Pool) -> int:
    """ρ is as long as τ, unless τ is unusual and the update does not bear it out."""
    usual, answer = bayes.model.rho_length, bayes.answer
    if isinstance(answer.stated_prior, StatedPrior):
        return len(answer.stated_prior.typical)
    cases = pool.cases(0, 4, Layout.positive(usual), bayes.convention)
    length = answer.length_of(TAU, cases) or usual
    return usual if length != usual and answer.length_of(UPDATE, cases) == usual else length


def _best_layout(bayes: Bayes, first: Layout) -> Layout | None:
    def shares(layouts: list[Layout], count: int, how: Bayes) -> Array:
        cases = ordinary(bayes.model, count, len(layouts[0]), wide=True)
        study = how.study(joined([placed(cases, each, bayes.model, bayes.convention) for each in layouts]))
        return _shares(study, len(layouts))

    own = shares([first], _PILOT, bayes)[0]
    if own >= _AMPLE:
        return first
    # A prior with no fit is dear to integrate, so many layouts are first looked at by the fit alone.
    for how in (replace(bayes, method="fit"), bayes):
        for layouts in _other_layouts(first, bayes.model.rho_length, every=how is not bayes):
            if len(layouts[0]) != len(first) and _agree_on_length(bayes, len(first)):
                continue  # A prior that wants another length than τ and the update give has the mistake.
            promising = [each for each, share in zip(layouts, shares(layouts, _GLANCE, how), strict=True) if share][:8]
            found = shares(promising, _PILOT, how) if promising else np.zeros(1)
            if found.max() >= max(_ENOUGH, 1.5 * own):
                return promising[int((found >= 0.9 * found.max()).argmax())]
        if own >= _ENOUGH:
            break
    return first if own >= _ENOUGH else None


def _agree_on_length(bayes: Bayes, length: int) -> bool:
    cases = placed(ordinary(bayes.model, _GLANCE, length), Layout.positive(length), bayes.model, bayes.convention)
    return bayes.answer.length_of(TAU, cases) == bayes.answer.length_of(UPDATE, cases) == length


def _other_layouts(first: Layout, usual: int, every: bool) -> Iterator[list[Layout]]:
    """Groups of layouts, each of one length. τ's length may itself be a mistake."""
    zooms = [replace(first, zoom=zoom) for zoom in (0.1, 0.01, 10)]
    if first.declared:
        yield zooms
        return
    length, domains = len(first), list[Domain]()
    for interval in _INTERVALS[1 : None if every else 3]:
        domains += [(*first.domain[:j], interval, *first.domain[j + 1 :]) for j in range(length)]
    domains += islice(
        product(_INTERVALS if length < 3 and every else _INTERVALS[:2], repeat=length), 1, 32 if every else 4
    )
    yield [*map(Layout, dict.fromkeys(domains)), *zooms]
    for other in dict.fromkeys([usual, *range(2, 7)]):
        if other != length:
            yield [Layout.positive(other)]


def _varies(study: Study) -> bool:
    """Whether the prior's shape differs between cases that have the same fixed values."""
    key = study.cases.fixed @ np.sqrt(np.arange(2, 2 + study.cases.fixed.shape[1]))
    order = np.argsort(key, kind="stable")
    first = np.searchsorted(key[order], key[order])
    shapes = np.column_stack([study.at_landmarks - study.log_mass[:, None], study.centre / 10])[order]
    return bool((first == np.arange(len(key))).all() or (np.abs(shapes - shapes[first]) > _MIN_VARIATION).any())
