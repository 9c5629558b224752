"""Chooses the tables of the text reports, so that a large run's finding is not buried under them."""

from bbh_robust.analysis import Comparison, Summary
from bbh_robust.analysis.ranking import Ranking
from bbh_robust.reporting import model_tables, run_tables
from bbh_robust.reporting.table import Table

_MOST_TASK_COLUMNS = 20  # Over all models. Past this, the tasks are left to the page.
_MOST_DETAILED_MODELS = 2
_MOST_MODELS_IN_ALL_PAIRS = 3
_WORST_CELLS = 10


def main_tables(summary: Summary) -> list[Table]:
    tables = _ranking_tables(summary.ranking) if summary.ranking else []
    if len(summary.test_types) == 1 and len(summary.models) > 1:
        columns = {row.model: row for row in summary.pooled()}
        return tables + model_tables.by_task(f"Pass rate by task (%), {summary.test_types[0]}", summary, columns)
    tasks_fit = len(summary.pooled()) <= _MOST_TASK_COLUMNS
    for model in summary.models:
        tables += model_tables.overview(summary, model)
        if tasks_fit:
            columns = {row.test_type: row for row in summary.pooled(model)}
            tables += model_tables.by_task(f"{model}: pass rate by task (%)", summary, columns)
        else:
            tables += model_tables.totals(summary, model)
    return tables if tasks_fit else tables + run_tables.worst_cells(summary, _WORST_CELLS)


def detail_tables(summary: Summary) -> list[Table]:
    tables = []
    for model in summary.models:
        if len(summary.models) <= _MOST_DETAILED_MODELS:
            tables += model_tables.flips(summary, model) + model_tables.failures(summary, model)
        tables += model_tables.metrics(summary, model)
    return tables + run_tables.reach(summary) + run_tables.usage(summary.info.usage)


def left_out(summary: Summary) -> list[str]:
    parts = ["pass rates by task"] * (len(summary.pooled()) > _MOST_TASK_COLUMNS and len(summary.test_types) > 1)
    parts += ["each model's flips and failures"] * (len(summary.models) > _MOST_DETAILED_MODELS)
    return [f"See report.html or report.csv for {', and for '.join(parts)}."] if parts else []


def comparison_tables(comparison: Comparison) -> list[Table]:
    if comparison.ranking is None:
        return run_tables.gaps(comparison.gaps)
    return _ranking_tables(comparison.ranking) + run_tables.differences_by_test_type(comparison.ranking)


def _ranking_tables(ranking: Ranking) -> list[Table]:
    many = len(ranking.standings) > _MOST_MODELS_IN_ALL_PAIRS
    return run_tables.standings(ranking) + run_tables.differences(ranking, neighbours_only=many)
