"""Tells students apart in a download from Canvas, Moodle or Gradescope.

Each reader takes the download's files. It returns the submissions and the files that are nobody's, or None if the
download is not of its kind.
"""

import re
from collections import Counter
from collections.abc import Collection
from typing import Any, NamedTuple, TypeAlias

from grader.errors import GraderError
from grader.intake.submission import Submission
from grader.intake.tree import Entry
from grader.text import decode

Download: TypeAlias = tuple[list[Submission], list[Entry]] | None

_MOODLE = re.compile(r"(?P<folder>(?P<name>.+)_(?P<id>\d+)_assignsubmission_(?P<plugin>[a-z]+)_?)(?P<file>.*)")
_CANVAS_ANONYMOUS = re.compile(r"(LATE_)?anon_([A-Za-z0-9]+)_(?:(\d+)_(.+)|((?:text|link)\.html))")
_CANVAS_NUMBERS = re.compile(r"(?=(_LATE)?_(\d+)_(?:(\d+)_(.+)|((?:text|link)\.html))$)")
_CANVAS_REPEAT = re.compile(r"-(\d{1,3}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})(?=\.[^.]+$)")
_METADATA = "submission_metadata.yml"


def from_any(entries: list[Entry], known_ids: Collection[str]) -> Download:
    return _from_gradescope(entries) or _from_moodle(entries) or _from_canvas(entries, known_ids)


def _from_moodle(entries: list[Entry]) -> Download:
    students: dict[str, Submission] = {}
    others = []
    for entry in entries:
        if not (match := _MOODLE.fullmatch(entry.parts[0])):
            others.append(entry)
            continue
        name, number = match["name"], match["id"]
        blank = Submission(f"{name}_{number}", [], name, platform="moodle", identifiers=[f"Participant {number}"])
        student = students.setdefault(number, blank)
        student.entries.append(entry.renamed(*filter(None, [match["file"]]), *entry.parts[1:]))
        if match["plugin"] == "file" or not student.folder:
            student.folder = match["folder"]
    return (list(students.values()), others) if students else None


class _Upload(NamedTuple):
    name: str
    late: bool
    user: str
    attachment: str
    file: str


def _from_canvas(entries: list[Entry], known_ids: Collection[str]) -> Download:
    readings = [(entry, _canvas_readings(entry.parts[0])) for entry in entries]
    # Names and file names may hold numbers too. The roster, or else the usual length of an id, settles which is which.
    lengths = Counter((len(each[0].user), len(each[0].attachment)) for _, each in readings if len(each) == 1)

    def plausibility(upload: _Upload) -> tuple[bool, int, int]:
        return (
            upload.user in known_ids,
            lengths[len(upload.user), len(upload.attachment)],
            min(len(upload.user), len(upload.attachment), 3),
        )

    uploads = [(entry, max(each, key=plausibility)) for entry, each in readings if each]
    others = [entry for entry, each in readings if not each]
    people = {(upload.user, upload.name) for _, upload in uploads}
    if len(uploads) < max(len(others), 1) or len(people) > len(dict(people)):  # such as ada_2026_10_hw, bo_2026_10_hw
        return None
    students: dict[str, Submission] = {}
    for entry, upload in sorted(uploads, key=lambda pair: int(pair[1].attachment or 0)):
        blank = Submission(f"{upload.name}_{upload.user}", [], platform="canvas", identifiers=[upload.user])
        student = students.setdefault(upload.user, blank)
        student.entries.append(entry.renamed(_CANVAS_REPEAT.sub("", upload.file), *entry.parts[1:]))
        student.late = upload.late
    return list(students.values()), others


def _canvas_readings(name: str) -> list[_Upload]:
    if match := _CANVAS_ANONYMOUS.fullmatch(name):
        return [_Upload("anon", bool(match[1]), match[2], match[3] or "", match[4] or match[5])]
    found = [
        _Upload(name[: match.start()], bool(match[1]), match[2], match[3] or "", match[4] or match[5])
        for match in _CANVAS_NUMBERS.finditer(name)
    ]
    return [upload for upload in found if upload.name == upload.name.lower()]


def _from_gradescope(entries: list[Entry]) -> Download:
    described = next((entry for entry in entries if entry.parts == (_METADATA,)), None)
    if not described:
        return None
    import pandas as pd
    import yaml

    folders: dict[str, list[Entry]] = {}
    for entry in entries:
        folders.setdefault(entry.parts[0], []).append(entry.renamed(*entry.parts[1:]))
    try:  # the base loader keeps every value as text, and so an id's leading zeros
        metadata: dict[str, Any] = yaml.load(decode(described.read()), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        attempts = sorted(
            (pd.to_datetime(about.get(":created_at") or 0, utc=True), len(folder), folder, about[":submitters"] or [])
            for folder, about in metadata.items()
        )
        students: dict[str, Submission] = {}
        for *_, folder, submitters in attempts:
            for person in submitters:
                identifiers = [person[key] for key in (":sid", ":email") if person.get(key)]
                name, key = person.get(":name", ""), identifiers[-1].lower() if identifiers else folder
                student = Submission(
                    [*identifiers, folder][0], folders.get(folder, []), name, False, "gradescope", identifiers
                )
                student.notes = ["Of several submissions, the newest counts."] * (key in students)
                students[key] = student
    except (yaml.YAMLError, AttributeError, KeyError, TypeError, ValueError) as error:
        raise GraderError(f"{_METADATA} is not as Gradescope writes it: {error}") from error
    claimed = {folder for *_, folder, submitters in attempts if submitters} | {_METADATA}
    return list(students.values()), [entry for entry in entries if entry.parts[0] not in claimed]
