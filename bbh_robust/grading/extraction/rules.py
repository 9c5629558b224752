"""The rules that read a reply, the most explicit first. The first one that finds an answer, or a hedge, decides."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

from bbh_robust.core.tasks import AnswerKind, Task
from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.closed import ChoiceReader, NumberReader, OptionReader
from bbh_robust.grading.extraction.markers import Statement, find_statements
from bbh_robust.grading.extraction.markup import content_lines, is_list_item, plain, sentences, unquoted
from bbh_robust.grading.extraction.open_kinds import BracketsReader, TextReader, WordsReader
from bbh_robust.grading.extraction.reading import UNDECIDED, Reader, Reading
from bbh_robust.grading.extraction.visible import finished_part, may_hide_text, own_turn, sole_thought, without_thinking
from perturbations.options import find_options

_USUAL_ENDING = re.compile(
    r"(?:((?:\A|\n)Answer:)|((?<=\. )So the answer is)|\A) ?(?:\(([A-Z])\)|(-?\d{1,30})|([A-Za-z]+))\.?\s*\Z"
)
_READERS: dict[AnswerKind, type[Reader]] = {
    AnswerKind.OPTION: OptionReader,
    AnswerKind.CHOICE: ChoiceReader,
    AnswerKind.NUMBER: NumberReader,
    AnswerKind.WORDS: WordsReader,
    AnswerKind.BRACKETS: BracketsReader,
    AnswerKind.TEXT: TextReader,
}
_ANSWER_LINE = re.compile(r"^[*# ]{0,6}(?:Final )?[Aa]nswer\*{0,2}:\*{0,2}", re.MULTILINE)


class Text:
    """The model's own words, from after any answer that it took back."""

    def __init__(self, text: str, reader: Reader) -> None:
        self.reader = reader
        self.statements = find_statements(text)
        if self.statements and (retraction := phrases.RETRACTION.match(text, self.statements[0].end)):
            text, self.statements = text[retraction.end() :], []
        self.whole = text
        self.offered: str | None = None  # What a marker introduced, if that was no answer of the task's kind.

    @cached_property
    def lines(self) -> list[str]:
        """Those that say something, without closing pleasantries."""
        lines = content_lines(self.whole) or [""]
        while len(lines) > 1 and phrases.PLEASANTRY.match(plain(lines[-1]).lstrip("(")):
            lines.pop()
        return lines

    def last_stated(self, marked: bool) -> str | None:
        """The last marked answer, or answer sentence, stands, even if what it offers is no answer of the right kind."""
        for statement in self.statements:
            if statement.is_marked != marked:
                if marked and statement.overrules and self.stated(statement) is not None:
                    return None
            elif (answer := self.stated(statement)) is not None:
                return answer
            elif not (statement.is_box and statement is not self.statements[-1]) and (offer := _offered(statement)):
                self.offered = offer
                return UNDECIDED
        return None

    def stated(self, statement: Statement) -> str | None:
        return self.reader.stated(statement.lines, statement.in_prose) if statement.lines else UNDECIDED

    def closing_sentences(self) -> list[str]:
        """Those of the last line, the last first."""
        return [each for each in sentences(plain(self.lines[-1]))[:-7:-1] if not phrases.PLEASANTRY.match(each)]


def _conclusion(text: Text) -> str | None:
    last = next(iter(text.closing_sentences()), "")
    return text.reader.concluded(last) if phrases.CONCLUSION.match(last) else None


def _last_mention(text: Text) -> str | None:
    """Where the closing sentences name different answers, the last stands only if its sentence insists on it."""
    reader, closing = text.reader, text.closing_sentences()
    if len(text.lines) > 1 and is_list_item(text.lines[-1]):  # The line that leads into a list may hold the answer.
        heading = plain(next((line for line in reversed(text.lines) if not is_list_item(line)), ""))
        closing += sentences(heading)[-1:] if heading.endswith(":") else []
        return next(filter(None, (reader.concluded(each, firmly=True) for each in closing)), None)
    named = {each: answer for each in closing if (answer := reader.concluded(each)) is not None}
    last = next(iter(named), "")
    is_firm = reader.concluded(last, firmly=True) and not re.search(r"\b(?:could|might|may)\b", last)
    return named.get(last) if is_firm or len(set(named.values())) < 2 else None


class Rule(NamedTuple):
    name: str
    read: Callable[[Text], str | None]
    is_guess: bool = False  # The reply does not say that this is its answer.


