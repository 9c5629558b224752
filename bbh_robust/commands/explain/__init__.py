"""Finds the few edits that turned a right answer into a wrong one."""

from bbh_robust.commands.explain.explain import DEFAULT_BUDGET, DEFAULT_LIMIT, explain_run

__all__ = ["DEFAULT_BUDGET", "DEFAULT_LIMIT", "explain_run"]
