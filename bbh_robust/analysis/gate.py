"""Decides whether a run is good enough to let a change through."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from bbh_robust.analysis import anytime, stats, support
from bbh_robust.analysis.anytime import Sample
from bbh_robust.analysis.common_ground import Mismatch, Run, RunDifferences, common_ground
from bbh_robust.analysis.outcomes import CaseId, Sheet, accuracies, differences, drops
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.table import labelled_test_types
from bbh_robust.analysis.unmeasured import Unmeasured, why_no_figure, why_nothing_to_lose
from bbh_robust.core.records import ORIGINAL, TestType, Verdict
from bbh_robust.runs.info import RunInfo
from bbh_robust.settings.labels import counterpart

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
    interval: stats.Interval | None = None  # Of the value.
    supported: bool | None = None  # Whether the interval bears the verdict out. None where there is no interval.
    cases_needed: int | None = None  # How many cases would, where it does not.
    unmeasured: Unmeasured | Mismatch | None = None
    as_written: Result | None = None  # The row which shows that the model had nothing to lose, if it had not.
    # The rest serve `--until-decided`.
    sample: Sample | None = None  # Each case's part in the value.
    undecided: bool = False  # It has neither passed nor failed.
    bound: float | None = None  # The one-sided bound on the value that decided it.


@dataclass(frozen=True)
class GateOutcome:
    checks: tuple[Check, ...]
    differences: RunDifferences | None  # Between the baseline and this run, if there is a baseline.

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks)


def apply_gate(
    gate: Gate,
    info: RunInfo,
    verdicts: Sequence[Verdict],
    sheets: Mapping[str, Sheet],
    tables: Mapping[str, Sequence[Result]],
) -> GateOutcome | None:
    """`sheets` and `tables` are by model. None if the gate sets no limit at all."""
    checks = list(gate.settled)
    results = [row for rows in tables.values() for row in rows]
    run_differences = None
    for rule in gate.rules:
        if rule.min_pass_rate is not None:
            found = [_pass_rate_check(row, rule.min_pass_rate) for row in _rows(rule, "min_pass_rate", results)]
            checks += found or [_nothing_named(rule, "min_pass_rate", rule.min_pass_rate)]
        if rule.max_drop is not None:
            found = [
                _drop_check(row, rule.max_drop, info, sheets.get(row.model, {}), tables[row.model])
                for row in _rows(rule, "max_drop", results)
            ]
            checks += found or [_nothing_named(rule, "max_drop", rule.max_drop)]
    if gate.baseline:
        (before, after), run_differences = common_ground([gate.baseline, (info, verdicts)])
        if len(before) > 1:  # A label says what sets an arm apart in its own run, so the same arm may have another.
            twins = {arm.label: counterpart(arm, gate.baseline[0].spec.arms) for arm in info.spec.arms}
            before |= {label: before[twin.label] for label, twin in twins.items() if twin and twin.label in before}
        if run_differences.obstacle:  # The replies are paid for by now, so this fails the gate instead of raising.
            checks.append(Check("baseline", unmeasured=run_differences.obstacle))
        else:
            with anytime.for_stopped_runs(gate.baseline[0].spec.gate.until_decided):
                checks += _baseline_checks(info, before, after, list(tables))
    return GateOutcome(tuple(checks), run_differences) if checks else None


def _rows(rule: GateRule, kind: CheckKind, results: Sequence[Result]) -> list[Result]:
    """The rows that one of a rule's limits applies to."""
    rows = [row for row in results if row.task == rule.task and rule.model in (None, row.model)]
    if rule.test_type:
        return [row for row in rows if row.is_of(rule.test_type)]
    # One perturbation that does not apply must not block the gate, so long as another was measured.
    measured = {row.model for row in rows if row.perturbed and row.n}
    rows = [row for row in rows if not (row.inapplicable and row.model in measured)]
    return [row for row in rows if row.perturbed or kind == "min_pass_rate"]


def _nothing_named(rule: GateRule, kind: CheckKind, limit: float) -> Check:
    why = Unmeasured.NO_SUCH_DROP if kind == "max_drop" else Unmeasured.NO_SUCH_PASS_RATE
    label = rule.test_type.label(sweep=True) if rule.test_type else None
    return Check(kind, rule.model, label, rule.task, limit, unmeasured=why)


