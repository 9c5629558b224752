"""Reads a reply as a careful person would: its last marked answer, or else its conclusion."""

import re

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.closed_kinds import ChoiceReader, NumberReader, OptionReader
from bbh_robust.grading.extraction.markers import find_statements
from bbh_robust.grading.extraction.markup import content_lines, plain, sentences, unquoted
from bbh_robust.grading.extraction.open_kinds import BracketsReader, TextReader, WordsReader
from bbh_robust.grading.extraction.reading import Reader, Reading, Statement
from bbh_robust.grading.extraction.visible import may_hide_text, without_run_on, without_thinking
from bbh_robust.tasks import AnswerKind, Task, find_options

_USUAL_ENDING = re.compile(
    r"(?:(?:\A|\n)Answer:|So the answer is|\A) ?(?:\(([A-Z])\)|(-?\d{1,30})|([A-Za-z]+))\.?\s*\Z"
)
_CLOSED_KINDS = (AnswerKind.OPTION, AnswerKind.CHOICE, AnswerKind.NUMBER)


def read_carefully(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    if not truncated and (usual := _usual_ending(reply, task, question)):
        return Reading(usual)
    return read_in_full(reply, task, question, truncated)


def _usual_ending(reply: str, task: Task, question: str) -> str | None:
    """A short cut for the ending that the prompts ask for. It agrees with `read_in_full`, which a test checks."""
    ending = _USUAL_ENDING.search(reply, max(0, reply.rfind("nswer") - 8))
    if ending is None or may_hide_text(reply):
        return None
    letter, number, word = ending.groups()
    if task.kind is AnswerKind.OPTION:
        return f"({letter})" if letter and ord(letter) - ord("A") < len(find_options(question)) else None
    if task.kind is AnswerKind.CHOICE:
        return word if word in task.choices else None
    return number if task.kind is AnswerKind.NUMBER else None


def read_in_full(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    reader = _reader(task, question)
    whole = without_thinking(reply.replace("\r\n", "\n"))
    text = without_run_on(whole, question, lambda head: _cut_off_answer(head, reader) is not None)
    if truncated and text == whole:  # Otherwise it was only a run-on that the limit cut.
        return Reading(_cut_off_answer(_finished_part(text, task), reader) or None)
    text = re.sub(r"\A\s*A: (?=\S)", "", text)  # The cue of the three-shot prompts.
    statements = list(find_statements(text))
    answer = _marked_answer(text, statements, reader)
    lines = _without_pleasantries(content_lines(text))
    if answer is None and lines:
        answer = reader.unmarked(lines)
    if answer is None and lines and task.kind in _CLOSED_KINDS:
        offered = plain(statements[0].lines[0] if statements else lines[-1])
        return Reading(None, unquoted(sentences(offered)[0]) or None)
    return Reading(answer or None)


def _reader(task: Task, question: str) -> Reader:
    match task.kind:
        case AnswerKind.OPTION:
            return OptionReader(question)
        case AnswerKind.CHOICE:
            return ChoiceReader(question, task.choices)
        case AnswerKind.NUMBER:
            return NumberReader(question)
        case AnswerKind.WORDS:
            return WordsReader(question)
        case AnswerKind.BRACKETS:
            return BracketsReader()
        case AnswerKind.TEXT:
            return TextReader(question)


def _marked_answer(text: str, statements: list[Statement], reader: Reader) -> str | None:
    """The last firm statement stands, unless the reply goes on to correct it."""
    for statement in sorted(statements, key=lambda statement: statement.tentative):
        answer = reader.stated(statement)
        if answer is None:
            continue
        rest = text[statement.end :]
        turn = re.search(r"[.!?]\s|\n|\.\.\.| [–—] ", rest)
        correction = turn and (turn if statement.tentative else phrases.CORRECTION.search(rest, turn.start()))
        if correction and not isinstance(reader, TextReader):  # Any line at all would pass for corrected free text.
            lines = _without_pleasantries(content_lines(rest[correction.end() :]))
            return (reader.unmarked(lines) if lines else None) or answer
        return answer
    return None


def _cut_off_answer(text: str, reader: Reader) -> str | None:
    """The answer of a reply that did not reach its end: only one that was given firmly, and not doubted since."""
    for statement in find_statements(text):
        if not statement.tentative and (answer := reader.stated(statement)) is not None:
            return None if phrases.RECHECK.search(text, statement.end) else answer
    lines = content_lines(text)
    return reader.opening(lines) if lines and not phrases.RECHECK.search(text) else None


def _finished_part(text: str, task: Task) -> str:
    """Without an answer that the cut may have shortened, as 123 to 12, or a list to its first words."""
    if task.kind is AnswerKind.CHOICE or (task.kind is AnswerKind.OPTION and text.endswith(")")):
        return text
    if task.kind in _CLOSED_KINDS:
        return (
            text if re.search(r"(?:\D\.|\n|[*}>])\Z", text[-2:]) else text[: max(text.rfind(" "), text.rfind("\n"), 0)]
        )
    end = max(text.rfind("\n"), text.rfind(". "), text.rfind("}") if "\\boxed" in text else 0, 0)
    if task.kind is AnswerKind.WORDS and " " not in _last_line(text[:end]):  # A word to a line: the list may go on.
        end = max(text.rfind("\n\n"), 0)
    return text if text.endswith(".") else text[: end + 1 if end else 0]


def _last_line(text: str) -> str:
    return re.sub(r"^\d+[.)] ", "", plain(text[-200:].rpartition("\n")[2]))


def _without_pleasantries(lines: list[str]) -> list[str]:
    while len(lines) > 1 and phrases.PLEASANTRY.match(plain(lines[-1]).lstrip("(")):
        lines = lines[:-1]
    return lines
