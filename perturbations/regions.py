"""Finds the stretches of a text that are kept whole: its options and its payload."""

import re
from collections.abc import Iterable, Iterator

from perturbations.options import labelled_lines, lettered_runs
from perturbations.protection import Protection

Span = tuple[int, int]

# These two start with a literal character, which makes searching several times faster.
_HEADING = re.compile(
    r":(?:(?<=[Oo]ptions:)|(?<=OPTIONS:)|(?<=[Cc]hoices:)|(?<=CHOICES:))\s*(?:\S.*(?:\n[ \t]*)?)*",
)
_HEADING_LENGTH = len("Options")  # And of "Choices".
_LABELS_IN_LINE = re.compile(r"\(?\b[Aa]\) .{1,500}?\b[Bb]\) .*")
_CODE_AND_LINKS = re.compile(r"```[\s\S]*?(?:```|\Z)|`[^`\n]+`|://\S+")
_OWN_PARTS = r"(?:letters?|characters?|words?|lines?|sentences?|strings?)"
_ABOUT_ITSELF = re.compile(
    # Its letters and layout.
    r"\b(?:(?:mis)?spel(?:l|t)\w*|typos?|anagrams?|vowels?|consonants?|syllables?|rhym\w+|punctuation|commas"
    r"|(?:upper|lower)[ -]?case|capitali[sz]\w+|capital letters?|case[ -]sensitive|alphabetical\w*|verbatim"
    r"|palindrom\w+|unscrambl\w+|(?:en|de)(?:code|crypt)|cipher|(?:reverse|of) the string|reverse(?=:)"
    # Its grammar.
    r"|(?:un)?gramma[rt]\w*|plural|singular|(?:past|present|future) (?:tense|participle)|parts? of speech"
    r"|(?:pre|suf)fix|in the blanks?|(?:correct|fix|find) the (?:errors?|mistakes?)"
    # What its words mean.
    r"|synonym\w*|antonym\w*|homophones?|abbreviations?|acronyms?|proverb|idiom|dictionary"
    r"|(?:opposite|meaning|definition) of|what does [^.?\n]{1,60} (?:mean|stand for)|how do you say"
    r"|translate(?=:| (?:to|into|from|this)\b| [^.?\n]{1,80} (?:in)?to \w+(?:ish|ch|an|ese)\b)"
    r"|(?:british|american) (?:term|english)|the (?:word|letter|phrase|verb|noun|adjective)"
    # Counts of its parts.
    r"|how many [a-z](?:'?s)? (?:are|in|does)|how (?:many times|often) does [^.?\n]{1,60} (?:appear|occur)"
    rf"|(?:how many|number of|count the|first|second|third|last|longest|shortest|which) {_OWN_PARTS})\b"
)


def found(patterns: Iterable[str], text: str) -> Iterator[Span]:
    """What regular expressions find: their groups, or the whole match if they have none."""
    for pattern in patterns:
        for match in re.finditer(pattern, text):
            yield from (span for span in match.regs[1:] or match.regs if span[0] < span[1])


def options(text: str) -> list[Span]:
    """The block under a heading, up to a blank line, and any run of labels that starts with A and B."""
    spans = [(match.start() - _HEADING_LENGTH, match.end()) for match in _HEADING.finditer(text)]
    if spans and spans[0][1] == len(text) and not any(labelled_lines(text[: spans[0][0]])):
        return spans
    if "A) " in text or "a) " in text:
        spans += (match.span() for match in _LABELS_IN_LINE.finditer(text))
    runs = lettered_runs(labelled_lines(text))
    return spans + [(run[0].line_span[0], run[-1].line_span[1]) for run in runs if len(run) > 1]


def payload(text: str, protection: Protection) -> list[Span]:
    spans = list(found(protection.payload, text))
    described = spans or protection.key_words or protection.key_phrases or protection.invented_people
    if not described and _ABOUT_ITSELF.search(text.lower()):
        return [(0, len(text))]  # It asks about wording, spelling or layout, and nothing marks which part.
    if "`" in text or "://" in text:
        spans += (match.span() for match in _CODE_AND_LINKS.finditer(text))
    return spans + list(found(protection.also_keep, text))
