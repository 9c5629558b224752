"""The words for a run that stopped when its question was settled."""

from collections.abc import Sequence

from bbh_robust.analysis.contest import Contest
from bbh_robust.analysis.decision import Decision
from bbh_robust.analysis.gate import Check
from bbh_robust.analysis.standings import Place, on_messy_input
from bbh_robust.reporting.wording import counted, listed, percent, points, rate_name, span
from bbh_robust.runs.info import RunInfo

ONE_SIDED = "Each check holds with 95% confidence. The tables' intervals are two-sided, and may reach past a limit."


def stopping_notices(info: RunInfo) -> list[str]:
    if not info.spec.gate.until_decided:
        return []
    notices = [
        "With --until-decided, each test type and arm was asked only while it was needed. "
        "Intervals and significance marks allow for stopping early, and so are wider than usual."
    ]
    if info.spec.gate.has_limits and len(info.spec.arms) > 1:
        notices[0] += " The standings lean to the test types that were asked longest, and are only a rough guide."
    if info.evenly_asked is not None:
        notices.append(
            "Tasks with a gate of their own were asked further than the rest. The gate allows for that, but the other "
            "figures over all tasks lean to those tasks, and their intervals do not hold for the whole dataset."
        )
    return notices


def why_undecided(info: RunInfo) -> str:
    if info.out_of_money:
        return "the money ran out"
    return "the run was stopped" if info.partial else "the cases ran out"


def contest_sentence(found: Contest, places: Sequence[Place], info: RunInfo) -> str:
    if found.unsettled:
        rivals = listed(found.unsettled)
        return f"Undecided: {why_undecided(info)} before {found.leader} could be told from {rivals}, or shown equal."
    if info.partial:
        return f"Undecided: {why_undecided(info)} with {found.leader} in the lead."
    how = "on messy input" if on_messy_input(places) else "as written"
    caveat = ", though at chance" if places[0].at_chance else ""
    if found.equal:
        tied, margin = listed((found.leader, *found.equal)), points(found.margin)
        return f"Decided: {tied} are tied for the best {how}, within the margin of {margin} points{caveat}."
    return f"Decided: {found.leader} is the best {how}{caveat}."


def check_detail(check: Check, agreement: bool) -> str:
    """For a check that has a figure. `agreement` says that a drop is the share of answers that changed."""
    is_rate = check.kind == "min_pass_rate"
    shown = percent if is_rate or (agreement and check.kind == "max_drop") else points
    if check.kind == "max_drop":
        figure = (
            f"a change in {shown(check.value)} of answers" if agreement else f"a drop of {shown(check.value)} points"
        )
    else:
        figure = (
            f"{rate_name(check.test_type, agreement)} of {shown(check.value)}"
            if is_rate
            else f"a fall of {shown(check.value)} points from the baseline"
        )
    figure += f" on {counted(check.cases, 'case')}"
    if check.undecided:
        return f"undecided: {figure}, {_doubt(check)}"
    if check.bound is None:
        return f"{figure} is significant (95% interval {span(check.interval)})"
    side = "at least" if check.passed == is_rate else "at most"
    if is_rate:
        relation = "meets the minimum" if check.passed else "is below the minimum"
    else:
        relation = "is within the limit" if check.passed else "is over the limit"
    return f"{figure} {relation} of {shown(check.limit)}: with 95% confidence it is {side} {shown(check.bound)}"


def decision_fields(decision: Decision | None) -> dict[str, object] | None:
    """As report.json has them."""
    if decision is None:
        return None
    return {"decided": decision.decided, "question": "gate" if decision.gate else "best_arm", "arms": decision.contest}


def _doubt(check: Check) -> str:
    if row := check.as_written:
        return f"but its {percent(row.pass_rate)} as written may be no better than guessing ({percent(row.chance)})"
    interval = f"with a 95% interval of {span(check.interval)}"
    return f"{interval}; about {check.cases_needed:,} cases would settle it" if check.cases_needed else interval
