"""Reads one submission's files, within limits, into sources to run and data to lie beside them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from grader.errors import RefusedError
from grader.intake.notebook import read_notebook
from grader.intake.submission import Submission, kind, stem
from grader.intake.tree import ZIP_ERRORS, Entry, in_zip
from grader.results import Source
from grader.text import decode, listing, plural

MAX_BYTES = 200 << 20  # unpacked, in all
MAX_FILES = 5000
MAX_NESTING = 3  # of zips
MAX_SOURCES = 100
MAX_CODE = 1 << 20  # characters, in all
MAX_DATA = 16 << 20  # other files are left out past this
_MAX_NAME = 200
_DOCUMENTS = (".pdf", ".docx", ".html", ".png", ".jpg", ".jpeg", ".heic", ".pyc")


@dataclass
class Files:
    sources: list[Source] = field(default_factory=list)
    data: dict[str, bytes] = field(default_factory=dict)
    sha256: str = ""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # files that are no use
    review: list[str] = field(default_factory=list)


def read(submission: Submission, families: Sequence[str]) -> Files:
    # Canvas's uploads come in the order in which they were made.
    given = submission.entries if submission.platform == "canvas" else _answers_last(submission.entries)
    files, digest, entries = Files(), hashlib.sha256(), _within_limits(_unzipped(given, 0))
    room = MAX_DATA
    for entry in entries:
        if kind(entry.name):
            content = entry.read()
            _add_source(files, entry.name, content, families)
        elif entry.size <= room and not entry.name.lower().endswith(_DOCUMENTS):
            content = files.data[entry.name] = entry.read()
            room -= entry.size
        else:
            content = str(entry.size).encode()
        digest.update(content)
    files.sha256 = digest.hexdigest() if entries else ""
    if not files.sources and not files.problems:
        found = f", only {listing(entry.name for entry in entries[:5])}" if entries else ""
        files.problems.append(f"There is no answer file (.py or .ipynb){found}.")
    if len(files.sources) > MAX_SOURCES or sum(len(source.text) for source in files.sources) > MAX_CODE:
        raise RefusedError(f"The submission has more than {MAX_SOURCES} Python files or {MAX_CODE >> 20} MB of code.")
    return files


def _answers_last(entries: Iterable[Entry]) -> list[Entry]:
    """The later file wins, so the one with the starter's name goes last."""
    return sorted(entries, key=lambda entry: stem(entry.parts[-1]).lower() == "answers")


def _add_source(files: Files, name: str, content: bytes, families: Sequence[str]) -> None:
    text = re.sub("\r\n?", "\n", decode(content))
    try:
        source = read_notebook(name, text) if kind(name) == "ipynb" and text.strip() else Source(name, text)
    except RefusedError as error:
        files.problems.append(str(error))
        source = Source(name, "")
    else:
        if not source.text.strip() and not name.endswith("__init__.py"):
            files.problems.append(f"{name} is empty.")
    for older in [other for other in files.sources if other.name == name]:
        old, new = ({family for family in families if f"{family}_" in each.text} for each in (older, source))
        files.sources.remove(older)
        if old and new and not old & new:  # hw-1.py and hw-2.py may be two parts, and not two attempts
            files.sources.append(Source(f"earlier-{len(files.sources)}-{name}", older.text, older.cells))
            files.review.append(f"Two uploads of {name} answer different families, so both were counted.")
        elif (note := f"{name} was handed in more than once, and the newest counts.") not in files.notes:
            files.notes.append(note)
    if source.text.strip():
        files.sources.append(source)


def _unzipped(entries: list[Entry], nesting: int) -> Iterator[Entry]:
    newest = {entry.name: entry for entry in entries}
    for entry in entries:
        if entry.flaw:
            raise RefusedError(f"{entry.name[:_MAX_NAME]} {entry.flaw}, so the submission was not opened.")
        if kind(entry.name) == "zip" and newest[entry.name] is not entry:
            continue
        if entry.parts[-1]:
            yield entry  # a zip counts towards the limits before it is opened
        if kind(entry.name) == "zip":
            if nesting == MAX_NESTING:
                raise RefusedError(f"The submission has zips more than {MAX_NESTING} deep inside each other.")
            try:
                inside = _answers_last(in_zip(entry.read()))
            except ZIP_ERRORS as error:
                raise RefusedError(f"{entry.name} is not a readable zip: {error}.") from error
            folder = (*entry.parts[:-1], entry.parts[-1][:-4]) if len(newest) > 1 else ()
            yield from _unzipped([each.renamed(*folder, *each.parts) for each in inside], nesting + 1)


def _within_limits(entries: Iterator[Entry]) -> list[Entry]:
    kept, size = [], 0
    for count, entry in enumerate(entries, 1):
        size += entry.size
        if count > MAX_FILES or size > MAX_BYTES:
            raise RefusedError(
                f"The submission unpacks to more than {plural(MAX_FILES, 'file')} or {MAX_BYTES >> 20} MB."
            )
        if len(entry.name.encode()) > 5 * _MAX_NAME or max(len(part.encode()) for part in entry.parts) > 255:
            raise RefusedError(f"The name {entry.name[:_MAX_NAME]}… is too long.")
        kept += [entry] * (kind(entry.name) != "zip")
    names = {entry.name for entry in kept}
    if clash := names & {str(folder) for name in names for folder in PurePosixPath(name).parents}:
        raise RefusedError(f"{min(clash)} is both a file and a folder.")
    return kept
