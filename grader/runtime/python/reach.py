"""What a function can reach when it runs. Python's own code objects say so, however the function was made."""

import dis
import inspect
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache, partial
from math import isfinite
from numbers import Real
from pathlib import PurePath
from types import CodeType, ModuleType
from typing import Any, NamedTuple

import numpy as np

MANY_POINTS = 200  # No closed form needs so many values to give one.
_MAX_OBJECTS = 2000
LARGE = 10  # No closed form has such a number in it. It may be a cap of any kind, as in `data[:30]`.
_BRANCHING = bytes(
    code for name, code in dis.opmap.items() if code < 256 and re.search("COMPARE|_IF|CONTAINS|MODULO|EXC_", name)
)
_CAPPING = re.compile(
    "f?(min|max|abs|mod)|m(in|ax)imum|clip|where|select|piecewise|remainder|divmod|isclose|nan_to_num|heaviside|u?int(8|16)"
)
_REMAINDER = re.compile(b"(?s)(?:..)*?" + re.escape(bytes([dis.opmap.get("BINARY_OP", 255)])) + b"[\x06\x13]")


def is_own(code: CodeType, files: Collection[str]) -> bool:
    """Code that was made while the file ran, by `exec` or `lambdify`, is the student's too."""
    name = code.co_filename
    return name in files or not (name.startswith("<frozen") or PurePath(name).is_absolute())


class Reach:
    def __init__(self, function: object, files: Collection[str]) -> None:
        self.objects: dict[int, object] = {}  # Each is kept, so that its id stays its own.
        self.names: set[str] = set()
        self.numbers: list[float] = []
        self.branches = False
        self.has_table = False
        self._files = files
        self._namespaces: dict[int, Mapping[str, Any]] = {}
        pending = [function]
        while pending and len(self.objects) < _MAX_OBJECTS:
            while pending and len(self.objects) < _MAX_OBJECTS:
                each = pending.pop()
                self.objects[id(each)] = each
                pending += [held for held in self._held_by(each) if id(held) not in self.objects]
            # Any name that the code uses may be a global, a method or an attribute of one of the student's objects.
            for space in self._namespaces.values():
                named = [space[name] for name in sorted(self.names | {"__init__", "__call__"}) if name in space]
                pending += [value for value in named if id(value) not in self.objects]
        self.branches |= any(abs(number) >= LARGE for number in self.numbers)

    @property
    def globals(self) -> list[dict[str, Any]]:
        return [space for space in self._namespaces.values() if isinstance(space, dict)]

    def _held_by(self, value: Any) -> Iterator[object]:
        if inspect.isfunction(value):
            yield from self._of_function(value)
        elif isinstance(value, ModuleType):
            if vars(value).get("__file__") in self._files:
                self._namespaces[id(value)] = vars(value)
        elif isinstance(value, Real):
            with suppress(OverflowError):
                self.numbers += [float(value)] if isfinite(value) else []
        elif isinstance(value, np.ndarray | list | tuple | set | frozenset | range | dict):
            yield from self._of_container(value)
        elif isinstance(value, partial):
            yield from (value.func, *value.args, *value.keywords.values())
        elif inspect.ismethod(value):
            yield from (value.__func__, value.__self__)
        elif isinstance(value, staticmethod | classmethod):
            yield value.__func__
        elif isinstance(value, property):
            yield value.fget
        elif isinstance(value, type):
            self._namespaces[id(value)] = vars(value)
            yield from value.__bases__
        elif isinstance(attributes := getattr(value, "__dict__", None), dict):
            self._namespaces[id(value)] = attributes
            yield from (type(value), attributes.get("__wrapped__"), attributes.get("pyfunc"))

    def _of_function(self, function: Any) -> Iterator[object]:
        yield vars(function).get("__wrapped__")
        if not is_own(function.__code__, self._files):
            return
        body = _body_of(function.__code__)
        self.names |= body.names
        self.branches |= body.branches
        self._namespaces[id(function.__globals__)] = function.__globals__
        yield from (*body.constants, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # A cell may be empty.
                yield cell.cell_contents

    def _of_container(self, container: Any) -> Iterator[object]:
        size = container.size if isinstance(container, np.ndarray) else len(container)
        if size >= MANY_POINTS:
            self.has_table = True
        elif isinstance(container, np.ndarray):
            yield from container.ravel().tolist()
        else:
            yield from container.values() if isinstance(container, dict) else container


class _Body(NamedTuple):
    names: frozenset[str]
    constants: tuple[object, ...]
    branches: bool


@lru_cache(maxsize=256)
def _body_of(code: CodeType) -> _Body:
    names, constants = set(code.co_names), list(code.co_consts)
    branches = any(each in _BRANCHING for each in code.co_code[::2]) or bool(_REMAINDER.match(code.co_code))
    if "LOAD_SMALL_INT" in dis.opmap:  # Since Python 3.14 these are not among the constants.
        constants += [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_SMALL_INT"]
    for inner in [_body_of(each) for each in code.co_consts if isinstance(each, CodeType)]:
        names |= inner.names
        constants += inner.constants
        branches |= inner.branches
    kept = tuple(each for each in constants if not isinstance(each, CodeType | str | None))
    return _Body(frozenset(names), kept, branches or any(map(_CAPPING.fullmatch, names)))
