"""Property-based checks of conjugate-prior answers. The public names are those of `grader.api`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

__version__ = "0.3.1"
PACKAGE = Path(__file__).resolve().parent
__all__ = ["Assignment", "GraderError", "Results", "Student", "check", "check_notebook", "grade"]

if TYPE_CHECKING:
    from grader.api import Assignment, GraderError, Results, Student, check, check_notebook, grade


def __getattr__(name: str) -> Any:
    # The import waits until now, so that `--help` and the workers import nothing that they do not use.
    if name not in __all__:
        raise AttributeError(f"module 'grader' has no attribute {name!r}")
    return getattr(import_module("grader.api"), name)
