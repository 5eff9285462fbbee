"""Finds a student's functions and declarations among the names that their files define."""

from collections.abc import Iterator, Mapping, MutableSequence, Sequence
from math import inf
from typing import Any

from grader.plugin.batch import Batch, Setting
from grader.plugin.callables import code_of, is_stub
from grader.plugin.wire import MAX_LENGTH, SEQUENCES, Call

PARTS = ("prior", "update", "tau", "h", "k", "marginal")
DECLARATIONS = ("_CONVENTION", "_DOMAIN")


def names_of(family: str, part: str) -> list[str]:
    return [f"{family}_{part}"] + ([] if part in SEQUENCES else [f"{family}_log_{part}"])


class Host:
    def __init__(
        self,
        namespaces: Sequence[Mapping[str, Any]],
        files: Mapping[str, str],
        progress: MutableSequence[int] | None = None,
        folder: str = "",
    ) -> None:
        """`files` maps the paths of the student's own files to their names."""
        self.namespaces, self.files = namespaces, files
        self.setting = Setting(files, progress or [0, 0, 0], folder)
        self.chosen: dict[tuple[str, str], tuple[Any, dict[str, Any]]] = {}

    def contents(self, families: Sequence[str]) -> dict[str, Any]:
        """What the files declare, without calling anything."""
        defined = {
            name: [self._where(value) for value in self._values(name) if not is_stub(value)]
            for family in families
            for part in PARTS
            for name in names_of(family, part)
        }
        names = {
            name
            for namespace in self.namespaces
            for name, value in namespace.items()
            if callable(value) and len(name) < 80 and (self._where(value) or "_" in name) and not is_stub(value)
        }
        return {
            "defined": {name: places for name, places in defined.items() if places},
            "names": sorted(names)[:5000],
            "conventions": {f: str(v)[:80] for f in families for v in self._declared(f, "CONVENTION")},
            "domains": {f: _domain(v) for f in families for v in self._declared(f, "DOMAIN")},
        }

    def call(self, request: Call) -> tuple[dict[str, Any], bytes]:
        """Calls the first candidate that answers. Whether one does shows only when it is called."""
        key, blank = (request.family, request.part), None
        for function, described in [self.chosen[key]] if key in self.chosen else self._candidates(request):
            batch = Batch(self.setting, function, request, described.get("takes_fixed"))
            values = batch.run()
            if key not in self.chosen and batch.blank == len(values):
                blank = blank or (None if is_stub(function) else described)
                continue
            self.chosen[key] = function, described | {"takes_fixed": batch.takes_fixed}
            header = {"function": self.chosen[key][1], "faults": batch.faults, "rows": batch.rows}
            return header | {"width": values.shape[1]}, values.tobytes()
        return {"blank": blank}, b""

    def _candidates(self, request: Call) -> Iterator[tuple[Any, dict[str, Any]]]:
        plain, *_ = names = names_of(request.family, request.part)
        for name in names:
            for function in self._values(name):
                calls_k = bool({*names_of(request.family, "k")} & {*getattr(code_of(function), "co_names", ())})
                yield function, {"name": name, "where": self._where(function), "log": name != plain, "calls_k": calls_k}

    def _declared(self, family: str, what: str) -> list[Any]:
        """The declaration, if any. One in a file whose prior has been replaced goes with that prior."""
        priors = [
            next(
                (
                    value
                    for name in names_of(family, "prior")
                    for value in self._values(name, [space])
                    if not is_stub(value)
                ),
                None,
            )
            for space in self.namespaces
        ]
        latest = next((self._where(prior) for prior in reversed(priors) if prior is not None), None)
        current = [
            space
            for space, prior in zip(self.namespaces, priors, strict=True)
            if (where := self._where(prior)) in (None, latest)
            or where["file"] != self.files.get(space.get("__file__", ""))
        ]
        return self._values(f"{family.upper()}_{what}", current)[:1]

    def _values(self, name: str, namespaces: Sequence[Mapping[str, Any]] | None = None) -> list[Any]:
        """What the name means in each file, the latest first."""
        values: dict[object, Any] = {}
        for namespace in reversed(self.namespaces if namespaces is None else namespaces):
            if (value := namespace.get(name)) is not None and value is not ...:
                code = code_of(value)  # a file that is both run and imported defines its functions twice
                values.setdefault((code.co_filename, code.co_firstlineno) if code else id(value), value)
        return list(values.values())

    def _where(self, function: Any) -> dict[str, Any] | None:
        code = code_of(function)
        if code and code.co_filename in self.files:
            return {"file": self.files[code.co_filename], "line": code.co_firstlineno}
        return None


def _domain(value: Any) -> list[tuple[str, str]] | None:
    """The bounds as text, since JSON has no infinity; None if they are not pairs of numbers."""
    try:
        bounds = [(float(-inf if low is None else low), float(inf if high is None else high)) for low, high in value]
    except (TypeError, ValueError, OverflowError):
        return None
    return [(repr(low), repr(high)) for low, high in bounds[: MAX_LENGTH + 1]]
