"""The majority vote over a question's samples."""

from collections import Counter
from collections.abc import Iterable, Sequence

from bbh_robust.core.records import Verdict


def majority(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """One verdict per variant: that of the first sample to give the most common answer.

    Samples with no answer have no vote. A variant is excluded only if all its samples are.
    """
    by_variant: dict[tuple[object, ...], list[Verdict]] = {}
    for verdict in verdicts:
        key = verdict.model, verdict.task, verdict.index, verdict.perturbation, verdict.rate, verdict.number
        by_variant.setdefault(key, []).append(verdict)
    return [samples[0] if len(samples) == 1 else _elect(samples) for samples in by_variant.values()]


def winner(choices: Sequence[str | None]) -> int:
    """The position of the first of the most common choices. So a tie is settled without a look at the target."""
    votes = Counter(choice for choice in choices if choice is not None)
    return choices.index(votes.most_common(1)[0][0]) if votes else 0


def _elect(samples: list[Verdict]) -> Verdict:
    samples = sorted(samples, key=lambda verdict: verdict.sample)
    graded = [verdict for verdict in samples if verdict.passed is not None] or samples
    return graded[winner([verdict.choice for verdict in graded])]
