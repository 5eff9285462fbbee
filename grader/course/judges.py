"""Spreads work over the cores. A judge is a process that holds the oracle and marks one submission at a time."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from grader.errors import GraderError
from grader.plugin.launch import Confinement, Launcher, launcher, why_unconfined

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")
_inherited: Callable[[int], Any]  # the work, in a judge


@dataclass(frozen=True)
class Bench:
    jobs: int | None = None
    sandbox: bool = True
    progress: Callable[[int, int], object] | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise GraderError(f"--jobs must be at least 1, not {self.jobs}")

    def launcher(self, hidden: Sequence[Path]) -> Launcher:
        if self.sandbox and (why := why_unconfined()):
            raise GraderError(f"submissions cannot be confined here: {why}. --no-sandbox runs them unconfined")
        return launcher(Confinement(hidden) if self.sandbox else None)

    def map(self, work: Callable[[_Job], _Done], jobs: Sequence[_Job], lost: Callable[[_Job], _Done]) -> list[_Done]:
        """`work` on each job, in order. `lost` answers for a job that kills its judge even when tried alone."""
        done: list[_Done] = []
        alone = False
        while len(done) < len(jobs):
            todo = range(len(done), len(done) + 1 if alone else len(jobs))
            try:
                for result in _parallel(lambda index: work(jobs[index]), todo, min(self.jobs or _cores(), len(todo))):
                    done.append(result)
                    if self.progress:
                        self.progress(len(done), len(jobs))
                alone = False
            except BrokenExecutor:
                done += [lost(jobs[len(done)])] if alone else []
                alone = not alone
        return done


def _parallel(work: Callable[[int], _Done], todo: range, size: int) -> Iterator[_Done]:
    with _executor(work, size) as pool:
        yield from pool.map(_run if isinstance(pool, ProcessPoolExecutor) else work, todo)


@contextmanager
def _executor(work: Callable[[int], Any], size: int) -> Iterator[Executor]:
    others = set(multiprocessing.active_children())
    pool: Executor = ThreadPoolExecutor(size)
    if sys.platform == "linux":  # a fork inherits the imports, the draws and the work
        pool = ProcessPoolExecutor(size, multiprocessing.get_context("fork"), _sit, (work,))
    try:
        yield pool
    except BaseException:
        for judge in set(multiprocessing.active_children()) - others:
            judge.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _sit(work: Callable[[int], Any]) -> None:
    global _inherited
    _inherited = work
    gc.freeze()  # a collection would copy every inherited page that it visits
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    threading.Thread(target=_follow_parent, daemon=True).start()


def _run(index: int) -> Any:
    return _inherited(index)


def _follow_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
