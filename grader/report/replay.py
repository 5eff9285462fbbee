"""A few lines of Python that show a failure, when run after the student's own code."""

from grader.model import Model
from grader.results import Check, Counterexample, FamilyResult, Part


class Replay:
    def __init__(self, model: Model, family: FamilyResult) -> None:
        self.model, self.functions = model, family.functions

    def of(self, check: Check) -> str | None:
        example, fixed = check.counterexample, self.model.fixed
        if not example:
            return None
        lines = ["import numpy as np", f"rho = np.array({example.rho})"]
        if fixed:
            lines.append(f"{fixed.name} = {example.fixed}")
        if check.check == "normalization" or not example.x:
            *steps, shown = self._integral()
        elif check.check == "conjugacy":
            *steps, shown = self._ratio(example)
        else:
            *steps, shown = self._marginal(example, own=check.blame == "marginal")
        should = "" if example.expected is None else f"  # should be {example.expected:.7g}"
        return "\n".join([*lines, *steps, f"print({shown}){should}"])

    def _integral(self) -> list[str]:
        theta = self.model.theta
        ends = f"{theta.low:g}, {theta.high:g}".replace("inf", "np.inf")
        density = self._call("prior", theta.name, "rho.copy()")
        return ["from scipy.integrate import quad", f"quad(lambda {theta.name}: {density}, {ends})[0]"]

    def _ratio(self, example: Counterexample) -> list[str]:
        update = f"rho = np.array({self._call('update', 'rho', 'x')}, float).ravel()"
        ratio = " / ".join(self._call("prior", repr(theta), "rho.copy()") for theta in example.theta)
        steps = [f"for x in {example.x}:", f"    {update}"] if len(example.x) > 1 else [f"x = {example.x[0]}", update]
        return [*steps, ratio or "rho"]

    def _marginal(self, example: Counterexample, own: bool) -> list[str]:
        observe = f"x = {example.x[0]}"
        if own or ("marginal" in self.functions and "k" not in self.functions):
            return [observe, self._call("marginal", "x", "rho")]
        if "marginal" in self.functions and "tau" not in self.functions:
            moved = f"np.array({self._call('update', 'rho.copy()', 'x')}, float)"
        else:
            moved = f"rho + np.ravel({self._call('tau', 'x')})"
        formula = f"{self._call('k', 'rho')} * {self._call('h', 'x')} / {self._call('k', 'moved')}"
        return [observe, f"moved = {moved}", formula]

    def _call(self, part: Part, *arguments: str) -> str:
        function = self.functions.get(part)
        if self.model.fixed and (not function or function.takes_fixed):
            arguments += (self.model.fixed.name,)
        name = function.name if function else f"{self.model.name}_{part}"
        call = f"{name}({', '.join(arguments)})"
        return f"np.exp({call})" if function and function.log else call
