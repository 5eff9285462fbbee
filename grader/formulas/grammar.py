"""The one grammar for LaTeX and for plain text, and the terms that its rules build."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise
from typing import Any

from grader.formulas.named_laws import R_FUNCTIONS
from grader.formulas.names import Word
from grader.formulas.notations import EITHER_WAY_UP
from grader.formulas.products import Item, product_of
from grader.formulas.quantiles import ANY_READING, EITHER_TAIL
from grader.formulas.terms import Term, UnreadableError, around, constant
from grader.formulas.tokens import Token
from grader.formulas.vocabulary import Vocabulary
from grader.formulas.words import words_of
from grader.text import listing

_GRAMMAR = """
?start: relation
?relation: sum | sum (RELATION sum)+                 -> relation
         | sum EXTREME sum                           -> extreme
         | sum PLUS_MINUS sum                        -> interval
sum: SIGN? product (SIGN product)*
product: factor (link? factor)*
link: (TIMES | DIVIDE) SIGN?
?factor: power | PREFIX | SERIES group group         -> series
?power: atom
      | power POSTFIX                                -> postfix
      | power CARET SIGN? atom                       -> power
      | power RISING group                           -> rising
?atom: group
     | NUMBER                                        -> number
     | CONSTANT                                      -> named_number
     | (SYMBOL | DOTS)                               -> symbol
     | FRACTION atom atom                            -> fraction
     | FUNCTION (CARET SIGN? atom)? group            -> call
     | LAW OPEN (sum BAR)? argument (COMMA argument)* CLOSE -> law
     | OWN group                                     -> own
     | R_FUNCTION OPEN argument (COMMA argument)* CLOSE -> r_function
     | CASES relation (COMMA relation)* CLOSE        -> cases
argument: KEYWORD? relation
group: OPEN relation ((COMMA | BAR) relation)* CLOSE
     | OPEN sum INFIX sum CLOSE                      -> infix
