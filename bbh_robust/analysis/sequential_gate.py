"""The gate of a run that stops when it is decided: each check has passed, has failed, or needs more cases."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from bbh_robust.analysis import stats
from bbh_robust.analysis.anytime import Sample
from bbh_robust.analysis.gate import Check
from bbh_robust.analysis.outcomes import Sheet
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.unmeasured import Unmeasured
from bbh_robust.core.records import AS_WRITTEN, ORIGINAL

_MORE_CASES_MAY_HELP = (Unmeasured.NONE_SCORED, Unmeasured.NONE_PAIRED, Unmeasured.NONE_SHARED)
_CASES_TO_REFUSE_NONE_RIGHT = 32
_CASES_TO_REFUSE_CONSTANT = 100
_LEAST_SKILL = 0.1  # A model is refused early only if it is not even this part of the way from guessing to perfect.


class CheckState(NamedTuple):
    """A check as it stands, and the replies that could still change it."""

    check: Check
    needs_originals: bool = False
    needs_variants: bool = False

    @property
    def is_open(self) -> bool:
        return self.needs_originals or self.needs_variants


def held_to_limit(sample: Sample, limit: float, checks: int) -> bool | None:
    """Whether the mean is shown to be at most the limit, or above it. None if neither is shown yet.

    A gate passes only if all its checks do, so each may err as often as the gate may. It fails if any one does, so
    they share that error.
    """
    if limit >= sample.high or sample.negated().exceeds(-limit, stats.ALPHA):
        return True
    return False if sample.exceeds(limit, stats.ALPHA / checks) else None


def check_states(
    checks: Sequence[Check],
    sheets: Mapping[str, Sheet],
    tables: Mapping[str, Sequence[Result]],
    margin: float,
    targets_count: bool,
) -> list[CheckState]:
    """`checks` are those of an ordinary gate. To pass, a fall from the baseline must be within `margin`."""
    limits = sum(check.kind != "baseline" for check in checks)
    # Into how many parts the error is split. A baseline's checks, if there are any, take half of it.
    sharing = limits if limits == len(checks) else 2 * limits
    found = []
    for check in checks:
        if check.sample is None:
            found.append(_without_a_figure(check, targets_count))
            continue
        held = _against_baseline(check, margin) if check.kind == "baseline" else _against_limit(check, sharing)
        if held.check.passed and check.kind == "max_drop":
            held = _with_something_to_lose(held.check, sheets, tables, targets_count)
        found.append(held)
    return found


def undecided(check: Check) -> Check:
    return replace(check, passed=False, undecided=True, supported=False, bound=None)


def _against_limit(check: Check, sharing: int) -> CheckState:
    assert check.sample and check.limit is not None
    sign = -1 if check.kind == "min_pass_rate" else 1  # A floor under a rate is a ceiling over its negative.
    sample = check.sample if sign > 0 else check.sample.negated()
    passed = held_to_limit(sample, sign * check.limit, sharing)
    if passed is None:
        return CheckState(undecided(check), needs_variants=True)
    bound = sample.highest(stats.ALPHA) if passed else sample.lowest(stats.ALPHA / sharing)
    return CheckState(_decided(check, passed, sign * bound))


def _against_baseline(check: Check, margin: float) -> CheckState:
    assert check.sample
    if not check.passed:  # The fall is significant, by a test that is anytime-valid here.
        return CheckState(_decided(check, False, None))
    highest = check.sample.highest(stats.ALPHA)
    check = replace(check, limit=margin, cases_needed=None)
    if highest <= margin:
        return CheckState(_decided(check, True, highest))
    return CheckState(undecided(check), needs_variants=True)


def _decided(check: Check, passed: bool, bound: float | None) -> Check:
    return replace(check, passed=passed, supported=True, cases_needed=None, bound=bound)


def _without_a_figure(check: Check, targets_count: bool) -> CheckState:
    """Such a check fails if the run ends here. But a few cases are not enough to refuse a model for good."""
    if check.unmeasured in _MORE_CASES_MAY_HELP:
        return CheckState(check, needs_variants=True)
    if (row := check.as_written) is None:
        return CheckState(check)
    if not row.passed:
        is_certain = row.n >= _CASES_TO_REFUSE_NONE_RIGHT
    elif check.unmeasured is Unmeasured.CONSTANT or not targets_count:
        is_certain = row.n >= _CASES_TO_REFUSE_CONSTANT
    else:
        chance = row.chance or 0
        is_certain = Sample.of_rate(row.passed, row.n).highest(stats.ALPHA) < chance + _LEAST_SKILL * (1 - chance)
    return CheckState(check, needs_originals=not is_certain)


def _with_something_to_lose(
    check: Check, sheets: Mapping[str, Sheet], tables: Mapping[str, Sequence[Result]], targets_count: bool
) -> CheckState:
    """A model that ignores the question shows no drop, and shows that sooner than a gate could refuse it."""
    assert check.model is not None
    row = next(each for each in tables[check.model] if (each.perturbation, each.task) == (ORIGINAL, check.task))
    if targets_count and Sample.of_rate(row.passed, row.n).lowest(stats.ALPHA) <= (row.chance or 0):
        return CheckState(replace(undecided(check), as_written=row, cases_needed=None), needs_originals=True)
    cells = (cell for task, cell in sheets[check.model][AS_WRITTEN].items() if check.task in (None, task))
    varies = any(len({verdict.parsed_answer for verdict in cell.verdicts} - {None}) > 1 for cell in cells)
    is_always_right = targets_count and row.passed == row.n
    return CheckState(check, needs_originals=not (varies or is_always_right))
