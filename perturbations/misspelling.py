"""Draws a made-up spelling of a word that a reader can take for no other word."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from random import Random

from perturbations.edits import Edit
from perturbations.languages import ENGLISH, Language
from perturbations.order import EditOf
from perturbations.passage import Passage
from perturbations.reading import can_be_restored, has_one_reading, rivals_of
from perturbations.words import SMALL_WORDS, Word, is_harmless_slip

Chance = Callable[[], float]  # Gives up to 64 numbers from 0 to 1.
Candidate = tuple[str, str]  # A spelling, and its kind of edit.
Candidates = Callable[[str, Language, Chance], Iterable[Candidate]]  # For one word, in random order.

_Draw = tuple[str, str, tuple[str, ...]]  # A spelling, its kind of edit, and its rivals.
_NOTHING: _Draw = ("", "", ())
_REMEMBERED_WORDS = 20_000


class Misspeller:
    """A word has a few fixed draws, and a question takes one of them.

    Checking a spelling against the dictionary is the slowest step in making questions. With fixed draws, a word that
    is in thousands of questions needs few checks, and what a question gets never depends on the questions before it.
    """

    def __init__(self, candidates: Candidates, draws: int) -> None:
        self._candidates, self._draws = candidates, draws
        self._drawn: dict[Language, dict[str, list[_Draw | None]]] = defaultdict(dict)

    def for_passage(self, passage: Passage, rng: Random) -> EditOf:
        language, blocked, count, random = passage.marking.language, passage.blocked, self._draws, rng.random
        remembered = self._drawn[language]
        if len(remembered) > _REMEMBERED_WORDS:
            remembered.clear()

        def edit_of(word: Word) -> Edit | None:
            text = word.text
            if (draws := remembered.get(text)) is None:
                draws = remembered[text] = [None if language.can_slip(text) else _NOTHING] * (2 * count)
            place = 2 * int(random() * count) + blocked[word.start]  # A protected word has draws of its own.
            if (drawn := draws[place]) is None:
                drawn = draws[place] = self._draw(text, place // 2, place % 2 == 1, language)
            return None if drawn is _NOTHING else passage.misspelled(word, *drawn)

        return edit_of

    def _draw(self, word: str, number: int, protected: bool, language: Language) -> _Draw:
        noise = iter(blake2b(f"{word}/{number}".encode()).digest())
        # A small English word has many neighbours, but grammar tells a reader which one is meant.
        may_have_rivals = not protected and language is ENGLISH and word.lower() in SMALL_WORDS
        has_just_one_reading = can_be_restored if protected else has_one_reading
        for new, kind in self._candidates(word, language, lambda: next(noise, 0) / 256):
            if may_have_rivals:
                if is_harmless_slip(new) and (rivals := rivals_of(new, word, language)) is not None:
                    return new, kind, rivals
            elif has_just_one_reading(new, word, language):
                return new, kind, ()
        return _NOTHING


def shuffled(entries: Sequence[Candidate], chance: Chance) -> Iterator[Candidate]:
    left = list(entries)
    while left:
        yield left.pop(int(chance() * len(left)))
