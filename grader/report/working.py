"""A counterexample worked step by step, as sentences with LaTeX."""

import re
from collections.abc import Iterator

from grader.model import Model
from grader.report.story import inputs
from grader.results import Check, Number

Step = tuple[str, str]


def steps(check: Check, model: Model) -> Iterator[Step]:
    """A number that the feedback level withholds is absent from the check, and its step goes with it."""
    example, theta = check.counterexample, model.theta.symbol
    if not example:
        return
    yield f"Take {inputs(example, model)}.", ""
    got, expected, terms = example.got, example.expected, example.terms
    updated = "(" + r",\ ".join(map(_number, example.updated)) + ")"
    if check.check == "normalization" and got is not None:
        yield "A density integrates to 1. Yours gives", rf"\int g({theta} \mid \rho)\,d{theta} = {_number(got)}"
        return
    if check.check == "conjugacy" and example.updated:
        yield "Your update gives", rf"\rho' = {updated}"
    if example.theta and got is not None:
        a, b = map(_number, example.theta)
        yours = rf"\frac{{g({a} \mid \rho')}}{{g({b} \mid \rho')}}"
        yield f"Compare your prior g at ρ′ for two values of {theta}.", _chain(yours, terms.get("yours"), got)
        if expected is not None:
            true = rf"\frac{{g({a} \mid \rho)\,f(x \mid {a})/f(x)}}{{g({b} \mid \rho)\,f(x \mid {b})/f(x)}}"
            yield (
                "By Bayes’ rule, the posterior has this ratio instead.",
                _chain(true, terms.get("posterior"), expected),
            )
            return
    if check.check == "marginal" and got is not None:
        if example.updated:
            yield "Your functions move ρ to", rf"\rho + \tau(x) = {updated}"
        formula = r"\frac{k(\rho)\,h(x)}{k(\rho + \tau(x))}" if example.updated else r"f(x)"
        if "k" in terms:
            (before, after), (h,) = map(_number, terms["k"]), map(_number, terms["h"])
            formula += rf" = \frac{{{before} \cdot {h}}}{{{after}}}"
        yield "Your marginal is", f"{formula} = {_number(got)}"
        if expected is not None:
            prior = rf"g({theta} \mid \rho)\,d{theta}"
            true = rf"\frac{{\int f(x \mid {theta})\,{prior}}}{{\int {prior}}}"
            yield "But the likelihood, averaged over your own prior g, is", f"{true} = {_number(expected)}"
            return
    yield check.message or "", ""


def _chain(ratio: str, parts: list[Number] | None, value: float) -> str:
    middle = rf" = \frac{{{_number(parts[0])}}}{{{_number(parts[1])}}}" if parts else ""
    return f"{ratio}{middle} = {_number(value)}"


def _number(value: Number) -> str:
    if value is None:
        return r"\text{not finite}"
    return re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", f"{value + 0.0:.7g}")
