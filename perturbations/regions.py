"""Finds the stretches of a text that are kept whole: its options and its payload."""

import re
from collections.abc import Iterable, Iterator

from perturbations.protection import Protection

Span = tuple[int, int]

_HEADING = re.compile(r"(?:Options|OPTIONS|Choices|CHOICES|Answer choices|Answer options):\s*(?:\S.*(?:\n[ \t]*)?)*")
_LABELLED_LINE = re.compile(r"^[ \t]*[(\[]?([A-Za-z])[)\].:](?!\S).*", re.MULTILINE)
_LABELS_IN_LINE = re.compile(r"\(?\b[Aa]\) .{1,500}?\b[Bb]\) .*")
_CODE_AND_LINKS = re.compile(r"```[\s\S]*?(?:```|\Z)|`[^`\n]+`|://\S+")
_OWN_PARTS = r"(?:letters?|characters?|words?|lines?|sentences?)"
_ABOUT_ITSELF = re.compile(
    r"\b(?:(?:mis)?spel(?:l|t)\w*|typos?|anagrams?|vowels?|consonants?|syllables?|rhym\w+|punctuation|commas"
    r"|(?:upper|lower)[ -]?case|capitali[sz]\w+|capital letters?|case[ -]sensitive|alphabetical\w*|verbatim"
    rf"|(?:how many|number of|count the|first|second|third|last|longest|shortest) {_OWN_PARTS}|the (?:word|letter))\b"
)


def found(patterns: Iterable[str], text: str) -> Iterator[Span]:
    """What regular expressions find: their groups, or the whole match if they have none."""
    for pattern in patterns:
        for match in re.finditer(pattern, text):
            yield from (span for span in match.regs[1:] or match.regs if span[0] < span[1])


def options(text: str) -> Iterator[Span]:
    """The block under a heading, up to a blank line, and any run of labels that starts with A and B."""
    yield from (match.span() for match in _HEADING.finditer(text))
    if "A) " in text or "a) " in text:
        yield from (match.span() for match in _LABELS_IN_LINE.finditer(text))
    start, expected = 0, ""
    for line in _LABELLED_LINE.finditer(text):
        letter = line[1].upper()
        if letter == "A":
            start, expected = line.start(), "B"
        elif letter == expected:
            yield start, line.end()
            start, expected = line.end(), chr(ord(letter) + 1)


def payload(text: str, protection: Protection) -> list[Span]:
    spans = list(found(protection.payload, text))
    described = spans or protection.key_words or protection.key_phrases or protection.invented_people
    if not described and _ABOUT_ITSELF.search(text.lower()):
        return [(0, len(text))]  # It asks about spelling or layout, and nothing says of which part.
    if "`" in text or "://" in text:
        spans += (match.span() for match in _CODE_AND_LINKS.finditer(text))
    return spans
