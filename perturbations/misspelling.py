"""Draws a made-up spelling of a word that a reader can take for no other word."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from hashlib import blake2b
from random import Random

from perturbations.edits import Edit
from perturbations.languages import Language
from perturbations.passage import Passage
from perturbations.reading import spelling_of
from perturbations.words import Word

Chance = Callable[[], float]  # Gives up to 64 numbers from 0 to 1.
Candidate = tuple[str, str]  # A spelling, and its kind of edit.
Candidates = Callable[[str, Language, Chance], Iterable[Candidate]]  # For one word, in random order.

_Draw = tuple[str, str, tuple[str, ...]]  # A spelling, its kind of edit, and its rivals.
_NOTHING: _Draw = ("", "", ())
_DRAWS = 8
_REMEMBERED_WORDS = 20_000


class Misspeller:
    """A word has eight fixed draws, and a question takes one of them.

    Checking a spelling against the dictionary is the slowest step in making questions. With fixed draws, a word that
    is in thousands of questions needs few checks, and what a question gets never depends on the questions before it.
    """

    def __init__(self, candidates: Candidates) -> None:
        self._candidates = candidates
        self._drawn: dict[Language, dict[str, list[_Draw | None]]] = defaultdict(dict)

    def __call__(self, passage: Passage, rng: Random, word: Word) -> Edit | None:
        text, start, end = word
        language = passage.marking.language
        remembered = self._drawn[language]
        if (draws := remembered.get(text)) is None:
            if len(remembered) > _REMEMBERED_WORDS:
                remembered.clear()
            draws = remembered[text] = [None if language.can_slip(text) else _NOTHING] * (2 * _DRAWS)
        number, protected = int(rng.random() * _DRAWS), passage.is_protected(word)
        place = 2 * number + protected
        draws[place] = drawn = draws[place] or self._draw(text, number, protected, language)
        new, kind, rivals = drawn
        return passage.allowed_misspelling(Edit(start, end, new, kind), text, rivals) if new else None

    def _draw(self, word: str, number: int, protected: bool, language: Language) -> _Draw:
        noise = iter(blake2b(f"{word}/{number}".encode()).digest())
        for new, kind in self._candidates(word, language, lambda: next(noise, 0) / 256):
            spelling = spelling_of(new, word, language)
            if spelling.restores if protected else spelling.is_clear:
                return new, kind, spelling.rivals
        return _NOTHING


def shuffled(entries: Sequence[Candidate], chance: Chance) -> Iterator[Candidate]:
    left = list(entries)
    while left:
        yield left.pop(int(chance() * len(left)))
