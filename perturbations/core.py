"""The core family: slips of the finger, of the eye and of the scanner, and short forms."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property, lru_cache
from random import Random

from perturbations.edits import Edit
from perturbations.lexicon import Entry, FromLexicon, Lexicon, built_in
from perturbations.passage import Passage
from perturbations.randomness import in_random_order
from perturbations.words import Word, installed_file, is_harmless_slip, is_plain

_TRIES = 8  # At most one slip in three spells another word, so this nearly always finds one that does not.
_LONGEST_RUN = 3  # Of glyphs that are misread together.


def _nlpaug_table(name: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = json.loads(installed_file("nlpaug", f"res/char/{name}/en.json").read_bytes())
    return table


@cache
def _neighbours() -> dict[str, list[str]]:
    """The letters around each letter. A digit or a bracket could be taken for part of the question."""
    table = _nlpaug_table("keyboard")
    lower = {key: [near for near in table[key] if near.isalpha() and near != key] for key in table if key.isalpha()}
    return lower | {key.upper(): [near.upper() for near in nearby] for key, nearby in lower.items()}


def typo(word: Word, rng: Random) -> tuple[str, str] | None:
    """One slip of the finger. The first letter stays, as it mostly does in real typing."""
    text = word.text
    if not is_plain(text):
        return None
    for _ in range(_TRIES):
        slip, i = rng.random(), 1 + int(rng.random() * (len(text) - 1))
        if slip < 0.35:
            new, kind = text[:i] + rng.choice(_neighbours()[text[i]]) + text[i + 1 :], "neighbouring key"
        elif slip < 0.6:
            i = min(i, len(text) - 2)
            new, kind = text[:i] + text[i + 1] + text[i] + text[i + 2 :], "swapped letters"
        elif slip < 0.82:
            new, kind = text[:i] + text[i + 1 :], "dropped letter"
        else:
            new, kind = text[:i] + text[i] + text[i:], "doubled letter"
        if new != text and is_harmless_slip(new):
            return new, kind
    return None


def glyph_confusions() -> Lexicon:
    """Our own confusions, on top of nlpaug's, which are read in both directions."""
    table = defaultdict(list, {glyphs: list(entries) for glyphs, entries in built_in("ocr")().items()})
    for glyph, others in _nlpaug_table("ocr").items():
        for other in others:
            for seen, read in ((glyph, other), (other, glyph)):
                entry = Entry(read, "misread glyph")
                if seen.isalpha() and read.isalnum() and entry not in table[seen]:
                    table[seen].append(entry)
    return dict(table)


class Misreadings(FromLexicon):
    """Misreads one glyph, or one run of glyphs, in a word."""

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        for word in in_random_order(passage.words, rng):
            if misreadings := self._remembered(word.text):
                yield Edit(word.start, word.end, *rng.choice(misreadings))

    @cached_property
    def _remembered(self) -> Callable[[str], list[Entry]]:
        return lru_cache(maxsize=4096)(self._misreadings)

    def _misreadings(self, word: str) -> list[Entry]:
        if not is_plain(word):
            return []
        return [
            Entry(new, kind)
            for start in range(len(word))
            for end in range(start + 1, min(start + _LONGEST_RUN, len(word)) + 1)
            for read, kind in self.lexicon.get(word[start:end], ())
            if is_harmless_slip(new := word[:start] + read + word[end:])
        ]
