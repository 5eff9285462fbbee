"""The files in a folder or a zip, listed alike and without the litter. Nothing is ever unpacked to disk."""

import io
import os
import stat
import unicodedata
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from grader.errors import RefusedError
from grader.text import decode, printable

MAX_DEPTH = 24
_LITTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "venv", "site-packages", "node_modules"}
_UTF8_NAMES = 0x800
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError, OSError)


@dataclass(frozen=True)
class Entry:
    """One file, not yet read."""

    parts: tuple[str, ...]
    size: int
    origin: Path | bytes  # the file itself, or the zip that holds it
    member: str | None = None
    flaw: str | None = None  # why it must not be read

    @property
    def name(self) -> str:
        return "/".join(self.parts)

    def renamed(self, *parts: str) -> "Entry":
        return replace(self, parts=parts)

    def read(self) -> bytes:
        try:
            if self.member is None and isinstance(self.origin, Path):
                return self.origin.read_bytes()
            return _archive(self.origin).read(self.member or "")
        except ZIP_ERRORS as error:
            raise RefusedError(f"{self.name} cannot be read: {getattr(error, 'strerror', None) or error}.") from error


def one_file(path: Path) -> Entry:
    return Entry((_clean(path.name),), path.stat().st_size, path)


def in_folder(folder: Path, skip: Collection[Path] = (), parts: tuple[str, ...] = ()) -> Iterator[Entry]:
    for path in sorted(folder.iterdir()):
        if _is_litter(path.name) or path in skip:
            continue
        status, here = path.lstat(), (*parts, _clean(path.name))
        if not stat.S_ISDIR(status.st_mode):
            yield Entry(here, status.st_size, path, flaw=None if stat.S_ISREG(status.st_mode) else "is a link")
        elif flaw := _too_deep(here) or (None if os.access(path, os.R_OK | os.X_OK) else "cannot be opened"):
            yield Entry(here, 0, path, flaw=flaw)
        else:  # an empty folder is still somebody's submission
            yield from list(in_folder(path, skip, here)) or [Entry((*here, ""), 0, path)]


def in_zip(origin: Path | bytes) -> Iterator[Entry]:
    members = _archive(origin).infolist()
    for member in sorted(members, key=lambda member: member.filename):
        name = member.filename if member.flag_bits & _UTF8_NAMES else _guessed(member.filename)
        path = [_clean(part) for part in name.replace("\\", "/").split("/") if part not in ("", ".")]
        parts = tuple(part for part in path if part != "..")
        if not parts or name.endswith(("/", "\\")) or any(map(_is_litter, parts)):
            continue
        flaws = {
            "has a path that leads outside the zip": ".." in path or name.startswith(("/", "\\")),
            "is a link": stat.S_ISLNK(member.external_attr >> 16),
            "is protected by a password": member.flag_bits & 1,
            # Only these two can be unpacked in bounded memory.
            "is compressed in an unusual way": member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED),
        }
        flaw = next((flaw for flaw, found in flaws.items() if found), _too_deep(parts))
        yield Entry(parts, member.file_size, origin, member.filename, flaw)


def unwrapped(entries: list[Entry]) -> list[Entry]:
    """The entries without a folder that holds them all."""
    if len({entry.parts[0] for entry in entries}) == 1 and all(len(entry.parts) > 1 for entry in entries):
        return [entry.renamed(*entry.parts[1:]) for entry in entries]
    return entries


def _archive(origin: Path | bytes) -> zipfile.ZipFile:
    # Forked processes must not share one position in the file.
    return _opened(origin, os.getpid(), origin.stat().st_mtime_ns if isinstance(origin, Path) else 0)


@lru_cache(maxsize=3)
def _opened(origin: Path | bytes, process: int, modified: int) -> zipfile.ZipFile:
    return zipfile.ZipFile(origin if isinstance(origin, Path) else io.BytesIO(origin))


def _guessed(name: str) -> str:
    """A name from a zip that does not say its encoding, as those made on a Mac do not."""
    return name if name.isascii() else decode(name.encode("cp437", "replace"))


def _clean(name: str) -> str:
    return unicodedata.normalize("NFC", printable(name)).replace("\n", " ").replace("\t", " ")


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _LITTER


def _too_deep(parts: tuple[str, ...]) -> str | None:
    return f"lies more than {MAX_DEPTH} folders deep" if len(parts) > MAX_DEPTH else None
