"""Calls one of a student's functions on many rows of arguments, and turns what it returns into plain numbers."""

import re
import traceback
from collections.abc import Iterator, Mapping, MutableSequence
from math import nan
from typing import Any, NamedTuple

import numpy as np

from grader.plugin.callables import wants_fixed
from grader.plugin.wire import MAX_LENGTH, ROW, SEQUENCES, TICK, Call

MAX_FAULTS = 16
MAX_MESSAGE = 300


class Setting(NamedTuple):
    files: Mapping[str, str]  # the names of the student's own files, by path
    progress: MutableSequence[int]  # see wire.PROGRESS
    folder: str


class _ReturnError(Exception):
    """The function returned the wrong kind of thing."""


class _BlankError(_ReturnError):
    """The function returned None or `...`."""


def describe(error: BaseException, folder: str = "") -> str:
    """One short line, which is the same in every run."""
    text = "".join(traceback.format_exception_only(error))[: 4 * MAX_MESSAGE]
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join((text.replace(folder, ".") if folder else text).split()))
    return text if len(text) <= MAX_MESSAGE else text[:MAX_MESSAGE] + "…"


class Batch:
    def __init__(self, setting: Setting, function: Any, request: Call, takes_fixed: bool | None) -> None:
        self.setting, self.request, self.width = setting, request, request.width
        self.progress = setting.progress
        self.faults: list[dict[str, Any]] = []
        self.rows: list[tuple[int, int]] = []  # a row, and the index of its fault
        self._seen: dict[object, int] = {}
        self.blank = 0
        self.function = function
        self.takes_fixed = bool(takes_fixed)
        if request.fixed is not None and takes_fixed is None:
            wanted = wants_fixed(function, len(request.columns))
            self.takes_fixed = self._accepts_fixed() if wanted is None else wanted

    def run(self) -> Any:
        if self.request.part == "prior":
            return self._densities()
        convert = self._sequence if self.request.part in SEQUENCES else lambda value: [_number(value)]
        results: dict[int, Any] = {}
        for row, arguments in enumerate(self._arguments()):
            self.progress[TICK] += 1
            self.progress[ROW] = row
            try:
                results[row] = convert(self.function(*arguments))
            except (Exception, SystemExit) as error:
                self._record(row, error)
        values = np.full((len(self.request.columns[0]), self.width or 1), nan)
        if results:
            values[list(results)] = list(results.values())
        return values

    def _arguments(self) -> Iterator[tuple[Any, ...]]:
        # Each ρ is a row of a new array, so a function may change it freely.
        columns = [column.copy() for column in self.request.columns]
        return zip(*columns, *([self.request.fixed or []] if self.takes_fixed else []), strict=True)

    def _densities(self) -> Any:
        theta = self.request.columns[0]
        values, needed = np.full(theta.shape, nan), theta.shape[1] - self.request.spare
        arrays, sampled = self.request.arrays, 0
        for row, (points, rho, *fixed) in enumerate(self._arguments()):
            self.progress[ROW] = row
            together = self._as_array(points, rho, fixed) if arrays else None
            if together is not None and sampled >= 2 and row % 32:
                values[row] = together
            elif together is not None and self._agrees(together[:needed], points[:needed], rho, fixed):
                values[row], sampled = together, sampled + 1
            else:
                values[row, :needed] = self._one_by_one(row, points[:needed].tolist(), rho, fixed)
                # Arrays stay in use if this ρ fails either way.
                arrays = arrays and together is None and bool(np.isnan(values[row]).all())
        return values

    def _as_array(self, points: Any, rho: Any, fixed: list[float]) -> Any:
        self.progress[TICK] += 1
        try:
            values = np.asarray(self.function(points.copy(), rho.copy(), *fixed))
        except (Exception, SystemExit):
            return None
        return values if values.shape == points.shape and values.dtype == float else None

    def _agrees(self, together: Any, points: Any, rho: Any, fixed: list[float]) -> bool:
        for i in (len(points) // 3, -2):
            self.progress[TICK] += 1
            try:
                alone = _number(self.function(float(points[i]), rho.copy(), *fixed))
            except (Exception, SystemExit):
                return False
            if not (abs(alone - together[i]) <= 1e-11 * abs(alone) or repr(alone) == repr(float(together[i]))):
                return False
        return True

    def _one_by_one(self, row: int, points: list[float], rho: Any, fixed: list[float]) -> list[float]:
        function, progress, copy = self.function, self.progress, rho.copy
        values, first, blanks = [], None, 0
        for point in points:
            progress[TICK] += 1
            try:
                value = function(point, copy(), *fixed)
                values.append(value if isinstance(value, float) else _number(value))
            except (Exception, SystemExit) as error:
                values.append(nan)
                blanks += isinstance(error, _BlankError | NotImplementedError)
                if first is None or isinstance(first, OverflowError):  # far in a tail, an overflow is no news
                    first = error
        if first:
            self._record(row, first, whole=blanks == len(points))
        return values

    def _sequence(self, value: Any) -> Any:
        _refuse_non_numbers(value, "a sequence of numbers")
        try:
            flat = np.array(value, dtype=float).ravel()
        except (TypeError, ValueError):
            raise _ReturnError(f"returned a {type(value).__name__} that is not a sequence of numbers") from None
        if self.width is None and 0 < len(flat) <= MAX_LENGTH:
            self.width = len(flat)
        if len(flat) != self.width:
            count = f"{len(flat)} number" + "s" * (len(flat) != 1)
            raise _ReturnError(f"returned {count}" + (f" where ρ has {self.width}" if self.width else ""))
        return flat

    def _accepts_fixed(self) -> bool:
        """For a callable whose signature does not say: offer the fixed value, and see whether it is refused."""
        self.takes_fixed = True
        first, *rest = next(self._arguments())
        try:
            self.function(float(first[0]) if self.request.part == "prior" else first, *rest)
        except (Exception, SystemExit) as error:
            return not (isinstance(error, TypeError | ValueError) and re.search("argument|unpack", str(error)))
        return True

    def _frames(self, error: BaseException) -> list[dict[str, Any]]:
        """The student's own frames, and no others."""
        return [
            {"file": self.setting.files[code.co_filename], "line": line or 0, "name": code.co_name[:80]}
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (code := frame.f_code).co_filename in self.setting.files
        ][-8:]

    def _record(self, row: int, error: BaseException, whole: bool = True) -> None:
        self.blank += whole and isinstance(error, _BlankError | NotImplementedError)
        frames = self._frames(error)
        key = type(error), str(frames)
        if key not in self._seen and len(self.faults) < MAX_FAULTS:
            self._seen[key] = len(self.faults)
            returned = isinstance(error, _ReturnError)
            message = str(error) if returned else f"raised {describe(error, self.setting.folder)}"
            self.faults.append({"message": message, "frames": frames, "overflow": isinstance(error, ArithmeticError)})
        self.rows.append((row, self._seen.get(key, 0)))


def _refuse_non_numbers(value: Any, wanted: str) -> None:
    if value is None or value is ...:
        raise _BlankError(f"returned {'None' if value is None else '...'} in place of {wanted}")
    if isinstance(value, str | bytes):
        raise _ReturnError(f"returned text in place of {wanted}")


def _number(value: Any) -> float:
    if isinstance(value, float):
        return value
    _refuse_non_numbers(value, "a number")
    if hasattr(value, "__array__") and np.size(value) == 1:
        value = np.asarray(value).item()
        _refuse_non_numbers(value, "a number")
    try:
        return float(value)
    except (TypeError, ValueError):
        raise _ReturnError(f"returned a value of type {type(value).__name__} in place of a number") from None
