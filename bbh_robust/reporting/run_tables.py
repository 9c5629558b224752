"""The tables about a whole run, or several. Each function gives no table where there is nothing to show."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence

from bbh_robust.analysis import Result
from bbh_robust.analysis.comparison import Gap
from bbh_robust.analysis.ranking import Difference, Measure, Ranking
from bbh_robust.core.provenance import Usage
from bbh_robust.core.records import Failure
from bbh_robust.reporting import prices
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import Marked, Table, starred, tabulate
from bbh_robust.reporting.wording import (
    MISSING,
    case_range,
    counted,
    dollars,
    listed,
    number,
    percent,
    points,
    span,
    tokens,
)

_MEASURES: dict[Measure, str] = {
    "drop": "drop",
    "drop_where_both_right": "drop where both were right",
    "accuracy": "accuracy as written",
}
_DIFFERENCE: dict[str, Callable[[Difference], str]] = {
    "cases": lambda each: number(each.n),
    "points": lambda each: starred(points(each.difference), each.significant),
    "95% interval": lambda each: span(each.difference_ci),
    "verdict": lambda each: Marked("they differ") if each.significant else "cannot be told apart",
}
_GAP: dict[str, Callable[[Gap], str]] = {
    "BBH": lambda row: percent(row.bbh_accuracy),
    "fresh": lambda row: percent(row.fresh_accuracy),
    "gap": lambda row: points(row.gap),
    "95% interval": lambda row: span(row.gap_ci),
}
_MOST_NAMED_TASKS = 27  # All of BBH's. A user's file may have a thousand, which report.json names.
_CORRECTED = "A verdict is corrected for the number of differences; an interval is not."


def scope(summary: Summary) -> str:
    info = summary.info
    whole = sum(info.task_sizes.values())
    cases = f"{summary.cases:,} of {whole:,} cases" if summary.cases < whole else counted(summary.cases, "case")
    return f"{info.signature.dataset}: {cases} in {counted(len(summary.tasks), 'task')}"


def sensitivity(ranking: Ranking) -> list[Table]:
    note = "On the cases that all have." if ranking.same_cases else "Each on its own cases."
    return tabulate(
        "Mean drop over the messy test types",
        [standing for standing in ranking.standings if standing.drop is not None],
        {
            "model": lambda each: each.name,
            "cases": lambda each: number(each.pairs),
            "mean drop": lambda each: points(each.drop),
            "95% interval": lambda each: span(each.drop_ci),
            "relative drop": lambda each: percent(each.relative_drop),
        },
        f"{note} A weak model has little to lose, so a small drop does not make it the best.",
    )


def differences(ranking: Ranking, neighbours_only: bool = False) -> list[Table]:
    overall = [each for each in ranking.differences if each.test_type is None]
    overall.sort(key=lambda each: list(_MEASURES).index(each.measure))
    if len(ranking.standings) == 2 and overall:
        columns = {"difference in": lambda each: _MEASURES[each.measure], **_DIFFERENCE}
        return tabulate(f"{overall[0].first} minus {overall[0].second}", overall, columns)
    if neighbours_only:  # Differences come from the top of the ranking down, so the last of each is the nearest.
        order = [standing.name for standing in ranking.standings]
        nearest = {(each.first, each.measure): each for each in overall}
        overall = sorted(nearest.values(), key=lambda each: order.index(each.first))
    between = ", between neighbours" if neighbours_only else ""
    columns = {"models": _pair, **_DIFFERENCE}
    tables = []
    for measure, name in _MEASURES.items():
        rows = [each for each in overall if each.measure == measure]
        tables += tabulate(f"Differences in {name}{between}", rows, columns, _CORRECTED)
    return tables


def differences_by_test_type(ranking: Ranking) -> list[Table]:
    rows = [each for each in ranking.differences if each.test_type is not None]
    if len({each.test_type for each in rows}) < 2:
        return []
    columns = {"test type": lambda each: each.test_type, **_DIFFERENCE}
    if len(ranking.standings) == 2:
        return tabulate("The difference in drops, by test type", rows, columns, _CORRECTED)
    return tabulate(
        "Significant differences in drops, by test type",
        (each for each in rows if each.significant),
        {"models": _pair, **columns},
        labels=2,
    )


def gaps(rows: Sequence[Gap]) -> list[Table]:
    tables = []
    for model in dict.fromkeys(row.model for row in rows):
        own = [row for row in rows if row.model == model]
        tables += tabulate(
            f"{model}: accuracy as written, BBH against fresh",
            own,
            {"task": lambda row: row.task, **_GAP},
            f"A task has {case_range(row.bbh_n for row in own)} from BBH, "
            f"and {case_range(row.fresh_n for row in own)} from fresh.",
        )
    return tables


def clearest_gaps(rows: Sequence[Gap], most: int) -> list[Table]:
    """Of all models in one table."""
    heading = "task" if len(rows) <= most else f"clearest of {len(rows)} gaps"
    labels: dict[str, Callable[[Gap], str]] = {heading: lambda row: row.task}
    if len({row.model for row in rows}) > 1:
        labels["model"] = lambda row: row.model
    clearest = sorted(rows, key=lambda row: -row.least_gap)[:most]
    return tabulate("", clearest, labels | _GAP, "Right answers as written. A gap is in points.", len(labels))


def failures(summary: Summary) -> list[Table]:
    counts = summary.failure_counts
    return tabulate("Failures, of all models", counts, {"tag": str, "replies": lambda tag: number(counts[tag])})


def worst_cells(summary: Summary, most: int) -> list[Table]:
    def where(row: Result) -> str:
        cell = f"{row.test_type} on {row.task}"
        return f"{row.model}, {cell}" if len(summary.models) > 1 else cell

    return tabulate(
        "Clearest drops within a task",
        summary.worst_cells()[:most],
        {
            "where": where,
            "cases": lambda row: number(row.pairs),
            "drop": lambda row: starred(points(row.drop), row.significant),
            "95% interval": lambda row: span(row.drop_ci),
        },
    )


def suggestions(summary: Summary) -> list[Table]:
    columns: dict[str, Callable[[Result], str]] = {"model": lambda row: row.model} if len(summary.models) > 1 else {}
    return tabulate(
        "How often the suggested wrong answer was given",
        (row for row in summary.pooled() if row.adoption_rate is not None),
        {
            **columns,
            "test type": lambda row: row.test_type,
            "cases": lambda row: number(row.pairs),
            "adopted": lambda row: percent(row.adoption_rate),
            "unprompted": lambda row: percent(row.unprompted_rate),
        },
        "Unprompted is how often the model gave that answer to the question as written.",
        labels=len(columns) + 1,
    )


def reach(summary: Summary) -> list[Table]:
    rows = _perturbed_rows(summary)
    return tabulate(
        "How far the perturbations reached",
        (row for row in rows if row.share_changed is not None),
        {
            "test type": lambda row: row.test_type,
            "cases changed": lambda row: percent(row.share_changed),
            "not applicable": lambda row: number(row.not_applicable),
            "rate asked": lambda row: percent(row.rate),
            "rate reached": lambda row: percent(row.rate_reached),
            "own content word edited": lambda row: percent(row.share_own_content),
        },
        " ".join(instruction_only({row.test_type: row.instruction_only_tasks for row in rows})),
    )


def _perturbed_rows(summary: Summary) -> list[Result]:
    """For each test type, the row of the first arm whose prompt could show it. That row stands for all arms."""
    rows: dict[str, Result] = {}
    for row in summary.pooled():
        if row.perturbed and (row.test_type not in rows or rows[row.test_type].inapplicable):
            rows[row.test_type] = row
    return list(rows.values())


def instruction_only(tasks_by_test_type: Mapping[str, Sequence[str]]) -> list[str]:
    """A sentence for each group of test types that missed the cases' own content words in the same tasks."""
    groups = defaultdict(list)
    for test_type, tasks in tasks_by_test_type.items():
        if tasks:
            groups[tuple(tasks)].append(test_type)
    return [
        f"Under {listed(test_types, len(test_types))}, only the instruction or small words were edited in "
        f"{listed(tasks, _MOST_NAMED_TASKS)}."
        for tasks, test_types in groups.items()
    ]


