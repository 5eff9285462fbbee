"""One family's formulas, read together, as functions of arrays."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache, partial
from itertools import islice, product
from typing import Any

import numpy as np

from grader.answer.parts import MARGINAL, PRIOR, TAU, UPDATE, H, K, Part
from grader.formulas import printing
from grader.formulas.definitions import Meaning, component_of, still_valid
from grader.formulas.evaluation import Scope, Value, logged, plain
from grader.formulas.indices import with_index, without_index
from grader.formulas.named_laws import LAWS
from grader.formulas.reading import Reader, readings_of, with_laws_settled
from grader.formulas.slots import Slot
from grader.formulas.symbols import Parameter, Symbols, parameters_in
from grader.formulas.terms import Term, UnreadableError, around
from grader.formulas.tokens import MAX_CHARACTERS, Macro, tokens_of
from grader.likelihood.models import Model
from grader.numerics.rows import Array
from grader.numerics.solve import solve

MOST_READINGS = 24
_MOST_SERIES = 8
PARAMETERS = "parameters"
_CALLABLE = {each.name: each for each in (TAU, H, K)}
_BATCH = "batch_update"
_RANGES_IN_COMMON = re.compile(r"(\\in\b|∈)(?!.*?(\\in\b|[∈<>])).*|\s\((both|all|each)\b[^)]*\)")
_GUESSES = {"N": "the size of the sample", "y": "x", "X": "x"}
Arguments = Mapping[str, Sequence[Any]]  # Each role has its components.


@dataclass(frozen=True)
class Unreadable:
    slot: Slot
    error: UnreadableError

    @property
    def message(self) -> str:
        """This follows the slot's label."""
        text, error = self.slot.text, self.error
        place = " ".join(text[error.start : error.end].split())[:40] or text.strip()[:20]
        before = " ".join(text[max(error.start - 24, 0) : error.start].split())
        return f"cannot be read at `{place}`{f', after `{before}`' if before else ''}: {error.why}"[:480]


