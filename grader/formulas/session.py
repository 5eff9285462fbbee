"""Answers the grader's calls from a submission's formulas, and passes the rest on to its code, which counts first."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from grader.answer.parts import MARGINAL, PRIOR, TAU, H, K, Part
from grader.formulas import printing
from grader.formulas.family import PARAMETERS, Arguments, Family, Unreadable
from grader.formulas.reading import unbraced_exponents
from grader.formulas.slots import Labels, Slot, macros_in, slots_in, squashed
from grader.formulas.terms import Term, UnreadableError
from grader.formulas.values import in_words, value_of
from grader.likelihood.models import Model
from grader.numerics.rows import Array
from grader.runtime import wire
from grader.runtime.session import Session, Version
from grader.source import Location, Source

SPACE = -1  # A definition in this space is a formula.
_CONVENTION = "convention"
_SHORT_LABELS = {"posterior_mean": "mean", "credible_interval": "interval", "batch_update": "batch"}


class Reading(Struct, frozen=True):
    """One formula as it was typed, and as it was understood."""

    section: str
    name: str
    where: Location
    typed: str
    plain: str = ""  # These two are empty if it could not be read.
    latex: str = ""
    hint: str = ""


@dataclass(frozen=True, eq=False)
class Asked:
    """The slots that an assignment has."""

    families: Mapping[Model, Sequence[Part]]
    stated: Mapping[str, Sequence[str]]  # These families have a stated prior, whose ρ has those names.
    values: Mapping[tuple[str, str], bool]  # Each problem's part has whether it is answered in words.

    @cached_property
    def labels(self) -> Labels:
        meanings = {squashed(f"{section} {name}"): (section, name) for section, name in self.values}
        for model, parts in self.families.items():
            for name in (PARAMETERS, _CONVENTION, *(part.name for part in parts)):
                for family in (model.name, model.title):
                    for spelling in (name, _SHORT_LABELS.get(name, name)):
                        meanings.setdefault(squashed(f"{family} {spelling}"), (model.name, name))
        conventions = [(model.name, _CONVENTION) for model in self.families]
        return Labels(meanings, frozenset([*conventions, *(key for key, words in self.values.items() if words)]))


@dataclass
class _Loaded:
    sources: Sequence[Source]
    of_code: Version | None
    families: dict[str, Family] = field(default_factory=dict)
    readings: list[Reading] = field(default_factory=list)


class WithFormulas:
    def __init__(self, asked: Asked, code: Session | None) -> None:
        self.asked, self.code = asked, code
        self._loaded: list[_Loaded] = []
        self._of_code: dict[tuple[tuple[Source, ...], int], Version] = {}
        self._families: dict[object, Family] = {}

    def load(self, sources: Sequence[Source], salt: int = 0) -> Version:
        """The sources of formulas come last, so that those of code keep their numbers."""
        code = tuple(source for source in sources if source.language != "formulas")
        if self.code and (code, salt) not in self._of_code:
            self._of_code[code, salt] = self.code.load(code, salt)
        loaded = _Loaded(sources, self._of_code.get((code, salt)))
        found = loaded.of_code.contents if loaded.of_code else wire.Contents()
        copied = ("definitions", "values", "conventions", "domains", "readings", "remarks", "doubts")
        contents = replace(found, **{name: dict(getattr(found, name)) for name in copied})
        for model in self.asked.families:
            self._add_family(model, loaded, contents)
        self._add_values(loaded, contents)
        self._loaded.append(loaded)
        return Version(len(self._loaded) - 1, sources, contents, loaded.of_code.methods if loaded.of_code else {})

    def call(self, call: wire.Call, arrays: Sequence[Array]) -> tuple[wire.Reply, Array]:
        loaded = self._loaded[call.version]
        if call.space != SPACE:
            assert self.code and loaded.of_code
            return self.code.call(replace(call, version=loaded.of_code.number), arrays)
        section, _, name = call.name.partition(" ")
        family, reading, start = loaded.families[section], _reading_of(loaded.sources), 0
        reply, found = wire.Reply(), []
        for count, patch in call.patches or [(call.rows, [])]:
            sources = list(loaded.sources)
            for index, text in patch:
                sources[index] = replace(sources[index], text=text)
            changed = self._family(family.model, sources, family.slots) if patch else family
            rows = slice(start, start + count)
            values = _called(
                changed, reading, name.replace(" ", "_"), call, [each[rows] for each in arrays], call.sizes[rows]
            )
            if isinstance(values, wire.Fault):
                reply.rows += [(row, len(reply.faults)) for row in range(start, start + count)]
                reply.faults.append(values)
            found.append(values if not isinstance(values, wire.Fault) else np.full((count, 1), np.nan))
            start += count
        points = next((column.shape[1] for column in call.columns if column.role == "theta"), 1)
        reply.width = call.width or (points if call.width == 0 else max(each.shape[1] for each in found))
        return reply, np.vstack(
            [each if each.shape[1] == reply.width else np.full((len(each), reply.width), np.nan) for each in found]
        )

    def readings(self, version: Version) -> list[Reading]:
        return self._loaded[version.number].readings

    def family(self, version: Version, name: str) -> tuple[Family, int]:
        """The family's formulas, and which of their readings that version has."""
        loaded = self._loaded[version.number]
        return loaded.families[name], _reading_of(loaded.sources) % len(loaded.families[name].readings)

    def _slots(self, sources: Sequence[Source], section: str) -> dict[str, Slot]:
        found = (
            slots_in(replace(each, reading=0), self.asked.labels) for each in sources if each.language == "formulas"
        )
        return {name: slot for slots in found for (owner, name), slot in slots.items() if owner == section}

    def _family(self, model: Model, sources: Sequence[Source], names: Mapping[str, object]) -> Family:
        slots = {name: slot for name, slot in self._slots(sources, model.name).items() if name in names}
        macros = dict(
            chain.from_iterable(macros_in(each).items() for each in {slot.source: 0 for slot in slots.values()})
        )
        key = model, tuple((name, slot.text, slot.start) for name, slot in slots.items())
        if key not in self._families:
            self._families[key] = Family(
                model, self.asked.families[model], slots, macros, self.asked.stated.get(model.name, ())
            )
        return self._families[key]

    def _add_family(self, model: Model, loaded: _Loaded, contents: wire.Contents) -> None:
        name, parts = model.name, self.asked.families[model]
        in_code = {
            part.name for part in parts if any(f"{name}_{each}" in contents.definitions for each in part.endings)
        }
        # There are two ways to answer the marginal, and code that takes one leaves no room for the other.
        taken = set(in_code) | ({TAU.name, H.name, K.name} if MARGINAL.name in in_code else set())
        taken |= {MARGINAL.name} if {H.name, K.name} <= in_code else set()
        slots = {each: slot for each, slot in self._slots(loaded.sources, name).items() if each not in taken}
        if name in self.asked.stated:
            slots.pop(PRIOR.name, None)
        if not any(part.name in slots for part in parts):
            return
        family = loaded.families[name] = self._family(model, loaded.sources, slots)
        reading = _reading_of(loaded.sources) % len(family.readings)
        for part_name, term in family.readings[reading].items():
            # Beside code, a label that has no formula after it is only prose.
            if isinstance(term, Term) or not in_code or slots[part_name].is_marked_up:
                contents.definitions[f"{name}_{part_name}"] = [_definition(family, family.parts[part_name], term)]
                loaded.readings.append(_shown(slots[part_name], term))
        contents.readings[name] = len(family.readings)
        contents.doubts[name] = family.doubts
        contents.remarks[name] = list(dict.fromkeys(family.choices(reading)))
        if PRIOR.name not in in_code:
            if _CONVENTION in slots and name not in contents.conventions:
                contents.conventions[name] = _convention_in(in_words(slots[_CONVENTION])[:80], model)
            ranges = [each.range for each in family.symbols.parameters]
            if ranges and all(ranges) and name not in contents.domains:
                contents.domains[name] = [(repr(float(each[0])), repr(float(each[1]))) for each in ranges if each]

    def _add_values(self, loaded: _Loaded, contents: wire.Contents) -> None:
        for (section, name), is_in_words in self.asked.values.items():
            variable, slot = f"{section}_{name}".lstrip("_"), self._slots(loaded.sources, section).get(name)
            if not slot or variable in contents.values:
                continue
            given, term = wire.Given(text=in_words(slot)), None
            try:
                if not is_in_words:
                    term, given = value_of(slot, macros_in(slot.source))
                    loaded.readings.append(_shown(slot, term))
            except UnreadableError as error:
                given = wire.Given(fault=Unreadable(slot, error).message)
                loaded.readings.append(_shown(slot, Unreadable(slot, error)))
            contents.values[variable] = replace(given, where=slot.where())


