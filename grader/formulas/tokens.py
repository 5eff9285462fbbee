"""From text to nested tokens. LaTeX, plain text and Unicode all come out in one spelling, with no layout left."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from grader.formulas.terms import MAX_DEPTH, UnreadableError

MAX_CHARACTERS, MAX_TOKENS, MAX_EXPANSIONS = 4000, 3000, 300
_GREEK_NAMES = """alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau upsilon phi chi
psi omega Gamma Delta Theta Lambda Xi Phi Psi Omega"""
GREEK = dict(zip("αβγδεζηθκλμνξπρστυφχψωΓΔΘΛΞΦΨΩ", _GREEK_NAMES.split(), strict=True))
_SAME_AS = {
    "*": r"\cdot \times \ast \star · ⋅ × ∗ ∙",
    "/": r"\div ÷ ⁄ ∕ ⧸",
    "-": "− – ‐ ‑ —",
    "±": r"\pm +/-",
    "^": "**",
    "<": r"\lt",
    ">": r"\gt",
    "<=": r"\le \leq \leqslant ≤",
    ">=": r"\ge \geq \geqslant ≥",
    "in": r"\in ∈",
    "=": r":= \coloneqq \equiv \triangleq \approx \simeq ≈ \sim \textasciitilde ~ ∼ \propto ∝ "
    r"\to \mapsto \rightarrow \leftarrow \gets "
    r"\longrightarrow \longleftarrow \longmapsto \leadsto \Rightarrow \Longrightarrow \implies -> => → ↦ ← ⇒ ⟶ ⟼ ⟵",
    "{": "〖",
    "}": "〗",
    "|": r"\mid \vert ∣",
    "'": r"\prime ′ ’",
    "...": r"\dots \ldots \cdots \hdots \dotsc \dotsb …",
    "\\{": r"\lbrace",
    "\\}": r"\rbrace",
    "[": r"\lbrack",
    "]": r"\rbrack",
    "(": r"\langle ⟨",
    ")": r"\rangle ⟩",
    "max": r"\vee \lor ∨",
    "min": r"\wedge ∧",
    "%": r"\%",
    "_": r"\_",
    "gap": r"\quad \qquad",
    "\\\\": r"\newline \cr",
}
_SIGNS = {spelling: sign for sign, spellings in _SAME_AS.items() for spelling in spellings.split()}
_NAMES = GREEK | {
    "∞": "infty",
    "∑": "sum",
    "Σ": "sum",
    "∏": "prod",
    "Π": "prod",
    "√": "root",
    "¦": "choose",
    "ϑ": "vartheta",
}
_NAMES |= dict.fromkeys(("dfrac", "tfrac", "cfrac", "nicefrac", "sfrac"), "frac")
_NAMES |= {"dbinom": "binom", "tbinom": "binom", "overline": "bar", "widetilde": "tilde", "widehat": "hat"}
_NAMES |= {"varphi": "phi", "varepsilon": "epsilon", "varrho": "rho", "varGamma": "Gamma", "Sigma": "sum", "Pi": "prod"}
_LAYOUT = re.compile(
    r"\\([,;:! \n]|left|right|middle|[bB]igg?[lrm]?|(display|text|script)style|(no)?limits|nonumber|notag|enspace"
    r"|thinspace|rm|bf|cal|it|tt|small|[lL]arge|LARGE|[hH]uge|normalsize|qedhere|checkmark|(black)?square|Box|qed"
    r"|therefore|qty)|[$∎□✓\u200b\u2061-\u2064]"
)
_KEEPS_ITS_ARGUMENT = re.compile(
    r"\\(text(rm|it|bf|tt|sf|normal|sc)?|math(rm|it|bf|tt|sf|cal|scr|bbm?|ds|op|frak)|operatorname|[mh]box|boldsymbol|bm"
    r"|boxed|ensuremath|emph|pmb|vec)"
)
_DROPS_ITS_ARGUMENT = re.compile(r"\\(label|tag|[hv]space|[hv]?phantom|(text)?color|stackrel|overset|underset)")
_TOKEN = re.compile(
    r"""(?P<environment>\\(?:begin|end)\s*\{[A-Za-z]+\*?\}
        (?:(?<=array\})\{[lcr|@ ]*\}|(?:(?<=at\})|(?<=at\*\}))\{\d\})?)
    |\\\\(?:\[[\d.]+\w\w\])?|\\(?:operatorname|tag|hspace)\*|\\[A-Za-z]+|\\[\s\S]|\#\d
    |(?P<number>(?:[0-9]+(?:(?:\.|\{,\})[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3}(?![0-9]))?)|(?P<word>[A-Za-z]+)
    |(?P<raised>[⁰¹²³⁴-⁹⁺⁻⁽⁾ⁿⁱᵃᵇᶜᵏᵐʳˢᵗˣʸᵅᵝ]+)|(?P<lowered>[₀-₉₊₋₌₍₎ᵢⱼₖₘₙ]+)
    |\*\*|\+/-|[<>:]=|[-=]>|\.\.\.|\S""",
    re.VERBOSE,
)
_REMARK = re.compile(r"(& |\( |\\q+uad )*\\(text\w*|mbox) \{ (?!(for|if|when|where|with) )")
_COMMENT = re.compile(r"#(?!\d).*")
_NEW_STATEMENT = re.compile(r"\n(?=[ \t]*[^\W\d][\w'′*\u0300-\u036f]*[ \t]*(:?=|<-|←))")
# Each replacement is as long as what it replaces, so that every position stays true.
_RESPELT = [
    ("<sup>", "^   {"),
    ("<sub>", "_   {"),
    ("</su[pb]>", "}     "),
    (r"(?<![\w)\]}*^'])\*([^\W\d_])\*(?![\w(*])", r" \1 "),  # This is Markdown's emphasis.
    (r"(?<=\s)<-(?=\s)", "= "),
    (r"([{_∈]|\\in\W{0,3}?)\]([^][]{1,30},[^][]{1,30})(?=[][])", r"\1(\2"),  # These two are the French ]0, 1[.
    (r"((?:[{_∈]|\\in\W{0,3}?)[(\[][^][()]{1,30},[^][()]{1,30})\[", r"\1)"),
]
_ACCENTS = {"\u0304": "bar", "\u0305": "bar", "\u0303": "tilde", "\u0302": "hat"}
_OPENING = {"(": ")]", "[": ")]", "{": "}", "\\{": "\\}"}  # An interval may be open at one end only.
_GROUPING = re.compile("[pbBv]?matrix|smallmatrix|array|d?cases")


@dataclass(frozen=True)
class Token:
    # A word is a run of letters, which may be several symbols. A name is one thing, as a LaTeX command is.
    kind: Literal["number", "word", "name", "sign", "group"]
    text: str  # For a group, it is the opening bracket or the environment.
    start: int
    end: int
    inside: tuple["Token", ...] = ()
    closing: str = ""

    def is_sign(self, *signs: str) -> bool:
        return self.kind == "sign" and self.text in signs

    @property
    def is_letters(self) -> bool:
        return self.kind in ("word", "name")

    @property
    def spelt(self) -> str:
        """The token and all inside it, without braces."""
        inner = "".join(each.spelt for each in self.inside)
        return self.text if self.kind != "group" else inner if self.text == "{" else f"{self.text}{inner}{self.closing}"


class Macro(NamedTuple):
    arguments: int
    body: str


def tokens_of(text: str, macros: Mapping[str, Macro]) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(f"it is longer than {MAX_CHARACTERS:,} characters", 0)
    if "\\" not in text:  # In plain text, a line that begins with a name and an equals sign is a new statement.
        text = _NEW_STATEMENT.sub(";", _COMMENT.sub(lambda comment: " " * len(comment[0]), text))
    for pattern, plain in _RESPELT:
        text = re.sub(pattern, plain, text)
    return _nested(_without_layout(_without_remarks(_expanded(list(_flat(text)), macros))))


def _flat(text: str) -> Iterator[Token]:
    """Commands are left as signs here, since any of them may be the student's own macro."""
    for match in _TOKEN.finditer(text):
        spelling, (start, end) = match[0], match.span()
        if match.lastgroup in ("raised", "lowered"):
            plain = unicodedata.normalize("NFKC", spelling).replace("ɑ", "α")
            inner = _flat(f"{'^' if match.lastgroup == 'raised' else '_'}{{{plain}}}")
            yield from (replace(token, start=start, end=end) for token in inner)
        elif match.lastgroup == "number":
            yield Token("number", spelling.replace("{,}", "."), start, end)
        elif match.lastgroup == "word":
            yield Token("word", spelling, start, end)
        elif spelling not in _SIGNS | _NAMES and (plain := unicodedata.normalize("NFKD", spelling)) != spelling:
            yield from (replace(token, start=start, end=end) for token in _flat(plain))
        else:
            yield Token("sign", "\\\\" if spelling.startswith("\\\\") else spelling, start, end)


def _argument(pending: list[Token], command: Token) -> list[Token]:
    """Takes a command's next argument from the tokens that are pending, of which the next is the last."""
    if not pending:
        raise UnreadableError(f"{command.text} lacks an argument", command.start, command.end)
    if not pending[-1].is_sign("{"):
        return [pending.pop()]
    taken, depth = [pending.pop()], 1
    while depth:
        if not pending:
            raise UnreadableError("this { is never closed", taken[0].start)
        taken.append(pending.pop())
        depth += taken[-1].is_sign("{") - taken[-1].is_sign("}")
    return taken[1:-1]


def _expanded(tokens: list[Token], macros: Mapping[str, Macro]) -> list[Token]:
    pending, done, expansions = tokens[::-1], [], 0
    while pending:
        token = pending.pop()
        if token.text not in macros:
            done.append(token)
            continue
        macro, expansions, arguments = macros[token.text], expansions + 1, {}
        for number in range(1, macro.arguments + 1):
            if pending and pending[-1].kind == "word" and len((word := pending[-1]).text) > 1:  # TeX takes one letter.
                first = replace(word, text=word.text[0], end=word.start + 1)
                pending[-1:] = replace(word, text=word.text[1:], start=word.start + 1), first
            arguments[f"#{number}"] = _argument(pending, token)
        end = max([token.end, *(each.end + 1 for argument in arguments.values() for each in argument[-1:])])
        for each in reversed(list(_flat(macro.body[:MAX_CHARACTERS]))):
            pending += reversed(arguments.get(each.text, [replace(each, start=token.start, end=end)]))
            if expansions > MAX_EXPANSIONS or len(pending) + len(done) > MAX_TOKENS:
                raise UnreadableError(f"the macro {token.text} grows too long, or never ends", token.start, token.end)
    return done


def _without_remarks(tokens: list[Token]) -> list[Token]:
    """A last column of words beside a line of a chain is a remark on that step, unless it gives a range."""
    done, is_in_cases, has_equals, is_remark = [], False, False, False
    for place, token in enumerate(tokens):
        if token.is_sign("\\\\") or token.text.startswith("\\end"):
            has_equals = is_remark = False
        elif token.is_sign("&") and has_equals and not is_in_cases:
            is_remark = is_remark or bool(
                _REMARK.match("".join(each.text + " " for each in tokens[place + 1 : place + 6]))
            )
        if re.match(r"\\(begin|end).*(cases|array|matrix)", token.text):
            is_in_cases = "begin" in token.text
        has_equals = has_equals or _SIGNS.get(token.text, token.text) == "="
        if not is_remark:
            done.append(token)
    return done


def _without_layout(tokens: list[Token]) -> list[Token]:
    pending, done = tokens[::-1], list[Token]()
    while pending:
        token = pending.pop()
        text = token.text.rstrip("*") if token.text.startswith("\\") else token.text
        if token.kind != "sign":
            done.append(token)
        elif _KEEPS_ITS_ARGUMENT.fullmatch(text):
            inner = _argument(pending, token)
            if len(inner) > 1 and done and done[-1].is_sign("^", "_"):
                inner = [replace(token, text="{"), *inner, replace(inner[-1], kind="sign", text="}")]
            pending += reversed([replace(each, start=token.start) if each is inner[0] else each for each in inner])
        elif text == r"\underline" and len(pending) > 2 and pending[-1].is_sign("{") and not pending[-3].is_sign("}"):
            pending += reversed(_argument(pending, token))  # Under more than a letter, it only marks the answer.
        elif _DROPS_ITS_ARGUMENT.fullmatch(text):
            _argument(pending, token)
            if text.endswith(("rel", "set")):
                pending += reversed(_argument(pending, token))
        elif text in (r"\underbrace", r"\overbrace"):
            inner = _argument(pending, token)
            if pending and pending[-1].is_sign("_", "^"):
                _argument(pending, pending.pop())
            pending += reversed(inner)
        elif _LAYOUT.fullmatch(text):
            if text in (r"\left", r"\right") and pending and pending[-1].is_sign("."):
                pending[-1] = replace(pending[-1], text="" if text == r"\left" else ".}")
            elif pending and pending[-1].is_sign(*_OPENING):  # An edit of the bracket must take its size along.
                pending[-1] = replace(pending[-1], start=token.start if text[1:2].isalpha() else pending[-1].start)
        elif text in _ACCENTS and done and done[-1].is_letters:
            last = done.pop()
            *before, letter = list(last.text) if last.kind == "word" else [last.text]
            done += [replace(last, text="".join(before))] if before else []
            done += [replace(last, kind="name", text=_ACCENTS[text]), replace(last, text=letter, end=token.end)]
        elif text in _SIGNS:
            done.append(replace(token, text=_SIGNS[text]))
        elif text in _NAMES or re.fullmatch(r"\\[A-Za-z]+", text):
            name = text.lstrip("\\")
            done.append(replace(token, kind="name", text=_NAMES.get(name, name)))
        elif text:
            done.append(token)
    return done


def _nested(tokens: Sequence[Token]) -> list[Token]:
    open_groups: list[tuple[Token, list[Token]]] = []
    level: list[Token] = []
    for token in tokens:
        environment = re.match(r"\\(begin|end)\s*\{(\w+)", token.text)
        if (environment and not _GROUPING.fullmatch(environment[2])) or (token.is_sign(".}") and not open_groups):
            continue
        if token.is_sign(*_OPENING) or (environment and environment[1] == "begin"):
            open_groups.append((replace(token, text=environment[2]) if environment else token, level))
            level = []
            if len(open_groups) > MAX_DEPTH:
                raise UnreadableError(f"its brackets are more than {MAX_DEPTH} deep", token.start)
        elif token.is_sign(")", "]", "}", "\\}", ".}") or environment:
            if not open_groups:
                raise UnreadableError("this bracket closes nothing", token.start, token.end)
            opening, outer = open_groups.pop()
            due = _OPENING.get(opening.text)
            is_due = (
                environment[2] == opening.text
                if environment
                else token.text in (".}", due, *(due or "") * (due == ")]"))
            )
            if not is_due:
                raise UnreadableError("this bracket is never closed", opening.start, opening.end)
            level = [*outer, Token("group", opening.text, opening.start, token.end, tuple(level), token.text)]
        else:
            level.append(token)
    if open_groups:
        raise UnreadableError("this bracket is never closed", open_groups[-1][0].start, open_groups[-1][0].end)
    return level


def split(tokens: Sequence[Token], *signs: str) -> list[list[Token]]:
    pieces: list[list[Token]] = [[]]
    for token in tokens:
        if token.is_sign(*signs):
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces
