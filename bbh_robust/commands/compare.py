"""`compare`: sets separate runs side by side."""

from collections.abc import Sequence
from pathlib import Path

from bbh_robust import reporting
from bbh_robust.runs.folder import Run


def compare(runs: Sequence[Run], out: Path | None, reference: str | None) -> reporting.Comparison:
    names = [run.folder.resolve().name for run in runs]
    labels = names if len(set(names)) == len(names) else [str(run.folder) for run in runs]
    comparison = reporting.compare(
        [(label, run.info, run.voted()) for label, run in zip(labels, runs, strict=True)], reference
    )
    if out is not None:
        reporting.write_comparison(out, comparison)
    return comparison
