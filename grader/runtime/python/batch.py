"""Calls one of a student's functions on many rows of arguments."""

import dataclasses
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from contextlib import suppress
from functools import partial
from math import nan
from types import CodeType, FunctionType, MethodType
from typing import Any, NamedTuple

import numpy as np

from grader.numerics.rows import Array
from grader.runtime.python import returned
from grader.runtime.python.elementwise import Elementwise
from grader.runtime.python.reach import is_own
from grader.runtime.python.returned import Record, ReturnError
from grader.runtime.python.timer import EndlessLoop
from grader.runtime.wire import STEP, Call, Column, Fault, FaultKind, Reply, Together
from grader.source import Location

MAX_FAULTS = 16
MAX_MESSAGE = 300
_FEW = 8  # Fewer calls than this are quicker one by one.
_FORM = (TypeError, IndexError, KeyError, AttributeError, ValueError)
_CAUGHT = (Exception, SystemExit, EndlessLoop)


class Setting(NamedTuple):
    files: Mapping[str, str]  # These are the names of the student's own files, by path.
    progress: MutableSequence[int]
    folder: str


def describe(error: BaseException, folder: str = "") -> str:
    """One short line, which is the same in every run."""
    text = "".join(traceback.format_exception_only(error))[: 4 * MAX_MESSAGE]
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join((text.replace(folder, ".") if folder else text).split()))
    text = text.encode(errors="replace").decode()
    return text if len(text) <= MAX_MESSAGE else text[:MAX_MESSAGE] + "…"


