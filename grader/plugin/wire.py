"""What passes between the grader and a worker.

Requests are pickled, since the worker may trust the grader. A reply is JSON followed by raw doubles, and is bounded
and validated on arrival, since the grader may not trust the worker.
"""

import json
import pickle
import struct
from typing import IO, Any, NamedTuple

SEQUENCES = ("update", "tau")  # the parts that return more than one number
MAX_REPLY = 256 << 20
MAX_JSON = 4 << 20
MAX_LENGTH = 32  # of ρ
PROGRESS_FILE = ".progress"
# The worker writes these to a shared page as it goes: a count that moves with every call or statement,
# the index of the file that is running, and the row or statement that it has reached.
PROGRESS = struct.Struct("3q")
TICK, FILE, ROW = range(3)
_SIZES = struct.Struct("<II")


class Load(NamedTuple):
    folder: str
    sources: list[tuple[str, str, tuple[int, ...]]]  # name, text, first line of each cell
    entries: list[int]  # the sources to run; the others may be imported
    families: list[str]
    skipped: dict[tuple[int, int], str]  # statements that stopped an earlier worker, and why
    memory_mb: int
    scratch_mb: int


class Call(NamedTuple):
    family: str
    part: str
    columns: list[Any]  # an array or list for each argument, with a row for each call
    fixed: list[float] | None
    width: int | None  # of a sequence that is returned; None takes the first that comes
    arrays: bool  # whether θ may be passed as an array
    spare: int  # how many of each row's θ, at its end, are wanted only if they cost no calls of their own


def send_request(stream: IO[bytes], request: Load | Call) -> None:
    stream.write(pickle.dumps(request, pickle.HIGHEST_PROTOCOL))
    stream.flush()


def send_reply(stream: IO[bytes], header: dict[str, Any], numbers: bytes = b"") -> None:
    text = json.dumps(header, ensure_ascii=False).encode(errors="replace")
    stream.write(_SIZES.pack(len(text), len(numbers)) + text + numbers)
    stream.flush()


def read_reply(stream: IO[bytes]) -> tuple[bytes, bytes]:
    text, numbers = _SIZES.unpack(_read(stream, _SIZES.size))
    if text > MAX_JSON or numbers > MAX_REPLY:
        raise EOFError
    return _read(stream, text), _read(stream, numbers)


def _read(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise EOFError
    return data
