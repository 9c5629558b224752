"""Finds the places where a model's numbers mean little. reporting/caveats.py words each as a warning."""

from collections.abc import Sequence
from statistics import median
from typing import Literal, NamedTuple

from bbh_robust.analysis.result import Result
from bbh_robust.core.records import ORIGINAL, REPEAT, Failure

COARSE_DROP = 0.1  # A run that would miss a drop of this size is too small to reassure anyone.
_COARSE_TASK_DROP = 0.25
_MANY_TRUNCATED = 0.02
_FEWEST_UNREADABLE = 3

SuspectKind = Literal["at_chance", "constant_answer", "unreadable_drop", "unstable", "unpaired"]


class SuspectRows(NamedTuple):
    """Rows that may mislead. Where a pooled row is suspect, its tasks are not listed too."""

    kind: SuspectKind
    model: str
    rows: Sequence[Result]


class LostReplies(NamedTuple):
    kind: Literal["truncated", "excluded"]
    model: str
    replies: int


class FewCases(NamedTuple):
    """The drops that the run could have detected, pooled and within a task. 1 means that it could detect none."""

    kind: Literal["few_cases"]
    model: str
    cases: int
    pooled_drop: float
    task_drop: float


Concern = SuspectRows | LostReplies | FewCases


def concerns(model: str, rows: Sequence[Result]) -> list[Concern]:
    pooled = [row for row in rows if row.task is None]
    # A model's ability is judged on the originals, or else on the first test type that it has.
    first = next((row.test_type for row in rows if row.n), None)
    ability = [row for row in rows if row.test_type == first and row.n]
    excluded = sum(row.excluded for row in pooled)
    found = [
        _suspect("at_chance", [row for row in ability if row.at_chance]),
        _suspect("constant_answer", [row for row in ability if row.constant_answer is not None]),
        _few_cases(model, rows),
        _suspect("unreadable_drop", [row for row in rows if _mostly_unreadable(row)]),
        _truncated(model, rows),
        LostReplies("excluded", model, excluded) if excluded else None,
        _suspect("unstable", [row for row in pooled if row.perturbation == REPEAT and row.significant]),
        _suspect("unpaired", [row for row in pooled if row.perturbation != ORIGINAL and row.n and not row.pairs]),
    ]
    return [concern for concern in found if concern]


def _suspect(kind: SuspectKind, rows: Sequence[Result]) -> SuspectRows | None:
    pooled = {row.test_type: row for row in rows if row.task is None}
    by_task = [row for row in rows if row.test_type not in pooled]
    return SuspectRows(kind, rows[0].model, [*pooled.values(), *by_task]) if rows else None


def _few_cases(model: str, rows: Sequence[Result]) -> FewCases | None:
    paired = [row for row in rows if row.perturbed and row.pairs]
    pooled = [row for row in paired if row.task is None]
    if not pooled:
        return None
    pooled_drop = median(row.detectable_drop or 1 for row in pooled)
    task_drop = median(row.detectable_drop or 1 for row in paired if row.task is not None)
    if pooled_drop <= COARSE_DROP and task_drop <= _COARSE_TASK_DROP:
        return None
    return FewCases("few_cases", model, max(row.pairs for row in pooled), pooled_drop, task_drop)


def _mostly_unreadable(row: Result) -> bool:
    unreadable = row.unreadable_drop or 0
    return (
        (row.task is None or row.significant)
        and 0 < (row.drop or 0) < 2 * unreadable
        and round(unreadable * row.pairs) >= _FEWEST_UNREADABLE
    )


def _truncated(model: str, rows: Sequence[Result]) -> LostReplies | None:
    pooled = [row for row in rows if row.task is None]
    count = sum(row.failure_counts.get(Failure.TRUNCATED, 0) for row in pooled)
    many_overall = count >= _MANY_TRUNCATED * sum(row.n for row in pooled)
    many_in_one_row = any(row.failure_counts.get(Failure.TRUNCATED, 0) >= max(5, row.n / 5) for row in rows)
    return LostReplies("truncated", model, count) if count and (many_overall or many_in_one_row) else None
