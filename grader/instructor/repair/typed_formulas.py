"""Changes to a typed formula, in the notation that the student used."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from grader.answer.functions import Answer, Patch
from grader.answer.parts import PRIOR, Part
from grader.engine.mistakes.roots import Nature, Root
from grader.engine.mistakes.tracing import Tracing
from grader.formulas import printing
from grader.formulas.evaluation import logged, plain
from grader.formulas.family import Family, Unreadable
from grader.formulas.reading import unbraced_exponents
from grader.formulas.session import SPACE, WithFormulas, arguments_of
from grader.formulas.terms import Term
from grader.instructor.diagnosis.errors import log_ratio
from grader.instructor.diagnosis.formulas import linear
from grader.instructor.diagnosis.words import Words
from grader.instructor.oracle import ClosedForms
from grader.instructor.repair.algebra import Atom, Expr, symbol
from grader.instructor.repair.changes import ATOM, POWER, PRODUCT, SUM, Change, Code, Editor, Span
from grader.instructor.repair.rendering import Library, Renderer
from grader.instructor.repair.scope import Scope
from grader.instructor.repair.screening import Screen, Tries
from grader.instructor.repair.symptoms import Symptom, Symptoms
from grader.instructor.repair.synthesis import Writer
from grader.numerics.rows import Array
from grader.questions.interval import CREDIBLE_INTERVAL
from grader.syntax.program import Piece, Statement
from grader.syntax.tree import Node

_IN_LATEX = {"gamma": r"\Gamma({})", "choose": r"\binom{{{}}}{{{}}}", "sqrt": r"\sqrt{{{}}}", "log": r"\ln({})"}
_IN_LATEX |= {"exp": r"\exp({})", "max": r"\max({})", "sum": r"\sum_i ({})", "lgamma": r"\ln\Gamma({})"}
_STEPS = 12
_BRACES = Words(
    "an exponent lacks its braces", "An exponent in {name} lacks its braces, so only its first symbol is raised."
)


def is_typed(tracing: Tracing, root: Root) -> bool:
    answer = tracing.check.answer
    definition = answer.definition(answer.parts[root.part]) if root.part in answer.parts else None
    return bool(definition and definition.space == SPACE)


def proposals(tracing: Tracing, root: Root, tries: Tries) -> Iterator[Change]:
    """Braces come first, then one term put right or a fraction turned over, and last a new formula."""
    check = tracing.check
    if not tracing.standard or root.nature not in (Nature.SHAPE, Nature.CONSTANT, Nature.VALUE):
        return
    if not check.evidence:
        check = replace(check, evidence=tracing.standard.evidence, obstacle="few")
    screen, part = _Screen(Symptoms(check), tries), check.answer.parts[root.part]
    scope = _Scope.of_formula(screen, part)
    present = screen.symptoms.present if check.has_prior else []
    target = next(
        iter([each for each in present if each.part is part and root.nature is not Nature.SHAPE] or present), None
    )
    for changes in (
        scope.braced(),
        scope.with_one_term_changed(tracing, root),
        scope.turned_over(),
        _rewritten(screen, part, scope),
    ):
        found = screen.survivors(list(changes), target, of_prior=part is PRIOR or not check.has_prior)
        yield from (change for _, change in sorted(found, key=lambda pair: pair[0])[:2])


def marked(tracing: Tracing, root: Root, change: Change) -> str:
    """The formula in LaTeX, with the terms that the change replaces marked."""
    family, terms = _formulas(tracing.check.answer)
    root_term, start = terms[root.part], family.slots[root.part].start
    if not isinstance(root_term, Term):
        return ""
    wrong = set()
    for span in change.spans:
        around = [each for each in root_term.walk() if each.start < span.end - start and span.start - start < each.end]
        within = [each for each in around if span.start - start <= each.start and each.end <= span.end - start]
        wrong |= {each for each in within if not any(each in other.parts for other in within)} or set(around[-1:])
    return printing.latex(root_term, wrong)


def _formulas(answer: Answer) -> tuple[Family, dict[str, Term | Unreadable]]:
    assert isinstance(answer.session, WithFormulas)
    family, reading = answer.session.family(answer.version, answer.model.name)
    return family, family.readings[reading]


def _rewritten(screen: Screen, part: Part, scope: "_Scope") -> Iterator[Change]:
    oracle = screen.symptoms.evidence.bayes.closed_forms
    if isinstance(oracle, ClosedForms) and part is not CREDIBLE_INTERVAL:
        with suppress(
            LookupError, TypeError, ValueError, ArithmeticError
        ):  # An oracle's formula may not run on symbols.
            yield from Writer(screen, part, oracle, scope).changes()


class _Screen(Screen):
    """A change is tried as the whole of its document, and may bear on any symptom."""

    def _patch(self, change: Change) -> Patch:
        names = [source.name for source in self.text.sources]
        index = names.index(change.statement.source.name)
        return [(index, change.applied(self.text.sources)[index].text)]

    def _uses(self, symptom: Symptom, statements: set[Statement]) -> bool:
        return True


class _Editor(Editor):
    def __init__(self, piece: Piece, is_latex: bool) -> None:
        super().__init__(piece)
        self.is_latex = is_latex

    def code(self, node: Node) -> Code:
        return Code(self.text[node.start : node.end], SUM if node.text in ("sum", "either") else PRODUCT)

    def binary(self, left: Code, operator: str, right: Code) -> Code:
        if not self.is_latex or operator in "+-":
            return super().binary(left, operator, right)
        if operator == "**":
            return Code(f"{left.within(ATOM)}^{{{right.text}}}", POWER)
        if operator == "/":
            return Code(rf"\frac{{{left.text}}}{{{right.text}}}", PRODUCT)
        joint = r" \cdot " if right.text[0].isdigit() or "/" in left.text else r"\,"
        return Code(f"{left.within(PRODUCT)}{joint}{right.within(PRODUCT)}", PRODUCT)

    def span(self, node: Node, new: Code) -> Span:
        return Span(node.start, node.end, new.text)


class _Renderer(Renderer):
    editor: _Editor

    def call(self, function: str, *arguments: str) -> Code:
        if self.editor.is_latex and function in _IN_LATEX:
            return Code(_IN_LATEX[function].format(*(arguments if function == "choose" else [", ".join(arguments)])))
        return Code(f"{'Gamma' if function == 'gamma' else function}({', '.join(arguments)})")

    def _name(self, function: str) -> str:
        return "\\" * self.editor.is_latex + function

    def _atom(self, atom: Atom) -> Code:
        return self.call("sum", self(atom.arguments[0]).text) if atom.function == "total" else super()._atom(atom)


@dataclass(frozen=True)
class _Scope(Scope):
    editor: _Editor
    family: Family
    term: Term
    start: int  # The formula's text begins at this offset in its document.

    @classmethod
    def of_formula(cls, screen: Screen, part: Part) -> "_Scope":
        family, terms = _formulas(screen.check.answer)
        slot, term = family.slots[part.name], terms[part.name]
        assert isinstance(term, Term)
        source = next(each for each in screen.text.sources if each.name == slot.source.name)
        answer = (
            term.parts[0]
            if term.kind == "product" and term.parts[-1].kind == "relation" and not term.parts[-1].is_bracketed
            else term
        )
        node = Node("other", slot.start + answer.start, slot.start + answer.end, answer.kind)
        is_latex = slot.is_marked_up and source.text[slot.start - 1] != "`"
        return cls(
            screen,
            part,
            _Editor(Piece(Statement(source, node), node), is_latex),
            node,
            node,
            {},
            family,
            term,
            slot.start,
        )

    def braced(self) -> Iterator[Change]:
        opening, closing = "{}" if self.editor.is_latex else "()"
        found = unbraced_exponents(self.family.slots[self.part.name].text)
        spans = [
            Span(self.start + each.start(1), self.start + each.end(1), opening + each[1] + closing) for each in found
        ]
        for chosen in [spans, *([span] for span in spans)] if spans else ():
            yield self.editor.change(*chosen, words=_BRACES)

    def with_one_term_changed(self, tracing: Tracing, root: Root) -> Iterator[Change]:
        """For each exponent and argument, what would have to be added to it, if that is a simple sum of symbols."""
        if not self.part.is_number or root.nature is Nature.SHAPE:
            return
        cases, space = self.cases, self.family.model.theta
        theta = space.theta(space.landmarks[:, 4:5]).repeat(len(cases), axis=0)
        arrays = [theta if role == "theta" else getattr(cases, role) for role in self.part.arguments]
        given, made = arguments_of(self.part, [*arrays, *cases.fixed.T], cases.size.tolist())
        scope = self.family.scope(self.part, _formulas(self.screen.check.answer)[1], given, made)
        wanted = logged(scope.number(self.term)).log - log_ratio(tracing, root, cases)[:, None, None]
        names = [
            name
            for name in (*self._rho_names, *self.family.symbols.fixed, *self.family.symbols.x)
            if name in scope.symbols
        ]
        columns = [np.ones(len(cases)), *(scope.symbols[name].ravel() for name in names)]
        symbols = [Expr.of(1), *map(self._symbol, names)]
        in_sums = {
            inner for each in self.term.walk() if each.kind in ("over", "series", "defined") for inner in each.walk()
        }

        def misfit(term: Term, shift: Array) -> Array:
            return np.asarray(logged(replace(scope, shifts={term: shift}, _known={}).number(self.term)).log - wanted)

        for term in [part for each in self.term.walk() if each.kind in ("power", "call") for part in each.parts]:
            if term.start == term.end or not term.symbols <= set(names) or term in in_sums:
                continue
            new = (plain(scope.value(term)) + _root(partial(misfit, term))).ravel()
            known = np.isfinite(new)
            weights = linear(new[known], [column[known] for column in columns]) if known.mean() > 0.7 else None
            if weights and all(2 * weight % 1 == 0 for weight in weights.values()):
                code = self.renderer()(sum((weight * symbols[index] for index, weight in weights.items()), Expr()))
                yield self.editor.change(self._in_place_of(term, code))

    def turned_over(self) -> Iterator[Change]:
        for product in [each for each in self.term.walk() if each.kind == "product" and self.part.is_number]:
            for place in [place for place, mark in enumerate(product.marks) if place and mark == "/"]:
                above, below = map(self._node, product.parts[place - 1 : place + 1])
                if above.start < above.end <= below.start:
                    pairs = (above, below), (below, above)
                    yield self.editor.change(*(self.editor.span(old, self.editor.code(new)) for old, new in pairs))

    def with_h_replaced(self, code: Code, render: Renderer) -> Iterator[Change]:
        data = {*self.family.symbols.x, *self.family.symbols.fixed}
        free = [each for each in self.term.walk() if each.kind in ("call", "product") and each.symbols <= data]
        for term in free:
            if term.symbols and not any(term in other.parts for other in free):
                yield from self.change([self.editor.span(self._node(term), code)], render)

    def _node(self, term: Term) -> Node:
        return Node("other", self.start + term.start, self.start + term.end)

    def _in_place_of(self, term: Term, code: Code) -> Span:
        start, end, text = self.start + term.start, self.start + term.end, self.editor.text
        if term.is_bracketed and text[start] in "{([" and text[end - 1] in "})]":
            return Span(start + 1, end - 1, code.text)
        if text[:start].rstrip()[-1] in ",(" and text[end:].lstrip()[:1] in (",", ")"):
            return Span(start, end, code.text)
        return Span(
            start, end, f"{{{code.text}}}" if self.editor.is_latex and text[start - 1] == "^" else code.within(ATOM)
        )

    def _symbol(self, name: str) -> Expr:
        return symbol(printing.latex_symbol(name) if self.editor.is_latex else name)

    @property
    def _rho_names(self) -> list[str]:
        return [each.name for each in self.family.symbols.parameters] or [
            f"rho_{j + 1}" for j in range(self.cases.rho.shape[1])
        ]

    @cached_property
    def rho(self) -> list[Expr]:
        squared = {each.name for each in self.family.symbols.parameters if each.is_squared}
        return [self._symbol(name) ** (2 if name in squared else 1) for name in self._rho_names]

    @cached_property
    def known(self) -> list[Expr]:
        return [*map(self._symbol, self.family.symbols.fixed)]

    @property
    def is_log(self) -> bool:
        return False

    @property
    def data(self) -> Expr:
        return self._symbol(f"{self.family.symbols.x[0]}_i")

    @property
    def observation(self) -> object:
        each = [self._symbol(f"{name}_i") for name in self.family.symbols.x]
        return each[0] if len(each) == 1 else each

    @property
    def sample_size(self) -> Expr:
        return self._symbol(self.family.symbols.size)

    def own_call(self, part: Part, **given: str) -> str | None:
        return None

    def renderer(self) -> Renderer:
        return _Renderer(self.editor, Library(self.screen.text.program, self.editor))

    def vectors(self, length: int) -> Iterator[list[Node]]:
        if self.term.kind in ("tuple", "law") and len(self.term.parts) == length:
            yield [*map(self._node, self.term.parts)]

    def _components(self, role: str, count: int, always_vector: bool = False) -> list[Expr]:
        return [*map(self._symbol, self.family.symbols.theta if role == "theta" else self.family.symbols.x)]

    @cached_property
    def _locals(self) -> dict[Expr, Array]:
        return {}


def _root(misfit: Callable[[Array], Array]) -> Array:
    """The secant method, from 0. It gives NaN where it does not settle, or where any number would do."""
    before, now = np.zeros((1, 1, 1)), np.full((1, 1, 1), 0.5)
    at_before = misfit(before)
    has_effect = ~(np.abs(misfit(now) - at_before) < 1e-10)
    for _ in range(_STEPS):
        at_now = misfit(now)
        if not (np.abs(at_now) > 1e-10).any():
            break
        step = np.where(np.abs(at_now) > 1e-10, at_now * (now - before) / (at_now - at_before), 0)
        before, at_before, now = now, at_now, now - step
    return np.where(has_effect & (np.abs(at_now) < 1e-7), now, np.nan)
