"""Says whether the question of an `--until-decided` run is settled, and if not, which replies it still needs.

The question is the gate if there is one, and otherwise which arm is best. The answer depends only on the verdicts at
hand, so the run that asks and any later report of it come to the same one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bbh_robust.analysis import anytime
from bbh_robust.analysis.contest import DEFAULT_MARGIN, Contest, contest, contest_sheets, own_scores, sheets_by_arm
from bbh_robust.analysis.gate import Check, Gate, GateOutcome, apply_gate
from bbh_robust.analysis.outcomes import is_messy
from bbh_robust.analysis.sequential_gate import CheckState, check_states, undecided
from bbh_robust.analysis.support import BASELINE_MARGIN
from bbh_robust.analysis.table import labelled_test_types, result_tables
from bbh_robust.analysis.unmeasured import Unmeasured
from bbh_robust.core.records import AS_WRITTEN, TestType, Verdict
from bbh_robust.runs.info import RunInfo


class Need(NamedTuple):
    """More replies of one arm under one test type."""

    arm: str
    test_type: TestType
    task: str | None = None  # None for all tasks.
    in_baseline: bool = False  # Only the cases that the baseline has are of use.


@dataclass(frozen=True)
class Decision:
    decided: bool  # If the run ends here.
    needs: frozenset[Need]  # What it should ask next, if it can.
    gate: GateOutcome | None = None
    contest: Contest | None = None


def decide(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate | None) -> Decision:
    """`verdicts` has one verdict for each variant, in the order of asking."""
    with anytime.for_stopped_runs(True):
        return _decide_gate(info, verdicts, gate) if gate else _decide_contest(info, verdicts)


def _decide_contest(info: RunInfo, verdicts: Sequence[Verdict]) -> Decision:
    sheets = contest_sheets(info, verdicts)
    found = contest(own_scores(info, sheets), info.spec.gate.margin or DEFAULT_MARGIN)
    test_types = [AS_WRITTEN, *filter(is_messy, labelled_test_types(info, sheets.values()))] if found.unsettled else []
    needs = frozenset(Need(arm, test_type) for arm in found.unbeaten for test_type in test_types)
    return Decision(not (found.unsettled or info.partial), needs, contest=found)


def _decide_gate(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate) -> Decision:
    outcome, found = _states(info, verdicts[: info.evenly_asked], gate)
    if info.evenly_asked is not None:  # Some tasks were asked further, which must not count towards a pooled figure.
        _, later = _states(info, verdicts, gate)
        found = [each for each in found if not _is_of_a_task(each.check)]
        found += [each for each in later if _is_of_a_task(each.check)]
    has_failed = any(not (each.check.passed or each.is_open) for each in found)
    outcome = GateOutcome(_checks(found, has_failed, bool(info.partial)), outcome.differences)
    needs = frozenset(() if has_failed else _needs(info, verdicts, gate, found))
    decided = outcome.passed or any(not (check.passed or check.undecided) for check in outcome.checks)
    return Decision(decided, needs, outcome)


def _checks(found: Sequence[CheckState], has_failed: bool, is_partial: bool) -> tuple[Check, ...]:
    """The checks as they stand if the run ends here."""
    if is_partial:
        # It was cut off within a round, where going on would not have looked. So the gate gives no verdict either way.
        all_passed = all(each.check.passed for each in found)
        return tuple(each.check if each.check.passed and not all_passed else undecided(each.check) for each in found)
    if has_failed:  # The open checks were not given the cases that they needed, so they are not to blame.
        return tuple(undecided(each.check) if each.is_open else each.check for each in found)
    return tuple(each.check for each in found)


def _states(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate) -> tuple[GateOutcome, list[CheckState]]:
    sheets = sheets_by_arm(info, verdicts)
    labels = labelled_test_types(info, sheets.values())
    tables = result_tables(info, sheets, labels)
    outcome = apply_gate(gate, info, verdicts, sheets, tables)
    assert outcome
    margin, targets_count = info.spec.gate.margin or BASELINE_MARGIN, info.spec.grading.expected == "gold"
    return outcome, check_states(outcome.checks, sheets, tables, margin, targets_count)


def _needs(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate, found: Sequence[CheckState]) -> Iterator[Need]:
    test_types = {label: each for each, label in labelled_test_types(info, [{AS_WRITTEN: {}}]).items()}
    for check, needs_originals, needs_variants in found:
        if check.model is None or check.test_type is None or check.unmeasured is Unmeasured.NONE_SHARED:
            continue
        if needs_originals:
            yield Need(check.model, AS_WRITTEN, check.task)
        if needs_variants:
            yield Need(check.model, test_types[check.test_type], check.task, check.kind == "baseline")
    if gate.baseline:  # A test type gets its check only once it shares a case with the baseline.
        theirs = {(each.task, each.index, each.perturbation, each.rate) for each in gate.baseline[1]}
        shared = {
            (each.model, each.perturbation, each.rate)
            for each in verdicts
            if each.passed is not None and (each.task, each.index, each.perturbation, each.rate) in theirs
        }
        for arm in info.spec.arms:
            unshared = (each for each in test_types.values() if (arm.label, *each) not in shared)
            yield from (Need(arm.label, each, in_baseline=True) for each in unshared)


def _is_of_a_task(check: Check) -> bool:
    return check.task is not None and check.kind != "baseline"
