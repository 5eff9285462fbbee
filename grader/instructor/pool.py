"""Spreads work over the cores."""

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
from typing import Any, TypeVar

from grader.errors import GraderError

_Job = TypeVar("_Job")
_Done = TypeVar("_Done")
_GARBAGE = 10_000  # A student leaves a few hundred objects in cycles, and those hold large arrays.
_inherited: Callable[[int], Any]  # In a forked process, this is the work.


@dataclass(frozen=True)
class GradingPool:
    jobs: int | None = None
    progress: Callable[[int, int], object] | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise GraderError(f"--jobs must be at least 1, not {self.jobs}")

    def map(
        self, work: Callable[[_Job], _Done], jobs: Sequence[_Job], lost: Callable[[_Job], _Done], together: int = 1
    ) -> list[_Done]:
        """`work` on each job, in order. `lost` answers for a job that kills its process even when it is tried alone.

        Quick jobs are handed out `together`, so many at a time.
        """
        done: list[_Done] = []
        alone = False
        while len(done) < len(jobs):
            todo = range(len(done), len(done) + 1 if alone else len(jobs))
            try:
                with _executor(lambda index: work(jobs[index]), min(self.jobs or _cores(), len(todo))) as (pool, run):
                    for result in pool.map(run, todo, chunksize=together):
                        done.append(result)
                        if self.progress:
                            self.progress(len(done), len(jobs))
                alone = False
            except BrokenExecutor:
                if alone:
                    done.append(lost(jobs[len(done)]))
                alone = not alone
        return done


@contextmanager
def _executor(work: Callable[[int], Any], size: int) -> Iterator[tuple[Executor, Callable[[int], Any]]]:
    others = set(multiprocessing.active_children())
    pool: Executor
    if sys.platform == "linux":  # A fork inherits the imports, the draws and the work.
        pool, run = ProcessPoolExecutor(size, multiprocessing.get_context("fork"), _begin, (work,)), _run
    else:
        pool, run = ThreadPoolExecutor(size), work
    try:
        yield pool, run
    except BaseException:
        for process in set(multiprocessing.active_children()) - others:
            process.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _begin(work: Callable[[int], Any]) -> None:
    global _inherited
    _inherited = work
    gc.freeze()  # A collection would copy every inherited page that it visits.
    gc.set_threshold(_GARBAGE, 1, 1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent decides what Ctrl-C means.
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
