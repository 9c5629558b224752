"""Reads answers that can be anything: a sequence of words or brackets, or free text."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markup import emphasised, plain, sentences, unquoted
from bbh_robust.grading.extraction.reading import UNDECIDED, Statement

_NUMBERING = re.compile(r"(?:^| )\(?\d{1,3}[.)] ")
_WORD = re.compile(r"[\w'&-]+")
_ASIDE = re.compile(r" \([^()]{4,}\)\.?$")
# An opening bracket that touches a word begins a remark.
_BRACKETS = re.compile(r"(?:[\"']?(?:[])}>]|[(\[{<](?![^\W\d]))[\"']?[ ,]*)+")
_NEXT_SENTENCE = re.compile(r"(?<=\w{3}\.) (?=(?:It|This|That|These|I hope|Hope|Let me|Note|Because|Explanation)\b)")
_REASON = re.compile(r",? (?:because|since)\b|, (?:as|which)\b| [–—] ")


class WordsReader:
    def __init__(self, question: str) -> None:
        self._vocabulary = set(_WORD.findall(question.lower()))

    def stated(self, statement: Statement) -> str | None:
        lines = [plain(line) for line in statement.lines]
        if phrases.PERSONAL_REFUSAL.search(lines[0]):
            return UNDECIDED
        if len(column := _column(lines)) > 1:
            return " ".join(column)
        sentence = sentences(_unnumbered(lines[0]))[0]
        reason = _REASON.search(sentence) if statement.in_prose else None
        is_reason = reason and reason[0].strip(", ") not in self._vocabulary
        return self._list_in(sentence[: reason.start()] if reason and is_reason else sentence)

    def corrected(self, lines: Sequence[str]) -> str | None:
        words = self._list_in(sentences(plain(lines[-1]))[-1])
        return words if words and self._is_from_question(words) else None

    def opening(self, lines: Sequence[str]) -> str | None:
        return None

    def unmarked(self, lines: Sequence[str]) -> str | None:
        texts = [plain(line) for line in lines]
        for end in range(len(texts), max(0, len(texts) - 2), -1):  # One closing remark may follow the list.
            column = _column(texts[:end][::-1])[::-1]
            candidates = [" ".join(column)] if len(column) > 1 else sentences(_unnumbered(texts[end - 1]))[::-1]
            for candidate in candidates[:3]:
                if phrases.PERSONAL_REFUSAL.search(candidate):
                    return UNDECIDED
                if (words := self._list_in(candidate)) and self._is_from_question(words):
                    return words
        # In a task of the user's, the words of the answer need not be in the question.
        return self._list_in(texts[0]) if len(texts) == 1 and not re.match(r"[A-Z].*\W$", texts[0]) else None

    def _list_in(self, sentence: str) -> str | None:
        """The sentence without a lead-in, such as "In order:" or "The sorted words are"."""
        text = _ASIDE.sub("", sentence).rpartition(": ")[2]
        for verb in re.finditer(r"\b(is|are|be|gives|get) ", text):
            if verb[1] not in self._vocabulary and text[0].isupper():
                text = text[verb.end() :]
                break
        return None if text.endswith(":") else unquoted(text) or None

    def _is_from_question(self, text: str) -> bool:
        words = [word.strip("'") for word in _WORD.findall(text.lower())]
        known = sum(word in self._vocabulary for word in words)
        is_prose = text[0].isupper() and {"the", "words"} & set(words)
        return len(words) > 1 and known >= 0.6 * len(words) and not is_prose and " < " not in text


class BracketsReader:
    def stated(self, statement: Statement) -> str | None:
        lines = [plain(line) for line in statement.lines]
        column = list(takewhile(lambda line: len(line) == 1 and _BRACKETS.match(line), lines))
        text = " ".join(column) if len(column) > 1 else lines[0]
        if (run := _BRACKETS.match(text)) is None:
            return UNDECIDED if phrases.REFUSAL.search(text) else self._ending(sentences(text)[0])
        return UNDECIDED if re.match(r"(?:or|and|then)\b", text[run.end() :]) else _spaced(run[0])

    def opening(self, lines: Sequence[str]) -> str | None:
        first = plain(lines[0]).rstrip(".")
        return _spaced(first) if re.fullmatch(r"[])}> ]+", first) else None

    def corrected(self, lines: Sequence[str]) -> str | None:
        return self._ending(sentences(plain(lines[-1]))[-1])

    def unmarked(self, lines: Sequence[str]) -> str | None:
        last = plain(lines[-1])
        if _BRACKETS.fullmatch(last.rstrip(".")):
            return _spaced(last.rstrip("."))
        endings = (self._ending(sentence) for sentence in sentences(last)[-3:][::-1])
        return self.opening(lines) or next(filter(None, endings), None)

    def _ending(self, sentence: str) -> str | None:
        """The brackets that a sentence arrives at: "so we close with ] )"."""
        sentence = re.sub(r"(?<=[])}>]), (?:giving|making|which gives) .*", "", sentence)  # That is the whole sequence.
        runs = [run for run in _BRACKETS.finditer(sentence) if not re.search(r"\w$", sentence[: run.start()][-1:])]
        if not runs or re.search(
            r"(?i)(?:stack|input)(?: is)?:? $|^\d+: $|\b(?:or|and|then|by|not) $", sentence[: runs[-1].start()]
        ):
            return None
        is_last = re.fullmatch(r"\.?|(?:to|at|in) [^][(){}<>]*", sentence[runs[-1].end() :])
        return _spaced(runs[-1][0]) if is_last else None


class TextReader:
    def __init__(self, question: str) -> None:
        asked = [sentence for sentence in sentences(question[-1000:]) if re.search(r"(?i)\b(?:wh\w+|how)\b", sentence)]
        self._asked = set(_WORD.findall(asked[-1].lower().replace("'s", ""))) if asked else set()
        gap = re.search(r"\b(?:[Ww]hat|[Ww]ho|[Ww]hich \w+) ([^?]{5,})\?", asked[-1]) if asked else None
        self._predicate = f" {gap[1].lower()}" if gap else None  # Of "Who wrote Emma?", "wrote Emma".

    def stated(self, statement: Statement) -> str | None:
        line = statement.lines[0].strip()
        text = plain(line)
        if phrases.PERSONAL_REFUSAL.search(text):
            return UNDECIDED
        spans = emphasised(line)
        if len(spans) == 1 and line.startswith(("**", "`")):
            return unquoted(spans[0]) or None
        if statement.in_prose:
            text = _without_remark(sentences(text)[0])
        return unquoted(re.sub(r" \(not [^()]+\)\.?$", "", _NEXT_SENTENCE.split(text)[0])) or None

    def opening(self, lines: Sequence[str]) -> str | None:
        return None

    def corrected(self, lines: Sequence[str]) -> str | None:
        return None  # Any line at all would pass for free text.

    def unmarked(self, lines: Sequence[str]) -> str | None:
        text = plain(lines[-1])
        if text.endswith(":") or phrases.PERSONAL_REFUSAL.search(text):
            return UNDECIDED
        if len(spans := emphasised(lines[-1])) == 1 and not spans[0].endswith(":"):
            return unquoted(spans[0]) or None
        answer = self._filled_in(sentences(text)[-1])
        ends_in_prose = text.count(" ") > 3
        if answer is None and ends_in_prose and not phrases.RECHECK.search("\n".join(lines)):
            answer = self._filled_in(sentences(plain(lines[0]))[0])  # Chat models answer first, and then elaborate.
        return unquoted(answer or text) or None

    def _filled_in(self, sentence: str) -> str | None:
        """What a sentence adds to the words of the question, as "Lima" in "The capital of Peru is Lima"."""
        sentence = re.sub(r"^(?:So|Therefore|Thus),? ", "", sentence).rstrip(".")
        if self._predicate and sentence.lower().endswith(self._predicate):
            return sentence[: -len(self._predicate)]
        if self._asked and (named := re.fullmatch(r"[Ii]t(?:'s| is| was) ([A-Z].*)", sentence)):
            return _without_remark(named[1])
        restated = re.fullmatch(r"(.{4,}?) (?:is|are|was|were):? (.+)", sentence)
        if restated and set(_WORD.findall(restated[1].lower().replace("'s", ""))) - {"the"} <= self._asked:
            return _without_remark(re.sub(r"^[a-z]+ by ", "", restated[2]) if "who" in self._asked else restated[2])
        return None


def _without_remark(clause: str) -> str:
    return _REASON.split(clause)[0].partition(", not ")[0]


def _column(lines: Sequence[str]) -> list[str]:
    """The leading lines that hold one word each."""
    items = (_ASIDE.sub("", _NUMBERING.sub("", line, count=1)) for line in lines)
    return list(takewhile(lambda item: item and " " not in item and not item.endswith(":"), items))


def _unnumbered(line: str) -> str:
    return _NUMBERING.sub(" ", line).strip() if re.search(r"(?:^|: )\(?1[.)] ", line) else line


def _spaced(run: str) -> str:
    """One space between brackets, as in the targets. Commas and quotes between them stay, and make it a miss."""
    text = unquoted(run.strip(" ,"))
    return text if re.search("[,\"']", text) else " ".join(text.replace(" ", ""))
