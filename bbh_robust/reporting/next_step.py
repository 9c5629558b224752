"""Chooses the one thing that is most worth doing after a run or a comparison."""

from pathlib import Path
from typing import NamedTuple

from bbh_robust.reporting.comparison import Comparison
from bbh_robust.reporting.summary import Summary

_NO_FAULT_OF_THE_RUN = ("few_cases", "at_chance")


class Step(NamedTuple):
    sentence: str
    command: str = ""  # It takes the run's folder.


def after_run(summary: Summary) -> Step:
    """A fault that spoils the figures comes before what the figures show."""
    drops = [row for row in summary.results if row.perturbed and row.significant_drop]
    perturbed = [row for row in summary.pooled() if row.perturbed and row.pairs]
    asked_here = not any(arm.elsewhere for arm in summary.info.spec.arms)
    if summary.info.partial:
        return Step("Finish the run: repeat its command, which reuses any stored replies.")
    if faults := [caveat for caveat in summary.caveats if caveat.kind not in _NO_FAULT_OF_THE_RUN]:
        return Step(faults[0].remedy)
    if asked_here and any(row.rate_reached for row in drops):
        return Step("Find the edits that changed the answers:", "bbh-robust explain")
    if drops or (summary.gate and summary.gate.failures):
        return Step("Open the report, and read the replies that failed.")
    if summary.caveats:
        return Step(summary.caveats[0].remedy)
    if not asked_here:
        return Step("Open the report, and read the replies that failed.")
    if not perturbed:
        return Step("Measure a drop, with a --perturb that applies to these cases.")
    return Step("Try a harder test, with a higher --rate or with --perturb pressure.")


def after_comparison(comparison: Comparison, folder: Path | None) -> Step:
    if folder is None:
        return Step("Add --out FOLDER, to get a page with the charts and every figure.")
    if sum(bool(place.tied_for_first) for place in comparison.standings) > 1:
        return Step("The leaders cannot be told apart, so run them again with a higher --limit.")
    return Step("Open the page, which has the charts and every figure.")
