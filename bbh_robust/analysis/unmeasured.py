"""The reasons for which a gate's check can have nothing to measure."""

from collections.abc import Sequence
from enum import Enum, auto

from bbh_robust.analysis import stats
from bbh_robust.analysis.result import Result
from bbh_robust.core.records import Failure

# A model is measurably no better than guessing if it cannot be even this part of the way from guessing to perfect.
_LEAST_SKILL = 1 / 3


class Unmeasured(Enum):
    NO_SUCH_DROP = auto()
    NO_SUCH_PASS_RATE = auto()
    INAPPLICABLE = auto()
    NONE_SCORED = auto()
    NONE_PAIRED = auto()
    NONE_SHARED = auto()  # With the baseline.
    NO_BASELINE = auto()
    # In these a drop can be computed, but it is small only because the model had nothing to lose.
    TRUNCATED = auto()
    UNREADABLE = auto()
    CONSTANT = auto()
    GUESSING = auto()


def why_no_figure(row: Result) -> Unmeasured:
    if row.inapplicable:
        return Unmeasured.INAPPLICABLE
    return Unmeasured.NONE_PAIRED if row.n else Unmeasured.NONE_SCORED


def why_nothing_to_lose(as_written: Result, by_task: Sequence[Result], targets_count: bool) -> Unmeasured | None:
    """Judges a model by its answers to the questions as written: their row, and the rows of the tasks within it."""
    if not _has_answers(as_written):
        why = Unmeasured.UNREADABLE
    elif as_written.constant_answer is not None or _is_constant_in_each(by_task):
        why = Unmeasured.CONSTANT
    elif targets_count and _is_guessing(as_written):
        why = Unmeasured.GUESSING
    else:
        return None
    # A stray answer can be read from a reply that was cut off. The token limit is then still the cause to name.
    mostly_truncated = 2 * as_written.failure_counts.get(Failure.TRUNCATED, 0) >= as_written.n
    return Unmeasured.TRUNCATED if mostly_truncated else why


def _has_answers(row: Result) -> bool:
    return bool(row.passed) or Failure.WRONG_ANSWER in row.failure_counts


def _is_constant_in_each(by_task: Sequence[Result]) -> bool:
    """Whether the model has one answer for each task, wherever it gives any."""
    answered = list(filter(_has_answers, by_task))
    return bool(answered) and all(row.constant_answer is not None for row in answered)


def _is_guessing(row: Result) -> bool:
    """Stricter than `at_chance`, which is also true where the cases are too few to tell."""
    chance = row.chance or 0
    lowest, _ = stats.rate_interval(row.passed, row.n)
    return lowest <= chance and stats.rate_ceiling(row.passed, row.n) < chance + _LEAST_SKILL * (1 - chance)
