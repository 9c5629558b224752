"""Users' own questions, from files."""

from bbh_robust.benchmarks.user_files.options import FileOptions

__all__ = ["FileOptions"]
