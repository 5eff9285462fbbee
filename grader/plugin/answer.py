"""One family's functions as the checks see them: arrays of arguments in, arrays of numbers out."""

from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from grader.cases import Cases, Rows
from grader.model import Array, Model, Quantity
from grader.plugin.host import names_of
from grader.plugin.session import Session, StoppedError
from grader.plugin.wire import MAX_LENGTH, SEQUENCES, Call
from grader.results import Blame, Function, Location, Part


class UnansweredError(Exception):
    def __init__(self, part: Part) -> None:
        self.part = part


class HaltedError(Exception):
    """A function hung or killed its process, on this case."""

    def __init__(self, part: Part, reason: str, case: Cases) -> None:
        self.part, self.reason, self.case = part, reason, case


@dataclass(frozen=True, eq=False)
class Values(Rows):
    """What a function returned. For a sequence, that is `numbers` itself. For a number, it is sign·exp(numbers)."""

    numbers: Array
    sign: Array
    faults: Array  # a Fault or None for each row

    @property
    def raised(self) -> Array:
        return self.faults.astype(bool)

    @property
    def log(self) -> Array:
        return np.where(self.sign < 0, np.nan, self.numbers)

    @property
    def plain(self) -> Array:
        return np.asarray(self.sign * np.exp(self.numbers))


class Answer:
    def __init__(self, session: Session, model: Model) -> None:
        self.session, self.model = session, model
        self.arrays = True  # whether θ may be passed as an array
        self.functions: dict[Part, Function] = {}
        self.unanswered: dict[Part, Function | None] = {
            part: None
            for part in get_args(Part)
            if session.contents.defined.keys().isdisjoint(names_of(model.name, part))
        }
        self._halts: list[HaltedError] = []

    def prior(self, theta: Array, cases: Cases, spare: int = 0) -> Values:
        """The density at a row of θ for each case. The last `spare` columns are NaN unless the prior takes arrays."""
        return self.evaluate("prior", cases, theta, spare=spare)

    def evaluate(
        self, part: Part, cases: Cases, theta: Array | None = None, any_length: bool = False, spare: int = 0
    ) -> Values:
        """That function at each case's ρ, first x and fixed value."""
        if part in self.unanswered:
            raise UnansweredError(part)
        rho, x = cases.rho, _plain(self.model.x, cases.x)
        columns: dict[Part, list[object]] = {
            "prior": [theta, rho],
            "update": [rho, x],
            "tau": [x],
            "h": [x],
            "k": [rho],
            "marginal": [x, rho],
        }
        width = theta.shape[1] if theta is not None else rho.shape[1] if part in SEQUENCES else 1
        if len(cases):
            fixed = _plain(self.model.fixed, cases.fixed) if self.model.fixed else None
            request = Call(
                self.model.name, part, columns[part], fixed, None if any_length else width, self.arrays, spare
            )
            numbers, faults = self._ask(part, request, cases)
        else:
            numbers, faults = np.empty((0, width)), np.full(0, None)
        if part not in SEQUENCES and theta is None:
            numbers = numbers[:, 0]
        if part in SEQUENCES or not len(cases) or self.functions[part].log:
            return Values(numbers, np.ones(numbers.shape), faults)
        return Values(np.log(np.abs(numbers)), np.where(numbers < 0, -1.0, 1.0), faults)

    def answers(self, part: Part, cases: Cases) -> bool:
        """Whether the part is answered, which only a call can show."""
        try:
            if part not in self.functions:
                self.evaluate(part, cases)
        except UnansweredError:
            return False
        return True

    def length_of(self, part: Part, cases: Cases) -> int | None:
        """How many numbers that function returns, if it can be called."""
        try:
            values = self.evaluate(part, cases, any_length=True)
        except (UnansweredError, HaltedError):
            return None
        return None if values.raised.all() else values.numbers.shape[1]

    def name(self, part: Part) -> str:
        return self.functions[part].name if part in self.functions else f"{self.model.name}_{part}"

    def where(self, blame: Blame) -> Location | None:
        if blame == "domain" or blame == "convention":
            return self.session.contents.declared_at.get(f"{self.model.name}_{blame}".upper())
        function = self.functions.get(blame) or self.unanswered.get(blame)
        if function:
            return function.where
        return next(iter(self.session.contents.defined.get(self.name(blame), [])), None)

    def _ask(self, part: Part, request: Call, cases: Cases) -> tuple[Array, Array]:
        for halt in self._halts:  # a hang is waited for once
            if halt.part == part and _includes(cases, halt.case, part):
                raise halt
        try:
            reply, data = self.session.call(request)
        except StoppedError as stop:
            self._halts.append(HaltedError(part, stop.reason, cases[[min(max(stop.row, 0), len(cases) - 1)]]))
            raise self._halts[-1] from None
        if reply.function is None:
            self.unanswered[part] = reply.blank
            raise UnansweredError(part)
        faults = np.full(len(cases), None)
        try:
            numbers = np.frombuffer(data).reshape(len(cases), request.width or min(max(reply.width, 1), MAX_LENGTH))
            for row, index in reply.rows:
                faults[row] = reply.faults[index]
        except (ValueError, IndexError):
            raise HaltedError(part, "sent the grader something other than its values", cases[[0]]) from None
        self.functions[part] = reply.function
        return numbers.copy(), faults


def at_rho(cases: Cases, rho: Array) -> Cases:
    return replace(cases, rho=rho)


def _includes(cases: Cases, case: Cases, part: Part) -> bool:
    same = (cases.fixed == case.fixed) & ((cases.x == case.x) | (part in ("prior", "k")))
    if part not in ("tau", "h"):
        same &= cases.rho.shape[1] == case.rho.shape[1] and (cases.rho == case.rho).all(axis=1)
    return bool(same.any())


def _plain(quantity: Quantity, values: Array) -> list[float]:
    numbers: list[float] = values.astype(int if quantity.whole else float).tolist()
    return numbers
