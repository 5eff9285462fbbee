"""Calls one family's functions on batches of cases."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from msgspec import Struct

from grader.answer.parts import PRIOR, UPDATE, Part
from grader.answer.readings import Argument, Reading, Signature, written
from grader.cases.table import Cases
from grader.likelihood.models import Convention, Model, can_occur
from grader.numerics.rows import Array, Rows
from grader.runtime import wire
from grader.runtime.session import Session, StoppedError, Version
from grader.source import Location

_GUARDS = 1e-4, 1e4  # A number of a size outside these guards against underflow or overflow, and marks no branch.
_MAX_EDGES = 24
Patch = list[tuple[int, str]]  # These statements are run, each in its source, to try an edit without a reload.


class Function(Struct, frozen=True):
    """The student's callable that answers one part, and how it is called."""

    name: str
    where: Location | None = None
    log: bool = False
    reading: Reading = ()
    adapted: tuple[str, ...] = ()  # See `wire.Reply`.


@dataclass(frozen=True, slots=True)
class Raised:
    """A fault, with the θ at which it happened if the function takes one."""

    part: Part
    fault: wire.Fault
    theta: Array | None = None


class UnansweredError(Exception):
    def __init__(self, part: Part) -> None:
        self.part = part


class HaltedError(Exception):
    """A function hung, took too much or killed its process, on this case. It is not called again."""

    def __init__(self, raised: Raised, case: Cases) -> None:
        self.raised, self.case = raised, case


@dataclass(frozen=True, eq=False)
class Values(Rows):
    """What a function returned. For a sequence, that is `numbers` itself. For a number, it is sign·exp(numbers)."""

    numbers: Array
    sign: Array
    faults: Array  # Each row has a `Raised`, or None.

    @property
    def raised(self) -> Array:
        return self.faults.astype(bool)

    @property
    def log(self) -> Array:
        return np.where(self.sign < 0, np.nan, self.numbers)

    @property
    def plain(self) -> Array:
        return np.asarray(self.sign * np.exp(self.numbers))


StandIn = Callable[[Cases, Array | None], Values]  # It is given the cases and any θ, in place of a part's function.


