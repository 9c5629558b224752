"""The errors of writers with dyslexia."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache
from random import Random

from perturbations.edits import Edit
from perturbations.languages import Language
from perturbations.lexicon import Entry, Lexicon, Swaps, built_in
from perturbations.misspelling import Candidate, Chance, Misspeller, shuffled
from perturbations.order import own_content_first
from perturbations.passage import Passage
from perturbations.people import FIRST_NAMES
from perturbations.words import SMALL_WORDS, Word, dictionary, match_case, sections

_BY_SOUND, _MIRRORED = "spelled by sound", "mirrored letter"
_SWAPS_FIRST = 0.06  # So that swapped letters are about 8% of the errors, as in real writing.
_MIRRORS_FIRST = 0.3

# An ending may go only where the words around it say the same: "three bird", "she walk", "has finish".
_ENDINGS = ("s", "ed", "ing")
_COUNTS = re.compile(r"\d\d+|[2-9]|two|three|four|five|six|seven|eight|nine|ten|many|several|these|those|both")
_HE_OR_SHE = frozenset({"he", "she", *map(str.lower, FIRST_NAMES)})
_HAVE = frozenset({"has", "have", "had"})
_OPENS_AN_OBJECT = frozenset({"a", "an", "the", "his", "her", "their"})
_SHORTEST_STEM = 4


class Dyslexia(Swaps):
    """Swaps the words of its lexicon. At the readable level it swaps in only real words, and misspells by rule."""

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        if passage.level != "readable":
            return super().__call__(passage, rng)
        confusions, blocked = self._real_words, passage.blocked
        swapped, by_rule = _SWAPPED.for_passage(passage, rng), _BY_RULE.for_passage(passage, rng)

        def edit_of(word: Word) -> Edit | None:
            if rng.random() < _SWAPS_FIRST and (edit := swapped(word)):
                return edit
            if blocked[word.start]:
                return by_rule(word)
            if word.text.lower() in confusions.first_words and (edit := confusions.swap(passage, word, rng)):
                return edit
            if word.text.endswith(_ENDINGS) and (edit := _without_ending(passage, word)) and passage.allows(edit):
                return edit
            return by_rule(word)

        return own_content_first(passage, edit_of, rng)

    @cached_property
    def _real_words(self) -> Swaps:
        def load() -> Lexicon:
            listed = {**built_in("confusions")(), **self.load()}
            real = {word: list(filter(_is_real_word, entries)) for word, entries in listed.items()}
            return {word: entries for word, entries in real.items() if entries}

        return Swaps(load, self.additions)


def _is_real_word(entry: Entry) -> bool:
    return entry.kind in ("homophone", "look-alike word") and entry.replacement in dictionary()


def _with_swapped_letters(word: str, language: Language, chance: Chance) -> Iterator[Candidate]:
    swaps = [(word[:i] + word[i + 1] + word[i] + word[i + 2 :], "swapped letters") for i in range(1, len(word) - 1)]
    return shuffled(swaps, chance)


def _by_sound_or_mirrored(word: str, language: Language, chance: Chance) -> Iterator[Candidate]:
    for kind in (_MIRRORED, _BY_SOUND) if chance() < _MIRRORS_FIRST else (_BY_SOUND, _MIRRORED):
        yield from shuffled(_spellings(word, kind), chance)


_SWAPPED = Misspeller(_with_swapped_letters, draws=3)
_BY_RULE = Misspeller(_by_sound_or_mirrored, draws=4)


@lru_cache(maxsize=1 << 14)
def _spellings(word: str, kind: str) -> list[Candidate]:
    lower = word.lower()
    return [
        (match_case(lower[: match.start()] + new + lower[match.end() :], word), kind)
        for pattern, replacements in _rules()[kind]
        if pattern.search(lower)
        for match in pattern.finditer(lower)
        for new in replacements
    ]


@cache
def _rules() -> dict[str, list[tuple[re.Pattern[str], list[str]]]]:
    return {
        kind: [(re.compile(pattern), [each.strip("~") for each in new]) for pattern, *new in map(str.split, lines)]
        for kind, lines in sections("sounds.txt").items()
    }


def _without_ending(passage: Passage, word: Word) -> Edit | None:
    text, marking = word.text, passage.marking
    if text in SMALL_WORDS or text.endswith("ss") or not marking.language.knows(text):
        return None
    i = marking.touching(word.start, word.start)[-1]
    before = marking.lowered[i - 1] if i and marking.gaps[i] == " " else ""
    after = marking.lowered[i + 1] if marking.gaps[i + 1] == " " and i + 1 < len(marking.words) else ""
    if text.endswith("ing"):  # Not after "was": "was give the book" could stand for "was given the book".
        stem, is_spare = text[:-3], after in _OPENS_AN_OBJECT and before.isalpha() and before not in SMALL_WORDS
    elif text.endswith("ed"):  # Anywhere else it carries the tense.
        stem, is_spare = text[:-2], before in _HAVE
    else:
        stem, is_spare = text[:-1], before in _HE_OR_SHE or bool(_COUNTS.fullmatch(before))
    # With two readings, as "bath" and "bathe" for "bathed", it is not clear what the word is without its ending.
    stems = [each for each in ((stem,) if text.endswith("s") else (stem, f"{stem}e")) if each in dictionary()]
    if is_spare and len(stems) == 1 and len(stems[0]) >= _SHORTEST_STEM:
        return Edit(word.start, word.end, stems[0], "dropped ending")
    return None
