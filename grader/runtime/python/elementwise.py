"""Lets a function that is written with `math` take all its cases in one call, which is several times as fast.

Each element still goes through the real `math` function. The stand-ins are in place only during such a call, so code
that hands an array to `math` by mistake fails as it would for the student.
"""

import inspect
import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

import numpy as np

from grader.runtime.python.reach import Reach, is_own

# Those that return whole numbers are left out, since an array cannot hold a large one exactly.
_REAL = ("exp", "expm1", "gamma", "lgamma", "log", "log1p", "pow", "sqrt")


def _on_arrays(function: Callable[..., float]) -> Callable[..., Any]:
    def for_each(*arguments: Any) -> Any:
        if not any(isinstance(each, np.ndarray) for each in arguments):
            return function(*arguments)
        arrays = np.broadcast_arrays(*arguments) if len(arguments) > 1 else arguments
        values = map(function, *(array.ravel().tolist() for array in arrays))
        return np.fromiter(values, float, arrays[0].size).reshape(arrays[0].shape)

    return for_each


_FUNCTIONS = {name: _on_arrays(getattr(math, name)) for name in _REAL}
_STAND_INS: dict[int, object] = {id(getattr(math, name)): function for name, function in _FUNCTIONS.items()}
_STAND_INS[id(math)] = SimpleNamespace(**vars(math) | _FUNCTIONS)


class Elementwise:
    def __init__(self, reach: Reach, files: Collection[str]) -> None:
        self.files = files
        self._uses = [
            (space, name) for space in reach.globals for name in reach.names if id(space.get(name)) in _STAND_INS
        ]

    @contextmanager
    def in_place(self) -> Iterator[None]:
        real = [(space, name, space.get(name)) for space, name in self._uses]
        try:
            for space, name, value in real:
                space[name] = _STAND_INS.get(id(value), value)
            with np.errstate(divide="call", call=self._on_division_by_zero):
                yield
        finally:
            for space, name, value in real:
                space[name] = value

    def _on_division_by_zero(self, *_: object) -> None:
        """An array would carry on with infinity, where a single number raises."""
        frame = inspect.currentframe()
        if frame and frame.f_back and is_own(frame.f_back.f_code, self.files):
            raise ZeroDivisionError
