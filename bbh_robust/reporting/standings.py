"""The standings in words and as tables: who is best on messy input, and who is the most robust."""

from collections.abc import Sequence

from bbh_robust.analysis.standings import Place, Score, on_messy_input
from bbh_robust.reporting.table import Table, starred, tabulate
from bbh_robust.reporting.wording import MISSING, counted, dollars, estimate, listed, percent, points, span

_MOST_NAMED = 4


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
        claim = f"{listed([place.model for place in first], _MOST_NAMED)} are tied for {title} {how}"
        caveat = ", but they are at chance" if all(place.at_chance for place in first) else ""
    others = listed([f"{percent(rates[place.model])} for {place.model}" for place in ranked[1:_MOST_NAMED]])
    subject = "It" if len(first) == 1 else leader.model
    evidence = f"{subject} passes {percent(rates[leader.model])} of {counted(cases, 'case')}, against {others}"
    return f"{claim}{caveat}.", f"{evidence}. Its lead over the next is {_lead(runner_up)}."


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
    names = listed([score.model for score in first], _MOST_NAMED)
    kept = f"{percent(first[-1].pass_rate)} to {percent(first[0].pass_rate)}"
    if first[-1].pass_rate == first[0].pass_rate:
        kept = percent(first[0].pass_rate)
    return [f"{names} cannot be told apart in robustness: {basis}, they keep {kept}."]


def numbers(places: Sequence[Place]) -> dict[str, str]:
    """Short names for the arms, by which they head the columns of other tables."""
    return {place.model: f"#{number}" for number, place in enumerate(places, 1)}


def table(places: Sequence[Place], scores: Sequence[Score]) -> list[Table]:
    if len(places) < 2:
        return []
    messy, compared = on_messy_input(places), places[0].difference is not None
    number, kept = numbers(places), {score.model: score.pass_rate for score in scores}
    cases = counted(places[0].n_as_written, "case") + " that all have"
    if messy and places[0].n_messy != places[0].n_as_written:
        cases += f"; {places[0].n_messy:,} have messy input"
    notes = [f"On the {cases}. * marks a model that is significantly behind the leader."]
    if len({(place.n_messy, place.n_as_written) for place in places if place.difference is not None}) > 1:
        notes = ["Each on its own cases, and against the leader on those that both have. * marks a beaten model."]
    if not compared:
        notes = ["Each on its own cases: they can be compared only in pairs that share some."]
    if kept:
        notes.append("Kept: the messy pass rate on the cases that every model above chance got right as written.")
    return tabulate(
        f"Standings, the best {'on messy input' if messy else 'as written'} first" if compared else "Standings",
        places,
        {
            "model": lambda place: f"{number[place.model]} {place.model}",
            "as written": lambda place: percent(place.pass_rate_as_written),
            "messy": lambda place: percent(place.pass_rate_messy),
            "95% interval": lambda place: span(place.pass_rate_messy_ci if messy else place.pass_rate_as_written_ci),
            "against leader": _difference,
            "kept": lambda place: percent(kept.get(place.model)),
            "1,000 calls": _cost,
        },
        " ".join(notes),
    )


def _lead(runner_up: Place) -> str:
    assert runner_up.difference is not None and runner_up.difference_ci
    low, high = runner_up.difference_ci
    return estimate(-runner_up.difference, (-high, -low))


def _difference(place: Place) -> str:
    return starred(points(place.difference), not place.tied_for_first) if place.difference_ci else MISSING


def _cost(place: Place) -> str:
    return MISSING if place.cost_per_1000_calls is None else dollars(place.cost_per_1000_calls)
