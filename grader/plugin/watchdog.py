"""Holds a worker to its limits from the outside.

A worker is charged for the time that it computes or sleeps, and not for time spent waiting for a core. So a busy
machine makes a run slower, and never changes a mark.
"""

import contextlib
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import IO

import psutil

from grader.assignment import Limits
from grader.plugin.wire import PROGRESS, TICK

INTERVAL = 0.05
MAX_THREADS = 32
MAX_SCRATCH_ENTRIES = 5000


class Watchdog(threading.Thread):
    def __init__(
        self, pid: int, folder: Path, page: IO[bytes], limits: Limits, spent: float, hang_up: Callable[[], object]
    ) -> None:
        super().__init__(daemon=True)
        self.process = psutil.Process(pid)
        self.folder, self.page, self.limits, self.hang_up = folder, page, limits, hang_up
        self.spent = spent  # seconds, including those of this submission's earlier workers
        self.waiting = False  # whether the worker owes us a reply
        self.offence: str | None = None
        self._done = threading.Event()

    def progress(self) -> tuple[int, ...]:
        self.page.seek(0)
        return PROGRESS.unpack(self.page.read(PROGRESS.size).ljust(PROGRESS.size, b"\0"))

    def finish(self) -> None:
        """Ends the worker, if it has not ended."""
        self._done.set()
        self.join()

    def run(self) -> None:
        try:
            with contextlib.suppress(psutil.NoSuchProcess):
                self._watch()
        finally:
            with contextlib.suppress(psutil.Error):
                self.process.kill()
            with contextlib.suppress(OSError):
                self.hang_up()

    def _watch(self) -> None:
        cpu, tick, last_move = sum(self.process.cpu_times()[:2]), 0, self.spent
        while not self.offence and not self._done.wait(INTERVAL):
            before, cpu = cpu, sum(self.process.cpu_times()[:2])
            self.spent += cpu - before if cpu > before or not self._asleep() else INTERVAL
            previous, tick = tick, self.progress()[TICK]
            if tick != previous or not self.waiting:
                last_move = self.spent
            self.offence = self._offence(self.spent - last_move)

    def _asleep(self) -> bool:
        # Only Linux says whether a process that got no time was wanting it.
        wants_time = sys.platform == "linux" and self.process.status() in (psutil.STATUS_RUNNING, "disk-sleep")
        return self.waiting and not wants_time

    def _offence(self, stuck: float) -> str | None:
        if self.spent > self.limits.timeout:
            return f"ran past the limit of {self.limits.timeout:g} seconds for the whole submission"
        if stuck > self.limits.call_seconds:
            return f"did not finish within {self.limits.call_seconds:g} seconds"
        if self.process.num_threads() > MAX_THREADS:
            return f"started more than {MAX_THREADS} threads"
        if self._overflows_scratch():
            return f"wrote more than {self.limits.scratch_mb} MB or {MAX_SCRATCH_ENTRIES} files"
        return None

    def _overflows_scratch(self) -> bool:
        size, entries, folders = 0, 0, [str(self.folder)]
        for descriptor in Path(f"/proc/{self.process.pid}/fd").glob("*"):
            with contextlib.suppress(OSError):
                status = descriptor.stat()
                size += status.st_size * (status.st_nlink == 0)  # deleted, but open, and so still on the disk
        while folders and entries <= MAX_SCRATCH_ENTRIES:
            try:
                for entry in os.scandir(folders.pop()):
                    entries, size = entries + 1, size + entry.stat(follow_symlinks=False).st_size
                    folders += [entry.path] * entry.is_dir(follow_symlinks=False)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # a folder that cannot be measured could hold anything
                return True
        return size > self.limits.scratch_mb << 20 or entries > MAX_SCRATCH_ENTRIES
