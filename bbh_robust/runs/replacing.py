"""Where a new run goes when its folder holds an earlier one: a run is never replaced by less."""

from contextlib import suppress
from pathlib import Path

from bbh_robust.core.errors import UsageError
from bbh_robust.runs.folder import CASES, Run, read_run
from bbh_robust.runs.manifest import MANIFEST

# All that a new run replaces or removes. Any other file in the folder is the user's.
FILES = (
    *(MANIFEST, CASES, "baseline.json", "worst_case.jsonl", "explain.json", "explain.jsonl"),
    *("report.json", "report.csv", "report.md", "report.html", "junit.xml"),
)
_UNFINISHED = "unfinished-rerun"


def place_for(run: Run) -> Path:
    """The run's own folder, unless it is incomplete and that holds a run which got further."""
    graded = _graded(run)
    if run.info.partial or graded < len(run.transcript):
        with suppress(UsageError):  # The folder holds no run, or one that cannot be read.
            held = read_run(run.folder)
            if graded < _graded(held) or (run.info.partial and not held.info.partial):
                return run.folder / _UNFINISHED
    return run.folder


def drop_unfinished(folder: Path) -> None:
    """Removes a rerun that a later one has overtaken."""
    unfinished = folder / _UNFINISHED
    with suppress(OSError):
        for name in FILES:
            (unfinished / name).unlink(missing_ok=True)
        unfinished.rmdir()


def _graded(run: Run) -> int:
    return sum(not (verdict.failure and verdict.failure.excluded) for verdict in run.transcript.verdicts)
