"""Corrects the drops of a run for their number, so that at most 5% of runs raise any false alarm."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from bbh_robust.analysis import stats

# The pooled drops are what people act on, so they get most of the 5%, and the single tasks share the rest.
POOLED_SHARE = 0.9


class RowId(NamedTuple):
    model: str
    test_type: str
    task: str | None  # None for the pool.


class Corrected(NamedTuple):
    p_adjusted: float
    tests: float  # The row is tested as strictly as if it were one of so many equal tests.


def corrected(shifts: Mapping[RowId, stats.Shift | None]) -> dict[RowId, Corrected]:
    """Holm's correction with weights, over every arm, test type and task."""
    tasks = Counter(row._replace(task=None) for row, shift in shifts.items() if shift and row.task is not None)

    def test_of(row: RowId) -> RowId:
        """The only task of a pool is the same test again, and must not be corrected for twice."""
        pool = row._replace(task=None)
        return pool if tasks[pool] == 1 else row

    tests = [row for row in shifts if test_of(row) == row]
    testable = [row for row in tests if stats.testable(shifts[row])]
    pools = sum(row.task is None for row in testable)
    cells = len(testable) - pools
    pool_weight, cell_weight = (POOLED_SHARE if cells else 1) / max(pools, 1), (1 - POOLED_SHARE) / max(cells, 1)
    weights = [pool_weight if row.task is None else cell_weight for row in tests]
    adjusted = stats.holm([shifts[row] for row in tests], weights)
    found = {row: Corrected(p, 1 / weight) for row, p, weight in zip(tests, adjusted, weights, strict=True)}
    return {row: found[test_of(row)] for row in shifts}
