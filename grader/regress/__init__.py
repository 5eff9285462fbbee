"""The instructor's regression checks. The students' kit leaves this package out.

`closed_forms` tests the oracle, `variants` tests the checks on answers that `models` makes up, and `marks` compares
two runs. Each yields what it finds as a `row`.
"""

from collections.abc import Iterator
from itertools import chain

from rich.console import Console
from rich.text import Text

from grader import oracle
from grader.assignment import Assignment
from grader.course.judges import Bench
from grader.draws import begin
from grader.regress.closed_forms import check_oracle
from grader.regress.marks import Regrade
from grader.regress.row import Row
from grader.regress.variants import check_pipeline, check_variants
from grader.report.terminal import plain

__all__ = ["Regrade", "run_all"]


def run_all(assignment: Assignment, seed: int, bench: Bench, regrade: Regrade | None = None) -> bool:
    """Prints each row as it comes, and says whether all held."""
    run, console = begin(assignment, seed), Console()

    def show(rows: Iterator[Row]) -> bool:
        held = True
        for row in rows:
            mark = ("ok    ", "green") if row.holds else ("FAIL  ", "bold red")
            details = [plain(f"      {line}") for line in row.details]
            console.print(Text.assemble(mark, plain(row.text)), *details, sep="\n", soft_wrap=True)
            held &= row.holds
        return held

    oracle.vet(assignment)
    sound = show(chain(check_oracle(run), check_variants(run, bench), check_pipeline(run, bench)))
    if regrade:
        sound &= show(regrade.compare(assignment, seed, bench, may_accept=sound))
    console.print(plain("All hold." if sound else "Something does not hold.", "bold"))
    return sound
