"""The prior at the updated ρ is proportional to prior × likelihood, for one observation and for several in turn."""

from collections.abc import Callable

import numpy as np

from grader.answer.functions import Values
from grader.answer.parts import TAU, UPDATE, Part
from grader.bayes.study import Study
from grader.cases.table import Cases
from grader.numerics.rows import Array
from grader.questions.comparing import gives_posterior, ratio_steps, replay_ratio
from grader.questions.counterexample import Counterexample
from grader.questions.question import Evidence, Failure, Outcome, Question, raised_failure
from grader.questions.replay import Replay


def step(evidence: Evidence, cases: Cases, part: Part) -> Values:
    """ρ after each case's x, by the update or by adding τ."""
    values = evidence.answer.evaluate(part, cases)
    return values.replace(numbers=cases.rho + values.numbers) if part is TAU else values


def walk(evidence: Evidence, cases: Cases, part: Part) -> tuple[Array, Callable[[int], Failure | None]]:
    """ρ after each case's observations in turn, or where it left a declared domain. It is NaN after a fault."""
    rho, going = cases.rho.copy(), np.ones(len(cases), bool)
    faults, last = np.full(len(cases), None), cases.replace(rho=cases.rho.copy(), x=cases.x.copy())
    for i in range(cases.size.max(initial=0)):
        rows = np.flatnonzero(going & (cases.size > i))
        last.rho[rows], last.x[rows] = rho[rows], cases.data[rows, i]
        moved = step(evidence, last[rows], part)
        rho[rows], faults[rows] = moved.numbers, moved.faults
        going &= evidence.layout.admits(rho)
    return rho, lambda row: raised_failure(evidence.answer, faults[row], last[[row]]) if faults[row] else None


def claim(evidence: Evidence, study: Study, part: Part = UPDATE) -> Outcome:
    return gives_posterior(evidence, study, part, *walk(evidence, study.cases, part))


def adds_tau(evidence: Evidence, cases: Cases) -> bool:
    """Whether the update is ρ + τ(x), or raises wherever τ does."""
    by_update, by_tau = (step(evidence, cases, part).numbers for part in (UPDATE, TAU))
    return bool(
        ((np.abs(by_update - by_tau) <= 1e-6 * np.abs(by_tau) + 1e-9) | (np.isnan(by_update) & np.isnan(by_tau))).all()
    )


def replay(replay: Replay, example: Counterexample) -> list[str]:
    lines: list[str] = []
    for x in example.x:
        lines += [*([replay.assign("rho", "new")] if lines else []), *replay.moved(UPDATE, x=replay.value(x))]
    return [*lines, replay_ratio(replay, example)]


QUESTION = Question(
    name="conjugacy",
    statement="your prior at the updated ρ is proportional to prior × likelihood",
    parts=(UPDATE,),
    claim=claim,
    quantity="ratio of densities",
    replay=replay,
    steps=ratio_steps,
    points=4,
)
