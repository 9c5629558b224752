"""Decides whether a run is good enough to let a change through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import Literal

from bbh_robust.analysis import stats
from bbh_robust.analysis.common_ground import Mismatch, Run, RunDifferences, common_ground
from bbh_robust.analysis.outcomes import CaseId, Sheet, accuracies, differences
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.table import labelled_test_types
from bbh_robust.core.records import TestType, Verdict
from bbh_robust.runs.info import RunInfo

_ROUNDING = 1e-9  # A value that is exactly at its limit passes.

CheckKind = Literal["min_pass_rate", "max_drop", "baseline"]


@dataclass(frozen=True)
class GateRule:
    """Limits, and what they apply to. Unless named: every model, every test type, and all tasks pooled."""

    min_pass_rate: float | None = None
    max_drop: float | None = None
    test_type: TestType | None = None  # With no rate, it stands for each rate.
    task: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Gate:
    rules: tuple[GateRule, ...] = ()
    baseline: Run | None = None
    settled: tuple["Check", ...] = ()  # Checks that cannot be made again, and stand as they are.


class Unmeasured(Enum):
    """Why a check had nothing to measure."""

    NO_SUCH_DROP = auto()
    NO_SUCH_PASS_RATE = auto()
    INAPPLICABLE = auto()
    NONE_SCORED = auto()
    NONE_PAIRED = auto()
    NONE_SHARED = auto()  # With the baseline.
    NO_BASELINE = auto()


@dataclass(frozen=True)
class Check:
    """One figure held against one limit. A check that has nothing to measure fails."""

    kind: CheckKind
    model: str | None = None
    test_type: str | None = None
    task: str | None = None
    limit: float | None = None
    value: float | None = None
    passed: bool = False
    cases: int = 0
    interval: stats.Interval | None = None  # Of a fall from the baseline.
    unmeasured: Unmeasured | Mismatch | None = None


@dataclass(frozen=True)
class GateOutcome:
    checks: tuple[Check, ...]
    differences: RunDifferences | None  # Between the baseline and this run, if there is a baseline.

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def apply_gate(
    gate: Gate, info: RunInfo, verdicts: Sequence[Verdict], results: Sequence[Result], models: Sequence[str]
) -> GateOutcome | None:
    """None if the gate sets no limit at all."""
    checks = list(gate.settled)
    run_differences = None
    for rule in gate.rules:
        if rule.min_pass_rate is not None:
            checks += _rule_checks(rule, "min_pass_rate", rule.min_pass_rate, results)
        if rule.max_drop is not None:
            checks += _rule_checks(rule, "max_drop", rule.max_drop, results)
    if gate.baseline:
        (before, after), run_differences = common_ground([gate.baseline, (info, verdicts)])
        if run_differences.obstacle:  # The replies are paid for by now, so this fails the gate instead of raising.
            checks.append(Check("baseline", unmeasured=run_differences.obstacle))
        else:
            checks += _baseline_checks(info, before, after, models)
    return GateOutcome(tuple(checks), run_differences) if checks else None


def _rule_checks(rule: GateRule, kind: CheckKind, limit: float, results: Sequence[Result]) -> list[Check]:
    rows = [row for row in results if row.task == rule.task and rule.model in (None, row.model)]
    if rule.test_type:
        rows = [row for row in rows if row.is_of(rule.test_type)]
    else:
        # One perturbation that does not apply must not block the gate, so long as another was measured.
        measured = {row.model for row in rows if row.perturbed and row.n}
        rows = [row for row in rows if not (row.inapplicable and row.model in measured)]
        rows = [row for row in rows if row.perturbed or kind == "min_pass_rate"]
    if not rows:
        why = Unmeasured.NO_SUCH_DROP if kind == "max_drop" else Unmeasured.NO_SUCH_PASS_RATE
        label = rule.test_type.label(sweep=True) if rule.test_type else None
        return [Check(kind, rule.model, label, rule.task, limit, unmeasured=why)]
    return [_row_check(row, kind, limit) for row in rows]


def _row_check(row: Result, kind: CheckKind, limit: float) -> Check:
    value, cases = (row.drop, row.pairs) if kind == "max_drop" else (row.pass_rate, row.n)
    if value is None:
        return Check(kind, row.model, row.test_type, row.task, limit, unmeasured=_why_unmeasured(row))
    passed = value <= limit + _ROUNDING if kind == "max_drop" else value >= limit - _ROUNDING
    return Check(kind, row.model, row.test_type, row.task, limit, value, passed, cases)


def _why_unmeasured(row: Result) -> Unmeasured:
    if row.inapplicable:
        return Unmeasured.INAPPLICABLE
    return Unmeasured.NONE_PAIRED if row.n else Unmeasured.NONE_SCORED


def _baseline_checks(
    info: RunInfo, before: Mapping[str, Sheet], after: Mapping[str, Sheet], models: Sequence[str]
) -> Iterator[Check]:
    """A check for each test type, and one for each task that fell significantly. One correction covers them all."""
    tests: dict[tuple[str, str, str | None], stats.Shift] = {}
    labels = labelled_test_types(info, after.values())
    for model in models or [""]:
        # A baseline with one model is compared with every model, so that a new model can be held to an old one.
        old = next(iter(before.values())) if len(before) == 1 else before.get(model, {})
        shifts = {
            (model, label, task): shift
            for test_type, label in labels.items()
            for task, shift in _falls(accuracies(old, test_type), accuracies(after.get(model, {}), test_type)).items()
        }
        tests |= shifts
        if not shifts:
            yield Check("baseline", model or None, unmeasured=Unmeasured.NONE_SHARED)
    adjusted = stats.holm(list(tests.values()))
    for ((model, label, task), shift), p_adjusted in zip(tests.items(), adjusted, strict=True):
        fell = shift.mean > 0 and p_adjusted < stats.ALPHA
        if fell or task is None:
            yield Check("baseline", model, label, task, None, shift.mean, not fell, shift.n, shift.interval)


def _falls(before: Mapping[CaseId, float], after: Mapping[CaseId, float]) -> dict[str | None, stats.Shift]:
    by_task: dict[str, dict[CaseId, float]] = {}
    for task, index in sorted(before.keys() & after.keys()):
        by_task.setdefault(task, {})[task, index] = before[task, index]
    scopes = [(None, before), *(by_task.items() if len(by_task) > 1 else ())]
    return {task: shift for task, cases in scopes if (shift := stats.paired_shift(differences(cases, after)))}
