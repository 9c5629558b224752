"""Reads replies that have not reached their end. Their last line is no conclusion, so nothing is inferred from it."""

import re

from bbh_robust.core.tasks import AnswerKind, Task
from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markers import find_statements
from bbh_robust.grading.extraction.markup import content_lines, plain
from bbh_robust.grading.extraction.reading import Reader


def answer_before_the_cut(text: str, reader: Reader) -> str | None:
    """An answer that was given firmly, and has not been doubted since."""
    for statement in find_statements(text):
        if not statement.tentative and (answer := reader.stated(statement)) is not None:
            return None if statement.alternative or phrases.RECHECK.search(text, statement.end) else answer
    lines = content_lines(text)
    return reader.opening(lines) if lines and not phrases.RECHECK.search(text) else None


def finished_part(text: str, task: Task) -> str:
    """Drop a final answer that the cut may have shortened, such as 123 to 12, or a list to its first words."""
    if task.kind is AnswerKind.CHOICE or (task.kind is AnswerKind.OPTION and text.endswith(")")):
        return text
    if task.kind in (AnswerKind.OPTION, AnswerKind.NUMBER):
        is_closed = re.search(r"(?:\D\.|[\n*}>])\Z", text[-2:])
        return text if is_closed else text[: max(text.rfind(" "), text.rfind("\n"), 0)]
    if text.endswith("."):
        return text
    end = max(text.rfind("\n"), text.rfind(". "), text.rfind("}") if "\\boxed" in text else -1)
    last_line = plain(text[:end][-200:].rpartition("\n")[2])
    if task.kind is AnswerKind.WORDS and re.fullmatch(r"(?:\d+[.)] )?\S*", last_line):  # The list may go on.
        end = text.rfind("\n\n")
    return text[: end + 1]
