"""Says whether the best arm is known yet, in a run that stops when it is."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from statistics import fmean

from bbh_robust.analysis import stats
from bbh_robust.analysis.anytime import Sample
from bbh_robust.analysis.outcomes import CaseId, Sheet, accuracies, differences, is_messy, sheets_by_model
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.standings import Place, Scores, messy_scores, standings
from bbh_robust.core.provenance import Usage
from bbh_robust.core.records import AS_WRITTEN, TestType, Verdict
from bbh_robust.runs.info import RunInfo

DEFAULT_MARGIN = 0.03


@dataclass(frozen=True)
class Contest:
    """An arm that is in none of these groups has been beaten by another."""

    leader: str
    equal: tuple[str, ...]  # Shown to be within the margin of the leader.
    unsettled: tuple[str, ...]  # Neither beaten nor shown to be equal.
    margin: float

    @property
    def unbeaten(self) -> tuple[str, ...]:
        return (self.leader, *self.equal, *self.unsettled)


def contest(scores: Scores, margin: float) -> Contest:
    """Each pair is compared on the cases that both have, so a beaten arm need not be asked again."""
    arms = list(scores)
    error = stats.ALPHA / (len(arms) * (len(arms) - 1))  # Any arm might seem to beat any other by luck.
    beaten = set()
    for first, second in combinations(arms, 2):
        lead = Sample.of(differences(scores[first], scores[second]))
        if lead.exceeds(0, error):
            beaten.add(second)
        elif lead.negated().exceeds(0, error):
            beaten.add(first)
    unbeaten = [arm for arm in arms if arm not in beaten] or arms  # Arms with different cases can beat in a circle.
    leader = max(unbeaten, key=lambda arm: fmean(scores[arm].values()) if scores[arm] else -1)

    def is_equal(arm: str) -> bool:
        low, high = Sample.of(differences(scores[arm], scores[leader])).interval(stats.ALPHA / (len(arms) - 1))
        return -margin <= low and high <= margin

    rivals = [arm for arm in unbeaten if arm != leader]
    equal = tuple(filter(is_equal, rivals))
    return Contest(leader, equal, tuple(arm for arm in rivals if arm not in equal), margin)


def own_scores(info: RunInfo, sheets: Mapping[str, Sheet]) -> Scores:
    """Each arm's scores on messy input, or as written if the run has no messy input."""
    skipped = _skipped_by_some(info)
    test_types = {TestType(part.perturbation, part.rate) for part in info.coverage if part.changed}
    if not any(is_messy(each) and each.perturbation not in skipped for each in test_types):
        return {arm: accuracies(sheet, AS_WRITTEN) for arm, sheet in sheets.items()}
    scores = {}
    for arm, sheet in sheets.items():
        incomplete = _with_a_test_type_excluded(sheet)
        scores[arm] = {case: score for case, score in messy_scores({arm: sheet})[arm].items() if case not in incomplete}
    return scores


def contest_standings(
    found: Contest, info: RunInfo, verdicts: Sequence[Verdict], results: Sequence[Result], usage: Mapping[str, Usage]
) -> tuple[Place, ...]:
    """Each arm on its own cases. The few that all arms share would not show what the run went on to find."""
    sheets = contest_sheets(info, verdicts)
    scores, places = own_scores(info, sheets), []
    for arm, sheet in sheets.items():
        (alone,) = standings({arm: sheet}, results, usage)
        shift = stats.paired_shift(differences(scores[arm], scores[found.leader]))
        places.append(
            replace(
                alone,
                difference=shift.mean if shift else None,
                difference_ci=shift.interval if shift and arm != found.leader else None,
                tied_for_first=arm in found.unbeaten if shift else None,
            )
        )
    places.sort(key=lambda place: (place.model != found.leader, not place.tied_for_first, -(place.difference or 0)))
    return tuple(places)


def sheets_by_arm(info: RunInfo, verdicts: Sequence[Verdict]) -> Mapping[str, Sheet]:
    """In the order of the arms, with an empty sheet for an arm that has no verdict yet."""
    sheets = sheets_by_model(verdicts)
    return {arm.label: sheets.get(arm.label, {}) for arm in info.spec.arms}


def contest_sheets(info: RunInfo, verdicts: Sequence[Verdict]) -> Mapping[str, Sheet]:
    """Without the test types that only some arms can be asked."""
    skipped = _skipped_by_some(info)
    return sheets_by_arm(info, [verdict for verdict in verdicts if verdict.perturbation not in skipped])


def _skipped_by_some(info: RunInfo) -> set[str]:
    return {perturbation for arm in info.spec.arms for perturbation in arm.inapplicable}


def _with_a_test_type_excluded(sheet: Sheet) -> set[CaseId]:
    """Such a case would be scored on the remaining test types, which may be easier than those of the other arms."""
    return {
        (task, verdict.index)
        for test_type in filter(is_messy, sheet)
        for task, cell in sheet[test_type].items()
        for verdict in cell.verdicts
        if verdict.index not in cell.outcomes
    }
