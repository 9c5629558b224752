"""What comes of reading a reply, and what reads each kind of answer."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

# Readers tell three things apart: an answer; None, where the text says nothing, so that the search goes on;
# and UNDECIDED, where it hedges or refuses, which ends the search.
UNDECIDED = ""


class Reading(NamedTuple):
    answer: str | None
    stated: str | None = None  # What was offered, where that is not an answer of the task's kind. It may be a typo.


class Statement(NamedTuple):
    """What a marker such as "Answer:" introduces."""

    lines: Sequence[str]  # At least one. As written, with their markup.
    end: int = 0  # Where in the reply the marker ends.
    in_prose: bool = False  # The sentence may go on after the answer.
    tentative: bool = False  # "Maybe the answer is", "if so, the answer would be".
    alternative: bool = False  # The second of "\boxed{A} or \boxed{B}".


class Reader(Protocol):
    def stated(self, statement: Statement) -> str | None:
        """The answer that follows a marker."""

    def opening(self, lines: Sequence[str]) -> str | None:
        """The answer that a reply plainly begins with."""

    def corrected(self, lines: Sequence[str]) -> str | None:
        """The answer that these lines firmly put in the place of an earlier one. There is at least one line."""

    def unmarked(self, lines: Sequence[str]) -> str | None:
        """The answer of a whole reply that has no marker. There is at least one line."""
