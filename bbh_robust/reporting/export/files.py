"""The files that `--export` names. Each one's suffix says what goes into it."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from bbh_robust.core.errors import StorageError, UsageError
from bbh_robust.core.extras import importing_extra
from bbh_robust.core.files import draft_for, replacing, writing_to
from bbh_robust.reporting.export.charts import charts, key_to_charts
from bbh_robust.reporting.export.exhibit import Exhibit
from bbh_robust.reporting.export.latex import render_latex
from bbh_robust.reporting.export.tables import paper_tables

FileOrFiles = str | Path | Sequence[str | Path]

_TABLE, _FIGURES = ".tex", (".svg", ".pdf", ".png")


def checked_files(given: FileOrFiles | None) -> list[Path]:
    """Raises UsageError unless every file could be exported. Call it before any work is done. It changes nothing."""
    names = [given] if isinstance(given, str | os.PathLike) else given or ()
    paths = [Path(os.path.expanduser(name)) for name in names]  # noqa: PTH111  # Path's own method can raise.
    for path in paths:
        if path.suffix.lower() not in (_TABLE, *_FIGURES):
            raise UsageError(
                f"cannot tell what to export to '{path}'. "
                "End the name in .tex for a table, or in .svg, .pdf or .png for a figure."
            )
        _check_writable(path)
    if figures := [path for path in paths if path.suffix.lower() in _FIGURES]:
        with importing_extra("figures", f"the figure {figures[0]}"):
            import matplotlib.figure  # noqa: F401
    return list(dict.fromkeys(paths))


def write_exports(files: FileOrFiles, exhibit: Exhibit) -> None:
    for path in checked_files(files):
        with replacing(_target(path)) as file:
            file.write(_content(exhibit, path.suffix.lower()))


def _content(exhibit: Exhibit, suffix: str) -> bytes:
    if suffix == _TABLE:
        return render_latex(paper_tables(exhibit), exhibit.notes).encode()
    from bbh_robust.reporting.export.drawing import render_figure  # matplotlib may not be installed.

    return render_figure(charts(exhibit), [key_to_charts(exhibit), *exhibit.notes], suffix.removeprefix("."))


def _target(path: Path) -> Path:
    """A link, such as one into a paper's folder, is written through and not replaced."""
    return Path(os.path.realpath(path))


def _check_writable(path: Path) -> None:
    """Writes an empty file of the same name in a scratch folder, as close to the real place as there is a folder."""
    with writing_to(path):
        target = _target(path)
        if target.is_dir() or (target.exists() and not os.access(target, os.W_OK)):
            what = "a folder" if target.is_dir() else "read-only"
            raise StorageError(f"cannot write to {path}, which is {what}. Choose another name.")
        nearest = next(folder for folder in target.parents if folder.exists())
        with TemporaryDirectory(prefix=".", dir=nearest) as scratch:
            trial = Path(scratch, target.relative_to(nearest))
            trial.parent.mkdir(parents=True, exist_ok=True)
            draft_for(trial).touch()
