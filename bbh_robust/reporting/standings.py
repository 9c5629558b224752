"""The standings in words and as tables: who is best on messy input, and who is the most robust."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Protocol

from bbh_robust.analysis.result import Result
from bbh_robust.analysis.standings import Place, Score, on_messy_input
from bbh_robust.reporting.table import Table, starred, tabulate
from bbh_robust.reporting.wording import MISSING, Detail, counted, dollars, estimate, listed, percent, points, span

_MOST_NAMED = 3


class Ranked(Protocol):
    """A run's summary, or a comparison."""

    @property
    def standings(self) -> Sequence[Place]: ...
    @property
    def robustness(self) -> Sequence[Score]: ...
    @property
    def results(self) -> Sequence[Result]: ...
    @property
    def lacks_targets(self) -> bool: ...
    @property
    def agreement(self) -> bool: ...


def best(places: Sequence[Place], *, steadiest: bool = False) -> tuple[str, str] | None:
    """A claim and its evidence. None where the arms have too little in common to be set in order.

    `steadiest` is for cases with no targets, on which no arm can be called the best.
    """
    ranked = [place for place in places if place.difference is not None]
    if len(ranked) < 2:
        return None
    messy = on_messy_input(places)
    leader, runner_up = ranked[:2]
    how, cases = ("on messy input", leader.n_messy) if messy else ("as written", leader.n_as_written)
    rates = {place.model: place.pass_rate_messy if messy else place.pass_rate_as_written for place in ranked}
    first = [place for place in ranked if place.tied_for_first]
    title = "the steadiest" if steadiest else "the best"
    if len(first) == 1:
        claim = f"{leader.model} is {title} {how}"
        caveat = ", but it is at chance" if leader.at_chance else ""
    else:
        claim = f"{_named([place.model for place in first], len(places))} are tied for {title} {how}"
        caveat = ", but they are at chance" if all(place.at_chance for place in first) else ""
    others = listed([f"{percent(rates[place.model])} for {place.model}" for place in ranked[1:]])
    if len(ranked) > _MOST_NAMED:
        others = f"{percent(rates[ranked[-1].model])} for the last of the {len(ranked)} arms"
    subject, verb = "It" if len(first) == 1 else leader.model, "passes"
    if steadiest:
        verb = "keeps its answer in" if messy else "answers"
    evidence = f"{subject} {verb} {percent(rates[leader.model])} of {counted(cases, 'case')}, against {others}"
    return f"{claim}{caveat}.", Detail(f"{evidence}. Its lead over the next is {_lead(runner_up)}.")


def most_robust(places: Sequence[Place], scores: Sequence[Score]) -> list[str]:
    """A sentence, or none where robustness was not measured."""
    measured = [place for place in places if place.n_messy and place.n_as_written]
    if len(measured) < 2:
        return []
    above_chance = [place.model for place in measured if not place.at_chance]
    if len(above_chance) < 2:
        who = f"only {above_chance[0]}" if above_chance else "none"
        return [f"Robustness is not compared, since {who} is above chance."]
    if not scores:
        return ["Robustness is not compared, since there is no case that all got right as written."]
    first = [score for score in scores if score.tied_for_first]
    who = "both" if len(scores) == 2 else "all"
    if len(scores) < len(measured):
        who += " models above chance"
    basis = f"of the {counted(scores[0].n, 'case')} that {who} got right as written"
    if len(first) == 1:
        kept = f"{percent(first[0].pass_rate)}, against {percent(scores[1].pass_rate)} for {scores[1].model}"
        return [f"{first[0].model} is the most robust: {basis}, it keeps {kept}."]
    names = _named([score.model for score in first], len(places), most=2)  # The claim before it may name three.
    kept = f"{percent(first[-1].pass_rate)} to {percent(first[0].pass_rate)}"
    if first[-1].pass_rate == first[0].pass_rate:
        kept = percent(first[0].pass_rate)
    return [f"{names} cannot be told apart in robustness: {basis}, they keep {kept}."]


