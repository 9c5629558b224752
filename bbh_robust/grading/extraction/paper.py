"""The BBH paper's rule: all that follows the last "the answer is ", or else the whole reply, less one period."""

import re

from bbh_robust.core.tasks import AnswerKind, Task
from bbh_robust.grading.extraction.reading import Reading

_FORMS = {
    AnswerKind.OPTION: re.compile(r"\([A-Z]\)"),
    AnswerKind.NUMBER: re.compile(r"-?\d+(?:[./]\d+)?"),
    AnswerKind.BRACKETS: re.compile(r"[][(){}<>](?: [][(){}<>])*"),
}
_ONE_LINE = re.compile(r".{1,5000}")


def read_as_the_paper(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    _, marker, answer = reply.rpartition("the answer is ")
    answer = answer.strip().removesuffix(".")
    if task.kind is AnswerKind.CHOICE:
        answer = next((choice for choice in task.choices if choice.casefold() == answer.casefold()), "")
    elif truncated and not marker and task.kind is not AnswerKind.OPTION:
        return Reading(None)
    return Reading(answer, "paper") if _FORMS.get(task.kind, _ONE_LINE).fullmatch(answer) else Reading(None)
