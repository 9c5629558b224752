"""Finds how separate runs differ, and what they can fairly be compared on."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bbh_robust.analysis.outcomes import Sheet, sheets_by_model
from bbh_robust.core.records import ORIGINAL, REPEAT, TestType, Verdict
from bbh_robust.runs.info import RunInfo
from bbh_robust.settings.fields import Role
from bbh_robust.settings.spec import Fact, differences

Run = tuple[RunInfo, Sequence[Verdict]]


class Mismatch(NamedTuple):
    fact: Fact
    values: Sequence[Any]  # The distinct values, in the order of the runs.


class RunDifferences(NamedTuple):
    mismatches: Sequence[Mismatch]
    partial: Sequence[str | None] = ()  # Each run's RunInfo.partial.
    left_out: frozenset[TestType] = frozenset()  # The test types that not every run has.

    def having(self, *roles: Role) -> list[Mismatch]:
        return [mismatch for mismatch in self.mismatches if mismatch.fact.role in roles]

    @property
    def obstacle(self) -> Mismatch | None:
        """The first mismatch that rules a comparison out."""
        return next(iter(self.having(Role.CASES, Role.GRADING)), None)


def mismatches(infos: Sequence[RunInfo]) -> list[Mismatch]:
    """How the runs' specs differ, and then how the settings differ that were really sent to one model."""
    found = [Mismatch(*each) for each in differences([info.spec for info in infos]).items()]
    for model in dict.fromkeys(model for info in infos for model in info.decoding):
        sent = [info.decoding[model] for info in infos if model in info.decoding]
        for name in sorted({name for each in sent for name in each}):
            if len(values := list(dict.fromkeys(str(each.get(name, "unset")) for each in sent))) > 1:
                found.append(Mismatch(Fact(Role.CONTEXT, name, model), values))
    return found


def common_ground(runs: Sequence[Run]) -> tuple[list[dict[str, Sheet]], RunDifferences]:
    """Each run's sheets by model, cut down to the variants that all runs asked alike, and how the runs differ.

    The sheets must not be compared if the differences hold an obstacle.
    """
    infos = [info for info, _ in runs]
    test_types = [{TestType(*each) for each in {(v.perturbation, v.rate) for v in verdicts}} for _, verdicts in runs]
    shared = set.intersection(*test_types)
    found = RunDifferences(
        mismatches(infos), [info.partial for info in infos], frozenset(set.union(*test_types) - shared)
    )
    for fact, _ in found.having(Role.EDITS):
        shared = {test_type for test_type in shared if not _is_affected(test_type, fact)}
    draws = min(info.spec.questions.variants for info in infos)
    sheets = [
        sheets_by_model(v for v in verdicts if (v.perturbation, v.rate) in shared and v.number < draws)
        for _, verdicts in runs
    ]
    return sheets, found


def _is_affected(test_type: TestType, fact: Fact) -> bool:
    """A fact about one perturbation, such as its lexicon, changes only the test types that use it."""
    if fact.subject:
        return fact.subject in test_type.perturbation.split("+")
    return test_type.perturbation not in (ORIGINAL, REPEAT)
