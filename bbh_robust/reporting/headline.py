"""Says what was found: a short claim, then a sentence of evidence."""

from collections.abc import Sequence

from bbh_robust.analysis.ranking import Measure, Ranking
from bbh_robust.analysis.result import Result
from bbh_robust.core.records import ORIGINAL
from bbh_robust.reporting.wording import counted, estimate, percent, points, span


def headline(results: Sequence[Result], ranking: Ranking | None) -> tuple[str, ...]:
    scored = [row for row in results if row.task is None and row.n]
    if not scored:
        return ("No reply was scored, so there is nothing to report.",)
    if len({row.model for row in scored}) == 1:
        return _one_model(scored[0], results)
    claim, evidence = (ranking and ranking_headline(ranking, scored)) or _unranked(scored)
    worst = _worst(results)
    return claim, f"{evidence[:-1]}; {_drops(results, worst, f' for {worst.model}')}." if worst else evidence


def ranking_headline(ranking: Ranking, pooled: Sequence[Result]) -> tuple[str, str] | None:
    """None where the models have too little in common to be set in order."""
    by_drop = [each for each in ranking.standings if each.drop is not None]
    measure: Measure = "drop" if len(by_drop) > 1 else "accuracy"
    ranked = by_drop if measure == "drop" else [each for each in ranking.standings if each.accuracy is not None]
    if not ranked or not ranking.same_cases:
        return None
    best, worst = ranked[0], ranked[-1]
    difference = ranking.between(worst.name, best.name, measure)
    if difference is None:
        return None
    size, (low, high) = difference.difference, difference.difference_ci
    if measure == "drop":
        quality, comparative, superlative = "sensitivity", "less sensitive", "least sensitive"
        values = f"Their mean drops are {points(best.drop)} and {points(worst.drop)} points"
    else:
        quality, comparative, superlative = "accuracy", "more accurate", "most accurate"
        values = f"They pass {percent(best.accuracy)} and {percent(worst.accuracy)} as written"
        size, low, high = -size, -high, -low
    guessing = {row.model for row in pooled if row.at_chance and row.perturbation == ORIGINAL}
    caveat = ", but it is at chance" if best.name in guessing else ""
    if not (difference.significant and size > 0):
        ends = f", first and last of {len(ranked)}," if len(ranked) > 2 else ""
        claim = f"{best.name} and {worst.name}{ends} cannot be told apart in {quality}."
    elif len(ranked) > 2:
        claim = f"Of {len(ranked)} models, {best.name} ranks as the {superlative}{caveat}, and {worst.name} last."
    else:
        claim = f"{best.name} is {comparative} than {worst.name}{caveat}."
    fair = ranking.between(worst.name, best.name, "drop_where_both_right")
    if fair and fair.significant and (fair.difference < 0 or not difference.significant):
        steadier = best.name if fair.difference > 0 else worst.name
        claim = f"{claim[:-1]}; on the cases that both got right, though, {steadier} loses less."
    return claim, f"{values}, a difference of {points(size)} (95% interval {span((low, high))})."


def _one_model(first: Result, results: Sequence[Result]) -> tuple[str, ...]:
    how = "as written" if first.perturbation == ORIGINAL else f"under {first.test_type}"
    score = f"passes {percent(first.pass_rate)} of {counted(first.n, 'case')} {how}"
    worst = _worst(results)
    if first.at_chance and (worst is None or worst.significant_drop):  # Otherwise the claim says so.
        score += ", which is at chance"
    if worst is None:
        perturbed = [row for row in results if row.perturbed and row.task is None]
        if perturbed and all(row.inapplicable for row in perturbed):
            return f"{first.model} {score}.", "No perturbation applies to any of these cases, so no drop was measured."
        return (f"{first.model} {score}.",)
    if not worst.significant_drop:
        caveat = ", but it is at chance" if first.at_chance else ""
        return f"{first.model} shows no significant drop{caveat}.", f"It {score}; {_drops(results, worst)}."
    evidence = f"It {score}; the drop's 95% interval is {span(worst.drop_ci)}"
    if worst.task is not None:
        evidence += ", but no pooled drop is significant"
    elif len(pooled := _pooled_drops(results)) > 1:
        evidence += f", and {_count(pooled)}"
    return f"{first.model} loses {points(worst.drop)} points {_where(worst)}.", evidence + "."


def _unranked(scored: Sequence[Result]) -> tuple[str, str]:
    ordered = sorted(scored, key=lambda row: row.pass_rate or 0)
    low, high = (f"{percent(row.pass_rate)} ({row.model}, {row.test_type})" for row in (ordered[0], ordered[-1]))
    return "These models have too few cases in common to be ranked together.", f"Pass rates run from {low} to {high}."


def _pooled_drops(results: Sequence[Result]) -> list[Result]:
    return [row for row in results if row.perturbed and row.pairs and row.task is None]


def _worst(results: Sequence[Result]) -> Result | None:
    """The largest significant drop, pooled if there is one. Failing that, the pooled drop that comes nearest."""
    if significant := [row for row in results if row.perturbed and row.significant_drop]:
        return max(_pooled_drops(significant) or significant, key=lambda row: row.drop or 0)
    return max(_pooled_drops(results), key=lambda row: row.least_drop, default=None)


def _drops(results: Sequence[Result], worst: Result, whose: str = "") -> str:
    pooled = _pooled_drops(results)
    size = estimate(worst.drop, worst.drop_ci)
    if worst.task is not None:
        return f"no pooled drop is significant, but the drop{whose} {_where(worst)} is: {size}"
    if len(pooled) == 1:
        return f"the drop{whose} {_where(worst)} is {size}"
    significant = sum(row.significant_drop for row in pooled)
    link = {0: ", the clearest being", 1: ":"}.get(significant, ", the largest being")
    return f"{_count(pooled)}{link} {size}{whose} {_where(worst)}"


def _count(pooled: Sequence[Result]) -> str:
    significant = sum(row.significant_drop for row in pooled)
    return f"{significant or 'none'} of {len(pooled)} drops {'are' if significant > 1 else 'is'} significant"


def _where(row: Result) -> str:
    return f"under {row.test_type}" + (f" on {row.task}" if row.task is not None else "")