def table(report: Ranked, most: int | None = None) -> list[Table]:
    """With more than `most` arms, those in the middle are left out."""
    places = report.standings
    if len(places) < 2:
        return []
    messy, compared = on_messy_input(places), places[0].difference is not None
    kept = {score.model: score.pass_rate for score in report.robustness}
    as_written, on_messy = ("answered", "agreement") if report.lacks_targets else ("as written", "messy")
    columns: dict[str, Callable[[Place], str]] = {
        "standings" if most else "model": lambda place: place.model,
        as_written: lambda place: percent(place.pass_rate_as_written),
        on_messy: lambda place: percent(place.pass_rate_messy),
        "95% interval": lambda place: span(place.pass_rate_messy_ci if messy else place.pass_rate_as_written_ci),
        "against leader": _difference,
        "kept": lambda place: percent(kept.get(place.model)),
    }
    key = _key(report, messy=messy, compared=compared)
    if any(place.cost_per_1000_calls for place in places):
        columns["1,000 calls"] = _cost
        if any(place.cost_per_1000_calls is None and place.n_as_written for place in places):
            key += " A model of your own, or one newer than litellm's bundled prices, has a cost only with --price."
    title = f"Standings, the best {'on messy input' if messy else 'as written'} first" if compared else "Standings"
    tables = tabulate(title, places, columns, key)
    if most and len(places) > most and tables:
        rows, left_out = tables[0].rows, [f"({len(places) - most + 1} more arms)", *[""] * (len(tables[0].header) - 1)]
        return [replace(tables[0], rows=[*rows[: most - 2], left_out, rows[-1]])]
    return tables


def _key(report: Ranked, *, messy: bool, compared: bool) -> str:
    places, leader = report.standings, report.standings[0]
    what = "Shares of answers" if report.lacks_targets else "Right answers"
    if not compared:
        return f"{what}, each on its own cases. Only arms that share cases can be compared."
    cases = f"on the same {counted(leader.n_as_written, 'case')}"
    if len({(place.n_messy, place.n_as_written) for place in places if place.difference is not None}) > 1:
        cases = "each on its own cases, and against the leader on those that both have"
    elif messy and leader.n_messy != leader.n_as_written:
        cases += f" as written and {leader.n_messy:,} with messy input"
    key = f"{what}, {cases}. * marks a significant difference."
    if report.robustness:
        key += " Kept is the messy score on the cases that every arm above chance got right as written."
    return key


def worst_test_types(report: Ranked, most: int | None = None) -> list[Table]:
    """Each test type with the arm that it hurts most. Significant drops come first, and then the largest."""

    def harm(row: Result) -> tuple[bool, float]:
        if report.agreement:
            return True, 1 - (row.pass_rate or 0)
        return row.significant_drop, row.drop or 0

    rows = [row for row in report.results if row.task is None and row.perturbed and row.pairs]
    worst: dict[str, Result] = {}
    for row in sorted(rows, key=harm, reverse=True):
        worst.setdefault(row.test_type, row)

    def arms_hurt(row: Result) -> str:
        alike = [each for each in rows if each.test_type == row.test_type]
        return f"{sum(each.significant_drop for each in alike)} of {len(alike)}"

    shown = list(worst.values())[:most]
    heading = "test type" if len(shown) == len(worst) else f"worst of {len(worst)} test types"
    columns: dict[str, Callable[[Result], str]] = {
        heading: lambda row: row.test_type,
        "worst for": lambda row: row.model,
    }
    if report.agreement:
        columns |= {"agreement": lambda row: percent(row.pass_rate), "95% interval": lambda row: span(row.pass_rate_ci)}
        note = ""
    else:
        columns["drop"] = lambda row: starred(points(row.drop), row.significant)
        columns |= {"95% interval": lambda row: span(row.drop_ci), "arms hurt": arms_hurt}
        note = "A drop is in points. An arm is hurt if its drop is significant."
    return tabulate("The worst test types", shown, columns, note, labels=2)


def _named(models: Sequence[str], arms: int, most: int = _MOST_NAMED) -> str:
    """The subject of a sentence about several arms."""
    if len(models) <= most:
        return listed(models)
    return f"The {arms} arms" if len(models) == arms else f"Of the {arms} arms, {len(models)}"


def _lead(runner_up: Place) -> str:
    assert runner_up.difference is not None and runner_up.difference_ci
    low, high = runner_up.difference_ci
    return estimate(-runner_up.difference, (-high, -low))


def _difference(place: Place) -> str:
    return starred(points(place.difference), not place.tied_for_first) if place.difference_ci else MISSING


def _cost(place: Place) -> str:
    return MISSING if place.cost_per_1000_calls is None else dollars(place.cost_per_1000_calls)
