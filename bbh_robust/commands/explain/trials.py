"""Asks a model about a set of edits as often as it takes to tell their effect from its noise.

Each probe is a generator, so that many cases can share a round of calls. It yields a trial, is sent whether the answer
was then wrong, and in the end returns yes or no. A model that has never contradicted itself is believed at once.
"""

from collections import defaultdict
from collections.abc import Generator
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple

Subset = frozenset[int]


class Trial(NamedTuple):
    edits: Subset
    repeat: int = 0  # Above zero, the question is asked afresh.


Probe = Generator[Trial, bool, bool]

NO_EDITS: Subset = frozenset()

# Each kind of trial has its own numbers, apart from the `repeat` control's, whose reply may have been seen already.
_FIRST_PAIR, _FIRST_VOTE = 2, 500
_MOST_PAIRS, _MOST_VOTES = 40, 25
# How a pair of answers, as written and edited, changes the odds that the edits matter. Each is the chance of that pair
# if they do (0.6, 0.05 and 0.35) over its chance from a coin. No model that ignores edits flips more often than a coin,
# so for any such model the odds ever reach k with a chance of at most 1 / k.
_FLIPPED, _REVERSED, _UNCHANGED = 2.4, 0.2, 0.7
_ODDS_OF_NOISE = 1 / 50


@dataclass
class Flakiness:
    """Whether an arm has been both right and wrong on one question. Its cases share this, so that one can warn all."""

    seen: bool = False


class Trials:
    """The trials of one flipped case."""

    def __init__(self, every: Subset, flakiness: Flakiness) -> None:
        self._flakiness = flakiness
        self._first = {NO_EDITS: False, every: True}  # The first answer to each set. The run itself gave these two.
        self._votes: dict[Subset, list[bool]] = defaultdict(list)
        self._pairs = count(_FIRST_PAIR)

    def flip_repeats(self, edits: Subset, odds_needed: float) -> Probe:
        """A sequential test, on fresh answers only, of whether the edits make the answer wrong more often."""
        odds = 1.0
        for _ in range(_MOST_PAIRS):
            repeat = next(self._pairs)
            wrong_before = yield from self._ask(NO_EDITS, repeat)
            wrong_after = yield from self._ask(edits, repeat)
            odds *= _UNCHANGED if wrong_before == wrong_after else _FLIPPED if wrong_after else _REVERSED
            if odds >= odds_needed or (odds > 1 and not self._flakiness.seen):
                return True
            if odds <= _ODDS_OF_NOISE:
                break
        return False

    def mostly_wrong(self, edits: Subset, lead: int) -> Probe:
        """Asks until wrong answers lead by `lead`, or right ones by one less, since noise seldom mends an answer."""
        votes = self._votes[edits]
        while not votes or (self._flakiness.seen and 1 - lead < _lead(votes) < lead and len(votes) < _MOST_VOTES):
            votes.append((yield from self._ask(edits, _FIRST_VOTE + len(votes) if votes else 0)))
        return _lead(votes) > 0

    def _ask(self, edits: Subset, repeat: int) -> Probe:
        wrong = yield Trial(edits, repeat)
        if self._first.setdefault(edits, wrong) != wrong:
            self._flakiness.seen = True
        return wrong


def _lead(votes: list[bool]) -> int:
    return 2 * sum(votes) - len(votes)
