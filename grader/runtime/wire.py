"""What passes between the grader and a worker: JSON, followed by raw doubles.

A reply is bounded and validated on arrival, since the grader cannot trust the worker.
"""

import struct
from typing import Annotated, Literal, TypeAlias

import msgspec
from msgspec import Meta, Struct

from grader.source import Location, Source

MAX_LENGTH = 32  # ρ may have this many components.
MAX_CONSTANTS = 200
LEVELS = (0.5, 0.25, 0.75, 0.05, 0.95)  # A law of one real number is known by these quantiles.
MAX_NUMBERS = 256 << 20
MAX_JSON = 4 << 20
SIZES = struct.Struct("<II")

# The worker keeps two numbers up to date in a file that the grader reads: the index of the source that is running,
# and the line of its statement. During a request, the second is the count of the calls that have been made.
PROGRESS_FILE = ".progress"
PROGRESS = struct.Struct("<2i")
SOURCE, STEP = range(2)

_Short = Annotated[str, Meta(max_length=500)]


class Start(Struct):
    """A worker is started with this, and confines itself before it answers."""

    folder: str
    memory_mb: int
    scratch_mb: int
    libraries: list[str] = []  # It saves time to import these before the worker is forked.
    command: list[str] = []  # If there is one, the worker becomes that program, with this environment.
    environment: dict[str, str] = {}
    readable: list[str] = []  # The program needs to read these folders.


class Started(Struct):
    pid: int = 0
    failure: str = ""


class Load(Struct, tag=True):
    """A worker may hold several versions of a submission, each under its own number."""

    version: int
    sources: list[Source]
    entries: list[int]  # These sources are run, and the others may be imported.
    families: dict[str, str]  # Each name is given with its title.
    parts: list[str]  # These are the endings of the names that are looked for, such as `log_prior`.
    skipped: list[tuple[int, int, str]]  # Each of these sources and lines stopped an earlier worker, for that reason.
    values: list[str] = []  # These variables are looked for.
    salt: int = 0  # With any other, random numbers come from another stream than the student's seed gives.


class Parameter(Struct, frozen=True):
    name: _Short
    # An option has a default such as False or 1e-12, which the fixed value should not replace.
    default: Literal["none", "value", "option"] = "none"
    keyword_only: bool = False


class Definition(Struct, frozen=True):
    name: _Short  # This is how the student would call it, such as `negbin_prior` or `negbin.prior`.
    space: Annotated[int, Meta(ge=0)] = 0  # It is defined in this one of the entries.
    where: Location | None = None
    parameters: Annotated[tuple[Parameter, ...], Meta(max_length=64)] = ()
    variadic: bool = False
    wrapper: bool = False  # It takes anything, and the parameters are those of the function that it seems to wrap.
    uses: Annotated[tuple[_Short, ...], Meta(max_length=256)] = ()  # It can reach the answers with these names.
    branches: bool = False  # It compares, caps, takes a remainder or catches an error, here or in a helper.
    numbers: Annotated[tuple[float, ...], Meta(max_length=MAX_CONSTANTS)] = ()  # If so, these are within its reach.
    is_log: bool = False  # It gives a log, though its name does not say so.


class Note(Struct, frozen=True):
    source: int
    line: int
    text: _Short
    kind: Literal["skipped", "unreadable", "abandoned", "mended"] = "skipped"
    first: int = 0  # The statement begins on this line, where that is another.
    last: int = 0  # One that cannot be read ends on this line.
    package: _Short = ""  # It asks for this package, which is not installed.


class Given(Struct, frozen=True):
    """The value of one of the student's variables."""

    numbers: Annotated[tuple[float, ...], Meta(max_length=MAX_LENGTH)] = ()
    names: Annotated[tuple[_Short, ...], Meta(max_length=MAX_LENGTH)] = ()  # The numbers have these names, if any.
    text: _Short = ""
    is_law: bool = False  # The numbers are then its quantiles, at `LEVELS`.
    fault: _Short = ""  # This says what it is, if it is none of those.
    family: _Short = ""  # The numbers were written as the parameters of this law.
    readings: tuple[tuple[int, tuple[float, ...]], ...] = ()  # Each way to take those has its index and its numbers.
    is_pinned: bool = False  # Names or a square say which law is meant, so the first reading is that law.
    where: Location | None = None