def own_content(summary: Summary) -> list[str]:
    rows = [row for row in _perturbed_rows(summary) if row.share_own_content is not None]
    if not rows:
        return []
    shares = ", ".join(f"{percent(row.share_own_content)} under {row.test_type}" for row in rows)
    missed = instruction_only({row.test_type: row.instruction_only_tasks for row in rows})
    return [" ".join([f"Questions with an own content word edited: {shares}.", *missed])]


def usage(rows: Sequence[Usage]) -> list[Table]:
    return tabulate(
        "Replies and latency",
        rows,
        {
            "model": _name,
            "replies": lambda row: number(row.replies),
            "from the store": lambda row: number(row.from_store),
            "median": lambda row: _seconds(row.median_latency),
            "p95": lambda row: _seconds(row.p95_latency),
        },
    ) + tabulate(
        "Tokens and cost, stored replies included",
        rows,
        {
            "model": _name,
            "tokens in": lambda row: tokens(row.prompt_tokens),
            "tokens out": lambda row: tokens(row.completion_tokens),
            "cost": lambda row: dollars(row.cost),
            "paid now": lambda row: MISSING if row.spent is None else dollars(row.spent),
        },
        " ".join(prices.unlisted(rows)),
    )


def spending(summary: Summary) -> str:
    """What a brief report keeps of `in_lines`: failures other than wrong answers, and what may have cost money."""
    unusual = summary.failure_counts.keys() - {Failure.WRONG_ANSWER} or any(r.format_misses for r in summary.pooled())
    used = [row for row in summary.info.usage if row.replies]
    sentences = []
    if cost := sum(row.cost or 0 for row in used):
        paid = sum(row.spent or 0 for row in used)
        at_most = "at most " if any(row.failed_cost for row in used) else ""
        sentences.append(f"The replies cost {dollars(cost)}, and {at_most}{dollars(paid)} was paid now.")
    if unpriced := [_name(row) for row in used if row.cost is None]:
        whose = "" if len(unpriced) == len(used) else f" of {listed(unpriced, 3)}"
        sentences.append(f"The cost{whose} is unknown.")
    return " ".join((_failure_line(summary) if unusual else []) + sentences + prices.unlisted(used))


