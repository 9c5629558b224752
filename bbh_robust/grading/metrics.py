"""The built-in metrics, and users' own."""

from bbh_robust.errors import UsageError, unknown
from bbh_robust.grading.attempt import Attempt, Metric, Scorer, one_by_one
from bbh_robust.grading.exact import exact_match
from bbh_robust.grading.options import GradingOptions

METRICS = {"exact": "The same answer, but for case, surrounding parentheses and trailing periods."}


def build_scorers(options, ask_judge):
    return [Scorer("exact", "exact", one_by_one("exact", exact_match))]