def _pass_rate_check(row: Result, minimum: float) -> Check:
    about = row.model, row.test_type, row.task, minimum
    if row.pass_rate is None:
        return Check("min_pass_rate", *about, unmeasured=why_no_figure(row))
    passed = row.pass_rate >= minimum - support.ROUNDING
    return Check(
        "min_pass_rate",
        *about,
        row.pass_rate,
        passed,
        row.n,
        row.pass_rate_ci,
        *support.of_rate(row.passed, row.n, minimum),
        sample=Sample.of_rate(row.passed, row.n),
    )


def _drop_check(row: Result, limit: float, info: RunInfo, sheet: Sheet, table: Sequence[Result]) -> Check:
    about = row.model, row.test_type, row.task, limit
    if row.drop is None:
        return Check("max_drop", *about, unmeasured=why_no_figure(row))
    targets_count = info.signature.expected == "gold"
    # The first of these is the row of the check's own scope, since a pooled row comes before its tasks.
    as_written, *by_task = (each for each in table if each.perturbation == ORIGINAL and row.task in (None, each.task))
    if why := why_nothing_to_lose(as_written, by_task, targets_count):
        return Check("max_drop", *about, unmeasured=why, as_written=as_written)
    if not targets_count:
        return _as_share_changed(_pass_rate_check(row, 1 - limit), limit)
    lost = drops(sheet, TestType(row.perturbation, row.rate))
    counts = Counter(drop for (task, _), drop in lost.items() if row.task in (None, task))
    passed = row.drop <= limit + support.ROUNDING
    return Check(
        "max_drop",
        *about,
        row.drop,
        passed,
        row.pairs,
        row.drop_ci,
        *support.of_drop(counts, limit),
        sample=Sample.of(counts),
    )


def _as_share_changed(agreement: Check, limit: float) -> Check:
    """Under `--expected original` a pass rate is agreement, and the drop is the share of answers that changed."""
    assert agreement.value is not None and agreement.interval
    low, high = agreement.interval
    changed = Sample.of_rate((1 - agreement.value) * agreement.cases, agreement.cases)
    return replace(
        agreement, kind="max_drop", limit=limit, value=1 - agreement.value, interval=(1 - high, 1 - low), sample=changed
    )


def _baseline_checks(
    info: RunInfo, before: Mapping[str, Sheet], after: Mapping[str, Sheet], models: Sequence[str]
) -> Iterator[Check]:
    """A check for each test type, and one for each task that fell significantly. One correction covers them all."""
    tests: dict[tuple[str, str, str | None], Counter[float]] = {}
    labels = labelled_test_types(info, after.values())
    for model in models or [""]:
        # A baseline with one model is compared with every model, so that a new model can be held to an old one.
        old = next(iter(before.values())) if len(before) == 1 else before.get(model, {})
        falls = {
            (model, label, task): counts
            for test_type, label in labels.items()
            for task, counts in _falls(accuracies(old, test_type), accuracies(after.get(model, {}), test_type)).items()
        }
        tests |= falls
        if not falls:
            yield Check("baseline", model or None, unmeasured=Unmeasured.NONE_SHARED)
    shifts = [stats.paired_shift(counts) for counts in tests.values()]
    pooled_tests = sum(task is None for _, _, task in tests)
    for ((model, label, task), counts), shift, p_adjusted in zip(
        tests.items(), shifts, stats.holm(shifts), strict=True
    ):
        assert shift
        fell = shift.mean > 0 and p_adjusted < stats.ALPHA
        if fell or task is None:
            backing = support.of_drop(counts, 0) if fell else support.of_no_fall(counts, pooled_tests)
            yield Check(
                "baseline",
                model,
                label,
                task,
                None,
                shift.mean,
                not fell,
                shift.n,
                shift.interval,
                *backing,
                sample=Sample.of(counts),
            )


def _falls(before: Mapping[CaseId, float], after: Mapping[CaseId, float]) -> dict[str | None, Counter[float]]:
    by_task: dict[str, dict[CaseId, float]] = {}
    for task, index in sorted(before.keys() & after.keys()):
        by_task.setdefault(task, {})[task, index] = before[task, index]
    scopes = [(None, before), *(by_task.items() if len(by_task) > 1 else ())]
    return {task: counts for task, cases in scopes if (counts := differences(cases, after))}
