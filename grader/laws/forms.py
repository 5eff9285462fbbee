"""A law with free names, such as `gamma(a, scale=1 / b)`: its law at some values, and its values for some law."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import islice, product
from typing import Any

import numpy as np

from grader.laws.expression import expression
from grader.laws.inference import Density
from grader.laws.law import Law, LawError
from grader.numerics.rows import Array
from grader.runtime.wire import LEVELS

_FITS = 1e-4
_STARTS = (1.5, 0.4, 12.0)
_SCALE = 1e-3  # The search steps evenly in the log of a value above this size, and can pass through 0 below it.


class Form:
    def __init__(self, text: str, case: object = None) -> None:
        self.expression, self.case = expression(text), case
        self.names = self.expression.free_names

    def law(self, values: Sequence[Any] | Array) -> Law:
        found = self.expression.value(dict(zip(self.names, values, strict=True)), self.case)
        if not isinstance(found, Law):
            raise LawError("it is not a law, such as beta(a, b)")
        return found

    def density(self, values: Sequence[Any] | Array = (), others: dict[str, Any] | None = None) -> Law | Density:
        """The same, where the text may also be a density in `theta`."""
        given = (others or {}) | dict(zip(self.names, values, strict=False))

        def log(theta: Array) -> Array:
            point = theta[..., 0] if theta.shape[-1] == 1 else np.moveaxis(theta, -1, 0)
            return np.asarray(np.log(self.expression.value(given | {"theta": point}, self.case) + 0.0 * theta[..., 0]))

        if "theta" not in self.expression.names:
            found = self.expression.value(given, self.case)
            if isinstance(found, Law):
                return found
        return Density(log)

    def is_valid(self, values: Sequence[float] | Array) -> bool:
        with suppress(LawError):
            law = self.law(values)
            return law.size > 1 or not np.isnan(law.support()).any()
        return False

    def values_for(self, law: Law, start: Array | None = None) -> Array:
        """The values at which the form is that law."""
        if law.size == 1 and not law.is_discrete:
            return self.values_with(law.ppf(np.array(LEVELS)), start)
        points = law.typical() if law.size > 1 else np.unique(np.append(law.typical(), law.median() + np.arange(3)))
        points = points[..., np.isfinite(law.logpdf(points))]
        logs = law.logpdf(points)
        return self._solved(lambda own: own.logpdf(points) - logs, [float(np.mean(points))], start)

    def values_like(self, log_density: Callable[[Array], Array], written: Array) -> Array:
        """The values at which the form has that density. They are the very ones `written`, if those will do."""
        points = self.law(written).typical()
        logs = log_density(points)
        if np.allclose(self.law(written).logpdf(points), logs):
            return written
        return self._solved(lambda own: own.logpdf(points) - logs, written.tolist(), None)

    def values_with(self, quantiles: Array, start: Array | None = None) -> Array:
        middle, gaps = quantiles[0], quantiles[1:] - quantiles[0]

        def misfit(own: Law) -> Array:
            found = own.ppf(np.array(LEVELS))
            return np.append(np.arcsinh((found[0] - middle) / gaps[-1]), np.log((found[1:] - found[0]) / gaps))

        return self._solved(misfit, [middle, gaps[1]], start)

    @np.errstate(all="ignore")
    def _solved(self, misfit: Callable[[Law], Array], sizes: Sequence[float], start: Array | None) -> Array:
        from scipy.optimize import least_squares

        count = len(misfit(_Nowhere()))

        def residuals(steps: Array) -> Array:
            with suppress(LawError):
                return np.nan_to_num(misfit(self.law(_SCALE * np.sinh(steps))), nan=1e6, posinf=1e6, neginf=-1e6)
            return np.full(count, 1e6)

        def starts() -> Iterator[Array]:
            if start is not None:
                yield np.arcsinh(start / _SCALE)
            every = np.array([*islice(product([*_STARTS, *sizes], repeat=len(self.names)), 700)])
            yield from sorted(np.arcsinh(every / _SCALE), key=lambda steps: np.sum(residuals(steps) ** 2))[:6]

        for steps in filter(lambda steps: np.isfinite(steps).all(), starts()):
            found = least_squares(residuals, steps, method="lm" if count >= len(steps) else "trf", xtol=1e-10)
            if np.abs(found.fun).max() < _FITS:
                return np.asarray(_SCALE * np.sinh(found.x))
        raise LawError(f"no values of {', '.join(self.names)} make {self.expression.text} that law")


class _Nowhere(Law):
    """This shows how many residuals there are, for when a form gives no law."""

    def logpdf(self, x: Any) -> Any:
        return 0.0

    def ppf(self, q: Any) -> Any:
        return np.zeros(len(q))
