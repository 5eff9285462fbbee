"""Packs a Gradescope autograder: the grader's source, one run's assignment and draws, and two scripts."""

import io
import stat
import zipfile
from pathlib import Path

from msgspec.structs import replace

from grader.course import output
from grader.errors import GraderError
from grader.export.package import own_files, requirements
from grader.results import Results, to_json

_SCRIPTS = ("setup.sh", "run_autograder")
_MARK = b"conjugate-grader"
_NOT_NEEDED = ("latex2mathml", "pytest", "pyyaml", "wheel")


def write_autograder(run: Results, out: Path) -> None:
    files = own_files(["grader/**/*", "reference/**/*"])
    files |= {name: files[f"grader/export/files/{name}"] for name in _SCRIPTS}
    files |= {f"families/{path.name}": path.read_bytes() for path in run.assignment.family_files}
    files["run.json"] = to_json(replace(run, assignment=run.assignment.with_files_in("families")))
    files["requirements.txt"] = "\n".join([*requirements(without=_NOT_NEEDED), ""]).encode()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.comment = _MARK
        for name, content in files.items():
            member = zipfile.ZipInfo(name)
            member.external_attr = (stat.S_IFREG | (0o755 if name in _SCRIPTS else 0o644)) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)
    with output.writing(out):
        if out.exists() and not out.read_bytes().endswith(_MARK):
            raise GraderError(f"{out} was not written by the grader. Move it, or choose another --out")
    output.publish(out.parent, [(out.name, buffer.getvalue())])
