"""Grades a stored run again without the Python functions that graded it, by using what they decided then."""

from collections.abc import Callable, Iterable, Sequence

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import Exchange, Failure, Verdict
from bbh_robust.grading.attempt import Attempt, Fault, Outcome, Scorer
from bbh_robust.grading.judge import judge_settings
from bbh_robust.settings.fields import MissingFunction
from bbh_robust.settings.spec import Grading

Lines = Callable[[], Iterable[tuple[Exchange, Verdict]]]


def recorded_scorers(grading: Grading, stored: Grading, lines: Lines) -> list[Scorer]:
    """A stand-in for each metric, or judge, that `grading` needs and that was a function which is not at hand."""
    lost = [metric.__name__ for metric in grading.metric if isinstance(metric, MissingFunction)]
    scorers = [_replay(name, (), f"metric={name}", lines) for name in lost]
    if (judge := grading.judge) and isinstance(judge.function, MissingFunction):
        way_out = f"judge_model={judge.title}"
        asked_alike = "judge" in stored.metric and grading.judge_prompt == stored.judge_prompt
        scorers.append(_replay("judge", judge_settings(grading), way_out, lines if asked_alike else list))
    return scorers


def _replay(name: str, settings: tuple[str, ...], way_out: str, lines: Lines) -> Scorer:
    outcomes: dict[int, Outcome] = {}
    for exchange, verdict in lines():
        passed = verdict.metrics.get(name)
        fault = Fault(Failure.JUDGE_ERROR if name == "judge" else Failure.HARNESS_ERROR, verdict.note or "")
        attempt = exchange.variant.input, exchange.reply.text, verdict.parsed_answer
        outcomes[hash((*attempt, verdict.expected))] = fault if passed is None else passed
        if verdict.correct is not None and name == next(iter(verdict.metrics)):
            passed = outcomes[hash((*attempt, exchange.variant.target))] = verdict.correct
        # Of several accepted answers, only the verdict on all of them together was kept. It stands for each.
        for answer in (exchange.variant.target, *accepted) if (accepted := exchange.variant.case.accepted) else ():
            outcomes.setdefault(hash((*attempt, answer)), fault if passed is None else passed)

    def score(attempts: Sequence[Attempt]) -> list[Outcome]:
        try:
            return [outcomes[hash((each.question, each.reply, each.answer, each.expected))] for each in attempts]
        except KeyError:
            raise UsageError(
                f"the run was graded by a Python function, which has not seen these answers. Pass it again, as in "
                f"bbh_robust.report(folder, {way_out}), or name another --metric. The run's verdicts are unchanged."
            ) from None

    return Scorer(name, settings, score)
