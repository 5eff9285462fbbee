"""The assignment: what is set, what it is worth, and how strictly it is checked. It is read from one TOML file."""

import re
import runpy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache
from pathlib import Path
from traceback import extract_tb
from typing import Annotated, Any, Literal, TypeAlias, get_args

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from grader.edition import IS_KIT, KIT_ASSIGNMENT
from grader.errors import GraderError
from grader.likelihoods import BUILT_IN
from grader.model import Convention, Model
from grader.text import decode

CheckName: TypeAlias = Literal["normalization", "conjugacy", "marginal"]
Feedback: TypeAlias = Literal["verdicts", "hints", "full"]
CHECKS: tuple[CheckName, ...] = get_args(CheckName)

_Points = Annotated[float, Meta(ge=0, le=1e6)]


class Points(Struct, frozen=True, forbid_unknown_fields=True):
    normalization: _Points = 3.0
    conjugacy: _Points = 4.0
    marginal: _Points = 3.0

    def of(self, check: CheckName) -> float:
        return float(getattr(self, check))


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    timeout: Annotated[float, Meta(gt=0, le=86_400)] = 60.0  # seconds for one submission
    call_seconds: Annotated[float, Meta(gt=0, le=86_400)] = 5.0  # for one statement or call
    memory_mb: Annotated[int, Meta(ge=64, le=1 << 20)] = 1024
    scratch_mb: Annotated[int, Meta(ge=1, le=1 << 20)] = 64