def _convention_in(line: str, model: Model) -> str:
    """A remark may follow the name."""
    first = re.split(r"[\s,;.(:]", line, maxsplit=1)[0].lower()
    return first if any(first == convention.name for convention in model.conventions) else line


def _reading_of(sources: Sequence[Source]) -> int:
    return sources[-1].reading


def _shown(slot: Slot, term: Term | Unreadable) -> Reading:
    reading = Reading(slot.section, slot.name, slot.where(), " ".join(slot.text.split())[:1000])
    if isinstance(term, Unreadable):
        return reading
    hints = [
        f"In `^{each[1]}`, only the first symbol is raised. If all of it should be, write `^{{{each[1]}}}`."
        for each in unbraced_exponents(slot.text)
    ]
    return replace(reading, plain=printing.plain(term), latex=printing.latex(term), hint=" ".join(hints[:2]))


def _definition(family: Family, part: Part, term: Term | Unreadable) -> wire.Definition:
    names = [*part.arguments, *(known.name for known in family.model.known)]
    terms = list(_reached(family, part.name))
    branches = any(each.kind in ("relation", "cases", "series") or each.name in ("max", "min", "abs") for each in terms)
    numbers = sorted({each.value for each in terms if each.kind == "number" and np.isfinite(each.value)})
    return wire.Definition(
        family.slots[part.name].label,
        SPACE,
        family.slots[part.name].where(),
        tuple(map(wire.Parameter, names)),
        uses=tuple(f"{family.model.name}_{each}" for each in family.uses(part.name)),
        branches=branches,
        numbers=tuple(numbers[: wire.MAX_CONSTANTS * branches]),
        is_log=part.is_number,
    )


