"""Finds a student's functions and declarations among the names that their files define, and calls them."""

import __future__

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache, partial
from math import inf
from types import CodeType, ModuleType
from typing import Any

from msgspec.structs import replace

from grader.numerics.rows import Array
from grader.runtime.python.batch import Batch, Setting
from grader.runtime.python.callables import code_of, is_stub, parameters_of, with_construction
from grader.runtime.python.elementwise import Elementwise
from grader.runtime.python.methods import may_be_numerical, methods_of
from grader.runtime.python.reach import Reach
from grader.runtime.python.values import given
from grader.runtime.wire import (
    MAX_CONSTANTS,
    MAX_LENGTH,
    Call,
    Contents,
    Definition,
    Reply,
    Together,
    declaration_names,
)
from grader.source import Location

DECLARATIONS = ("_CONVENTION", "_DOMAIN")


def is_named_for(name: str, family: str, title: str) -> bool:
    """Whether a class or object of that name, such as NegBin or GammaModel, holds the family's functions."""
    squashed = re.sub("(model|family|conjugate|prior)s?", "", name.lower().replace("_", ""))
    return squashed in (family, title.lower().replace(" ", ""), f"{family}om", f"{family}omial")


class Host:
    def __init__(
        self,
        namespaces: Sequence[dict[str, Any]],
        setting: Setting,
        modules: Mapping[int, Sequence[ModuleType]] | None = None,
    ) -> None:
        """`modules` are those that each source has been run as. A patch is applied to them."""
        self.namespaces, self.setting, self.modules = namespaces, setting, modules or {}
        self._together: dict[object, Together] = {}
        self._elementwise: dict[tuple[int, str], Elementwise] = {}
        self._unwatched: dict[tuple[int, str], Reach] = {}

    def contents(self, families: Mapping[str, str], parts: Sequence[str], values: Sequence[str] = ()) -> Contents:
        """What the files declare, without calling anything."""
        contents = Contents()
        for name in values:
            found_values = [each[name] for each in reversed(self.namespaces) if not _is_nothing(each.get(name))]
            if found_values:
                contents.values[name] = given(found_values[0])
        for family, title in families.items():
            groups = [*self._groups(family, title)]
            for part in parts:
                name = f"{family}_{part}"
                ways = [
                    (space, name) for space in reversed(range(len(self.namespaces))) if name in self.namespaces[space]
                ]
                if found := [*self._definitions([*ways, *((space, f"{group}.{part}") for space, group in groups)])]:
                    contents.definitions[name] = found
                elif ways and not callable(value := self._resolve(*ways[0])) and not _is_nothing(value):
                    contents.overwritten.append(name)
            self._add_reach(contents, [f"{family}_{part}" for part in parts])
            priors = [
                *contents.definitions.get(f"{family}_prior", ()),
                *contents.definitions.get(f"{family}_log_prior", ()),
            ]
            for value in self._declared(family, "CONVENTION", priors, groups):
                contents.conventions[family] = ascii(value)[:80] if not isinstance(value, str) else value[:80]
            for value in self._declared(family, "DOMAIN", priors, groups):
                contents.domains[family] = _domain(value)
        names = {
            name
            for namespace in self.namespaces
            for name, value in list(namespace.items())
            if inspect.isfunction(value) and len(name) < 80 and self._where(value) and not is_stub(value)
        }
        contents.names = sorted(names)[:5000]
        return contents

    def call(self, call: Call, arrays: Sequence[Array]) -> tuple[Reply, Array]:
        batch, rows = Batch(self.setting, call, arrays, self.namespaces[call.space]), call.rows
        key = call.name, call.space, tuple((column.role, column.keyword) for column in call.columns)
        together = min(call.together, self._together.get(key, "batch"), key=("never", "rows", "batch").index)
        if not call.patches:
            function, reach = self._resolve(call.space, call.name), self._unwatched.get((call.space, call.name))
            if reach:
                batch.reply.methods = methods_of(partial(batch.first_call, function), reach, self.setting.files)
            found = batch.run(function, 0, rows, together, self._elementwise.get((call.space, call.name)))
            if reach and len(batch.reply.rows) < rows:  # Until then, it may have been called in the wrong way.
                del self._unwatched[call.space, call.name]
            if found != together:
                self._together[key] = found
        start = 0
        for count, patch in call.patches:
            self._run_patched(batch, patch, start, start + count, together)
            start += count
        return batch.result(rows)

    def _add_reach(self, contents: Contents, names: list[str]) -> None:
        """Says of each of one family's functions which of the others it uses, and what it may branch on."""
        functions = {
            name: self._resolve(found[0].space, found[0].name)
            for name in names
            if (found := contents.definitions.get(name))
        }
        # A bound method is a new object each time that it is asked for.
        identities = {name: id(getattr(function, "__func__", function)) for name, function in functions.items()}
        for name in functions:
            for index, each in enumerate(contents.definitions[name]):
                reach = Reach(self._resolve(each.space, each.name), self.setting.files)
                uses = [other for other in names if other in reach.names or identities.get(other) in reach.objects]
                numbers = tuple(sorted(set(reach.numbers))[:MAX_CONSTANTS]) if reach.branches else ()
                contents.definitions[name][index] = replace(
                    each, uses=tuple(other for other in uses if other != name), branches=reach.branches, numbers=numbers
                )
                self._elementwise[each.space, each.name] = Elementwise(reach, self.setting.files)
                if may_be_numerical(reach):
                    self._unwatched[each.space, each.name] = reach

    def _run_patched(
        self, batch: Batch, patch: list[tuple[int, str]], start: int, stop: int, together: Together
    ) -> None:
        spaces = [(vars(module), text) for source, text in patch for module in self.modules.get(source, ())]
        saved = [(vars(module), dict(vars(module))) for modules in self.modules.values() for module in modules]
        try:
            try:
                for space, text in spaces:
                    before = dict(space)
                    exec(_compiled(text), space)
                    if len(saved) > 1:
                        _pass_on(before, space, [other for other, _ in saved])
                function = self._resolve(batch.call.space, batch.call.name)
            except Exception as error:
                batch.fail(start, stop, error)
            else:
                batch.run(function, start, stop, together)
        finally:
            for space, before in saved:
                space.clear()
                space.update(before)

    def _resolve(self, space: int, name: str) -> Any:
        owner, _, member = name.rpartition(".")
        if not owner:
            return self.namespaces[space][name]
        group = self.namespaces[space][owner]
        if isinstance(group, dict):
            return group.get(member)
        if isinstance(group, type) and inspect.isfunction(method := inspect.getattr_static(group, member, None)):
            return with_construction(group, member) if method.__code__.co_varnames[:1] == ("self",) else method
        return getattr(group, member, None)

    def _groups(self, family: str, title: str) -> Iterator[tuple[int, str]]:
        """The student's own objects that are named for the family, and then their classes that are."""
        for classes in (False, True):
            for space in reversed(range(len(self.namespaces))):
                for name, value in list(self.namespaces[space].items()):
                    is_candidate = name[:3].lower() in (family[:3], title[:3].lower()) and not inspect.isroutine(value)
                    if is_candidate and isinstance(value, type) == classes and is_named_for(name, family, title):
                        yield space, name

    def _definitions(self, ways: list[tuple[int, str]]) -> Iterator[Definition]:
        seen = set()
        for space, name in ways:
            function = self._resolve(space, name)
            where = self._where(function) if callable(function) else None
            # A member counts only if it is the student's, and not some library's that shares the family's name.
            if not callable(function) or is_stub(function) or ("." in name and not where):
                continue
            if (where or id(function)) not in seen:  # A file that is both run and imported defines everything twice.
                seen.add(where or id(function))
                yield Definition(name, space, where, *parameters_of(function))

    def _declared(self, family: str, what: str, priors: list[Definition], groups: list[tuple[int, str]]) -> list[Any]:
        """The declaration, if any. One in a file whose prior has been replaced goes with that prior."""
        latest = max(priors, key=lambda prior: prior.space, default=None)
        replaced = {prior.where.file for prior in priors if prior.where and latest and prior.where != latest.where}
        replaced -= {latest.where.file} if latest and latest.where else set()
        values = [
            namespace.get(name)
            for name in declaration_names(family, what)
            for namespace in reversed(self.namespaces)
            if self.setting.files.get(namespace.get("__file__", "")) not in replaced
        ]
        values += [self._resolve(space, f"{group}.{each}") for space, group in groups for each in (what, what.lower())]
        return [value for value in values if not _is_nothing(value) and not callable(value)][:1]

    def _where(self, function: Any) -> Location | None:
        code = code_of(function)
        if code and code.co_filename in self.setting.files:
            return Location(self.setting.files[code.co_filename], code.co_firstlineno)
        return None


def _pass_on(before: dict[str, Any], after: dict[str, Any], others: list[dict[str, Any]]) -> None:
    """A file that imported a function by name gets the new one too."""
    for name, old in before.items():
        if after.get(name) is not old and callable(old):
            for other in others:
                other.update({alias: after[name] for alias, value in other.items() if value is old})


def _is_nothing(value: Any) -> bool:
    return value is None or value is ...


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    code: CodeType = compile(text, "<patch>", "exec", __future__.annotations.compiler_flag, dont_inherit=True)
    return code


def _domain(value: Any) -> list[tuple[str, str]] | None:
    """The bounds as text, or None if they are not pairs of numbers."""
    try:
        pairs = value.values() if isinstance(value, dict) else value
        bounds = [(float(-inf if low is None else low), float(inf if high is None else high)) for low, high in pairs]
    except (TypeError, ValueError, OverflowError):
        return None
    return [(repr(low), repr(high)) for low, high in bounds[: MAX_LENGTH + 1]]
