"""An edit, and how edits make a new text."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

Span = tuple[int, int]  # Where a stretch of text starts and ends.


class LinkedKind(StrEnum):
    """Kinds of edit that keep the right answer only if all of them are made, as with a renaming or a shuffle."""

    MOVED_OPTION = "moved option"
    OPTION_LABEL = "option label"
    NEW_NAME = "new name"
    MOVED_PREMISE = "moved premise"
    SUGGESTION = "suggested answer"  # It names an option by the label that it has after any shuffle.
    PADDING = "unrelated text"


class Edit(NamedTuple):
    """Replace `text[start:end]` of the original text."""

    start: int
    end: int
    replacement: str
    kind: str = ""  # What sort of slip this is, in a word or two: "dropped letter", "homophone".

    @property
    def linked(self) -> bool:
        return self.kind in tuple(LinkedKind)


def apply_edits(text: str, edits: Iterable[Edit]) -> str:
    """Splice edits that are in order and do not overlap. All else stays as it was."""
    pieces: list[str] = []
    position = 0
    for start, end, replacement, _ in edits:
        pieces += (text[position:start], replacement)
        position = end
    return "".join(pieces) + text[position:]
