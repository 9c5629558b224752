"""A run that names no protection level takes that of the run that it is compared with, or that it repeats."""

from contextlib import suppress

from bbh_robust.core.errors import UsageError
from bbh_robust.core.progress import Progress
from bbh_robust.runs.folder import run_folder
from bbh_robust.runs.manifest import read_manifest
from bbh_robust.settings.options import Settings


def with_inherited_level(settings: Settings) -> Settings:
    """Otherwise a change of the default would break every stored baseline, and make users pay for a run again."""
    if settings.given(["protect"]):
        return settings
    for earlier in filter(None, (settings.baseline, settings.out)):
        with suppress(UsageError):  # An --out need not hold a run, and a bad baseline is reported where it is opened.
            level = read_manifest(run_folder(earlier)).info.spec.questions.protect
            if level != settings.protect:
                Progress(quiet=settings.quiet).say(f"Using --protect {level}, as the run in {earlier} did.")
            return settings.replace(protect=level)
    return settings
