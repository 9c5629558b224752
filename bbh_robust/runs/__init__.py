"""A run on disk. It stands alone, so it can be copied, compared and graded again elsewhere."""

from bbh_robust.core.files import claim_folder, replacing, writing_to
from bbh_robust.runs.folder import Run, read_run, write_cases
from bbh_robust.runs.manifest import Manifest, write_manifest

__all__ = ["Manifest", "Run", "claim_folder", "read_run", "replacing", "write_cases", "write_manifest", "writing_to"]
