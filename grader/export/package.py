"""The installed package's own files and requirements."""

import re
from collections.abc import Collection, Iterable
from importlib.metadata import requires
from pathlib import Path

from grader.edition import PACKAGE


def own_files(patterns: Iterable[str]) -> dict[str, bytes]:
    """The files that match, by their path from the folder that holds `grader` and `reference`."""
    paths = sorted(path for pattern in patterns for path in PACKAGE.parent.glob(pattern))
    return {_name(path): path.read_bytes() for path in paths if path.is_file() and "__pycache__" not in path.parts}


def requirements(without: Collection[str] = ()) -> list[str]:
    lines = [line for line in requires("conjugate-grader") or () if "extra ==" not in line]
    return [line for line in lines if re.split(r"[^\w-]", line)[0] not in without]


def _name(path: Path) -> str:
    return path.relative_to(PACKAGE.parent).as_posix()
