"""What must not be edited."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Protection:
    """What decides the answer in one kind of text, on top of what is protected in any text."""

    payload: tuple[str, ...] = ()  # Regular expressions. Their groups are kept, or the whole match if they have none.
    key_words: frozenset[str] = frozenset()  # In lower case. Never edited, and never created.
