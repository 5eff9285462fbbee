"""Turns whatever a student's function returned into plain numbers."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence, ValuesView
from itertools import islice
from typing import Any

import numpy as np

from grader.runtime.wire import MAX_LENGTH, FaultKind

_PLAIN = frozenset([float, int, np.float64])
_FAR_TOO_MANY = 10_000  # A function that returns more than this is not called again.


class ReturnError(Exception):
    """The function returned the wrong kind of thing."""

    def __init__(self, message: str, kind: FaultKind = "form") -> None:
        super().__init__(message)
        self.kind = kind


class Record(dict[str, float]):
    """ρ for a function that asks for its components by name."""

    def __getattr__(self, name: str) -> float:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(name) from None

    def __setattr__(self, name: str, value: float) -> None:
        self[name] = value


def number(value: Any) -> float:
    if isinstance(value, int):
        return float(value)
    _refuse_non_numbers(value, "a number")
    if isinstance(value, list | tuple) or hasattr(value, "__array__"):
        if (size := np.size(value)) != 1:
            raise ReturnError(f"returned {size} numbers in place of one")
        value = np.asarray(value).item()
        _refuse_non_numbers(value, "a number")
    try:
        return float(value)
    except (TypeError, ValueError):
        raise ReturnError(f"returned a value of type {type(value).__name__} in place of a number") from None


def numbers(value: Any, keys: Sequence[str] = ()) -> list[float]:
    """A record's components come in the order of `keys`, or else in its own."""
    if type(value) is np.ndarray and value.ndim == 1 and value.size <= MAX_LENGTH:
        value = value.tolist()
    if isinstance(value, tuple | list) and len(value) <= MAX_LENGTH and _PLAIN.issuperset(map(type, value)):
        return list(value)
    _refuse_non_numbers(value, "a sequence of numbers")
    if isinstance(value, Iterator | ValuesView):
        value = list(islice(value, MAX_LENGTH + 1))
    if record := fields_of(value):
        value = [record[key] for key in keys] if keys and record.keys() >= set(keys) else list(record.values())
    try:
        if isinstance(value, tuple | list) and any(np.ndim(each) for each in value):
            value = np.concatenate([np.ravel(each) for each in value])
        flat: list[float] = np.asarray(value, dtype=float).ravel().tolist()
    except (TypeError, ValueError):
        raise ReturnError(f"returned a {type(value).__name__} that is not a sequence of numbers") from None
    if len(flat) > MAX_LENGTH:
        raise ReturnError(f"returned {len(flat)} numbers, and ρ may have at most {MAX_LENGTH} components")
    return flat


def fields_of(value: Any) -> Mapping[str, Any] | None:
    if isinstance(value, np.ndarray):
        return None
    if isinstance(value, Mapping):
        return value
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    is_plain_object = hasattr(value, "__dict__") and not hasattr(value, "__len__") and not hasattr(value, "__float__")
    return vars(value) if is_plain_object and not is_law(value) else None


def is_law(value: Any) -> bool:
    return not isinstance(value, np.ndarray) and (hasattr(value, "pdf") or hasattr(value, "pmf"))


def density_of(law: Any, at: Any, log: bool) -> Any:
    """The value of a frozen SciPy law, or of a density that was returned as a function."""
    if not is_law(law):
        return law(at)
    return getattr(law, ("log" if log else "") + ("pmf" if hasattr(law, "pmf") else "pdf"))(at)


def _refuse_non_numbers(value: Any, wanted: str) -> None:
    if value is None or value is ...:
        raise ReturnError(f"returned {'None' if value is None else '...'} in place of {wanted}", "blank")
    if isinstance(value, str | bytes):
        raise ReturnError(f"returned text in place of {wanted}")
    size = len(value) if isinstance(value, list | tuple | range) else getattr(value, "size", 1)
    if isinstance(size, int) and size > _FAR_TOO_MANY:
        raise ReturnError(f"returned {size:,} numbers in place of {wanted}", "greedy")
