"""The one result type. It feeds the terminal, JSON, HTML, pytest and Gradescope."""

import os
from bisect import bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from grader import __version__
from grader.assignment import Assignment, CheckName, Feedback
from grader.edition import IS_KIT
from grader.errors import GraderError

FORMAT = 1

Verdict: TypeAlias = Literal["pass", "fail", "error", "missing", "undecided"]
Part: TypeAlias = Literal["prior", "update", "tau", "h", "k", "marginal"]
Blame: TypeAlias = Part | Literal["domain", "convention"]
Number: TypeAlias = float | None  # JSON has no NaN or infinity, so None stands for both


class Source(Struct, frozen=True):
    """One file of Python. A notebook's code cells are joined, and `cells` holds the first line of each."""

    name: str
    text: str
    cells: tuple[int, ...] = ()

    def within_cell(self, line: int) -> tuple[int, int]:
        """The cell, or 0 in a plain file, and the line within it."""
        cell = bisect_right(self.cells, line)
        return cell, line - self.cells[cell - 1] + 1 if cell else line


class Location(Struct, frozen=True):
    file: str
    line: int
    name: str = ""


class Function(Struct, frozen=True):
    """The student's callable that answers one part."""

    name: str
    where: Location | None = None
    takes_fixed: bool = False
    log: bool = False
    calls_k: bool = False


class Counterexample(Struct):
    rho: list[float]
    fixed: int | float | None
    x: list[int | float]
    got: Number = None
    expected: Number = None
    updated: list[Number] = []  # ρ after the update, or ρ + τ(x)
    theta: list[float] = []  # the two points at which conjugacy compares densities
    terms: dict[str, list[Number]] = {}  # the numbers that `got` and `expected` are made of


class Check(Struct):
    family: str
    check: CheckName
    verdict: Verdict
    points: float = 0.0
    max_points: float = 0.0
    cases: int = 0
    blame: Blame | None = None
    where: Location | None = None
    message: str | None = None  # what happened
    hint: str | None = None  # what to try, without the answer
    diagnosis: str | None = None
    shared_cause: bool = False  # one mistake failed this check and another
    counterexample: Counterexample | None = None
    traceback: list[Location] = []


class Curve(Struct):
    """The student's density beside the true one."""

    case: Counterexample  # its inputs only
    at: list[float]
    yours: list[Number]
    true: list[Number]


class FamilyResult(Struct):
    name: str
    convention: str
    declared: bool = False
    functions: dict[Part, Function] = {}
    posterior: Curve | None = None
    marginal: Curve | None = None


class Adjustment(Struct, frozen=True):
    """One row of the instructor's overrides."""

    check: str = ""  # such as "gamma.marginal", or empty for the whole submission
    mark: float | None = None
    deduction: float = 0.0
    comment: str = ""


class Student(Struct):
    id: str
    score: float | None  # after any adjustments
    max_score: float
    automatic: float | None = None
    problem: str | None = None
    review: list[str] = []
    notes: list[str] = []
    checks: list[Check] = []
    families: list[FamilyResult] = []
    adjustments: list[Adjustment] = []
    name: str = ""
    late: bool = False
    platform: str = ""
    identifiers: list[str] = []  # what the platform knows the student by, to be matched with a roster
    folder: str = ""  # the folder of a Moodle download, to which feedback returns
    sha256: str = ""
    sources: list[Source] = []

    @property
    def full_marks(self) -> bool:
        return self.score is not None and self.score >= self.max_score

    def total(self) -> float | None:
        """The automatic mark, which an undecided check leaves open."""
        if any(check.verdict == "undecided" for check in self.checks):
            return None
        return round(sum(check.points for check in self.checks), 6)

    def place(self, where: Location) -> str:
        cell, line = self._source(where).within_cell(where.line)
        return f"{where.file}, {f'cell {cell}, ' if cell else ''}line {line}"

    def line(self, where: Location) -> str:
        return "".join(self._source(where).text.split("\n")[where.line - 1 : where.line]).strip()[:120]

    def _source(self, where: Location) -> Source:
        return next((source for source in self.sources if source.name == where.file), Source(where.file, ""))

    def revealed(self, level: Feedback) -> "Student":
        """What the student may see at that level of feedback. The kit goes no further than hints."""
        if level == "full" and not IS_KIT:
            return self
        families = [replace(family, posterior=None, marginal=None) for family in self.families]
        return replace(self, checks=[_revealed(check, level) for check in self.checks], families=families)


def _revealed(check: Check, level: Feedback) -> Check:
    if level == "verdicts":
        return Check(check.family, check.check, check.verdict, check.points, check.max_points, check.cases)
    example = check.counterexample
    if example and check.check != "normalization":
        example = replace(example, expected=None, terms={})
    return replace(check, diagnosis=None, counterexample=example)


class Draws(Struct, frozen=True):
    """What Hypothesis drew for one family, a row to a draw. `grader.cases` turns these into cases."""

    rho: list[list[float]]
    fixed: list[float]
    x: list[list[float]]


class Inputs(Struct, frozen=True):
    """The instructor's files, by their full paths."""

    paths: tuple[str, ...] = ()
    roster: str | None = None
    column: str | None = None
    overrides: str | None = None
    sent: dict[str, tuple[str, ...]] = {}  # by id, work that takes the place of what `paths` holds

    @classmethod
    def of(
        cls,
        paths: Sequence[str | Path],
        roster: str | Path | None = None,
        column: str | None = None,
        overrides: str | Path | None = None,
    ) -> "Inputs":
        tables = [str(Path(path).resolve()) if path else None for path in (roster, overrides)]
        return cls(tuple(str(Path(path).resolve()) for path in paths), tables[0], column, tables[1])


class Results(Struct, kw_only=True):
    format: int = FORMAT
    version: str = __version__
    seed: int
    assignment: Assignment
    students: list[Student]
    draws: dict[str, Draws]
    notices: list[str] = []  # for the instructor: what belongs to no one student
    absent: list[str] = []  # on the roster, with nothing handed in
    inputs: Inputs = Inputs()
    files: list[str] = []  # what the run wrote, and so what a later run may replace

    @classmethod
    def load(cls, path: str | Path) -> "Results":
        try:
            data = Path(path).read_bytes()
            if (found := msgspec.json.decode(data, type=_Header).format) != FORMAT:
                raise GraderError(f"{path} has format {found}, and this grader reads format {FORMAT}: upgrade it")
            return msgspec.json.decode(data, type=cls)
        except OSError as error:
            raise GraderError(f"cannot read {path}: {error.strerror}") from error
        except msgspec.DecodeError as error:
            raise GraderError(f"{path} is not a results file of this grader: {error}") from error

    @classmethod
    def in_folder(cls, out: Path) -> "Results | None":
        """Those of the run that wrote to this folder, if one did."""
        return cls.load(out / "results.json") if os.access(out / "results.json", os.F_OK) else None


class _Header(Struct):
    format: int


def report_name(student_id: str) -> str:
    return f"reports/{student_id}.html"


def to_json(value: Struct) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value), indent=1) + b"\n"
