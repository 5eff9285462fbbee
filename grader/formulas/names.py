"""Takes a symbol from the tokens, with its accent, index and primes, and cuts a run of letters into symbols."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from grader.formulas.terms import Term, UnreadableError
from grader.formulas.tokens import GREEK, Token
from grader.formulas.vocabulary import FUNCTION_NAMED, Vocabulary

_CONSTANTS = {"e": "e", "pi": "pi", "Pi": "pi", "infty": "infty", "inf": "infty", "Inf": "infty"}
_ACCENTS = ("bar", "tilde", "hat", "underline")
_PRIMES = {"'": "'", "''": "''", "*": "*", "(1)": "^(1)", "(n)": "^(n)", "(0)": "^(0)", "new": "^new", "post": "^post"}
_PRIMES["+"] = "^+"


@dataclass(frozen=True)
class Word:
    terminal: str  # This is the grammar's name for it.
    text: str
    start: int
    end: int
    # A sum or product has its index. It runs from 1 to `last`, or else between two `ends` that are formulas.
    index: str = ""
    last: str = ""
    ends: tuple[Term, ...] = ()


class NameReader:
    """The next of the pending tokens is the last."""

    def __init__(self, tokens: Sequence[Token], vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.pending = [token for token in reversed(tokens) if not token.is_sign("gap", "&", "\\\\")]

    def _next_is(self, *signs: str) -> bool:
        return bool(self.pending) and self.pending[-1].is_sign(*signs)

    def _next_group(self, skip: int = 0) -> Token | None:
        found = self.pending[-1 - skip] if len(self.pending) > skip else None
        while found and found.text == "{" and len(found.inside) == 1 and found.inside[0].kind == "group":
            found = found.inside[0]
        return found if found and found.kind == "group" else None

    def _single(self, after: Token, whole_word: bool = False) -> Token:
        """What TeX takes for an argument: a group, a command or one character."""
        if not self.pending:
            raise UnreadableError("something is missing after this", after.start, after.end)
        token = self.pending.pop()
        if token.kind in ("word", "number") and len(token.text) > 1 and not whole_word:
            self.pending.append(replace(token, text=token.text[1:], start=token.start + 1))
            return replace(token, text=token.text[0], end=token.start + 1)
        return token

    def _in_pieces(self, word: Token) -> list[Token]:
        """A run of letters as the fewest things that are known, such as b and beta in `bbeta`."""
        vocabulary, text = self.vocabulary, word.text
        known = {*vocabulary.bases, *vocabulary.functions, *FUNCTION_NAMED, *_CONSTANTS, *GREEK.values(), "I", "in"}
        known |= {*_ACCENTS, *(f"{base}bar" for base in vocabulary.indexed)}
        known -= {"rf", "Rf", "RF", "BE"} - vocabulary.bases  # Such a name yields to a product of two symbols.
        if vocabulary.symbols is None or text in known or len(text) > 12:
            return [word]
        best: dict[int, list[str]] = {0: []}
        for end in range(1, len(text) + 1):
            ways = [
                [*best[start], text[start:end]] for start in range(end) if start in best and text[start:end] in known
            ]
            best |= {end: min(ways, key=len)} if ways else {}
        # Only a function that comes last, or that needs no brackets, can be part of a run.
        pieces = best.get(len(text), [text])
        if any(each in ("c", "C", "B", "I", "in") and each not in vocabulary.bases for each in pieces[:-1]):
            return [word]
        starts = [word.start + len("".join(pieces[:place])) for place in range(len(pieces) + 1)]
        return [
            replace(word, text=piece, start=a, end=b) for piece, a, b in zip(pieces, starts, starts[1:], strict=False)
        ]

    def _goes_on(self, name: str, index: str, word: Token) -> bool:
        """Whether the word belongs to a name such as V0n."""
        return index.isdigit() and self.vocabulary.knows(f"{name}_{index}{word.text}")

    def _has_index_after_power(self) -> bool:
        """The index in σ²₀ is the base's, and the one in p^ρ₁ is the exponent's."""
        if len(self.pending) < 4 or not self.pending[-3].is_sign("_"):
            return False
        exponent, index = self.pending[-2], self.pending[-4]
        return not (exponent.is_letters and self.vocabulary.knows(f"{exponent.text}_{index.spelt}"))

    def _symbol(self, token: Token) -> Word:
        vocabulary, name, start, end = self.vocabulary, token.text, token.start, token.end
        if name in _ACCENTS:
            inner = self._single(token)
            tokens = inner.inside if inner.kind == "group" else [inner]
            name, end = f"{name} {''.join(each.spelt for each in tokens)}", inner.end
        elif name.endswith("bar") and name[:-3] in vocabulary.indexed:
            name = f"bar {name[:-3]}"
        index, primes, powers = "", "", list[Token]()
        while self.pending:
            following = self.pending[-1]
            if following.is_sign("'") or (following.is_sign("*") and len(self.pending) == 1):
                primes, end = primes + following.text, self.pending.pop().end
            elif following.is_sign("_") and not index:
                self.pending.pop()
                is_whole = bool(self.pending) and (
                    vocabulary.knows(f"{name}_{self.pending[-1].text}") or self.pending[-1].text == "bar"
                )
                lowered = self._single(following, is_whole)
                index, end = lowered.spelt, lowered.end
            elif following.kind == "number" and following.start == end and token.kind == "word" and not index:
                index, end = following.text, self.pending.pop().end
            elif following.kind == "word" and following.start == end and self._goes_on(name, index, following):
                index, end = index + following.text, self.pending.pop().end
            elif following.is_sign("^") and len(self.pending) > 1 and not powers:
                raised = self.pending[-2]
                prime = _PRIMES.get(raised.spelt, "")
                # x^{(n)} is a power unless the student has defined a symbol of that name.
                if prime and raised.text != "(" and ("(" not in prime or vocabulary.knows(name + prime)):
                    primes, end = primes + prime, raised.end
                elif raised.inside[:1] and raised.inside[0].is_sign("'", "*"):
                    primes, powers = (
                        primes + raised.inside[0].text,
                        [following, replace(raised, inside=raised.inside[1:])],
                    )
                elif not index and self._has_index_after_power():
                    powers = [following, raised]  # The index comes after the power, as in σ²₀.
                else:
                    break
                del self.pending[-2:]
            else:
                break
        bracket = self._next_group()
        if (
            bracket
            and bracket.text == "["
            and bracket.start == end
            and len(bracket.inside) == 1
            and bracket.inside[0].kind == "number"
        ):
            raise UnreadableError("write a component with a subscript, counted from 1", start, bracket.end)
        self.pending += [replace(each, end=max(each.end, end)) for each in reversed(powers)]
        name = f"bar {name}" if index == "bar" else f"{name}_{index}" * bool(index) or name
        if not vocabulary.knows(name + primes) and name.startswith("bar "):
            name = name.partition("_")[0]  # The mean of n observations is often x̄ₙ.
        name += primes
        if name in _CONSTANTS and (vocabulary.symbols is None or name not in vocabulary.symbols):
            return Word("CONSTANT", _CONSTANTS[name], start, end)
        if not vocabulary.knows(name):
            raise vocabulary.unknown(name, start, end)
        return Word("SYMBOL", name, start, end)
