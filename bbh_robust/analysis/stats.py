"""Intervals and tests. The unit is always the case: its variants are averaged before they get here.

Each has a second form, for a run that stopped because of what it saw. anytime.py explains that one.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping, Sequence
from math import copysign, erfc, exp, fsum, lgamma, log, sqrt
from statistics import NormalDist
from typing import NamedTuple

from bbh_robust.analysis import anytime
from bbh_robust.analysis.anytime import Sample

ALPHA = 0.05
POWER = 0.8
_NORMAL = NormalDist()
_Z = _NORMAL.inv_cdf(1 - ALPHA / 2)
_FEWEST_FLIPS = 6  # Five flips, all one way, still give p = 0.0625.
_UNSEEN_CASES = 2.55  # See _averaged. About the least that keeps false alarms within 5% in simulation.

Interval = tuple[float, float]


class Shift(NamedTuple):
    """The mean of paired differences."""

    n: int
    mean: float
    interval: Interval
    p_value: float
    flips: int  # Cases whose difference is not zero.


def rate_interval(passed: float, n: int) -> Interval:
    """Wilson's interval with a continuity correction, without which small cells are covered too seldom."""
    if anytime.in_force():
        return Sample.of_rate(passed, n).interval(ALPHA)
    return _wilson_bound(passed, n, -_Z), _wilson_bound(passed, n, _Z)


def rate_ceiling(passed: float, n: int) -> float:
    """The highest rate that is still plausible: the end of a one-sided 95% interval."""
    if anytime.in_force():
        return Sample.of_rate(passed, n).highest(ALPHA)
    return _wilson_bound(passed, n, _NORMAL.inv_cdf(1 - ALPHA))


def _wilson_bound(passed: float, n: int, z: float) -> float:
    count = passed + copysign(0.5, z)
    if not 0 < count < n:
        return float(z > 0)
    return (count + z**2 / 2 + z * sqrt(z**2 / 4 + count * (n - count) / n)) / (n + z**2)


def unpaired_interval(passed: float, n: int, other_passed: float, other_n: int) -> Interval:
    """Agresti and Caffo's interval for the first rate minus the other."""
    if anytime.in_force():
        low, high = Sample.of_rate(passed, n).interval(ALPHA / 2)
        other_low, other_high = Sample.of_rate(other_passed, other_n).interval(ALPHA / 2)
        return low - other_high, high - other_low
    first, other = (passed + 1) / (n + 2), (other_passed + 1) / (other_n + 2)
    margin = _Z * sqrt(first * (1 - first) / (n + 2) + other * (1 - other) / (other_n + 2))
    return max(first - other - margin, -1.0), min(first - other + margin, 1.0)


def mcnemar(lost: int, gained: int) -> float:
    """The exact two-sided test."""
    flips, fewer = lost + gained, min(lost, gained)
    term = exp(lgamma(flips + 1) - lgamma(fewer + 1) - lgamma(flips - fewer + 1) - flips * log(2))
    tail = 0.0
    for count in range(fewer, -1, -1):
        tail += term
        if term <= tail * 1e-17:  # The terms only shrink from here.
            break
        term *= count / (flips - count + 1)
    return 1.0 if abs(lost - gained) <= 1 else min(2 * tail, 1.0)


def paired_shift(differences: Mapping[float, int], limit: float = 1.0) -> Shift | None:
    """Estimate and test the mean of per-case differences, given as value -> cases. None if there are no cases.

    No difference can lie further than `limit` from zero.
    """
    n = sum(differences.values())
    if not n:
        return None
    mean, flips = _power_sum(differences, 1) / n, n - differences.get(0, 0)
    if anytime.in_force():
        sample = Sample.of(differences, -limit, limit)
        return Shift(n, mean, sample.interval(ALPHA), sample.p_value(), flips)
    is_whole_flips = differences.keys() <= {-1, 0, 1}
    (low, high), p_value = (_padded if is_whole_flips or flips < _FEWEST_FLIPS else _averaged)(differences, n)
    return Shift(n, mean, (max(low, -limit), min(high, limit)), p_value, flips)


def _padded(differences: Mapping[float, int], n: int) -> tuple[Interval, float]:
    """For right-or-wrong outcomes, and for flips that are too few to show their spread.

    Two imagined cases, one lost and one gained, keep a cell with few flips from looking certain: that is Bonett and
    Price's interval. Half a case is added to each end, without which small cells are covered too seldom.
    """
    centre = _power_sum(differences, 1) / (n + 2)
    margin = _Z * sqrt(((_power_sum(differences, 2) + 2) / (n + 2) - centre**2) / (n + 2)) + 0.5 / (n + 2)
    lost = sum(cases for value, cases in differences.items() if value > 0)
    gained = sum(cases for value, cases in differences.items() if value < 0)
    return (centre - margin, centre + margin), mcnemar(lost, gained)