class Contents(Struct):
    values: dict[str, Given] = {}
    readings: dict[str, int] = {}  # Each family's formulas can be read in so many ways,
    remarks: dict[str, list[str]] = {}  # and this says which way was taken.
    doubts: dict[str, list[str]] = {}  # They may have been meant otherwise, for these reasons.
    is_random: bool = False  # The files drew random numbers as they ran.
    definitions: dict[_Short, list[Definition]] = {}  # The latest file's comes first.
    overwritten: list[_Short] = []  # These names of answers hold something that cannot be called.
    names: list[_Short] = []  # These are all the functions that the student defined.
    conventions: dict[str, _Short] = {}
    domains: dict[str, list[tuple[_Short, _Short]] | None] = {}  # JSON has no infinity, so the bounds are text.
    notes: Annotated[list[Note], Meta(max_length=2500)] = []


# θ has several points in each row, and a sample has as many observations as the call's `sizes` say.
Role: TypeAlias = Literal["theta", "rho", "sample", "value"]


class Column(Struct, frozen=True):
    """One argument, with a row for each case."""

    role: Role
    shape: tuple[int, ...]
    whole: bool = False
    keyword: str = ""
    subject: bool = False  # The function is a density in this argument, so a law that it returns is evaluated here.
    passed: bool = True  # A function that returns a law need not take the subject.
    keys: tuple[str, ...] = ()  # With these, ρ is passed as a record.
    dotted: bool = False  # The record's components are asked for as attributes.


# The calls can be made one by one, with all of a row's θ at once, or with the whole batch at once.
Together: TypeAlias = Literal["never", "rows", "batch"]


class Call(Struct, tag=True):
    version: int
    name: str
    space: int
    rows: int
    columns: list[Column]
    width: int | None  # This many numbers are returned. 0 stands for a bare number, and None for any count.
    log: bool = False
    sizes: list[int] = []
    fields: tuple[str, ...] = ()  # If a record with these names is returned, they are taken in this order.
    together: Together = "never"
    salt: int = 0
    # Each patch is run, in place of the last, before its count of rows. A patch is pairs of a source and code.
    patches: list[tuple[int, list[tuple[int, str]]]] = []


FaultKind: TypeAlias = Literal["blank", "unwritten", "form", "overflow", "greedy", "endless", "unreadable", "other"]


class Fault(Struct, frozen=True):
    """Why a call gave no number. The message follows the function's name."""

    message: _Short
    frames: Annotated[tuple[Location, ...], Meta(max_length=8)] = ()
    kind: FaultKind = "other"
    point: int = 0  # It happened at this one of the row's θ.
    origin: _Short = ""  # This is the same for all the faults that one line of the student's code raises.
    undefined: _Short = ""  # This name has no value.
    package: _Short = ""  # This package is not installed.


Method: TypeAlias = Literal["integration", "simulation"]


class Reply(Struct):
    width: int = 1
    faults: list[Fault] = []
    rows: list[tuple[int, int]] = []  # Each is a row, and the index of its fault.
    adapted: list[Literal["law", "record"]] = []  # The result was found in one of these ways.
    methods: list[Method] = []  # The function was seen to use these. Only its first call is watched.


Request: TypeAlias = Load | Call


def packed(message: Struct, numbers: bytes = b"") -> bytes:
    text = msgspec.json.encode(message)
    return SIZES.pack(len(text), len(numbers)) + text + numbers


def declaration_names(family: str, what: str) -> list[str]:
    """The documented name, and then the others that a student may write for it."""
    return [f"{family.upper()}_{what.upper()}", f"{family}_{what.upper()}", f"{family}_{what.lower()}"]
