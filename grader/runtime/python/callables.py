"""What can be told of a callable without calling it."""

import dis
import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from numbers import Real
from typing import Any

from grader.runtime.wire import Parameter


def parameters_of(function: Callable[..., Any]) -> tuple[tuple[Parameter, ...], bool, bool]:
    """The named parameters, whether more may be taken by position, and whether they are a wrapped function's."""
    try:
        every = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return (), True, False
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)][:64]
    if every and not named and (inner := _wrapped(function)):
        return *parameters_of(inner)[:2], True
    return tuple(map(_described, named)), any(each.kind is each.VAR_POSITIONAL for each in every), False


def _wrapped(function: Any) -> Any:
    """The function to which a wrapper such as np.vectorize or a home-made decorator hands all of its arguments."""
    held = [getattr(function, "pyfunc", None)]
    with suppress(ValueError):  # A cell may be empty.
        held += [cell.cell_contents for cell in getattr(function, "__closure__", None) or ()]
    inner = [each for each in held if inspect.isfunction(each) and each.__code__.co_argcount]
    return inner[0] if len(inner) == 1 else None


def _described(parameter: inspect.Parameter) -> Parameter:
    name, default, keyword_only = parameter.name[:80], parameter.default, parameter.kind is parameter.KEYWORD_ONLY
    if default is parameter.empty:
        return Parameter(name, "none", keyword_only)
    is_number = isinstance(default, Real) and not isinstance(default, bool) and not 0 < float(default) < 0.01
    return Parameter(name, "value" if default is None or is_number else "option", keyword_only)


def code_of(function: Any) -> Any:
    """The code of the function that the student wrote, under any partial, decorator or callable object."""
    for _ in range(10):
        if inspect.isfunction(function) and not vars(function):  # This is the usual case, and much the quickest.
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


def is_stub(function: Any) -> bool:
    """Whether the body is no more than `pass`, `...` or `raise NotImplementedError`."""
    if not inspect.isfunction(function) or function.__closure__:
        return False
    code = function.__code__
    if set(code.co_names) - {"NotImplementedError"}:
        return False
    for step in dis.get_instructions(code):
        is_result = "CONST" in step.opname and step.argval is not None and step.argval is not ... and not code.co_names
        if is_result or re.search("FAST|INT|JUMP|BUILD", step.opname):
            return False
    return True


def with_construction(kind: type, name: str) -> Callable[..., Any]:
    """A method as a function, which takes what the method takes and then what the class's constructor does."""
    method = getattr(kind, name)
    own = list(inspect.signature(method).parameters.values())[1:]
    building = list(inspect.signature(kind).parameters.values())
    building = [each for each in building if each.name not in {parameter.name for parameter in own}]

    def call(*arguments: Any, **keywords: Any) -> Any:
        given = dict(zip([each.name for each in own + building], arguments, strict=False)) | keywords
        instance = kind(**{each.name: given.pop(each.name) for each in building if each.name in given})
        return method(instance, **given)

    vars(call).update(
        __wrapped__=method, __signature__=inspect.Signature(own + building, __validate_parameters__=False)
    )
    return call
