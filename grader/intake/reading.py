"""Reads one submission's files, within limits, into sources to run and data to lie beside them."""

import hashlib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from importlib.util import decode_source
from pathlib import PurePosixPath

from msgspec.structs import replace as replace_fields

from grader.errors import RefusedError
from grader.formulas.slots import Labels, slots_in
from grader.intake.documents import TEXT_OF, WRITTEN, read_document, text_of
from grader.intake.submission import Submission, kind, stem
from grader.intake.tree import ZIP_ERRORS, Entry, in_zip
from grader.languages import LANGUAGES
from grader.source import Source
from grader.text import decode, listing, plural

MAX_BYTES = 200 << 20  # This is for everything, once it is unpacked.
MAX_FILES = 5000
MAX_NESTING = 3
MAX_SOURCES = 100
MAX_CODE = 1 << 20  # This is in characters, over all the files.
MAX_DATA = 16 << 20  # Other files are left out past this.
_MAX_NAME = 200
_FENCE = re.compile(rb"`\0?`\0?`|~\0?~\0?~")  # A file may be in UTF-16.
_DOCUMENTS = (".pdf", ".docx", ".html", ".png", ".jpg", ".jpeg", ".heic", ".pyc")


@dataclass
class Files:
    sources: list[Source] = field(default_factory=list)  # They run in this order, and a later definition wins.
    data: dict[str, bytes] = field(default_factory=dict)
    prose: str = ""  # This is all that was handed in as text and is not run.
    sha256: str = ""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # Each names a file that is of no use.


def listed(submission: Submission) -> list[Entry]:
    """Every file of the submission, with its zips opened."""
    # Canvas's uploads come in the order in which they were made.
    given = submission.entries if submission.platform == "canvas" else _answers_last(submission.entries)
    return _within_limits(_unzipped(given, 0))


def contents(entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes | None]]:
    """Each file with its bytes, or with None if it is a document or there is no more room for data."""
    room = MAX_DATA
    for entry in entries:
        if kind(entry.name):
            yield entry, entry.read()
        elif entry.size <= room and not entry.name.lower().endswith(_DOCUMENTS):
            room -= entry.size
            yield entry, entry.read()
        else:
            yield entry, None


def digest_of(files: Sequence[tuple[Entry, bytes | None]]) -> str:
    """What a decision remembers the work by. It does not depend on what the files are called."""
    digest = hashlib.sha256()
    for entry, content in files:
        digest.update(str(entry.size).encode() if content is None else content)
    return digest.hexdigest() if files else ""


def read(submission: Submission, families: Sequence[str], labels: Labels | None = None) -> Files:
    found = list(contents(listed(submission)))
    files = Files(sha256=digest_of(found))
    an_answer = re.compile(rf"""(def |^\s*|")({"|".join(families)})_\w+\s*(\(|=|<-)""".encode(), re.MULTILINE)
    # Code under another ending counts too, but a proper file has the last word.
    for entry, content in sorted(found, key=lambda pair: bool(kind(pair[0].name))):
        if content is None:
            continue
        is_plain_prose = entry.name.lower().endswith(WRITTEN) and not _FENCE.search(content)
        is_code = bool(kind(entry.name)) and not is_plain_prose
        if is_code or (entry.size < MAX_CODE and an_answer.search(content.replace(b"\0", b""))):
            _add(files, entry.name, re.sub("\r\n?", "\n", _text_of(entry.name, content)))
        else:
            files.data[entry.name] = content
    _keep_one_language(files, families)
    for entry, content in found if labels else ():
        if (
            labels
            and content
            and entry.size < MAX_DATA
            and (kind(entry.name) == "ipynb" or entry.name.lower().endswith(WRITTEN))
        ):
            _add_formulas(files, entry.name, re.sub("\r\n?", "\n", decode(content)), labels)
    counted = {content for _, content in found}
    for entry in submission.superseded:
        # Where an earlier attempt answered what the newest does not, a person should look.
        if kind(entry.name) and not entry.flaw and entry.size < MAX_CODE and (older := entry.read()) not in counted:
            names = set(re.findall(r"def \w+|\w+ <- function", decode(older)))
            files.prose += "\n".join(name for name in names if not any(name in each.text for each in files.sources))
    if not files.sources and not files.problems:
        only = f", only {listing(entry.name for entry, _ in found[:5])}" if found else ""
        files.problems.append(
            f"There is no answer file (a script, a notebook, or a document with code or labelled formulas){only}."
        )
    if len(files.sources) > MAX_SOURCES or sum(len(source.text) for source in files.sources) > MAX_CODE:
        raise RefusedError(
            f"The submission has more than {MAX_SOURCES} files of code, or more than {MAX_CODE >> 20} MB of it."
        )
    return files


