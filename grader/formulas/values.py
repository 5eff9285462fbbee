"""A problem's part that is answered in mathematics, such as 46/286 or N(3, 0.5)."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from grader.formulas.evaluation import Scope, flattened, plain
from grader.formulas.reading import Reader, with_laws_settled
from grader.formulas.slots import Slot
from grader.formulas.terms import Term, UnreadableError
from grader.formulas.tokens import Macro, tokens_of
from grader.formulas.words import Vocabulary
from grader.runtime.wire import MAX_LENGTH, Given


def in_words(slot: Slot) -> str:
    return re.sub(r"\\(text\w*|math\w+|emph)|\\\\|[{}$*`\"“”]", "", slot.text).replace("\\_", "_").strip(" .")[:300]


def value_of(slot: Slot, macros: Mapping[str, Macro]) -> tuple[Term, Given]:
    reader = Reader(tokens_of(slot.text, macros), lambda symbols, functions: Vocabulary(symbols, functions=functions))
    term = with_laws_settled(reader.vector(), True)
    if doubtful := next((each for each in term.walk() if each.kind == "either"), None):
        raise UnreadableError("this can be read in several ways. Add brackets", doubtful.start, doubtful.end)
    with np.errstate(all="ignore"):
        value = Scope({}).value(replace(term, kind="tuple") if term.kind == "law" else term)
        numbers = tuple(float(plain(each)) for each in flattened([value]))
    if len(numbers) > MAX_LENGTH or not np.isfinite(numbers).all():
        return term, Given(fault="is not a finite number")
    names = tuple(left.name for left in reader.lefts if left)
    return term, Given(numbers, names if len(names) == len(numbers) else (), family=term.name * (term.kind == "law"))
