"""One submission, ready to be loaded and called. A worker that dies is replaced, without what killed it."""

import contextlib
import math
import os
import shutil
import signal
import socket
import tempfile
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

import msgspec
import numpy as np
from msgspec.structs import replace

from grader.errors import GraderError
from grader.numerics.rows import Array
from grader.runtime import wire
from grader.runtime.launch import Launcher
from grader.runtime.limits import Limits
from grader.runtime.protocol import PythonProtocol, read_frame
from grader.runtime.python.batch import Setting
from grader.runtime.python.host import Host
from grader.runtime.python.seeds import Seeds
from grader.runtime.watchdog import INTERVAL, Watchdog
from grader.source import Source

MAX_RESTARTS = 20
_START_SECONDS = 300  # A zygote may have much to import on a busy machine.
_TRIAL_SHARE = 0.2  # An edit that is only being tried gets this share of the time for a call.
_KEPT_REPLIES = 32
_T = TypeVar("_T")


class StoppedError(Exception):
    """The worker hung, died, broke a limit or sent nonsense, at that place in its progress."""

    def __init__(self, reason: str, source: int = 0, step: int = 0) -> None:
        self.reason, self.source, self.step = reason, source, step


@dataclass(frozen=True, eq=False)
class Version:
    """One state of a submission's code, and what it turned out to define."""

    number: int
    sources: Sequence[Source]
    contents: wire.Contents
    methods: dict[str, list[wire.Method]] = field(default_factory=dict)  # These functions were seen to use them.


@dataclass(frozen=True)
class Wanted:
    """What is looked for in a submission."""

    families: dict[str, str]  # Each name is given with its title.
    parts: list[str]  # These are the endings of the functions' names.
    values: list[str] = field(default_factory=list)


class Session(Protocol):
    def load(self, sources: Sequence[Source], salt: int = 0) -> Version: ...

    def call(self, call: wire.Call, arrays: Sequence[Array]) -> tuple[wire.Reply, Array]: ...


class InProcess:
    """Functions that already live in this process: a student's own notebook, or made-up answers."""

    def __init__(self, namespace: Mapping[str, Any], files: Mapping[str, str], wanted: Wanted) -> None:
        self.host, self.wanted = Host([dict(namespace)], Setting(files, [0, 0], "")), wanted

    def load(self, sources: Sequence[Source], salt: int = 0) -> Version:
        return Version(0, sources, self.host.contents(self.wanted.families, self.wanted.parts, self.wanted.values))

    def call(self, call: wire.Call, arrays: Sequence[Array]) -> tuple[wire.Reply, Array]:
        with warnings.catch_warnings(), contextlib.ExitStack() as stack:
            warnings.simplefilter("ignore")
            if call.salt:
                seeds = Seeds()
                stack.enter_context(seeds.in_charge())
                seeds.start(call.salt)
            return self.host.call(call, arrays)


