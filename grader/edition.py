"""Which package this is. The students' kit is the grader with the instructor's files left out."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parent
KIT_ASSIGNMENT = PACKAGE / "assignment.toml"  # written by `grader kit`
IS_KIT = KIT_ASSIGNMENT.exists()
