"""Reads Python as its author meant it: one top-level statement at a time, each on the line where they wrote it.

A statement that does not parse is tried again without the accidents of word processors, notebooks and merges. If it
still does not, it alone is left out.
"""

import ast
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from grader.source import Source

# Each is replaced by one character, so that every position in the text stays true.
TYPOGRAPHY = dict(zip("“”„‘’−–—×·\u00a0\u202f\u2009\u200b\ufeff", '"""\'\'---**     ', strict=True))
PLAIN = str.maketrans(TYPOGRAPHY)
_TRANSPARENT = "time|capture|prun|writefile|file"  # These magics leave the rest of their cell as ordinary code.
_CELL_MAGIC = re.compile(rf"^[ \t]*%%(?:{_TRANSPARENT})\b.*", re.MULTILINE)
_FOREIGN_CELL = re.compile(r"\A\s*%%\w")
_TIMED = re.compile(r"^([ \t]*(?:[\w, ]+=[ \t]*)?)%time[ \t]+(?=\S)", re.MULTILINE)
_MERGE_MARKER = re.compile(r"^(?:<{7}|>{7}|\|{7}|={7})(?: .*)?$", re.MULTILINE)
_COMMENTED_CELL = re.compile(
    rf"^(# Commented out IPython magic.*\n)(# %%(?:{_TRANSPARENT})\b.*\n(?:#.*(?:\n|\Z))*)", re.M
)
_CONTINUES = re.compile(r"\s|#|$|[)\]}]|(?:else|elif|except|finally)\b")
_UNFINISHED = re.compile("never closed|unterminated triple|unexpected EOF")
_MAX_JOINED = 200  # A bracket or a string is taken to be unclosed if it is still open this many chunks on.
_FAILURES = (SyntaxError, ValueError, RecursionError, MemoryError)


class Statement(NamedTuple):
    node: ast.stmt
    fallback: bool = False  # If so, it counts only for names that are otherwise undefined, and fails in silence.


class Unreadable(NamedTuple):
    first: int
    last: int
    line: int  # The error is here.
    message: str


@dataclass
class Parsed:
    lines: list[str]  # These are the lines as they were read.
    statements: list[Statement] = field(default_factory=list)
    unreadable: list[Unreadable] = field(default_factory=list)
    mended: dict[str, int] = field(default_factory=dict)  # Each kind of accident is kept with its first line.


def parse(source: Source) -> Parsed:
    text = source.text
    parsed, guarded = Parsed([]), list[Statement]()
    if "# Commented out IPython" in text:
        text = _COMMENTED_CELL.sub(lambda cell: cell[1] + re.sub(r"(?m)^# ?", "", cell[2]), text)
    parsed.lines = text.split("\n")
    starts = source.cells or (1,)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for start, stop in zip(starts, [*starts[1:], len(parsed.lines) + 1], strict=True):
            for node in _cell(parsed, start, stop, in_notebook=bool(source.cells)):
                if _is_main_guard(node):
                    guarded += [Statement(each, fallback=True) for each in _definitions(node)]
                else:
                    parsed.statements += _unwrapped(node, parsed)
    if any(isinstance(each.node, ast.FunctionDef) for each in guarded):
        parsed.mended["Definitions under `if __name__ == '__main__'` were counted"] = guarded[0].node.lineno
    parsed.statements += guarded
    return parsed


def _nodes(text: str, first: int) -> list[ast.stmt]:
    if first > 1 and re.match(r"\s*?^[ \t]+[^\s#]", text, re.MULTILINE):  # A notebook accepts an indented cell.
        body = ast.parse("\n" * (first - 2) + f"if 1:\n{text}").body
        return [*getattr(body[0], "body", []), *body[1:]]
    return ast.parse("\n" * (first - 1) + text).body


def _cell(parsed: Parsed, start: int, stop: int, in_notebook: bool) -> Iterator[ast.stmt]:
    text = "\n".join(parsed.lines[start - 1 : stop - 1])
    try:
        yield from _nodes(text, start)
        return
    except _FAILURES:
        pass
    for pattern, accident in (
        (_CELL_MAGIC, "Magics were read as a notebook would"),
        (_MERGE_MARKER, "Merge markers were left out"),
    ):
        if found := pattern.search(text):
            parsed.mended.setdefault(accident, start + text.count("\n", 0, found.start()))
            text = pattern.sub(lambda match: " " * len(match[0]), text)
    if in_notebook and _FOREIGN_CELL.match(text):
        return
    lines = parsed.lines[start - 1 : stop - 1] = text.split("\n")
    bounds = [*_chunk_starts(lines), len(lines)]
    index = 0
    while index < len(bounds) - 1:
        first, errors = start + bounds[index], []
        for end in range(index + 1, min(index + _MAX_JOINED, len(bounds) - 1) + 1):
            try:
                nodes = _mended(parsed, first, start + bounds[end])
            except _FAILURES as error:
                errors.append(error)
                if _UNFINISHED.search(str(error)):
                    continue
                break
            yield from nodes
            index, errors = end - 1, []
            break
        index += 1
        if errors:
            line, message = getattr(errors[0], "lineno", None), getattr(errors[0], "msg", type(errors[0]).__name__)
            last = start + bounds[index] - 1
            parsed.unreadable.append(Unreadable(first, last, min(line or first, last), message))


def _chunk_starts(lines: list[str]) -> Iterator[int]:
    """Where a top-level statement may begin."""
    decorated = False
    for number, line in enumerate(lines):
        if number == 0 or not _CONTINUES.match(line):
            if not decorated:
                yield number
            decorated = line.startswith("@")


