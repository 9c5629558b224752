"""Perturbations only propose edits. The engine drops the protected and the overlapping, and applies the rate."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from perturbations.edits import Edit
from perturbations.languages import ENGLISH
from perturbations.order import word_by_word
from perturbations.passage import Passage
from perturbations.protection import Reason
from perturbations.randomness import seeded
from perturbations.words import Word

DEFAULT_RATE = 0.1

Proposer = Callable[[Passage, Random], Iterable[Edit]]
WordFunction = Callable[[Word, Random], str | tuple[str, str] | None]  # A replacement, perhaps with its kind.


@dataclass(frozen=True)
class Perturbation:
    """A named way to propose edits. The engine takes them in the order given, so propose them in random order."""

    name: str
    propose: Proposer
    description: str = ""
    family: str = "custom"
    aliases: tuple[str, ...] = ()
    rated: bool = True  # If not, every allowed edit is made.
    lifts: Reason = Reason.NONE
    restyle: Callable[[str], str] | None = None  # In a combination, applied to what the others wrote.
    english_only: bool = False  # It writes English, so it is not applicable to a text in another language.

    @classmethod
    def from_function(cls, function: WordFunction, name: str | None = None) -> "Perturbation":
        """A perturbation that offers each editable word to a function."""
        name = name or getattr(function, "__name__", type(function).__name__)
        return cls(str(name), each_word(function), (function.__doc__ or "").strip().partition("\n")[0])


def each_word(function: WordFunction) -> Proposer:
    def propose(passage: Passage, rng: Random) -> Iterator[Edit]:
        def edit_of(word: Word) -> Edit | None:
            result = function(word, rng)
            if result is None:
                return None
            if not isinstance(result, str | tuple):
                raise TypeError(f"expected a string or None for the word {word.text!r}, got {result!r}")
            edit = Edit(word.start, word.end, *((result,) if isinstance(result, str) else result))
            return edit if passage.allows(edit) else None

        return word_by_word(passage, edit_of, rng)

    return propose


class Drawn(NamedTuple):
    edits: tuple[Edit, ...] = ()  # In order.
    words: int = 0  # How many they change. An edit between words counts as one.


def draw_edits(passage: Passage, perturbations: Sequence[Perturbation], rate: float, key: Sequence[str | int]) -> Drawn:
    """The edits of all the perturbations together; none if any of them is not applicable.

    The rate does not seed anything. It only says when to stop, so a higher rate's edits include a lower one's.
    """
    if not 0 < rate <= 1:
        raise ValueError(f"a rate is a fraction above 0 and up to 1, such as 0.1, not {rate}")
    for member in perturbations:
        is_ruled_out = member.name in passage.protection.rules_out and passage.level != "none"
        if is_ruled_out or (member.english_only and passage.marking.language is not ENGLISH):
            return Drawn()
    taken = bytearray(2 * len(passage.text) + 1)
    streams = [_Stream(member, passage, seeded(*key, member.name), taken) for member in perturbations]
    _take_turns(streams, max(1, round(rate * passage.marking.word_count)))
    edits: list[Edit] = []
    words = 0
    for stream in streams:
        if not stream.edits:
            return Drawn()
        edits += stream.edits
        words += stream.words
    return Drawn(tuple(sorted(edits)), min(words, passage.marking.word_count))


def _take_turns(streams: list["_Stream"], quota: int) -> None:
    """First those that make all their edits, then those with a rate, and last those that restyle the others'."""
    rated = []
    for stream in streams:
        if stream.perturbation.rated:
            rated.append(stream)
        elif not stream.perturbation.restyle:
            stream.take_all()
    for turn in range(1, quota + 1) if len(rated) > 1 else (quota,):  # In turns, so that none starves another.
        for stream in rated:
            stream.take(turn)
    for stream in streams:
        if stream.perturbation.restyle:
            for other in streams:
                other.edits = [stream.restyled(edit) for edit in other.edits]
            stream.take_all()


class _Stream:
    """One perturbation's proposals, and those accepted so far."""

    def __init__(self, perturbation: Perturbation, passage: Passage, rng: Random, taken: bytearray) -> None:
        self.perturbation = perturbation
        self.edits: list[Edit] = []
        self._passage = passage.lifting(perturbation.lifts)
        self._proposals = iter(perturbation.propose(self._passage, rng))
        self._taken = taken  # Shared. An odd cell is a character, and an even one the gap before it.
        self.words = 0

    def take_all(self) -> None:
        self.take(len(self._taken))

    def take(self, quota: int) -> None:
        """Accept proposals until this many words are edited."""
        if self.words >= quota:
            return
        text, reach, word_ends = self._passage.text, self._passage.reach, self._passage.marking.word_ends
        taken = self._taken
        for edit in self._proposals:
            span = reach(edit)
            if span is None:
                continue
            start, end = span
            is_one_word = word_ends.get(start) == end and edit.start < edit.end
            # Other edits may adjoin a whole word, but not each other: two could join words that neither does.
            first, stop = (2 * start + 1, 2 * end) if is_one_word else (2 * start, 2 * end + 1)
            if taken.find(1, first, stop) < 0:
                taken[first:stop] = b"\1" * (stop - first)
                self.edits.append(edit if edit.kind else edit._replace(kind=self.perturbation.name))
                self.words += 1 if is_one_word else len(text[start:end].split()) or 1
                if self.words >= quota:
                    return

    def restyled(self, edit: Edit) -> Edit:
        assert self.perturbation.restyle
        styled = edit._replace(replacement=self.perturbation.restyle(edit.replacement))
        protected = self._passage.reasons(min(edit.start, len(self._passage.text) - 1)) & Reason.OPTIONS
        return edit if protected else styled
