"""Shortens the long names of arms, and keeps what tells each from the others."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby

from rich.cells import cell_len

_GAP = "..."
_SEPARATORS = " +/:_-"
# A word, or a part of a very long one, with the separators that follow it.
_PIECES = re.compile(r"[^ +/:_-]{1,12}[ +/:_-]*|[ +/:_-]+")


@lru_cache(maxsize=16)
def shortener(names: tuple[str, ...], most: int) -> Callable[[str], str]:
    """A function that shortens those names wherever a text has them."""
    if all(cell_len(name) <= most for name in names):
        return str
    short = {name: _shortened(name, [other for other in names if other != name], most) for name in names}
    taken = list(short.values())
    short = {name: each for name, each in short.items() if each != name and taken.count(each) == 1}
    # A name may be the start of another, so the longest is tried first.
    any_name = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    return lambda text: any_name.sub(lambda found: short.get(found[0], found[0]), text)


def _shortened(name: str, others: Sequence[str], most: int) -> str:
    """Leaves out the words that the most other names have too, from the left, until the name is short enough."""
    pieces, words = _PIECES.findall(name), _words(name)
    rivals = [set(_words(other)) for other in others]
    # For each other name, the places of the words that it lacks. One of them has to stay.
    telling = [{place for place, word in enumerate(words) if word not in rival} for rival in rivals]
    kept = set(range(len(pieces)))
    for place in sorted(kept, key=lambda place: (sum(place in each for each in telling), place)):
        if cell_len(_joined(pieces, kept)) <= most:
            break
        if len(kept) > 1 and all(each & kept != {place} for each in telling):
            kept.remove(place)
    return _joined(pieces, kept)


def _words(name: str) -> list[str]:
    return [piece.rstrip(_SEPARATORS) for piece in _PIECES.findall(name)]


def _joined(pieces: Sequence[str], kept: set[int]) -> str:
    text = ""
    for is_kept, places in groupby(range(len(pieces)), kept.__contains__):
        text = text + "".join(pieces[place] for place in places) if is_kept else text.rstrip(_SEPARATORS) + _GAP
    return text
