"""Finds every student's submission in the paths that an instructor names, and gives each an id of its own."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from grader.errors import GraderError
from grader.intake import lms
from grader.intake.submission import Submission, kind, safe_id, stem
from grader.intake.tree import ZIP_ERRORS, Entry, in_folder, in_zip, one_file, unwrapped

_INSTRUCTORS = re.compile(r"(readme|license)(\.(md|txt|rst))?|.*\.(toml|csv|ya?ml)", re.IGNORECASE)


def find_submissions(
    paths: Sequence[Path], skip: Collection[Path] = (), known_ids: Collection[str] = ()
) -> tuple[list[Submission], list[str]]:
    """The submissions in order of id, and notices of files that were passed over."""
    submissions, notices = [], []
    for path in dict.fromkeys(paths):
        entries = _entries(path, skip)
        inner = unwrapped(entries)
        # A zip of a folder of submissions is usual. A folder that holds one folder is a class of one.
        plain = inner if path.is_file() else entries
        download = lms.from_any(entries, known_ids) or lms.from_any(inner, known_ids)
        found, others = download or ([], plain)
        ignored = [entry for entry in others if len(entry.parts) == 1 and _INSTRUCTORS.fullmatch(entry.name)]
        notices += [f"{entry.name} was not taken for a submission." for entry in ignored]
        found += _by_name([entry for entry in others if entry not in ignored])
        if not found:
            raise GraderError(f"there are no submissions in {path}")
        submissions += found
    for submission in submissions:
        submission.id = safe_id(submission.id)
    _tell_apart(submissions)
    return sorted(submissions, key=lambda submission: submission.id.casefold()), notices


def _entries(path: Path, skip: Collection[Path]) -> list[Entry]:
    try:
        if path.is_dir():
            return list(in_folder(path.resolve(), skip))
        return list(in_zip(path.resolve())) if kind(path.name) == "zip" else [one_file(path)]
    except ZIP_ERRORS as error:
        raise GraderError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from error


def _by_name(entries: list[Entry]) -> list[Submission]:
    """Each file or folder is one student's. A PDF beside an answer of the same name belongs with it."""
    found: dict[str, Submission] = {}
    for entry in sorted(entries, key=lambda entry: len(entry.parts) == 1 and not kind(entry.name)):
        top, *rest = entry.parts
        if rest:
            found.setdefault(top, Submission(top, [])).entries.append(entry.renamed(*rest))
        elif kind(top) or not any(f"{stem(top)}{ending}" in found for ending in ("", ".py", ".ipynb", ".zip")):
            found.setdefault(top, Submission(stem(top), [])).entries.append(entry)
    return list(found.values())


def _tell_apart(submissions: list[Submission]) -> None:
    counts = Counter(submission.id.casefold() for submission in submissions)
    taken, seen = set(counts), set()
    for submission in submissions:
        shared, number = submission.id, 1
        if counts[shared.casefold()] == 1:
            continue
        while shared.casefold() in seen and submission.id.casefold() in taken:
            number += 1
            submission.id = f"{shared}-{number}"
        seen.add(shared.casefold())
        taken.add(submission.id.casefold())
        submission.identifiers = submission.identifiers or [shared]
        submission.review.append(f"Another submission also goes by {shared}. Each was graded under an id of its own.")
