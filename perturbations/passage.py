"""A text as one perturbation sees it: which words are open to it, and which edits are allowed."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from copy import copy
from functools import cache, cached_property, lru_cache, partial
from itertools import compress, repeat
from operator import not_
from typing import Self

from perturbations import regions
from perturbations.edits import Edit, Span
from perturbations.instruction import Run, shared_words
from perturbations.languages import ENGLISH
from perturbations.marking import LINE_BREAK, Marking
from perturbations.protection import LEVELS, Level, Protection, Reason
from perturbations.reading import LenientReader, Reader, slippable
from perturbations.words import WORD, Word, reasons_not_to_create

Portion = tuple[list[Word], list[Word]]  # The content words and the small words of one part of a text.

_MAY_BE_MISSPELLED = int(Reason.NAME | Reason.KEY_WORD)  # At the readable and payload levels.
# "off" can be the state that an answer turns on. The strict level's questions must not change.
_DECIDE_WHEN_READABLE = frozenset({"off"})
_ALL_REASONS = 0xFF
_new_word = partial(tuple.__new__, Word)  # Several times as fast as Word._make.
_STRUCTURE = re.compile(r"[][(){}<>+*=^]")


@cache
def _blocking(lifted: int) -> bytes:
    return bytes(bool(value & ~lifted) for value in range(256))


class Passage:
    """A text, its protection and a protection level.

    `keep` holds further words to treat as payload, and `instruction` the runs of words that its task's texts share.
    """

    def __init__(
        self,
        text: str,
        protection: Protection | None = None,
        level: Level = "strict",
        keep: Iterable[str] = (),
        instruction: frozenset[Run] = frozenset(),
    ) -> None:
        if level not in LEVELS:
            raise ValueError(f"no protection level '{level}'. Choose from: {', '.join(LEVELS)}.")
        self.text = text
        self.protection = protection or Protection(unvetted=level == "readable")
        self.level = level
        self.marking = Marking(
            text, self.protection, keep, _DECIDE_WHEN_READABLE if level == "readable" else frozenset()
        )
        self._instruction = instruction
        self._lift(_ALL_REASONS if level == "none" else 0)

    def lifting(self, reasons: Reason) -> Self:
        """The same passage, with these reasons set aside."""
        if reasons is Reason.NONE:
            return self
        lifted = copy(self)
        lifted._lift(self._lifted | int(reasons))
        return lifted

    def _lift(self, reasons: int) -> None:
        self._lifted = reasons
        self._allowed = Edit(0, 0, ""), (0, 0)  # The latest, so that the engine need not check it again.
        self.blocked = self.marking.marks.translate(_blocking(reasons))  # 1 for each protected character.
        self._closed = self.blocked  # Not open even to a misspelling.
        if self.level == "payload":
            self._closed = self.marking.marks.translate(_blocking(reasons | _MAY_BE_MISSPELLED))
        elif self.level == "readable" and not self._may_judge_wording():
            self._closed = self.marking.marks_with_prose_open().translate(_blocking(reasons | _MAY_BE_MISSPELLED))
        self._portions: dict[bool, Portion] = {}
        for stale in ("words_with_jargon", "words"):
            vars(self).pop(stale, None)

    def _may_judge_wording(self) -> bool:
        protection, language = self.protection, self.marking.language
        if regions.is_described(protection) or protection.quoted_prose:
            return False
        return regions.may_judge_wording(self.text) or language.asks_about_wording(self.marking.vocabulary)

    @cached_property
    def reader(self) -> Reader:
        return Reader(self.marking)

    @cached_property
    def words(self) -> list[Word]:
        """The words that may be edited, in order."""
        if not self.protection.unvetted or self.level == "none":
            return self.words_with_jargon
        return [word for word in self.words_with_jargon if self.marking.language.knows(word.text)]

    @cached_property
    def words_with_jargon(self) -> list[Word]:
        """`words`, and the unprotected words that no dictionary knows. Only a lexicon that lists one may edit it."""
        return self._editable(repeat(True))

    def _editable(self, wanted: Iterable[int]) -> list[Word]:
        """The editable ones among the words of the marking that are `wanted`."""
        marking, closed, blocked = self.marking, self._closed, self.blocked
        placed = compress(zip(marking.words, marking.starts, marking.ends, strict=True), wanted)
        if self.level != "readable":
            return [_new_word(word) for word in placed if not closed[word[1]]]
        can_slip = slippable(marking.language)
        return [
            _new_word(word) for word in placed if not blocked[word[1]] or (not closed[word[1]] and can_slip[word[0]])
        ]

    def portions(self) -> Iterator[Portion]:
        """The editable words of the text's own part, and then those of the instruction, which are seldom needed."""
        for is_instruction in (False, True):
            if is_instruction not in self._portions:
                content, small = self._portions[is_instruction] = [], []
                small_words = self.marking.language.small_words
                for word in self._editable(self._shared if is_instruction else map(not_, self._shared)):
                    (small if word.text.lower() in small_words else content).append(word)
            yield self._portions[is_instruction]

    @cached_property
    def _shared(self) -> bytearray:
        return shared_words(self.marking.lowered, self._instruction)

    def is_instruction(self, position: int) -> bool:
        """Whether the last word that starts at or before this character is part of the instruction."""
        starts = self.marking.starts
        return bool(starts and self._shared[max(bisect_right(starts, position) - 1, 0)])

    def is_protected(self, word: Word) -> bool:
        """Whether an editable word is open to nothing but a slip that a reader can undo."""
        return self.blocked[word.start] == 1

    @property
    def needs_one_reading(self) -> bool:
        """Whether made-up spellings must have one reading: at the readable level, and outside English."""
        return self.level == "readable" or (self.marking.language is not ENGLISH and self.level != "none")

    def misspelled(self, word: Word, new: str, kind: str, rivals: tuple[str, ...]) -> Edit | None:
        """The edit to a spelling that the dictionary has passed, if this text allows it. Faster than `allows`."""
        old, start, end = word
        if not new.isalnum():  # A user's table of glyphs may hold marks, which need the whole check.
            return next(filter(self.allows, [Edit(start, end, new, kind)]), None)
        reader = self.reader
        if self._closed.find(1, start, end) >= 0 or ((rivals or reader.unlisted) and reader.confuses(new, old, rivals)):
            return None
        edit = tuple.__new__(Edit, (start, end, new, kind))  # Twice as fast as Edit().
        self._allowed = edit, (start, end)
        return edit

    def edits_own_content(self, edits: Iterable[Edit]) -> bool | None:
        """Whether these edits change a content word outside the instruction. None if they change no word at all."""
        marking, verdict = self.marking, None
        for start, end, _, _ in edits:
            for i in range(bisect_right(marking.ends, start), bisect_left(marking.starts, end)):
                word, verdict = marking.lowered[i], False
                if not self._shared[i] and word[0].isalpha() and word not in marking.language.small_words:
                    return True
        return verdict

    def reasons(self, start: int) -> Reason:
        """Why the character at this position is protected under strict protection."""
        return Reason(self.marking.marks[start])

    def allows(self, edit: Edit) -> bool:
        if edit is not self._allowed[0]:
            if (span := self.reach(edit)) is None:
                return False
            self._allowed = edit, span
        return True

    def reach(self, edit: Edit) -> Span | None:
        """The span that an edit affects, whole words included; None if it is not allowed, or changes nothing."""
        if edit is self._allowed[0]:
            return self._allowed[1]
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
            blocked = start > 0 and self.blocked[start - 1 : start + 1] == b"\1\1"
        else:
            blocked = self.blocked.find(1, start, end) >= 0
        if blocked and not (self._closed.find(1, start, end) < 0 and self._still_reads_as(new, old)):
            return None
        if self.level == "readable" and not (blocked or self._lifted) and self.reader.could_mislead(new, old):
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
        return (self.reader if self.level == "readable" else self._lenient_reader).restores(new, old)

    @cached_property
    def _lenient_reader(self) -> LenientReader:
        return LenientReader(self.marking)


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


def editable_words(text: str, protection: Protection | None = None, level: Level = "strict") -> list[Word]:
    """The words of a text that noise may touch."""
    return Passage(text, protection, level).words
