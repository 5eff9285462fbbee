"""Holds a worker to its limits from the outside, while the grader waits for it.

A worker is charged for the time that it computes or sleeps, and not for time spent waiting for a core. So a busy
machine makes a run slower, and never changes a mark.
"""

import contextlib
import os
import sys
import time
from pathlib import Path
from typing import IO

from grader.runtime.limits import MAX_SCRATCH_ENTRIES, MAX_THREADS, Limits
from grader.runtime.wire import PROGRESS

INTERVAL = 0.05
_LONGEST_STEP = 0.5  # If the grader itself was held up for longer than this, the worker is not charged for it.
_PATIENCE = 2.0  # After this many seconds, a request that cannot finish in time at its pace is stopped.


class Watchdog:
    def __init__(self, pid: int, folder: Path, page: IO[bytes], limits: Limits) -> None:
        self.pid, self.folder, self.page, self.limits = pid, folder, page, limits
        self.spent = 0.0  # This is what the current request has used.
        self._inspected = time.monotonic()
        self._waited = 0.0
        self._resident: int | None = None
        self._statistics: int | None = None
        if sys.platform == "linux":
            with contextlib.suppress(OSError):
                self._statistics = os.open(f"/proc/{pid}/schedstat", os.O_RDONLY)

    def close(self) -> None:
        if self._statistics is not None:
            os.close(self._statistics)

    def progress(self) -> tuple[int, ...]:
        self.page.seek(0)
        return PROGRESS.unpack(self.page.read(PROGRESS.size).ljust(PROGRESS.size, b"\0"))

    def begin(self, budget: float, each: float, calls: int) -> None:
        """The request may take `budget` seconds for its count of calls, and `each` for any one step."""
        self._budget, self._each, self._calls = budget, each, calls
        self._clock, self.spent = time.monotonic() - self._waited, 0.0  # An idle worker waits for no core.
        self._place: tuple[int, ...] = ()
        self._moved = 0.0
        self._first_moved: tuple[float, int] | None = None

    def charge(self) -> None:
        before, self._clock = self._clock, self._now()
        self.spent = max(0.0, self.spent + min(self._clock - before, _LONGEST_STEP))

    def offence(self) -> str | None:
        """What the worker has done wrong, if anything, as words to follow its name."""
        self.charge()
        place = self.progress()
        if place != self._place:
            self._place, self._moved = place, self.spent
            if place[1] > 0 and not self._first_moved:
                self._first_moved = self.spent, place[1]
        if self.spent - self._moved > self._each:
            return f"did not finish within {self._each:g} seconds"
        if self.spent > self._budget or self._will_overrun(place[1]):
            return "is too slow to be checked in the time allowed"
        return self._excess()

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._inspected > INTERVAL

    def _excess(self) -> str | None:
        import psutil  # Most checks are over before this is needed.

        with contextlib.suppress(psutil.Error):
            process = psutil.Process(self.pid)
            if process.num_threads() > MAX_THREADS:
                return f"started more than {MAX_THREADS} threads"
            resident = process.memory_info().rss
            self._resident = min(self._resident or resident, resident)
            if resident - self._resident > self.limits.memory_mb << 20:
                return f"used more than {self.limits.memory_mb} MB of memory"
        if self._overflows_scratch():
            return f"wrote more than {self.limits.scratch_mb} MB or {MAX_SCRATCH_ENTRIES} files"
        self._inspected = time.monotonic()
        return None

    def _will_overrun(self, done: int) -> bool:
        """The first call is left out of the pace, since it may have had imports to make."""
        if not self._calls or not self._first_moved:
            return False
        seconds, calls = self._moved - self._first_moved[0], done - self._first_moved[1]
        return seconds > _PATIENCE and calls > 0 and seconds / calls * self._calls > self._budget

    def _now(self) -> float:
        """A clock that stands still while the worker waits for a core. Only Linux says when that is."""
        if self._statistics is not None:
            with contextlib.suppress(OSError):
                self._waited = int(os.pread(self._statistics, 80, 0).split()[1]) / 1e9
        return time.monotonic() - self._waited

    def _overflows_scratch(self) -> bool:
        size, entries, folders = 0, 0, [str(self.folder)]
        with contextlib.suppress(OSError):
            for descriptor in Path(f"/proc/{self.pid}/fd").iterdir():
                status = descriptor.stat()
                if status.st_nlink == 0:  # It is deleted, but open, and so still on the disk.
                    size += status.st_size
        while folders and entries <= MAX_SCRATCH_ENTRIES:
            try:
                for entry in os.scandir(folders.pop()):
                    entries, size = entries + 1, size + entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:  # A folder that cannot be measured could hold anything.
                return True
        return size > self.limits.scratch_mb << 20 or entries > MAX_SCRATCH_ENTRIES
