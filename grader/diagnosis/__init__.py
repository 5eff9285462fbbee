"""Says what the mistake is, in the student's own parameters. The students' kit leaves this package out.

Nothing here is a catalogue of wrong answers. A `lab` holds the cases of a trial and fresh ones. `formulas` finds a
short formula for any numbers, built from the family's `terms`. `corner` finds when a claim fails, and `solve` finds
the update that the student's own prior calls for. With these, `prior`, `update` and `marginal` explain one check each,
and `causes` first looks for a single mistake behind two.
"""

from contextlib import suppress

from grader.checks.trial import Trial
from grader.plugin.answer import HaltedError, UnansweredError
from grader.results import FamilyResult, Student


def explain(trial: Trial, family: FamilyResult, student: Student, *, plots: bool) -> None:
    """Adds diagnoses, follow-through credit and plots to one family's results."""
    checks = {check.check: check for check in student.checks if check.family == family.name}
    if any(finding.failure for finding in trial.findings.values()):
        from grader.diagnosis.causes import diagnose

        diagnose(trial, checks, family.declared, student.review)
    if plots and trial.has_prior:
        from grader.diagnosis.curves import add_curves

        with suppress(HaltedError, UnansweredError):
            add_curves(trial, family)
