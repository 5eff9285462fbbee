"""One submission, loaded and ready to be called. A worker that dies is replaced, without what killed it."""

import contextlib
import json
import tempfile
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Protocol, TypeVar

import msgspec
from msgspec import Meta, Struct

from grader.assignment import Limits
from grader.errors import RefusedError
from grader.plugin import wire
from grader.plugin.host import Host
from grader.plugin.launch import Launcher
from grader.plugin.watchdog import Watchdog
from grader.results import Function, Location, Source

MAX_RESTARTS = 20
_Short = Annotated[str, Meta(max_length=500)]
_T = TypeVar("_T")


class Fault(Struct, frozen=True):
    """Why a call gave no number. The message follows the function's name."""

    message: _Short
    frames: Annotated[tuple[Location, ...], Meta(max_length=8)] = ()
    overflow: bool = False


class Contents(Struct):
    defined: dict[_Short, list[Location | None]] = {}
    names: list[_Short] = []
    conventions: dict[str, _Short] = {}
    domains: dict[str, list[tuple[_Short, _Short]] | None] = {}
    declared_at: dict[_Short, Location] = {}
    notes: Annotated[list[tuple[int, int, _Short, bool]], Meta(max_length=2500)] = []


class Reply(Struct):
    function: Function | None = None
    blank: Function | None = None  # has a body, but returns nothing
    faults: list[Fault] = []
    rows: list[tuple[int, int]] = []
    width: int = 1


class StoppedError(Exception):
    """The worker hung, died, broke a limit or sent nonsense."""

    def __init__(self, reason: str, file: int = 0, row: int = 0) -> None:
        self.reason, self.file, self.row = reason, file, row


class Session(Protocol):
    contents: Contents

    @property
    def timed_out(self) -> bool:
        return False

    def renew(self) -> None:
        """Starts the submission's time afresh."""
        return

    def call(self, request: wire.Call) -> tuple[Reply, bytes]: ...


class InProcess(Session):
    """Functions that already live in this process: a student's own notebook, or our model answers."""

    def __init__(self, namespace: Mapping[str, Any], families: Sequence[str], files: Mapping[str, str]) -> None:
        self.host = Host([namespace], files)
        self.contents = msgspec.convert(self.host.contents(families), Contents)

    def call(self, request: wire.Call) -> tuple[Reply, bytes]:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            header, numbers = self.host.call(request)
        return msgspec.convert(header, Reply), numbers


class Isolated(Session):
    """A submission in a worker process. Use it as a context manager."""

    def __init__(
        self,
        launcher: Launcher,
        sources: Sequence[Source],
        data: Mapping[str, bytes],
        families: Sequence[str],
        limits: Limits,
    ) -> None:
        self.launcher, self.sources, self.families, self.limits = launcher, sources, list(families), limits
        self.files = {source.name: source.text.encode() for source in sources} | dict(data)
        self.spent = 0.0
        self._skipped: dict[tuple[int, int], str] = {}
        self._worker: _Worker | None = None

    @property
    def timed_out(self) -> bool:
        return self.spent > self.limits.timeout

    def renew(self) -> None:
        self.spent = 0.0
        if self._worker:
            self._worker.watchdog.spent = 0.0

    def __enter__(self) -> "Isolated":
        try:
            self.contents = self._load()
        except BaseException as error:
            self.__exit__()
            if isinstance(error, StoppedError):
                raise RefusedError(f"Loading the submission {error.reason}.") from error
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._worker:
            self.spent, self._worker = self._worker.close(), None

    def call(self, request: wire.Call) -> tuple[Reply, bytes]:
        if not self._worker:
            self._load()
        assert self._worker
        try:
            return self._worker.ask(request, Reply)
        except StoppedError:
            self.__exit__()
            raise

    def _load(self) -> Contents:
        mentions = [i for i, source in enumerate(self.sources) if any(f in source.text.lower() for f in self.families)]
        entries = mentions or list(range(len(self.sources)))
        sources = [(source.name, source.text, source.cells) for source in self.sources]
        while not self.timed_out:
            self._worker = worker = _Worker(self)
            memory, scratch = self.limits.memory_mb, self.limits.scratch_mb
            worker.begin(wire.Load(str(worker.folder), sources, entries, self.families, self._skipped, memory, scratch))
            try:
                return worker.ask(None, Contents)[0]
            except StoppedError as stop:
                self.__exit__()
                if (stop.file, stop.row) in self._skipped or len(self._skipped) >= MAX_RESTARTS:
                    raise
                self._skipped[stop.file, stop.row] = stop.reason
        raise StoppedError(f"ran past the limit of {self.limits.timeout:g} seconds for the whole submission")


class _Worker:
    """One process, with its scratch folder and its watchdog."""

    def __init__(self, session: Isolated) -> None:
        with contextlib.ExitStack() as stack:
            self.channel = session.launcher.start(source.text for source in session.sources)
            for stream in (self.channel.requests, self.channel.replies):
                stack.callback(_quietly, stream.close)
            scratch = tempfile.TemporaryDirectory(dir=session.launcher.scratch, ignore_cleanup_errors=True)
            stack.callback(_quietly, scratch.cleanup)
            self.folder = Path(scratch.name)
            for name, content in session.files.items():
                (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
                (self.folder / name).write_bytes(content)
            page = stack.enter_context((self.folder / wire.PROGRESS_FILE).open("w+b", buffering=0))
            page.write(bytes(wire.PROGRESS.size))
            pid = json.loads(wire.read_reply(self.channel.replies)[0])["pid"]
            self.watchdog = Watchdog(pid, self.folder, page, session.limits, session.spent, self.channel.hang_up)
            self.watchdog.start()
            stack.callback(self.watchdog.finish)
            self._resources = stack.pop_all()

    def begin(self, request: wire.Load) -> None:
        """Until this returns no student's code has run, so any failure is the grader's own."""
        wire.send_request(self.channel.requests, request)
        if failure := json.loads(wire.read_reply(self.channel.replies)[0]).get("failure"):
            raise RuntimeError(failure)

    def ask(self, request: wire.Call | None, kind: type[_T]) -> tuple[_T, bytes]:
        self.watchdog.waiting = True
        try:
            if request:
                wire.send_request(self.channel.requests, request)
            header, numbers = wire.read_reply(self.channel.replies)
            return msgspec.json.decode(header, type=kind), numbers
        except (EOFError, OSError, ValueError, RecursionError, msgspec.DecodeError):
            self.watchdog.finish()
            _, file, row = self.watchdog.progress()
            raise StoppedError(self.watchdog.offence or "ended the Python process", file, row) from None
        finally:
            self.watchdog.waiting = False

    def close(self) -> float:
        """Returns the seconds that the submission has used so far."""
        self._resources.close()
        return self.watchdog.spent


def _quietly(tidy: Callable[[], object]) -> None:
    with contextlib.suppress(OSError, RecursionError):
        tidy()
