"""The symbols of one family's formulas: those of the starter, and those that the student gives to ρ."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

from grader.answer.parts import Part
from grader.formulas.evaluation import Scope, Value
from grader.formulas.grammar import parsed
from grader.formulas.printing import plain_symbol
from grader.formulas.statements import statements_in
from grader.formulas.terms import Term, UnreadableError
from grader.formulas.tokens import GREEK, Token, split
from grader.formulas.vocabulary import Vocabulary
from grader.likelihood.models import Model

ANY = Vocabulary(None)
_MOST_COMPONENTS = 9
_NEW_X = ("tilde {}", "{}*", "{}'", "{}_new", "{}^new", "{}_n+1")


class Parameter(NamedTuple):
    name: str
    is_squared: bool = False  # The component of ρ is this symbol's square, as with σ₀².
    range: tuple[float, float] | None = None


def canonical(symbol: str) -> str:
    """The starter's β₀ as the parser spells it."""
    letter, index = symbol[0], unicodedata.normalize("NFKC", symbol[1:])
    return GREEK.get(letter, letter) + (f"_{index}" if index.isdigit() else index)


def named(tokens: Sequence[Token]) -> Parameter | None:
    """The symbol that those tokens are, or whose square they are."""
    try:
        return _as_parameter(parsed(tokens, ANY))
    except UnreadableError:
        return None


def _as_parameter(term: Term) -> Parameter | None:
    is_squared = term.kind == "power" and term.parts[1].kind == "number" and term.parts[1].value == 2
    base = term.parts[0] if is_squared else term
    return Parameter(base.name, is_squared) if base.kind == "symbol" or base.name == "e" else None


def parameters_in(tokens: Sequence[Token]) -> list[Parameter]:
    found: dict[str, Parameter] = {}
    for statement in statements_in(tokens):
        side = statement.sides[-1]
        group = side[0] if side[0].kind == "group" and len(split(side[0].inside, ",")) > 1 else None
        items = split(group.inside, ",") if group else [side]
        if all(each.is_letters for each in side) and not named(side):  # Only spaces stand between the names.
            items = [[each] for each in side]
        for item in items:
            parameter = _with_range(item)
            if not parameter:
                raise UnreadableError(
                    "this is not the name of one component, or its range", side[0].start, side[-1].end
                )
            found[parameter.name] = (
                parameter if parameter.range or parameter.name not in found else found[parameter.name]
            )
    if len(found) > _MOST_COMPONENTS:
        raise UnreadableError(f"ρ may have at most {_MOST_COMPONENTS} components here", 0)
    return list(found.values())


def _with_range(item: Sequence[Token]) -> Parameter | None:
    name, *rest = split(item, "in")
    if rest and rest[0] and rest[0][0].text in ("R", "Re"):
        parameter = named(name)
        return parameter and parameter._replace(range=(-inf if len(rest[0]) == 1 else 0, inf))
    term = parsed(item, ANY) if item else None
    if not term or term.kind != "relation":
        return _as_parameter(term) if term else None
    places = [place for place, side in enumerate(term.parts) if side.symbols]
    if len(places) != 1 or not (parameter := _as_parameter(term.parts[places[0]])):
        return None
    ends = [-inf, inf]
    for place, side in enumerate(term.parts):
        if abs(place - places[0]) == 1:
            is_upper = term.marks[min(place, places[0])].startswith("<") == (place > places[0])
            ends[is_upper] = float(Scope({}).number(side))
    return parameter._replace(range=(ends[0], ends[1]))


