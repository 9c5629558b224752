"""A text as one perturbation sees it: which words are open to it, and which edits are allowed."""

import re
from collections import defaultdict
from collections.abc import Iterable
from copy import copy
from functools import cache, cached_property, lru_cache
from itertools import compress
from operator import not_
from typing import Self

from perturbations.edits import Edit
from perturbations.marking import LINE_BREAK, Marking
from perturbations.protection import LEVELS, Level, Protection, Reason
from perturbations.regions import Span
from perturbations.words import WORD, Word, is_harmless_slip, is_plain, reasons_not_to_create

_MAY_BE_MISSPELLED = Reason.NAME | Reason.KEY_WORD  # At the payload level.
_ALL_REASONS = 0xFF
_STRUCTURE = re.compile(r"[][(){}<>+*=^]")


@cache
def _blocking(lifted: int) -> bytes:
    return bytes(bool(value & ~lifted) for value in range(256))


class Passage:
    """A text, its protection and a protection level. `keep` holds further words to treat as payload."""

    def __init__(
        self, text: str, protection: Protection | None = None, level: Level = "strict", keep: Iterable[str] = ()
    ) -> None:
        if level not in LEVELS:
            raise ValueError(f"no protection level '{level}'. Choose from: {', '.join(LEVELS)}.")
        self.text = text
        self.protection = protection or Protection()
        self.level = level
        self.marking = Marking(text, self.protection, keep)
        self._lift(_ALL_REASONS if level == "none" else 0)

    def lifting(self, reasons: Reason) -> Self:
        """The same passage, with these reasons set aside."""
        if not reasons:
            return self
        lifted = copy(self)
        lifted._lift(self._lifted | int(reasons))
        return lifted

    def _lift(self, reasons: int) -> None:
        self._lifted = reasons
        self._blocked = self.marking.marks.translate(_blocking(reasons))
        self._closed = self._blocked  # Not open even to a misspelling.
        if self.level == "payload":
            self._closed = self.marking.marks.translate(_blocking(reasons | _MAY_BE_MISSPELLED))
        vars(self).pop("words", None)

    @cached_property
    def words(self) -> list[Word]:
        """The words that may be edited, in order."""
        marking = self.marking
        is_open = map(not_, map(self._closed.__getitem__, marking.starts))
        return list(map(Word._make, compress(zip(marking.words, marking.starts, marking.ends, strict=True), is_open)))

    def reasons(self, start: int) -> Reason:
        """Why the character at this position is protected under strict protection."""
        return Reason(self.marking.marks[start])

    def allows(self, edit: Edit) -> bool:
        return self.reach(edit) is not None

    def reach(self, edit: Edit) -> Span | None:
        """The span that an edit affects, whole words included; None if it is not allowed, or changes nothing."""
        start, end, new, _ = edit
        if not 0 <= start <= end <= len(self.text):
            raise ValueError(f"an edit from {start} to {end} lies outside a text of {len(self.text)} characters")
        old = self.text[start:end]
        if new == old:
            return None
        if self.marking.word_ends.get(start) != end:
            start, end, new = self._widen(start, end, new)
            old = self.text[start:end]
        if self.level == "none":
            return start, end
        if start == end:
            blocked = start > 0 and self._blocked[start - 1 : start + 1] == b"\1\1"
        else:
            blocked = self._blocked.find(1, start, end) >= 0
        if blocked and not (self._closed.find(1, start, end) < 0 and self._still_reads_as(new, old)):
            return None
        return None if self._creates_protected(new, old) else (start, end)

    def _widen(self, start: int, end: int, new: str) -> tuple[int, int, str]:
        """Take in the neighbouring words that an edit cuts into or adds to."""
        text, marking = self.text, self.marking
        touched = marking.touching(start, end)
        if not touched:
            return start, end, new
        first, last = touched[0], touched[-1]
        head, tail = text[marking.starts[first] : start], text[end : marking.ends[last]]
        result = WORD.findall(head + new + tail)
        if head and (marking.ends[first] > start or result[0] != head):
            start, new = start - len(head), head + new
        if tail and (marking.starts[last] < end or result[-1] != tail):
            end, new = end + len(tail), new + tail
        return start, end, new

    def _creates_protected(self, new: str, old: str) -> bool:
        pieces = _pieces(new)
        for piece in pieces:
            protected = piece[1] & ~self._lifted or piece[0] in self.marking.protected_words
            if protected and pieces.count(piece) > _pieces(old).count(piece):
                return True
        return False

    def _still_reads_as(self, new: str, old: str) -> bool:
        """One slip away from the original, and from no other word that matters here."""
        new, old = new.lower(), old.lower()
        if not (is_plain(old) and re.fullmatch(r"\w{3,40}", new) and new[0] == old[0] and is_harmless_slip(new)):
            return False
        shortenings = _shortenings(new)
        rivals = {word for form in shortenings for word in self._by_shortening.get(form, ())}
        return not shortenings.isdisjoint(_shortenings(old)) and rivals <= {old}

    @cached_property
    def _by_shortening(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for word in self.marking.protected_words:
            for form in _shortenings(word[:41]):
                index[form].append(word)
        return index


@lru_cache(maxsize=1 << 15)
def _pieces(text: str) -> tuple[tuple[str, int], ...]:
    """The words, brackets, operators and line breaks of a replacement, each with the reasons not to create it."""
    if text.isalnum():
        return ((text.lower(), reasons_not_to_create(text.lower())),)
    return (
        *((word, reasons_not_to_create(word)) for word in WORD.findall(text.lower())),
        *((mark, int(Reason.PAYLOAD)) for mark in _STRUCTURE.findall(text)),
        *((mark, int(Reason.LINE_BREAK)) for mark in LINE_BREAK.findall(text)),
    )


def _shortenings(word: str) -> set[str]:
    """Two words that are one slip apart share one of these."""
    return {word[:i] + word[i + 1 :] for i in range(len(word) + 1)}


def editable_words(text: str, protection: Protection | None = None, level: Level = "strict") -> list[Word]:
    """The words of a text that noise may touch."""
    return Passage(text, protection, level).words
