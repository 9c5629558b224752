"""Delta debugging: narrows a case's edits, given by their numbers, down to those that flip its answer."""

from collections.abc import Generator

from bbh_robust.commands.explain.trials import NO_EDITS, Flakiness, Probe, Subset, Trial, Trials

_ODDS_TO_SEARCH, _ODDS_TO_BLAME = 5, 30
_LEADS = (3, 5, 8)  # Noise can lead a search astray. It is then made again, and needs a clearer vote at each step.


def find_cause(count: int, flakiness: Flakiness) -> Generator[Trial, bool, Subset | None]:
    """A set of edits that flips the answer and needs each of them, or None if the flip is noise."""
    every = frozenset(range(count))
    trials = Trials(every, flakiness)
    if not (yield from trials.flip_repeats(every, _ODDS_TO_SEARCH)):
        return None
    for lead in _LEADS:
        search = _Search(every, trials, lead)
        cause = yield from search.prune((yield from search.narrow(sorted(every), NO_EDITS)))
        # A search among noisy answers always ends somewhere, so what it finds must flip again.
        if (yield from trials.flip_repeats(cause, _ODDS_TO_BLAME)):
            return cause
    # The edits may matter together, although no smaller set could be shown to.
    return every if (yield from trials.flip_repeats(every, _ODDS_TO_BLAME)) else None


class _Search:
    def __init__(self, every: Subset, trials: Trials, lead: int) -> None:
        self._every, self._trials, self._lead = every, trials, lead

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

    def _flips(self, edits: Subset) -> Probe:
        if edits in (NO_EDITS, self._every):
            return edits == self._every
        return (yield from self._trials.mostly_wrong(edits, self._lead))