def _mended(parsed: Parsed, first: int, stop: int) -> list[ast.stmt]:
    """Parses those lines, with as few of the mends as it takes. If none helps, it raises what is left wrong."""
    text, used = "\n".join(parsed.lines[first - 1 : stop - 1]), []
    mends: list[tuple[str, Callable[[str], str]]] = [
        ("Typographic quotes, dashes and spaces were read as plain ones", _plain_characters),
        ("Tabs were read as spaces", lambda text: re.sub(r"(?m)^[ \t]+", lambda indent: indent[0].expandtabs(4), text)),
        ("Magics were read as a notebook would", _without_magics),
    ]
    while True:
        try:
            nodes = _nodes(text, first)
            break
        except SyntaxError:
            while mends and (changed := mends[0][1](text)) == text:
                mends.pop(0)
            if not mends:
                raise
            text = changed
            used.append(mends.pop(0)[0])
    for accident in used:
        parsed.mended.setdefault(accident, first)
    parsed.lines[first - 1 : stop - 1] = (text.split("\n") + [""] * (stop - first))[: stop - first]
    return nodes


def _plain_characters(text: str) -> str:
    """Only what lies outside ordinary strings is changed."""
    return re.sub(r"""("[^"\n]*"|'[^'\n]*')|[^\x00-\x7f]""", lambda found: found[1] or found[0].translate(PLAIN), text)


def _without_magics(text: str) -> str:
    """IPython turns each magic and shell line into a call, which does nothing here."""
    if not re.search(r"(?m)(^|=)\s*[%!?]|\?\s*$|^\s*(>>>|In \[)", text):
        return text
    blank = text[: len(text) - len(text.lstrip())].count("\n")
    try:
        return "\n" * blank + str(_transformer().transform_cell(_TIMED.sub(r"\1", text))).removesuffix("\n")
    except (SyntaxError, RuntimeError, ValueError):
        return text


@cache
def _transformer() -> Any:
    from IPython.core.inputtransformer2 import TransformerManager  # It is slow to import.

    return TransformerManager()  # type: ignore[no-untyped-call]


def _is_main_guard(node: ast.stmt) -> bool:
    return (
        isinstance(node, ast.If)
        and not node.orelse
        and bool(re.fullmatch("__name__ == '__main__'|'__main__' == __name__", ast.unparse(node.test)))
    )


def _definitions(node: ast.stmt) -> Iterator[ast.stmt]:
    """The imports and definitions within a statement, which can be made without doing any of its work."""
    for each in getattr(node, "body", []):
        if isinstance(each, ast.Import | ast.ImportFrom):
            yield from _single_imports(each)
        elif isinstance(each, ast.FunctionDef | ast.ClassDef):
            yield each
        elif isinstance(each, ast.Assign):
            calls = any(isinstance(part, ast.Call) for part in ast.walk(each))
            if isinstance(each.value, ast.Lambda) or not calls:
                yield each
        elif isinstance(each, ast.Try):
            yield from _definitions(each)


def _single_imports(node: ast.Import | ast.ImportFrom) -> Iterator[ast.stmt]:
    for alias in node.names:
        single = (
            ast.Import([alias]) if isinstance(node, ast.Import) else ast.ImportFrom(node.module, [alias], node.level)
        )
        yield ast.copy_location(single, node)


def _unwrapped(node: ast.stmt, parsed: Parsed) -> list[Statement]:
    """The statements that this one stands for."""
    if isinstance(node, ast.Import | ast.ImportFrom):
        # An absent library must not take the other imports with it.
        return [Statement(single) for single in _single_imports(node)] if len(node.names) > 1 else [Statement(node)]
    if isinstance(node, ast.Try):
        imports = [each for each in _definitions(node) if isinstance(each, ast.Import | ast.ImportFrom)]
        return [Statement(node), *(Statement(each, fallback=True) for each in imports)]
    inner = _marimo_body(node)
    if inner is None:
        inner = _exported_magic(node)
    if inner is None:
        return [Statement(node)]
    parsed.mended.setdefault("The cells of an exported notebook were read as code", node.lineno)
    return [statement for each in inner for statement in _unwrapped(each, parsed)]


def _marimo_body(node: ast.stmt) -> list[ast.stmt] | None:
    if isinstance(node, ast.With) and ast.unparse(node.items[0]).startswith("app.setup"):
        return node.body
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) and node.decorator_list:
        outermost = ast.unparse(node.decorator_list[0])
        if outermost.startswith("app.cell"):
            return [each for each in node.body if not isinstance(each, ast.Return)]
        if outermost.startswith(("app.function", "app.class_definition")):
            del node.decorator_list[0]
            return [node]
    return None


def _exported_magic(node: ast.stmt) -> list[ast.stmt] | None:
    """nbconvert writes `%%time` as a call with the cell in a string. `%pylab` stands for imports."""
    call = node.value if isinstance(node, ast.Expr) else None
    if not (isinstance(call, ast.Call) and getattr(call.func, "attr", "") in ("run_cell_magic", "run_line_magic")):
        return None
    words = [each.value for each in call.args if isinstance(each, ast.Constant) and isinstance(each.value, str)]
    if words[:1] == ["pylab"]:
        words = ["time", "import numpy, numpy as np; from numpy import *"]
    if len(words) < 2 or not re.fullmatch(_TRANSPARENT, words[0]):
        return None
    inner = [statement.node for statement in parse(Source("", words[-1])).statements]
    for part in (part for each in inner for part in ast.walk(each)):
        ast.copy_location(part, node)
    return inner
