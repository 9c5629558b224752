"""Finds a question's lettered options."""

import re
from functools import lru_cache
from typing import NamedTuple

# (A), [A], A), A. or A:, in either case, at the start of a line.
_OPTION = re.compile(r"^(?P<label>[(\[]?(?P<letter>[A-Za-z])[)\].:])(?: +(?P<text>.*))?$", re.MULTILINE)


class Option(NamedTuple):
    text: str
    label_span: tuple[int, int]
    text_span: tuple[int, int]


@lru_cache(maxsize=64)
def find_options(question: str) -> tuple[Option, ...]:
    """The last run of lines that are lettered from A on. An option's position gives its letter."""
    options: list[Option] = []
    for line in _OPTION.finditer(question, max(question.rfind("Options:"), 0)):
        position = ord(line["letter"].upper()) - ord("A")
        if position == 0:
            options = []
        if position == len(options):
            text = (line["text"] or "").rstrip()
            start = line.start("text") if text else line.end()
            options.append(Option(text, line.span("label"), (start, start + len(text))))
    return tuple(options)


def option_target(position: int) -> str:
    """How a target names the option at this position: 1 is "(B)"."""
    return f"({chr(ord('A') + position)})"
