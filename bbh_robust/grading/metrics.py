"""The built-in metrics, and users' own."""

import inspect
from collections.abc import Sequence

from bbh_robust.core.errors import UsageError, unknown
from bbh_robust.core.plugins import find_plugin, plugin_names, takes_one_argument
from bbh_robust.grading.attempt import Metric, Scorer, one_by_one
from bbh_robust.grading.distances import check_distance_options, embedding_scorer, string_scorer
from bbh_robust.grading.exact import exact_match
from bbh_robust.grading.judge import AskJudge, judge_scorer
from bbh_robust.settings.fields import name_of
from bbh_robust.settings.options import GradingOptions

METRICS = {
    "exact": "The same answer, but for case, surrounding parentheses and trailing periods.",
    "string": "Also passes a misspelling, by edit distance. Never another option, number or truth value.",
    "embedding": "Also passes free text of nearly the same meaning. Never another option, number or truth value.",
    "judge": "Another model, named by --judge-model, compares the answer with the expected one.",
}
EXACT = Scorer("exact", (), one_by_one("exact", exact_match))


def build_scorers(options: GradingOptions, ask_judge: AskJudge | None, ready: Sequence[Scorer]) -> list[Scorer]:
    """The metrics that were asked for, in order, each once. Those in `ready` are used as they are."""
    if not options.metric:
        raise UsageError(f"no metric was named. Choose from: {', '.join(METRICS)}.")
    check_distance_options(options)
    at_hand = {scorer.name: scorer for scorer in ready}
    scorers = [
        at_hand.get(name_of(metric)) or _build(metric, options, ask_judge) for metric in dict.fromkeys(options.metric)
    ]
    names = [scorer.name for scorer in scorers]
    if twice := [name for name in names if names.count(name) > 1]:
        raise UsageError(f"two metrics are named '{twice[0]}'. Rename one of the functions.")
    return scorers


def _build(metric: str | Metric, options: GradingOptions, ask_judge: AskJudge | None) -> Scorer:
    match metric:
        case "exact":
            return EXACT
        case "string":
            return string_scorer(options)
        case "embedding":
            return embedding_scorer(options)
        case "judge":
            return judge_scorer(options, ask_judge)
        case str():
            function = find_plugin("metrics", metric)
            if function is None:
                raise unknown("metric", metric, [*METRICS, *plugin_names("metrics")])
            return _users_scorer(metric.rpartition(":")[2], function)
        case _:
            return _users_scorer(name_of(metric), metric)


def _users_scorer(name: str, function: Metric) -> Scorer:
    if name in METRICS:
        raise UsageError(f"'{name}' is the name of a built-in metric. Give your function another.")
    if not takes_one_argument(function) or inspect.iscoroutinefunction(function):
        raise UsageError(
            f"the metric '{name}' must be a plain function of one argument that returns True or False, "
            f"as in: def {name}(attempt): return attempt.answer == attempt.expected"
        )
    return Scorer(name, (), one_by_one(name, function))
