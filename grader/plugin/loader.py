"""Runs a submission's files one top-level statement at a time, so that one bad statement costs only itself."""

import __future__

import ast
import builtins
import os
import sys
from collections.abc import MutableSequence, Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any

from grader.plugin.batch import describe
from grader.plugin.host import DECLARATIONS
from grader.plugin.wire import FILE, ROW, TICK, Load

MAX_NOTES = 50


class _Inert:
    """Stands in for IPython's shell. Magics and shell lines become calls of it, and do nothing."""

    def __getattr__(self, name: str) -> "_Inert":
        return self

    def __call__(self, *arguments: object, **keywords: object) -> "_Inert":
        return self


class Submission(MetaPathFinder, Loader):
    """Also the importer of the student's own modules. It is asked last, so those can shadow nothing."""

    def __init__(self, request: Load, progress: MutableSequence[int]) -> None:
        self.request, self.progress = request, progress
        self.paths = [Path(request.folder, name) for name, _, _ in request.sources]
        self.files = {str(path): source[0] for path, source in zip(self.paths, request.sources, strict=True)}
        self.notes: dict[tuple[int, int], tuple[int, int, str, bool]] = {}  # source, line, why, whole file lost
        self.declared_at: dict[str, dict[str, Any]] = {}

    def load(self) -> list[dict[str, Any]]:
        """The names that each file defines."""
        sys.meta_path.append(self)
        vars(builtins).update(get_ipython=_Inert(), display=_Inert())
        namespaces: list[dict[str, Any]] = []
        for index in self.request.entries:
            module = ModuleType(f"submission_{index}")
            module.__file__ = str(self.paths[index])
            module.__package__ = self._package(self.paths[index].parent)
            sys.modules[module.__name__] = module
            os.chdir(self.paths[index].parent)
            _share(namespaces, vars(module))
            self._run(index, module)
            namespaces.append(vars(module))
        for namespace in namespaces:
            _share(namespaces, namespace)
        return namespaces

    def remarks(self) -> dict[str, Any]:
        return {"notes": list(self.notes.values()), "declared_at": self.declared_at}

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if path is not None:
            return None
        root = Path(self.request.folder)
        own = [folder for file in self.paths for folder in file.parents if folder.is_relative_to(root)]
        spec = PathFinder.find_spec(name, [str(folder) for folder in dict.fromkeys([Path.cwd(), *own])])
        if spec and spec.origin in self.files:
            spec.loader = self
        return spec

    def exec_module(self, module: ModuleType) -> None:
        importer = self.progress[FILE], self.progress[ROW]
        self._run(self.paths.index(Path(module.__file__ or "")), module)
        self.progress[FILE], self.progress[ROW] = importer

    def _package(self, folder: Path) -> str:
        """Makes the folder a package, under a name that shadows nothing, so that relative imports work in it."""
        root = Path(self.request.folder)
        name = "submission" if folder == root else f"{self._package(folder.parent)}.{folder.name.replace('.', '_')}"
        sys.modules.setdefault(name, ModuleType(name)).__path__ = [str(folder)]
        return name

    def _run(self, index: int, module: ModuleType) -> None:
        flags = 0
        for number, statement in enumerate(self._parse(index)):
            if not self._begin(index, number, statement.lineno):
                continue
            try:
                tree = ast.Module([statement], [])
                code = compile(tree, str(self.paths[index]), "exec", flags, dont_inherit=True)
                flags |= code.co_flags & __future__.annotations.compiler_flag
                exec(code, vars(module))
                for name in code.co_names if isinstance(statement, ast.Assign | ast.AnnAssign) else ():
                    if name.endswith(DECLARATIONS) and len(name) < 80:
                        self.declared_at[name] = {"file": self.request.sources[index][0], "line": statement.lineno}
            except EOFError:
                self._note(index, statement.lineno, "it waits for input")
            except SystemExit:
                self._note(index, statement.lineno, "it exits")
            except Exception as error:
                self._note(index, statement.lineno, f"it raised {describe(error, self.request.folder)}")

    def _parse(self, index: int) -> list[ast.stmt]:
        """A syntax error costs a notebook one cell, and a .py the whole file."""
        name, text, cells = self.request.sources[index]
        if not self._begin(index, -1, 1):
            return []
        lines, statements = text.split("\n"), []
        starts = cells or (1,)
        for start, stop in zip(starts, [*starts[1:], len(lines) + 1], strict=True):
            try:
                code = "\n" * (start - 1) + "\n".join(lines[start - 1 : stop - 1])
                tree = ast.parse(code, name)
                if not cells:
                    compile(tree, name, "exec", dont_inherit=True)  # some errors come after parsing
                statements += tree.body
            except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
                line, why = getattr(error, "lineno", None) or start, getattr(error, "msg", None) or describe(error)
                self._note(index, line, f"it has a syntax error ({why})", fatal=not cells)
        return statements

    def _begin(self, index: int, number: int, line: int) -> bool:
        if why := self.request.skipped.get((index, number)):
            self._note(index, line, f"it {why}", fatal=number < 0)
            return False
        self.progress[TICK] += 1
        self.progress[FILE], self.progress[ROW] = index, number
        return True

    def _note(self, index: int, line: int, why: str, fatal: bool = False) -> None:
        if fatal or len(self.notes) < MAX_NOTES:
            self.notes[index, line] = (index, line, why, fatal)


def _share(namespaces: list[dict[str, Any]], target: dict[str, Any]) -> None:
    """Lets a file use what the student's other files define, while its own names stay its own."""
    for namespace in reversed(namespaces):
        for name in namespace.keys() - target.keys() - vars(builtins).keys():
            if not name.startswith("__") and not name.endswith(DECLARATIONS):
                target[name] = namespace[name]