class Family:
    def __init__(
        self,
        model: Model,
        parts: Sequence[Part],
        slots: Mapping[str, Slot],
        macros: Mapping[str, Macro],
        stated: Sequence[str] = (),
    ) -> None:
        """`stated` names ρ's components, where the assignment states the prior."""
        self.model, self.slots, self.macros = model, slots, macros
        self.parts = {part.name: part for part in parts if part.name in slots}
        self.read: dict[str, Term | Unreadable] = {}
        self.doubts: list[str] = []  # These are the ways in which a formula may have been meant otherwise.
        self._defined: dict[str, dict[str, Meaning]] = {}
        try:
            declared = slots.get(PARAMETERS) if not stated else None
            names = _parameters(declared.text, tuple(macros.items())) if declared else [*map(Parameter, stated)]
            self.symbols = Symbols(model, tuple(names))
        except UnreadableError as error:
            self.symbols = Symbols(model, ())
            self.read = {name: Unreadable(slots.get(PARAMETERS, slots[name]), error) for name in self.parts}
        usual: dict[str, Term | Unreadable] = {}
        first = [*_CALLABLE, PRIOR.name, UPDATE.name, MARGINAL.name, _BATCH]  # A slot may use those before it.
        for name in dict.fromkeys([*first, *self.parts]):
            if name in self.parts and name not in self.read:
                try:
                    self.read[name] = self._term(self.parts[name])
                    usual[name] = _settled(self.read[name], {})
                    self.values(self.parts[name], usual, *self._ordinary(self.parts[name]), solving=False)
                except UnreadableError as error:
                    self.read[name] = usual[name] = Unreadable(slots[name], error)
                except _UsesUnreadableError as cause:
                    self.read[name] = usual[name] = cause.unreadable

    @cached_property
    def readings(self) -> list[dict[str, Term | Unreadable]]:
        """Each way in which the formulas can be taken together. The usual one comes first."""
        options: dict[object, Sequence[int]] = {}
        for term in (each for root in self.read.values() if isinstance(root, Term) for each in root.walk()):
            if term.kind == "either":
                options[_place(term)] = range(len(term.parts))
            elif term.kind == "law" and len(readings_of(term)) > 1:
                options[term.name] = readings_of(term)
        picks = sorted(islice(product(*options.values()), 50 * MOST_READINGS), key=lambda pick: sum(map(bool, pick)))
        chosen = (dict(zip(options, pick, strict=True)) for pick in picks[:MOST_READINGS])
        return [{name: _settled(term, each) for name, term in self.read.items()} for each in chosen]

    def choices(self, reading: int) -> Iterator[str]:
        """Says how each thing was taken that could be taken otherwise."""
        for name, root in self.readings[reading].items():
            for term in root.walk() if isinstance(root, Term) else ():
                if term.kind == "law" and len(readings_of(term)) > 1:
                    meaning = ", ".join(LAWS[term.name][int(term.value)].parameters)
                    yield f"In {self.model.name}, the parameters of {term.name.capitalize()} were taken as ({meaning})."
            original = self.read[name]
            if (
                isinstance(original, Term)
                and isinstance(root, Term)
                and any(each.kind == "either" for each in original.walk())
            ):
                taken = printing.plain(root)[:300]
                yield f"{self.slots[name].label} can be read in several ways, and was taken as `{taken}`."

    def uses(self, name: str) -> list[str]:
        root = self.read[name]
        terms = list(root.walk()) if isinstance(root, Term) else []
        called = [term.name for term in terms if term.kind == "call" and term.name in _CALLABLE]
        used = {term.parts[0] for term in terms if term.kind == "defined"}
        definers = [
            other
            for other, defined in self._defined.items()
            if other != name and any(each.is_result and each.term in used for each in defined.values())
        ]
        return list(dict.fromkeys([*called, *definers]))

    def scope(self, part: Part, terms: Mapping[str, Term | Unreadable], given: Arguments, made: Any) -> Scope:
        made = np.ones((1, 1, 1), bool) if made is None and "x" in given else made
        symbols, sample = self.symbols.bound(given, None if made is None else made.sum(axis=-1, keepdims=True) * 1.0)

        def call(callee: Part, values: list[Value]) -> Value:
            role, count = callee.arguments[0], len(self.model.observed)
            if role == "rho":
                count = len(self.symbols.parameters) or len(given.get("rho", values))
            if len(values) not in (count, count + len(self.model.known)):
                raise UnreadableError(f"{callee.name} takes {count} numbers, and is given {len(values)}", 0)
            arguments = {role: [plain(value) for value in values[:count]], "fixed": given["fixed"]}
            return self.scope(callee, terms, arguments, None).value(_readable(terms[callee.name]))

        subject = given.get(part.arguments[0], ()) if part.returns == "density" else ()
        if part.arguments[0] == "x" and self.symbols.x[-1] == "y":  # In a regression, a law is of the response.
            subject = subject[-1:]
        functions = {name: partial(call, callee) for name, callee in _CALLABLE.items()}
        return Scope(symbols, sample, made, subject[0] if len(subject) == 1 else tuple(subject) or None, functions)

    def values(
        self, part: Part, terms: Mapping[str, Term | Unreadable], given: Arguments, made: Any, solving: bool = True
    ) -> list[Any]:
        """The components of the answer. A density or a factor has one, which is its log."""
        term, scope = _readable(terms[part.name]), self.scope(part, terms, given, made)
        with np.errstate(all="ignore"):
            if part.is_number:
                found = logged(scope.number(term))
                return [np.where(found.sign < 0, np.nan, found.log)]
            is_a_law = term.kind == "law" and part.returns == "rho"
            value = scope.value(replace(term, kind="tuple") if is_a_law else term)
            components = [plain(each) for each in (value if isinstance(value, tuple) else [value])]
            if is_a_law and solving and isinstance(terms.get(PRIOR.name), Term):
                return self._rho_of_law(term, scope, terms, given, components)
        return components

    def _rho_of_law(
        self, law: Term, scope: Scope, terms: Mapping[str, Term | Unreadable], given: Arguments, parameters: list[Any]
    ) -> list[Any]:
        """The ρ at which the student's prior is that law. Its parameters may be ρ itself, or be shifted or squared."""
        space, rho = self.model.theta, np.column_stack([each.ravel() for each in given["rho"]])
        points = space.theta(space.landmarks[:, :7]) + 200.0 * self.model.support_moves
        theta = [points[..., j, None] for j in range(space.size)]
        wanted = np.broadcast_to(
            scope.log_density(law, theta[0] if len(theta) == 1 else tuple(theta)), (len(rho), 7, 1)
        )

        def misfit(trial: Array, rows: Array) -> Array:
            own = {
                "theta": theta,
                "rho": list(trial.T[..., None, None]),
                "fixed": [each[rows] for each in given["fixed"]],
            }
            gap = (self.values(PRIOR, terms, own, None)[0] - wanted[rows])[..., 0]
            return np.asarray(gap[:, 1:] - gap[:, :1])

        written = np.column_stack([np.broadcast_to(each, (len(rho), 1, 1)).ravel() for each in parameters])
        found = solve(misfit, written if written.shape == rho.shape else rho)
        if written.shape == rho.shape:
            found = np.where(np.isnan(found), written, found)
        return list(found.T[..., None, None])

    def _term(self, part: Part) -> Term:
        functions = tuple(name for name in _CALLABLE if name in self.read and part.name not in _CALLABLE)
        slot, given = self.slots[part.name], tuple(self._meanings_for(part).items())
        term, self._defined[part.name], unread = _read(
            self.symbols, part, slot.text, tuple(self.macros.items()), functions, given
        )
        self.doubts += [f"In {slot.label}, `{each}` was not taken in." for each in unread]
        for name in sorted(term.symbols & self.symbols.guessed):
            self.doubts.append(f"In {slot.label}, {name} is not defined, and was taken as {_GUESSES[name[0]]}.")
        return term

    def _meanings_for(self, part: Part) -> dict[str, Meaning]:
        """What earlier slots define. That which comes of updating on one x says nothing of a whole sample."""
        found: dict[str, Meaning] = {}
        for defined in self._defined.values():
            found = still_valid(found, {name: each.spelt for name, each in defined.items()}) | defined
        if "data" not in part.arguments:
            return found
        lasting = {*self.symbols.fixed, *(each.name for each in self.symbols.parameters)}
        of_one_x = {
            each.term
            for each in self._defined.get(UPDATE.name, {}).values()
            if each.is_result or not each.term.symbols <= lasting
        }
        return {name: each for name, each in found.items() if of_one_x.isdisjoint(each.term.walk())}

    def _ordinary(self, part: Part) -> tuple[Arguments, Any]:
        """Arguments on which to try a formula. One that can never be worked out is unreadable."""
        term = _readable(self.read[part.name])
        used = [
            int(name[4:])
            for each in (term, *(self.read.get(n) for n in _CALLABLE))
            if isinstance(each, Term)
            for name in each.symbols
            if name[:4] == "rho_" and name[4:].isdigit()
        ]
        tau = self.read.get(TAU.name)
        length = len(self.symbols.parameters) or (
            len(tau.parts)
            if isinstance(tau, Term) and tau.kind == "tuple" and "rho" in term.symbols
            else max([self.model.rho_length, *used])
        )
        sizes = {"theta": self.model.theta.size, "rho": length, "level": 1} | dict.fromkeys(
            ("x", "data"), len(self.model.observed)
        )
        half = np.full((1, 1, 1), 0.5)
        given = {role: [half] * sizes[role] for role in part.arguments} | {"fixed": [half] * len(self.model.known)}
        return given, np.ones((1, 1, 1), bool) if "data" in given else None


