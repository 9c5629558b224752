"""What comes of reading a reply, and what reads each kind of answer."""

from collections.abc import Sequence
from typing import NamedTuple

# Rules and readers tell three things apart: an answer; None, where the text says nothing, so that the search goes on;
# and UNDECIDED, where it hedges or refuses, which ends the search.
UNDECIDED = ""


class Reading(NamedTuple):
    answer: str | None
    rule: str | None = None  # The name of the rule that read it.
    stated: str | None = None  # What was offered, where that is not an answer of the task's kind. It may be a typo.


class Reader:
    """Knows what one kind of answer looks like. The rules decide where to look. Lines still have their markup."""

    def __init__(self, question: str, choices: Sequence[str]) -> None:
        self.question, self.choices = question, choices

    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        """The answer in the lines that follow a marker. `in_prose` means that the sentence may go on after it."""
        raise NotImplementedError

    def alone(self, lines: Sequence[str]) -> str | None:
        """The answer that these lines end in, if it stands by itself."""
        raise NotImplementedError

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        """The answer that a sentence arrives at. Unless `firmly`, it is enough that it names just one."""
        return None

    def in_bold(self, line: str) -> str | None:
        """The one answer that a line sets in bold."""
        return None

    def opening(self, lines: Sequence[str]) -> str | None:
        """The answer that these lines plainly begin with."""
        return None

    def singled_out(self, lines: Sequence[str]) -> str | None:
        """The one answer that these lines speak up for anywhere."""
        return None
