"""The short forms of texting and note-taking."""

import re
from collections.abc import Iterator
from functools import lru_cache
from random import Random

from perturbations.edits import Edit
from perturbations.languages import ENGLISH
from perturbations.lexicon import Swaps
from perturbations.order import own_content_first
from perturbations.passage import Passage
from perturbations.reading import spelling_of
from perturbations.words import SMALL_WORDS, Word, is_plain

_INNER_VOWEL = re.compile(r"(?<=[^aeiouy])[aeiou](?=[^aeiouy])")
_FIRST_SYLLABLE = re.compile(r"(?i)[^aeiouy]*.")
_SHORTEST = 5  # Letters. Nobody saves time on a shorter word.
_MOST_VOWELS_DROPPED = 3


class Abbreviations(Swaps):
    """Swaps the words of its lexicon. At the readable level it also drops the vowels that a word can spare."""

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        if passage.level != "readable":
            return super().__call__(passage, rng)

        def edit_of(word: Word) -> Edit | None:
            if not passage.is_protected(word) and (edit := self.swap(passage, word, rng)):
                return edit
            for form in _short_forms(word.text):
                if edit := passage.misspell(word, form, "dropped vowels"):
                    return edit
            return None

        return own_content_first(passage, edit_of, rng)

    def fits(self, passage: Passage, edit: Edit) -> bool:
        """At the readable level, "doc" does not stand for "document" in a text that also has a doctor."""
        short, long = edit.replacement.lower(), passage.text[edit.start : edit.end].lower()
        if passage.level != "readable" or long in SMALL_WORDS:
            return True
        alike = [word for word in passage.marking.vocabulary if word.startswith(short[0]) and word != long]
        return not any(word.startswith(short) or short in dict(self.lexicon.get(word, ())) for word in alike)


@lru_cache(maxsize=1 << 14)
def _short_forms(word: str) -> list[str]:
    """Shortest first. A vowel is spare if the word has one reading without it, which the i of "compliment" is not."""
    lower, first_syllable = word.lower(), _FIRST_SYLLABLE.match(word)
    if len(word) < _SHORTEST or not (is_plain(word) and first_syllable) or lower in SMALL_WORDS:
        return []
    vowels = [match.start() for match in _INNER_VOWEL.finditer(word, first_syllable.end())]
    spare = [i for i in reversed(vowels) if spelling_of(_without(word, [i]), word, ENGLISH).is_clear][
        :_MOST_VOWELS_DROPPED
    ]
    return [_without(word, spare[:count]) for count in range(len(spare), 0, -1)]


def _without(word: str, positions: list[int]) -> str:
    return "".join(letter for i, letter in enumerate(word) if i not in positions)
