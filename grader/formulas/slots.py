"""Finds the labelled lines of a document, and the mathematics that answers each. Nothing else is read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from grader.formulas.tokens import GREEK, Macro
from grader.source import Location, Source

_NO_PROSE = (*GREEK.values(), "and", "choose", "level", "log", "sum", "xbar", "ybar", "zbar", "percent", "pct")
MAX_SLOTS = 2000
_MARKUP = re.compile(r"\\[A-Za-z]+\*?|</?\w+>|\[[ x]?\]|\(\w{1,4}\)|\([\d.]+ \w+\)|^\W*\w{1,2}[.)]\s|[\W_]")
_LABELLED = re.compile(r"^([^:：\n]{4,160})[:：]((?:[*_]| *\}|</\w+>|\](?!\s*\())*)", re.MULTILINE)
_COMMENTS = re.compile(
    r"<!--[\s\S]*?(?:-->|\Z)|^[ \t]*(```|~~~)(?!math)[^\n]*\n[\s\S]*?(?:^[ \t]*\1|\Z)|```math\n[^`]*```", re.MULTILINE
)
_TEX_COMMENTS = re.compile(r"(?<!\\)%.*|\\begin\{(comment|verbatim|lstlisting)\}[\s\S]*?(?:\\end\{\1\}|\Z)")
_DISPLAYS = r"(?:equation|align|alignat|flalign|gather|multline|eqnarray|displaymath|math)\*?"
_OPENING = re.compile(rf"(?<!\\)\$[$`]?|(?<!\\)\\[(\[]|\\begin\{{({_DISPLAYS})\}}(\{{\d\}})?|```math|`")
_CLOSING = {"\\(": "\\)", "\\[": "\\]", "```math": "```", "$`": "`$"}
_HEADING = re.compile(r"^\s*(#|\\(sub)*section|\\end\{document)", re.MULTILINE)
_SPACE = r"(?:[\s,;~]|\\[ ,;\\]|\\q?quad\b|\\noindent\b|&nbsp;)*"
_BETWEEN = re.compile(rf"{_SPACE}((and|for|where|with|if|on)\b[\s,:]*)?")
# Words such as these lead up to the definition of a symbol.
_BEFORE_A_DEFINITION = re.compile(rf"(?i){_SPACE}(?:[.(]\s*)?(where|with|here|and|in which)\b[A-Za-z\s,:'-]{{0,80}}")
_JOINING_SIGNS = {"=": "=", "≈": "=", "~": "=", "→": "=", "becomes": "=", "×": "*", "·": "*", "times": "*", "/": "/"}
_EQUALS = r"=|≡|\\(equiv|coloneqq|triangleq)"
_DEFINES = re.compile(rf"[^<>=]{{1,40}}({_EQUALS})")
_STATES = re.compile(rf"[<>≤≥∈]|\\(in|le|ge)|{_EQUALS}")
_LEFT_OPEN = re.compile(r"([-+*/=,(·×]|\b(where|with|and):?)\s*$")
_CARRIES_ON = re.compile(r"\s*(=|[/·×]|(where|with)\s+\S+\s*=)|\s\s+([*+]\s|\S+\s*=)")
_IN_BRACKETS = re.compile(r"(?:(?<=\s)\([A-Za-z '-]+\)|(?<=[)$])\s+\([A-Za-z ,'-]+\))(?=\s*([,;.]|and\b|$))")
_NEXT_LINES = re.compile(r"\s*(?=\S)((?:(?:[^\n:]|:=)+(?:\n|\Z))+)")
_DEFINITION = re.compile(
    r"\\(?:(?:re)?newcommand|providecommand|DeclareMathOperator|[ge]?def)\*?\s*\{?(\\[A-Za-z]+|\\\d)\}?\s*(?:\[(\d)\]|((?:#\d)*))\s*\{"
)
_ALIAS = re.compile(r"\\let\s*(\\[A-Za-z]+)\s*=?\s*(\\[A-Za-z]+)")
_NO_ANSWER = re.compile(r"(?i)[\s.?…_*]*(\\[lc]?dots|todo|tbd|your (answer|formula)( goes)? here)?[\s.?…_*]*")


@dataclass(frozen=True)
class Slot:
    section: str  # This is the family or the problem.
    name: str
    text: str
    source: Source
    start: int  # The text begins at this offset in the source.
    is_marked_up: bool = True  # It stood between dollar signs or the like.

    @property
    def label(self) -> str:
        return f"{self.section} {self.name.replace('_', ' ')}".strip()

    def where(self, offset: int = 0) -> Location:
        offset = max(offset, len(self.text) - len(self.text.lstrip()))
        return Location(self.source.name, self.source.text.count("\n", 0, self.start + offset) + 1)


@dataclass(frozen=True, eq=False)
class Labels:
    """What each label stands for, by its letters and digits in lower case."""

    meanings: Mapping[str, tuple[str, str]]
    in_words: frozenset[tuple[str, str]] = frozenset()  # These are answered by the rest of the line, whatever follows.


def squashed(label: str) -> str:
    return _MARKUP.sub("", label.replace("\\tau", "tau").replace("τ", "tau")).casefold()


@lru_cache(maxsize=64)
def slots_in(source: Source, labels: Labels) -> dict[tuple[str, str], Slot]:
    """Of two answers under one label, the later counts."""
    text = _without_comments(source)
    lines = [(match, labels.meanings.get(squashed(match[1]))) for match in _LABELLED.finditer(text)]
    labelled = [(match, meaning) for match, meaning in lines if meaning][-MAX_SLOTS:]
    found = {}
    for place, (match, meaning) in enumerate(labelled):
        limit = labelled[place + 1][0].start() if place + 1 < len(labelled) else len(text)
        begins, after = _after_label(match, text[match.end() : limit])
        answer, start, is_marked_up = _answer(after, meaning in labels.in_words)
        if not _NO_ANSWER.fullmatch(answer.strip()[:100]):
            found[meaning] = Slot(*meaning, answer, source, begins + start, is_marked_up)
    return found


@lru_cache(maxsize=64)
def macros_in(source: Source) -> dict[str, Macro]:
    text, found = _without_comments(source), {}
    for match in list(_DEFINITION.finditer(text))[:MAX_SLOTS]:
        depth, body = 1, text[match.end() : match.end() + 1000]
        for brace in re.finditer(r"\\.|[{}]", body):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                found[match[1]] = Macro(int(match[2] or len(match[3]) // 2), body[: brace.start()])
                break
    return {alias[1]: Macro(0, alias[2]) for alias in list(_ALIAS.finditer(text))[:MAX_SLOTS]} | found


@lru_cache(maxsize=64)
def _without_comments(source: Source) -> str:
    """Comments and code are blanked, so that all else keeps its place."""
    pattern = _TEX_COMMENTS if source.name.lower().endswith(".tex") else _COMMENTS
    return pattern.sub(
        lambda match: match[0] if match[0].startswith("```math") else re.sub(".", " ", match[0]), source.text
    )


def _after_label(label: re.Match[str], after: str) -> tuple[int, str]:
    """A label may itself be set as code or mathematics. That stretch ends with the label, or holds the answer too."""
    for opened, begins, end, _ in _mathematics(label[0]):
        if end == len(label[0]):
            opening = label[0][opened:begins]
            _, _, end, closed = next(_mathematics(opening + " " + after))
            if after[: end - len(opening) - 1].strip():
                return label.end() - len(opening), opening + after
            skipped = closed - len(opening) - 1
            rest = after[skipped:].lstrip("*_")
            return label.end() + len(after) - len(rest), rest
    return label.end(), after


def _answer(after: str, is_in_words: bool) -> tuple[str, int, bool]:
    line = after.partition("\n")[0]
    heading = _HEADING.search(after, len(line) + 1)
    section = after[: heading.start()] if heading else after
    maths = _mathematics(section)
    first = next(maths, None)
    if not line.strip() and (below := _NEXT_LINES.match(section)):
        text = below[1].rstrip()
        if (not first or first[0] >= below.end()) and not is_in_words and not _is_prose(text):
            return _without_remarks(text), below.start(1), False
    rest = re.sub(r"\\\\|\\par\b|<br ?/?>", " ", line).strip()
    if not first or (first[0] > len(line) and (is_in_words or (rest and not _is_prose(rest)))):
        return line if is_in_words else _without_remarks(_with_continuations(section)), 0, False
    _, start, end, closed = first
    text = after[start:end]
    # One answer may be several stretches of mathematics, as in "$a' = a + r$ and $b' = b + x$".
    for opened, begins, ends, closes in maths:
        joint = _joint(_without_remarks(after[closed:opened]), after[begins:ends])
        if joint is None:
            break
        text, end, closed = text + joint.center(begins - end) + after[begins:ends], ends, closes
    return text, start, True


def _with_continuations(section: str) -> str:
    """The first line, and those after it that carry on its formula."""
    taken, *rest = section.split("\n")
    for line in rest:
        if not line.strip() or "$" in line or not (_LEFT_OPEN.search(taken[-20:]) or _CARRIES_ON.match(line)):
            break
        taken += f"\n{line}"
    return taken


def _joint(gap: str, following: str) -> str | None:
    """What joins the following mathematics to the answer, if the words before it make it a part of that."""
    if gap.strip() in _JOINING_SIGNS and "\n\n" not in gap:
        return _JOINING_SIGNS[gap.strip()]
    if between := _BETWEEN.fullmatch(gap):
        is_listed = gap.strip() and between[2] in (None, "and") and "\n" not in gap
        if is_listed or (_STATES.search(following) and "\n\n" not in gap):
            return between[2] or ("" if following.lstrip("& \n").startswith("=") else ",")
    return "with" if _BEFORE_A_DEFINITION.fullmatch(gap) and _DEFINES.match(following) else None


def _without_remarks(text: str) -> str:
    """Words in brackets after an item, as in "a (shape), b (rate)", are blanked."""
    return _IN_BRACKETS.sub(lambda found: " " * len(found[0]) if _is_prose(found[0].strip()[1:-1]) else found[0], text)


def _is_prose(text: str) -> bool:
    words = {each for each in re.findall("[A-Za-z]{3,}", text) if each not in _NO_PROSE}
    return text.endswith(":") or (bool(words) and not re.search(r"[\^()/*=+\\_<>]", text))


def _mathematics(text: str) -> Iterator[tuple[int, int, int, int]]:
    """For each stretch, where its opening sign begins and ends, and where its closing sign does."""
    place = 0
    while opening := _OPENING.search(text, place):
        closing = f"\\end{{{opening[1]}}}" if opening[1] else _CLOSING.get(opening[0], opening[0])
        end = text.find(closing, opening.end())
        end = len(text) if end < 0 else end
        yield opening.start(), opening.end(), end, (place := end + len(closing))
