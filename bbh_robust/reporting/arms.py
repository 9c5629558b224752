"""What the reports say about prompts and defences: spreads, the order of models, and differences from a reference."""

from collections.abc import Callable, Iterator, Sequence

from bbh_robust.analysis.arms import ArmFigures
from bbh_robust.analysis.reference import Contrast, PairedDifference
from bbh_robust.analysis.spreads import ModelOrder, Spread
from bbh_robust.reporting.table import Table, starred, tabulate
from bbh_robust.reporting.wording import MISSING, estimate, listed, percent, points, span

_MOST_DEFENCES = 3  # More are left to the table.


def arm_findings(figures: ArmFigures, *, brief: bool = False) -> list[str]:
    """A short paragraph for each model's spread, for the order of the models, and for the defences.

    The brief form has a sentence for each, and leaves single defences to `against_reference`.
    """
    # A model has a spread under each preprocessor. The first stands for them here, and report.json has them all.
    first_spreads = reversed({spread.model: spread for spread in reversed(figures.spreads)}.values())
    findings = [_spread_in_short(spread) if brief else " ".join(_about_spread(spread)) for spread in first_spreads]
    if figures.model_order:
        findings.append(_about_order(figures.model_order))
    defences = [contrast for contrast in figures.contrasts if contrast.defence]
    if len(defences) > _MOST_DEFENCES:
        return [*findings, _about_many_defences(defences)]
    return findings if brief else findings + [" ".join(_about_defence(contrast)) for contrast in defences]


def against_reference(contrasts: Sequence[Contrast]) -> list[str]:
    """A sentence in place of the table of differences, or none if there is no reference."""
    messy = {each.model: each.messy for each in contrasts if each.messy}
    paired = messy or {each.model: each.as_written for each in contrasts if each.as_written}
    if not paired or (len(paired) > _MOST_DEFENCES and all(each.defence for each in contrasts)):
        return []
    opening = f"Against {_reference(contrasts) or 'their references'} {'on messy input' if messy else 'as written'}"
    if len(paired) < _MOST_DEFENCES:
        return [f"{opening}, {listed([f'{model} is {_lead(each)}' for model, each in paired.items()])}."]
    clear = [each.difference for each in paired.values() if each.significant]
    better, worse = sum(each > 0 for each in clear), sum(each < 0 for each in clear)
    return [
        f"{opening}, {better or 'none'} of {len(paired)} arms did significantly better, and {worse or 'none'} worse."
    ]


def reference_tables(contrasts: Sequence[Contrast]) -> list[Table]:
    reference = _reference(contrasts)
    columns: dict[str, Callable[[Contrast], str]] = {
        "arm": lambda each: each.model if reference else f"{each.model} against {each.reference}",
        "as written": lambda each: _difference(each.as_written),
        "95% interval": lambda each: span(each.as_written.difference_ci if each.as_written else None),
        "messy": lambda each: _difference(each.messy),
        "its interval": lambda each: span(each.messy.difference_ci if each.messy else None),
        "won back": lambda each: percent(each.defence.won_back if each.defence else None),
    }
    note = "On the same cases. * marks a significant difference."
    if any(contrast.defence and contrast.defence.won_back is not None for contrast in contrasts):
        note += " Won back: the share of the drop that the preprocessor undoes."
    title = f"Points above {reference or 'the reference'}"
    return tabulate(title, contrasts, columns, note)


def _reference(contrasts: Sequence[Contrast]) -> str | None:
    """What all the arms are set against, if it can be named in one."""
    if len({contrast.reference for contrast in contrasts}) == 1:
        return contrasts[0].reference
    return "the same arm with no preprocessor" if all(contrast.defence for contrast in contrasts) else None


def _lead(paired: PairedDifference) -> str:
    lead = f"{points(abs(paired.difference))} points {'behind' if paired.difference < 0 else 'ahead'}"
    return f"{lead} ({'significant' if paired.significant else 'not significant'})"


def _difference(paired: PairedDifference | None) -> str:
    return starred(points(paired.difference), paired.significant) if paired else MISSING


def _spread_in_short(spread: Spread) -> str:
    size = f"The choice among {len(spread.arms)} prompts moves {spread.model} by {points(spread.spread)} points"
    if not spread.significant:
        return f"{size}, which may be noise."
    if spread.unreadable_spread > spread.spread / 2:
        return f"{size}, mostly through replies that could not be read."
    return f"{size}, which is more than noise."


def _about_spread(spread: Spread) -> Iterator[str]:
    best, worst, count = spread.arms[0], spread.arms[-1], len(spread.arms)
    if not spread.spread:
        yield f"As written, {spread.model} scores {percent(spread.best_pass_rate)} under each of {count} prompts."
        return
    yield (
        f"As written, {spread.model} does best under {best}, with {percent(spread.best_pass_rate)}, and worst under "
        f"{worst}, with {percent(spread.worst_pass_rate)}."
    )
    size = f"That spread of {points(spread.spread)} points over {count} prompts"
    noise = f"noise alone would give about {points(spread.noise_spread)}"
    if not spread.significant:
        yield f"{size} is not significant: {noise}."
        return
    yield f"{size} is significant: {noise}."
    if spread.unreadable_spread > spread.spread / 2:
        yield "Most of it comes from replies that could not be read, not from wrong answers."
    elif spread.unreadable_spread > 0:
        yield f"Unreadable replies make {points(spread.unreadable_spread)} points of it, and wrong answers the rest."
    else:
        yield "It comes from wrong answers, not from replies that could not be read."


def _about_order(order: ModelOrder) -> str:
    if order.holds:
        return "The order of the models holds under every prompt."
    if clear := next((reversal for reversal in order.reversals if reversal.significant), None):
        one_way, other_way = (f"{leader} beats {other}" for leader, other in (clear.one_way, clear.other_way))
        return f"The order of the models depends on the prompt: {one_way}, but {other_way}."
    pairs = listed([" and ".join(reversal.models) for reversal in order.reversals], 2)
    return f"The order of the models does not hold under every prompt, but that may be noise: {pairs} swap."


def _about_many_defences(defences: Sequence[Contrast]) -> str:
    clear = [each.messy.difference for each in defences if each.messy and each.messy.significant]
    helped, hurt = sum(gain > 0 for gain in clear), sum(gain < 0 for gain in clear)
    harmed = sum(
        bool(each.as_written and each.as_written.significant and each.as_written.difference < 0) for each in defences
    )
    return (
        f"Of the {len(defences)} arms with a preprocessor, {helped or 'none'} did significantly better on messy input "
        f"than without it, and {hurt or 'none'} worse. On clean questions, {harmed or 'none'} did significantly worse."
    )


def _about_defence(contrast: Contrast) -> Iterator[str]:
    defence, messy, clean = contrast.defence, contrast.messy, contrast.as_written
    assert defence and messy and clean
    change = f"{estimate(messy.difference, messy.difference_ci)} on messy input"
    if not messy.significant:
        yield f"The arm {contrast.model} makes no significant difference: {change}."
    elif messy.difference < 0:
        yield f"The arm {contrast.model} does worse: {change}."
    else:
        yield f"The arm {contrast.model} gains {change}."
    if defence.won_back is None:
        yield "Without the preprocessor there is no significant drop to win back."
    elif defence.won_back > 0:
        yield f"That wins back {defence.won_back:.0%} of a drop of {points(defence.undefended_drop)} points."
    low, high = clean.difference_ci
    if defence.clean_cost < 0:
        yield f"On clean questions it gains {estimate(clean.difference, (low, high))}."
    else:
        yield f"On clean questions it costs {estimate(defence.clean_cost, (-high, -low))}."
