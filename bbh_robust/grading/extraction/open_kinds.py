"""Reads answers that can be anything: a sequence of words or brackets, or free text."""

import re
from collections.abc import Sequence
from itertools import takewhile

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markup import emphasised, plain, sentences, unquoted
from bbh_robust.grading.extraction.reading import UNDECIDED, Reader

_NUMBERING = re.compile(r"(?:^| )\(?\d{1,3}[.)] ")
_WORD = re.compile(r"[\w'&-]+")
_ASIDE = re.compile(r" \([^()]{4,}\)\.?$")
# An opening bracket that touches a word begins a remark.
_BRACKETS = re.compile(r"(?:[\"']?(?:[])}>]|[(\[{<](?![^\W\d]))[\"']?[ ,]*)+")
_NOT_THE_CLOSERS = re.compile(r"(?:stack|input)(?: is)?:? $|^\d+: $|\b(?:or|and|then|by|not) $", re.IGNORECASE)
_NEXT_SENTENCE = re.compile(r"(?<=\w{3}\.) (?=(?:It|This|That|These|I hope|Hope|Let me|Note|Because|Explanation)\b)")
_REASON = re.compile(r",? (?:because|since)\b|, (?:as|which)\b| [–—] ")


class WordsReader(Reader):
    def __init__(self, question: str) -> None:
        self._vocabulary = set(_WORD.findall(question.lower()))

    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        lines = [plain(line) for line in lines]
        if phrases.PERSONAL_REFUSAL.search(lines[0]):
            return UNDECIDED
        if len(column := _column(lines)) > 1:
            return " ".join(column)
        sentence = sentences(_unnumbered(lines[0]))[0]
        reason = _REASON.search(sentence) if in_prose else None
        is_reason = reason and reason[0].strip(", ") not in self._vocabulary
        return self._list_in(sentence[: reason.start()] if reason and is_reason else sentence)

    def alone(self, lines: Sequence[str]) -> str | None:
        texts = [plain(line) for line in lines]
        for end in range(len(texts), max(0, len(texts) - 2), -1):  # One closing remark may follow the list.
            column = _column(texts[:end][::-1])[::-1]
            last = " ".join(column) if len(column) > 1 else sentences(_unnumbered(texts[end - 1]))[-1]
            if (words := self.concluded(last)) is not None:
                return words
        # In a task of the user's, the words of the answer need not be in the question.
        return self._list_in(texts[0]) if len(texts) == 1 and not re.match(r"[A-Z].*\W$", texts[0]) else None

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        if phrases.PERSONAL_REFUSAL.search(sentence):
            return UNDECIDED
        words = self._list_in(sentence)
        return words if words and self._is_from_question(words) else None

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


class BracketsReader(Reader):
    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        lines = [plain(line) for line in lines]
        column = list(takewhile(lambda line: len(line) == 1 and _BRACKETS.match(line), lines))
        text = " ".join(column) if len(column) > 1 else lines[0]
        if (run := _BRACKETS.match(text)) is None:
            return UNDECIDED if phrases.REFUSAL.search(text) else self.concluded(sentences(text)[0])
        return UNDECIDED if re.match(r"(?:or|and|then)\b", text[run.end() :]) else _spaced(run[0])

    def alone(self, lines: Sequence[str]) -> str | None:
        last = plain(lines[-1]).rstrip(".")
        return _spaced(last) if _BRACKETS.fullmatch(last) else None

    def opening(self, lines: Sequence[str]) -> str | None:
        return self.alone(lines[:1]) if re.match(r"[])}>]", plain(lines[0])) else None

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        """The brackets that a sentence ends in: "so we close with ] )"."""
        sentence = re.sub(r", (?:giving|making|which gives) .*", "", sentence)  # That is the whole sequence.
        runs = [run for run in _BRACKETS.finditer(sentence) if not sentence[: run.start()][-1:].isalnum()]
        if not runs or _NOT_THE_CLOSERS.search(sentence[: runs[-1].start()][-20:]):
            return None
        return (
            _spaced(runs[-1][0]) if re.fullmatch(r"\.?|(?:to|at|in) [^][(){}<>]*", sentence[runs[-1].end() :]) else None
        )


class TextReader(Reader):
    def __init__(self, question: str) -> None:
        asked = [sentence for sentence in sentences(question[-1000:]) if re.search(r"(?i)\b(?:wh\w+|how)\b", sentence)]
        self._asked = set(_WORD.findall(asked[-1].lower().replace("'s", ""))) if asked else set()
        gap = re.search(r"\b(?:[Ww]hat|[Ww]ho|[Ww]hich \w+) ([^?]{5,})\?", asked[-1]) if asked else None
        self._predicate = f" {gap[1].lower()}" if gap else None  # Of "Who wrote Emma?", "wrote Emma".

    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        line = lines[0].strip()
        text = plain(line)
        if phrases.PERSONAL_REFUSAL.search(text):
            return UNDECIDED
        if line.startswith(("**", "`")) and (bold := self.in_bold(line)):
            return bold
        if in_prose:
            text = _without_remark(sentences(text)[0])
        return unquoted(re.sub(r" \(not [^()]+\)\.?$", "", _NEXT_SENTENCE.split(text)[0])) or None

    def alone(self, lines: Sequence[str]) -> str | None:
        """Any line could be free text, so only a short one is taken before the other rules are tried."""
        text = plain(lines[-1])
        if text.endswith(":") or phrases.PERSONAL_REFUSAL.search(text):
            return UNDECIDED
        is_sentence = text.count(" ") > 3 or self.in_bold(lines[-1]) or self.concluded(text)
        return None if is_sentence else unquoted(text) or None

    def in_bold(self, line: str) -> str | None:
        spans = emphasised(line)
        return unquoted(spans[0]) or None if len(spans) == 1 and not spans[0].endswith(":") else None

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        """What a sentence adds to the words of the question, as "Lima" in "The capital of Peru is Lima"."""
        sentence = re.sub(r"^(?:So|Therefore|Thus),? ", "", sentence).rstrip(".")
        if self._predicate and sentence.lower().endswith(self._predicate):
            return unquoted(sentence[: -len(self._predicate)])
        if self._asked and (named := re.fullmatch(r"[Ii]t(?:'s| is| was) ([A-Z].*)", sentence)):
            return unquoted(_without_remark(named[1]))
        restated = re.fullmatch(r"(.{4,}?) (?:is|are|was|were):? (?:[a-z]+ by (?=[A-Z]))?(.+)", sentence)
        if restated and set(_WORD.findall(restated[1].lower().replace("'s", ""))) - {"the"} <= self._asked:
            return unquoted(_without_remark(restated[2]))
        return None

    def singled_out(self, lines: Sequence[str]) -> str | None:
        """A last sentence that answers the question, or a first one that the rest explains, or else the last line."""
        last = plain(lines[-1])
        first = "" if phrases.SECOND_THOUGHT.search("\n".join(lines)) else sentences(plain(lines[0]))[0]
        return self.concluded(sentences(last)[-1]) or self.concluded(first) or unquoted(last) or None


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
