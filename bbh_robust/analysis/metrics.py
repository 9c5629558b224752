"""How each metric's verdicts stand to those of exact match."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from bbh_robust.analysis.outcomes import Sheet
from bbh_robust.core.records import TestType

EXACT = "exact"


@dataclass(frozen=True)
class MetricResult:
    """These count variants, not cases: they describe the grading, and carry no interval."""

    model: str
    metric: str
    test_type: str | None  # None for all of them.
    n: int
    passed: int
    pass_rate: float
    passed_beyond_exact: int  # Passes that exact match would have refused.
    failed_despite_exact: int
    agreement: float  # With exact match.


def metric_results(model: str, sheet: Sheet, labels: Mapping[TestType, str]) -> list[MetricResult]:
    counts: dict[tuple[str, str | None], Counter[tuple[bool, bool]]] = {}
    for test_type, label in labels.items():
        cells = sheet.get(test_type, {}).values()
        patterns = Counter(tuple(verdict.metrics.items()) for cell in cells for verdict in cell.verdicts)
        for pattern, variants in patterns.items():
            exact = dict(pattern).get(EXACT) is True
            for metric, passed in pattern:
                if passed is not None:
                    for scope in (None, label):
                        counts.setdefault((metric, scope), Counter())[passed, exact] += variants
    return [_result(model, metric, scope, table) for (metric, scope), table in counts.items()]


def _result(model: str, metric: str, test_type: str | None, table: Counter[tuple[bool, bool]]) -> MetricResult:
    n, beyond, despite = table.total(), table[True, False], table[False, True]
    passed = table[True, True] + beyond
    return MetricResult(model, metric, test_type, n, passed, passed / n, beyond, despite, 1 - (beyond + despite) / n)
