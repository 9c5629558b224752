"""Where cases come from."""

from bbh_robust.benchmarks.benchmark import Dataset
from bbh_robust.benchmarks.registry import DATASETS, download, load_dataset, task_names
from bbh_robust.benchmarks.user_files import FileOptions

__all__ = ["DATASETS", "Dataset", "FileOptions", "download", "load_dataset", "task_names"]
