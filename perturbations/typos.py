"""Slips of the finger."""

import json
from collections.abc import Iterator
from functools import cache
from random import Random

from perturbations.dictionary import installed_file
from perturbations.edits import Edit
from perturbations.languages import Language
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
    language = passage.marking.language
    neighbours, needs_one_reading = _neighbours(language), passage.needs_one_reading

    def edit_of(word: Word) -> Edit | None:
        text = word.text
        for _ in range(_TRIES if language.can_slip(text) else 0):
            new, kind = _slip(text, neighbours, rng)
            if needs_one_reading:
                if edit := passage.misspell(word, new, kind):
                    return edit
            elif new != text and is_harmless_slip(new):
                return Edit(word.start, word.end, new, kind)
        return None

    return word_by_word(passage, edit_of, rng)


def _slip(text: str, neighbours: dict[str, list[str]], rng: Random) -> tuple[str, str]:
    """A misspelling and its kind. The first letter stays, as it mostly does in real typing."""
    slip, i = rng.random(), 1 + int(rng.random() * (len(text) - 1))
    if slip < 0.35:
        return text[:i] + rng.choice(neighbours.get(text[i], text[i])) + text[i + 1 :], "neighbouring key"
    if slip < 0.6:
        i = min(i, len(text) - 2)
        return text[:i] + text[i + 1] + text[i] + text[i + 2 :], "swapped letters"
    if slip < 0.82:
        return text[:i] + text[i + 1 :], "dropped letter"
    return text[:i] + text[i] + text[i:], "doubled letter"
