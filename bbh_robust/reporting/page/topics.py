"""Chooses what the sections on drops, prompts, pressure and probabilities show."""

from collections.abc import Sequence

from bbh_robust.analysis import Result
from bbh_robust.analysis.arms import ArmFigures
from bbh_robust.core.records import ORIGINAL
from bbh_robust.reporting.table import Table, starred, tabulate
from bbh_robust.reporting.wording import number, percent, points, span
from bbh_robust.suite.pressure import PRESSURE_CHANGES


def pressures(pooled: Sequence[Result]) -> dict[str, tuple[str, list[Result]]]:
    """Each test type that puts on pressure, with what it does and the rows in which it was measured."""
    found: dict[str, tuple[str, list[Result]]] = {}
    for row in pooled:
        changes = [PRESSURE_CHANGES[name] for name in row.perturbation.split("+") if name in PRESSURE_CHANGES]
        if changes and row.pairs:
            found.setdefault(row.test_type, (" ".join(change.description for change in changes), []))[1].append(row)
    return found


def drop_tables(pooled: Sequence[Result]) -> list[Table]:
    return tabulate(
        "Drops over all tasks, in points",
        (row for row in pooled if row.pairs),
        {
            "arm": lambda row: row.model,
            "test type": lambda row: row.test_type,
            "cases": lambda row: number(row.pairs),
            "drop": lambda row: starred(points(row.drop), row.significant),
            "95% interval": lambda row: span(row.drop_ci),
        },
        labels=2,
    )


def probability_tables(pooled: Sequence[Result]) -> list[Table]:
    return tabulate(
        "The right answer's probability, and its drop in points",
        (row for row in pooled if row.probability_pairs and row.perturbation != ORIGINAL),
        {
            "arm": lambda row: row.model,
            "test type": lambda row: row.test_type,
            "probability": lambda row: percent(row.probability),
            "drop": lambda row: starred(points(row.probability_drop), row.probability_significant),
            "95% interval": lambda row: span(row.probability_drop_ci),
        },
        "* marks a change that is significant after correcting for the number of tests.",
        labels=2,
    )


def arms_title(figures: ArmFigures) -> str:
    """The heading for spreads over prompts and for differences from a reference, whichever there are."""
    defences = any(contrast.defence for contrast in figures.contrasts)
    if figures.spreads:
        return "Prompts and defences" if defences else "Prompts"
    return "Defences" if defences else "Against the reference"
