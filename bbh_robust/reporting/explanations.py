"""Puts into words and tables what `explain` found."""

from collections import Counter
from collections.abc import Sequence

from bbh_robust.analysis.tally import share
from bbh_robust.core.provenance import Blame, Explanation, Finding
from bbh_robust.core.records import TestType
from bbh_robust.reporting.table import Table, tabulate
from bbh_robust.reporting.wording import clipped, counted, listed, number, percent

_MOST_BLAMED = 10
_LONGEST_QUOTE = 60
_CONTEXT = 1_000


def explained(explanation: Explanation) -> list[Finding]:
    return [finding for finding in explanation.findings if finding.outcome == "explained"]


def explanation_sentence(explanation: Explanation) -> str:
    if not explanation.flips:
        return "No case passed as written and failed when perturbed, so there is nothing to explain."
    outcomes = Counter(finding.outcome for finding in explanation.findings)
    parts = [f"{outcomes['explained']:,} traced to the edits that cause them"]
    if outcomes["noise"]:
        parts.append(f"{outcomes['noise']:,} did not repeat (the model's noise)")
    if outcomes["unfinished"]:
        parts.append(f"{outcomes['unfinished']:,} unfinished")
    calls = counted(sum(finding.calls for finding in explanation.findings), "call")
    looked = f"Looked into {len(explanation.findings):,} of {counted(explanation.flips, 'flip')}, in {calls}"
    return f"{looked}: {listed(parts)}."


def finding_sentence(finding: Finding) -> str:
    edits = edit_list(finding.original, finding.blamed) or finding.perturbation
    return f"{edits}: {answer_change(finding.answer_before, finding.answer_after)}"


def edit_list(original: str, edits: Sequence[tuple[int, int, str, str]]) -> str:
    """Each edit as in "starting" -> "startign", in a list."""
    return listed([_edit(original[start:end], new) for start, end, new, _ in edits], 6)


def answer_change(before: str | None, after: str | None) -> str:
    return " became ".join(clipped(answer or "no answer", _LONGEST_QUOTE) for answer in (before, after))


def finding_source(finding: Finding) -> str:
    test_type = TestType(finding.perturbation, finding.rate).label(sweep=True)
    edits = f"; {len(finding.blamed)} of {counted(finding.edit_count, 'edit')}" if finding.edit_count else ""
    return f"{finding.model}, {finding.task} {finding.index}, {test_type}{edits}"


def blame_tables(explanation: Explanation) -> list[Table]:
    return _blame_table("word", explanation.words) + _blame_table("kind of edit", explanation.kinds)


def _blame_table(subject: str, blames: Sequence[Blame]) -> list[Table]:
    return tabulate(
        f"Most often to blame, by {subject}",
        [blame for blame in blames if blame.blamed][:_MOST_BLAMED],
        {
            subject: lambda blame: clipped(blame.subject, _LONGEST_QUOTE),
            "blamed": lambda blame: number(blame.blamed),
            "edited": lambda blame: number(blame.edited),
            "share": lambda blame: percent(share(blame.blamed, blame.edited)),
        },
    )


def _edit(old: str, new: str) -> str:
    return f"{_quoted(old)} -> {_quoted(new)}" if old or new.isspace() else f"added {_quoted(' '.join(new.split()))}"


def _quoted(text: str) -> str:
    return f'"{clipped(text, _LONGEST_QUOTE)}"'


def context(text: str) -> str:
    """The text between two edits, or of one. If it is long, its middle is left out."""
    return text if len(text) <= 2 * _CONTEXT else f"{text[:_CONTEXT]} [...] {text[-_CONTEXT:]}"