def _text_of(name: str, content: bytes) -> str:
    """Python has a rule of its own, by which a file may declare its encoding. An editor may have broken it."""
    with suppress(SyntaxError, UnicodeError, LookupError):
        if kind(name) == "py" and b"\0" not in content:
            return decode_source(content)
    return decode(content)


def _answers_last(entries: Iterable[Entry]) -> list[Entry]:
    """The later file wins, so the one with the starter's name goes last."""
    return sorted(entries, key=lambda entry: stem(entry.parts[-1]).lower() == "answers")


def _add(files: Files, name: str, text: str) -> None:
    try:
        document = read_document(name, text)
    except RefusedError as error:
        files.problems.append(str(error))
        return
    files.prose += document.prose + "\n"
    files.notes += document.notes
    if not any(source.text.strip() for source in document.sources) and not name.endswith("__init__.py"):
        files.problems.append(f"{name} {'has no code in it' if text.strip() else 'is empty'}.")
    for source in reversed(document.sources):
        if source.text.strip():
            files.sources = [*(other for other in files.sources if other.name != source.name), source]


def _add_formulas(files: Files, name: str, text: str, labels: Labels) -> None:
    """A document with no answered slot is no source, and so is graded as if there were no formulas."""
    with suppress(RefusedError):
        source = text_of(name, text)
        if source and len(source.text) < MAX_CODE / 2 and slots_in(source, labels):
            is_code_too = any(other.name == name for other in files.sources)
            files.sources.append(replace_fields(source, name=name + TEXT_OF * is_code_too))
            files.problems = [problem for problem in files.problems if problem != f"{name} has no code in it."]
            if not is_code_too:
                files.notes = [note for note in files.notes if not note.endswith(f"chunks of {name} were read.")]


def _keep_one_language(files: Files, families: Sequence[str]) -> None:
    """The kit has a starter in each language, and a student may hand in both. The one with more work in it counts."""

    def work(language: str) -> tuple[bool, int]:
        text = "\n".join(source.text for source in files.sources if source.language == language)
        stubs = len(re.findall('(?m)NotImplementedError|stop\\("not answered|^[a-z]\\w* (= None|<- NULL)', text))
        defined = len(
            re.findall(rf"(?m)^\s*(?:def |class )?(?:{'|'.join(families)})_[a-z0-9_]+\s*(?:\(.*:|=|<-)", text)
        )
        return defined > stubs, defined - stubs

    present = sorted({source.language for source in files.sources})
    if len(present) > 1:
        chosen = max(present, key=work)
        others = [source for source in files.sources if source.language != chosen]
        files.sources = [source for source in files.sources if source.language == chosen]
        files.notes.append(
            f"The answer was read in {LANGUAGES[chosen].title}, so {listing(s.name for s in others)} did not count."
        )
        if work(others[0].language)[0]:
            files.prose += "\n".join(source.text for source in others)


def _unzipped(entries: list[Entry], nesting: int) -> Iterator[Entry]:
    for entry in entries:
        if entry.flaw:
            raise RefusedError(f"{entry.name[:_MAX_NAME]} {entry.flaw}, so the submission was not opened.")
        if entry.parts[-1]:
            yield entry  # A zip counts towards the limits before it is opened.
        if kind(entry.name) == "zip":
            if nesting == MAX_NESTING:
                raise RefusedError(f"The submission has zips more than {MAX_NESTING} deep inside each other.")
            try:
                inside = _answers_last(in_zip(entry.read()))
            except ZIP_ERRORS as error:
                raise RefusedError(f"{entry.name} is not a readable zip: {error}.") from error
            folder = (*entry.parts[:-1], entry.parts[-1][:-4]) if len(entries) > 1 else ()
            yield from _unzipped(
                [replace(each, parts=(*folder, *each.parts), upload=entry.upload) for each in inside], nesting + 1
            )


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
        if kind(entry.name) != "zip":
            kept.append(entry)
    names = {entry.name for entry in kept}
    if clash := names & {str(folder) for name in names for folder in PurePosixPath(name).parents}:
        raise RefusedError(f"{min(clash)} is both a file and a folder.")
    return kept
