"""The wording family: the same question in other words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from random import Random

from perturbations.dictionary import installed_file
from perturbations.edits import Edit
from perturbations.lexicon import Entry, Lexicon, Swaps, built_in
from perturbations.passage import Passage
from perturbations.protection import Reason
from perturbations.randomness import in_random_order
from perturbations.words import FUNCTION_WORDS, WORD, is_harmless_slip, is_plain, sections

_LONG_WORD = 7  # From this many letters, a word is still recognised after two slips.
_CONTEXT = sections("context.txt")["sentences"]


def misspellings() -> Lexicon:
    """nlpaug's real misspellings, less those that are other words or are too far off to be recognised."""
    from rapidfuzz.distance import OSA

    table = installed_file("nlpaug", "res/word/spelling/spelling_en.txt").read_text("utf-8", errors="replace")
    lexicon = defaultdict(list)
    for word, *others in filter(None, map(str.split, table.splitlines())):
        if is_plain(word) and word.islower():
            slips = 2 if len(word) >= _LONG_WORD else 1
            for other in others:
                close = (
                    is_plain(other) and other.islower() and other[0] == word[0] and OSA.distance(word, other) <= slips
                )
                if close and other != word and is_harmless_slip(other):
                    lexicon[word].append(Entry(other, "misspelling"))
    return dict(lexicon)


def british_spellings() -> Lexicon:
    return built_in("american_to_british")()


def american_spellings() -> Lexicon:
    return {
        entry.replacement: [Entry(american, "American spelling")]
        for american, entries in british_spellings().items()
        for entry in entries
    }


class Contractions(Swaps):
    """Contracts only what stays grammatical, and leaves the reach of a "not" alone."""

    def fits(self, passage: Passage, edit: Edit) -> bool:
        following = passage.text[edit.end : edit.end + 12]
        if edit.replacement.endswith("n't"):
            return not following.startswith((" only", " both", " all ", " just", " to "))
        return bool(re.match(r" (?!and\b|or\b|but\b)\w", following))  # Not in "what it is."


def irrelevant_sentence(passage: Passage, rng: Random) -> Iterator[Edit]:
    """Goes first, where it parts nothing that belongs together, and shares no subject with the question."""
    marking = passage.marking
    if not marking.words or marking.starts[0] > 1 or passage.reasons(0) & (Reason.PAYLOAD | Reason.OPTIONS):
        return
    stems = {word[:4] for word in marking.vocabulary}
    for sentence in in_random_order(_CONTEXT, rng):
        if stems.isdisjoint(word[:4] for word in WORD.findall(sentence.lower()) if word not in FUNCTION_WORDS):
            yield Edit(0, 0, f"{sentence} ", "added sentence")


_SMALL = (  # noqa: SIM905
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
).split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
# Up to 999, since a longer number may be a year or a code; and only between words, so never in a formula or a list.
_COUNT = re.compile(r"(?<=[A-Za-z] )(?:0|[1-9][0-9]{0,2})(?= [a-z]{2}|[.?](?:\s|\Z)|, [a-z]{2})")
_NOT_NEXT_TO_A_COUNT = frozenset(_SMALL) | {*_TENS, "hundred", "thousand", "am", "pm", "half", "third", "quarter"}


def in_words(number: int) -> str:
    """A number from 0 to 999."""
    if number < 20:
        return _SMALL[number]
    if number < 100:
        return _TENS[number // 10 - 2] + (f"-{_SMALL[number % 10]}" if number % 10 else "")
    return f"{_SMALL[number // 100]} hundred" + (f" {in_words(number % 100)}" if number % 100 else "")


def numbers_in_words(passage: Passage, rng: Random) -> Iterator[Edit]:
    marking = passage.marking
    if not marking.vocabulary.isdisjoint(("digit", "digits", "binary", "base", "numeral", "numerals")):
        return
    for match in _COUNT.finditer(passage.text):
        i = marking.touching(*match.span())[0]
        neighbours = marking.words[i - 1 : i + 2 if marking.gaps[i + 1] == " " else i]
        # "20 one-cent coins" must not become "twenty one-cent coins", and "Apollo 13" and "June 5" are no counts.
        runs_together = any(word.lower().split("-")[0] in _NOT_NEXT_TO_A_COUNT for word in neighbours)
        if not runs_together and not passage.reasons(marking.starts[i - 1]) & Reason.NAME:
            yield Edit(*match.span(), in_words(int(match[0])), "number in words")
