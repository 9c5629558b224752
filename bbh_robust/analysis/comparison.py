"""Compares separate runs: models or prompt styles on the same cases, or BBH against fresh cases."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bbh_robust.analysis import stats
from bbh_robust.analysis.cautions import Caution, cautions, data_notices
from bbh_robust.analysis.common_ground import Run, common_ground, other_differences, require_same_grading
from bbh_robust.analysis.headline import ranking_headline
from bbh_robust.analysis.outcomes import AS_WRITTEN, Sheet, accuracies, sheets_by_model
from bbh_robust.analysis.ranking import Ranking, rank
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.summary import model_order
from bbh_robust.analysis.table import labelled_conditions, model_results
from bbh_robust.analysis.wording import counted, estimate
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import Signature
from bbh_robust.core.records import ORIGINAL

_ONLY_A_HINT = (
    "A gap is a hint of memorisation and no more: fresh cases are worded differently, and may be harder or easier. "
    "The intervals are unpaired, and not corrected for the number of tasks."
)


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


@dataclass(frozen=True)
class Comparison:
    signatures: Mapping[str, Signature]  # By the run's label.
    headline: tuple[str, ...]
    notices: tuple[str, ...]
    warnings: tuple[Caution, ...] = ()
    ranking: Ranking | None = None
    results: tuple[Result, ...] = ()  # Pooled rows, on the cases that all have. `model` is the name in the ranking.
    gaps: tuple[Gap, ...] = ()


def compare(runs: Sequence[Run]) -> Comparison:
    """Each run is a label, its information and its verdicts. Raises UsageError if no fair comparison can be made."""
    labels = _distinct([label for label, _, _ in runs])
    runs = [(label, info, verdicts) for label, (_, info, verdicts) in zip(labels, runs, strict=True)]
    if sum(len({verdict.model for verdict in verdicts}) for _, _, verdicts in runs) < 2:
        raise UsageError("there is nothing to compare. Give two runs that have replies, or one run of several models.")
    if sorted(info.signature.dataset for _, info, _ in runs) == ["bbh", "fresh"]:
        return _memorisation(*sorted(runs, key=lambda run: run[1].signature.dataset))
    by_run, notes = common_ground(runs)
    sheets = _named_sheets(runs, by_run)
    info = replace(runs[0][1], coverage=(), partial=None)
    conditions = labelled_conditions(info, sheets.values())
    ranking = rank(sheets, conditions)
    if not ranking.differences:
        reasons = " ".join(notes) or "Run them with the same --task and --limit."
        raise UsageError(f"the runs share no case that was scored as written. {reasons}")
    sizes = [len(accuracies(sheet, AS_WRITTEN)) for sheet in sheets.values()]
    if not ranking.same_cases:
        notes.append("No case is common to all. Each difference is on the cases that its two sides share.")
    elif (shared := max(standing.n for standing in ranking.standings)) < max(sizes):
        notes.append(f"The runs differ in their cases: they are compared on the {shared:,} that they share.")
    tables = {name: model_results(info, name, sheet, conditions) for name, sheet in _on_shared(sheets).items()}
    pooled = tuple(row for rows in tables.values() for row in rows if row.task is None)
    guessing = {row.model for row in pooled if row.at_chance and row.perturbation == ORIGINAL}
    return Comparison(
        {label: each.signature for label, each, _ in runs},
        headline=ranking_headline(ranking, guessing) or ("These models can be compared only in pairs.",),
        notices=tuple(dict.fromkeys([*(notice for _, each, _ in runs for notice in data_notices(each)), *notes])),
        warnings=tuple(caution for name, rows in tables.items() for caution in cautions(name, rows)),
        ranking=ranking,
        results=pooled,
    )


def _on_shared(sheets: Mapping[str, Sheet]) -> Mapping[str, Sheet]:
    """The sheets cut down to the cases that all have, with every answer held against its target."""
    verdicts = {
        name: [verdict for cells in sheet.values() for cell in cells.values() for verdict in cell.verdicts]
        for name, sheet in sheets.items()
    }
    shared = set.intersection(*({(v.task, v.index) for v in each} for each in verdicts.values()))
    kept = (
        verdict._replace(model=name, passed=verdict.correct)
        for name, each in verdicts.items()
        for verdict in each
        if (verdict.task, verdict.index) in shared or not shared
    )
    return sheets_by_model(kept)


def _named_sheets(runs: Sequence[Run], by_run: Sequence[Mapping[str, Sheet]]) -> dict[str, Sheet]:
    """Each model under the shortest name that tells it from the rest: its own, with its prompt, or with its run."""
    entries = [
        (model, info.signature.prompt, label, sheets[model])
        for (label, info, _), sheets in zip(runs, by_run, strict=True)
        for model in model_order(info, sheets)
        if model in sheets
    ]
    models, styles = Counter(entry[0] for entry in entries), Counter(entry[:2] for entry in entries)
    return {
        model if models[model] == 1 else f"{model} ({prompt if styles[model, prompt] == 1 else label})": sheet
        for model, prompt, label, sheet in entries
    }


def _distinct(labels: Sequence[str]) -> list[str]:
    return [f"{label} #{place}" if labels.count(label) > 1 else label for place, label in enumerate(labels, 1)]


def _memorisation(bbh: Run, fresh: Run) -> Comparison:
    require_same_grading([bbh[1].signature, fresh[1].signature])
    public, generated = (
        sheets_by_model(v for v in run[2] if (v.perturbation, v.rate) == AS_WRITTEN) for run in (bbh, fresh)
    )
    gaps = [gap for model in public if model in generated for gap in _gaps(model, public[model], generated[model])]
    if not gaps:
        raise UsageError(
            "the runs differ in data (bbh against fresh), and share no model and task to show a gap for. "
            "Run the same --model on both, on tasks that 'fresh' has."
        )
    clearest = max(gaps, key=lambda gap: gap.gap_ci[0])
    above = sum(gap.gap_ci[0] > 0 for gap in gaps)
    return Comparison(
        {label: info.signature for label, info, _ in (bbh, fresh)},
        headline=(
            f"BBH scores are clearly above fresh ones in {above or 'none'} of {counted(len(gaps), 'comparison')}.",
            f"The clearest gap is {estimate(clearest.gap, clearest.gap_ci)}, for {clearest.model} on {clearest.task}.",
        ),
        notices=("Scores on fresh cases are not BBH scores.", _ONLY_A_HINT, *other_differences([bbh, fresh])),
        gaps=tuple(gaps),
    )


def _gaps(model: str, public: Sheet, generated: Sheet) -> list[Gap]:
    gaps = []
    for task in sorted(public[AS_WRITTEN].keys() & generated[AS_WRITTEN].keys()):
        old, new = ([each.correct for each in side[AS_WRITTEN][task].outcomes.values()] for side in (public, generated))
        if old and new:
            before, after = sum(old) / len(old), sum(new) / len(new)
            interval = stats.unpaired_interval(sum(old), len(old), sum(new), len(new))
            gaps.append(Gap(model, task, len(old), before, len(new), after, before - after, interval))
    return gaps