def _reached(family: Family, name: str) -> Iterator[Term]:
    for each in (name, *family.uses(name)):
        if isinstance(root := family.read[each], Term):
            yield from root.walk()


def arguments_of(part: Part, arrays: Sequence[Array], sizes: Sequence[int]) -> tuple[Arguments, Array | None]:
    """The arrays are the part's arguments and then the fixed values. Each component gets a formula's three axes."""
    given, made = {"fixed": [each[:, None, None] for each in arrays[len(part.arguments) :]]}, None
    for role, array in zip(part.arguments, arrays, strict=False):
        inner = 2 if role in ("theta", "data") else 1
        components = np.moveaxis(array, -1, 0) if array.ndim > inner else array[None]
        shape = (len(array), -1, 1) if role != "data" else (len(array), 1, -1)
        given[role] = [each.reshape(shape) for each in components]
        if role == "data":
            made = np.arange(array.shape[1]) < np.reshape(sizes, (-1, 1, 1))
    return given, made


def _called(
    family: Family, reading: int, name: str, call: wire.Call, arrays: Sequence[Array], sizes: Sequence[int]
) -> Array | wire.Fault:
    terms = family.readings[reading % len(family.readings)]
    if name not in terms:
        return wire.Fault("is not answered", kind="blank")
    part, slot, term = family.parts[name], family.slots[name], terms[name]
    given, made = arguments_of(part, arrays, sizes)
    wanted = len(family.symbols.parameters)
    try:
        if isinstance(term, Term):
            if "rho" in given and wanted not in (0, len(given["rho"])):
                return wire.Fault(f"takes {wanted} parameters, and is given {len(given['rho'])}", kind="form")
            components = family.values(part, terms, given, made)
            points = given["theta"][0].shape[1] if "theta" in given else 1
            values = np.hstack([np.broadcast_to(each, (len(arrays[0]), points, 1))[..., 0] for each in components])
            if call.width and values.shape[1] != call.width:
                return wire.Fault(f"has {values.shape[1]} numbers in place of {call.width}", (slot.where(),), "form")
            return values
    except UnreadableError as error:  # It asks for a component that ρ does not have at this length.
        return wire.Fault(Unreadable(slot, error).message, (slot.where(error.start),), "form")
    cause = "" if term.slot == slot else f"needs {term.slot.label}, which "
    where = replace(term.slot.where(term.error.start), name=f"{slot.section}_{term.slot.name}")
    return wire.Fault(f"{cause}{term.message}"[:500], (where,), "unreadable", origin=term.slot.label)
