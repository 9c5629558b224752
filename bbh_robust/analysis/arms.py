"""What follows from how the arms are related: as prompts of one model, or as one arm with and without a defence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bbh_robust.analysis.outcomes import Sheet
from bbh_robust.analysis.reference import Contrast, contrasts
from bbh_robust.analysis.spreads import ModelOrder, Spread, model_order, spreads
from bbh_robust.settings.labels import pairings
from bbh_robust.settings.spec import Arm


@dataclass(frozen=True, kw_only=True)
class ArmFigures:
    arms: tuple[Arm, ...] = ()
    spreads: tuple[Spread, ...] = ()
    model_order: ModelOrder | None = None
    contrasts: tuple[Contrast, ...] = ()


def arm_figures(arms: Sequence[Arm], reference: str | None, sheets: Mapping[str, Sheet]) -> ArmFigures:
    return ArmFigures(
        arms=tuple(arms),
        spreads=spreads(arms, sheets),
        model_order=model_order(arms, sheets),
        contrasts=contrasts(pairings(arms, reference), sheets),
    )