@lru_cache(maxsize=512)
def _parameters(text: str, macros: tuple[tuple[str, Macro], ...]) -> Sequence[Parameter]:
    """Ranges are optional, so the names still count where those cannot be read."""
    try:
        return parameters_in(tokens_of(text, dict(macros)))
    except UnreadableError:
        return parameters_in(tokens_of(_RANGES_IN_COMMON.sub("", text[: MAX_CHARACTERS + 1]), dict(macros)))


@lru_cache(maxsize=512)
def _read(
    symbols: Symbols,
    part: Part,
    text: str,
    macros: tuple[tuple[str, Macro], ...],
    functions: tuple[str, ...],
    defined: tuple[tuple[str, Meaning], ...],
) -> tuple[Term, dict[str, Meaning], list[str]]:
    """One slot's term, what it defines, and what was left unread. The search for a fix reads the same slots often."""
    given: dict[str, Meaning] = {}
    if {"x", "data"} & set(part.arguments):
        for name, (how, column) in symbols.summaries().items():
            given[name] = Meaning(around("over", [Term("symbol", 0, 0, name=column)], how))
    given |= defined
    tokens = tokens_of(text, dict(macros))
    reader = Reader(tokens, lambda names, own: symbols.vocabulary(part, names, [*functions, *own]), given)
    if part.is_number:
        subjects = [*symbols.theta, "theta"] if "theta" in part.arguments else [*symbols.x, "y"]
        term = with_laws_settled(reader.number(subjects), part.returns == "density")
    elif part.returns == "rho":
        term = with_laws_settled(reader.vector(symbols.parameters), True)
    else:
        term = with_laws_settled(reader.vector(), False)
    _refuse_tangled_series(term)
    meanings = reader.meanings()
    if part.name in (UPDATE.name, _BATCH):
        typical = [name for name, each in meanings.items() if each.is_result and without_index(name) != name]
        meanings = _updated(term, meanings, symbols) | {
            name: meanings[name] for name in meanings if name not in typical
        }
    # "X ∼ …" says what the answer is, and leaves X its usual meaning.
    meanings = {name: each for name, each in meanings.items() if not (each.is_result and each.term.kind == "law")}
    unread = [" ".join(text[each.left[0].start : each.sides[-1][-1].end].split())[:60] for each in reader.unread()]
    return term, meanings, unread


