"""New cases for BBH's algorithmic tasks, generated from a seed."""

from bbh_robust.benchmarks.fresh.generation import DEFAULT_DIFFICULTY, DIFFICULTIES, FRESH_TASKS, generate

__all__ = ["DEFAULT_DIFFICULTY", "DIFFICULTIES", "FRESH_TASKS", "generate"]