%declare RELATION SIGN TIMES DIVIDE PREFIX POSTFIX CARET NUMBER CONSTANT SYMBOL DOTS FRACTION FUNCTION LAW CASES
%declare KEYWORD OPEN CLOSE COMMA BAR INFIX PLUS_MINUS EXTREME SERIES RISING OWN R_FUNCTION
"""
_CONSTANTS = {"e": math.e, "pi": math.pi, "infty": math.inf}
_OVER = ("sum", "prod", "mean", "max", "min")
_ARGUMENTS = {"beta": 2, "lbeta": 2, "choose": 2, "rising": 2, "pow": 2, EITHER_WAY_UP: 2, "root": 2}
_OF_ANY_NUMBER = ("max", "min", "tuple")


def parsed(tokens: Sequence[Token], vocabulary: Vocabulary) -> Term:
    from lark import Token as Terminal
    from lark import UnexpectedToken

    parser, words = _parser().parse_interactive(""), words_of(tokens, vocabulary)
    if not words:
        raise UnreadableError("there is nothing to read", tokens[0].start if tokens else 0)
    word = words[0]
    try:
        for word in words:
            terminal = Terminal(word.terminal, "")
            terminal.value = word
            parser.feed_token(terminal)
        found: Term = parser.feed_eof()
    except UnexpectedToken as error:
        why = "something is missing after this" if error.token.type == "$END" else "this cannot stand here"
        raise UnreadableError(why, word.start, word.end) from None
    if dots := next((term for term in found.walk() if term.name == "..."), None):
        raise UnreadableError("write this with ∑ or ∏ in place of the dots", dots.start, dots.end)
    return found


@cache
def _parser() -> Any:
    from lark import Lark
    from lark import Token as Terminal

    class Callbacks:
        def __getattr__(self, rule: str) -> Any:
            build = getattr(_Rules, rule)
            return lambda parts: build(*(part.value if isinstance(part, Terminal) else part for part in parts))

    return Lark(_GRAMMAR, parser="lalr", transformer=Callbacks(), maybe_placeholders=False)


def _terms(parts: Sequence[Any]) -> list[Term]:
    return [part for part in parts if isinstance(part, Term)]


def _agree(given: str, name: str) -> bool:
    return given in ("", name)


def _signed(sign: Word, term: Term) -> Term:
    return Term("sum", sign.start, term.end, (term,), marks=(sign.text,))


def _over_the_sample(terms: Sequence[Term], name: str) -> list[Term]:
    """x₁, …, xₙ within a list, a sum or a product becomes one term."""
    place = next((place for place, term in enumerate(terms) if term.name == "..."), 0)
    names = [term.name if term.kind == "symbol" else "" for term in terms]
    first = max((each for each in range(place) if names[each].endswith("_1")), default=None)
    if (
        first is None
        or place + 1 == len(terms)
        or names[place + 1][:-1] != names[first][:-1]
        or names[place + 1][-1:].isdigit()
    ):
        return list(terms)
    each = replace(terms[first], name=f"{names[first][:-1]}i", end=terms[place + 1].end)
    return [*terms[:first], around("over", [each], name), *terms[place + 2 :]]


class _Rules:
    @staticmethod
    def relation(*parts: Any) -> Term:
        sides, signs = _terms(parts), [part.text for part in parts[1::2]]
        if "in" not in signs:
            return around("relation", sides, marks=signs)
        point, interval = sides[0], sides[-1]
        if len(sides) > 2 or interval.kind != "tuple" or len(interval.parts) != 2:
            raise UnreadableError("write this range as an interval, or with < and >", point.start, interval.end)
        low, high = interval.parts
        marks = ["<=" if interval.marks[0] == "[" else "<", "<=" if interval.marks[-1] == "]" else "<"]
        return replace(around("relation", [low, point, high], marks=marks), end=interval.end)

    @staticmethod
    def interval(centre: Term, _: Word, radius: Term) -> Term:
        ends = [around("sum", [centre, replace(radius, is_bracketed=True)], marks=("+", sign)) for sign in "-+"]
        return around("tuple", ends, marks=("(", ")"))

    @staticmethod
    def extreme(first: Term, sign: Word, second: Term) -> Term:
        return around("call", [first, second], sign.text)

    @staticmethod
    def series(operator: Word, first: Term, last: Term) -> Word:
        return replace(operator, terminal="PREFIX", ends=(first, last))

    @staticmethod
    def sum(*parts: Any) -> Term:
        if len(parts) == 1:
            return _terms(parts)[0]
        signs = [part.text for part in parts if isinstance(part, Word)]
        terms, signs = _terms(parts), ["+"] * isinstance(parts[0], Term) + signs
        if set(signs) == {"+"}:
            terms = _over_the_sample(terms, "sum")
        return replace(around("sum", terms, marks=signs[: len(terms)]), start=parts[0].start)

    @staticmethod
    def link(link: Word, sign: Word | None = None) -> list[Item]:
        if not sign or sign.text == "+":
            return [link]
        return [replace(link, terminal="TIMES"), Term("number", sign.start, sign.end, name="-", value=-1), link]

    @staticmethod
    def product(*parts: Any) -> Term:
        items: list[Item] = [item for part in parts for item in (part if isinstance(part, list) else [part])]
        for first, second in pairwise(items):
            if (
                isinstance(first, Term)
                and first.name == "signed"
                and not first.is_bracketed
                and isinstance(second, Term)
                and first.end == second.start
            ):
                raise UnreadableError(
                    "it is not clear where this exponent ends. Put it in braces", first.start, second.end
                )
        return items[0] if len(items) == 1 and isinstance(items[0], Term) else product_of(items)

    @staticmethod
    def postfix(term: Term, sign: Word) -> Term:
        if term.name == "factorial" and not term.is_bracketed:
            raise UnreadableError("a double factorial is not known", sign.start)
        if sign.text == "%":
            return replace(around("product", [term, constant(100, term)], marks="*/"), end=sign.end)
        return Term("call", term.start, sign.end, (term,), "factorial")

    @staticmethod
    def power(base: Term, caret: Word, *rest: Any) -> Term:
        if base.kind == "power" and not base.is_bracketed:
            raise UnreadableError("a power of a power needs brackets", caret.start)
        exponent = _signed(*rest) if len(rest) == 2 else rest[0]
        whole = around("power", [base, exponent], "signed" * (len(rest) == 2))
        if base.kind != "call" or base.name != "log" or base.is_bracketed:
            return whole
        inside = replace(whole, kind="call", name="log", parts=(around("power", [base.parts[0], exponent]),))
        return around("either", [whole, inside] if exponent.kind == "number" else [inside, whole])

    @staticmethod
    def rising(base: Term, _: Word, count: Term) -> Term:
        return around("call", [base, count], "rising")

    @staticmethod
    def number(word: Word) -> Term:
        try:
            return Term("number", word.start, word.end, value=float(word.text))
        except ValueError:
            raise UnreadableError("this is no number", word.start, word.end) from None

    @staticmethod
    def named_number(word: Word) -> Term:
        return Term("number", word.start, word.end, name=word.text, value=_CONSTANTS[word.text])

    @staticmethod
    def symbol(word: Word) -> Term:
        return Term("symbol", word.start, word.end, name=word.text)

    @staticmethod
    def fraction(word: Word, top: Term, bottom: Term) -> Term:
        if word.text in ("binom", "choose"):
            return Term("call", min(word.start, top.start), bottom.end, (top, bottom), "choose")
        return Term(
            "product", min(word.start, top.start), bottom.end, (top, bottom), marks=("*", "/"), is_bracketed=True
        )

    @staticmethod
    def infix(opening: Word, top: Term, word: Word, bottom: Term, closing: Word) -> Term:
        return replace(_Rules.fraction(word, top, bottom), start=opening.start, end=closing.end, is_bracketed=True)

    @staticmethod
    def group(opening: Word, *rest: Any) -> Term:
        terms, closing = _terms(rest), rest[-1]
        is_mismatched = (opening.text, closing.text) in (("(", "]"), ("[", ")"))
        if len(terms) > 1:
            return Term(
                "tuple", opening.start, closing.end, tuple(terms), marks=(opening.text, closing.text), is_bracketed=True
            )
        if is_mismatched:
            raise UnreadableError("this bracket is not the one that was opened", closing.start)
        if (
            opening.text == "("
            and terms[0].kind == "tuple"
            and terms[0].marks[0] in ("array", "matrix")
            and len(terms[0].parts) == 2
        ):
            return around("either", [replace(terms[0], kind="call", name="choose"), terms[0]])
        return replace(terms[0], start=opening.start, end=closing.end, is_bracketed=True)

    @staticmethod
    def call(function: Word, *rest: Any) -> Term:
        group, name = rest[-1], function.text
        arguments = list(group.parts) if group.kind == "tuple" else [group]
        arguments = _over_the_sample(arguments, name) if name in ("max", "min") else arguments
        found = Term("call", function.start, group.end, tuple(arguments), name)
        if name == "z":  # Texts differ on whether the subscript is the mass below the point or the mass above.
            signed = replace(found, name="qnorm")
            positive = replace(found, name="abs", parts=(signed,))
            return around("either", [positive, signed]) if found.symbols else positive
        if name in _OVER and len(arguments) == 1:
            found = (
                arguments[0] if arguments[0].kind == "over" and group.kind == "tuple" else replace(found, kind="over")
            )
        elif name == "tuple":
            found = replace(found, kind="tuple", marks=("(", ")"))
        elif name not in _OF_ANY_NUMBER and len(arguments) != _ARGUMENTS.get(name, 1):
            raise UnreadableError(f"this function takes {_ARGUMENTS.get(name, 1)} arguments", function.start, group.end)
        elif name == "pow":
            found = replace(found, kind="power", name="", is_bracketed=True)
        elif name == EITHER_WAY_UP:
            found = around("either", [replace(found, name="choose", parts=found.parts[::way]) for way in (1, -1)])
        if len(rest) == 1:
            return found
        exponent = _signed(*rest[1:3]) if len(rest) == 4 else rest[1]
        is_inverse = name == "Phi" and exponent.marks == ("-",) and exponent.parts[0].value == 1
        return replace(found, name="qnorm") if is_inverse else around("power", [found, exponent])

    @staticmethod
    def own(function: Word, group: Term) -> Term:
        arguments = group.parts if group.kind == "tuple" else (group,)
        return Term("call", function.start, group.end, arguments, function.text)

    @staticmethod
    def r_function(function: Word, *rest: Any) -> Term:
        (_, *names), terms = zip(*(part for part in rest if isinstance(part, tuple)), strict=True)
        name, whole = function.text.rstrip(ANY_READING + EITHER_TAIL), Term("call", function.start, rest[-1].end, terms)
        calls = [
            replace(whole, name=name, value=place)
            for place, reading in enumerate(R_FUNCTIONS[name])
            if len(names) == len(reading.parameters) and all(map(_agree, names, reading.parameters))
        ]
        if not calls:
            wanted = listing(["a number", *R_FUNCTIONS[name][0].parameters])
            raise UnreadableError(f"this function takes {wanted}, in that order", whole.start, whole.end)
        if function.text.endswith(EITHER_TAIL):
            above = around("sum", [constant(1, terms[0]), terms[0]], marks="+-")
            calls = [calls[0], replace(calls[0], parts=(above, *terms[1:]))]
        return around("either", calls) if function.text != name and len(calls) > 1 else calls[0]

    @staticmethod
    def argument(*parts: Any) -> tuple[str, Term]:
        return parts[0].text if len(parts) == 2 else "", parts[-1]

    @staticmethod
    def law(name: Word, opening: Word, *rest: Any) -> Term:
        arguments = [part for part in rest if isinstance(part, tuple)]
        arguments = [("at", point) for point in _terms(rest)] + arguments
        marks, terms = zip(*arguments, strict=True)
        return Term("law", name.start, rest[-1].end, terms, name.text, marks=marks)

    @staticmethod
    def cases(opening: Word, *rest: Any) -> Term:
        terms = _terms(rest)
        if any(condition.kind != "relation" for condition in terms[1::2]):
            raise UnreadableError("each case needs a condition, such as x > 0", opening.start, rest[-1].end)
        return Term("cases", opening.start, rest[-1].end, tuple(terms))
