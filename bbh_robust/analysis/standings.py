"""Says which arm is best on messy input and, as a separate question, which is the most robust."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import fsum

from bbh_robust.analysis import stats
from bbh_robust.analysis.outcomes import CaseId, Sheet, accuracies, differences, is_messy
from bbh_robust.analysis.result import Result
from bbh_robust.core.provenance import Usage
from bbh_robust.core.records import AS_WRITTEN, ORIGINAL

Scores = Mapping[str, Mapping[CaseId, float]]  # By arm, each case's score.


@dataclass(frozen=True)
class Score:
    """An arm's mean score, and how it stands to the leader's. The last three are None where it has no leader."""

    model: str
    n: int = 0
    pass_rate: float | None = None
    pass_rate_ci: stats.Interval | None = None
    difference: float | None = None  # This arm minus the leader, case by case.
    difference_ci: stats.Interval | None = None
    tied_for_first: bool | None = None  # True of the leader, and of each arm that cannot be told from it.


@dataclass(frozen=True)
class Place:
    """One line of the standings. docs/file-formats.md describes each field."""

    model: str
    n_as_written: int
    pass_rate_as_written: float | None
    pass_rate_as_written_ci: stats.Interval | None
    n_messy: int
    pass_rate_messy: float | None
    pass_rate_messy_ci: stats.Interval | None
    difference: float | None
    difference_ci: stats.Interval | None
    tied_for_first: bool | None
    at_chance: bool
    cost_per_1000_calls: float | None


def standings(sheets: Mapping[str, Sheet], results: Iterable[Result], usage: Mapping[str, Usage]) -> tuple[Place, ...]:
    """The arms, the best on messy input first. Where no two have messy input, the best as written comes first."""
    as_written = _in_order(_shared(_as_written_scores(sheets)))
    messy = _in_order(messy_scores({arm: sheets[arm] for arm in as_written}))  # Equal scores keep that order.
    order = messy if sum(score.n > 0 for score in messy.values()) >= min(2, len(sheets)) else as_written
    at_chance = _at_chance(results)
    return tuple(
        Place(
            arm,
            as_written[arm].n,
            as_written[arm].pass_rate,
            as_written[arm].pass_rate_ci,
            messy[arm].n,
            messy[arm].pass_rate,
            messy[arm].pass_rate_ci,
            score.difference,
            score.difference_ci,
            score.tied_for_first,
            arm in at_chance,
            _cost_per_1000_calls(usage.get(arm)),
        )
        for arm, score in order.items()
    )


def on_messy_input(places: Sequence[Place]) -> bool:
    """Whether these standings are in order of the pass rate on messy input."""
    return sum(place.n_messy > 0 for place in places) >= min(2, len(places))


def robustness(sheets: Mapping[str, Sheet], results: Sequence[Result]) -> tuple[Score, ...]:
    """The arms above chance, by their pass rate on messy input over the cases that all of them got right as written.

    On those cases each has as much to lose as the others. It is empty unless two arms can be compared so.
    """
    if any(row.lacks_targets for row in results):
        return ()
    at_chance, as_written = _at_chance(results), _as_written_scores(sheets)
    contenders = {arm: sheets[arm] for arm, scores in messy_scores(sheets).items() if scores and arm not in at_chance}
    kept = {
        arm: {case: score for case, score in scores.items() if all(as_written[each].get(case) for each in contenders)}
        for arm, scores in messy_scores(contenders).items()
    }
    ordered = tuple(_in_order(kept).values())
    return ordered if sum(score.difference is not None for score in ordered) > 1 else ()


def messy_scores(sheets: Mapping[str, Sheet]) -> Scores:
    """Each case's mean score over the messy test types that changed it, and that every arm has a score for.

    So a case weighs the same however many test types apply to it, and one to which none applies is left out.
    """
    by_arm = {
        arm: {
            (test_type, case): score
            for test_type in filter(is_messy, sheet)
            for case, score in accuracies(sheet, test_type).items()
        }
        for arm, sheet in sheets.items()
    }
    common = _common(by_arm.values())
    means = {}
    for arm, scores in by_arm.items():
        by_case = defaultdict(list)
        for (test_type, case), score in scores.items():
            if not common or (test_type, case) in common:
                by_case[case].append(score)
        means[arm] = {case: fsum(values) / len(values) for case, values in by_case.items()}
    return means


def _as_written_scores(sheets: Mapping[str, Sheet]) -> Scores:
    return {arm: accuracies(sheet, AS_WRITTEN) for arm, sheet in sheets.items()}


def _common(scored: Iterable[Collection[object]]) -> set[object]:
    """What all have. An arm with no score at all does not count, or it would leave the others nothing to share."""
    present = [set(each) for each in scored if each]
    return set.intersection(*present) if present else set()


def _shared(scores: Scores) -> Scores:
    """The scores on the cases that all have. If there is no such case, each arm keeps its own."""
    common = _common(scores.values())
    return {arm: {case: own[case] for case in own if case in common or not common} for arm, own in scores.items()}


def _in_order(scores: Scores) -> dict[str, Score]:
    """By arm, the best first. Arms are set against the leader only if all were scored on the same cases."""
    totals = {arm: fsum(own.values()) for arm, own in scores.items()}
    scored = sorted(filter(scores.__getitem__, scores), key=lambda arm: -round(totals[arm] / len(scores[arm]), 12))
    same_cases = all(scores[arm].keys() == scores[scored[0]].keys() for arm in scored)
    against_leader = _against_leader(scores, scored) if scored and same_cases else {}
    ordered = {}
    for arm in scored:
        total, n = totals[arm], len(scores[arm])
        ordered[arm] = Score(arm, n, total / n, stats.rate_interval(total, n), *against_leader.get(arm, ()))
    return ordered | {arm: Score(arm) for arm in scores if arm not in ordered}


def _against_leader(scores: Scores, order: Sequence[str]) -> dict[str, tuple[float, stats.Interval | None, bool]]:
    """The leader was picked for its score, so the tests are corrected for every pair, not only for the leader's."""
    pairs = list(combinations(order, 2))
    shifts = [stats.paired_shift(differences(scores[below], scores[above])) for above, below in pairs]
    found: dict[str, tuple[float, stats.Interval | None, bool]] = {order[0]: (0.0, None, True)}
    for (above, below), shift, p_adjusted in zip(pairs, shifts, stats.holm(shifts), strict=True):
        if shift and above == order[0]:
            found[below] = shift.mean, shift.interval, p_adjusted >= stats.ALPHA
    return found


def _at_chance(results: Iterable[Result]) -> set[str]:
    return {row.model for row in results if row.perturbation == ORIGINAL and row.task is None and row.at_chance}


def _cost_per_1000_calls(usage: Usage | None) -> float | None:
    return 1000 * usage.cost / usage.replies if usage and usage.cost is not None and usage.replies else None
