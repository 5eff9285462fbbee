"""A notebook's code cells as one Python source."""

import inspect
import linecache
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from grader.errors import RefusedError
from grader.results import Source

# These magics run the rest of their cell as ordinary code.
_TRANSPARENT = re.compile(r"\A(\s*)%%(time|capture|prun)\b.*")
_TIMED = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time[ \t]+(?=\S)", re.MULTILINE)  # and this, the rest of its line


class _Cell(Struct):
    cell_type: str
    source: str | list[str] = ""


class _Notebook(Struct):
    cells: list[_Cell]


def read_notebook(name: str, text: str) -> Source:
    try:
        notebook = msgspec.json.decode(text, type=_Notebook)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RefusedError(f"{name} is not a readable notebook: {error}.") from error
    return joined_cells(name, ["".join(cell.source) for cell in notebook.cells if cell.cell_type == "code"])


def joined_cells(name: str, cells: list[str]) -> Source:
    lines: list[str] = []
    starts = []
    for cell in cells:
        starts.append(len(lines) + 1)
        lines += _python(re.sub("\r\n?", "\n", cell)).rstrip("\n").split("\n")
    return Source(name, "\n".join(lines), tuple(starts))


def running_cells(namespace: Mapping[str, Any]) -> dict[str, Source]:
    """The cells in which a live notebook defined its functions, by the file name that Python gave each."""
    cells: dict[str, Source] = {}
    for name, value in list(namespace.items()):
        if inspect.isfunction(value) and value.__globals__ is namespace:
            path = value.__code__.co_filename
            cells.setdefault(path, Source(f"the cell with {name}", "".join(linecache.getlines(path))))
    return cells


def _python(cell: str) -> str:
    """The cell as IPython reads it, line for line. Magics become calls that the worker ignores."""
    cell = _TIMED.sub(r"\1", _TRANSPARENT.sub(r"\1", cell))
    blank = cell[: len(cell) - len(cell.lstrip())].count("\n")
    try:
        return "\n" * blank + str(_transformer().transform_cell(cell))
    except (SyntaxError, RuntimeError, ValueError):  # the worker will name the line
        return cell


@cache
def _transformer() -> Any:
    from IPython.core.inputtransformer2 import TransformerManager  # slow to import

    return TransformerManager()  # type: ignore[no-untyped-call]