@dataclass(frozen=True)
class Symbols:
    model: Model
    parameters: tuple[Parameter, ...]

    def __post_init__(self) -> None:
        taken = {*self.theta, *self.x, *self.fixed}
        if clash := next((each.name for each in self.parameters if each.name in taken), None):
            raise UnreadableError(f"{plain_symbol(clash)} already has a meaning in this family. Choose another name", 0)

    @cached_property
    def theta(self) -> list[str]:
        space = self.model.theta
        if space.size > len(space.labels):
            return [f"{canonical(space.symbol)}_{j + 1}" for j in range(space.size)]
        return [canonical(label) for label in space.labels]

    @cached_property
    def x(self) -> list[str]:
        return [canonical(each.symbol) for each in self.model.observed]

    @cached_property
    def fixed(self) -> list[str]:
        return [canonical(each.symbol) for each in self.model.known]

    @cached_property
    def size(self) -> str:
        return "m" if "n" in self.fixed else "n"

    @cached_property
    def guessed(self) -> set[str]:
        """The second spellings that a student may well have defined otherwise in their prose."""
        return {"N", "y", "y_i", "X"} - {*self.x, *(f"{name}_i" for name in self.x), *(p.name for p in self.parameters)}

    def vocabulary(self, part: Part, defined: Sequence[str], functions: Sequence[str]) -> Vocabulary:
        sizes = {"theta": len(self.theta), "x": len(self.x), "data": len(self.x), "level": 1}
        sizes["rho"] = len(self.parameters) or _MOST_COMPONENTS
        given = {role: [0.0] * sizes[role] for role in part.arguments} | {"fixed": [0.0] * len(self.fixed)}
        symbols, sample = self.bound(given, 1.0)
        names = [name for name in symbols if not name.startswith("rho_") or not self.parameters or len(name) > 5]
        indexed = [name for name in sample if "_" not in name]
        known = dict.fromkeys([*names, *defined, *symbols, *sample])
        own = {*self.theta, *self.x, *self.fixed, *(each.name for each in self.parameters)}
        spare = [name for name in known if name not in own and not name.startswith("rho")]
        subjects = [*self.theta, "theta"] if part.returns == "rho" else []
        return Vocabulary(known, indexed, functions, spare, subjects)

    def bound(self, given: Mapping[str, Sequence[Any]], size: Any) -> tuple[dict[str, Value], dict[str, Value]]:
        """Each symbol's value, from the components of each argument. Then the same for those inside a sum."""
        symbols: dict[str, Value] = dict(zip(self.fixed, given["fixed"], strict=True))
        others: dict[str, Value] = {}  # These are second spellings, which yield to any name that the student gives.
        sample: dict[str, Value] = {}
        if theta := given.get("theta"):
            symbols |= zip(self.theta, theta, strict=True)
            others |= dict.fromkeys(["theta", canonical(self.model.theta.symbol), self.model.theta.name], _bare(theta))
        if rho := given.get("rho"):
            for parameter, value in zip(self.parameters, rho, strict=False):
                symbols[parameter.name] = value**0.5 if parameter.is_squared else value
            others |= {"rho": tuple(rho)} | {f"rho_{j + 1}": value for j, value in enumerate(rho)}
            for base, names in self.vectors.items():
                others[base] = tuple(symbols[name] for name in names if name in symbols)
        if x := given.get("x"):
            symbols |= zip(self.x, x, strict=True)
            others |= dict.fromkeys("xyX", _bare(x))
            others |= {form.format(name): value for name, value in zip(self.x, x, strict=True) for form in _NEW_X}
        if data := given.get("data") or x:
            columns = dict.fromkeys("xyX", _bare(data)) | dict(zip(self.x, data, strict=True))
            sample = {name: columns[column] for name, column in self._in_a_sum.items()}
            others |= {self.size: size, "N": size}
        if level := given.get("level"):
            others |= dict.fromkeys(["level", "L", "ell"], level[0])
        return symbols | {name: value for name, value in others.items() if name not in symbols}, sample

    @cached_property
    def vectors(self) -> dict[str, list[str]]:
        """α stands for the vector of α₁, α₂ and α₃."""
        found: dict[str, list[str]] = {}
        for parameter in self.parameters:
            base, _, index = parameter.name.partition("_")
            if index == str(len(found.get(base, ())) + 1):
                found.setdefault(base, []).append(parameter.name)
        return {base: names for base, names in found.items() if len(names) == len(self.parameters) > 1}

    @cached_property
    def _in_a_sum(self) -> dict[str, str]:
        """Each name that an observation may have there, with its column."""
        taken = {*(each.name for each in self.parameters), *self.fixed, *self.theta}
        names = {f"{column}{index}": column for column in (*"xyX", *self.x) for index in ("", "_i", "_j", "_k", "_t")}
        for column in self.x:
            base, _, place = column.partition("_")
            indices = (f"i{place}", f"i,{place}", f"{place}i", f"{place},i") if place else ()
            names |= {f"{base}_{index}": column for index in indices}
        return {name: column for name, column in names.items() if name not in taken}

    def summaries(self) -> dict[str, tuple[str, str]]:
        """The symbols that stand for something of the whole sample, each with what that is and of which column."""
        found = {f"bar {name}": ("mean", name) for name in (*self.x, *"xXy")}
        first = self.x[0]
        return found | {
            f"{first}_({self.size})": ("max", first),
            f"{first}_(1)": ("min", first),
            f"{first}_max": ("max", first),
        }


def _bare(components: Sequence[Any]) -> Value:
    return components[0] if len(components) == 1 else tuple(components)
