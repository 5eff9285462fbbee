"""The names that a formula may use."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from grader.formulas.indices import INDICES, at_index, indices_of
from grader.formulas.printing import plain_symbol
from grader.formulas.terms import UnreadableError
from grader.text import listing

_FUNCTIONS = {
    "exp": "exp",
    "log": "log ln",
    "sqrt": "sqrt root",
    "gamma": "gamma tgamma",
    "lgamma": "lgamma gammaln loggamma LogGamma",
    "beta": "B beta Be",
    "lbeta": "lbeta betaln",
    "choose": "choose C comb binom binomial nCr nchoosek combin",
    "factorial": "factorial fact",
    "rising": "poch pochhammer rf RisingFactorial",
    "pow": "pow power",
    "abs": "abs",
    "tuple": "c",
    "Phi": "Phi",
    "phi": "phi",
    "max": "max",
    "min": "min",
    **{name: name for name in ("sum", "prod", "mean")},
}
FUNCTION_NAMED = {spelling: name for name, spellings in _FUNCTIONS.items() for spelling in spellings.split()}
# A word may be in any letter case, as Mathematica and spreadsheets have it. Φ and φ stay apart.
FUNCTION_NAMED = {
    case(spelling): name
    for spelling, name in FUNCTION_NAMED.items()
    for case in (str.capitalize, str.upper)
    if len(spelling) > 1
} | FUNCTION_NAMED
_ENDS = "12nm"  # These are the indices in x₁, x₂, …, xₙ.


@dataclass(frozen=True)
class Vocabulary:
    symbols: Collection[str] | None  # With None, any symbol will do, as where ρ's components are being named.
    indexed: Collection[str] = ()  # These may take an index, as x does in xᵢ.
    functions: Collection[str] = ()  # These are the student's own slots.
    spare: Collection[str] = ()  # These are second spellings, such as N for n, which the student may define otherwise.
    subjects: Collection[str] = ()  # A law may be said to be of one of these, though the slot has no value for it.

    @cached_property
    def bases(self) -> set[str]:
        return {re.split(r"[_'*^]", name.rpartition(" ")[2])[0] for name in (*(self.symbols or ()), *self.indexed)}

    def knows(self, name: str) -> bool:
        if self.symbols is None or name in self.symbols:
            return True
        base, _, index = name.partition("_")
        is_a_component = any(at_index(name, each, 1) in self.symbols for each in indices_of(name))
        return is_a_component or (base in self.indexed and index in (*INDICES, *_ENDS))

    def with_symbols(self, names: Sequence[str]) -> "Vocabulary":
        if self.symbols is None or not names:
            return self
        return replace(self, symbols=dict.fromkeys([*self.symbols, *names]))

    def unknown(self, name: str, start: int, end: int) -> UnreadableError:
        known = [plain_symbol(each) for each in self.symbols or () if each.isalnum() or "_" in each][:14]
        others = (
            f"Those that are known here are {listing(dict.fromkeys(known))}" if known else "Only numbers will do here"
        )
        return UnreadableError(f"the symbol {plain_symbol(name)[:40]} is not known. {others}", start, end)
