"""The worker's loop: load one submission, then evaluate its functions until the grader hangs up."""

import io
import mmap
import os
import pickle
import random
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, MutableSequence
from pathlib import Path
from typing import IO, cast

import numpy as np

from grader.plugin.host import Host
from grader.plugin.loader import Submission
from grader.plugin.wire import PROGRESS, PROGRESS_FILE, Call, Load, send_reply


def serve(requests: IO[bytes], replies: IO[bytes], confine: Callable[[Load], None] | None = None) -> None:
    send_reply(replies, {"pid": os.getpid()})
    request: Load = pickle.load(requests)
    with Path(request.folder, PROGRESS_FILE).open("r+b") as file:
        progress = cast(MutableSequence[int], memoryview(mmap.mmap(file.fileno(), PROGRESS.size)).cast("q"))
    os.environ.update(HOME=request.folder, TMPDIR=request.folder)
    tempfile.tempdir = request.folder
    try:
        if confine:
            confine(request)
    except Exception as error:
        send_reply(replies, {"failure": f"confinement failed: {error}"})
        return
    send_reply(replies, {})  # the last reply that no student's code can have touched

    sys.argv[:] = ["answers.py"]
    random.seed(0)
    if any("random" in text or "rvs" in text for _, text, _ in request.sources):  # slow to import
        np.random.seed(0)
    np.seterr(all="ignore")
    warnings.simplefilter("ignore")
    submission = Submission(request, progress)
    host = Host(submission.load(), submission.files, progress, request.folder)
    send_reply(replies, host.contents(request.families) | submission.remarks())
    while True:
        send_reply(replies, *host.call(pickle.load(requests)))


def rehearse() -> None:
    """Python is slow the first few times through any code. A zygote gets those over with, once for all its workers."""
    ones = np.ones((20, 2))
    for _ in range(10):
        host = Host([{"f_prior": lambda theta, rho: float(theta), "f_k": lambda rho: 1.0, "f_tau": lambda x: x}], {})
        send_reply(io.BytesIO(), host.contents(["f"]))
        for part, columns in (("prior", [ones, ones]), ("k", [ones]), ("tau", [ones])):
            request = pickle.loads(pickle.dumps(Call("f", part, columns, [1] * len(ones), None, True, 0), -1))
            send_reply(io.BytesIO(), *host.call(request))


def silence() -> None:
    """Whatever a student prints is thrown away, and whatever they ask for is at its end."""
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    os.close(nowhere)


def main() -> None:
    """A worker in a new interpreter, which talks over its standard streams."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    silence()
    threading.Thread(target=_follow_parent, args=[os.getppid()], daemon=True).start()
    try:
        serve(requests, replies)
    finally:
        os._exit(0)


def _follow_parent(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)
