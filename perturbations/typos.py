"""Slips of the finger."""

import json
from collections.abc import Iterator
from functools import cache
from random import Random

from perturbations.dictionary import installed_file
from perturbations.edits import Edit
from perturbations.languages import Language
from perturbations.misspelling import Candidate, Chance, Misspeller
from perturbations.order import word_by_word
from perturbations.passage import Passage
from perturbations.words import Word, is_harmless_slip

_TRIES = 8  # Few slips of a longer word spell another, so this nearly always finds one that does not.


def nlpaug_table(name: str) -> dict[str, list[str]]:
    table: dict[str, list[str]] = json.loads(installed_file("nlpaug", f"res/char/{name}/en.json").read_bytes())
    return table


@cache
def _neighbours(language: Language) -> dict[str, list[str]]:
    """The letters around each letter. A digit or a bracket could be taken for part of the question."""
    swapped = language.swapped_keys
    lower = {
        key.translate(swapped): [near.translate(swapped) for near in nearby if near.isalpha() and near != key]
        for key, nearby in nlpaug_table("keyboard").items()
        if key.isalpha()
    }
    return lower | {key.upper(): [near.upper() for near in nearby] for key, nearby in lower.items()}


def typos(passage: Passage, rng: Random) -> Iterator[Edit]:
    def any_harmless(word: Word) -> Edit | None:
        for new, kind in _slips(word.text, passage.marking.language, rng.random):
            if new != word.text and is_harmless_slip(new):
                return Edit(word.start, word.end, new, kind)
        return None

    edit_of = _WITH_ONE_READING.for_passage(passage, rng) if passage.needs_one_reading else any_harmless
    return word_by_word(passage, edit_of, rng)


def _slips(text: str, language: Language, chance: Chance) -> Iterator[Candidate]:
    """Misspellings, each with its kind. The first letter stays, as it mostly does in real typing."""
    for _ in range(_TRIES if language.can_slip(text) else 0):
        slip, i = chance(), 1 + int(chance() * (len(text) - 1))
        if slip < 0.35:
            keys = _neighbours(language).get(text[i], text[i])
            yield text[:i] + keys[int(chance() * len(keys))] + text[i + 1 :], "neighbouring key"
        elif slip < 0.6:
            i = min(i, len(text) - 2)
            yield text[:i] + text[i + 1] + text[i] + text[i + 2 :], "swapped letters"
        elif slip < 0.82:
            yield text[:i] + text[i + 1 :], "dropped letter"
        else:
            yield text[:i] + text[i] + text[i:], "doubled letter"


_WITH_ONE_READING = Misspeller(_slips, draws=6)
