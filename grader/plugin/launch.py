"""Starts workers: forked from a warm zygote on Linux, and as new interpreters anywhere else."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import sysconfig
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import IO, Any

from grader.edition import IS_KIT, PACKAGE

# Worth importing once for the whole class, if anyone's code has all the words of the name.
_HEAVY = (
    "numpy.random",
    "scipy.special",
    "scipy.stats",
    "scipy.integrate",
    "pandas",
    "sympy",
    "mpmath",
    "matplotlib.pyplot",
)
_PASSED_ON = ("LD_LIBRARY_PATH", "SYSTEMROOT")  # an interpreter may not start without these
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONUTF8": "1",
    "MPLBACKEND": "Agg",
    **dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}
# The package's own folder is on the path only while the worker's modules are imported.
_BOOTSTRAP = """
import gc, importlib, sys, typing
gc.set_threshold(100_000)
sys.path[:] = [{home!r}]
import grader
sys.path[:] = {path!r}
from grader.plugin.{module} import main
main(*{arguments!r})
"""


@dataclass(frozen=True)
class Channel:
    requests: IO[bytes]
    replies: IO[bytes]
    hang_up: Callable[[], object]  # wakes a thread that is waiting on the worker


@dataclass(frozen=True)
class Confinement:
    hidden: Sequence[Path] = ()  # stays unreadable even inside the Python environment
    demote: bool = False  # run as nobody, for a container that has root but may lack Landlock


def why_unconfined() -> str | None:
    """Why submissions cannot be confined here, if they cannot."""
    if IS_KIT:
        return "the self-test kit runs only your own code"
    if sys.platform != "linux":
        return "confinement needs Linux (a virtual machine or WSL 2 serves)"
    from grader.plugin.sandbox import unavailable

    return unavailable()


class Launcher(ABC):
    """A context manager. Leaving it ends every worker and removes the scratch folders."""

    def __init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="grader-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name).resolve()

    @abstractmethod
    def start(self, code: Iterable[str]) -> Channel:
        """A worker for that code."""

    def warm_up(self, code: Iterable[str]) -> None:  # noqa: B027
        """Begins the imports that such code will need, and does not wait for them."""

    def __enter__(self) -> "Launcher":
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(RecursionError):
            self._scratch.cleanup()

    def _python(self, module: str, *arguments: object, **options: Any) -> "subprocess.Popen[bytes]":
        script = _BOOTSTRAP.format(home=str(PACKAGE.parent), path=_library_path(), module=module, arguments=arguments)
        environment = _ENVIRONMENT | {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
        command = [sys.executable, "-s", "-B", "-c", script]
        return subprocess.Popen(command, env=environment, cwd=self.scratch, start_new_session=True, **options)


class Fresh(Launcher):
    def start(self, code: Iterable[str]) -> Channel:
        process = self._python("worker", stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert process.stdin and process.stdout

        def hang_up() -> None:
            process.kill()
            process.wait()

        return Channel(process.stdin, process.stdout, hang_up)


class Warm(Launcher):
    """Processes forked from this one may all use it."""

    def __init__(self, confinement: Confinement | None) -> None:
        super().__init__()
        policy = None
        if confinement:
            hidden = [PACKAGE, PACKAGE.parent / "reference", *confinement.hidden]
            policy = {"hidden": [str(path.resolve()) for path in hidden], "demote": confinement.demote}
            self.scratch.chmod(0o711 if confinement.demote else 0o700)
        (self._light, light), (self._heavy, heavy) = (socket.socketpair(type=socket.SOCK_SEQPACKET) for _ in range(2))
        with light, heavy:
            theirs = light.fileno(), heavy.fileno()
            self._zygote = self._python(
                "zygote", *theirs, str(self.scratch), policy, pass_fds=theirs, stdin=subprocess.DEVNULL
            )

    def warm_up(self, code: Iterable[str]) -> None:
        self._heavy.send(json.dumps(_libraries(code)).encode())

    def start(self, code: Iterable[str]) -> Channel:
        libraries, (ours, theirs) = _libraries(code), socket.socketpair()
        with ours, theirs:  # the two files keep our end open
            socket.send_fds(
                self._heavy if libraries else self._light, [json.dumps(libraries).encode()], [theirs.fileno()]
            )
            return Channel(ours.makefile("wb"), ours.makefile("rb"), lambda: ours.shutdown(socket.SHUT_RDWR))

    def __exit__(self, *_: object) -> None:
        import signal

        os.killpg(self._zygote.pid, signal.SIGKILL)
        self._zygote.wait()
        self._light.close()
        self._heavy.close()
        super().__exit__()


def launcher(confinement: Confinement | None) -> Launcher:
    return Warm(confinement) if sys.platform == "linux" else Fresh()


def _libraries(code: Iterable[str]) -> list[str]:
    text = "\n".join(code)
    return [name for name in _HEAVY if all(word in text for word in name.split("."))]


def _library_path() -> list[str]:
    """The entries of our own path that hold libraries, and so not the current folder or a source checkout."""
    numpy = find_spec("numpy")
    assert numpy and numpy.origin
    known = {Path(sysconfig.get_path("stdlib")), Path(numpy.origin).parents[1]}
    names = ("site-packages", "dist-packages", "lib-dynload", "DLLs")
    return [entry for entry in sys.path if Path(entry) in known or Path(entry).name in names]
