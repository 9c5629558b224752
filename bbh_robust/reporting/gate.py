"""The gate's outcome, in words."""

from dataclasses import dataclass

from bbh_robust.analysis.common_ground import Mismatch
from bbh_robust.analysis.gate import Check, CheckKind, GateOutcome, Unmeasured
from bbh_robust.reporting.differences import difference_notes, mismatch_text
from bbh_robust.reporting.wording import counted, estimate, percent, points

_WHY_UNMEASURED = {
    Unmeasured.NO_SUCH_DROP: "the run has no such drop",
    Unmeasured.NO_SUCH_PASS_RATE: "the run has no such pass rate",
    Unmeasured.INAPPLICABLE: "it applies to no case",
    Unmeasured.NONE_SCORED: "no case was scored",
    Unmeasured.NONE_PAIRED: "no case was paired",
    Unmeasured.NONE_SHARED: "it shares no case with the baseline",
    Unmeasured.NO_BASELINE: "the baseline is no longer where it was, so name it again with --baseline",
}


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


def gate_result(outcome: GateOutcome, partial: bool) -> GateResult:
    notes = []
    if outcome.differences is None:
        if partial:
            notes = ["The run is partial: the gate saw only the questions that were asked."]
    elif not outcome.differences.obstacle:
        notes = difference_notes(outcome.differences, ("The baseline", "This run"))
    checks = [
        GateCheck(each.kind, each.model, each.test_type, each.task, each.limit, each.value, each.passed, _detail(each))
        for each in outcome.checks
    ]
    return GateResult(outcome.passed, tuple(checks), tuple(notes))


def _detail(check: Check) -> str:
    if isinstance(check.unmeasured, Mismatch):
        return f"nothing to measure: {mismatch_text(check.unmeasured).rstrip('.')}"
    if check.unmeasured:
        return f"nothing to measure: {_WHY_UNMEASURED[check.unmeasured]}"
    cases = counted(check.cases, "case")
    if check.kind == "max_drop":
        relation = "within" if check.passed else "over"
        return f"a drop of {points(check.value)} points on {cases} is {relation} the limit of {points(check.limit)}"
    if check.kind == "min_pass_rate":
        relation = "meets" if check.passed else "is below"
        return f"a pass rate of {percent(check.value)} on {cases} {relation} the minimum of {percent(check.limit)}"
    finding = "no significant fall from the baseline:" if check.passed else "significantly below the baseline, by"
    if check.interval is None:
        return f"{finding} {points(check.value)} points, as recorded when the run was made"
    return f"{finding} {estimate(check.value, check.interval)} on {cases}"
