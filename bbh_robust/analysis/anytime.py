"""Bounds on a mean that hold whenever the sampling stops, even if it stops because of what it has seen.

To test that the mean is at most m, imagine a gambler who, on every case, stakes a fixed share of their wealth at odds
that would be fair if the mean were m. If it is at most m, then the chance that their wealth ever grows twentyfold is at
most one in twenty, however long they play (Ville's inequality). So each m at which it has grown that much is ruled out.
This is a betting confidence sequence, after Waudby-Smith and Ramdas.

The best stake is not known in advance, so the wealth is split among a few fixed ones. It then depends on how many cases
had each value and not on their order, and any report can work the bounds out again from a run's verdicts.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache
from math import exp, floor, fsum, inf, log, sqrt
from typing import NamedTuple, Self

# Each stake with its part of the first wealth. Any would be valid. The largest part goes to the stake that is best for
# a close call: a mean three points from its limit, where an eighth of pairs disagree.
_STAKES = {0.02: 0.03, 0.07: 0.07, 0.22: 0.6, 0.45: 0.17, 0.85: 0.13}
_HALVINGS = 17  # These find a bound to a thousandth of a point.
_GRID = 100  # Steps across the range, for values that are nearly all distinct.
_LARGEST_EXPONENT = 700

_IN_FORCE = ContextVar("anytime", default=False)


class Sample(NamedTuple):
    """The values of some cases, which could lie anywhere from `low` to `high`."""

    counts: tuple[tuple[float, float], ...]  # Each value, scaled to lie from 0 to 1, with its number of cases.
    low: float
    high: float

    @classmethod
    def of(cls, counts: Mapping[float, float], low: float = -1.0, high: float = 1.0) -> Self:
        scaled: dict[float, float] = defaultdict(float)
        for value, cases in counts.items():
            scaled[min(max((value - low) / (high - low), 0), 1)] += cases
        return cls(tuple(sorted((_on_grid(scaled) if len(scaled) > _GRID else scaled).items())), low, high)

    @classmethod
    def of_rate(cls, passed: float, n: int) -> Self:
        """Cases that passed in part are counted as whole passes and whole failures, which can only widen a bound."""
        return cls.of({1: passed, 0: n - passed}, low=0)

    def lowest(self, error: float) -> float:
        """The chance that this ever lies above the true mean, as cases are added, is at most `error`."""
        return self.low + _lowest(self.counts, error) * (self.high - self.low)

    def highest(self, error: float) -> float:
        """The chance that this ever lies below the true mean is at most `error`."""
        return self.high - _lowest(self._mirrored(), error) * (self.high - self.low)

    def exceeds(self, limit: float, error: float) -> bool:
        """Whether the lowest mean lies above this limit. It is quicker than finding that mean."""
        return _wealth(self.counts, max((limit - self.low) / (self.high - self.low), 2**-_HALVINGS)) * error >= 1

    def interval(self, error: float) -> tuple[float, float]:
        return self.lowest(error / 2), self.highest(error / 2)

    def p_value(self) -> float:
        """Of the two-sided test that the mean is zero."""
        zero = -self.low / (self.high - self.low)
        return min(1.0, 2 / max(_wealth(self.counts, zero), _wealth(self._mirrored(), 1 - zero), 1))

    def negated(self) -> "Sample":
        return Sample(self._mirrored(), -self.high, -self.low)

    def _mirrored(self) -> tuple[tuple[float, float], ...]:
        return tuple((1 - value, cases) for value, cases in self.counts)


@contextmanager
def for_stopped_runs(stopped: bool) -> Iterator[None]:
    """If `stopped`, every interval and test that `stats` gives within this block is anytime-valid.

    It is a context, as for `decimal`'s precision, so that no figure can be overlooked when one is added.
    """
    token = _IN_FORCE.set(stopped or _IN_FORCE.get())
    try:
        yield
    finally:
        _IN_FORCE.reset(token)


def in_force() -> bool:
    return _IN_FORCE.get()


def deviate(error: float) -> float:
    """About how many standard errors a two-sided interval reaches. The best stake starts with a third of the wealth."""
    return sqrt(2 * log(3 * 2 / error))


def _wealth(counts: tuple[tuple[float, float], ...], mean: float) -> float:
    """What a wealth of 1 has become by betting that the true mean is above this one."""
    total = 0.0
    for stake, part in _STAKES.items():
        growth = fsum(cases * log(1 - stake + stake * value / mean) for value, cases in counts)
        total += part * exp(growth) if growth < _LARGEST_EXPONENT else inf
    return total


@lru_cache(maxsize=4096)  # Most cells of a table do not change from one round to the next.
def _lowest(counts: tuple[tuple[float, float], ...], error: float) -> float:
    ruled_out, possible = 0.0, 1.0
    for _ in range(_HALVINGS):
        middle = (ruled_out + possible) / 2
        if _wealth(counts, middle) * error >= 1:
            ruled_out = middle
        else:
            possible = middle
    return ruled_out


def _on_grid(counts: Mapping[float, float]) -> Mapping[float, float]:
    """Splits each value between the two nearest steps, which keeps the mean and can only widen a bound."""
    split: dict[float, float] = defaultdict(float)
    for value, cases in counts.items():
        step = min(floor(value * _GRID), _GRID - 1)
        above = value * _GRID - step
        split[step / _GRID] += cases * (1 - above)
        split[(step + 1) / _GRID] += cases * above
    return split
