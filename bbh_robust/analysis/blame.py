"""Weighs what `explain` found: is a word, or a kind of edit, to blame more often than luck would have it?

A word that is edited often is also blamed often. So each is held against its chance: how often it would be blamed if
the edits to blame in each case were picked at random from that case's edits. The search tries the edits in a random
order, so that is just what happens with a model to which all edits are alike.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from math import comb, fsum, prod
from typing import NamedTuple

from bbh_robust.analysis import stats
from bbh_robust.core.provenance import Blame, Evidence, Explanation, Finding
from perturbations import Edit
from perturbations.words import SMALL_WORDS

Subject = Callable[[str, Edit], str]  # What an edit of this text is an edit of, or "" if it is not counted.


class Traced(NamedTuple):
    finding: Finding
    edits: Sequence[Edit]  # All that the variant had, to blame or not.


class _Draw(NamedTuple):
    """One case in which a subject was edited."""

    blamed: bool
    chance: float


class Outcomes(NamedTuple):
    """How the inquiries ended."""

    one_edit: int
    several_edits: int
    not_narrowed: int
    noise: int
    unfinished: int

    @property
    def finished(self) -> int:
        return sum(self) - self.unfinished

    def interval(self, count: int) -> stats.Interval:
        return stats.rate_interval(count, self.finished)


def word(text: str, edit: Edit) -> str:
    """A linked edit, such as one move of a shuffle, is never tried alone, and so says nothing of its word."""
    return "" if edit.linked else text[edit.start : edit.end].strip().lower()


def kind(_: str, edit: Edit) -> str:
    return edit.kind


def word_class(text: str, edit: Edit) -> str:
    edited = word(text, edit)
    if not edited.isalpha():
        return ""
    return "small words" if edited in SMALL_WORDS else "content words"


def outcomes(findings: Iterable[Finding]) -> Outcomes:
    def outcome(finding: Finding) -> str:
        if finding.outcome != "explained":
            return finding.outcome
        if not finding.narrowed:
            return "not_narrowed"
        return "one_edit" if len(units(finding.edits)) == 1 else "several_edits"

    counts = Counter(map(outcome, findings))
    return Outcomes(*(counts[name] for name in Outcomes._fields))


def weigh(traced: Iterable[Traced]) -> list[tuple[Blame, ...]]:
    """The words, kinds of edit and classes of word that were ever to blame, each with the strongest evidence first."""
    narrowed = [each for each in traced if each.finding.narrowed]
    subjects: list[Subject] = [word, kind, word_class]
    families = [_draws(narrowed, subject) for subject in subjects]
    # As in stats.holm, what could never be significant does not count as a test.
    tests = sum(prod(draw.chance for draw in own) < stats.ALPHA for family in families for own in family.values())
    return [
        _blames(narrowed, subject, family, max(tests, 1)) for subject, family in zip(subjects, families, strict=True)
    ]


def recounted(explanation: Explanation, blames: Sequence[Blame], subject: Subject) -> list[Blame]:
    """Release 0.1.0 kept only counts, and took in the cases that were not narrowed. This takes those out again."""
    not_narrowed = (each for each in explanation.findings if not each.narrowed)
    surplus = Counter(subject(each.original, edit) for each in not_narrowed for edit in each.edits)
    found = [
        replace(each, blamed=each.blamed - surplus[each.subject], edited=each.edited - surplus[each.subject])
        for each in blames
        if each.blamed > surplus[each.subject]
    ]
    return sorted(found, key=lambda each: -stats.rate_interval(each.blamed, each.edited)[0])


def units(edits: Iterable[Edit]) -> list[list[Edit]]:
    """What the search can leave out: each edit by itself, and the linked edits only as a whole."""
    found: dict[int | None, list[Edit]] = defaultdict(list)
    for place, edit in enumerate(edits):
        found[None if edit.linked else place].append(edit)
    return list(found.values())


def _draws(traced: Iterable[Traced], subject: Subject) -> dict[str, list[_Draw]]:
    """A case counts once for a subject, even if it flipped under several test types, draws or arms."""
    draws: dict[str, dict[tuple[str, int], _Draw]] = defaultdict(dict)
    for finding, edits in traced:
        choices, picked = units(edits), len(units(finding.edits))
        blamed = {subject(finding.original, edit) for edit in finding.edits}
        edited = Counter(
            name for unit in choices for name in {subject(finding.original, edit) for edit in unit} if name
        )
        for name, times in edited.items():
            chance = 1 - comb(len(choices) - times, picked) / comb(len(choices), picked)
            draws[name].setdefault((finding.task, finding.index), _Draw(name in blamed, chance))
    return {name: list(by_case.values()) for name, by_case in draws.items()}


def _blames(traced: Sequence[Traced], subject: Subject, draws: dict[str, list[_Draw]], tests: int) -> tuple[Blame, ...]:
    blamed = Counter(subject(finding.original, edit) for finding, _ in traced for edit in finding.edits)
    edited = Counter(subject(finding.original, edit) for finding, edits in traced for edit in edits)
    evidence = {name: _evidence(draws[name], tests) for name in blamed if name}
    ranked = sorted(evidence, key=lambda name: (round(evidence[name].p_value, 12), -blamed[name], name))
    return tuple(Blame(name, blamed[name], edited[name], evidence[name]) for name in ranked)


def _evidence(draws: Sequence[_Draw], tests: int) -> Evidence:
    blamed, chances = sum(draw.blamed for draw in draws), [draw.chance for draw in draws]
    p_value = _at_least(blamed, chances)
    p_adjusted = min(p_value * tests, 1.0)
    interval = stats.rate_interval(blamed, len(draws))
    return Evidence(len(draws), blamed, interval, fsum(chances), p_value, p_adjusted, p_adjusted < stats.ALPHA)


def _at_least(count: int, chances: Iterable[float]) -> float:
    """The exact probability that `count` or more of some independent events happen."""
    exactly = [1.0]
    for chance in chances:
        exactly = [
            same * (1 - chance) + fewer * chance for same, fewer in zip([*exactly, 0.0], [0.0, *exactly], strict=True)
        ]
    return min(fsum(exactly[count:]), 1.0)