RULES = (  # docs/grading.md lists these, with examples.
    Rule("marked_answer", lambda text: text.last_stated(marked=True)),
    Rule("answer_sentence", lambda text: text.last_stated(marked=False)),
    Rule("bare_answer", lambda text: text.reader.alone(text.lines)),
    Rule("bold_answer", lambda text: text.reader.in_bold(text.lines[-1])),
    Rule("conclusion", _conclusion),
    Rule("opening", lambda text: text.reader.opening(text.lines)),
    Rule("singled_out", lambda text: text.reader.singled_out(text.lines), is_guess=True),
    Rule("last_mention", _last_mention, is_guess=True),
)
_STATED = RULES[:2]  # The reply says that this is its answer.
_STATED_OR_BARE = RULES[:3]
IN_THINKING = "in_thinking"  # In place of a rule's name, where the reply was all thinking and that ended in an answer.
GUESSES = frozenset({IN_THINKING, *(rule.name for rule in RULES if rule.is_guess)})


def read_carefully(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    return usual_ending(reply, task, question, truncated) or read_in_full(reply, task, question, truncated)


def usual_ending(reply: str, task: Task, question: str, truncated: bool) -> Reading | None:
    """A short cut for the endings that the prompts ask for. It agrees with `read_in_full`, which a test checks."""
    ending = _USUAL_ENDING.search(reply, max(0, reply.rfind("nswer") - 8))
    if ending is None or truncated or may_hide_text(reply):
        return None
    line, sentence, letter, number, word = ending.groups()
    rule = "marked_answer" if line else "answer_sentence" if sentence else "bare_answer"
    if sentence and ("nswer" in reply[: ending.start()] or "\\" in reply or "####" in reply):
        return None
    if task.kind is AnswerKind.OPTION and letter and ord(letter) - ord("A") < len(find_options(question)):
        return Reading(f"({letter})", rule)
    if task.kind is AnswerKind.CHOICE and word in task.choices:
        return Reading(word, rule)
    return Reading(number, rule) if task.kind is AnswerKind.NUMBER and number else None


def read_in_full(reply: str, task: Task, question: str, truncated: bool) -> Reading:
    reply = reply.replace("\r\n", "\n")
    visible = without_thinking(reply)
    if task.kind is AnswerKind.REPLY:  # All of it counts, unless it marks a part of itself as the answer.
        *before, answer = (part.strip() for part in _ANSWER_LINE.split(visible))
        return Reading(answer, "marked_answer" if before else "bare_answer") if answer else Reading(None)
    reader = _READERS[task.kind](question, task.choices)
    if not visible.strip():  # Some servers put the whole of a finished reply in `reasoning_content`.
        last_lines = "" if truncated else sole_thought(reply).rpartition("\n\n")[2]
        answer = _apply(_STATED_OR_BARE, Text(last_lines, reader)).answer
        return Reading(answer, answer and IN_THINKING)
    words, ran_on = own_turn(visible, question, lambda head: _has_answered(Text(head, reader)))
    if not ran_on and (truncated or ((not task.is_open or task.kind is AnswerKind.NUMBER) and _breaks_off(words))):
        return _before_the_cut(Text(finished_part(words, task), reader))
    return _apply(RULES, Text(words, reader))


def _apply(rules: tuple[Rule, ...], text: Text) -> Reading:
    for rule in rules:
        if (answer := rule.read(text)) is not None:
            return Reading(answer, rule.name) if answer else Reading(None, stated=text.offered)
    return Reading(None, stated=_offered(Statement(text.lines[-1:])))


def _before_the_cut(text: Text) -> Reading:
    """A reply that never ended has no conclusion. It counts only if it had answered outright, and not mused since."""
    if last := next((each for each in text.statements if text.stated(each) is not None), None):
        muses = phrases.MUSING.search(text.whole, last.end if last.is_marked else 0)
        return _apply(_STATED, text) if (last.is_marked or last.is_outright) and not muses else Reading(None)
    answer = None if phrases.MUSING.search(text.whole) else text.reader.opening(text.lines) or None
    return Reading(answer, answer and "opening")


def _breaks_off(text: str) -> bool:
    """Whether a model that was thinking aloud stops in mid-sentence. Logs of other tools do not say so themselves."""
    last = sentences(text[-300:].rpartition("\n")[2])[-1]
    is_unfinished = re.search(r"[a-z,] ?\Z", last) and not find_statements(last) and (" " in last or last[0].isupper())
    return bool(is_unfinished and phrases.THINKING_ALOUD.search(text) and not phrases.CONCLUSION.match(last))


def _has_answered(text: Text) -> bool:
    is_one_line = len(text.lines) == 1 and not text.lines[0].rstrip().endswith(("!", ":"))
    return _apply(_STATED_OR_BARE if is_one_line else _STATED, text).answer is not None


def _offered(statement: Statement) -> str | None:
    """The first sentence, if it is short enough to be meant as an answer and is neither a remark nor a first step."""
    words = unquoted(sentences(plain(statement.lines[0]))[0])
    is_short = words.count(" ") < 6 and not words.endswith(":") and not re.match(r"\s*1[.)] ", statement.lines[0])
    return words if words and is_short and not phrases.REMARK.match(words) else None
