"""The gate's outcome, in words."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from bbh_robust.analysis.common_ground import Mismatch
from bbh_robust.analysis.gate import Check, CheckKind, GateOutcome
from bbh_robust.analysis.stats import Interval
from bbh_robust.analysis.support import BASELINE_MARGIN, MOST_CASES
from bbh_robust.analysis.unmeasured import Unmeasured
from bbh_robust.reporting.decision import ONE_SIDED, check_detail, why_undecided
from bbh_robust.reporting.differences import difference_notes, mismatch_text
from bbh_robust.reporting.wording import clipped, counted, listed, percent, points, rate_name, span
from bbh_robust.runs.info import RunInfo

_LONGEST_ANSWER = 40
_WHY_UNMEASURED = {
    Unmeasured.NO_SUCH_DROP: "the run has no such drop",
    Unmeasured.NO_SUCH_PASS_RATE: "the run has no such score",
    Unmeasured.INAPPLICABLE: "it applies to no case",
    Unmeasured.NONE_SCORED: "no case was scored",
    Unmeasured.NONE_PAIRED: "no case was paired",
    Unmeasured.NONE_SHARED: "it shares no case with the baseline",
    Unmeasured.NO_BASELINE: "the baseline is no longer where it was, so name it again with --baseline",
    Unmeasured.TRUNCATED: "its replies were truncated before any answer, so raise --max-tokens",
    Unmeasured.UNREADABLE: "no answer could be read from its replies",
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
    interval: Interval | None = None
    supported: bool | None = None
    cases_needed: int | None = None
    undecided: bool = False  # Under `--until-decided`: it has neither passed nor failed.

    @property
    def subject(self) -> str:
        return ", ".join(filter(None, (self.model, self.test_type, self.task))) or "the run"


@dataclass(frozen=True)
class GateResult:
    passed: bool
    verdict: str
    limits: str
    checks: tuple[GateCheck, ...]
    notes: tuple[str, ...] = ()  # Such as how the baseline differs from this run.

    @property
    def failures(self) -> list[GateCheck]:
        return [check for check in self.checks if not (check.passed or check.undecided)]


def gate_result(outcome: GateOutcome, info: RunInfo) -> GateResult:
    notes = []
    if outcome.differences is None:
        if info.partial:
            notes = ["The run is partial: the gate saw only the questions that were asked."]
    elif not outcome.differences.obstacle:
        notes = difference_notes(outcome.differences, ("The baseline", "This run"))
    agreement, stopped = info.signature.expected == "original", info.spec.gate.until_decided
    if stopped and outcome.passed:
        notes.append(ONE_SIDED)
    checks = tuple(
        GateCheck(
            check.kind,
            check.model,
            check.test_type,
            check.task,
            check.limit,
            check.value,
            check.passed,
            check_detail(check, agreement) if stopped and check.sample else _detail(check, agreement),
            check.interval,
            check.supported,
            check.cases_needed,
            check.undecided,
        )
        for check in outcome.checks
    )
    return GateResult(outcome.passed, _verdict(checks, info), _limits(checks, agreement), checks, tuple(notes))


def short_verdict(gate: GateResult) -> str:
    """The verdict, with the arms that failed counted instead of named, if there are several."""
    models = {check.model for check in gate.failures if check.model}
    return _failed(gate.checks, counted(len(models), "arm")) if len(models) > 1 else gate.verdict


def gate_lines(gate: GateResult, most: int) -> list[str]:
    """A line for each failed check, or else for each pass that is in doubt. Every model keeps the line of its worst."""
    checks = sorted(gate.failures, key=_miss, reverse=True)
    checks = checks or [check for check in gate.checks if check.supported is False]
    by_model: dict[str | None, list[str]] = {check.model: [] for check in gate.failures}  # The arms keep their order.
    for group in _alike(checks):
        by_model.setdefault(group[0].model, []).append(f"{_subject(group)}: {group[0].detail}.")
    in_turn = filter(None, chain.from_iterable(zip_longest(*by_model.values())))
    kept = set(islice(in_turn, max(most, sum(map(bool, by_model.values())))))
    lines = [line for own in by_model.values() for line in own]
    shown = [line for line in lines if line in kept]
    if len(shown) < len(lines):
        shown.append(f"{len(lines) - len(shown)} more are in report.json.")
    return [*shown, *gate.notes]


def _miss(check: GateCheck) -> float:
    """How far a failed check is from its limit. To have measured nothing is worst of all."""
    return math.inf if check.value is None else abs(check.value - (check.limit or 0))


def _alike(checks: Sequence[GateCheck]) -> list[list[GateCheck]]:
    """So that one cause is given once: by test type, and by arm too where there was nothing to measure."""
    groups: dict[tuple[str | None, str | None, str], list[GateCheck]] = {}
    for check in checks:
        groups.setdefault((check.model, check.task, check.detail), []).append(check)
    shared: dict[object, list[GateCheck]] = {}
    for place, group in enumerate(groups.values()):
        cause = group[0].task, group[0].detail, *(check.test_type for check in group)
        shared.setdefault(cause if group[0].value is None else place, []).extend(group)
    return list(shared.values())


def _subject(group: Sequence[GateCheck]) -> str:
    """Such as "my-model under add_typo and uppercase on navigate"."""
    subject = listed(list(dict.fromkeys(check.model for check in group if check.model))) or "The run"
    if test_types := listed(list(dict.fromkeys(check.test_type for check in group if check.test_type))):
        subject += f" under {test_types}"
    return f"{subject} on {group[0].task}" if group[0].task else subject


def _failed(checks: Sequence[GateCheck], whose: str) -> str:
    count = f"{sum(not (check.passed or check.undecided) for check in checks)} of {counted(len(checks), 'check')}"
    return f"Gate FAILED: {count}, for {whose}." if whose else f"Gate FAILED: {count}."


def _verdict(checks: Sequence[GateCheck], info: RunInfo) -> str:
    total = counted(len(checks), "check")
    if failed := [check for check in checks if not (check.passed or check.undecided)]:
        models = list(dict.fromkeys(check.model for check in failed if check.model))
        return _failed(checks, listed(models, most=len(models)))
    if undecided := sum(check.undecided for check in checks):
        return f"Gate UNDECIDED: {undecided} of {total} had not been settled when {why_undecided(info)}."
    if doubtful := sum(check.supported is False for check in checks):
        return f"Gate passed: {total}, but {doubtful} could have gone either way."
    return f"Gate passed: {total}."


def _limits(checks: Sequence[GateCheck], agreement: bool) -> str:
    def limit(check: GateCheck) -> str:
        if check.kind == "baseline":
            return "no significant fall from the baseline"
        where = f" on {check.task}" if check.task else ""
        if check.kind == "min_pass_rate":
            return f"{rate_name(check.test_type, agreement)} of at least {percent(check.limit)}{where}"
        if agreement:
            return f"at most {percent(check.limit)} of answers changed{where}"
        return f"a drop of at most {points(check.limit)} points{where}"

    return f"It asks for {listed(list(dict.fromkeys(map(limit, checks))), most=6)}."


def _detail(check: Check, agreement: bool) -> str:
    if check.unmeasured:
        return f"nothing to measure: {_why_unmeasured(check)}"
    if check.interval is None:
        return f"{_finding(check, agreement)}, as recorded when the run was made"
    return f"{_finding(check, agreement)}{_support(check)}"


def _why_unmeasured(check: Check) -> str:
    why, row = check.unmeasured, check.as_written
    if isinstance(why, Mismatch):
        return mismatch_text(why).rstrip(".")
    if why in _WHY_UNMEASURED:
        return _WHY_UNMEASURED[why]
    assert row
    if why is Unmeasured.GUESSING:
        score = f"it passes {percent(row.pass_rate)} of {counted(row.n, 'case')} as written"
        return f"{score}, which is no better than guessing ({percent(row.chance)})"
    if row.constant_answer is None:
        return "it gives one answer throughout each task"
    return f'it gives one answer throughout, "{clipped(row.constant_answer, _LONGEST_ANSWER)}"'


def _finding(check: Check, agreement: bool) -> str:
    on_cases = f" on {counted(check.cases, 'case')}" if check.cases else ""
    if check.kind == "baseline":
        finding = "no significant fall from the baseline:" if check.passed else "significantly below the baseline, by"
        return f"{finding} {points(check.value)} points{on_cases}"
    if check.kind == "min_pass_rate":
        relation = "meets" if check.passed else "is below"
        rate = f"{rate_name(check.test_type, agreement)} of {percent(check.value)}{on_cases}"
        return f"{rate} {relation} the minimum of {percent(check.limit)}"
    relation = "within" if check.passed else "over"
    if agreement:
        return f"{percent(check.value)} of answers changed{on_cases}, {relation} the limit of {percent(check.limit)}"
    return f"a drop of {points(check.value)} points{on_cases} is {relation} the limit of {points(check.limit)}"


def _support(check: Check) -> str:
    interval = f"the 95% interval ({span(check.interval)})"
    if check.supported:
        return f", and {interval} supports that"
    doubt = f", but {interval} does not support that"
    if check.kind == "baseline" and check.passed:
        doubt += f", since it allows a fall of over {BASELINE_MARGIN * 100:.0f} points"
    if check.cases_needed is None:
        return f"{doubt}; so near the limit, even {MOST_CASES:,} cases would not settle it"
    return f"{doubt}; about {check.cases_needed:,} cases would settle it"
