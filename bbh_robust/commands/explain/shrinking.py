"""Delta debugging. A search is a generator, so that many can share each round of calls.

It yields the numbers of the edits to try, and is sent whether the answer was then wrong.
"""

from collections.abc import Generator
from typing import NamedTuple

Subset = frozenset[int]


class Trial(NamedTuple):
    edits: Subset
    repeat: int = 0  # Above zero, the question is asked afresh.


# Numbered apart from the `repeat` control, whose reply may have been seen already.
_RECHECK, _CONFIRMATION = 2, 3


def find_cause(count: int) -> Generator[Trial, bool, Subset | None]:
    """A set of edits that flips the answer and needs each of them, or None if the flip is noise."""
    every = frozenset(range(count))
    if not (yield from _flips_afresh(every, _RECHECK)):
        return None
    search = _Search(every)
    cause = yield from search.narrow(sorted(every), frozenset())
    cause = yield from search.prune(cause)
    # A search among noisy answers always ends somewhere, so what it finds must flip once more.
    return cause if (yield from _flips_afresh(cause, _CONFIRMATION)) else None


def _flips_afresh(edits: Subset, repeat: int) -> Generator[Trial, bool, bool]:
    return not (yield Trial(frozenset(), repeat)) and (yield Trial(edits, repeat))


class _Search:
    def __init__(self, every: Subset) -> None:
        self._known = {every: True, frozenset(): False}

    def narrow(self, suspects: list[int], kept: Subset) -> Generator[Trial, bool, Subset]:
        """The suspects that are needed, given that all of them, with `kept`, flip the answer."""
        if len(suspects) == 1:
            return frozenset(suspects)
        left, right = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
        for half in (left, right):
            if (yield from self._flips(kept.union(half))):
                return (yield from self.narrow(half, kept))
        from_left = yield from self.narrow(left, kept.union(right))
        return from_left | (yield from self.narrow(right, kept | from_left))

    def prune(self, cause: Subset) -> Generator[Trial, bool, Subset]:
        """Real models are not monotonic: an edit that was needed beside others may not be needed now."""
        for edit in sorted(cause):
            if (yield from self._flips(cause - {edit})):
                return (yield from self.prune(cause - {edit}))
        return cause

    def _flips(self, edits: Subset) -> Generator[Trial, bool, bool]:
        if edits not in self._known:
            self._known[edits] = yield Trial(edits)
        return self._known[edits]
