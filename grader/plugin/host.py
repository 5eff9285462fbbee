"""Calls a student's functions as the contract says, and turns what they return into plain numbers."""

import dis
import inspect
import re
import traceback
from collections.abc import Callable, Iterator, Mapping, MutableSequence, Sequence
from functools import partial
from math import inf, nan
from numbers import Real
from typing import Any

import numpy as np

from grader.plugin.wire import MAX_LENGTH, ROW, TICK, Call

PARTS = ("prior", "update", "tau", "h", "k", "marginal")
SEQUENCES = ("update", "tau")
DECLARATIONS = ("_CONVENTION", "_DOMAIN")
MAX_FAULTS = 16
MAX_MESSAGE = 300


class _ReturnError(Exception):
    """The function returned the wrong kind of thing."""


class _BlankError(_ReturnError):
    """The function returned None or `...`."""


def names_of(family: str, part: str) -> list[str]:
    return [f"{family}_{part}"] + ([] if part in SEQUENCES else [f"{family}_log_{part}"])


def describe(error: BaseException, folder: str = "") -> str:
    """One short line, which is the same in every run."""
    text = "".join(traceback.format_exception_only(error))[: 4 * MAX_MESSAGE]
    text = re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join((text.replace(folder, ".") if folder else text).split()))
    return text if len(text) <= MAX_MESSAGE else text[:MAX_MESSAGE] + "…"


class Host:
    def __init__(
        self,
        namespaces: Sequence[Mapping[str, Any]],
        files: Mapping[str, str],
        progress: MutableSequence[int] | None = None,
        folder: str = "",
    ) -> None:
        """`files` maps the paths of the student's own files to their names."""
        self.namespaces, self.files, self.folder = namespaces, files, folder
        self.progress = progress or [0, 0, 0]
        self.chosen: dict[tuple[str, str], tuple[Any, dict[str, Any]]] = {}

    def contents(self, families: Sequence[str]) -> dict[str, Any]:
        """What the files declare, without calling anything."""
        defined = {
            name: [self._where(value) for value in self._values(name) if not _is_stub(value)]
            for family in families
            for part in PARTS
            for name in names_of(family, part)
        }
        names = {
            name
            for namespace in self.namespaces
            for name, value in namespace.items()
            if callable(value) and len(name) < 80 and (self._where(value) or "_" in name) and not _is_stub(value)
        }
        return {
            "defined": {name: places for name, places in defined.items() if places},
            "names": sorted(names)[:5000],
            "conventions": {f: str(v)[:80] for f in families for v in self._declared(f, "CONVENTION")},
            "domains": {f: _domain(v) for f in families for v in self._declared(f, "DOMAIN")},
        }

    def call(self, request: Call) -> tuple[dict[str, Any], bytes]:
        """Calls the first candidate that answers. Whether one does shows only when it is called."""
        key, blank = (request.family, request.part), None
        for function, described in [self.chosen[key]] if key in self.chosen else self._candidates(request):
            batch = _Batch(self, function, request, described.get("takes_fixed"))
            values = batch.run()
            if key not in self.chosen and batch.blank == len(values):
                blank = blank or (None if _is_stub(function) else described)
                continue
            self.chosen[key] = function, described | {"takes_fixed": batch.takes_fixed}
            header = {"function": self.chosen[key][1], "faults": batch.faults, "rows": batch.rows}
            return header | {"width": values.shape[1]}, values.tobytes()
        return {"blank": blank}, b""

    def _candidates(self, request: Call) -> Iterator[tuple[Any, dict[str, Any]]]:
        plain, *_ = names = names_of(request.family, request.part)
        for name in names:
            for function in self._values(name):
                calls_k = bool({*names_of(request.family, "k")} & {*getattr(_code(function), "co_names", ())})
                yield function, {"name": name, "where": self._where(function), "log": name != plain, "calls_k": calls_k}

    def frames(self, error: BaseException) -> list[dict[str, Any]]:
        """The student's own frames, and no others."""
        return [
            {"file": self.files[code.co_filename], "line": line or 0, "name": code.co_name[:80]}
            for frame, line in traceback.walk_tb(error.__traceback__)
            if (code := frame.f_code).co_filename in self.files
        ][-8:]

    def _declared(self, family: str, what: str) -> list[Any]:
        """The declaration, if any. One in a file whose prior has been replaced goes with that prior."""
        priors = [
            next(
                (
                    value
                    for name in names_of(family, "prior")
                    for value in self._values(name, [space])
                    if not _is_stub(value)
                ),
                None,
            )
            for space in self.namespaces
        ]
        latest = next((self._where(prior) for prior in reversed(priors) if prior is not None), None)
        current = [
            space
            for space, prior in zip(self.namespaces, priors, strict=True)
            if (where := self._where(prior)) in (None, latest)
            or where["file"] != self.files.get(space.get("__file__", ""))
        ]
        return self._values(f"{family.upper()}_{what}", current)[:1]

    def _values(self, name: str, namespaces: Sequence[Mapping[str, Any]] | None = None) -> list[Any]:
        """What the name means in each file, the latest first."""
        values: dict[object, Any] = {}
        for namespace in reversed(self.namespaces if namespaces is None else namespaces):
            if (value := namespace.get(name)) is not None and value is not ...:
                code = _code(value)  # a file that is both run and imported defines its functions twice
                values.setdefault((code.co_filename, code.co_firstlineno) if code else id(value), value)
        return list(values.values())

    def _where(self, function: Any) -> dict[str, Any] | None:
        code = _code(function)
        if code and code.co_filename in self.files:
            return {"file": self.files[code.co_filename], "line": code.co_firstlineno}
        return None


