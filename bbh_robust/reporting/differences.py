"""Says how runs differ, and what follows for comparing them."""

from collections.abc import Iterable, Sequence

from bbh_robust.analysis.common_ground import Effect, Mismatch, RunDifferences, mismatches
from bbh_robust.core.errors import UsageError
from bbh_robust.core.provenance import Signature
from bbh_robust.reporting.wording import listed


def require_comparable(signatures: Sequence[Signature]) -> None:
    """Refuse runs that did not ask the same cases, or did not grade them alike."""
    if obstacle := RunDifferences(mismatches(signatures)).obstacle:
        raise UsageError(mismatch_text(obstacle))


def difference_notes(differences: RunDifferences, labels: Iterable[str]) -> list[str]:
    """What a reader of the comparison should know. `labels` names the runs, in their order."""
    notes = [mismatch_text(mismatch) for mismatch in differences.having(Effect.NONE)]
    notes += [f"{label} is partial. {why}" for label, why in zip(labels, differences.partial, strict=True) if why]
    if left_out := sorted({test_type.label(sweep=True) for test_type in differences.left_out}):
        notes.append(f"Left out, since not every run has them: {listed(left_out, 8)}.")
    return notes + [mismatch_text(each) for each in differences.having(Effect.ONLY_AS_WRITTEN, Effect.FEWER_DRAWS)]


def mismatch_text(mismatch: Mismatch) -> str:
    """An error message if the mismatch rules a comparison out, and otherwise a note."""
    name, values = mismatch.name, " against ".join(map(str, mismatch.values))
    match mismatch.effect:
        case Effect.NO_SHARED_CASE:
            return (
                f"the runs differ in {name}: {values}. They share no case. Run them on the same data; "
                "for 'fresh', that takes the same --seed and --difficulty."
            )
        case Effect.OTHER_GRADING:
            return (
                f"the runs differ in grading: {name} {values}. "
                f"Grade one again to match, with: bbh-robust report RUN --{name} ..."
            )
        case Effect.ONLY_AS_WRITTEN:
            return (
                f"The runs differ in {name} ({values}), so their perturbed questions differ: "
                f"only the questions as written are compared. Use one --{name} to compare drops."
            )
        case Effect.FEWER_DRAWS:
            return f"The runs differ in {name} ({values}): only the first {min(mismatch.values)} of each case count."
        case Effect.NONE:
            subject = f"{name} for {mismatch.model}" if mismatch.model else name
            return f"The runs differ in {subject} ({values})."
