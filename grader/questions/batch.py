"""The update on a whole sample gives a ρ at which the prior is the posterior."""

from grader.answer.parts import Part
from grader.bayes.study import Study
from grader.questions.comparing import gives_posterior, ratio_steps, replay_ratio
from grader.questions.counterexample import Counterexample
from grader.questions.question import Evidence, Failure, Outcome, Question, raised_failure
from grader.questions.replay import Replay

BATCH_UPDATE = Part(
    "batch_update",
    ("rho", "data"),
    "rho",
    "ρ after all the observations in data.",
    "Your update on a sample should come to the same as a right update on each observation in turn.",
)


def claim(evidence: Evidence, study: Study) -> Outcome:
    moved = evidence.answer.evaluate(BATCH_UPDATE, study.cases)

    def explain_fault(row: int) -> Failure | None:
        return raised_failure(evidence.answer, moved.faults[row], study.cases[[row]]) if moved.faults[row] else None

    return gives_posterior(evidence, study, BATCH_UPDATE, moved.numbers, explain_fault)


def replay(replay: Replay, example: Counterexample) -> list[str]:
    return [*replay.moved(BATCH_UPDATE, data=replay.sample(example.x)), replay_ratio(replay, example)]


QUESTION = Question(
    name="batch",
    statement="your prior at the ρ that a whole sample leads to is proportional to the posterior",
    parts=(BATCH_UPDATE,),
    claim=claim,
    quantity="ratio of densities",
    replay=replay,
    steps=ratio_steps,
    samples=True,
)