class _Batch:
    """One function on many rows of arguments."""

    def __init__(self, host: Host, function: Any, request: Call, takes_fixed: bool | None) -> None:
        self.host, self.request, self.width = host, request, request.width
        self.progress = host.progress
        self.faults: list[dict[str, Any]] = []
        self.rows: list[tuple[int, int]] = []  # a row, and the index of its fault
        self._seen: dict[object, int] = {}
        self.blank = 0
        self.function = function
        self.takes_fixed = bool(takes_fixed)
        if request.fixed is not None and takes_fixed is None:
            wanted = _wants_fixed(function, len(request.columns))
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

    def _record(self, row: int, error: BaseException, whole: bool = True) -> None:
        self.blank += whole and isinstance(error, _BlankError | NotImplementedError)
        frames = self.host.frames(error)
        key = type(error), str(frames)
        if key not in self._seen and len(self.faults) < MAX_FAULTS:
            self._seen[key] = len(self.faults)
            returned = isinstance(error, _ReturnError)
            message = str(error) if returned else f"raised {describe(error, self.host.folder)}"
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


def _wants_fixed(function: Callable[..., Any], others: int) -> bool | None:
    """Whether there is a place for the fixed value after that many other arguments; None if we cannot tell."""
    try:
        parameters = list(inspect.signature(function).parameters.values())
    except (TypeError, ValueError):
        return None
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    if len(positional) <= others:
        return None if any(p.kind is p.VAR_POSITIONAL for p in parameters) else False
    default = positional[others].default
    if default is None or default is inspect.Parameter.empty:
        return True
    # `log=False`, `eps=1e-12` and `exp=math.exp` are options, not places for the fixed value.
    return isinstance(default, Real) and not isinstance(default, bool) and not 0 < float(default) < 0.01


def _code(function: Any) -> Any:
    """The code of the function that the student wrote, under any partial, decorator or callable object."""
    for _ in range(10):
        if inspect.isfunction(function) and not vars(function):  # the usual case, and much the quickest
            break
        inner = (
            function.func if isinstance(function, partial) else inspect.getattr_static(function, "__wrapped__", None)
        )
        if inner is None:
            break
        function = inner
    if not inspect.isroutine(function) and callable(function):
        function = type(function).__call__
    return function.__code__ if inspect.isfunction(function) or inspect.ismethod(function) else None


def _is_stub(function: Any) -> bool:
    """Whether the body is no more than `pass`, `...` or `raise NotImplementedError`."""
    if not inspect.isfunction(function) or function.__closure__:
        return False
    code = function.__code__
    if set(code.co_names) - {"NotImplementedError"}:
        return False
    return all(
        step.argval is None or step.argval is ... or bool(code.co_names)  # the error may have a message
        if "CONST" in step.opname
        else not re.search("FAST|INT|JUMP|BUILD", step.opname)
        for step in dis.get_instructions(code)
    )


def _domain(value: Any) -> list[tuple[str, str]] | None:
    """The bounds as text, since JSON has no infinity; None if they are not pairs of numbers."""
    try:
        bounds = [(float(-inf if low is None else low), float(inf if high is None else high)) for low, high in value]
    except (TypeError, ValueError, OverflowError):
        return None
    return [(repr(low), repr(high)) for low, high in bounds[: MAX_LENGTH + 1]]
