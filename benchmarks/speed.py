"""Times the grader beside a baseline, in one run: python benchmarks/speed.py

The baseline is a pytest file that grades the files named in $ANSWERS. Every run of ours starts with an empty --out,
and has confinement, diagnosis and reports on. A run whose marks are wrong stops the benchmark.
"""

import argparse
import compileall
import contextlib
import functools
import json
import os
import platform
import runpy
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

import psutil
from classes import KINDS, as_canvas, as_notebooks, write_class

import grader
from grader.edition import PACKAGE

GRADER = ("-m", "grader")
FAMILIES = ("binomial", "poisson", "normal", "negbin", "gamma")
_BASELINE_CLASS = 24  # students; enough for each kind of mistake to occur once


def timed(*arguments: object, cwd: Path, memory: list[int] | None = None, **environment: str) -> float:
    """Seconds of wall time. `memory` collects the proportional set size of the whole process tree."""
    start = time.perf_counter()
    process = psutil.Popen(
        [sys.executable, *map(str, arguments)], cwd=cwd, env=os.environ | environment, stdout=subprocess.DEVNULL
    )
    while memory is not None and process.poll() is None:
        with contextlib.suppress(psutil.Error):
            memory.append(sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]))
        time.sleep(0.25)
    if process.wait() not in (0, 1):
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - start


def graded(work: Path, source: Path, *options: object, memory: list[int] | None = None) -> float:
    with tempfile.TemporaryDirectory(dir=work) as out:
        seconds = timed(*GRADER, "grade", source, "--out", out, *options, cwd=work, memory=memory)
        for student in json.loads(Path(out, "results.json").read_bytes())["students"]:
            if student["score"] is None or (student["score"] < student["max_score"]) != student["id"].startswith(
                "wrong"
            ):
                sys.exit(f"{student['id']} in {source.name} has the wrong mark: {student['score']}")
    return seconds


def floor(source: Path, count: int = 24) -> float:
    """Seconds for each student that are spent inside their own functions."""
    spent = 0.0

    def clocked(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            nonlocal spent
            start = time.perf_counter()
            try:
                return function(*arguments)
            finally:
                spent += time.perf_counter() - start

        return call

    for n in range(count):
        names = runpy.run_path(str(source / f"{KINDS[n % 3]}{n}.py"))
        grader.check({name: clocked(value) if callable(value) else value for name, value in names.items()})
    return spent / count


def row(work: str, ours: str, against: str = "", ratio: str = "", target: str = "") -> None:
    print(f"| {work:<44} | {ours:>16} | {against:>9} | {ratio:>7} | {target:<9} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--baseline", type=Path, default=Path(__file__).with_name("test_baseline.py"))
    parser.add_argument("--students", type=int, default=300, help="the large class is ten times this")
    parser.add_argument("--repeats", type=int, default=5, help="of each short command, whose median counts")
    options = parser.parse_args()
    size, baseline = options.students, options.baseline.resolve()
    print(f"Python {platform.python_version()}, {os.cpu_count()} cores, {platform.platform(terse=True)}\n")
    row("work", "ours", "baseline", "ratio", "target")
    print("|---|--:|--:|--:|---|")

    def typical(run: Callable[[], float]) -> float:
        return median(run() for _ in range(options.repeats))

    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)

        def theirs(*files: Path) -> float:
            command = "-m", "pytest", "-q", "-p", "no:cacheprovider", baseline
            return timed(*command, cwd=work, ANSWERS=" ".join(map(str, files)), PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")

        plain = write_class(work / "class", size)
        files = [plain / f"{KINDS[n % 3]}{n}.py" for n in range(min(size, _BASELINE_CLASS))]
        timed(*GRADER, "kit", "--out", work / "kit", cwd=work)
        zipfile.ZipFile(next(work.glob("kit/*.whl"))).extractall(work / "kit")
        for package in (PACKAGE, PACKAGE.parent / "reference", work / "kit"):  # as pip does on installing
            compileall.compile_dir(package, quiet=1)
        each = theirs(*files) / len(files)

        def per_student(name: str, seconds: float, target: str = "") -> None:
            row(
                name,
                f"{1000 * seconds / size:.1f} ms, {seconds:.1f} s",
                f"{each:.2f} s",
                f"{each * size / seconds:.0f}×",
                target,
            )

        small = median(graded(work, plain) for _ in range(3))
        per_student(f"grade, {size} students: each, and in all", small, "100×")
        row("  inside the students' own functions", f"{1000 * floor(plain, len(files)):.1f} ms")
        for kind, file in zip(KINDS, files, strict=False):
            slow = typical(functools.partial(theirs, file))
            for edition, cwd in (("full", work), ("kit", work / "kit")):
                fast = typical(functools.partial(timed, *GRADER, "check", file, cwd=cwd))
                row(f"check, {kind}, {edition}", f"{fast:.2f} s", f"{slow:.2f} s", f"{slow / fast:.1f}×", "3×")
        memory: list[int] = []
        large = graded(work, write_class(work / "large", 10 * size), memory=memory)
        row(f"grade, {10 * size} students, against {size}", f"{large:.1f} s", "", f"{large / small:.1f}×", "≤ 11×")
        row("  peak memory of all processes", f"{max(memory) >> 20} MB", target="< 1 GB")
        row("--help", f"{typical(lambda: timed(*GRADER, '--help', cwd=work)):.3f} s", target="< 0.2 s")

        per_student("grade, notebooks", graded(work, as_notebooks(plain, work / "notebooks")))
        roster = work / "roster.csv"
        per_student(
            "grade, a Canvas zip and roster",
            graded(work, as_canvas(plain, work / "canvas.zip", roster), "--roster", roster),
        )
        per_student(
            "grade, everyone wrong in their own way", graded(work, write_class(work / "wrong", size, ("wrong",)))
        )
        five = graded(work, write_class(work / "five", size, families=FAMILIES), "--families", "all")
        row("grade, all five families", f"{1000 * five / size:.1f} ms, {five:.1f} s")
        per_student("pytest --answers, the class", timed("-m", "pytest", "-q", "--answers", plain, cwd=work))
        row(
            "pytest --answers, one file",
            f"{typical(lambda: timed('-m', 'pytest', '--answers', files[0], cwd=work)):.2f} s",
        )
        for families in ("negbin,gamma", "all"):
            row(
                f"regress, {families}",
                f"{timed(*GRADER, 'regress', '--families', families, cwd=work):.1f} s",
                target="< 30 s",
            )


if __name__ == "__main__":
    main()
