"""Says what was found: a short claim, then a sentence of evidence."""

from collections.abc import Sequence

from bbh_robust.analysis.result import Result
from bbh_robust.analysis.standings import Place, Score
from bbh_robust.core.records import ORIGINAL, REPEAT
from bbh_robust.reporting import standings
from bbh_robust.reporting.wording import Detail, counted, estimate, listed, percent, points, scores, span


def headline(
    results: Sequence[Result], places: Sequence[Place], robustness: Sequence[Score], *, agreement: bool = False
) -> tuple[str, ...]:
    """`agreement` says that the perturbed pass rates are agreement with the model's own first answers."""
    scored = [row for row in results if row.task is None and row.n]
    if not scored:
        return ("No reply was scored, so there is nothing to report.",)
    if len({row.model for row in scored}) > 1:
        best = standings.best(places, steadiest=scored[0].lacks_targets) or _unranked(scored, agreement)
        robust = [] if scored[0].lacks_targets else standings.most_robust(places, robustness)
        finding = *best, *robust, *_largest_drop(results)
    elif agreement and (pooled := _pooled_drops(results)):
        finding = _answers_changed(scored[0], pooled)
    else:
        finding = _one_model(scored[0], results, agreement)
    accuracy_fell = any(row.perturbed and row.significant_drop for row in scored)
    return *finding, *([] if accuracy_fell else _probability_lost(scored)), *_own_noise(scored)


def _one_model(first: Result, results: Sequence[Result], agreement: bool) -> tuple[str, ...]:
    worst = _worst(results)
    if worst is None:
        perturbed = [row for row in results if row.perturbed and row.task is None]
        score = f"{first.model} {_score(first, agreement)}{_caveat(first)}."
        if perturbed and all(row.inapplicable for row in perturbed):
            return score, "No perturbation applies to any of these cases, so no drop was measured."
        return (score,)
    pooled = _pooled_drops(results)
    if not worst.significant_drop:
        drop = "drop" if first.probability is None else "drop in accuracy"
        claim = f"{first.model} shows no significant {drop}."
        if first.at_chance:
            claim = f"{first.model} is at chance, so it has little to lose."
        which = f"Its drop {_where(worst)}" if len(pooled) == 1 else f"Its largest drop, {_where(worst)},"
        return claim, f"It {_score(first, agreement)}. {which} is {estimate(worst.drop, worst.drop_ci)}."
    before, after = percent(worst.original_accuracy), percent(worst.perturbed_accuracy)
    evidence = [
        f"On {counted(worst.pairs, 'case')}, it passes {before} as written and {after} with that change.",
        f"The true drop is likely to be {span(worst.drop_ci)} points (95% interval).",
    ]
    if worst.task is not None:
        evidence.append("That is one task, and no pooled drop is significant.")
    elif len(pooled) > 1:
        evidence.append(_how_many_hurt(sum(row.significant_drop for row in pooled), len(pooled)))
    if first.at_chance:
        evidence.append("Even as written, it is at chance.")
    return f"{first.model} loses {points(worst.drop)} points {_where(worst)}.", " ".join(evidence)


def _how_many_hurt(significant: int, test_types: int) -> str:
    if significant == 1:
        return "No other test type lowers its pass rate significantly."
    if significant == test_types:
        return f"{'Both' if test_types == 2 else f'All {test_types}'} test types lower its pass rate significantly."
    return f"Of the {test_types} test types, {significant} lower its pass rate significantly."


def _answers_changed(first: Result, pooled: Sequence[Result]) -> tuple[str, str]:
    worst = min(pooled, key=lambda row: row.pass_rate or 0)
    assert worst.pass_rate is not None and worst.pass_rate_ci
    low, high = worst.pass_rate_ci
    return (
        f"{first.model} changes {percent(1 - worst.pass_rate)} of its answers {_where(worst)}.",
        f"The true share is likely to be {percent(1 - high)} to {percent(1 - low)} (95% interval). "
        f"It {_score(first, agreement=True)}{_caveat(first)}.",
    )


def _score(row: Result, agreement: bool) -> str:
    return f"{scores(row, agreement)} {'as written' if row.perturbation == ORIGINAL else _where(row)}"


def _caveat(row: Result) -> str:
    return ", which is at chance" if row.at_chance else ""


def _probability_lost(pooled: Sequence[Result]) -> list[str]:
    """The largest significant fall in the right answer's probability. It shows on fewer cases than accuracy's."""
    falls = [row for row in pooled if row.perturbed and row.probability_significant and (row.probability_drop or 0) > 0]
    if not falls:
        return []
    worst = max(falls, key=lambda row: row.probability_drop or 0)
    size = estimate(worst.probability_drop, worst.probability_drop_ci)
    whose = f" for {worst.model}" if len({row.model for row in pooled}) > 1 else ""
    return [f"The right answer's probability falls significantly {_where(worst)}{whose}, by {size}."]


def _own_noise(pooled: Sequence[Result]) -> list[str]:
    """The flip rate under the `repeat` control, the highest first."""
    controls = [row for row in pooled if row.perturbation == REPEAT and row.pairs]
    if not controls:
        return []
    controls.sort(key=lambda row: -(row.flip_rate or 0))
    rates = percent(controls[0].flip_rate)
    if len({row.model for row in pooled}) > 1:
        rates = listed([f"{percent(row.flip_rate)} for {row.model}" for row in controls])
    if controls[0].lacks_targets:
        return [f"When nothing is changed (repeat), the share of answers that change is {rates}."]
    return [f"When nothing is changed (repeat), the flip rate between right and wrong is {rates}."]


def _unranked(scored: Sequence[Result], agreement: bool) -> tuple[str, str]:
    ordered = sorted(scored, key=lambda row: row.pass_rate or 0)
    low, high = (f"{percent(row.pass_rate)} ({row.model}, {row.test_type})" for row in (ordered[0], ordered[-1]))
    evidence = f"{'Scores' if agreement else 'Pass rates'} run from {low} to {high}."
    return "These models have too few cases in common to be ranked together.", evidence


def _largest_drop(results: Sequence[Result]) -> list[str]:
    """A sentence about the drops of several arms, or none if no drop was measured."""
    worst = _worst(results)
    if worst is None:
        return []
    if not worst.significant_drop:
        return ["No test type lowered a score significantly."]
    size = estimate(worst.drop, worst.drop_ci)
    sentence = f"The largest significant drop is {size}, for {worst.model} {_where(worst)}."
    return [sentence if worst.task else Detail(sentence)]


def _pooled_drops(results: Sequence[Result]) -> list[Result]:
    return [row for row in results if row.perturbed and row.pairs and row.task is None]


def _worst(results: Sequence[Result]) -> Result | None:
    """The largest significant drop, pooled if there is one. Failing that, the largest pooled drop."""
    significant = [row for row in results if row.perturbed and row.significant_drop]
    candidates = _pooled_drops(significant) or significant or _pooled_drops(results)
    return max(candidates, key=lambda row: row.drop or 0, default=None)


def _where(row: Result) -> str:
    return f"under {row.test_type}" + (f" on {row.task}" if row.task is not None else "")
