"""Turns a run's verdicts into every figure that its reports show."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bbh_robust.analysis import anytime
from bbh_robust.analysis.arms import ArmFigures, arm_figures
from bbh_robust.analysis.concerns import Concern, concerns
from bbh_robust.analysis.contest import contest_standings
from bbh_robust.analysis.decision import Decision, decide
from bbh_robust.analysis.gate import Gate, GateOutcome, apply_gate
from bbh_robust.analysis.metrics import MetricResult, metric_results
from bbh_robust.analysis.outcomes import sheets_by_model
from bbh_robust.analysis.ranking import Ranking, rank
from bbh_robust.analysis.reading import Readings, readings
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.standings import Place, Score, robustness, standings
from bbh_robust.analysis.table import labelled_test_types, result_tables
from bbh_robust.core.provenance import Usage
from bbh_robust.core.records import Failure, Verdict
from bbh_robust.runs.info import RunInfo


@dataclass(frozen=True)
class Figures(ArmFigures):
    info: RunInfo
    models: tuple[str, ...]
    test_types: tuple[str, ...]
    tasks: tuple[str, ...]
    cases: int
    results: tuple[Result, ...]
    failure_counts: Mapping[str, int]
    readings: tuple[Readings, ...]
    metrics: tuple[MetricResult, ...]
    standings: tuple[Place, ...]
    robustness: tuple[Score, ...]
    ranking: Ranking | None  # With several models.
    concerns: tuple[Concern, ...]
    gate_outcome: GateOutcome | None
    decision: Decision | None  # Under `--until-decided`.

    def pooled(self, model: str | None = None) -> list[Result]:
        """The rows over all tasks, of one model or of all."""
        return [row for row in self.results if row.task is None and model in (None, row.model)]

    def worst_cells(self) -> list[Result]:
        """The drops within single tasks: the significant ones first, then by the lower end of the interval."""
        rows = [row for row in self.results if row.task is not None and row.perturbed and (row.drop or 0) > 0]
        return sorted(rows, key=lambda row: (not row.significant, -row.least_drop))


def measure(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate | None = None) -> Figures:
    """`verdicts` has one verdict for each variant: samples have been put to the vote."""
    if not info.spec.gate.until_decided:
        return _measure(info, verdicts, gate)
    decision = decide(info, verdicts, gate)
    with anytime.for_stopped_runs(True):
        figures = replace(_measure(info, verdicts, None), gate_outcome=decision.gate, decision=decision)
        if decision.contest:
            places = contest_standings(decision.contest, info, verdicts, figures.results, usage_by_model(info))
            figures = replace(figures, standings=places)
    if decision.decided:  # It had the cases that its question needed.
        return replace(figures, concerns=tuple(each for each in figures.concerns if each.kind != "few_cases"))
    return figures


def _measure(info: RunInfo, verdicts: Sequence[Verdict], gate: Gate | None) -> Figures:
    sheets = sheets_by_model(verdicts)
    labels = labelled_test_types(info, sheets.values())
    models = models_as_named(info, sheets)
    every_model = {model: sheets.get(model, {}) for model in models}
    tables = result_tables(info, every_model, labels)
    results = tuple(row for rows in tables.values() for row in rows)
    answered = {model: sheets[model] for model in models if model in sheets}
    failures = Counter(verdict.failure for verdict in verdicts)
    return Figures(
        info,
        models=tuple(models),
        test_types=tuple(labels.values()),
        tasks=tuple(sorted({row.task for row in results if row.task is not None})),
        cases=len({(verdict.task, verdict.index) for verdict in verdicts}),
        results=results,
        failure_counts={tag.value: failures[tag] for tag in Failure if failures[tag]},
        readings=readings(models, verdicts),
        metrics=tuple(row for model in models for row in metric_results(model, sheets.get(model, {}), labels)),
        standings=standings(every_model, results, usage_by_model(info)),
        robustness=robustness(answered, results),
        ranking=rank(answered, labels, info.spec.questions.has_targets) if len(answered) > 1 else None,
        concerns=tuple(concern for model, rows in tables.items() for concern in concerns(model, rows)),
        gate_outcome=apply_gate(gate, info, verdicts, sheets, tables) if gate else None,
        **vars(arm_figures(info.spec.arms, info.spec.reference, sheets)),
        decision=None,
    )


def usage_by_model(info: RunInfo) -> dict[str, Usage]:
    return {usage.model: usage for usage in info.usage if usage.role == "model"}


def models_as_named(info: RunInfo, answered: Mapping[str, object]) -> list[str]:
    """The models in the order that the user named them. A model that never answered is still listed."""
    named = usage_by_model(info)
    return list(dict.fromkeys([*named, *(m for m in info.signature.decoding if m in answered), *sorted(answered)]))