class Assignment(Struct, frozen=True, forbid_unknown_fields=True):
    title: str = "Conjugate priors: take-home problem one"
    # Each is a built-in name, or the path of a Python file that defines a family.
    families: Annotated[tuple[str, ...], Meta(min_length=1)] = ("negbin", "gamma")
    conventions: dict[str, Annotated[tuple[str, ...], Meta(min_length=1)]] = {}
    points: Points = Points()
    follow_through: Annotated[float, Meta(ge=0, le=1)] = 0.5
    cases: Annotated[int, Meta(ge=30, le=10_000)] = 100
    tolerance: Annotated[float, Meta(ge=1e-7, lt=1)] = 1e-6
    feedback: Feedback = "full"
    limits: Limits = Limits()

    @classmethod
    def load(
        cls,
        path: str | Path | None = None,
        *,
        families: Sequence[str] | None = None,
        timeout: float | None = None,
        feedback: str | None = None,
    ) -> "Assignment":
        """The assignment in that file, or the default one, with any of three settings replaced."""
        path = path or (KIT_ASSIGNMENT if IS_KIT else None)
        assignment = _read(Path(path)) if path else cls()
        return assignment.revised(families=families, timeout=timeout, feedback=feedback)

    def revised(
        self, *, families: Sequence[str] | None = None, timeout: float | None = None, feedback: str | None = None
    ) -> "Assignment":
        settings = msgspec.to_builtins(self)
        if families is not None:
            known = {name: name for name in BUILT_IN} | {Path(entry).stem: entry for entry in self.families}
            wanted = list(known) if list(families) == ["all"] else families
            settings["families"] = list(dict.fromkeys(known.get(name, name) for name in wanted))
        if timeout is not None:
            settings["limits"]["timeout"] = timeout
        if feedback is not None:
            settings["feedback"] = feedback
        return _validated(settings)

    def marks_like(self, other: "Assignment") -> bool:
        """Whether the two differ only in what cannot make one student's mark unfair beside another's."""
        return replace(self, title=other.title, feedback=other.feedback, limits=other.limits) == other

    def with_files_in(self, folder: str) -> "Assignment":
        """For a copy that takes the family files with it."""
        moved = [f"{folder}/{Path(entry).name}" if entry.endswith(".py") else entry for entry in self.families]
        return replace(self, families=tuple(moved))

    @property
    def models(self) -> list[Model]:
        return [_model(entry) for entry in self.families]

    def model(self, name: str) -> Model:
        return next(model for model in self.models if model.name == name)

    def allowed(self, model: Model) -> list[Convention]:
        names = self.conventions.get(model.name)
        return [convention for convention in model.conventions if names is None or convention.name in names]

    @property
    def family_files(self) -> list[Path]:
        return [Path(entry) for entry in self.families if entry.endswith(".py")]

    @property
    def max_score(self) -> float:
        return round(len(self.families) * sum(map(self.points.of, CHECKS)), 6)


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """An error here is one in the instructor's own family file."""
    try:
        yield
    except Exception as error:
        lines = [f", line {frame.lineno}" for frame in extract_tb(error.__traceback__) if frame.filename == str(path)]
        raise GraderError(f"families: {path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error


@cache
def run_family_file(path: Path) -> dict[str, Any]:
    """The names that an instructor's own family file defines."""
    with blaming(path):
        names = runpy.run_path(str(path))
        model = names.get("MODEL")
        if not isinstance(model, Model) or model.name != path.stem or not model.name.isidentifier():
            raise ValueError(f"it must set MODEL to a Model whose name is the file's, {path.stem!r}")
        for convention in model.conventions:
            x, theta, fixed = model.trial_values(convention)
            mass = np.exp(convention.log_likelihood(x, theta, fixed)).sum(axis=0) * (x[1, 0] - x[0, 0])
            if not ((mass > 0) & (mass < 1.05)).all():
                raise ValueError(f"log_likelihood is not the log of a density in x: that would total {mass.max():.3g}")
    return names


def _model(entry: str) -> Model:
    if entry in BUILT_IN:
        return BUILT_IN[entry]
    if not entry.endswith(".py"):
        raise GraderError(
            f"families: there is no family {entry!r}; choose from {', '.join(BUILT_IN)}, or name a .py file"
        )
    model: Model = run_family_file(Path(entry))["MODEL"]
    return model


def _read(path: Path) -> Assignment:
    try:
        settings = msgspec.toml.decode(decode(path.read_bytes()))
        if isinstance(entries := settings.get("families"), list):
            beside = {e: str((path.parent / e).resolve()) for e in map(str, entries) if e.endswith(".py")}
            settings["families"] = [beside.get(str(entry), entry) for entry in entries]
        return _validated(settings)
    except OSError as error:
        raise GraderError(f"cannot read the assignment {path}: {error.strerror}") from error
    except (msgspec.DecodeError, GraderError) as error:
        raise GraderError(f"{path}: {error}") from error


def _validated(settings: dict[str, Any]) -> Assignment:
    try:
        assignment = msgspec.convert(settings, Assignment)
    except msgspec.ValidationError as error:
        message = str(error).replace("`$.", "`")
        if unknown := re.search("unknown field `(.*?)`", message):
            keys = Assignment.__struct_fields__ + Limits.__struct_fields__ + CHECKS
            close = get_close_matches(unknown[1].lower(), keys, 1) if unknown[1] not in keys else []
            message += f"; did you mean `{close[0]}`?" if close else ""
            message += "; it belongs above the first [table]" * (unknown[1] in Assignment.__struct_fields__)
        message += '; write a list, such as gamma = ["rate"]' * ("`conventions[" in message)
        raise GraderError(message) from error
    models = {model.name: model for model in assignment.models}
    if len(models) < len(assignment.families):
        raise GraderError("families: a family is listed twice")
    if not assignment.max_score:
        raise GraderError("points: at least one check must be worth something")
    for family, names in assignment.conventions.items():
        model = (BUILT_IN | models).get(family)
        if model is None:
            raise GraderError(f"conventions: there is no family {family!r}")
        known = [convention.name for convention in model.conventions]
        if strangers := set(names) - set(known):
            raise GraderError(f"conventions.{family}: {min(strangers)!r} is not one of {known}")
    return assignment
