"""Sets each arm against the reference arm, case by case: as written, and on messy input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bbh_robust.analysis import stats
from bbh_robust.analysis.outcomes import Sheet, accuracies, differences
from bbh_robust.analysis.standings import messy_scores
from bbh_robust.core.records import AS_WRITTEN
from bbh_robust.settings.labels import Pairing


@dataclass(frozen=True)
class PairedDifference:
    """An arm's pass rate minus its reference's, on the cases that both have."""

    n: int
    difference: float
    difference_ci: stats.Interval
    p_adjusted: float
    significant: bool


@dataclass(frozen=True)
class Defence:
    """What a preprocessor does for an arm that is otherwise the same as its reference."""

    undefended_drop: float  # What the reference loses on messy input.
    won_back: float | None  # The share of that drop, or None if the drop is not significant.
    clean_cost: float  # What it loses on the questions as written.


@dataclass(frozen=True)
class Contrast:
    model: str
    reference: str
    as_written: PairedDifference | None
    messy: PairedDifference | None
    defence: Defence | None


def contrasts(pairings: Sequence[Pairing], sheets: Mapping[str, Sheet]) -> tuple[Contrast, ...]:
    """One correction covers all the differences."""
    pairings = [each for each in pairings if each.arm in sheets and each.reference in sheets]
    shifts = [_shifts(sheets[each.arm], sheets[each.reference]) for each in pairings]
    tested = iter(_corrected([shift for as_written, messy, _ in shifts for shift in (as_written, messy)]))
    found = []
    for pairing, (as_written, messy, drop) in zip(pairings, shifts, strict=True):
        defence = None
        if pairing.is_defence and as_written and messy and drop:
            has_dropped = drop.mean > 0 and drop.p_value < stats.ALPHA
            defence = Defence(drop.mean, messy.mean / drop.mean if has_dropped else None, 0.0 - as_written.mean)
        found.append(Contrast(pairing.arm, pairing.reference, next(tested), next(tested), defence))
    return tuple(found)


def _shifts(arm: Sheet, reference: Sheet) -> list[stats.Shift | None]:
    """The arm minus the reference as written, the same on messy input, and the reference's own drop."""
    clean = accuracies(reference, AS_WRITTEN)
    messy = messy_scores({"arm": arm, "reference": reference})
    pairs = [(accuracies(arm, AS_WRITTEN), clean), (messy["arm"], messy["reference"]), (clean, messy["reference"])]
    return [stats.paired_shift(differences(*pair)) for pair in pairs]


def _corrected(shifts: Sequence[stats.Shift | None]) -> list[PairedDifference | None]:
    return [
        PairedDifference(shift.n, shift.mean, shift.interval, p, p < stats.ALPHA) if shift else None
        for shift, p in zip(shifts, stats.holm(shifts), strict=True)
    ]
