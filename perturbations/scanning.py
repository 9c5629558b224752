"""Slips of the scanner: misread glyphs, and stray and lost marks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property, lru_cache, partial
from random import Random

from perturbations.edits import Edit
from perturbations.lexicon import Entry, FromLexicon, Lexicon, built_in
from perturbations.misspelling import Candidate, Misspeller, shuffled
from perturbations.order import word_by_word
from perturbations.passage import Passage
from perturbations.surface import can_be_lost
from perturbations.typos import nlpaug_table
from perturbations.words import Word, is_harmless_slip, is_plain

_LONGEST_RUN = 3  # Of glyphs that are misread together.
_STRAY = "stray mark"
_SHARE_OF_MARKS = 0.4  # Of 112 errors that tesseract 5.3 made on blurred print, 44% were marks.
# Tesseract also adds full stops, commas and straight quotes, but those could part a sentence or open a quotation.
_BEFORE_A_WORD = "‘‘‘“"
_AFTER_A_WORD = "’’’”"
_NEXT_WORD = re.compile(r" [^\W\d]")
_remembered = lru_cache(maxsize=1 << 13)


def glyph_confusions() -> Lexicon:
    """Our own confusions, on top of nlpaug's, which are read in both directions."""
    table = defaultdict(list, {glyphs: list(entries) for glyphs, entries in built_in("ocr")().items()})
    for glyph, others in nlpaug_table("ocr").items():
        for other in others:
            for seen, read in ((glyph, other), (other, glyph)):
                entry = Entry(read, "misread glyph")
                if seen.isalpha() and read.isalnum() and entry not in table[seen]:
                    table[seen].append(entry)
    return dict(table)


class Misreadings(FromLexicon):
    """Misreads one glyph, or one run of glyphs, in a word. At the readable level it also adds and loses marks."""

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        def any_harmless(word: Word) -> Edit | None:
            misreadings = self._harmless(word.text)
            return Edit(word.start, word.end, *rng.choice(misreadings)) if misreadings else None

        misread = self._with_one_reading.for_passage(passage, rng) if passage.needs_one_reading else any_harmless
        if passage.level != "readable":
            return word_by_word(passage, misread, rng)
        made = marks = 0

        def edit_of(word: Word) -> Edit | None:
            """Protected words take no stray mark, so the others make up the share. The first edit is a misreading."""
            nonlocal made, marks
            if made and marks + rng.random() < _SHARE_OF_MARKS * (made + 1):
                mark = _lost_mark(passage, word) or _stray_mark(passage, word, rng)
                if mark and passage.allows(mark):
                    made, marks = made + 1, marks + 1
                    return mark
            edit = misread(word)
            made += edit is not None
            return edit

        return word_by_word(passage, edit_of, rng)

    @cached_property
    def _harmless(self) -> Callable[[str], list[Candidate]]:
        def harmless(word: str) -> list[Candidate]:
            misreadings = _misread(word, self.lexicon) if is_plain(word) else []
            return [(new, kind) for new, kind in misreadings if is_harmless_slip(new)]

        return _remembered(harmless)

    @cached_property
    def _with_one_reading(self) -> Misspeller:
        further = built_in("ocr_further")()
        confusions = {**self.lexicon, **{seen: [*self.lexicon.get(seen, ()), *further[seen]] for seen in further}}
        misread = _remembered(partial(_misread, confusions=confusions))
        return Misspeller(lambda word, _, chance: shuffled(misread(word), chance), draws=5)


def _misread(word: str, confusions: Lexicon) -> list[Candidate]:
    return [
        (word[:start] + read + word[end:], kind)
        for start in range(len(word))
        for end in range(start + 1, min(start + _LONGEST_RUN, len(word)) + 1)
        for read, kind in confusions.get(word[start:end], ())
    ]


def _lost_mark(passage: Passage, word: Word) -> Edit | None:
    if passage.text.startswith((".", ","), word.end) and can_be_lost(passage, word):
        return Edit(word.end, word.end + 1, "", "lost mark")
    return None


def _stray_mark(passage: Passage, word: Word, rng: Random) -> Edit | None:
    text, start, end = passage.text, word.start, word.end
    if passage.is_protected(word):
        return None
    # An apostrophe after an "s" would make a possessive.
    if rng.random() < 0.3 and _NEXT_WORD.match(text, end) and not word.text.endswith("s"):
        return Edit(end, end, rng.choice(_AFTER_A_WORD), _STRAY)
    return Edit(start, start, rng.choice(_BEFORE_A_WORD), _STRAY) if text[start - 1 : start] == " " else None
