"""Finds how separate runs differ, and what they can fairly be compared on."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from math import inf
from typing import Any, NamedTuple

from bbh_robust.analysis.outcomes import Sheet, sheets_by_model
from bbh_robust.core.provenance import RunInfo, Signature
from bbh_robust.core.records import ORIGINAL, REPEAT, TestType, Verdict

Run = tuple[RunInfo, Sequence[Verdict]]


class Effect(Enum):
    """What follows for a comparison when its runs differ in a setting."""

    NO_SHARED_CASE = auto()  # They cannot be compared.
    OTHER_GRADING = auto()  # They cannot be compared until one is graded again.
    ONLY_AS_WRITTEN = auto()  # Their perturbed questions differ, so those are left out.
    FEWER_DRAWS = auto()  # Only the draws that every run has are counted.
    NONE = auto()  # The difference is only pointed out. It may be what the comparison is about.


class Mismatch(NamedTuple):
    """A setting in which runs differ."""

    name: str
    values: tuple[Any, ...]  # The distinct values, in the order of the runs.
    effect: Effect
    model: str | None = None  # For a decoding setting, the model that it was sent to.


class RunDifferences(NamedTuple):
    mismatches: Sequence[Mismatch]
    partial: Sequence[str | None] = ()  # Each run's RunInfo.partial.
    left_out: frozenset[TestType] = frozenset()  # The test types that not every run has.

    def having(self, *effects: Effect) -> list[Mismatch]:
        return [mismatch for mismatch in self.mismatches if mismatch.effect in effects]

    @property
    def obstacle(self) -> Mismatch | None:
        """The first mismatch that rules a comparison out."""
        return next(iter(self.having(Effect.NO_SHARED_CASE, Effect.OTHER_GRADING)), None)


def mismatches(signatures: Sequence[Signature]) -> list[Mismatch]:
    found = []
    for setting in _settings(signatures):
        distinct = {str(value): value for value in setting.values}
        if len(distinct) > 1:
            found.append(setting._replace(values=tuple(distinct.values())))
    return found


def _settings(signatures: Sequence[Signature]) -> Iterator[Mismatch]:
    """Every setting that matters to a comparison, with each run's value, whether or not they differ."""
    yield Mismatch("data", tuple(f"{each.dataset} ({each.revision})" for each in signatures), Effect.NO_SHARED_CASE)
    yield Mismatch("extractor", tuple(each.extractor for each in signatures), Effect.OTHER_GRADING)
    yield Mismatch("metric", tuple(each.metrics[0] for each in signatures if each.metrics), Effect.OTHER_GRADING)
    for effect, names in (
        (Effect.ONLY_AS_WRITTEN, ("seed", "protect")),
        (Effect.FEWER_DRAWS, ("variants",)),
        (Effect.NONE, ("prompt", "samples", "expected", "exclude_defects", "version")),
    ):
        for name in names:
            yield Mismatch(name, tuple(getattr(each, name) for each in signatures), effect)
    for model in dict.fromkeys(model for each in signatures for model in each.decoding):
        sent = [each.decoding[model] for each in signatures if model in each.decoding]
        for name in sorted({name for each in sent for name in each}):
            yield Mismatch(name, tuple(each.get(name, "unset") for each in sent), Effect.NONE, model)


def common_ground(runs: Sequence[Run]) -> tuple[list[dict[str, Sheet]], RunDifferences]:
    """Each run's sheets by model, cut down to the variants that all runs asked alike, and how the runs differ.

    The sheets must not be compared if the differences hold an obstacle.
    """
    test_types = [{TestType(*each) for each in {(v.perturbation, v.rate) for v in verdicts}} for _, verdicts in runs]
    shared = set.intersection(*test_types)
    differences = RunDifferences(
        mismatches([info.signature for info, _ in runs]),
        partial=[info.partial for info, _ in runs],
        left_out=frozenset(set.union(*test_types) - shared),
    )
    if differences.having(Effect.ONLY_AS_WRITTEN):
        shared = {test_type for test_type in shared if test_type.perturbation in (ORIGINAL, REPEAT)}
    draws = min((min(mismatch.values) for mismatch in differences.having(Effect.FEWER_DRAWS)), default=inf)
    sheets = [
        sheets_by_model(v for v in verdicts if (v.perturbation, v.rate) in shared and v.number < draws)
        for _, verdicts in runs
    ]
    return sheets, differences
