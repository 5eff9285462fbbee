"""Makes up answers from a family's closed forms: right ones under other meanings of ρ, and subtly wrong ones."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from grader.assignment import CheckName
from grader.model import Array, Convention, Model
from reference import Family

Parts: TypeAlias = dict[str, Any]  # an answer's functions and declarations, without the family's prefix
SLIGHT = 1e-4  # the size of a slight fault: a hundred times the default tolerance


class Variant(NamedTuple):
    name: str
    parts: Parts
    fails: set[CheckName]  # none, for a model answer


@dataclass(frozen=True)
class Affine:
    """The answer's ρ is shift + scale·ρ*[order], where ρ* is the handout's."""

    order: Array
    scale: Array | float = 1.0
    shift: Array | float = 0.0

    def parts(self, family: Family, declared: bool = True) -> Parts:
        back = np.argsort(self.order)

        def natural(rho: Array) -> Array:
            return np.asarray((rho - self.shift) / self.scale)[back]

        def tau(x: float, fixed: float | None = None) -> Array:
            return np.asarray(self.scale * family.tau(x, fixed)[self.order])

        ends = np.sort(self.shift + self.scale * np.transpose(family.domain)[:, self.order], axis=0)
        return {
            "log_prior": lambda theta, rho, fixed=None: family.log_prior(theta, natural(rho), fixed),
            "log_k": lambda rho, fixed=None: family.log_k(natural(rho), fixed),
            "log_h": lambda x, fixed=None: family.log_h(x, fixed),
            "tau": tau,
            "update": lambda rho, x, fixed=None: rho + tau(x, fixed),
        } | ({"DOMAIN": ends.T.tolist(), "CONVENTION": family.convention or None} if declared else {})


def namespace(model: Model, parts: Parts) -> Parts:
    return {f"{model.name.upper() if name.isupper() else model.name}_{name}": value for name, value in parts.items()}


def model_answers(family: Family) -> Iterator[Variant]:
    same = np.arange(len(family.domain))
    low = np.nan_to_num(np.transpose(family.domain)[0], neginf=0)
    yield Variant("the handout's ρ", Affine(same).parts(family), set())
    yield Variant("shifted, with nothing declared", Affine(same, shift=-low).parts(family, declared=False), set())
    yield Variant("reversed and doubled", Affine(same[::-1], scale=2).parts(family), set())
    yield Variant("negated", Affine(same, scale=-1).parts(family), set())
    yield Variant("not additive, with its own marginal", _reciprocal(family), set())


def faulty_variants(family: Family, model: Model, convention: Convention) -> Iterator[Variant]:
    right = Affine(np.arange(len(family.domain))).parts(family)

    def spoilt(part: str, change: Callable[..., Any], parts: Parts = right) -> Parts:
        """`change` takes the right value, and then the function's own arguments."""
        return parts | {part: lambda a, b=None, c=None: change(parts[part](*_given(a, b, c)), *_given(a, b, c))}

    def least(x: float, fixed: float | None = None) -> bool:
        return bool(x == (convention.support(np.array(fixed))[0] if convention.support else model.x.low))

    long_tau = spoilt("tau", lambda tau, *_: 2 * tau)
    long_tau["update"] = lambda rho, x, fixed=None: rho + long_tau["tau"](x, fixed)
    wide = [(low - 1, high + 1) for low, high in family.domain]
    yield Variant("the prior slightly too large", spoilt("log_prior", lambda log, *_: log + SLIGHT), {"normalization"})
    yield Variant("h slightly too large", spoilt("log_h", lambda log, *_: log + SLIGHT), {"marginal"})
    yield Variant(
        "the update slightly too long", spoilt("update", lambda new, rho, *_: new + SLIGHT * (new - rho)), {"conjugacy"}
    )
    yield Variant("k for 1/k", spoilt("log_k", lambda log, *_: -log), {"marginal"})
    yield Variant("τ doubled", long_tau, {"conjugacy", "marginal"})
    yield Variant(
        "no update at the least x",
        spoilt("update", lambda new, rho, *data: rho if least(*data) else new),
        {"conjugacy"},
    )
    yield Variant("h wrong at the least x", spoilt("log_h", lambda log, *data: log + least(*data)), {"marginal"})
    if np.isfinite(family.domain).any():
        yield Variant("too wide a domain", right | {"DOMAIN": wide}, {"normalization"})


def _given(*arguments: Any) -> list[Any]:
    return [argument for argument in arguments if argument is not None]


def _reciprocal(family: Family) -> Parts:
    """Each component with one bound, below, is given as one over its distance from it, as a scale is for a rate."""
    low, high = np.transpose(family.domain)
    turned = np.isfinite(low) & np.isinf(high)

    def natural(rho: Array) -> Array:
        return np.where(turned, low + 1 / rho, rho)

    def update(rho: Array, x: float, fixed: float | None = None) -> Array:
        moved = family.update(natural(rho), x, fixed)
        return np.where(turned, 1 / (moved - low), moved)

    return {
        "prior": lambda theta, rho, fixed=None: family.prior(theta, natural(rho), fixed),
        "marginal": lambda x, rho, fixed=None: family.marginal(x, natural(rho), fixed),
        "update": update,
    }
