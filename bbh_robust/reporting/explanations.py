"""Puts into words and tables what `explain` found."""

from collections.abc import Sequence

from bbh_robust.analysis import blame
from bbh_robust.analysis.stats import rate_interval
from bbh_robust.core.provenance import Blame, Explanation, Finding
from bbh_robust.core.records import TestType
from bbh_robust.reporting.table import Marked, Table, tabulate
from bbh_robust.reporting.takeaway import share_span, suspects
from bbh_robust.reporting.wording import clipped, counted, listed, number

_MOST_BLAMED = 10
_LONGEST_QUOTE = 60
_CONTEXT = 1_000  # Characters kept at each end of a long text.

DEFINITIONS = (
    "A flip is a case that was right as written and wrong once it was edited. Edits are to blame if they flip it by "
    "themselves, and each of them is needed. A flip that does not come back when asked again is the model's noise."
)
_KEY = (
    "The share is of the flipped cases that had such an edit. By chance is the count if all edits were alike. "
    'Content words are all but the small ones, such as "the". A hint may be luck, since so many words were looked at.'
)


def explained(explanation: Explanation) -> list[Finding]:
    """Those that bear out the first suspect come first, and then those with the fewest edits."""
    first = suspects(explanation)[:1]
    findings = [finding for finding in explanation.findings if finding.outcome == "explained"]
    return sorted(findings, key=lambda f: (not any(s.is_blamed_in(f) for s in first), not f.narrowed, len(f.blamed)))


def explanation_sentence(explanation: Explanation) -> str:
    ended = blame.outcomes(explanation.findings)
    counts = {
        "came down to one edit": ended.one_edit,
        "came down to several edits": ended.several_edits,
        "could not be narrowed down": ended.not_narrowed,
        "did not repeat": ended.noise,
        "could not be finished": ended.unfinished,
    }
    parts = listed([f"{count:,} {outcome}" for outcome, count in counts.items() if count], len(counts))
    calls = counted(sum(finding.calls for finding in explanation.findings), "call")
    looked = f"{len(explanation.findings):,} of {counted(explanation.flips, 'flip')}"
    return f"It took {calls} to look into {looked}. Of those, {parts}."


def finding_sentence(finding: Finding) -> str:
    change = answer_change(finding.answer_before, finding.answer_after)
    if not finding.narrowed:
        return f"All {counted(finding.edit_count, 'edit')} together, and none singled out: {change}"
    return f"{edit_list(finding.original, finding.blamed)}: {change}"


def edit_list(original: str, edits: Sequence[tuple[int, int, str, str]]) -> str:
    """Each edit as in "starting" -> "startign", in a list."""
    return listed([_edit(original[start:end], new) for start, end, new, _ in edits], 6)


def answer_change(before: str | None, after: str | None) -> str:
    return " became ".join(clipped(answer or "no answer", _LONGEST_QUOTE) for answer in (before, after))


def finding_source(finding: Finding) -> str:
    test_type = TestType(finding.perturbation, finding.rate).label(sweep=True)
    edits = f"; {len(finding.blamed)} of {counted(finding.edit_count, 'edit')} to blame" if finding.narrowed else ""
    if finding.narrowed and finding.edit_count == 1:
        edits = "; its only edit"
    return f"{finding.model}, {finding.task} {finding.index}, {test_type}{edits}"


def blame_tables(explanation: Explanation) -> list[Table]:
    """What is blamed no more often than chance would have it is left out, however often that is."""
    weighed = tabulate(
        "To blame more often than by chance",
        suspects(explanation)[:_MOST_BLAMED],
        {
            "what was edited": lambda each: each.name,
            "cases to blame": lambda each: f"{each.evidence.cases_blamed:,} of {each.evidence.cases:,}",
            "95% interval of share": lambda each: share_span(each.evidence.interval),
            "by chance": lambda each: number(each.evidence.by_chance),
            "evidence": lambda each: Marked("clear") if each.evidence.significant else "a hint",
        },
        _KEY,
    )
    words = _bare_counts("word", explanation, explanation.words, blame.word)
    return weighed + words + _bare_counts("kind of edit", explanation, explanation.kinds, blame.kind)


def _bare_counts(
    heading: str, explanation: Explanation, blames: Sequence[Blame], subject: blame.Subject
) -> list[Table]:
    """For an explanation of release 0.1.0, which has no evidence to go by."""
    return tabulate(
        f"Edits to blame, by {heading}",
        blame.recounted(explanation, [each for each in blames if each.evidence is None], subject)[:_MOST_BLAMED],
        {
            heading: lambda each: clipped(each.subject, _LONGEST_QUOTE),
            "edits to blame": lambda each: f"{each.blamed:,} of {each.edited:,}",
            "95% interval of share": lambda each: share_span(rate_interval(each.blamed, each.edited)),
        },
    )


def _edit(old: str, new: str) -> str:
    return f"{_quoted(old)} -> {_quoted(new)}" if old or new.isspace() else f"added {_quoted(' '.join(new.split()))}"


def _quoted(text: str) -> str:
    return f'"{clipped(text, _LONGEST_QUOTE)}"'


def context(text: str) -> str:
    """The text between two edits, or of one. If it is long, its middle is left out."""
    return text if len(text) <= 2 * _CONTEXT else f"{text[:_CONTEXT]} [...] {text[-_CONTEXT:]}"