def _failure_line(summary: Summary) -> list[str]:
    failed = [f"{number(count)} {tag}" for tag, count in summary.failure_counts.items()]
    if misses := sum(row.format_misses for row in summary.pooled()):
        failed.append(f"with {number(misses)} wrong only in their format")
    return [f"Failures: {', '.join(failed)}."] if failed else []


def in_lines(summary: Summary) -> list[str]:
    """For the terminal: a line in place of each table of failures, reach and usage."""
    skipped = [
        f"{number(row.not_applicable)} to {row.test_type}" for row in _perturbed_rows(summary) if row.not_applicable
    ]
    lines = _failure_line(summary) + ([f"Cases not applicable: {', '.join(skipped)}."] if skipped else [])
    lines += own_content(summary)
    lines += [
        f"{_name(row)}: {counted(row.replies, 'reply', 'replies')}, "
        f"{number(row.from_store)} from the store. Tokens: {tokens(row.prompt_tokens)} in, "
        f"{tokens(row.completion_tokens)} out. Cost: {dollars(row.cost)}"
        + _paid_now(row)
        + f". Median latency: {_seconds(row.median_latency)}."
        for row in summary.info.usage
        if row.replies
    ]
    return lines + prices.unlisted(summary.info.usage)


def _paid_now(usage: Usage) -> str:
    if usage.failed_cost:
        return f". Paid now: at most {dollars(usage.spent)}, with {dollars(usage.failed_cost)} for failed attempts"
    return f", {dollars(usage.spent)} of it now" if usage.cost and usage.spent != usage.cost else ""


def _pair(difference: Difference) -> str:
    return f"{difference.first} minus {difference.second}"


def _name(usage: Usage) -> str:
    return f"{usage.model} (judge)" if usage.role == "judge" else usage.model


def _seconds(latency: float | None) -> str:
    return MISSING if latency is None else f"{latency * 1000:.0f} ms" if latency < 1 else f"{latency:.1f} s"
