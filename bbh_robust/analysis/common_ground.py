"""Finds what separate runs can fairly be compared on, and names how they differ."""

from collections.abc import Sequence
from typing import NamedTuple

from bbh_robust.analysis.outcomes import Condition, Sheet, sheets_by_model
from bbh_robust.analysis.wording import listed
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import RunInfo, Signature
from bbh_robust.core.records import ORIGINAL, REPEAT, Verdict

Run = tuple[str, RunInfo, Sequence[Verdict]]  # With its label.


class CommonGround(NamedTuple):
    sheets: list[dict[str, Sheet]]  # For each run, by model.
    notes: list[str]


def require_comparable(signatures: Sequence[Signature]) -> None:
    """Refuse runs that did not ask the same cases, or did not grade them alike."""
    if data := _varying([f"{each.dataset} ({each.revision})" for each in signatures]):
        raise UsageError(
            f"the runs differ in data: {data}. They share no case. Run them on the same data; "
            "for 'fresh', that takes the same --seed and --difficulty."
        )
    require_same_grading(signatures)


def require_same_grading(signatures: Sequence[Signature]) -> None:
    settings = {
        "extractor": [each.extractor for each in signatures],
        "metric": [each.metrics[0] for each in signatures if each.metrics],
    }
    for name, values in settings.items():
        if difference := _varying(values):
            raise UsageError(
                f"the runs differ in grading: {name} {difference}. "
                f"Grade one again to match, with: bbh-robust report RUN --{name} ..."
            )


def common_ground(runs: Sequence[Run]) -> CommonGround:
    signatures = [info.signature for _, info, _ in runs]
    require_comparable(signatures)
    notes = other_differences(runs)
    conditions = [
        {Condition(*each) for each in {(v.perturbation, v.rate) for v in verdicts}} for _, _, verdicts in runs
    ]
    shared = set.intersection(*conditions)
    if left_out := sorted({condition.label(sweep=True) for condition in set.union(*conditions) - shared}):
        notes.append(f"Left out, since not every run has them: {listed(left_out, 8)}.")
    for name in ("seed", "protect"):
        if difference := _varying([getattr(each, name) for each in signatures]):
            shared = {condition for condition in shared if condition.perturbation in (ORIGINAL, REPEAT)}
            notes.append(
                f"The runs differ in {name} ({difference}), so their perturbed questions differ: "
                f"only the questions as written are compared. Use one --{name} to compare drops."
            )
    variants = min(each.variants for each in signatures)
    if difference := _varying([each.variants for each in signatures]):
        notes.append(f"The runs differ in variants ({difference}): only the first {variants} of each case count.")
    uneven = bool(difference)
    sheets = [
        sheets_by_model(
            v for v in verdicts if (v.perturbation, v.rate) in shared and not (uneven and v.number >= variants)
        )
        for _, _, verdicts in runs
    ]
    return CommonGround(sheets, notes)


def other_differences(runs: Sequence[Run]) -> list[str]:
    """Differences that do not stand in the way of a comparison, and may be its very subject."""
    signatures = [info.signature for _, info, _ in runs]
    notes = [
        f"The runs differ in {name} ({difference})."
        for name in ("prompt", "samples", "expected", "exclude_defects", "version")
        if (difference := _varying([getattr(each, name) for each in signatures]))
    ]
    for model in dict.fromkeys(model for each in signatures for model in each.decoding):
        settings = [each.decoding[model] for each in signatures if model in each.decoding]
        notes += [
            f"The runs differ in {name} for {model} ({difference})."
            for name in sorted({name for each in settings for name in each})
            if (difference := _varying([each.get(name, "unset") for each in settings]))
        ]
    return notes + [f"{label} is partial. {info.partial}" for label, info, _ in runs if info.partial]


def _varying(values: Sequence[object]) -> str | None:
    distinct = list(dict.fromkeys(map(str, values)))
    return " against ".join(distinct) if len(distinct) > 1 else None
