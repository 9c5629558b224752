"""The first screen: who leads, the main scores, their picture, and the warnings."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from bbh_robust.analysis import Result
from bbh_robust.analysis.scores import HUMAN_MEAN
from bbh_robust.analysis.standings import Place, Score, on_messy_input
from bbh_robust.analysis.stats import Interval
from bbh_robust.core.records import ORIGINAL
from bbh_robust.reporting.page import links
from bbh_robust.reporting.page.charts import absence
from bbh_robust.reporting.page.terms import Terms
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.table import starred
from bbh_robust.reporting.wording import MISSING, counted, percent, points, span

_MOST_LEADERS_NAMED = 3


class Tile(NamedTuple):
    title: str
    figure: str
    context: str
    who: Sequence[tuple[str, str]] = ()  # The arms that it is about. If they are tied, each has a figure of its own.


class ScoreRow(NamedTuple):
    """A bar from zero to a score, and a tick where the score as written is."""

    label: str
    href: str | None
    as_written: float | None
    score: float | None
    interval: Interval | None
    figures: Sequence[str]
    remark: str = ""


class ScoreChart(NamedTuple):
    title: str
    subject: str  # What the rows are.
    headings: Sequence[str]  # Of each row's figures.
    rows: Sequence[ScoreRow]
    bar: str  # What the bars show, and then the intervals.
    interval: str
    note: str = ""


def one_arm_tiles(summary: Summary, terms: Terms) -> list[Tile]:
    pooled, place = summary.pooled(), summary.standings[0]
    messy = []
    if place.n_messy:
        title = "On messy input" if terms.score == "pass rate" else f"{terms.score.capitalize()} on messy input"
        messy.append(Tile(title, percent(place.pass_rate_messy), f"95% interval {span(place.pass_rate_messy_ci)}"))
    original = next((row for row in pooled if row.perturbation == ORIGINAL and row.n), None)
    if original is None:
        return messy
    score, steady = percent(original.pass_rate), percent(original.worst_case)
    if terms.has_targets:
        as_written = Tile("As written", score, f"guessing scores {percent(original.chance)}")
        always = Tile("Always right", steady, "as written and in every variant")
    else:
        as_written = Tile("Answered as written", score, "the cases have no targets")
        always = Tile("Never changed", steady, "in any variant")
    paired = any(row.perturbed and row.pairs for row in pooled)
    return [as_written, *messy, *([always] if paired else []), *_benchmark_tiles(original)]


def _benchmark_tiles(original: Result) -> list[Tile]:
    """A benchmark's own total, which is the paper's figure only if no task is missing."""
    if original.bbh_score is not None and not (original.bbh_missing_algorithmic or original.bbh_missing_language):
        return [Tile("BBH 23-task mean", percent(original.bbh_score), f"human raters score {percent(HUMAN_MEAN)}")]
    if original.bbeh_score is not None:
        return [Tile("BBEH harmonic mean", points(original.bbeh_score), "the paper's headline")]
    return []


def leader_tiles(places: Sequence[Place], robustness: Sequence[Score], terms: Terms) -> list[Tile]:
    """Who is best and who is the most robust. There are none where the arms cannot be set in order."""
    first = [place for place in places if place.tied_for_first]
    if not first or sum(place.difference is not None for place in places) < 2:
        return []
    messy = on_messy_input(places)
    title = f"{'Best' if terms.has_targets else 'Steadiest'} {'on messy input' if messy else 'as written'}"
    rates = {place.model: place.pass_rate_messy if messy else place.pass_rate_as_written for place in first}
    context = f"{terms.score} on {counted(first[0].n_messy if messy else first[0].n_as_written, 'case')}"
    if all(place.at_chance for place in first):
        context += ", which is at chance"
    tiles = [_leaders(title, rates, context)]
    if robustness:
        kept = {score.model: score.pass_rate for score in robustness if score.tied_for_first}
        who = "all" if len(robustness) == len(places) else "all the arms compared"
        context = f"kept, of {counted(robustness[0].n, 'case')} that {who} got right as written"
        tiles.append(_leaders("Most robust", kept, context))
    return tiles


def _leaders(title: str, rates: Mapping[str, float | None], context: str) -> Tile:
    """`rates` are those of the arms that are tied for first, the highest first."""
    who = [(arm, percent(rate)) for arm, rate in rates.items()]
    if len(who) == 1:
        arm, figure = who[0]
        return Tile(title, figure, context, [(arm, "")])
    if len(who) > _MOST_LEADERS_NAMED:
        named = _MOST_LEADERS_NAMED - 1
        who[named:] = [(f"and {len(who) - named} more, down to", who[-1][1])]
    return Tile(f"{title}: too close to call", "", context, who)


def arms_chart(places: Sequence[Place], robustness: Sequence[Score], terms: Terms, linked: bool) -> ScoreChart:
    """Each arm as written and on messy input. `linked` says whether the page has cases to link to."""
    messy, kept = on_messy_input(places), {score.model: score.pass_rate for score in robustness}
    rows = []
    for place in places:
        figures = [percent(place.pass_rate_as_written)]
        tick, score, interval = None, place.pass_rate_as_written, place.pass_rate_as_written_ci
        if messy:
            figures += [percent(place.pass_rate_messy), *([percent(kept.get(place.model))] if kept else [])]
            tick, score, interval = place.pass_rate_as_written, place.pass_rate_messy, place.pass_rate_messy_ci
        href = links.link("cases", model=place.model) if linked else None
        rows.append(ScoreRow(place.model, href, tick, score, interval, figures, "at chance" if place.at_chance else ""))
    title = f"{terms.score.capitalize()} of each arm"
    if not messy:
        return ScoreChart(title, "arm", [terms.as_written], rows, "as written", "95% interval")
    headings = [terms.as_written, "messy", *(["kept"] if kept else [])]
    return ScoreChart(title, "arm", headings, rows, "on messy input", "95% interval")


def one_arm_chart(pooled: Sequence[Result], terms: Terms) -> ScoreChart | None:
    """One arm under each test type, the worst first."""
    rows = [row for row in pooled if row.perturbation != ORIGINAL]
    if not any(row.n for row in rows):
        return None
    if terms.by_agreement:
        rows.sort(key=lambda row: (row.pass_rate is None, row.pass_rate))
        title, headings = "Agreement with its own answer to the original", ["changed", "agreement", "95% interval"]
        return ScoreChart(title, "test type", headings, list(map(_agreement, rows)), "the same answer", "95% interval")
    rows.sort(key=lambda row: (row.drop is None, -(row.drop or 0)))
    return ScoreChart(
        "Pass rate under each test type",
        "test type",
        ["as written", "perturbed", "drop", "95% interval"],
        list(map(_drop, rows)),
        "perturbed",
        "95% interval of the drop",
        "A drop is in points, on the same cases. * is significant after correcting for every test in the run.",
    )


def _agreement(row: Result) -> ScoreRow:
    if row.pass_rate is None:
        return _unmeasured(row, 3)
    figures = [percent(1 - row.pass_rate), percent(row.pass_rate), span(row.pass_rate_ci)]
    return ScoreRow(row.test_type, links.cell_link(row), None, row.pass_rate, row.pass_rate_ci, figures)


def _drop(row: Result) -> ScoreRow:
    before, href = row.original_accuracy, links.cell_link(row)
    if row.pass_rate is None:
        return _unmeasured(row, 4)
    if before is None or row.drop_ci is None:
        figures = [MISSING, percent(row.pass_rate), MISSING, MISSING]
        return ScoreRow(row.test_type, href, None, row.pass_rate, None, figures, absence(row))
    # The drop's interval is measured back from the score as written, so one that reaches the tick allows no drop.
    interval = max(0, before - row.drop_ci[1]), min(1, before - row.drop_ci[0])
    drop = starred(points(row.drop), row.significant)
    figures = [percent(before), percent(row.perturbed_accuracy), drop, span(row.drop_ci)]
    return ScoreRow(row.test_type, href, before, row.perturbed_accuracy, interval, figures)


def _unmeasured(row: Result, columns: int) -> ScoreRow:
    return ScoreRow(row.test_type, None, None, None, None, [MISSING] * columns, absence(row))