@dataclass
class Isolated:
    """A submission in a worker process. Use it as a context manager."""

    launcher: Launcher
    protocol: PythonProtocol
    sources: Sequence[Source]
    data: Mapping[str, bytes]
    wanted: Wanted
    limits: Limits
    scale: float = 1.0  # A function's time grows by this factor with the number of cases.

    def __post_init__(self) -> None:
        self._loads: list[wire.Load] = []
        self._spent: dict[object, float] = {}
        self._replies: dict[bytes, tuple[wire.Reply, Array]] = {}
        self._worker: _Worker | None = None

    def __enter__(self) -> "Isolated":
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self._worker.close()
            self._worker = None

    def load(self, sources: Sequence[Source], salt: int = 0) -> Version:
        wanted, skipped = self.wanted, self._skipped(sources)
        words = [word.lower() for word in (*wanted.families, *wanted.values)]
        mentions = [i for i, source in enumerate(sources) if any(word in source.text.lower() for word in words)]
        entries = mentions or list(range(len(sources)))
        request = wire.Load(
            len(self._loads), list(sources), entries, wanted.families, wanted.parts, skipped, wanted.values, salt
        )
        self._loads.append(request)
        return Version(request.version, sources, self._load(request))

    def call(self, call: wire.Call, arrays: Sequence[Array]) -> tuple[wire.Reply, Array]:
        """Tracing and mending ask many things twice, so the latest replies are kept."""
        key = wire.packed(call, b"".join(array.tobytes() for array in arrays))
        if key not in self._replies:
            if len(self._replies) >= _KEPT_REPLIES:
                del self._replies[next(iter(self._replies))]
            self._replies[key] = self._call(call, arrays)
        return self._replies[key]

    def _call(self, call: wire.Call, arrays: Sequence[Array]) -> tuple[wire.Reply, Array]:
        if not self._worker or call.version not in self._worker.versions:
            self._load(self._loads[call.version])
        account = call.version, call.name, bool(call.patches)
        budget = self.limits.timeout * self.scale - self._spent.get(account, 0)
        each = self.limits.call_seconds * (_TRIAL_SHARE if call.patches else 1)
        calls = call.rows * math.prod(column.shape[1] for column in call.columns if column.role == "theta")
        reply, numbers, seconds = self._ask(call, arrays, wire.Reply, budget, each, calls)
        self._spent[account] = self._spent.get(account, 0) + seconds
        if not (reply.width > 0 and len(numbers) == 8 * call.rows * reply.width):
            raise StoppedError("sent the grader something other than its values")
        return reply, np.frombuffer(numbers).reshape(call.rows, reply.width)

    def _skipped(self, sources: Sequence[Source]) -> list[tuple[int, int, str]]:
        """What stopped the first version is skipped in a later one too, wherever it now stands."""
        skipped = []
        for index, line, why in self._loads[0].skipped if self._loads else ():
            before, after = self._loads[0].sources[index].text.split("\n"), sources[index].text.split("\n")
            moved = [n for n in (line, line + len(after) - len(before)) if after[n - 1 : n] == before[line - 1 : line]]
            skipped += [(index, number, why) for number in moved[:1]]
        return skipped

    def _load(self, request: wire.Load) -> wire.Contents:
        while True:
            self._worker = self._worker or _Worker(self)
            try:
                contents = self._ask(request, [], wire.Contents, self.limits.timeout, self.limits.call_seconds, 0)[0]
            except StoppedError as stop:
                is_new = 0 <= stop.source < len(request.sources) and not any(
                    each[:2] == (stop.source, stop.step) for each in request.skipped
                )
                if not is_new or len(request.skipped) >= MAX_RESTARTS:
                    raise
                request.skipped.append((stop.source, stop.step, f"it {stop.reason}"))
                continue
            self._worker.versions.add(request.version)
            # These are for formulas, which no worker reads.
            contents.readings, contents.remarks, contents.doubts = {}, {}, {}
            contents.values = {
                name: replace(given, where=None, readings=(), is_pinned=False)
                for name, given in contents.values.items()
            }
            contents.notes = [note for note in contents.notes if 0 <= note.source < len(request.sources)]
            request.skipped += [(n.source, n.line, n.text) for n in contents.notes if n.kind == "abandoned"]
            return contents

    def _ask(
        self, request: wire.Request, arrays: Sequence[Array], kind: type[_T], budget: float, each: float, calls: int
    ) -> tuple[_T, bytes, float]:
        worker = self._worker
        assert worker
        watchdog = worker.watchdog
        watchdog.begin(budget, each, calls)
        try:
            worker.send(self.protocol.encode(request, arrays))
            header, numbers = self.protocol.read(worker)
            reply = msgspec.json.decode(header, type=kind)
            watchdog.charge()
            return reply, numbers, watchdog.spent
        except (_OffenceError, EOFError, OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            reason = str(error) if isinstance(error, _OffenceError) else f"ended the {self.protocol.process} process"
            progress = watchdog.progress()
            self.__exit__()
            raise StoppedError(reason, *progress) from None


class _OffenceError(Exception):
    pass


class _Worker:
    """One process, with its scratch folder and its watchdog. Until it has started, any failure is the grader's own."""

    def __init__(self, session: Isolated) -> None:
        self.versions: set[int] = set()
        self._buffer, self._watched = bytearray(), False
        with contextlib.ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=session.launcher.scratch))
            stack.callback(_remove, folder)
            files = {source.name: source.text.encode() for source in session.sources} | dict(session.data)
            for name, content in files.items():
                if "/" in name:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(content)
            self._page = stack.enter_context((folder / wire.PROGRESS_FILE).open("w+b", buffering=0))
            self._page.write(bytes(wire.PROGRESS.size))
            start = session.protocol.start(str(folder), session.limits, (source.text for source in session.sources))
            self._channel = stack.enter_context(session.launcher.start(start))
            self._channel.settimeout(_START_SECONDS)
            try:
                started = msgspec.json.decode(read_frame(self)[0], type=wire.Started)
                if started.failure:
                    raise GraderError(f"a worker could not be confined: {started.failure}")
                stack.callback(self._kill, started.pid)
                session.protocol.greet(self)
            except (EOFError, ConnectionError, TimeoutError):
                raise GraderError(f"the {session.protocol.process} worker did not start") from None
            self.watchdog = Watchdog(started.pid, folder, self._page, session.limits)
            stack.callback(self.watchdog.close)
            self._channel.settimeout(INTERVAL)
            self._watched = True
            self.close = stack.pop_all().close

    def send(self, data: bytes) -> None:
        self._page.seek(0)
        self._page.write(bytes(wire.PROGRESS.size))
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[self._channel.send(rest) :]
            except TimeoutError:
                self._watch()

    def exactly(self, size: int) -> bytes:
        while len(self._buffer) < size:
            self._fill()
        data = bytes(self._buffer[:size])
        del self._buffer[:size]
        return data

    def line(self, most: int) -> bytes:
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if searched > most:
                raise ValueError("the line is too long")
            self._fill()
        return self.exactly(end + 1)

    def _fill(self) -> None:
        try:
            data = self._channel.recv(1 << 17)
        except TimeoutError:
            if not self._watched:
                raise
            self._watch()
            return
        if not data:
            raise EOFError
        self._buffer += data
        if self._watched and self.watchdog.is_due:  # A worker that keeps talking is watched all the same.
            self._watch()

    def _watch(self) -> None:
        if offence := self.watchdog.offence():
            raise _OffenceError(offence)

    def _kill(self, pid: int) -> None:
        with contextlib.suppress(OSError):
            os.kill(pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        with contextlib.suppress(OSError):
            self._channel.shutdown(socket.SHUT_RDWR)


def _remove(folder: Path) -> None:
    with contextlib.suppress(RecursionError):  # The launcher removes what is left.
        shutil.rmtree(folder, ignore_errors=True)
