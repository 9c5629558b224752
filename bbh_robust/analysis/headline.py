"""Says what was found, in a sentence or two."""

from collections.abc import Iterable, Sequence

from bbh_robust.analysis.ranking import Ranking
from bbh_robust.analysis.result import Result
from bbh_robust.analysis.wording import counted, estimate, percent, points, span
from bbh_robust.records import ORIGINAL


def headline(results: Sequence[Result], ranking: Ranking | None) -> list[str]:
    scored = [row for row in results if row.task is None and row.n]
    if not scored:
        return ["No reply was scored, so there is nothing to report."]
    if len({row.model for row in scored}) == 1:
        return list(filter(None, (_score(scored[0]), _damage(results, name_model=False))))
    order = ranking_sentence(ranking) if ranking else None
    return list(filter(None, (order or _range(scored), _damage(results, name_model=True))))


def ranking_sentence(ranking: Ranking) -> str | None:
    """None where the models have too little in common to be set in order."""
    if len(ranked := [each for each in ranking.standings if each.drop is not None]) > 1:
        best, worst = ranked[0], ranked[-1]
        difference = ranking.between(worst.name, best.name, "drop")
        values = f"mean drops of {points(best.drop)} and {points(worst.drop)} points"
        claim, quality = "is less sensitive than" if len(ranked) == 2 else "is the least sensitive", "sensitivity"
    elif len(ranked := [each for each in ranking.standings if each.accuracy is not None]) > 1:
        best, worst = ranked[0], ranked[-1]
        difference = ranking.between(worst.name, best.name, "accuracy")
        values = f"{percent(best.accuracy)} and {percent(worst.accuracy)} as written"
        claim, quality = "is more accurate than" if len(ranked) == 2 else "is the most accurate", "accuracy"
    else:
        return None
    if difference is None or not ranking.same_cases:
        return None
    low, high = difference.difference_ci
    interval = (low, high) if difference.measure == "drop" else (-high, -low)
    evidence = f"{values}, a difference of {points(abs(difference.difference))} (95% interval {span(interval)})"
    if len(ranked) == 2:
        if difference.significant:
            return f"{best.name} {claim} {worst.name}: {evidence}."
        return f"{best.name} and {worst.name} cannot be told apart in {quality}: {evidence}."
    if difference.significant:
        return (
            f"Of {len(ranked)} models, {best.name} ranks first in {_virtue(quality)} and {worst.name} last: {evidence}."
        )
    return (
        f"The first and last of {len(ranked)} models, {best.name} and {worst.name}, cannot be told apart: {evidence}."
    )


def _virtue(quality: str) -> str:
    return "robustness" if quality == "sensitivity" else quality


def _score(row: Result) -> str:
    how = "as written" if row.perturbation == ORIGINAL else f"under {row.test_type}"
    remark = ", which is at chance" if row.at_chance else ""
    return f"{row.model} passes {percent(row.pass_rate)} of {counted(row.n, 'case')} {how}{remark}."


def _range(scored: Sequence[Result]) -> str:
    ordered = sorted(scored, key=lambda row: row.pass_rate or 0)
    low, high = (f"{percent(row.pass_rate)} ({row.model}, {row.test_type})" for row in (ordered[0], ordered[-1]))
    return f"Pass rates run from {low} to {high}, but not on the same cases."


def _damage(results: Sequence[Result], name_model: bool) -> str | None:
    paired = [row for row in results if row.perturbed and row.pairs]
    pooled = [row for row in paired if row.task is None]
    if not pooled:
        perturbed = [row for row in results if row.perturbed and row.task is None]
        inapplicable = perturbed and all(row.inapplicable for row in perturbed)
        return "No perturbation applies to any of these cases, so no drop was measured." if inapplicable else None
    significant = [row for row in pooled if row.significant_drop]
    worst = _largest(significant or [row for row in paired if row.significant_drop] or pooled)
    size = estimate(worst.drop, worst.drop_ci)
    whose = worst.model if name_model else "it"
    if significant and len(pooled) == 1:
        return f"{worst.test_type} costs {whose} {size}, a significant drop."
    if significant:
        count = f"{len(significant)} of {len(pooled)} drops {'is' if len(significant) == 1 else 'are'} significant"
        return f"{count}; at worst, {worst.test_type} costs {whose} {size}."
    if worst.significant_drop:
        return f"No pooled drop is significant, but on {worst.task}, {worst.test_type} costs {whose} {size}."
    if len(pooled) == 1:
        return f"There is no significant drop under {worst.test_type}: {size}."
    return f"No drop is significant; the largest is {size}, {f'for {whose} ' * name_model}under {worst.test_type}."


def _largest(rows: Iterable[Result]) -> Result:
    return max(rows, key=lambda row: row.drop or 0)
