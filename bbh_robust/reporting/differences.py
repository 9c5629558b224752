"""Says how runs differ, and what follows for comparing them."""

from collections.abc import Iterable, Sequence

from bbh_robust.analysis.common_ground import Mismatch, RunDifferences, mismatches
from bbh_robust.core.errors import UsageError
from bbh_robust.reporting.wording import listed
from bbh_robust.runs.info import RunInfo
from bbh_robust.settings.fields import Role


def require_comparable(infos: Sequence[RunInfo]) -> None:
    """Refuse runs that did not ask the same cases, or did not grade them alike."""
    if obstacle := RunDifferences(mismatches(infos)).obstacle:
        raise UsageError(mismatch_text(obstacle))


def difference_notes(differences: RunDifferences, labels: Iterable[str]) -> list[str]:
    """What a reader of the comparison should know. `labels` names the runs, in their order."""
    notes = [mismatch_text(mismatch) for mismatch in differences.having(Role.CONTEXT)]
    notes += [f"{label} is partial. {why}" for label, why in zip(labels, differences.partial, strict=True) if why]
    if left_out := sorted({test_type.label(sweep=True) for test_type in differences.left_out}):
        notes.append(f"Left out, since not every run has them: {listed(left_out, 8)}.")
    return notes + [mismatch_text(each) for each in differences.having(Role.EDITS, Role.DRAWS)]


def mismatch_text(mismatch: Mismatch) -> str:
    """An error message if the mismatch rules a comparison out, and otherwise a note."""
    fact, values = mismatch.fact, " against ".join(map(_shown, mismatch.values))
    difference = f"runs differ in {fact} ({values})"
    match fact.role:
        case Role.CASES if fact.subject:
            return f"the {difference}, so they did not ask the same questions. Run them with the same --{fact.name}."
        case Role.CASES:
            return (
                f"the runs differ in data: {fact} {values}. They share no case. Run them on the same data; "
                "for 'fresh', that takes the same --seed and --difficulty."
            )
        case Role.GRADING:
            return (
                f"the runs differ in grading: {fact} {values}. "
                f"Grade one again to match, with: bbh-robust report RUN --{fact.name} ..."
            )
        case Role.EDITS if fact.subject:
            return f"The {difference}, so their questions under {fact.subject} differ, and are left out."
        case Role.EDITS:
            return (
                f"The {difference}, so their perturbed questions differ: "
                f"only the questions as written are compared. Use one --{fact.name} to compare drops."
            )
        case Role.DRAWS:
            return f"The {difference}: only the first {min(mismatch.values)} of each case count."
    return f"The {difference}."


def _shown(value: object) -> str:
    if value in (None, ()):
        return "none"
    return ", ".join(map(repr, value)) if isinstance(value, tuple) else str(value)
