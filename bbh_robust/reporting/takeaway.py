"""What to fix, as far as `explain` could tell."""

from collections.abc import Sequence
from typing import NamedTuple

from bbh_robust.analysis import blame
from bbh_robust.analysis.stats import ALPHA, Interval
from bbh_robust.core.provenance import Blame, Evidence, Explanation, Finding
from bbh_robust.reporting.wording import clipped, counted, listed, number

_MOST_NAMED = 3
_LONGEST_WORD = 40
_FEWEST_CASES = 2  # One case shows nothing about any other.


class Suspect(NamedTuple):
    """A word, a kind of edit or a class of word that was to blame more often than is likely by chance."""

    name: str  # Such as: the word "farmer"
    subject: str
    subject_of: blame.Subject
    evidence: Evidence

    def is_blamed_in(self, finding: Finding) -> bool:
        return finding.narrowed and any(
            self.subject_of(finding.original, edit) == self.subject for edit in finding.edits
        )


def suspects(explanation: Explanation) -> list[Suspect]:
    """The strongest evidence first. Only the significant ones allow for how many words were looked at."""
    families: list[tuple[Sequence[Blame], blame.Subject, str]] = [
        (explanation.words, blame.word, 'the word "{}"'),
        (explanation.kinds, blame.kind, 'the kind "{}"'),
        (explanation.word_classes, blame.word_class, "{}"),
    ]
    found = [
        Suspect(name.format(clipped(each.subject, _LONGEST_WORD)), each.subject, subject_of, each.evidence)
        for blames, subject_of, name in families
        for each in blames
        if each.evidence and each.evidence.cases_blamed >= _FEWEST_CASES and each.evidence.p_value < ALPHA
    ]
    return sorted(found, key=lambda each: each.evidence.p_value)


def takeaway(explanation: Explanation) -> tuple[str, ...]:
    """A claim, its evidence, and what to do."""
    ended, found = blame.outcomes(explanation.findings), suspects(explanation)
    if not explanation.flips:
        return ("No case passed as written and failed when perturbed, so there is nothing to explain.",)
    if not explanation.findings:
        return ("Every flip came from a changed prompt or a follow-up, so there are no edits to blame.",)
    if not ended.finished:
        return "No flip was followed to its end, so there is no finding yet.", "Run the same command to go on."
    if found and found[0].evidence.significant:
        return _a_weakness(explanation, found)
    if 2 * ended.noise > ended.finished:
        return (
            "No weakness was found: most of these flips are the model's own noise.",
            f"Asked again, {_share(ended.noise, ended)} did not repeat.",
            "To measure through the noise, lower --temperature, or run with --samples 5.",
        )
    if any(each.evidence is None for each in (*explanation.words, *explanation.kinds)):
        return (
            "This explanation is from an earlier release, which did not weigh its counts against chance.",
            "Run bbh-robust explain again to learn whether any word stands out.",
        )
    return (
        "No word or kind of edit clearly stands out.",
        *_how_little_it_takes(ended),
        *_to_find_more(explanation, found),
    )


def share_span(interval: Interval) -> str:
    return f"{interval[0]:.0%} to {interval[1]:.0%}"


def _a_weakness(explanation: Explanation, found: Sequence[Suspect]) -> tuple[str, ...]:
    first, evidence = found[0], found[0].evidence
    alike = [each for each in found if each.evidence.significant and each.subject_of is first.subject_of]
    edits = "edits of" if first.subject_of is blame.kind else "edits to"
    models = list(dict.fromkeys(each.model for each in explanation.findings if first.is_blamed_in(each)))
    what = listed([each.name for each in alike], _MOST_NAMED + 1)
    subject = "They were" if len(alike) == 1 else f"{edits.capitalize()} {first.name} were"
    return (
        f"Fix first: {edits} {what} break the answers of {listed(models, _MOST_NAMED)}.",
        f"{subject} to blame in {evidence.cases_blamed:,} of the {counted(evidence.cases, 'flipped case')} that had "
        f"such an edit (95% interval {share_span(evidence.interval)}). Chance alone would give about "
        f"{number(evidence.by_chance)}.",
        "Try a --preprocess that undoes such edits, or train on examples that have them. To test the fix, "
        "run it on explain.jsonl as a --dataset.",
    )


def _share(count: int, ended: blame.Outcomes) -> str:
    return f"{count:,} of {counted(ended.finished, 'flip')} (95% interval {share_span(ended.interval(count))})"


def _how_little_it_takes(ended: blame.Outcomes) -> list[str]:
    if ended.not_narrowed > ended.one_edit + ended.several_edits:
        return [
            f"In {_share(ended.not_narrowed, ended)}, no edit could be left out, so the amount of noise may matter."
        ]
    return [f"One edit alone was enough in {_share(ended.one_edit, ended)}."] if ended.one_edit else []


def _to_find_more(explanation: Explanation, found: Sequence[Suspect]) -> list[str]:
    hint = [f"There is a hint against {found[0].name}, but it may be luck."] if found else []
    more = "raise --limit" if len(explanation.findings) < explanation.flips else "run more cases first"
    return [*hint, f"So try a general defence, such as --preprocess spellcheck. To find a weaker pattern, {more}."]
