"""Says whether an interval supports a gate's verdict, and how many cases would.

The number of cases is found by scaling up the results at hand, so it holds only as far as they do.
"""

from bisect import bisect_left
from collections.abc import Callable, Mapping
from typing import NamedTuple

from bbh_robust.analysis import stats

ROUNDING = 1e-9  # A value that is exactly at its limit passes.
BASELINE_MARGIN = 0.05  # "No significant fall" is supported once the interval rules out a fall of this size.
MOST_CASES = 1_000_000
# Numbers of two significant figures, since an estimate deserves no more.
_SIZES = sorted({digits * 10**power for digits in range(1, 101) for power in range(5)})


class Support(NamedTuple):
    supported: bool
    cases_needed: int | None = None  # Where it is not supported. None if even MOST_CASES would not do.


def of_rate(passed: float, n: int, minimum: float) -> Support:
    def settles(cases: int) -> bool:
        low, high = stats.rate_interval(passed / n * cases, cases)
        return low >= minimum - ROUNDING or high < minimum - ROUNDING

    return _support(n, settles)


def of_drop(differences: Mapping[float, int], limit: float) -> Support:
    def settles(cases: int) -> bool:
        low, high = _scaled(differences, cases).interval
        return high <= limit + ROUNDING or low > limit + ROUNDING

    return _support(sum(differences.values()), settles)


def of_no_fall(differences: Mapping[float, int], tests: int) -> Support:
    """For a check that found no significant fall from the baseline. It was one of `tests` such checks."""

    def rules_out_a_fall(cases: int) -> bool:
        return _scaled(differences, cases).interval[1] <= BASELINE_MARGIN

    def settles(cases: int) -> bool:
        shift = _scaled(differences, cases)
        return rules_out_a_fall(cases) or (shift.mean > 0 and shift.p_value * tests < stats.ALPHA)

    n = sum(differences.values())
    return Support(True) if rules_out_a_fall(n) else Support(False, _fewest_cases(n, settles))


def _support(n: int, settles: Callable[[int], bool]) -> Support:
    return Support(True) if settles(n) else Support(False, _fewest_cases(n, settles))


def _fewest_cases(n: int, settles: Callable[[int], bool]) -> int | None:
    larger = [size for size in _SIZES if size > n]
    place = bisect_left(larger, True, key=settles)
    return larger[place] if place < len(larger) else None


def _scaled(differences: Mapping[float, int], cases: int) -> stats.Shift:
    """The shift that `cases` cases would show, if their differences came in the same proportions."""
    factor = cases / sum(differences.values())
    shift = stats.paired_shift({value: round(count * factor) for value, count in differences.items()})
    assert shift
    return shift