def _averaged(differences: Mapping[float, int], n: int) -> tuple[Interval, float]:
    """For averages over draws or test types: a t-test with two guards.

    Even where nothing changed, such differences are skewed: many cases lose one draw, and a rare case whose original
    was unluckily wrong gains them all. A sample that misses the rare cases looks like a sure drop, and a plain t-test
    then raises far too many false alarms. So the interval always leaves room for _UNSEEN_CASES whole flips, and it
    is stretched towards the long tail in proportion to the skew.
    """
    total = _power_sum(differences, 1)
    squares, cubes = (_power_sum(differences, power, about=total / n) for power in (2, 3))
    spread = sqrt(squares * n / (n - 3))  # With this divisor, normal quantiles stand in for Student's.
    skew = cubes / max(squares, 1)
    half_step = min(abs(value) for value in differences if value) / 2  # The continuity correction.

    def reach(z: float, side: float) -> float:
        """How far the true total may lie to one side of the one that was seen, at the normal deviate `z`."""
        return max(z * spread + half_step, _UNSEEN_CASES * (z / _Z) ** 2) + max(side * skew, 0) * z**2 / 2

    # The p-value is that of the narrowest interval which reaches zero.
    towards_zero = -copysign(1, total)
    steps = bisect_left(range(40_000), abs(total), key=lambda step: reach(step / 1000, towards_zero))
    p_value = erfc(steps / 1000 / sqrt(2))
    least_p = 2 * 0.5 ** (n - differences.get(0, 0))  # What so many flips give if they all go one way.
    return ((total - reach(_Z, -1)) / n, (total + reach(_Z, 1)) / n), max(p_value, least_p)


def _power_sum(differences: Mapping[float, int], power: int, about: float = 0.0) -> float:
    return fsum((value - about) ** power * cases for value, cases in differences.items())


def probability_shift(pairs: Sequence[tuple[float, float]]) -> Shift | None:
    """Estimate and test the mean fall from the first to the second probability of each pair, by Student's t.

    A confident model's probabilities barely move until an answer flips, and a small cell may have seen no flip. So the
    spread is taken to be at least what one case would add by turning from its probability p to 1 - p.
    """
    n = len(pairs)
    if not n:
        return None
    falls = [before - after for before, after in pairs]
    if anytime.in_force():
        return paired_shift(Counter(falls))
    mean, moved = fsum(falls) / n, sum(fall != 0 for fall in falls)
    one_flip = fsum((2 * before - 1) ** 2 for before, _ in pairs) / n
    squares = max(fsum((fall - mean) ** 2 for fall in falls), one_flip, 1e-12)
    if n == 1:
        return Shift(n, mean, (-1.0, 1.0), 1.0, moved)
    # Wallace's formula turns t into a normal deviate, and can be inverted. It errs on the cautious side.
    freedom = n - 1
    error, scale = sqrt(squares / freedom / n), (8 * freedom + 1) / (8 * freedom + 3)
    deviate = scale * sqrt(freedom * log(1 + (mean / error) ** 2 / freedom))
    margin = error * sqrt(freedom * (exp((_Z / scale) ** 2 / freedom) - 1))
    return Shift(n, mean, (max(mean - margin, -1.0), min(mean + margin, 1.0)), 2 * _NORMAL.cdf(-deviate), moved)


def testable(shift: Shift | None) -> bool:
    """Whether there are enough flips for any split of them to be significant."""
    return shift is not None and shift.flips >= _FEWEST_FLIPS


def holm(shifts: Sequence[Shift | None], weights: Sequence[float] = ()) -> list[float]:
    """Holm's adjusted p-values. A shift that could never be significant gets 1, and does not count as a test.

    With `weights`, the tests share the level in those proportions instead of equally.
    """
    weights = weights or [1.0] * len(shifts)
    family = [
        (shift.p_value / weights[place], place) for place, shift in enumerate(shifts) if shift and testable(shift)
    ]
    adjusted = [1.0] * len(shifts)
    highest, remaining = 0.0, fsum(weights[place] for _, place in family)
    for weighted_p, place in sorted(family):
        highest = max(highest, weighted_p * remaining)
        adjusted[place] = min(highest, 1.0)
        remaining -= weights[place]
    return adjusted


def detectable_drop(n: int, gained: float, tests: float) -> float | None:
    """About the smallest drop that `n` cases would show four times in five. None if even a total loss would not do.

    `gained` cases flipped the other way, and as many are taken to be lost to the same noise.
    """
    z_alpha, z_power = _NORMAL.inv_cdf(1 - ALPHA / 2 / max(tests, 1)), _NORMAL.inv_cdf(POWER)
    if anytime.in_force():
        z_alpha = anytime.deviate(2 * _NORMAL.cdf(-z_alpha))
    lost = 1.0
    for _ in range(12):  # A fixed-point iteration, which settles well within twelve rounds.
        flips = min(lost + 2 * gained, n)
        lost = 1 + z_alpha * sqrt(flips) + z_power * sqrt(max(flips - lost**2 / n, 0))
    return lost / n if lost <= n else None
