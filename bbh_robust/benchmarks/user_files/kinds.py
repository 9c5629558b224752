"""Infers a task's kind of answer from its targets, or checks the kind that the user set."""

import re
from collections import Counter
from collections.abc import Sequence

from bbh_robust.benchmarks.user_files.option_targets import names_an_option
from bbh_robust.benchmarks.user_files.questions import Question
from bbh_robust.core.errors import UsageError
from bbh_robust.core.tasks import AnswerKind

_NUMBER = re.compile(r"[-+−]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)
_LEADING_ZERO = re.compile(r"[-+]?0[\d,]")  # 007 is a code, and 7 would not do for it.
_COMMA_NUMBER = re.compile(r"[-+]?\d+,\d+")
_BRACKETS = re.compile(r"[)\]}>\s]+")  # Closing ones, which is what the prompt asks for.
_LABEL = re.compile(r"[^\W\d_]+(?:[ _-][^\W\d_]+)?")
_OPPOSITES = (("yes", "no"), ("true", "false"), ("valid", "invalid"))

# A few labels that are each used often are taken for a closed set, and not for open answers that recur.
_MOST_LABELS = 6
_LEAST_USES = 5


def infer_kind(questions: Sequence[Question]) -> AnswerKind:
    targets = [question.target for question in questions]
    if all(fits(question, AnswerKind.OPTION) for question in questions):
        return AnswerKind.OPTION
    if all(_NUMBER.fullmatch(target) and not _LEADING_ZERO.match(target) for target in targets):
        return AnswerKind.NUMBER
    if all(map(_BRACKETS.fullmatch, targets)):
        return AnswerKind.BRACKETS
    uses = Counter(target.casefold() for target in targets)
    is_closed = 1 < len(uses) <= _MOST_LABELS and min(uses.values()) >= _LEAST_USES and all(map(_LABEL.fullmatch, uses))
    return AnswerKind.CHOICE if is_closed or _opposites(targets) else AnswerKind.TEXT


def fits(question: Question, kind: AnswerKind) -> bool:
    if kind is AnswerKind.OPTION:
        return question.has_choices or names_an_option(question)
    pattern = {AnswerKind.NUMBER: _NUMBER, AnswerKind.BRACKETS: _BRACKETS}.get(kind)
    return pattern is None or bool(pattern.fullmatch(question.target))


def check_kind(questions: Sequence[Question], kind: AnswerKind) -> None:
    for question in questions:
        if not fits(question, kind):
            raise UsageError(
                f"{question.place}: the answer {question.target[:40]!r} is not of the kind '{kind}'. "
                "Mend it, or choose another --answer-kind."
            )


def choices_of(questions: Sequence[Question]) -> tuple[str, ...]:
    """The distinct targets, each as it is first spelled, in an order that says nothing about any one case."""
    targets = [question.target for question in questions]
    spellings = {target.casefold(): str(target) for target in reversed(targets)}
    like_first = str.upper if targets[0].isupper() else str.title if targets[0].istitle() else str.lower
    return tuple(spellings.get(choice) or like_first(choice) for choice in _opposites(targets) or sorted(spellings))


def doubts(questions: Sequence[Question], kind: AnswerKind) -> list[str]:
    """What a reader of the report should know about how an inferred kind compares these answers."""
    with_comma = next((question for question in questions if _COMMA_NUMBER.fullmatch(question.target)), None)
    if with_comma and kind is not AnswerKind.OPTION:
        how = "as thousands" if kind is AnswerKind.NUMBER else "as text"
        return [f"{with_comma.place}: {with_comma.target!r} is read {how}. Write a decimal with a point."]
    with_choices = next((question for question in questions if question.has_choices), None)
    if with_choices and kind is not AnswerKind.OPTION:
        return [
            f"{with_choices.place} has options, but other cases of its task have none, so answers are compared as "
            "text. Give the cases with options a task of their own."
        ]
    return []


def _opposites(targets: Sequence[str]) -> tuple[str, ...]:
    return next((pair for pair in _OPPOSITES if all(target.casefold() in pair for target in targets)), ())
