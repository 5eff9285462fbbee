"""R's form of the protocol. Base R reads no JSON, so a request is an R literal. Each message is lines of text."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import msgspec

from grader.errors import UnavailableError
from grader.numerics.rows import Array
from grader.runtime import wire
from grader.runtime.limits import Limits
from grader.runtime.protocol import PythonProtocol, Reader
from grader.syntax.program import line_at, program_of
from grader.syntax.python_text import TYPOGRAPHY

_MARK = b"\x01reply "  # Anything else that reaches the stream is a student's printing.
_EVALUATOR = ".evaluator.R"
_LEAST_VERSION = (4, 1)
_HOW_TO_INSTALL = (
    "Install R 4.1 or later so that Rscript is on the path (`apt install r-base-core` on Debian or Ubuntu, "
    "`brew install r` on macOS, or from r-project.org), and run this again"
)
_QUESTION = (
    'cat(format(getRversion()), R.home(), R.home("share"), R.home("bin"), '
    'Sys.getenv(c("LD_LIBRARY_PATH", "DYLD_FALLBACK_LIBRARY_PATH")), .libPaths(), sep="\\n")'
)


@dataclass(frozen=True)
class Installation:
    version: str
    binary: str
    environment: dict[str, str]
    readable: list[str]


def installation() -> Installation:
    """The R that `Rscript` on the path starts."""
    if not (rscript := shutil.which("Rscript")):
        raise UnavailableError(f"The answer is in R, which is not installed here. {_HOW_TO_INSTALL}.")
    return _asked(rscript)


@cache
def _asked(rscript: str) -> Installation:
    command = [rscript, "--no-init-file", "--default-packages=NULL", "-e", _QUESTION]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    try:
        version, home, share, programs, linux_path, mac_path, *libraries = done.stdout.splitlines()
        recent = tuple(map(int, version.split("."))) >= _LEAST_VERSION
    except ValueError:
        raise UnavailableError(f"{rscript} does not run: {done.stderr[-200:].strip()}. {_HOW_TO_INSTALL}.") from None
    if not recent:
        raise UnavailableError(f"The answer is in R, and this is R {version}. {_HOW_TO_INSTALL}.")
    environment = {
        "R_HOME": home,
        "R_SHARE_DIR": share,
        "R_LIBS": os.pathsep.join(libraries),
        "LD_LIBRARY_PATH": linux_path,
        "DYLD_FALLBACK_LIBRARY_PATH": mac_path,
        "LANG": "en_US.UTF-8" if mac_path else "C.UTF-8",
        "TZ": "UTC",  # R would otherwise start a program to ask.
        "R_DEFAULT_PACKAGES": "NULL",
        "R_ENABLE_JIT": "0",  # Compiling a function takes longer than all of its calls do.
    }
    # `R` is a shell script, and a confined worker can start no shell. So the binary behind it is run.
    binary = Path(programs, "Rterm.exe") if os.name == "nt" else Path(home, "bin", "exec", "R")
    folders = [Path(home), Path(share), *map(Path, libraries), *Path(home, "etc").iterdir(), Path(home).parent]
    readable = {
        str(folder.resolve())
        for folder in folders
        if folder.exists() and (folder != Path(home).parent or folder.name == "lib")
    }
    return Installation(version, str(binary), environment, sorted(readable))


class RProtocol(PythonProtocol):
    process = "R"

    def start(self, folder: str, limits: Limits, code: Iterable[str]) -> wire.Start:
        found = installation()
        shutil.copyfile(Path(__file__).with_name("evaluator.R"), Path(folder, _EVALUATOR))
        command = [found.binary, "--vanilla", "--no-echo", f"--file={_EVALUATOR}"]
        return wire.Start(folder, limits.memory_mb, limits.scratch_mb, [], command, found.environment, found.readable)

    def greet(self, reader: Reader) -> None:
        self.read(reader)

    def encode(self, request: wire.Request, arrays: Sequence[Array]) -> bytes:
        fields = msgspec.to_builtins(request)
        if isinstance(request, wire.Load):
            fields |= {
                "scratch": _scratch_lines(request),
                "typography": ["".join(TYPOGRAPHY), "".join(TYPOGRAPHY.values())],
            }
        # R reads decimal digits inexactly, which matters within 1e-12 of p = 1.
        numbers = " ".join(value.hex() for array in arrays for value in array.astype(float).ravel().tolist())
        return f"{_literal(fields)}\n{numbers}\n".encode(errors="replace")

    def read(self, reader: Reader) -> tuple[bytes, bytes]:
        while _MARK not in (line := reader.line(wire.MAX_JSON)):
            pass
        return line.partition(_MARK)[2], bytes.fromhex(reader.line(2 * wire.MAX_NUMBERS).decode())


def _scratch_lines(request: wire.Load) -> list[list[int]]:
    """For each source, the lines that begin a statement on which no answer depends."""
    program = program_of(tuple(request.sources))
    needed = program.needed(
        [name for name in program.binders if any(family in name.lower() for family in request.families)]
    )
    scratch = [
        each
        for each in program.statements
        if each not in needed and not program.uses(each.node)[0] & {"library", "require"}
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
