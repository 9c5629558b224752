"""Reads answers that can be anything: a sequence of words or brackets, or free text."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bbh_robust.grading.extraction.markup import emphasised, plain, sentences, unquoted
from bbh_robust.grading.extraction.phrases import PERSONAL_REFUSAL, SECOND_THOUGHT
from bbh_robust.grading.extraction.reading import UNDECIDED, Reader

_NUMBERING = re.compile(r"(?:^| )\(?\d{1,3}[.)] ")
_WORD = re.compile(r"[\w'&-]+")
# An opening bracket that touches a word begins a remark.
_BRACKETS = re.compile(r"(?:[\"']?(?:[])}>]|[(\[{<](?![^\W\d]))[\"']?[ ,]*)+")
_CLOSERS_IN_PROSE = re.compile(r"(?:\b(?:is|are|with|need|add)|\D:) ([][(){}<> ]*[])}>])(?:[.,]|$| to )")
_NEXT_SENTENCE = re.compile(r"(?<=\w{3}\.) (?=(?:It|This|That|These|I hope|Hope|Let me|Note|Because|Explanation)\b)")
_REASON = re.compile(r",? (?:because|since)\b|, (?:as|which|not)\b| [–—] ")


class WordsReader(Reader):
    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        lines = [plain(line) for line in lines]
        if len(column := _column(lines)) > 1:
            return " ".join(column)
        sentence = sentences(_unnumbered(lines[0]))[0]
        if in_prose and (reason := _REASON.search(sentence)) and reason[0].strip(", ") not in self.question:
            sentence = sentence[: reason.start()]
        return UNDECIDED if PERSONAL_REFUSAL.search(sentence) else _list_in(sentence)

    def alone(self, lines: Sequence[str]) -> str | None:
        texts = [plain(line) for line in lines]
        for end in range(len(texts), max(0, len(texts) - 2), -1):  # One closing remark may follow the list.
            column = _column(texts[:end][::-1])[::-1]
            words = _list_in(" ".join(column) if len(column) > 1 else sentences(_unnumbered(texts[end - 1]))[-1])
            if words and self._is_from_question(words):
                return words
        # In a task of the user's, the words of the answer need not be in the question.
        return _list_in(texts[0]) if len(texts) == 1 and not re.match(r"[A-Z].*\W$", texts[0]) else None

    def _is_from_question(self, text: str) -> bool:
        words, vocabulary = _WORD.findall(text.lower()), set(_WORD.findall(self.question.lower()))
        known = sum(word.strip("'") in vocabulary for word in words)
        is_prose = text[0].isupper() and {"the", "words", "these"} & set(words)
        return len(words) > 1 and known >= 0.6 * len(words) and not is_prose and " < " not in text


class BracketsReader(Reader):
    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        lines = [plain(line) for line in lines]
        text = " ".join(takewhile(lambda line: len(line) == 1, lines)) or lines[0]
        if (run := _BRACKETS.match(text)) is None:
            return self.concluded(text)
        return UNDECIDED if re.match(r"(?:or|and|then)\b", text[run.end() :]) else _spaced(run[0])

    def alone(self, lines: Sequence[str]) -> str | None:
        last = plain(lines[-1]).rstrip(".")
        return _spaced(last) if _BRACKETS.fullmatch(last) else None

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        runs = _CLOSERS_IN_PROSE.findall(sentence)
        return _spaced(runs[0]) if len(runs) == 1 else None


class TextReader(Reader):
    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        if PERSONAL_REFUSAL.search(text := plain(lines[0])):
            return UNDECIDED
        if lines[0].lstrip().startswith(("**", "`")) and (bold := self.in_bold(lines[0])):
            return bold
        text = _REASON.split(sentences(text)[0])[0] if in_prose else _NEXT_SENTENCE.split(text)[0]
        return unquoted(re.sub(r" \(not [^()]+\)\.?$", "", text)) or None

    def alone(self, lines: Sequence[str]) -> str | None:
        """Any line could be free text, so only a short one is taken before the other rules are tried."""
        if PERSONAL_REFUSAL.search(text := plain(lines[-1])) or text.endswith(":"):
            return UNDECIDED
        return None if text.count(" ") > 3 or self.in_bold(lines[-1]) else unquoted(text) or None

    def in_bold(self, line: str) -> str | None:
        spans = emphasised(line)
        return unquoted(spans[0]) or None if len(spans) == 1 and not spans[0].endswith(":") else None

    def singled_out(self, lines: Sequence[str]) -> str | None:
        """What a sentence adds to the question, as "Lima" in "The capital of Peru is Lima", or else the last line."""
        last, asked = plain(lines[-1]), re.findall(r"\w+", f"so maybe the answer {self.question[-300:].lower()}")
        first = "" if SECOND_THOUGHT.search(last) else sentences(plain(lines[0]))[0]
        for sentence in (sentences(last)[-1], first):
            restated = re.fullmatch(r"(.{4,}?) (?:is|are|was|were):? (?:\w+ by (?=[A-Z]))?(.+)", sentence)
            if restated and set(re.findall(r"\w\w+", restated[1].lower())) <= set(asked):
                return unquoted(_REASON.split(restated[2])[0])
        return unquoted(last) or None


def _list_in(sentence: str) -> str | None:
    """The sentence without a lead-in, such as "In order:" or "The sorted words are"."""
    text = re.sub(r"^[A-Z]\w*,? (?:\w+ ){0,6}?(?:is|are) | \([^()]{4,}\)\.?$", "", sentence.rpartition(": ")[2])
    return None if text.endswith(":") else unquoted(text) or None


def _column(lines: Sequence[str]) -> list[str]:
    """The leading lines that hold one word each."""
    items = (_NUMBERING.sub("", line, count=1) for line in lines)
    return list(takewhile(lambda item: item and " " not in item and not item.endswith(":"), items))


def _unnumbered(line: str) -> str:
    return _NUMBERING.sub(" ", line).strip() if re.search(r"(?:^|: )\(?1[.)] ", line) else line


def _spaced(run: str) -> str:
    """One space between brackets, as in the targets. Commas and quotes between them stay, and make it a miss."""
    text = unquoted(run.strip(" ,"))
    return text if re.search("[,\"']", text) else " ".join(text.replace(" ", ""))
