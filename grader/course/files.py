"""The files that a run writes."""

import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence

from grader.course.gradebook import gradebook
from grader.report.pages import class_page
from grader.results import Results, Student, report_name, to_json


def contents(results: Results, pages: Sequence[bytes], upload: bytes | None) -> Iterator[tuple[str, bytes]]:
    """`pages` are the students' reports, compressed."""
    yield "results.json", to_json(results)  # first, since it says which files are ours
    yield "gradebook.csv", gradebook(results)
    yield "index.html", class_page(results)
    for student, page in zip(results.students, pages, strict=True):
        yield report_name(student.id), zlib.decompress(page)
    if upload:
        yield "upload.csv", upload
    if "feedback.zip" in results.files:
        yield "feedback.zip", _moodle_feedback(results.students, pages)


def _moodle_feedback(students: Sequence[Student], pages: Sequence[bytes]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for student, page in zip(students, pages, strict=True):
            if student.folder:
                member = zipfile.ZipInfo(f"{student.folder}/report.html")
                archive.writestr(member, zlib.decompress(page), zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
