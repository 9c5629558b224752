"""Sets the `worst_case` test type beside random typos, with examples of what its search found."""

from bbh_robust.core.records import RANDOM_TWIN, WORST_CASE
from bbh_robust.reporting.explanations import answer_change, edit_list
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import Table, tabulate
from bbh_robust.reporting.wording import MISSING, percent


def beside_random(summary: Summary) -> list[Table]:
    pooled = summary.pooled() if summary.info.spec.questions.search_budgets else []
    random = {(row.model, row.rate): row for row in pooled if row.perturbation == RANDOM_TWIN}
    rows = [row for row in pooled if row.perturbation == WORST_CASE and row.pairs and (row.model, row.rate) in random]
    which = "Right" if summary.info.spec.questions.has_targets else "Unchanged"
    return tabulate(
        f"{which} answers with random typos, and with as many searched edits",
        rows,
        {
            "model": lambda row: row.model,
            "rate": lambda row: f"{row.rate:g}" if row.rate else MISSING,
            "as written": lambda row: percent(row.original_accuracy),
            RANDOM_TWIN: lambda row: percent(random[row.model, row.rate].perturbed_accuracy),
            WORST_CASE: lambda row: percent(row.perturbed_accuracy),
        },
    )


def examples(summary: Summary) -> list[str]:
    """The first line introduces the rest. There are none if the search broke no case."""
    lines = []
    for model, variant, before, after in summary.breaks:
        case = variant.case
        where = f"{case.task} {case.index}" if len(summary.models) == 1 else f"{model}, {case.task} {case.index}"
        lines.append(f"{edit_list(case.input, variant.edits)}: {answer_change(before, after)} ({where})")
    return [f"Some of what the search found. All of it is in {WORST_CASE}.jsonl:", *lines] if lines else []
