"""Decides whether a run is good enough to let a change through."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from bbh_robust.analysis import stats
from bbh_robust.analysis.common_ground import common_ground
from bbh_robust.analysis.outcomes import CaseId, Sheet, accuracies, differences
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.table import labelled_conditions
from bbh_robust.analysis.wording import counted, estimate, percent, points
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import RunInfo
from bbh_robust.core.records import Verdict

_ROUNDING = 1e-9  # A value that is exactly at its limit passes.

CheckKind = Literal["min_pass_rate", "max_drop", "baseline"]


@dataclass(frozen=True)
class GateRule:
    """Limits, and what they apply to. Unless named: every model, every test type, and all tasks pooled."""

    min_pass_rate: float | None = None
    max_drop: float | None = None
    perturbation: str | None = None
    task: str | None = None
    model: str | None = None


@dataclass(frozen=True)
class Gate:
    rules: tuple[GateRule, ...] = ()
    baseline: tuple[RunInfo, Sequence[Verdict]] | None = None


@dataclass(frozen=True)
class GateCheck:
    kind: CheckKind
    model: str | None
    test_type: str | None
    task: str | None
    limit: float | None
    value: float | None  # None where there was nothing to measure.
    passed: bool
    detail: str

    @property
    def subject(self) -> str:
        return ", ".join(filter(None, (self.model, self.test_type, self.task))) or "the run"


@dataclass(frozen=True)
class GateResult:
    passed: bool
    checks: tuple[GateCheck, ...]
    notes: tuple[str, ...] = ()  # Such as how the baseline differs from this run.

    @property
    def failures(self) -> list[GateCheck]:
        return [check for check in self.checks if not check.passed]


def apply_gate(
    gate: Gate, info: RunInfo, verdicts: Sequence[Verdict], results: Sequence[Result], models: Sequence[str]
) -> GateResult | None:
    """None if the gate sets no limit at all."""
    checks: list[GateCheck] = []
    notes: list[str] = []
    for rule in gate.rules:
        if rule.min_pass_rate is not None:
            checks += _rule_checks(rule, "min_pass_rate", rule.min_pass_rate, results)
        if rule.max_drop is not None:
            checks += _rule_checks(rule, "max_drop", rule.max_drop, results)
    if gate.baseline:
        try:
            (before, after), notes = common_ground([("The baseline", *gate.baseline), ("This run", info, verdicts)])
        except UsageError as refusal:  # The replies are paid for by now: the reports must still be written.
            checks.append(_unmeasured("baseline", None, str(refusal).rstrip(".")))
        else:
            checks += _baseline_checks(info, before, after, models)
    elif info.partial:
        notes = ["The run is partial: the gate saw only the questions that were asked."]
    return GateResult(all(check.passed for check in checks), tuple(checks), tuple(notes)) if checks else None


def _rule_checks(rule: GateRule, kind: CheckKind, limit: float, results: Sequence[Result]) -> list[GateCheck]:
    rows = [row for row in results if row.task == rule.task and rule.model in (None, row.model)]
    if rule.perturbation is not None:
        rows = [row for row in rows if rule.perturbation in (row.perturbation, row.test_type)]
    else:
        # One perturbation that does not apply must not block the gate, so long as another was measured.
        measured = {row.model for row in rows if row.perturbed and row.n}
        rows = [row for row in rows if not (row.inapplicable and row.model in measured)]
        rows = [row for row in rows if row.perturbed or kind == "min_pass_rate"]
    if not rows:
        detail = "nothing to measure: the run has no such " + ("drop" if kind == "max_drop" else "pass rate")
        return [GateCheck(kind, rule.model, rule.perturbation, rule.task, limit, None, False, detail)]
    return [_row_check(row, kind, limit) for row in rows]


def _row_check(row: Result, kind: CheckKind, limit: float) -> GateCheck:
    value = row.drop if kind == "max_drop" else row.pass_rate
    if value is None:
        why = "it applies to no case" if row.inapplicable else "no case was " + ("paired" if row.n else "scored")
        passed, detail = False, f"nothing to measure: {why}"
    elif kind == "max_drop":
        passed = value <= limit + _ROUNDING
        detail = f"a drop of {points(value)} points on {counted(row.pairs, 'case')} is "
        detail += f"{'within' if passed else 'over'} the limit of {points(limit)}"
    else:
        passed = value >= limit - _ROUNDING
        detail = f"a pass rate of {percent(value)} on {counted(row.n, 'case')} "
        detail += f"{'meets' if passed else 'is below'} the minimum of {percent(limit)}"
    return GateCheck(kind, row.model, row.test_type, row.task, limit, value, passed, detail)


def _baseline_checks(
    info: RunInfo, before: Mapping[str, Sheet], after: Mapping[str, Sheet], models: Sequence[str]
) -> Iterator[GateCheck]:
    """A check for each test type, and one for each task that fell significantly. One correction covers them all."""
    tests: dict[tuple[str, str, str | None], stats.Shift] = {}
    conditions = labelled_conditions(info, after.values())
    for model in models or [""]:
        # A baseline of one model stands for any: that is how a new model is held to the old one's standard.
        old = next(iter(before.values())) if len(before) == 1 else before.get(model, {})
        shifts = {
            (model, label, task): shift
            for condition, label in conditions.items()
            for task, shift in _falls(accuracies(old, condition), accuracies(after.get(model, {}), condition)).items()
        }
        tests |= shifts
        if not shifts:
            yield _unmeasured("baseline", model or None, "it shares no case with the baseline")
    for (place, shift), p_adjusted in zip(tests.items(), stats.holm(list(tests.values())), strict=True):
        fell = shift.mean > 0 and p_adjusted < stats.ALPHA
        if fell or place[-1] is None:
            verdict = "significantly below the baseline, by" if fell else "no significant fall from the baseline:"
            detail = f"{verdict} {estimate(shift.mean, shift.interval)} on {counted(shift.n, 'case')}"
            yield GateCheck("baseline", *place, None, shift.mean, not fell, detail)


def _falls(before: Mapping[CaseId, float], after: Mapping[CaseId, float]) -> dict[str | None, stats.Shift]:
    by_task: dict[str, dict[CaseId, float]] = {}
    for case in sorted(before.keys() & after.keys()):
        by_task.setdefault(case[0], {})[case] = before[case]
    scopes = [(None, before), *(by_task.items() if len(by_task) > 1 else ())]
    return {task: shift for task, cases in scopes if (shift := stats.paired_shift(differences(cases, after)))}


def _unmeasured(kind: CheckKind, model: str | None, why: str) -> GateCheck:
    return GateCheck(kind, model, None, None, None, None, False, f"nothing to measure: {why}")
