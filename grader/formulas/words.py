"""Says what each token is to the grammar. That takes the symbols which are known: they settle b(a + 1) and B(a, b)."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest

from grader.formulas import named_laws
from grader.formulas.names import NameReader, Word
from grader.formulas.notations import EITHER_WAY_UP
from grader.formulas.quantiles import ANY_READING, EITHER_TAIL
from grader.formulas.statements import COMPARISONS
from grader.formulas.terms import UnreadableError
from grader.formulas.tokens import GREEK, Token, split
from grader.formulas.vocabulary import FUNCTION_NAMED, Vocabulary

_NEED_NO_BRACKETS = ("exp", "log", "sqrt", "sum", "prod", "max", "min")
_OVER_THE_SAMPLE = ("sum", "prod", "max", "min")
_TERMINALS = {"+": "SIGN", "-": "SIGN", "*": "TIMES", "/": "DIVIDE", "^": "CARET", "!": "POSTFIX", "%": "POSTFIX"}
_TERMINALS |= dict.fromkeys((*COMPARISONS, "="), "RELATION") | {",": "COMMA", ";": "BAR", "|": "BAR", "...": "DOTS"}
_TERMINALS |= {"±": "PLUS_MINUS", "max": "EXTREME", "min": "EXTREME"}
_SIZES = ("", "2", "3", *"nNmM")  # These are the sizes of a vector and of the sample.
_WHOLE_SAMPLE = re.compile(r"(1<=)?(?P<index>\w?)(=1|<=(?P<bound>\w))?<=(?P<last>\w*)")
_TWO_ARGUMENTS = {"frac": "FRACTION", "binom": "FRACTION"}


def words_of(tokens: Sequence[Token], vocabulary: Vocabulary) -> list[Word]:
    return list(_Reader(tokens, vocabulary).words())


class _Reader(NameReader):
    def words(self) -> Iterator[Word]:
        while self.pending:
            token = self.pending.pop()
            if (
                token.text == "{"
                and len(token.inside) == 1
                and token.inside[0].text in FUNCTION_NAMED
                and self._next_group()
            ):
                self.pending.append(token.inside[0])
            elif token.text == "(" and self._next_is("_"):  # This is Pochhammer's symbol.
                count = self._single(self.pending.pop())
                yield Word("FUNCTION", "rising", token.start, token.start)
                yield from self._of_group(_braced([token, replace(token, kind="sign", text=","), count]))
            elif token.kind == "group":
                yield from self._of_group(token)
            elif token.is_letters:
                yield from self._of_letters(token)
            elif token.text == "1" and self._next_is("_"):
                yield from self._of_indicator(token)
            elif token.kind == "number":
                yield _word("NUMBER", token)
            elif token.is_sign("^") and self.pending and self._is_transpose(self.pending[-1].spelt):
                self.pending.pop()  # A vector is the same to us as a row and as a column.
            elif token.is_sign("^") and (overlined := self._overlined()):
                yield _word("RISING", token)
                yield from self._of_group(replace(self.pending.pop(), inside=overlined))
            elif token.is_sign("^") and self.pending and self.pending[-1].kind == "word":
                yield _word("CARET", token)
                self.pending += reversed(self._in_pieces(self.pending.pop()))
            elif token.text in _TERMINALS:
                yield _word(_TERMINALS[token.text], token)
            else:
                raise UnreadableError(f"{token.text} has no meaning here", token.start, token.end)

    def _overlined(self) -> tuple[Token, ...]:
        """The count in Knuth's rising power, unless the student has given that symbol a meaning."""
        inside = self.pending[-1].inside if self.pending else ()
        if len(inside) != 2 or inside[0].text != "bar" or inside[0].kind != "name":
            return ()
        name = inside[1].spelt
        return () if name not in self.vocabulary.indexed and self.vocabulary.knows(f"bar {name}") else inside[1:]

    def _is_transpose(self, exponent: str) -> bool:
        return exponent in ("T", "top", "intercal") and exponent not in self.vocabulary.bases

    def _of_group(self, group: Token) -> Iterator[Word]:
        inside, opening = group.inside, "OPEN"
        if group.text == "\\{" and len(inside) == 1 and inside[0].text in ("array", "matrix") and group.closing == ".}":
            group, inside = replace(group, text="cases"), inside[0].inside
        items: list[Sequence[Token]] = [inside]
        if group.text.endswith("cases"):
            opening, items = (
                "CASES",
                [cell for row in split(inside, "\\\\") if row for cell in _value_and_condition(row)],
            )
        elif group.text.endswith(("matrix", "array")):
            items = [cell for cell in split(inside, "\\\\", "&") if cell]
        yield Word(opening, group.text, group.start, group.start + 1)
        for place, item in enumerate(items):
            yield from [Word("COMMA", ",", item[0].start, item[0].start)] if place and item else []
            yield from _Reader(item, self.vocabulary).words()
        yield Word("CLOSE", group.closing, group.end - 1, group.end)

    def _of_letters(self, token: Token) -> Iterator[Word]:
        vocabulary, text = self.vocabulary, token.text
        if text in vocabulary.functions and text not in vocabulary.bases and self._next_group():
            yield _word("OWN", token)
        elif (
            text.rstrip(ANY_READING + EITHER_TAIL) in named_laws.R_FUNCTIONS
            and self._next_group()
            and self._is_whole(token)
        ):
            yield from self._of_r_function(token, self.pending.pop())
        elif text == EITHER_WAY_UP:
            yield _word("FUNCTION", token)
        elif law := self._law_named(token):
            yield from law
        elif token.kind == "word" and len(pieces := self._in_pieces(token)) > 1:
            self.pending += reversed(pieces)
        elif text in ("choose", "over") and (
            (token.kind == "name" and token.end > token.start) or not self._next_group()
        ):
            yield _word("INFIX", token)
        elif text == "in":
            yield _word("RELATION", token)
        elif text in _TWO_ARGUMENTS and token.kind == "name":
            yield _word("FRACTION", token)
            for _ in range(2):
                yield from _Reader([self._single(token)], vocabulary).words()
        elif text == "sqrt" and token.kind == "name":
            arguments = [self._single(token)]
            if arguments[0].text == "[":
                arguments = [self._single(token), replace(token, kind="sign", text=","), *arguments]
            yield Word("FUNCTION", "sqrt" if len(arguments) == 1 else "root", token.start, token.end)
            is_group = len(arguments) == 1 and arguments[0].kind == "group"
            yield from self._of_group(arguments[0] if is_group else _braced(arguments))
        elif (
            text in ("I", "Ind", "ind", "chi")
            and text not in vocabulary.bases
            and (self._next_is("_") or self._next_group())
        ):
            yield from self._of_indicator(token)
        elif text == "z" and text not in vocabulary.bases and vocabulary.symbols and self._next_is("_"):
            level = self._single(self.pending.pop())
            yield Word("FUNCTION", "z", token.start, level.start)
            yield from self._of_group(_braced([level]))
        elif text in FUNCTION_NAMED and self._is_a_function(token):
            yield from self._of_function(token, FUNCTION_NAMED[text])
        else:
            yield self._symbol(token)

    def _is_whole(self, token: Token) -> bool:
        """Where there is a symbol p, pt is p times t."""
        return token.kind == "name" or len(token.text) > 2 or token.text[0] not in self.vocabulary.bases

    def _is_a_function(self, token: Token) -> bool:
        group = self._next_group(2 * self._next_is("^"))
        if token.text in self.vocabulary.bases or self.vocabulary.symbols is None:
            return bool(group and len(split(group.inside, ",")) > 1)
        return bool(group) or FUNCTION_NAMED[token.text] in _NEED_NO_BRACKETS

    def _of_function(self, token: Token, name: str) -> Iterator[Word]:
        limits: dict[str, Token] = {}
        while self._next_is("_", "^") and name in _OVER_THE_SAMPLE:
            side = self.pending.pop()
            limits[side.text] = self._single(side)
        end = max([token.end, *(each.end for each in limits.values())])
        if name == "log" and self._next_is("_") and self.pending[-2:-1] and self.pending[-2].spelt == "e":
            del self.pending[-2:]
        is_operator = name in ("sum", "prod") and (token.kind == "name" or bool(limits))
        if self._next_group(2 * self._next_is("^")) and not is_operator:
            yield Word("FUNCTION", name, token.start, end)
        else:
            yield from self._of_operator(Word("PREFIX", name, token.start, end), limits.get("_"), limits.get("^"))

    def _of_operator(self, operator: Word, below: Token | None, above: Token | None) -> Iterator[Word]:
        *index, first = split(below.inside, "=") if below else [[]]
        has_limits = [len(each) for each in index] == [1]
        if (
            below
            and above
            and has_limits
            and (above.spelt not in _SIZES or _stands_alone(index[0][0].text, self.pending))
        ):
            yield replace(operator, terminal="SERIES", index=index[0][0].text)
            for end in (replace(below, inside=tuple(first)), _braced([above])):
                yield from self._of_group(end)
            self.vocabulary = self.vocabulary.with_symbols([index[0][0].text])
            return
        found = _WHOLE_SAMPLE.fullmatch(f"{below.spelt if below else ''}<={above.spelt if above else ''}")
        last = (found["bound"] or found["last"]) if found else ""
        if not found or last not in _SIZES:
            raise UnreadableError(
                "this must run over the whole sample, from 1 to its size", operator.start, operator.end
            )
        yield replace(operator, index=found["index"], last=last)

    def _of_r_function(self, token: Token, group: Token) -> Iterator[Word]:
        """Its arguments may have names, as a law's parameters may."""
        yield Word("R_FUNCTION", token.text, token.start, token.end)
        yield from self._of_arguments(group, split(group.inside, ","))

    def _of_arguments(
        self, group: Token, items: Sequence[Sequence[Token]], lead: Sequence[Word] = ()
    ) -> Iterator[Word]:
        yield Word("OPEN", "(", group.start, group.start + 1)
        yield from lead
        for place, item in enumerate(items):
            *names, value = split(item, "=")
            is_keyword = len(item) > 1 and item[0].text in named_laws.KEYWORDS.keys() - self.vocabulary.bases
            if not names and is_keyword and item[1].text != "(":  # Such as "rate b".
                names, value = [value[:1]], value[1:]
            if place:
                yield Word("COMMA", ",", group.start, group.start)
            if names and (keyword := named_laws.KEYWORDS.get("".join(each.text for each in names[0]))):
                yield Word("KEYWORD", keyword, item[0].start, item[0].end)
            yield from words_of(value, self.vocabulary)
        yield Word("CLOSE", ")", group.end - 1, group.end)

    def _of_indicator(self, token: Token) -> Iterator[Word]:
        """A condition in brackets is 1 where it holds, so the sign for an indicator adds nothing to it."""
        if not self._next_is("_"):
            if not any(each.is_sign(*COMPARISONS, "=") for each in (self._next_group() or token).inside):
                raise self.vocabulary.unknown(token.text, token.start, token.end)
            return
        condition = self._single(self.pending.pop())
        interval = condition.inside[0] if len(condition.inside) == 1 else condition
        if any(each.is_sign(*COMPARISONS, "=") for each in interval.inside):
            yield from self._of_group(interval)
        elif re.fullmatch(r"R([_^](\+|\*|>=?0))+", condition.spelt) and self._next_group():
            zero = replace(token, kind="number", text="0")
            yield from self._of_group(_braced([self.pending.pop(), replace(token, kind="sign", text=">="), zero]))
        elif (
            re.fullmatch(r"N(_0)?|\\\{[\dr].*\.\.\.\\\}", condition.spelt) and self._next_group()
        ):  # The family settles this.
            yield Word("NUMBER", "1", token.start, self.pending.pop().end)
        elif len(split(interval.inside, ",")) == 2 and self._next_group():
            point = self.pending.pop()
            yield from self._of_group(_braced([point, replace(point, kind="sign", text="in"), interval]))
        else:
            raise UnreadableError("an indicator needs a condition, such as x > 0", token.start, condition.end)

    def _law_named(self, token: Token) -> list[Word]:
        """A law's name may be several words, and is followed by its parameters in brackets."""
        spelling, taken = token.text, 0
        for taken in range(min(len(self.pending), 8)):
            following = self.pending[-1 - taken]
            if not (
                following.is_letters or following.is_sign("-") or following.text in ("^", "2") or following.spelt == "2"
            ):
                break
            spelling += following.text if following.is_letters else ""
        law = named_laws.SPELLINGS.get(spelling.lower()) or named_laws.SPELLINGS.get(spelling.removeprefix("d"))
        has_index = law == "t" and len(self.pending) > taken and self.pending[-1 - taken].is_sign("_")
        group = self._next_group(taken + 2 * has_index)
        if not law or not group or group.text == "{":
            return []
        items = [item for side in split(group.inside, "|", ";")[-1:] for item in split(side, ",")]
        count = len(named_laws.LAWS[law][0].parameters)
        is_plain_function = spelling in ("binom", "binomial") or (taken and token.text in self.vocabulary.bases)
        is_one = count == 1 and spelling not in self.vocabulary.bases
        if is_plain_function or (len(items) < 2 and not is_one and law != "dirichlet"):
            return []
        index = [self.pending[-2 - taken], replace(token, kind="sign", text=",")] if has_index else []
        del self.pending[len(self.pending) - 1 - taken - 2 * has_index :]
        *point, _ = split(group.inside, "|", ";")
        lead = []
        if point and "".join(each.spelt for each in point[0]) not in self.vocabulary.subjects:
            lead = [*words_of(point[0], self.vocabulary), Word("BAR", "|", group.start, group.start)]
        lead += words_of(index, self.vocabulary)
        return [Word("LAW", law, token.start, token.end), *self._of_arguments(group, items, lead)]


