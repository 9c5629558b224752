"""Finds the stretches of a text that are kept whole: its options and its payload."""

import re
from collections.abc import Sequence

from perturbations.edits import Span
from perturbations.options import labelled_lines, lettered_runs
from perturbations.protection import Protection

# These two start with a literal character, which makes searching several times faster.
_HEADING = re.compile(
    r":(?:(?<=[Oo]ptions:)|(?<=OPTIONS:)|(?<=[Cc]hoices:)|(?<=CHOICES:))\s*(?:\S.*(?:\n[ \t]*)?)*",
)
_HEADING_LENGTH = len("Options")  # And of "Choices".
_LABELS_IN_LINE = re.compile(r"\(?\b[Aa]\) .{1,500}?\b[Bb]\) .*")
_PROSE_OPTION = re.compile(r"\n[(\[]?[A-Za-z][)\].:] +(\S+ +\S.*)")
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
_JUDGES_WORDING = re.compile(
    r"\b(?:errors?|mistakes?|written|worded|wording|phras\w+|proofread\w*|underlined|standard english|identical"
    r"|no change|exact (?:match|copy|quote)|(?:in)?correct (?:sentence|form|version|word|name|title)s?"
    r"|(?:sentence|version)s? (?:is|are) (?:in)?correct)\b"
)


def found(patterns: Sequence[str], text: str) -> list[Span]:
    """What regular expressions find: their groups, or the whole match if they have none."""
    matches = (match for pattern in patterns for match in re.finditer(pattern, text))
    return [span for match in matches for span in match.regs[1:] or match.regs if span[0] < span[1]] if patterns else []


def options(text: str) -> list[Span]:
    """The block under a heading, up to a blank line, and any run of labels that starts with A and B."""
    spans = [(match.start() - _HEADING_LENGTH, match.end()) for match in _HEADING.finditer(text)]
    if spans and spans[0][1] == len(text) and not any(labelled_lines(text[: spans[0][0]])):
        return spans
    if "A) " in text or "a) " in text:
        spans += (match.span() for match in _LABELS_IN_LINE.finditer(text))
    runs = lettered_runs(labelled_lines(text))
    return spans + [(run[0].line_span[0], run[-1].line_span[1]) for run in runs if len(run) > 1]


def prose_options(text: str, start: int) -> list[Span]:
    """The texts of the lettered options from `start` on that have several words. One word, such as Yes, is a label."""
    return [match.span(1) for match in _PROSE_OPTION.finditer(text, max(start - 1, 0))]


def also_kept(text: str, protection: Protection) -> list[Span]:
    """What is kept like the payload, but is never taken for the part that a question asks about."""
    spans = found(protection.also_keep, text)
    if "`" in text or "://" in text:
        spans += (match.span() for match in _CODE_AND_LINKS.finditer(text))
    return spans


def is_described(protection: Protection) -> bool:
    """Whether someone has said what decides the answer in such texts."""
    return bool(protection.key_words or protection.key_phrases or protection.invented_people)


def asks_about_wording(text: str) -> bool:
    """Whether a question is about its own words, their spelling or their layout."""
    return bool(_ABOUT_ITSELF.search(text.lower()))


def may_judge_wording(text: str) -> bool:
    """A weaker sign of the same: a slip in an option could make that option the wrong one, or the right one."""
    return asks_about_wording(text) or bool(_JUDGES_WORDING.search(text.lower()))
