"""Compares separate runs: models or prompt styles on the same cases, or BBH against fresh cases."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from bbh_robust.analysis import anytime, stats
from bbh_robust.analysis.arms import ArmFigures, arm_figures
from bbh_robust.analysis.common_ground import RunDifferences, common_ground, mismatches
from bbh_robust.analysis.concerns import Concern, concerns
from bbh_robust.analysis.figures import models_as_named, usage_by_model
from bbh_robust.analysis.outcomes import Sheet, accuracies, sheets_by_model
from bbh_robust.analysis.ranking import Ranking, rank
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.standings import Place, Score, robustness, standings
from bbh_robust.analysis.table import labelled_test_types, result_tables
from bbh_robust.core.provenance import Usage
from bbh_robust.core.records import AS_WRITTEN, Verdict
from bbh_robust.runs.info import RunInfo
from bbh_robust.settings.fields import Role
from bbh_robust.settings.labels import names_across_runs
from bbh_robust.settings.resolving import arms_from_elsewhere
from bbh_robust.settings.spec import Arm

LabelledRun = tuple[str, RunInfo, Sequence[Verdict]]


@dataclass(frozen=True)
class Gap:
    """A model's accuracy on a BBH task, minus its accuracy on fresh cases of that task."""

    model: str
    task: str
    bbh_n: int
    bbh_accuracy: float
    fresh_n: int
    fresh_accuracy: float
    gap: float
    gap_ci: stats.Interval

    @property
    def least_gap(self) -> float:
        """The lower end of the gap's interval."""
        return self.gap_ci[0]


@dataclass(frozen=True)
class GapFigures:
    infos: Mapping[str, RunInfo]  # By the run's label.
    differences: RunDifferences
    gaps: tuple[Gap, ...]


@dataclass(frozen=True)
class RankingFigures(ArmFigures):
    infos: Mapping[str, RunInfo]  # By the run's label.
    differences: RunDifferences
    standings: tuple[Place, ...]
    robustness: tuple[Score, ...]
    ranking: Ranking
    results: tuple[Result, ...]  # Pooled rows, on the cases that all have. `model` is the name in the ranking.
    concerns: tuple[Concern, ...]
    most_cases: int  # The most cases that any one model has, shared or not.


def compare_runs(runs: Sequence[LabelledRun], reference: str | None = None) -> RankingFigures | GapFigures | None:
    """None if there are fewer than two sides. The figures mean nothing if their differences hold an obstacle."""
    with anytime.for_stopped_runs(any(info.spec.gate.until_decided for _, info, _ in runs)):
        return _compare_runs(runs, reference)


def _compare_runs(runs: Sequence[LabelledRun], reference: str | None) -> RankingFigures | GapFigures | None:
    run_labels = _distinct([label for label, _, _ in runs])
    runs = [(label, info, verdicts) for label, (_, info, verdicts) in zip(run_labels, runs, strict=True)]
    if sum(len({verdict.model for verdict in verdicts}) for _, _, verdicts in runs) < 2:
        return None
    by_dataset = {info.signature.dataset: (label, info, verdicts) for label, info, verdicts in runs}
    if len(runs) == 2 and by_dataset.keys() == {"bbh", "fresh"}:
        return _memorisation([by_dataset["bbh"], by_dataset["fresh"]])
    infos = {label: info for label, info, _ in runs}
    by_run, differences = common_ground([(info, verdicts) for _, info, verdicts in runs])
    entries = _named_entries(infos, by_run)
    sheets = {name: entry.sheet for name, entry in entries.items()}
    arms = [entry.arm.replace(label=name) for name, entry in entries.items()]
    info = replace(infos[run_labels[0]], coverage=(), partial=None)
    labels = labelled_test_types(info, sheets.values())
    tables = result_tables(info, _on_shared(sheets), labels)
    pooled = tuple(row for rows in tables.values() for row in rows if row.task is None)
    return RankingFigures(
        infos,
        differences,
        standings=standings(sheets, pooled, {name: entry.usage for name, entry in entries.items() if entry.usage}),
        robustness=robustness(sheets, pooled),
        ranking=rank(sheets, labels, info.spec.questions.has_targets),
        results=pooled,
        concerns=tuple(concern for name, rows in tables.items() for concern in concerns(name, rows)),
        most_cases=max((len(accuracies(sheet, AS_WRITTEN)) for sheet in sheets.values()), default=0),
        **vars(arm_figures(arms, reference, sheets)),
    )


def _on_shared(sheets: Mapping[str, Sheet]) -> Mapping[str, Sheet]:
    """The sheets cut down to the cases that all have, with every answer held against its target."""
    verdicts = {
        name: [verdict for cells in sheet.values() for cell in cells.values() for verdict in cell.verdicts]
        for name, sheet in sheets.items()
    }
    cases = [{(verdict.task, verdict.index) for verdict in each} for each in verdicts.values()]
    shared = set.intersection(*cases) if cases else set()
    kept = (
        verdict._replace(model=name, passed=verdict.correct)
        for name, each in verdicts.items()
        for verdict in each
        if (verdict.task, verdict.index) in shared or not shared
    )
    return sheets_by_model(kept)


class _Entry(NamedTuple):
    arm: Arm
    run: str
    sheet: Sheet
    usage: Usage | None


def _named_entries(infos: Mapping[str, RunInfo], by_run: Sequence[Mapping[str, Sheet]]) -> dict[str, _Entry]:
    """Each arm under its own label. If several have that label, what sets it apart is added, or else its run."""
    entries = []
    for (run, info), sheets in zip(infos.items(), by_run, strict=True):
        arms = {arm.label: arm for arm in info.spec.arms}
        for label in filter(sheets.__contains__, models_as_named(info, sheets)):
            arm = arms.get(label) or arms_from_elsewhere([label], info.spec.prompt, 1)[0]
            entries.append(_Entry(arm, run, sheets[label], usage_by_model(info).get(label)))
    names = names_across_runs([entry.arm for entry in entries], [entry.run for entry in entries])
    return dict(zip(names, entries, strict=True))


def _distinct(labels: Sequence[str]) -> list[str]:
    return [f"{label} #{place}" if labels.count(label) > 1 else label for place, label in enumerate(labels, 1)]


def _memorisation(runs: Sequence[LabelledRun]) -> GapFigures:
    """`runs` is a run on BBH and then one on fresh cases."""
    infos = {label: info for label, info, _ in runs}
    # These runs are meant to differ in their data, and only their questions as written are used.
    found = mismatches(list(infos.values()))
    relevant = [mismatch for mismatch in found if mismatch.fact.role in (Role.GRADING, Role.CONTEXT)]
    public, generated = (
        sheets_by_model(v for v in verdicts if (v.perturbation, v.rate) == AS_WRITTEN) for _, _, verdicts in runs
    )
    gaps = [gap for model in public if model in generated for gap in _gaps(model, public[model], generated[model])]
    return GapFigures(infos, RunDifferences(relevant, [info.partial for info in infos.values()]), tuple(gaps))


def _gaps(model: str, public: Sheet, generated: Sheet) -> list[Gap]:
    gaps = []
    for task in sorted(public[AS_WRITTEN].keys() & generated[AS_WRITTEN].keys()):
        old, new = ([each.correct for each in side[AS_WRITTEN][task].outcomes.values()] for side in (public, generated))
        if old and new:
            before, after = sum(old) / len(old), sum(new) / len(new)
            interval = stats.unpaired_interval(sum(old), len(old), sum(new), len(new))
            gaps.append(Gap(model, task, len(old), before, len(new), after, before - after, interval))
    return gaps
