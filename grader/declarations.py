"""What a submission declares and defines, and what is worth telling the student about that."""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from grader.cases import Domain
from grader.model import Convention, Model
from grader.plugin.host import PARTS, names_of
from grader.plugin.session import Contents
from grader.plugin.wire import MAX_LENGTH
from grader.results import FamilyResult, Part, Student
from grader.text import listing

# Other names that students give the parts.
_SYNONYMS = {"prior": ("pdf", "density", "g"), "update": ("posterior",), "tau": ("t",), "marginal": ("f", "predictive")}


def conventions(
    contents: Contents, model: Model, allowed: list[Convention], student: Student
) -> tuple[list[Convention], bool]:
    """The conventions to try, and whether the student declared one."""
    declared = contents.conventions.get(model.name)
    if declared is None or len(model.conventions) == 1:
        return allowed, False
    chosen = [convention for convention in allowed if convention.name.lower() == declared.strip().lower()]
    if not chosen:
        names = listing((repr(convention.name) for convention in allowed), "or")
        student.notes.append(
            f"{model.name.upper()}_CONVENTION is {declared!r}, not {names}, so it counts as undeclared."
        )
    return chosen or allowed, bool(chosen)


def domain(contents: Contents, model: Model, student: Student) -> Domain | None:
    if model.name not in contents.domains:
        return None
    try:
        bounds = tuple((float(low), float(high)) for low, high in contents.domains[model.name] or ())
    except ValueError:
        bounds = ()
    if 0 < len(bounds) <= MAX_LENGTH and all(low < high for low, high in bounds):
        return bounds
    remark = f"{model.name.upper()}_DOMAIN is not a list of intervals (low, high), so it counts as undeclared."
    student.notes.append(remark)
    student.review.append(remark)
    return None


def remark_on_definitions(contents: Contents, family: FamilyResult, student: Student) -> None:
    for part, used in family.functions.items():
        names = [name for name in names_of(family.name, part) if name in contents.defined]
        if len(names) == 2 and not used.log:
            student.notes.append(f"Both {names[0]} and {names[1]} are defined, and {names[0]} counts.")
        files = sorted({place.file for name in names for place in contents.defined[name] if place})
        if len(files) > 1 and used.where and not student.full_marks:
            remark = f"{listing(files)} define the same functions. Those in {used.where.file} were graded."
            student.review += [remark] * (remark not in student.review)


def near_misses(contents: Contents, model: Model, families: Sequence[str], part: Part) -> Iterator[str]:
    """Names that the student may have meant for a part that is not there."""
    expected = {name for family in families for each in PARTS for name in names_of(family, each)}
    wanted = {name: each for each in PARTS for name in names_of(model.name, each)}
    wanted |= {f"{model.name}_{word}": each for each, words in _SYNONYMS.items() for word in words}
    wanted |= {f"{family}_{each}": "" for family in families if family != model.name for each in PARTS}
    squashed = {_squash(name): each for name, each in wanted.items()}
    for name in contents.names:
        if name not in expected and not name.isupper():
            words = name.lower().split("_")
            close = get_close_matches(_squash(name), squashed, 1, 0.8) or get_close_matches(
                "".join(words[::-1]), squashed, 1, 0.8
            )
            other_prefix = words[-1] == part and len(words) > 1 and _abbreviates(words[0], model)
            if (close and squashed[close[0]] == part) or (not close and other_prefix) or name == part:
                yield name


def _abbreviates(word: str, model: Model) -> bool:
    """As nb and negbinom do Negative Binomial."""
    return bool(word and re.match(".*".join(map(re.escape, word)), model.title.lower()))


def _squash(name: str) -> str:
    return name.lower().replace("_", "")
