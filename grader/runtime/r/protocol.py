"""R's form of the protocol. Base R reads no JSON, so a request is an R literal. Each message is lines of text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from grader.numerics.rows import Array
from grader.runtime import wire
from grader.runtime.limits import Limits
from grader.runtime.protocol import PythonProtocol, Reader
from grader.runtime.r.installation import installation
from grader.syntax.program import line_at, program_of
from grader.syntax.python_text import TYPOGRAPHY
from grader.syntax.r_parser import STATEMENTS

_MARK = b"\x01reply "  # Anything else that reaches the stream is a student's printing.
_EVALUATOR, _LAUNCHER = ".evaluator.R", ".launcher.R"
_PARTS = ("start", "messages", "chunks", "loading", "functions", "calling", "serving")


class RProtocol(PythonProtocol):
    process = "R"

    def start(self, folder: str, limits: Limits, code: Iterable[str]) -> wire.Start:
        found = installation()
        Path(folder, _EVALUATOR).write_bytes(_script())
        # R's own loop parses an unfinished expression again after each line, which is quadratic in a long one.
        Path(folder, _LAUNCHER).write_text(f'eval(parse("{_EVALUATOR}", keep.source = FALSE, encoding = "UTF-8"))\n')
        command = [found.binary, "--vanilla", "--no-echo", f"--file={_LAUNCHER}"]
        return wire.Start(folder, limits.memory_mb, limits.scratch_mb, [], command, found.environment, found.readable)

    def greet(self, reader: Reader) -> None:
        self.read(reader)

    def encode(self, request: wire.Request, arrays: Sequence[Array]) -> bytes:
        fields = msgspec.to_builtins(request)
        if isinstance(request, wire.Load):
            fields |= {
                "attach": list(_to_attach(request)),
                "scratch": _scratch_lines(request),
                "typography": ["".join(TYPOGRAPHY), "".join(TYPOGRAPHY.values())],
            }
        # R reads decimal digits inexactly, which matters within 1e-12 of p = 1.
        numbers = " ".join(" ".join(map(float.hex, array.astype(float).ravel().tolist())) for array in arrays)
        return f"{_literal(fields)}\n{numbers}\n".encode(errors="replace")

    def read(self, reader: Reader) -> tuple[bytes, bytes]:
        while _MARK not in (line := reader.line(wire.MAX_JSON)):
            pass
        numbers = reader.line(2 * wire.MAX_NUMBERS).replace(b"NA", b"NaN").split()
        return line.partition(_MARK)[2], np.array(numbers, float).tobytes()


@cache
def _script() -> bytes:
    """The worker's own names live in an environment under base, so nothing that a student defines can reach them."""
    files = [STATEMENTS, *(Path(__file__).with_name(f"{part}.R") for part in _PARTS)]
    return b"\n".join(
        [b"local(envir = new.env(parent = baseenv()), {", *(path.read_bytes() for path in files), b"})\n"]
    )


def _to_attach(request: wire.Load) -> Iterator[str]:
    """Rscript also attaches these two. Each is slow to load, and so waits for code that has one of its names."""
    code = re.sub(r"(?m)^\s*#.*", "", "\n".join(source.text for source in request.sources))
    words = set(re.findall(r"[A-Za-z.][\w.]*", code))
    for package in ("datasets", "methods"):
        names = installation().names_in(package)
        if not names or not words.isdisjoint(names - installation().base):
            yield package


def _scratch_lines(request: wire.Load) -> list[list[int]]:
    """For each source, the lines that begin a statement on which no answer depends."""
    program = program_of(tuple(request.sources))
    names = [name for name in program.binders if any(family in name.lower() for family in request.families)]
    needed = program.needed([*names, *request.values, *(name.replace("_", ".") for name in request.values)])
    scratch = [
        each
        for each in program.statements
        if each not in needed and not program.uses(each.node)[0] & {"library", "require", "knitr", "opts_chunk"}
    ]
    busy = {(each.source.name, line_at(each.source, each.node.start)) for each in needed}
    return [
        [each.line for each in scratch if each.source == source and (source.name, each.line) not in busy]
        for source in request.sources
    ]


def _literal(value: object) -> str:
    if isinstance(value, dict):
        return f"list({', '.join(f'{_literal(key)} = {_literal(each)}' for key, each in value.items())})"
    if isinstance(value, list | tuple):
        return f"list({', '.join(map(_literal, value))})"
    if isinstance(value, str):
        escaped = (
            value.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("\r", "").replace("\0", "")
        )
        return f'"{escaped}"'
    if isinstance(value, bool):
        return str(value).upper()
    return "NULL" if value is None else str(value)
