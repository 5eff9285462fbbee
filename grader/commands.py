"""The instructor's subcommands. The students' kit leaves this module out."""

from argparse import Namespace
from pathlib import Path

from grader.cli import AddCommand, assignment_of
from grader.errors import GraderError

_NO_SANDBOX = "run submissions unconfined: they can then read the answer and change your files"


def register(add: AddCommand) -> None:
    option = add(grade, "grader grade submissions.zip --roster gradebook-export.csv --out out").add_argument
    option("paths", nargs="+", type=Path, metavar="PATH", help="a folder or zip of submissions, or one answer file")
    option("--out", type=Path, required=True, metavar="DIR", help="where the results and reports go")
    option("--roster", type=Path, metavar="FILE.csv", help="an LMS's gradebook export, from which to make upload.csv")
    option("--column", metavar="NAME", help="the roster's column to fill, if it has several")
    option("--overrides", type=Path, metavar="FILE.csv", help="manual marks (default: overrides.csv in DIR)")
    option("--only", action="append", default=[], metavar="ID", help="regrade this student into the run in DIR")
    option("--no-sandbox", dest="sandbox", action="store_false", help=_NO_SANDBOX)

    option = add(regress, "grader regress submissions --against out/results.json").add_argument
    option("paths", nargs="*", type=Path, metavar="PATH", help="submissions to regrade")
    option("--against", type=Path, metavar="results.json", help="their earlier results")
    option("--accept", action="store_true", help="replace the earlier results with the new")
    option("--no-sandbox", dest="sandbox", action="store_false", help=_NO_SANDBOX)

    option = add(kit, "grader kit --out kit").add_argument
    option("--out", type=Path, required=True, metavar="DIR", help="where the kit goes")

    option = add(gradescope, "grader gradescope --out autograder.zip").add_argument
    option("--out", type=Path, required=True, metavar="FILE.zip", help="the autograder to upload")
    option("--like", type=Path, metavar="results.json", help="reuse that run's assignment, seed and draws")


def grade(options: Namespace) -> bool:
    """Grade a class: marks, a gradebook and a report for each student.

    A download from Canvas, Moodle or Gradescope is recognised as it is.
    Exits 0 when every student has a score, whatever it is, and 1 otherwise.
    """
    from grader import api
    from grader.report.summary import progress_bar, show_class

    earlier = api.Results.in_folder(options.out)
    passed_on = {key: getattr(options, key) for key in ("seed", "jobs", "roster", "column", "overrides", "only")}
    assignment = assignment_of(options, earlier)
    if earlier and not options.assignment and earlier.assignment != api.Assignment():
        print("Keeping the earlier run's assignment. To change it, or after editing it, give --assignment.")
    with progress_bar() as progress:
        results = api.grade(
            options.paths, options.out, assignment, sandbox=options.sandbox, progress=progress, **passed_on
        )
    show_class(results, options.out)
    return all(student.score is not None for student in results.students)


def regress(options: Namespace) -> bool:
    """Check the grader itself, and that no earlier mark has moved.

    Holds the oracle against quadrature and scipy.stats, and grades model answers and faulty variants.
    Exits 0 when all hold, and 1 otherwise.
    """
    from grader.course.judges import Bench
    from grader.regress import Regrade, run_all
    from grader.results import Results

    if bool(options.paths) != bool(options.against) or (options.accept and not options.against):
        raise GraderError("to compare marks, give both the submissions and --against their earlier results.json")
    earlier = Results.load(options.against) if options.against else None
    assignment = assignment_of(options, earlier)
    seed = options.seed if options.seed is not None else earlier.seed if earlier else 0
    regrade = Regrade(options.paths, options.against, earlier, options.accept) if earlier else None
    return run_all(assignment, seed, Bench(options.jobs, options.sandbox), regrade)


def kit(options: Namespace) -> bool:
    """Write the students' self-test kit, which holds no answer.

    It has answers.py and answers.ipynb to fill in, a wheel that provides `grader check`, and a guide.
    """
    from grader.export.kit import write_kit

    names = write_kit(assignment_of(options), options.out)
    print(f"Wrote {', '.join(names)} in {options.out}. Give students these files, and nothing else.")
    return True


def gradescope(options: Namespace) -> bool:
    """Write a Gradescope autograder.

    It gives the marks that `grade` gives for the same assignment and seed. It holds the answer: do not share it.
    """
    from grader.draws import begin
    from grader.export.gradescope import write_autograder
    from grader.results import Results

    earlier = Results.load(options.like) if options.like else None
    assignment = assignment_of(options, earlier)
    write_autograder(begin(assignment, options.seed, earlier), options.out)
    print(f"Wrote {options.out}. Upload it to Gradescope, and set the autograder's points to {assignment.max_score:g}.")
    return True