class Batch:
    """One request. Its rows may be run in several stretches, each with its own version of the function."""

    def __init__(self, setting: Setting, call: Call, arrays: Sequence[Array], namespace: Mapping[str, Any]) -> None:
        self.setting, self.call, self.arrays, self.namespace = setting, call, arrays, namespace
        self.points = next((column.shape[1] for column in call.columns if column.role == "theta"), 1)
        self.keys = next((column.keys for column in call.columns if column.keys), call.fields)
        self.width, self.reply = call.width, Reply()
        self.values: list[Any] = []  # There is one for each call, and so `points` for each row.
        self.stopped = False
        self._seen: dict[object, int] = {}

    def run(
        self,
        function: Callable[..., Any],
        start: int,
        stop: int,
        together: Together,
        elementwise: Elementwise | None = None,
    ) -> Together:
        """Makes the calls of those rows, and says how many at once the function has turned out to take."""
        function = self._adapted(function)
        if together != "batch" or not elementwise or (stop - start) * self.points < _FEW or stop - start == 1:
            return together if self._by_rows(function, start, stop, together != "never") else "never"
        if self._whole_batch(function, start, stop, elementwise):
            return "batch"
        takes_rows = self._by_rows(function, start, stop, True)
        if 0 < len(self.reply.rows) < stop - start:  # Those few cases may be all that stopped the batch.
            return "batch"
        return "rows" if takes_rows else "never"

    def first_call(self, function: Callable[..., Any]) -> None:
        """Makes the first call alone, for its effects. Any fault comes again when the rows are run."""
        with suppress(*_CAUGHT):
            self._adapted(function)(*(column[0] for column in self._columns(0, 1)))

    def fail(self, start: int, stop: int, error: BaseException) -> None:
        """Those rows cannot be run at all."""
        self.values += [nan if self.width == 0 else None] * ((stop - start) * self.points)
        for row in range(start, stop):
            self._record(row, 0, error)

    def result(self, rows: int) -> tuple[Reply, Array]:
        self.values += [nan if self.width == 0 else None] * (rows * self.points - len(self.values))
        if self.width != 0:
            self.width = self.width or 1
            self.values = [[nan] * self.width if value is None else value for value in self.values]
        self.reply.width = self.width or self.points
        return self.reply, np.array(self.values, float).reshape(rows, self.reply.width)

    def _adapted(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """The function, taking one argument for each column by position."""
        columns = self.call.columns
        if all(column.passed and not column.keyword for column in columns):
            return function

        def call(*arguments: Any) -> Any:
            given = [(column.keyword, each) for column, each in zip(columns, arguments, strict=True) if column.passed]
            return function(*(each for name, each in given if not name), **{name: each for name, each in given if name})

        return call

    def _columns(self, start: int, stop: int, by_row: bool = False) -> Iterator[Sequence[Any]]:
        """The arguments of each call, which has one θ or, `by_row`, all of a row's.

        Each array is a row of a new one, so a function may change it freely.
        """
        repeats = 1 if by_row else self.points
        for column, array in zip(self.call.columns, self.arrays, strict=True):
            part = array[start:stop].astype(int if column.whole else float)
            if column.role == "theta":
                part = np.moveaxis(part, 1, -1) if by_row else part.reshape(-1, *part.shape[2:])
            elif repeats > 1:
                part = part.repeat(repeats, axis=0)
            if column.role == "sample":
                sizes = np.repeat(self.call.sizes[start:stop], repeats)
                yield [sample[:size] for sample, size in zip(part, sizes, strict=True)]
            elif column.keys:
                yield [self._record_of(column, rho) for rho in part.tolist()]
            else:
                yield part.tolist() if part.ndim == 1 else list(part)

    def _record_of(self, column: Column, rho: list[float]) -> Any:
        fields = dict(zip(column.keys, rho, strict=True))
        for kind in list(self.namespace.values()) if column.dotted else ():
            if isinstance(kind, type):
                names = [f.name for f in dataclasses.fields(kind)] if dataclasses.is_dataclass(kind) else None
                if set(names or getattr(kind, "_fields", [])) == fields.keys():
                    return kind(**fields)
        return Record(fields)

    def _by_rows(self, function: Callable[..., Any], start: int, stop: int, takes_rows: bool) -> bool:
        """Says whether the function still seems to take all of a row's θ at once."""
        if takes_rows and self.points > 3:
            for arguments in zip(*self._columns(start, stop, by_row=True), strict=True):
                row, start = start, start + 1
                # Arrays stay in use if this ρ fails either way.
                if not self._whole_row(function, row, arguments) and not self._one_by_one(function, row, start):
                    takes_rows = False
                    break
        self._one_by_one(function, start, stop)
        return takes_rows

    def _one_by_one(self, function: Callable[..., Any], start: int, stop: int) -> bool:
        """Says whether every call failed."""
        if start == stop or self.stopped:
            return True
        values, progress, scalar = self.values, self.setting.progress, self.width == 0
        calls = zip(*self._columns(start, stop), strict=True) if self.arrays else [()] * (stop - start)
        failures = 0
        for arguments in calls:
            try:
                value = function(*arguments)
                if scalar:
                    values.append(value if isinstance(value, float) else self._number(value, arguments))
                else:
                    values.append(self._numbers(value, arguments))
            except _CAUGHT as error:
                self._record(*divmod(len(values), self.points), error)
                values.append(nan if scalar else None)
                failures += 1
                if self.stopped:
                    break
            progress[STEP] = len(values)
        return failures == (stop - start) * self.points

    def _whole_row(self, function: Callable[..., Any], row: int, arguments: Sequence[Any]) -> bool:
        """Passes all of one row's θ at once. The first rows, and some later ones, are also tried alone."""
        values = self._as_array(function, arguments, (self.points,))
        checked = [(row, self.points // 3), (row, self.points - 1)] if row < 2 or row % 32 == 0 else []
        if values is None or not all(self._agrees(function, *at, values[at[1]]) for at in checked):
            return False
        self._add(values)
        return True

    def _whole_batch(self, function: Callable[..., Any], start: int, stop: int, elementwise: Elementwise) -> bool:
        """Passes every row at once, with the components of a vector first so that it can be unpacked."""
        if self.width is None or any(column.role == "sample" or column.keys for column in self.call.columns):
            return False
        shape = (stop - start, self.points) if self.points > 1 else (stop - start,)
        arguments, extremes = [], set[int]()
        for column, array in zip(self.call.columns, self.arrays, strict=True):
            part = array[start:stop].astype(int if column.whole else float)
            if column.role == "value":
                first = part if part.ndim == 1 else part[:, 0]
                extremes |= {int(first.argmin()) * self.points, int(first.argmax()) * self.points}
            if column.role == "theta":
                part = part.reshape(*shape, *part.shape[2:])
            elif self.points > 1:  # What depends on ρ alone is then worked out once for all of a row's θ.
                part = part[:, None]
            arguments.append(part.transpose(-1, *range(len(shape))) if part.ndim > len(shape) else part)
        with elementwise.in_place():
            values = self._as_array(function, arguments, shape)
        if values is None:
            return False
        # Some calls are made again alone. A function that mixes the rows together is most plainly wrong where an
        # argument or the value is extreme, and an array of whole numbers wraps round where they are largest.
        for index in extremes | _unlike_the_rest(values):
            row, point = divmod(index, self.points)
            if not self._agrees(function, start + row, point, values[index]):
                return False
        self._add(values)
        return True

    def _add(self, values: Array) -> None:
        self.values += values.tolist()
        self.setting.progress[STEP] = len(self.values)

    def _as_array(self, function: Callable[..., Any], arguments: Sequence[Any], shape: tuple[int, ...]) -> Array | None:
        """A number, or a row of them, for each of the calls that the arguments stand for."""
        try:
            value = function(*arguments)
            if self.width:
                values = np.empty((*shape, self.width))
                for column, component in zip(values.T, value, strict=True):
                    column[:] = component
                return values
            values = np.asarray(value if isinstance(value, np.ndarray) else self._evaluated(value, arguments))
        except _CAUGHT:
            return None
        return values.ravel() if values.shape == shape and values.dtype == float else None

    def _agrees(self, function: Callable[..., Any], row: int, point: int, together: Array) -> bool:
        arguments = []
        for column, array in zip(self.call.columns, self.arrays, strict=True):
            given = (array[row, point] if column.role == "theta" else array[row]).astype(int if column.whole else float)
            if column.role == "sample":
                given = given[: self.call.sizes[row]]
            elif column.keys:
                given = self._record_of(column, given.tolist())
            elif not given.ndim:
                given = given.item()
            arguments.append(given)
        try:
            value = function(*arguments)
            alone = self._numbers(value, arguments) if self.width else [self._number(value, arguments)]
        except _CAUGHT:
            return False
        pairs = zip(alone, together.ravel().tolist(), strict=True)
        return all(abs(one - other) <= 1e-11 * abs(one) or repr(one) == repr(other) for one, other in pairs)

    def _evaluated(self, value: Any, arguments: Sequence[Any]) -> Any:
        """A law stands for its density at the subject."""
        if returned.is_law(value) or isinstance(value, FunctionType | MethodType | partial):
            for column, argument in zip(self.call.columns, arguments, strict=True):
                if column.subject:
                    self._adapt("law")
                    return returned.density_of(value, argument, self.call.log)
        return value

    def _number(self, value: Any, arguments: Sequence[Any]) -> float:
        return returned.number(value if isinstance(value, int | float) else self._evaluated(value, arguments))

    def _numbers(self, value: Any, arguments: Sequence[Any]) -> list[float]:
        if not isinstance(value, tuple | list | np.ndarray) and returned.fields_of(value):
            self._adapt("record")
        flat = returned.numbers(value, self.keys)
        if self.width is None and flat:
            self.width = len(flat)
        if len(flat) != self.width:
            count = f"{len(flat)} number" if len(flat) == 1 else f"{len(flat)} numbers"
            raise ReturnError(f"returned {count} in place of {self.width}" if self.width else f"returned {count}")
        return flat

    def _adapt(self, how: Any) -> None:
        if how not in self.reply.adapted:
            self.reply.adapted.append(how)

    def _record(self, row: int, point: int, error: BaseException) -> None:
        reply, steps = self.reply, list(traceback.walk_tb(error.__traceback__))
        own = [(frame.f_code, line) for frame, line in steps if is_own(frame.f_code, self.setting.files)][-8:]
        kind = _kind(error, len(own))
        if reply.rows and reply.rows[-1][0] == row:
            # Far out in a tail, an overflow is no news. Otherwise a row's first fault stands.
            if reply.faults[reply.rows[-1][1]].kind != "overflow":
                return
            reply.rows.pop()
        key = type(error), point, tuple(line for _, line in own), str(error) if isinstance(error, ReturnError) else ""
        self.stopped = kind in ("greedy", "endless") and not self.call.patches
        if key not in self._seen and (len(reply.faults) < MAX_FAULTS or self.stopped):
            self._seen[key] = len(reply.faults)
            reply.faults.append(self._fault(error, own, kind, point))
        reply.rows.append((row, self._seen.get(key, 0)))

    def _fault(self, error: BaseException, own: list[tuple[CodeType, int]], kind: FaultKind, point: int) -> Fault:
        files, is_ours = self.setting.files, isinstance(error, ReturnError | EndlessLoop)
        return Fault(
            str(error) if is_ours else f"raised {describe(error, self.setting.folder)}",
            tuple(
                Location(files[c.co_filename], line or 0, c.co_name[:80]) for c, line in own if c.co_filename in files
            ),
            kind,
            point,
            origin=f"{own[-1][0].co_name[:80]}:{own[-1][1]}" if own else "",
            undefined=(getattr(error, "name", None) or "")[:80] if type(error) is NameError else "",
            package=absent_package(error),
        )


def _unlike_the_rest(values: Array) -> set[int]:
    first = values if values.ndim == 1 else values[:, 0]
    is_finite = np.isfinite(first)
    if is_finite.all():
        return {len(first) - 1, int(first.argmax())}
    return {len(first) - 1, int(np.where(is_finite, first, -np.inf).argmax()), int(is_finite.argmin())}


def absent_package(error: BaseException) -> str:
    """A module that is missing from a package which is there, such as `scipy.stat`, is the student's own slip."""
    name = error.name if isinstance(error, ModuleNotFoundError) else None
    return name[:80] if name and "." not in name else ""


def _kind(error: BaseException, depth: int) -> FaultKind:
    if isinstance(error, ReturnError):
        return error.kind
    if isinstance(error, NotImplementedError):
        return "unwritten" if depth > 1 else "blank"
    kinds: list[tuple[Any, FaultKind]] = [
        (MemoryError, "greedy"),
        (EndlessLoop, "endless"),
        (ArithmeticError, "overflow"),
        (_FORM, "form"),
    ]
    return next((kind for classes, kind in kinds if isinstance(error, classes)), "other")
