"""The names that are at hand inside one of the student's functions, as symbols and as numbers on a few cases."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from grader.answer.functions import HaltedError
from grader.answer.parts import K, Part
from grader.answer.readings import Argument, Signature
from grader.cases.pool import ordinary, placed
from grader.cases.table import Cases
from grader.instructor.diagnosis.meaning import varied_rows
from grader.instructor.repair.algebra import Expr, applied, log, symbol
from grader.instructor.repair.changes import LOOSEST, Change, Code, Editor, Span
from grader.instructor.repair.rendering import Library, Renderer
from grader.instructor.repair.screening import Screen
from grader.numerics.rows import Array
from grader.syntax.program import bound_names
from grader.syntax.tree import Node, results

_ABSENT = "\0"  # This marks a symbol that the function has no name for.
_CASES = 24
_MAX_LOCALS = 10


@dataclass(frozen=True)
class Scope:
    screen: Screen
    part: Part
    editor: Editor
    function: Node
    result: Node | None  # This is the expression to replace. Without one, the whole body is replaced.
    names: dict[tuple[str, int | None], tuple[str, Argument]]  # Each role and index has its parameter.

    @classmethod
    def of(cls, screen: Screen, part: Part, whole_body: bool) -> "Scope | None":
        found, answer = screen.text.function(part), screen.check.answer
        definition = answer.definition(part)
        if not found or not definition:
            return None
        editor, length = Editor(found[0]), len(screen.symptoms.evidence.layout)
        returned, body = results(found[1], editor.language.implicit_return), found[1].children[-1]
        is_bare = body.kind != "block" or len([each for each in body.children if each.kind != "string"]) == 1
        if (whole_body and is_bare and returned) or not (whole_body or returned):
            return None
        called = answer.functions.get(part.name)
        reading = called.reading if called else Signature(definition, part, answer.model, length).documented() or ()
        passed = [argument for argument in reading if argument.passed]
        names = {
            (a.role, a.index): (a.keyword or each.name, a)
            for a, each in zip(passed, definition.parameters, strict=False)
        }
        return cls(screen, part, editor, found[1], None if whole_body else returned[-1], names)

    @cached_property
    def cases(self) -> Cases:
        check, samples = self.screen.check, "data" in self.part.arguments
        layout, model = self.screen.symptoms.evidence.layout, check.answer.model
        cases = placed(ordinary(model, _CASES, len(layout), samples), layout, model, check.convention)
        if check.has_prior and len(rows := varied_rows(check)):
            return cases.at(np.resize(check.usable.cases.rho[rows], cases.rho.shape))
        return cases

    @property
    def is_log(self) -> bool:
        return self.screen.check.answer.name(self.part).endswith(f"log_{self.part.name}")

    @cached_property
    def rho(self) -> list[Expr]:
        """The components of ρ, by any local names that they have been given."""
        plain = self._components("rho", self.cases.rho.shape[1], always_vector=True)
        same = [
            [name for name, values in self._locals.items() if np.array_equal(values.round(9), column.round(9))]
            for column in self.cases.rho.T
        ]
        return [names[0] if names else each for names, each in zip(same, plain, strict=True)]

    @cached_property
    def known(self) -> list[Expr]:
        return [symbol(self._name("fixed", j)) for j in range(self.cases.fixed.shape[1])]

    @property
    def fixed(self) -> Any:
        return _bare(self.known) if self.known else Expr()

    @property
    def x(self) -> Any:
        return _bare(self._components("x", self.cases.x.shape[1]))

    @property
    def theta(self) -> Any:
        return _bare(self._components("theta", self.screen.check.answer.model.theta.size))

    @property
    def level(self) -> Expr:
        return symbol(self._name("level"))

    @property
    def data(self) -> Expr:
        return symbol(self._name("data"))

    @property
    def observation(self) -> Any:
        """One of the data, inside a sum over them."""
        data, count = self._name("data"), self.cases.x.shape[1]
        if self.editor.language.name == "r":
            return symbol(data) if count == 1 else [symbol(f"{data}[, {j + 1}]") for j in range(count)]
        return symbol("obs") if count == 1 else [symbol(f"obs[{j}]") for j in range(count)]

    @property
    def sample_size(self) -> Expr:
        in_r = "length" if self.cases.x.shape[1] == 1 else "nrow"
        return symbol(f"{in_r if self.editor.language.name == 'r' else 'len'}({self._name('data')})")

    def total(self, summand: Expr) -> Expr:
        """The sum over the data. What is free of the observation is taken outside."""
        inside = {name for each in np.ravel([self.observation]) for name in each.names()}
        total, count = Expr(), self.sample_size
        for product, weight in summand.terms:
            varying = Expr(((tuple(each for each in product if Expr((((each,), 1.0),)).names() & inside), 1.0),))
            summed = count if varying.constant is not None else applied("total", varying, symbol("obs"), self.data)
            total += Expr(((product, weight),)) / varying * summed
        return total

    @cached_property
    def variables(self) -> dict[Expr, Array]:
        """What a formula may be written in, with the student's own local names first."""
        given = dict(zip([*self.rho, *self.known], [*self.cases.rho.T, *self.cases.fixed.T], strict=True))
        return self._locals | given

    @property
    def log_k(self) -> Expr | None:
        return self.own_log(K)

    def own_call(self, part: Part, **given: str) -> str | None:
        """A call of the student's own function for that part, if they have one that this function can call.

        It passes on this function's own arguments, but for those that are given by their role.
        """
        answer = self.screen.check.answer
        definition = answer.definition(part) if part.name in answer.parts else None
        reading = definition and Signature(definition, part, answer.model, self.cases.rho.shape[1]).documented()
        if not definition or not reading or self.screen.check.answer.calls(part, self.part):
            return None
        arguments = (given.get(each.role) or self._name(each.role, each.index) for each in reading)
        return f"{definition.name}({', '.join(arguments)})"

    def own_log(self, part: Part, **given: str) -> Expr | None:
        if not (call := self.own_call(part, **given)):
            return None
        return symbol(call) if "log_" in self.screen.check.answer.name(part) else log(symbol(call))

    def renderer(self) -> Renderer:
        return Renderer(self.editor, self._library)

    def vector(self, items: Sequence[Code]) -> Code:
        listed = ", ".join(item.text for item in items)
        return Code(self.editor.language.vector.format(listed))

    def where(self, value: Code, test: str) -> Code:
        """The value where the test holds, and a density of 0 elsewhere."""
        language = self.editor.language
        other = language.minus_infinity if self.is_log else "0.0"
        return Code(language.where.format(value=value.text, test=test, other=other), LOOSEST)

    def vectors(self, length: int) -> Iterator[list[Node]]:
        """The items of each vector of that length which the function writes out."""
        for node in self.function.walk() if self.result else ():
            items = (
                node.children
                if node.kind == "tuple"
                else node.arguments
                if node is self.result and node.kind == "call"
                else []
            )
            is_target = node.parent is not None and node.parent.kind == "assign" and node.parent.children[0] is node
            if len(items) == length and not is_target:
                items = [item.children[0] if item.kind == "keyword" else item for item in items]
                yield [self._assigned(item) for item in items]
                yield items

    def returning(self, code: Code, render: Renderer) -> Iterator[Change]:
        if self.result:
            yield from self.change([Span(self.result.start, self.result.end, code.text)], render)
            return
        body = [each for each in self.function.children[-1].children if each.kind != "string"]
        keyword = "" if self.editor.language.implicit_return else "return "
        yield from self.change([Span(body[0].start, body[-1].end, keyword + code.text)], render)

    def with_h_replaced(self, code: Code, render: Renderer) -> Iterator[Change]:
        """Puts the code in place of each whole stretch that is worked out from x and the fixed values alone."""
        body = self.function.children[-1]
        data = {name for (role, _), (name, _) in self.names.items() if role in ("x", "fixed")}
        others = {*self.function.names, *bound_names(body)} - data

        def stretches(node: Node) -> Iterator[Node]:
            names = {each.text for each in node.walk() if each.kind == "name"}
            if node.kind in ("binary", "call") and names & data and not names & others:
                yield node
            else:
                yield from (found for child in node.children for found in stretches(child))

        for node in stretches(body) if self.result else ():
            yield from self.change([self.editor.span(node, code)], render)

    def change(self, spans: Sequence[Span], render: Renderer) -> Iterator[Change]:
        if not any(_ABSENT in span.text for span in spans):
            yield self.editor.change(*spans, imports=list(render.imports))

    def _assigned(self, item: Node) -> Node:
        """The expression that a name was given, if it was given one just once."""
        values = [
            node.children[1]
            for node in self.function.walk()
            if node.kind == "assign" and not node.text and node.children[0].text == item.text
        ]
        return values[0] if item.kind == "name" and len(values) == 1 else item

    @cached_property
    def _library(self) -> Library:
        return Library(self.screen.text.program, self.editor)

    def _name(self, role: str, index: int | None = None) -> str:
        name = self.names.get((role, index), (_ABSENT + role + str(index),))[0]
        is_rebound = self.result is not None and role != "data" and name in bound_names(self.function.children[-1])
        return _ABSENT + name if is_rebound else name

    def _components(self, role: str, count: int, always_vector: bool = False) -> list[Expr]:
        if (role, 0) in self.names:
            return [symbol(self._name(role, j)) for j in range(count)]
        name, first = self._name(role), self.editor.language.first_index
        if (role, None) in self.names and (argument := self.names[role, None][1]).keys:
            joint = "$" if first else "."
            return [symbol(f"{name}{joint}{key}" if argument.dotted else f'{name}["{key}"]') for key in argument.keys]
        return [symbol(f"{name}[{j + first}]") for j in range(count)] if count > 1 or always_vector else [symbol(name)]

    @cached_property
    def _locals(self) -> dict[Expr, Array]:
        """Each local name's value at the result, which is read by having the function return it instead."""
        body, result, cases = self.function.children[-1], self.result, self.cases
        if not result or body.kind != "block":
            return {}
        names = [name for each in body.children if each.end <= result.start for name in sorted(bound_names(each))]
        names = list(dict.fromkeys(names))[:_MAX_LOCALS]
        model = self.screen.check.answer.model
        width = {"rho": cases.rho.shape[1], "theta": model.theta.size, "pair": 2}.get(self.part.returns, 1)
        probes = [
            self.editor.change(
                Span(result.start, result.end, name if width == 1 else self.vector([Code(name)] * width).text)
            )
            for name in names
        ]
        if not probes:
            return {}
        rows = np.tile(np.arange(len(cases)), len(names))
        theta = (
            model.theta.theta(model.theta.landmarks[:, :1]).repeat(len(rows), axis=0)
            if "theta" in self.part.arguments
            else None
        )
        try:
            values = self.screen.evidence(probes).answer.evaluate(
                self.part, cases[rows].replace(variant=np.arange(len(names)).repeat(len(cases))), theta
            )
        except HaltedError:
            return {}
        table = (values.plain if self.part.is_number and not self.is_log else values.numbers).reshape(
            len(names), len(cases), -1
        )[..., 0]
        return {
            symbol(name): row
            for name, row in zip(names, table, strict=True)
            if np.isfinite(row).all() and np.ptp(row) > 0
        }


def _bare(components: list[Expr]) -> Any:
    return components[0] if len(components) == 1 else components
