"""The short forms of texting and note-taking."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from random import Random

from perturbations.edits import Edit
from perturbations.languages import Language
from perturbations.lexicon import Swaps
from perturbations.misspelling import Candidate, Chance, Misspeller
from perturbations.order import own_content_first
from perturbations.passage import Passage
from perturbations.reading import has_one_reading
from perturbations.words import SMALL_WORDS, Word

_INNER_VOWEL = re.compile(r"(?<=[^aeiouy])[aeiou](?=[^aeiouy])")
_FIRST_SYLLABLE = re.compile(r"(?i)[^aeiouy]*.")
_SHORTEST = 5  # Letters. Nobody saves time on a shorter word.
_MOST_VOWELS_DROPPED = 3


class Abbreviations(Swaps):
    """Swaps the words of its lexicon. At the readable level it also drops the vowels that a word can spare."""

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        if passage.level != "readable":
            return super().__call__(passage, rng)

        without_vowels, blocked, listed = _WITHOUT_VOWELS.for_passage(passage, rng), passage.blocked, self.first_words

        def edit_of(word: Word) -> Edit | None:
            if not blocked[word.start] and word.text.lower() in listed and (edit := self.swap(passage, word, rng)):
                return edit
            return without_vowels(word) if len(word.text) >= _SHORTEST else None

        return own_content_first(passage, edit_of, rng)

    def fits(self, passage: Passage, edit: Edit) -> bool:
        """At the readable level, "doc" does not stand for "document" in a text that also has a doctor."""
        short, long = edit.replacement.lower(), passage.text[edit.start : edit.end].lower()
        if passage.level != "readable" or long in SMALL_WORDS:
            return True
        others = passage.marking.vocabulary - {long}
        return others.isdisjoint(self._meanings.get(short, ())) and f" {short}" not in " " + " ".join(others)

    @cached_property
    def _meanings(self) -> dict[str, list[str]]:
        """The words that each short form stands for."""
        meanings = defaultdict(list)
        for word, entries in self.lexicon.items():
            for entry in entries:
                meanings[entry.replacement].append(word)
        return dict(meanings)


def _short_forms(word: str, language: Language, chance: Chance) -> list[Candidate]:
    """Shortest first. A vowel is spare if the word has one reading without it, which the i of "compliment" is not."""
    first_syllable = _FIRST_SYLLABLE.match(word)
    if first_syllable is None or word.lower() in SMALL_WORDS:
        return []
    vowels = [match.start() for match in _INNER_VOWEL.finditer(word, first_syllable.end())]
    spare = [i for i in reversed(vowels) if has_one_reading(_without(word, [i]), word, language)][:_MOST_VOWELS_DROPPED]
    return [(_without(word, spare[:count]), "dropped vowels") for count in range(len(spare), 0, -1)]


def _without(word: str, positions: list[int]) -> str:
    """The positions are in falling order."""
    for i in positions:
        word = word[:i] + word[i + 1 :]
    return word


_WITHOUT_VOWELS = Misspeller(_short_forms, draws=1)
