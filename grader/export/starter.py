"""The files that a student starts from. The script and the notebook are the same cells."""

import json
import re
import textwrap

from jinja2 import Environment, PackageLoader, StrictUndefined

from grader.assignment import Assignment

_CELL = re.compile(r"^%% (text|code)\n", re.MULTILINE)


def script(assignment: Assignment) -> str:
    def commented(text: str) -> str:
        lines = [line for paragraph in text.split("\n") for line in textwrap.wrap(paragraph, 100) or [""]]
        return "\n".join(f"# {line.lstrip('# ') if line.startswith('#') else line}".rstrip() for line in lines)

    return "\n\n\n".join(commented(text) if kind == "text" else text for kind, text in _cells(assignment, None)) + "\n"


def notebook(assignment: Assignment, wheel: str) -> bytes:
    code: dict[str, object] = {"cell_type": "code", "execution_count": None, "outputs": []}
    cells = [
        {"id": f"cell-{n}", "metadata": {}, "source": text.splitlines(keepends=True)}
        | (code if kind == "code" else {"cell_type": "markdown"})
        for n, (kind, text) in enumerate(_cells(assignment, wheel))
    ]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"}}
    return json.dumps({"cells": cells, "metadata": kernel, "nbformat": 4, "nbformat_minor": 5}, indent=1).encode()


def guide(assignment: Assignment, wheel: str) -> str:
    return _render("guide.md", assignment, wheel)


def _cells(assignment: Assignment, wheel: str | None) -> list[tuple[str, str]]:
    parts = _CELL.split(_render("starter.txt", assignment, wheel))
    return [(kind, text.strip("\n")) for kind, text in zip(parts[1::2], parts[2::2], strict=True)]


def _render(name: str, assignment: Assignment, wheel: str | None) -> str:
    environment = Environment(
        loader=PackageLoader("grader.export", "files"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(name).render(assignment=assignment, wheel=wheel)
