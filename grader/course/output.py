"""Puts a run's files in place: all written aside first, then renamed, and never over a file that is not ours."""

import shutil
import signal
import sys
import tempfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from grader.errors import GraderError

_STAGING = ".grader-staging-"


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turns a full disk or a missing permission into a plain message."""
    try:
        yield
    except OSError as error:
        raise GraderError(f"cannot write to {place}: {error.strerror or error}") from error


def reserve(out: Path, names: Iterable[str], ours: Collection[str]) -> None:
    """Fails now, and not after the grading, if those files cannot be written."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()
        for name in names:
            if name not in ours and (out / name).exists():
                raise GraderError(f"{out / name} was not written by the grader. Move it, or choose another --out")


def publish(out: Path, files: Iterable[tuple[str, bytes]], stale: Iterable[str] = ()) -> None:
    """The files are renamed into place in the order given. One that has not changed is left alone."""
    with writing(out):
        out.mkdir(parents=True, exist_ok=True)
        for abandoned in out.glob(f"{_STAGING}*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=_STAGING, dir=out) as staging:
            moves: list[tuple[Path, Path]] = []
            for name, content in files:
                aside, target = Path(staging, str(len(moves))), out / name
                if not target.exists() or target.read_bytes() != content:
                    target.parent.mkdir(exist_ok=True)
                    aside.write_bytes(content)
                    moves.append((aside, target))
            with _uninterrupted():
                for name in stale:
                    if (out / name).resolve().is_relative_to(out.resolve()):
                        (out / name).unlink(missing_ok=True)
                for aside, target in moves:
                    aside.replace(target)


@contextmanager
def _uninterrupted() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM, signal.SIGHUP})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
