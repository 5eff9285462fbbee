"""One student's files, and what is known about who handed them in."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from grader.errors import GraderError, RefusedError
from grader.intake.tree import Entry, in_folder, one_file
from grader.results import Student
from grader.text import decode, printable

_MAX_ID = 200  # bytes
_GLIMPSE = 1 << 20
# Browsers and editors like to add an ending of their own.
_KIND = re.compile(r"\.(py|ipynb|zip)(\.txt|\.json)?$", re.IGNORECASE)


@dataclass
class Submission:
    id: str
    entries: list[Entry]  # in the order in which they run. Of two with one name, the later is a newer attempt
    name: str = ""
    late: bool = False
    platform: str = ""
    identifiers: list[str] = field(default_factory=list)
    folder: str = ""
    notes: list[str] = field(default_factory=list)
    review: list[str] = field(default_factory=list)

    @classmethod
    def at(cls, path: Path) -> "Submission":
        """A file, folder or zip that is one student's work."""
        try:
            if path.is_dir():
                return cls(path.resolve().name, list(in_folder(path)))
            return cls(stem(path.name), [one_file(path)])
        except OSError as error:
            raise GraderError(f"cannot read {path}: {error.strerror}") from error

    def unmarked(self, max_score: float) -> Student:
        student = Student(self.id, None, max_score, review=list(self.review), notes=list(self.notes))
        student.name, student.late, student.platform = self.name, self.late, self.platform
        student.identifiers, student.folder = self.identifiers, self.folder
        return student

    def glimpse(self) -> list[str]:
        """Enough of the code to see which libraries it will want."""
        small = [e for e in self.entries if kind(e.name) in ("py", "ipynb") and not e.flaw and e.size < _GLIMPSE]
        try:
            return [decode(entry.read()) for entry in small[:10]]
        except RefusedError:  # reported when the submission is read
            return []


def kind(name: str) -> str | None:
    """py, ipynb or zip."""
    match = _KIND.search(name)
    return match[1].lower() if match else None


def safe_id(text: str) -> str:
    """An id is also a file's name."""
    return re.sub(r"[/\\\n\t]", "_", printable(text)).encode()[:_MAX_ID].decode(errors="ignore")


def stem(name: str) -> str:
    return _KIND.sub("", name) if kind(name) else Path(name).stem
