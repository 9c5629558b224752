"""Reads a reply as a careful person would: its last marked answer, or else its conclusion."""

import re
from collections.abc import Iterable, Iterator

from bbh_robust.core.tasks import AnswerKind, Task
from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.closed_kinds import ChoiceReader, NumberReader, OptionReader
from bbh_robust.grading.extraction.cut_off import answer_before_the_cut, finished_part
from bbh_robust.grading.extraction.markers import find_statements
from bbh_robust.grading.extraction.markup import content_lines, plain, sentences, unquoted
from bbh_robust.grading.extraction.open_kinds import BracketsReader, TextReader, WordsReader
from bbh_robust.grading.extraction.reading import UNDECIDED, Reader, Reading, Statement
from bbh_robust.grading.extraction.visible import may_hide_text, without_echo, without_run_on, without_thinking
from perturbations.options import find_options

_USUAL_ENDING = re.compile(
    r"(?:(?:\A|\n)Answer:|(?<=\. )So the answer is|\A) ?(?:\(([A-Z])\)|(-?\d{1,30})|([A-Za-z]+))\.?\s*\Z"
)
_ANSWER_LINE = re.compile(r"^[*# ]{0,6}(?:Final )?[Aa]nswer\*{0,2}:\*{0,2}", re.MULTILINE)


def read_carefully(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    if not truncated and (usual := _usual_ending(reply, task, question)):
        return Reading(usual)
    return read_in_full(reply, task, question, truncated)


def _usual_ending(reply: str, task: Task, question: str) -> str | None:
    """A short cut for the ending that the prompts ask for. It agrees with `read_in_full`, which a test checks."""
    ending = _USUAL_ENDING.search(reply, max(0, reply.rfind("nswer") - 8))
    if ending is None or may_hide_text(reply, question):
        return None
    letter, number, word = ending.groups()
    if task.kind is AnswerKind.OPTION:
        return f"({letter})" if letter and ord(letter) - ord("A") < len(find_options(question)) else None
    if task.kind is AnswerKind.CHOICE:
        return word if word in task.choices else None
    return number if task.kind is AnswerKind.NUMBER else None


def read_in_full(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    whole = without_thinking(reply.replace("\r\n", "\n"))
    if task.kind is AnswerKind.REPLY:  # All of it counts, unless it marks a part of itself as the answer.
        return Reading(_ANSWER_LINE.split(whole)[-1].strip() or None)
    reader = _reader(task, question)
    text = without_run_on(whole, question, lambda head: _has_answered(head, reader))
    was_cut = truncated and text == whole  # Otherwise it was only a run-on that the limit cut.
    text = without_echo(text, question)
    if was_cut:
        return Reading(answer_before_the_cut(finished_part(text, task), reader) or None)
    if marked := _marked_answer(text, reader):
        return marked
    if not (lines := _closing_lines(text)):
        return Reading(None)
    answer = reader.unmarked(lines)
    return Reading(None, _offered(lines[-1])) if answer is None else Reading(answer or None)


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
        case AnswerKind.TEXT | AnswerKind.REPLY:
            return TextReader(question)


def _marked_answer(text: str, reader: Reader) -> Reading | None:
    """The last firm statement stands, even if what it offers is no answer of the task's kind."""
    for statement in _firmest_first(find_statements(text)):
        answer = UNDECIDED if statement.alternative else reader.stated(statement)
        if answer is not None:
            return Reading(_after_second_thoughts(answer, text[statement.end :], statement, reader) or None)
        begins_working = re.match(r"\s*1[.)] ", statement.lines[0])
        if not begins_working and (offered := _offered(statement.lines[0])):
            return Reading(None, offered)
    return None


def _firmest_first(statements: Iterable[Statement]) -> Iterator[Statement]:
    tentative = []
    for statement in statements:
        if statement.tentative:
            tentative.append(statement)
        else:
            yield statement
    yield from tentative


def _after_second_thoughts(answer: str, rest: str, statement: Statement, reader: Reader) -> str:
    """The answer, unless the rest of the reply takes it back: "Wait, no, it's (C)"."""
    turn = re.search(r"[.!?]\s|\n", rest) if statement.tentative else phrases.CORRECTION.search(rest)
    if turn is None:
        return answer
    lines = _closing_lines(rest[turn.end() :])
    corrected = reader.corrected(lines) if lines else None
    return corrected or (UNDECIDED if phrases.RETRACTION.search(rest[:100], turn.start()) else answer)


def _offered(line: str) -> str | None:
    """The line's first sentence, if it is short enough to be meant as an answer and is not a remark."""
    words = unquoted(sentences(plain(line))[0])
    is_short = words.count(" ") < 6 and not words.endswith(":")
    return words if words and is_short and not phrases.REMARK.match(words) else None


def _has_answered(text: str, reader: Reader) -> bool:
    lines = content_lines(text)
    if len(lines) == 1 and not lines[0].rstrip().endswith(("!", ":")) and reader.unmarked(lines):
        return True
    return answer_before_the_cut(text, reader) is not None


def _closing_lines(text: str) -> list[str]:
    """The reply's lines, without any closing pleasantries."""
    lines = content_lines(text)
    while len(lines) > 1 and phrases.PLEASANTRY.match(plain(lines[-1]).lstrip("(")):
        lines = lines[:-1]
    return lines
