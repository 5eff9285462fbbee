"""What can be told of a callable without calling it."""

import dis
import inspect
import re
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any


def wants_fixed(function: Callable[..., Any], others: int) -> bool | None:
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


def code_of(function: Any) -> Any:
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


def is_stub(function: Any) -> bool:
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