def _stands_alone(index: str, pending: Sequence[Token]) -> bool:
    """Whether the index is used as a number, and not only as a subscript. The pending tokens come last first."""
    for token, before in zip_longest(pending, pending[1:]):
        is_a_product = len(token.text) == 2 and token.text not in (*GREEK.values(), *FUNCTION_NAMED, "in")
        is_named = token.is_letters and (token.text == index or (is_a_product and index in token.text))
        if not (before and before.is_sign("_")) and (is_named or _stands_alone(index, token.inside[::-1])):
            return True
    return False


def _word(terminal: str, token: Token) -> Word:
    return Word(terminal, token.text, token.start, token.end)


def _braced(tokens: Sequence[Token]) -> Token:
    return Token("group", "{", min(each.start for each in tokens), max(each.end for each in tokens), tuple(tokens), "}")


def _value_and_condition(row: Sequence[Token]) -> list[Sequence[Token]]:
    value, *rest = split(row, "&")
    condition = [each for cell in rest for each in cell if each.text not in ("if", "for", "when", ",", ".", ";")]
    value = [each for each in value if not each.is_sign(",", ";", ".")]
    is_otherwise = any(each.text in ("otherwise", "else", "elsewhere", "o") for each in condition)
    return [value] if is_otherwise or not condition else [value, condition]
