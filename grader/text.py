"""Text on its way in from users' files, and numbers on their way out to people."""

import math
import re
from collections.abc import Iterable, Sequence

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Control characters other than tab and newline, direction overrides, and lone surrogates.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str:
    import logging

    from bs4.dammit import UnicodeDammit  # slow to import

    logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it would warn of each file that is not text
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def printable(text: str) -> str:
    """The text without anything that a terminal would obey or that UTF-8 cannot hold."""
    return _UNPRINTABLE.sub("\ufffd", text)


def number(value: float | None, digits: int = 7) -> str:
    return "NaN" if value is None or math.isnan(value) else f"{value + 0.0:.{digits}g}".replace("-", "−")


def vector(values: Iterable[float | None]) -> str:
    return f"({', '.join(number(value) for value in values)})"


def rho_name(index: int) -> str:
    return "ρ" + str(index + 1).translate(_SUBSCRIPTS)


def listing(items: Iterable[str], word: str = "and") -> str:
    *first, last = items
    return f"{', '.join(first)} {word} {last}" if first else last


def sample(items: Sequence[str], most: int = 10) -> str:
    """A listing that may be long."""
    return listing([*items[:most], f"{len(items) - most} more"] if len(items) > most else items)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}" + "s" * (count != 1)