def _refuse_tangled_series(root: Term) -> None:
    """A series and a sum over the sample lie along the same axis, so neither can run inside the other."""
    every = [term for term in root.walk() if term.kind == "series"]
    if len(every) > _MOST_SERIES:
        raise UnreadableError(f"it has more than {_MOST_SERIES} sums and products with limits", every[-1].start)
    for outer in (term for term in root.walk() if every and term.kind in ("series", "over")):
        for inner in outer.parts[0].walk():
            if inner.kind == "series" or (inner.kind == "over" and not inner.symbols.isdisjoint(outer.marks)):
                raise UnreadableError("write this without one sum or product inside another", outer.start, outer.end)


class _UsesUnreadableError(Exception):
    def __init__(self, unreadable: Unreadable) -> None:
        self.unreadable = unreadable


def _readable(term: Term | Unreadable) -> Term:
    if isinstance(term, Unreadable):
        raise _UsesUnreadableError(term)
    return term


def _updated(update: Term, meanings: Mapping[str, Meaning], symbols: Symbols) -> dict[str, Meaning]:
    """A prime or a star on a parameter stands for its new value. If the new ρ has a name, so have its components."""
    if update.kind == "law":
        return {}
    results = [name for name, each in meanings.items() if each.is_result]
    vectors = [f"{name}{prime}" for name in ("rho", *symbols.vectors) for prime in "'*"]
    vectors += map(without_index, results if len(results) == 1 else ())
    found = dict.fromkeys(vectors, update)
    length = len(update.parts) if update.kind == "tuple" else symbols.model.rho_length
    for place, parameter in enumerate(symbols.parameters or [Parameter(f"rho_{j + 1}") for j in range(length)]):
        term = component_of(update, place)
        value = around("call", [term], "sqrt") if parameter.is_squared else term
        found |= {with_index(name, str(place + 1)): term for name in vectors if "_" not in name}
        found |= {f"{parameter.name}{prime}": value for prime in "'*"}
    return {name: Meaning(term, is_result=True) for name, term in found.items()}


def _place(either: Term) -> object:
    return either.start, either.end, len(either.parts)


@lru_cache(maxsize=512)
def _has_choices(root: Term) -> bool:
    return any(term.kind in ("law", "either") for term in root.walk())


def _settled(root: Term | Unreadable, picks: Mapping[object, int]) -> Term | Unreadable:
    def settled(term: Term) -> Term:
        if term.kind == "law":
            options = readings_of(term)
            pick = picks.get(term.name, options[0])
            return replace(term, value=pick if pick in options else options[0])
        return term.parts[picks.get(_place(term), 0)] if term.kind == "either" else term

    return root.mapped(settled) if isinstance(root, Term) and _has_choices(root) else root
