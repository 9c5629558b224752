"""Ranks models by sensitivity, and tests each difference on the cases that both have."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Literal

from bbh_robust.analysis import stats
from bbh_robust.analysis.outcomes import CaseId, Sheet, accuracies, differences, drops, is_messy
from bbh_robust.core.records import AS_WRITTEN, TestType

Measure = Literal["accuracy", "drop", "drop_where_both_right"]
_Drops = Mapping[TestType, Mapping[CaseId, float]]


@dataclass(frozen=True)
class Standing:
    """One model's place. Its drop is the mean over cases of each case's mean drop over all perturbations."""

    name: str
    n: int
    accuracy: float | None  # As written.
    accuracy_ci: stats.Interval | None
    pairs: int
    drop: float | None
    drop_ci: stats.Interval | None
    relative_drop: float | None


@dataclass(frozen=True)
class Difference:
    """The first model's measure minus the second's."""

    first: str
    second: str
    measure: Measure
    test_type: str | None  # None for all perturbations together, and for accuracy.
    n: int
    difference: float
    difference_ci: stats.Interval
    p_value: float
    p_adjusted: float
    significant: bool


@dataclass(frozen=True)
class Ranking:
    standings: tuple[Standing, ...]  # The least sensitive first; the most accurate first where there are no drops.
    differences: tuple[Difference, ...]  # `first` is always the one that stands lower.
    same_cases: bool  # False if no case is common to all, so that each standing is on the model's own cases.

    def between(self, first: str, second: str, measure: Measure) -> Difference | None:
        wanted = (first, second, measure, None)
        return next((d for d in self.differences if (d.first, d.second, d.measure, d.test_type) == wanted), None)


def rank(sheets: Mapping[str, Sheet], labels: Mapping[TestType, str], has_targets: bool = True) -> Ranking:
    perturbed = {each: label for each, label in labels.items() if is_messy(each)}
    right = {name: accuracies(sheet, AS_WRITTEN) for name, sheet in sheets.items()}
    lost = {name: {each: drops(sheet, each) for each in perturbed} for name, sheet in sheets.items()}
    standings, same_cases = _standings(right, lost)
    families: dict[tuple[Measure, bool], list[tuple[str, str, str | None, stats.Shift]]] = defaultdict(list)
    for above, below in combinations([standing.name for standing in standings], 2):
        shared = _shared([lost[below], lost[above]])
        first, second = _mean_drops(lost[below], shared), _mean_drops(lost[above], shared)
        both_right = {case: drop for case, drop in first.items() if right[below][case] and right[above][case]}
        contrasts: list[tuple[Measure, str | None, Counter[float]]] = [
            ("accuracy", None, differences(right[below], right[above])),
            ("drop", None, differences(first, second)),
            ("drop_where_both_right", None, differences(both_right, second)),
        ]
        contrasts += [("drop", label, differences(lost[below][t], lost[above][t])) for t, label in perturbed.items()]
        for measure, label, values in contrasts:
            if not has_targets and measure != "drop":
                continue
            if shift := stats.paired_shift(values, limit=2 if measure == "drop" else 1):
                families[measure, label is None].append((below, above, label, shift))
    tested = [
        Difference(below, above, measure, label, shift.n, shift.mean, shift.interval, shift.p_value, p, p < stats.ALPHA)
        for (measure, _), family in families.items()
        for (below, above, label, shift), p in zip(family, stats.holm([test[-1] for test in family]), strict=True)
    ]
    return Ranking(tuple(standings), tuple(tested), same_cases)


def _standings(right: Mapping[str, Mapping[CaseId, float]], lost: Mapping[str, _Drops]) -> tuple[list[Standing], bool]:
    answered = [set(cases) for cases in right.values() if cases]
    common_cases = set.intersection(*answered) if answered else set()
    perturbed = [by_test_type for by_test_type in lost.values() if any(by_test_type.values())]
    common_variants = _shared(perturbed)
    same_variants = any(common_variants.values())
    standings = []
    for name, cases in right.items():
        scores = [score for case, score in cases.items() if case in common_cases or not common_cases]
        mean_drops = _mean_drops(lost[name], common_variants if same_variants else lost[name])
        shift = stats.paired_shift(Counter(mean_drops.values()))
        right_before = sum(cases[case] for case in mean_drops)
        standings.append(
            Standing(
                name,
                n=len(scores),
                accuracy=fmean(scores) if scores else None,
                accuracy_ci=stats.rate_interval(sum(scores), len(scores)) if scores else None,
                pairs=len(mean_drops),
                drop=shift.mean if shift else None,
                drop_ci=shift.interval if shift else None,
                relative_drop=shift.mean * shift.n / right_before if shift and right_before else None,
            )
        )
    standings.sort(key=lambda each: (each.drop is None, each.drop or 0, each.accuracy is None, -(each.accuracy or 0)))
    return standings, bool(common_cases) and (same_variants or not perturbed)


def _shared(models: Sequence[_Drops]) -> dict[TestType, set[CaseId]]:
    test_types = models[0] if models else ()
    return {each: set(models[0][each]).intersection(*(other[each] for other in models[1:])) for each in test_types}


def _mean_drops(lost: _Drops, shared: Mapping[TestType, Collection[CaseId]]) -> dict[CaseId, float]:
    by_case = defaultdict(list)
    for test_type, cases in shared.items():
        for case, drop in lost[test_type].items():
            if case in cases:
                by_case[case].append(drop)
    return {case: sum(values) / len(values) for case, values in by_case.items()}
