"""The `grader` command. Each subcommand imports what it needs when it runs, so `--help` is quick."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from grader import __version__
from grader.edition import IS_KIT
from grader.errors import GraderError
from grader.text import printable

if TYPE_CHECKING:
    from grader.assignment import Assignment
    from grader.results import Results


class AddCommand(Protocol):
    def __call__(self, run: Callable[[argparse.Namespace], bool], example: str) -> argparse.ArgumentParser: ...


def program() -> int:
    """`main`, in a process that ends with it."""
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the arrays are small, and the cores are for students
    try:
        return main()
    finally:
        gc.freeze()  # spares the collection at exit


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parser().parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has a ρ
    try:
        return 0 if options.run(options) else 1
    except (GraderError, OSError) as error:  # such as a full disk under the scratch folders
        print(f"grader: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("grader: interrupted", file=sys.stderr)
        return 130


def check(options: argparse.Namespace) -> bool:
    """Check one answer in the terminal.

    Exits 0 on full marks, and 1 otherwise.
    """
    from grader import api, results

    assignment = assignment_of(options)
    student = api.check(options.file, assignment, seed=options.seed or 0)
    if options.json:
        sys.stdout.buffer.write(results.to_json(student))
    else:
        from grader.report.terminal import show_student

        show_student(student, assignment)
    return student.full_marks


def assignment_of(options: argparse.Namespace, earlier: "Results | None" = None) -> "Assignment":
    """The assignment that the shared options describe. Without a file, they revise the earlier run's."""
    from grader.assignment import Assignment

    families = options.families and [name.strip() for name in options.families.split(",") if name.strip()]
    base = earlier.assignment if earlier and not options.assignment else Assignment.load(options.assignment)
    return base.revised(families=families, timeout=options.timeout, feedback=options.feedback)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="grader",
        description="Checks conjugate-prior answers by their mathematics, whatever ρ is taken to mean.",
        epilog="A wrong call or an unreadable input exits 2. See also: grader COMMAND --help",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(run: Callable[[argparse.Namespace], bool], example: str) -> argparse.ArgumentParser:
        lines = [line.strip() for line in (run.__doc__ or "").splitlines()] or [""]
        command = commands.add_parser(
            run.__name__,
            help=lines[0].rstrip("."),
            description="\n".join(lines),
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.set_defaults(run=run)
        _add_shared(command)
        return command

    command = add(check, "grader check answers.py --families gamma")
    command.add_argument("file", type=Path, metavar="FILE", help="a .py, a notebook, a folder or a zip")
    command.add_argument("--json", action="store_true", help="print the result as JSON")
    if not IS_KIT:
        from grader import commands as instructors

        instructors.register(add)
    return parser


def _add_shared(command: argparse.ArgumentParser) -> None:
    add = command.add_argument_group("shared options").add_argument
    add("--assignment", type=Path, metavar="FILE.toml", help="what is set, and what it is worth")
    add("--families", metavar="LIST", help="'all', or names with commas between (default: the assignment's)")
    add("--feedback", choices=["verdicts", "hints", "full"], help="how much a student is told")
    add("--seed", type=int, metavar="N", help="picks the draws (default: 0, or the earlier run's)")
    add("--jobs", type=int, metavar="N", help="submissions to check at once (default: one for each core)")
    add("--timeout", type=float, metavar="SECONDS", help="for one submission (default: 60)")
