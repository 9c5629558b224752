"""Turns a run's verdicts into everything that its reports say."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bbh_robust.analysis.cautions import Caution, cautions, notices
from bbh_robust.analysis.gate import Gate, GateResult, apply_gate
from bbh_robust.analysis.headline import headline
from bbh_robust.analysis.metrics import MetricResult, metric_results
from bbh_robust.analysis.outcomes import sheets_by_model
from bbh_robust.analysis.ranking import Ranking, rank
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.table import labelled_conditions, model_results
from bbh_robust.core.provenance import RunInfo
from bbh_robust.core.records import Failure, Verdict


@dataclass(frozen=True)
class Summary:
    info: RunInfo
    headline: tuple[str, ...]  # The finding, a sentence each.
    notices: tuple[str, ...]
    warnings: tuple[Caution, ...]
    models: tuple[str, ...]
    test_types: tuple[str, ...]
    tasks: tuple[str, ...]
    cases: int
    results: tuple[Result, ...]
    failure_counts: Mapping[str, int]
    metrics: tuple[MetricResult, ...]
    ranking: Ranking | None  # With several models.
    gate: GateResult | None

    def pooled(self, model: str | None = None) -> list[Result]:
        """The rows over all tasks, of one model or of all."""
        return [row for row in self.results if row.task is None and model in (None, row.model)]

    def worst_cells(self) -> list[Result]:
        """Single tasks' drops: the significant ones first, and then by how large they are at the least."""
        rows = [row for row in self.results if row.task is not None and row.perturbed and (row.drop or 0) > 0]
        return sorted(rows, key=lambda row: (not row.significant, -row.least_drop))


def summarize(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate | None = None) -> Summary:
    """`verdicts` has one verdict for each variant: samples have been put to the vote."""
    sheets = sheets_by_model(verdicts)
    conditions = labelled_conditions(info, sheets.values())
    models = model_order(info, sheets)
    tables = {model: model_results(info, model, sheets.get(model, {}), conditions) for model in models}
    results = tuple(row for rows in tables.values() for row in rows)
    ranking = (
        rank({model: sheets[model] for model in models if model in sheets}, conditions) if len(sheets) > 1 else None
    )
    failures = Counter(verdict.failure for verdict in verdicts)
    return Summary(
        info,
        headline=headline(results, ranking),
        notices=tuple(notices(info)),
        warnings=tuple(caution for model, rows in tables.items() for caution in cautions(model, rows)),
        models=tuple(models),
        test_types=tuple(conditions.values()),
        tasks=tuple(sorted({row.task for row in results if row.task is not None})),
        cases=len({(verdict.task, verdict.index) for verdict in verdicts}),
        results=results,
        failure_counts={tag.value: failures[tag] for tag in Failure if failures[tag]},
        metrics=tuple(row for model in models for row in metric_results(model, sheets.get(model, {}), conditions)),
        ranking=ranking,
        gate=apply_gate(gate, info, verdicts, results, models) if gate else None,
    )


def model_order(info: RunInfo, answered: Mapping[str, object]) -> list[str]:
    """As the user named them, whatever order the replies came in. A model that never answered is still listed."""
    named = [usage.model for usage in info.usage if usage.role == "model"]
    return list(dict.fromkeys([*named, *(m for m in info.signature.decoding if m in answered), *sorted(answered)]))
