"""The students' kit: the grader's own checking code, without the files that know the answer."""

import ast
import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace
from wheel.wheelfile import WheelFile

from grader import __version__
from grader.assignment import Assignment
from grader.course import output
from grader.errors import GraderError
from grader.export import starter
from grader.export.package import own_files, requirements

# What goes in is listed, so that a new file stays out until someone decides otherwise.
_PUBLIC = """
    __init__ __main__ api assignment cases cli declarations draws edition errors hypothesize likelihoods marking model
    pytest_plugin results text checks/* intake/__init__ intake/notebook intake/reading intake/submission intake/tree
    plugin/__init__ plugin/answer plugin/batch plugin/callables plugin/host plugin/launch plugin/loader plugin/session
    plugin/watchdog plugin/wire plugin/worker plugin/zygote report/__init__ report/replay report/story report/terminal
"""
_INSTRUCTORS_LIBRARIES = ("jinja2", "landlockpy", "latex2mathml", "pyseccomp", "pyyaml", "wheel")
_NAME = f"conjugate_grader_kit-{__version__}"
WHEEL = f"{_NAME}-py3-none-any.whl"


def write_kit(assignment: Assignment, out: Path) -> list[str]:
    files = {
        "answers.py": starter.script(assignment).encode(),
        "answers.ipynb": starter.notebook(assignment, WHEEL),
        "GUIDE.md": starter.guide(assignment, WHEEL).encode(),
        WHEEL: _wheel(assignment),
    }
    # An answers.py that differs may be someone's work. Only the wheel is surely ours.
    same = [name for name, content in files.items() if (out / name).is_file() and (out / name).read_bytes() == content]
    with output.writing(out):
        if edited := [name for name in files if name not in (*same, WHEEL) and (out / name).exists()]:
            raise GraderError(f"{out / edited[0]} exists and may hold someone's work. Move it, or choose another --out")
    output.publish(out, files.items())
    return list(files)


def public_part(path: Path) -> str:
    """The statements of a family file that its MODEL needs, without comments."""
    needed, kept = {"MODEL"}, list[ast.stmt]()
    statements = ast.parse(path.read_bytes()).body
    while more := [s for s in statements if s not in kept and _binds(s) & needed]:
        kept += more
        needed |= {node.id for s in more for node in ast.walk(s) if isinstance(node, ast.Name) and _is_global(node, s)}
    imported = [ast.unparse(s).split()[1] for s in kept if isinstance(s, ast.Import | ast.ImportFrom)]
    if "ORACLE" in needed or any(name.partition(".")[0] == "reference" for name in imported):
        raise GraderError(f"{path}: MODEL depends on the closed forms, which students must not have")
    return ast.unparse(ast.Module([s for s in statements if s in kept], [])) + "\n"


def _binds(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return {(alias.asname or alias.name).partition(".")[0] for alias in statement.names}
    return {n.id for n in ast.walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}


def _is_global(name: ast.Name, statement: ast.stmt) -> bool:
    """A local `k` or `tau` must not drag in a function of that name."""
    inner = [node for node in ast.walk(statement) if isinstance(node, ast.FunctionDef | ast.Lambda)]
    scopes = [nodes for nodes in map(list, map(ast.walk, inner)) if name in nodes]
    return not any(
        (isinstance(node, ast.arg) and node.arg == name.id)
        or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store) and node.id == name.id)
        for nodes in scopes
        for node in nodes
    )


def _wheel(assignment: Assignment) -> bytes:
    files = own_files([*(f"grader/{name}.py" for name in _PUBLIC.split()), "grader/py.typed"])
    files |= {f"grader/families/{path.name}": public_part(path).encode() for path in assignment.family_files}
    level = "verdicts" if assignment.feedback == "verdicts" else "hints"
    files["grader/assignment.toml"] = msgspec.toml.encode(replace(assignment.with_files_in("families"), feedback=level))
    metadata = ["Metadata-Version: 2.1", "Name: conjugate-grader-kit", f"Version: {__version__}"]
    metadata += ["Summary: Check your own conjugate-prior answers", "Requires-Python: >=3.10"]
    metadata += [f"Requires-Dist: {line}" for line in requirements(without=_INSTRUCTORS_LIBRARIES)]
    about = {
        "METADATA": metadata,
        "WHEEL": ["Wheel-Version: 1.0", "Generator: conjugate-grader", "Root-Is-Purelib: true", "Tag: py3-none-any"],
        "entry_points.txt": [
            "[console_scripts]",
            "grader = grader.cli:program",
            "[pytest11]",
            "conjugate_grader = grader.pytest_plugin",
        ],
    }
    files |= {f"{_NAME}.dist-info/{name}": "\n".join([*lines, ""]).encode() for name, lines in about.items()}
    with tempfile.TemporaryDirectory() as folder:
        with WheelFile(Path(folder, WHEEL), "w") as wheel:
            for name, content in files.items():
                wheel.writestr(name, content)
        return Path(folder, WHEEL).read_bytes()
