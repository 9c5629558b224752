"""What a paper shows of a run or of a comparison, in one shape for both."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bbh_robust.analysis import Result
from bbh_robust.analysis.comparison import Gap
from bbh_robust.analysis.standings import Place
from bbh_robust.core.records import ORIGINAL, WORST_CASE
from bbh_robust.reporting.signature import signature_fields
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.wording import counted
from bbh_robust.runs.info import Signature

if TYPE_CHECKING:
    from bbh_robust.reporting.comparison import Comparison


@dataclass(frozen=True)
class Exhibit:
    standings: Sequence[Place]
    rows: Sequence[Result]  # Over all tasks, with the arms in the order of the standings.
    gaps: Sequence[Gap]  # A comparison of BBH with fresh cases has these alone.
    agreement: bool  # Whether the pass rate of a changed question is how often the arm kept its own answer.
    lacks_targets: bool
    notes: Sequence[str]  # What a reader must know, and then how it was made.

    @property
    def changed(self) -> list[Result]:
        """The rows of every test type but the original."""
        return [row for row in self.rows if row.perturbation != ORIGINAL]

    @property
    def about_messy_input(self) -> list[str]:
        """A sentence that says what the score on messy input is, or none if there is no such score."""
        if not any(place.n_messy for place in self.standings):
            return []
        searched = any(row.perturbation == WORST_CASE for row in self.rows)
        exception = f", apart from {WORST_CASE}" if searched else ""
        return [f"A case's score on messy input is its mean over the test types that changed it{exception}."]


def exhibit_of(report: "Summary | Comparison") -> Exhibit:
    gaps: Sequence[Gap] = ()
    if isinstance(report, Summary):
        scope = f"The run has {counted(report.cases, 'case')} in {counted(len(report.tasks), 'task')}."
        origin = [scope, _how_made({"": report.info.signature})]
    else:
        gaps, origin = report.gaps, [_how_made(report.signatures)]
    places = {place.model: number for number, place in enumerate(report.standings)}
    rows = sorted((row for row in report.results if row.task is None), key=lambda row: places[row.model])
    notes = [*report.notices, *(caveat.problem for caveat in report.caveats), *origin]
    return Exhibit(report.standings, rows, gaps, report.agreement, report.lacks_targets, notes)


def _how_made(signatures: Mapping[str, Signature]) -> str:
    """Gives once each part of the signature that the runs share, and the other parts run by run."""
    fields: dict[str, dict[str, str]] = defaultdict(dict)
    for run, signature in signatures.items():
        for name, value in signature_fields(signature).items():
            fields[name][run] = value
    parts = []
    for name, by_run in fields.items():
        if len(by_run) == len(signatures) and len(set(by_run.values())) == 1:
            parts.append(f"{name}: {next(iter(by_run.values()))}")
        else:
            parts.append(f"{name}: " + ", ".join(f"{value} (in {run})" for run, value in by_run.items()))
    return f"Made by bbh-robust, with {'; '.join(parts)}."
