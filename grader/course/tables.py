"""Tables as spreadsheets save them, and the keys by which their rows name students."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Generic, TypeVar

from grader.errors import GraderError
from grader.text import decode

MAX_BYTES = 50 << 20
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d\d?)?")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Table:
    path: Path
    header: list[str]
    rows: dict[int, list[str]]  # by their number in a spreadsheet

    def column(self, *names: str) -> int | None:
        """The column of the first of those names that the header has."""
        labels = [label(cell) for cell in self.header]
        return next((labels.index(name) for name in names if name in labels), None)

    def cell(self, row: int, *names: str) -> str:
        column = self.column(*names)
        return "" if column is None else self.rows[row][column]


def read_table(path: Path, is_header: Callable[[set[str]], object], wanted: str) -> Table:
    """The header is the first row that `is_header` accepts, under whichever separator gives it most columns."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise GraderError(f"{path} is larger than {MAX_BYTES >> 20} MB")
        data = path.read_bytes()
        if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            raise GraderError(f"{path} is a workbook. Save it as CSV")
        text, found = decode(data).replace("\N{NO-BREAK SPACE}", " "), []
        for separator in ",;\t|":
            lines = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
            rows = [[cell.strip() for cell in row] for row in lines]
            top = next((i for i, row in enumerate(rows[:50]) if is_header(set(map(label, row)))), None)
            found += [] if top is None else [(top, rows)]
    except (OSError, csv.Error) as error:
        raise GraderError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error
    if not found:
        raise GraderError(f"{path} has no header with {wanted}")
    top, rows = max(found, key=lambda pair: len(pair[1][pair[0]]))
    header = rows[top][: max(i for i, cell in enumerate(rows[top], 1) if cell)]
    body = {n: row for n, row in enumerate(rows[top + 1 :], top + 2) if any(row) and row != rows[top]}
    for n, row in body.items():
        if any(row[len(header) :]):
            raise GraderError(
                f"{path}, row {n}: there are more cells than the header has. Quote any cell with a separator"
            )
    return Table(path, header, {n: (row + [""] * len(header))[: len(header)] for n, row in body.items()})


@lru_cache(maxsize=4096)
def label(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def to_number(cell: str) -> float | None:
    """With a decimal point or a decimal comma."""
    cell = cell.replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def inert(cell: str) -> str:
    """The text, such that no spreadsheet runs it as a formula."""
    risky = cell.lstrip().startswith(("=", "+", "-", "@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if risky and cell != "-" and to_number(cell) is None else cell


def to_csv(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows([inert(cell) for cell in row] for row in rows)
    return text.getvalue().encode()


class Index(Generic[_T]):
    """Finds things by id. A spreadsheet may have dropped an id's leading zeros, so those count only to break a tie."""

    def __init__(self, pairs: Iterable[tuple[str, _T]]) -> None:
        self._found: dict[tuple[bool, str], list[_T]] = {}
        for key, thing in pairs:
            for form in _forms(key) if key else ():
                if thing not in self._found.setdefault(form, []):
                    self._found[form].append(thing)

    def __getitem__(self, key: str) -> list[_T]:
        return next((self._found[form] for form in _forms(key) if form in self._found), [])


def _forms(key: str) -> list[tuple[bool, str]]:
    exact = " ".join(unicodedata.normalize("NFC", key).casefold().removeprefix("'").split())
    return [(True, exact), (False, re.sub(r"^0*(\d+?)(\.0+)?$", r"\1", exact))]
