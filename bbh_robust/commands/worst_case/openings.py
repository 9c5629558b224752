"""The edits among which a search chooses. They come from the perturbation engine, so all protection holds for them."""

from collections import defaultdict
from typing import NamedTuple

from bbh_robust.commands.worst_case.narrowing import Edits
from bbh_robust.core.records import RANDOM_TWIN, WORST_CASE, Case
from perturbations import CATALOGUE, Edit, Passage
from perturbations.engine import draw_edits
from perturbations.randomness import seeded

# Each of these offers a word at most one spelling. Some words have few readable typos, so those are drawn often.
_SOURCES = ("add_typo", "add_ocr_typo", "add_typo", "dyslexia_word_swap", "add_abbreviation", *["add_typo"] * 3)


class Openings(NamedTuple):
    spellings: list[Edits]  # For each word that may be edited. The words are in random order.
    size: int  # The most edits that the result may have.


def openings(case: Case, passage: Passage, rate: float, seed: int) -> Openings:
    """The size is that of the case's first random typos, so that the two test types differ only in their choice."""
    key = (seed, case.task, case.index)
    by_word: dict[int, dict[str, Edit]] = defaultdict(dict)
    twin = draw_edits(passage, [CATALOGUE[RANDOM_TWIN]], rate, (*key, 0))
    offers = (draw_edits(passage, [CATALOGUE[name]], 1, (*key, WORST_CASE, draw)) for draw, name in enumerate(_SOURCES))
    for offer in (*offers, twin):
        for edit in offer.edits:
            if passage.marking.word_ends.get(edit.start) == edit.end:  # Edits of single words cannot overlap.
                by_word[edit.start].setdefault(edit.replacement, edit)
    words = seeded(*key, WORST_CASE).deal(sorted(by_word))
    return Openings([tuple(by_word[start].values()) for start in words], len(twin.edits))
