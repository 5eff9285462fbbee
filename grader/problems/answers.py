"""Reads what a student gave for a part, as the numbers or the choices that the part asks for."""

import re
from contextlib import suppress

import numpy as np

from grader.laws.expression import expression, numbers
from grader.laws.law import LawError
from grader.numerics.rows import Array
from grader.problems.key import Key
from grader.problems.settings import ProblemPart
from grader.runtime.wire import Given
from grader.text import listing, plural

# A choice may be followed by its words or by a reason, as in "c) 1.2" and "c, because …".
_REASON = re.compile(r"(?<=[\w)])(,?\s+(because|since|as)\b|\s*:|\s+[-–—]\s|\s+\((?!\w\))|[).]\s+(?!and\b)(?=\w)).*")


class ShapeError(Exception):
    """The value is not of the kind that was asked for. The message follows the variable's name."""


def names_of(part: ProblemPart) -> list[str]:
    return expression(part.form).free_names if part.form else []


def size_of(key: Key, name: str, part_name: str) -> int:
    """How many numbers are wanted, or 0 if that is not fixed."""
    part = key.problems[name].parts[part_name]
    if part.sealed is not None:
        return part.sealed
    return len(key.truth(name, part_name).numbers) if part.ask else len(names_of(part))


def chosen(given: Given, part: ProblemPart) -> set[str]:
    """A choice may be given by its key or by its words."""

    def plain(text: str) -> str:
        return text.strip(" .()[]'\"").casefold()

    known = {plain(words): choice for choice, words in part.choices.items()} | {plain(c): c for c in part.choices}
    text = given.text or ",".join(f"{value:g}" for value in given.numbers)
    if plain(text) not in known and len(re.findall(r"(?<![\w.])\w\)", text)) < 2:
        text = _REASON.sub("", text)
    picks = [text] if plain(text) in known else [each for each in re.split(r",|;|\band\b", text) if each.strip()]
    if not picks or not all(plain(pick) in known for pick in picks):
        raise ShapeError(f"is not one of {listing(map(repr, part.choices), 'or')}")
    return {known[plain(pick)] for pick in picks}


def numbers_in(given: Given, key: Key, name: str, part_name: str) -> Array:
    part = key.problems[name].parts[part_name]
    values, wanted, size = np.array(given.numbers), names_of(part), size_of(key, name, part_name)
    if given.is_law:
        with suppress(LawError):
            if part.form:
                return key.form(name, part).values_with(values)
        raise ShapeError(f"is a law, but not {part.form}" if part.form else "is a law, and not a number")
    if given.family and given.family not in (expression(part.form).names if part.form else ()):
        raise ShapeError(f"is a law, but not {part.form}" if part.form else "is a law, and not a number")
    if given.text:
        try:
            values = np.array([float(given.text.rstrip("% ")) / (100 if "%" in given.text else 1)])
        except ValueError:
            raise ShapeError("is text, and not a number") from None
    if not np.isfinite(values).all():
        raise ShapeError("is not a finite number")
    if size and len(values) != size:
        raise ShapeError(
            f"is {plural(len(values), 'number')}, and should be {size}" + bool(wanted) * f": {', '.join(wanted)}"
        )
    if sorted(given.names) == sorted(wanted) and wanted:
        return values[[given.names.index(each) for each in wanted]]
    return values


def holds(values: Array, key: Key, name: str, part: ProblemPart) -> bool:
    """An answer at which the condition cannot even be worked out does not meet it."""
    form = key.form(name, part) if part.form else None
    with suppress(LawError):
        if not form or form.is_valid(values):
            answer = form.law(values) if form else values if len(values) > 1 else values[0]
            return bool(numbers(key.value(name, part.holds, answer=answer)).all())
    return False
