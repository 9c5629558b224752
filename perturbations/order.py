"""The order in which a text's words are offered to a perturbation."""

from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import TypeVar

from perturbations.edits import Edit
from perturbations.passage import Passage
from perturbations.randomness import in_random_order
from perturbations.words import Word

T = TypeVar("T")
EditOf = Callable[[Word], Edit | None]  # At the readable level it gives only edits that the passage allows.

_CONTENT_WEIGHT = 2  # Small words matter to models too, so they are not left out.


def word_by_word(passage: Passage, edit_of: EditOf, rng: Random) -> Iterator[Edit]:
    """One proposal for each editable word, in the order that the level asks for."""
    if passage.protection.unvetted:
        editable, edit_of_any = set(passage.words), edit_of

        def edit_of(word: Word) -> Edit | None:
            """Jargon is skipped after the shuffle, so that it does not move the draws of the words before it."""
            return edit_of_any(word) if word in editable else None

    if passage.level == "readable":
        return own_content_first(passage, edit_of, rng)
    return filter(None, map(edit_of, in_random_order(passage.words_with_jargon, rng)))


def own_content_first(passage: Passage, edit_of: EditOf, rng: Random) -> Iterator[Edit]:
    """The order of the readable level: a text's own words before those of the instruction, and a content word first.

    Whether a content word or a small word comes next is drawn for each edit, not for each word tried, because most
    perturbations can edit a larger share of the small words.
    """
    random = rng.random
    for portion in passage.portions():
        content, small = map(list, portion)
        weight = _CONTENT_WEIGHT * len(content)
        total, pool = weight + len(small), content
        while pool := pool or content or small:
            if edit := edit_of(pool.pop(int(random() * len(pool)))):
                yield edit
                pool = content if random() * total < weight else small


def own_text_first(passage: Passage, places: Iterable[T], rng: Random, position: Callable[[T], int]) -> Iterable[T]:
    """Places between words in random order, but at the readable level with those of the instruction last."""
    shuffled = in_random_order(places, rng)
    if passage.level != "readable":
        return shuffled
    return sorted(shuffled, key=lambda place: passage.is_instruction(position(place)))
