"""A student's code as lines of HTML. A full lexer would take a fifth of the time that grading them does."""

import keyword
import re

from markupsafe import Markup, escape

# Each alternative takes what there is and cannot fail part-way, so time is linear in any text.
_TOKEN = re.compile(
    r"""(?P<comment>\#.*)
    |(?P<string>(?P<long>'''|\"\"\")[\s\S]*?(?:(?P=long)|\Z)|'(?:\\.|[^'\\\n])*'?|"(?:\\.|[^"\\\n])*"?)
    |(?P<number>\b\d[\w.]*)
    |(?P<defined>(?<=\bdef\ )\w+)"""
    rf"|(?P<keyword>\b(?:{'|'.join(keyword.kwlist)})\b)",
    re.VERBOSE,
)


def code_lines(text: str) -> list[Markup]:
    pieces: list[str] = []
    done = 0
    for token in _TOKEN.finditer(text):
        opening = f'<span class="{token.lastgroup}">'
        inner = str(escape(token[0])).replace("\n", f"</span>\n{opening}")
        pieces += escape(text[done : token.start()]), f"{opening}{inner}</span>"
        done = token.end()
    return [Markup(line) for line in "".join([*pieces, escape(text[done:])]).removesuffix("\n").split("\n")]