class Answer:
    def __init__(
        self,
        session: Session,
        version: Version,
        model: Model,
        parts: Sequence[Part],
        stated_prior: StandIn | None = None,
    ) -> None:
        self.session, self.version, self.model, self.stated_prior = session, version, model, stated_prior
        self.salt = 0  # With any other, random numbers come from another stream than the student's seed gives.
        self.parts = {part.name: part for part in parts}
        self.convention = model.conventions[0]
        self.together: wire.Together = "batch"
        self.by_names: frozenset[str] = frozenset()  # These parts are called as the names of their parameters say.
        self.patches: Sequence[Patch] = ()  # A case whose variant is n is run under the nth of these.
        self.stand_ins: Mapping[Part, StandIn] = {PRIOR: stated_prior} if stated_prior else {}
        self.functions: dict[str, Function] = {}  # These are the parts that have been called.
        self.blank: dict[str, wire.Definition] = {}  # These have a body, but return nothing.
        self.halts: dict[str, HaltedError] = {}
        self._settled: dict[tuple[str, int], tuple[wire.Definition, Reading]] = {}
        self._candidates = {
            part.name: [
                definition
                for ending in part.endings
                for definition in version.contents.definitions.get(f"{model.name}_{ending}", [])
            ]
            for part in parts
            if part not in self.stand_ins
        }

    def varied(
        self,
        convention: Convention | None = None,
        together: wire.Together | None = None,
        patches: Sequence[Patch] | None = None,
    ) -> "Answer":
        """The same functions, called in another way. What has been learnt of them is shared."""
        other = copy.copy(self)
        other.convention, other.together = convention or self.convention, together or self.together
        if patches is not None:
            other.patches, other.halts, other.functions = patches, {}, dict(self.functions)
            other._settled = dict(self._settled)
            other._candidates = {
                name: found or [*filter(None, [self.blank.get(name)])] for name, found in self._candidates.items()
            }
        return other

    def with_stand_in(self, part: Part, stand_in: StandIn) -> "Answer":
        other = copy.copy(self)
        other.stand_ins = {**self.stand_ins, part: stand_in}
        return other

    @contextmanager
    def excusing_halts(self) -> Iterator[None]:
        """A function that halts in here ends the block, and may still be called afterwards."""
        earlier = dict(self.halts)
        try:
            yield
        except HaltedError:
            self.halts.clear()
            self.halts.update(earlier)

    def salted(self, salt: int) -> "Answer":
        other = copy.copy(self)
        other.salt = salt
        return other

    def reread(self, by_names: frozenset[str]) -> "Answer":
        other = Answer(self.session, self.version, self.model, list(self.parts.values()), self.stated_prior)
        other.together, other.by_names = self.together, by_names
        return other

    def ambiguous(self) -> frozenset[str]:
        """The parts whose parameters' names disagree with their positions."""
        return frozenset(
            name
            for name, part in self.parts.items()
            if (found := self.definition(part)) and Signature(found, part, self.model, 0).is_ambiguous
        )

    def defines(self, part: Part) -> bool:
        """Whether there is a function for the part that has not yet proved to return nothing."""
        return part in self.stand_ins or bool(self._candidates.get(part.name))

    def answers(self, part: Part, cases: Cases) -> bool:
        """Whether the part is answered, which only a call can show."""
        try:
            if part.name not in self.functions:
                self.evaluate(part, cases[:2])
        except UnansweredError:
            return False
        return True

    def definition(self, part: Part) -> wire.Definition | None:
        return next(iter(self._candidates.get(part.name, [])), None) or self.blank.get(part.name)

    def calls(self, caller: Part, callee: Part) -> bool:
        """Whether the one function can reach the other when it runs."""
        definition = self.definition(caller)
        return bool(definition and any(f"{self.model.name}_{each}" in definition.uses for each in callee.endings))

    def branches(self, parts: Sequence[Part]) -> bool:
        return any(definition.branches for definition in filter(None, map(self.definition, parts)))

    def edges(self, parts: Sequence[Part]) -> list[float]:
        """The numbers at which those functions may branch."""
        numbers = {number for definition in filter(None, map(self.definition, parts)) for number in definition.numbers}
        kept = [number for number in sorted(numbers) if number == 0 or _GUARDS[0] <= abs(number) <= _GUARDS[1]]
        return sorted(kept, key=lambda number: number in (0, 1))[:_MAX_EDGES]

    def works_by(self, method: wire.Method, parts: Sequence[Part]) -> bool:
        return any(method in self.version.methods.get(self.name(part), ()) for part in parts)

    def name(self, part: Part) -> str:
        if part is PRIOR and self.stated_prior:
            return "the stated prior"
        definition = self.definition(part)
        if definition:
            return definition.name
        has_no_code = {source.language for source in self.version.sources} == {"formulas"}
        return f"{self.model.name}_{part.name}".replace("_", " " if self.is_typed or has_no_code else "_")

    @property
    def is_typed(self) -> bool:
        """Whether the family is answered in formulas."""
        return self.model.name in self.version.contents.readings

    def length_of(self, part: Part, cases: Cases) -> int | None:
        """How many numbers that function returns, if it can be called."""
        try:
            values = self.evaluate(part, cases, any_length=True)
        except (UnansweredError, HaltedError):
            return None
        return None if values.raised.all() else values.numbers.shape[1]

    def evaluate(self, part: Part, cases: Cases, theta: Array | None = None, any_length: bool = False) -> Values:
        """That function at each case. If it takes θ, there is a column for each of the case's points."""
        if part in self.stand_ins:
            return self.stand_ins[part](cases, theta)
        if not self.defines(part):
            raise UnansweredError(part)
        halt = self.halts.get(part.name)
        if halt and can_occur(halt.case.x, halt.case.fixed, self.convention).all():
            raise halt
        width = {"rho": cases.rho.shape[1], "theta": self.model.theta.size, "pair": 2}.get(part.returns, 0)
        numbers = np.empty((0, width or (1 if theta is None else theta.shape[1])))
        faults, is_log = np.full(len(cases), None), False
        if len(cases):
            wanted = None if any_length or part.returns == "numbers" else width
            reply, numbers = self._first_that_works(part, cases, theta, wanted)
            is_log = self.functions[part.name].log
            for row, index in reply.rows:
                fault = reply.faults[index]
                faults[row] = Raised(part, fault, None if theta is None else theta[row, fault.point % theta.shape[1]])
                if fault.kind in ("greedy", "endless") and not self.patches:
                    raise self.halts.setdefault(part.name, HaltedError(faults[row], cases[[row]]))
        if part.is_number and theta is None:
            numbers = numbers[:, 0]
        if is_log or not part.is_number:
            return Values(numbers.copy(), np.ones(numbers.shape), faults)
        return Values(np.log(np.abs(numbers)), np.where(numbers < 0, -1.0, 1.0), faults)

    def _first_that_works(
        self, part: Part, cases: Cases, theta: Array | None, width: int | None
    ) -> tuple[wire.Reply, Array]:
        """A reading is passed over only if the function cannot be called that way at all."""
        key = part.name, cases.rho.shape[1]
        if key in self._settled:
            return self._call(part, *self._settled[key], cases, theta, width)
        while candidates := self._candidates[part.name]:
            first = None
            for reading in self._readings(candidates[0], part, cases.rho.shape[1]):
                reply, numbers = self._call(part, candidates[0], reading, cases, theta, width)
                kinds = {reply.faults[index].kind for _, index in reply.rows}
                if len(reply.rows) < len(cases) or not np.isnan(numbers).all():
                    self._settled[key] = candidates[0], reading
                    return reply, numbers
                if not first or kinds == {"blank"}:  # A function that runs to its end has been read rightly.
                    first = reply, numbers, kinds, self.functions[part.name]
                if not first[2] <= {"form", "overflow"}:
                    break
            if not first:
                return self._uncallable(
                    part, candidates[0], len(cases), width or (1 if theta is None else theta.shape[1])
                )
            if first[2] != {"blank"} or self.patches:
                self.functions[part.name] = first[3]
                return first[0], first[1]
            self.blank.setdefault(part.name, candidates.pop(0))
            del self.functions[part.name]
        raise UnansweredError(part)

    def _readings(self, definition: wire.Definition, part: Part, length: int) -> Iterator[Reading]:
        signature = Signature(definition, part, self.model, length)
        named, documented = signature.by_names(), signature.documented()
        ordered = [named] if part.name in self.by_names else [documented, named]
        yield from dict.fromkeys(reading for reading in ordered if reading is not None)
        # The update shows best in which order the components of ρ come.
        leader = self.definition(UPDATE) or definition
        code = "\n".join(source.text for source in self.version.sources)
        yield from signature.others(code[max(code.find(leader.name.rpartition(".")[2]), 0) :] + code)

    def _uncallable(self, part: Part, definition: wire.Definition, rows: int, width: int) -> tuple[wire.Reply, Array]:
        theirs = ", ".join(parameter.name for parameter in definition.parameters)
        message = f"takes ({theirs}), which cannot be matched with the ({written(part, self.model)}) that it is given"
        self.functions[part.name] = Function(
            definition.name, definition.where, reading=tuple(map(Argument, part.arguments))
        )
        return wire.Reply(width, [wire.Fault(message, kind="form")], [(row, 0) for row in range(rows)]), np.full(
            (rows, width), np.nan
        )

    def _call(
        self,
        part: Part,
        definition: wire.Definition,
        reading: Reading,
        cases: Cases,
        theta: Array | None,
        width: int | None,
    ) -> tuple[wire.Reply, Array]:
        described = [self._column(part, argument, cases, theta) for argument in reading]
        is_log = definition.is_log or definition.name.endswith(f"log_{part.name}")
        call = wire.Call(
            self.version.number, definition.name, definition.space, len(cases), [c for c, _ in described], width, is_log
        )
        call.salt = self.salt
        if part.returns == "density" or not definition.branches:
            call.together = self.together
        if any(column.role == "sample" for column in call.columns):
            call.sizes = cases.size.tolist() if "data" in part.arguments else [1] * len(cases)
        if part.returns == "rho":
            call.fields = self._spread_names(reading, definition)
        if self.patches:
            call.patches = [
                (len(list(rows)), self.patches[variant]) for variant, rows in groupby(cases.variant.tolist())
            ]
        known = self.functions.get(part.name)
        self.functions[part.name] = Function(definition.name, definition.where, is_log, reading)
        points = 1 if theta is None else theta.shape[1]
        try:
            reply, numbers = self.session.call(call, [array for _, array in described])
            if reply.width != (width or points) and width is not None:
                raise StoppedError("sent the grader something other than its values")
            if not all(0 <= row < len(cases) and 0 <= index < len(reply.faults) for row, index in reply.rows):
                raise StoppedError("sent the grader something other than its values")
        except StoppedError as stop:
            row, point = divmod(min(max(stop.step, 0), len(cases) * points - 1), points)
            raised = Raised(part, wire.Fault(stop.reason, kind="endless"), None if theta is None else theta[row, point])
            self.halts[part.name] = HaltedError(raised, cases[[row]])
            raise self.halts[part.name] from None
        if reply.methods:
            self.version.methods[definition.name] = reply.methods
        if adapted := {*reply.adapted, *(known.adapted if known and known.reading == reading else ())}:
            self.functions[part.name] = Function(
                definition.name, definition.where, is_log, reading, tuple(sorted(adapted))
            )
        return reply, numbers

    def _spread_names(self, reading: Reading, definition: wire.Definition) -> tuple[str, ...]:
        """What the prior calls the components of ρ, if it has a parameter for each, or else what this function does."""
        prior, found = self.functions.get(PRIOR.name), self.definition(PRIOR)
        for arguments, function in ((prior.reading if prior else (), found), (reading, definition)):
            pairs = zip(arguments, function.parameters if function else (), strict=False)
            if names := tuple(slot.name for each, slot in pairs if each.role == "rho" and each.index is not None):
                return names
        return ()

    def _column(self, part: Part, argument: Argument, cases: Cases, theta: Array | None) -> tuple[wire.Column, Array]:
        model, role, whole = self.model, argument.role, False
        arrays: Mapping[str, Array | None] = {
            "theta": theta,
            "rho": cases.rho,
            "x": cases.x,
            "data": cases.data,
            "level": cases.level,
            "fixed": cases.fixed,
        }
        array = arrays[role]
        assert array is not None
        if argument.index is not None:
            array, whole = array[:, argument.index], role == "fixed" and model.known[argument.index].whole
        elif role in ("x", "data"):
            whole = all(quantity.whole for quantity in model.observed)
            array = array[:, None] if argument.as_sample else array
        if role in ("x", "data", "theta") and array.shape[-1] == 1:
            array = array[..., 0]
        column = wire.Column(
            _wire_role(argument),
            array.shape,
            whole,
            argument.keyword,
            subject=part.returns == "density" and role == part.arguments[0],
            passed=argument.passed,
            keys=argument.keys,
            dotted=argument.dotted,
        )
        return column, array


def _wire_role(argument: Argument) -> wire.Role:
    if argument.role == "data" or argument.as_sample:
        return "sample"
    if argument.role == "theta":
        return "theta"
    return "rho" if argument.role == "rho" and argument.index is None else "value"
