"""Reads answers from a closed set: an option, one of a few fixed words, or a number."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import dropwhile

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markup import emphasised, is_list_item, plain, sentences
from bbh_robust.grading.extraction.mentions import Mention
from bbh_robust.grading.extraction.reading import UNDECIDED, Statement
from bbh_robust.grading.extraction.stance import is_asserted, is_hedged, is_rejected, opens

LONGEST_SENTENCE = 600  # Anything longer is a model going round in circles.
_OPENER = re.compile(r"\W*(?:(?:most|well|\w+ly),? ){0,2}", re.IGNORECASE)
_SET_APART = re.compile(r"[\"']?(?:$|[.,;:!]| ?[-–—(]| (?:because|since|as|you|it|they|he|she)\b)")
_REASONS_FOLLOW = re.compile(r"here(?:'s| is| are)|explanation|reason|this is because", re.IGNORECASE)


class ClosedReader(ABC):
    """Weighs what sentences say of the possible answers. A subclass says how those are named."""

    def __init__(self, question: str) -> None:
        self._question = question

    @abstractmethod
    def mentions(self, text: str) -> list[Mention]: ...

    def implied(self, sentence: str) -> str | None:
        """The answer that a sentence gives without naming it."""
        return None

    def described(self, lines: Sequence[str]) -> str | None:
        """The one answer that the reply describes in the question's own words."""
        return None

    def stated(self, statement: Statement) -> str | None:
        text, following = (plain(line)[:LONGEST_SENTENCE] for line in [*statement.lines, ""][:2])
        # "No, if a step is a foot." above "Yes, if it is a stride." is a list of answers too.
        if self._is_list(*(re.sub(r"(?i)^or |,? if .*", "", line) for line in (text, following))):
            return UNDECIDED
        if (answer := self.leading(text)) is not None:
            return answer
        sentence = sentences(text)[0]
        return UNDECIDED if phrases.NON_ANSWER.match(sentence.lstrip("(\"'")) else self._concluded(sentence)

    def leading(self, text: str) -> str | None:
        """The answer that a text begins with, unless another is set beside it."""
        mentions = self.mentions(text)
        if not mentions or not opens(text, first := mentions[0]) or (first.is_label and is_rejected(text, first)):
            return None
        return UNDECIDED if is_hedged(text, first, mentions) else first.answer

    def opening(self, lines: Sequence[str]) -> str | None:
        first, *rest = (plain(line)[:LONGEST_SENTENCE] for line in lines[:20])
        mentions = self.mentions(first)
        if (
            not mentions
            or not _OPENER.fullmatch(first, 0, mentions[0].start)
            or not _SET_APART.match(first, mentions[0].end)
        ):
            return None
        if rest and mentions[0].answer == "(A)":  # Perhaps only the first of the options, looked at in turn.
            begins_list = any(map(self._starts_with_label, rest[:1] if self._bare(first) else rest))
        else:
            begins_list = bool(rest) and self._is_list(first, rest[0])
        return None if begins_list else self.leading(first)

    def corrected(self, lines: Sequence[str]) -> str | None:
        last = sentences(plain(lines[-1]))[-1]
        return self._bare(last) or self._concluded(last, firmly=True)

    def unmarked(self, lines: Sequence[str]) -> str | None:
        return next((answer for answer in self._candidates(lines) if answer is not None), None)

    def _candidates(self, lines: Sequence[str]) -> Iterator[str | None]:
        """Where the answer of a reply with no marker may be, the surest place first."""
        texts = [plain(line) for line in lines]
        previous, last = ["", *texts][-2:]
        closing = [sentence for sentence in sentences(last)[:-7:-1] if not phrases.PLEASANTRY.match(sentence)]
        if self._is_list(previous, last):
            closing = []
        else:
            yield self._bare(last)
        if closing and phrases.CONCLUSION.match(closing[0]):
            yield self._concluded(closing[0])
        yield self.opening(lines)
        if len({self._concluded(each) for each in closing if phrases.POSSIBILITY.search(each)} - {None}) > 1:
            yield UNDECIDED
        yield self.described(texts)
        yield self._singled_out(texts)
        yield self._in_bold(lines[-1])
        ends_in_list = len(lines) > 1 and (is_list_item(lines[-1]) or self._starts_with_label(last))
        for sentence in closing:
            if sentence not in self._question or self._bare(sentence):  # An echo of the question answers nothing.
                yield self._concluded(sentence, firmly=ends_in_list)
        if ends_in_list and (heading := next(dropwhile(is_list_item, reversed(lines)), "").strip()).endswith(":"):
            yield self._concluded(sentences(plain(heading))[-1], firmly=True)
        first, *rest = sentences(texts[0])
        if _REASONS_FOLLOW.match(" ".join(rest + texts[1:2])) or self.implied(first):
            yield self._concluded(first)

    def _concluded(self, sentence: str, *, firmly: bool = False) -> str | None:
        """The answer that a sentence arrives at. Unless `firmly`, it is enough that it names just one."""
        if len(sentence) > LONGEST_SENTENCE or sentence.endswith("?"):
            return None
        turns = [turn.start() for turn in phrases.CONCLUSION.finditer(sentence)]
        if refusal := self._refusal(sentence):  # "We cannot tell who, so it is ambiguous" still concludes.
            goes_on = turns and turns[-1] > refusal.end() and not phrases.PERSONAL_REFUSAL.search(sentence)
            return (self._asserted(sentence[turns[-1] :], firmly=True) if goes_on else None) or UNDECIDED
        for start in dict.fromkeys([*turns[-1:], 0]):
            if start == 0 and phrases.CONDITIONAL.match(sentence):
                return None
            if (answer := self._asserted(sentence[start:], firmly)) is not None:
                return answer
        return self.implied(sentence)

    def _refusal(self, sentence: str) -> re.Match[str] | None:
        """The words "none of the others" refuse nothing where they are an option."""
        refusal = phrases.REFUSAL.search(sentence)
        if refusal and any(
            each.start <= refusal.start() and refusal.end() <= each.end for each in self.mentions(sentence)
        ):
            return None
        return refusal

    def _asserted(self, clause: str, firmly: bool) -> str | None:
        mentions = self.mentions(clause)
        affirmed = [mention for mention in mentions if not is_rejected(clause, mention)]
        affirmed = [mention for mention in affirmed if mention.is_label] or affirmed
        if not affirmed or phrases.SUPPOSITION.search(clause.rsplit(", ", 1)[-1]):
            return None
        asserted = [mention for mention in affirmed if is_asserted(clause, mention)]
        # In "8 fruits: 2 plums and 6 figs" the colon leads to the details.
        if len(asserted) > 1 and asserted[-1] != affirmed[-1] and clause.endswith(": ", 0, asserted[-1].start):
            asserted.pop()
        if any(is_hedged(clause, mention, mentions) for mention in asserted[-1:] or affirmed):
            return UNDECIDED
        if len(asserted) > 1 and clause.count(" has ") > 1:  # Only a list of who has what.
            return None
        if asserted:
            return asserted[-1].answer
        context = clause[: affirmed[0].start] + clause[affirmed[0].end :].partition(", not ")[0]
        is_alone = len({mention.answer for mention in affirmed}) == 1 and not phrases.NEGATION.search(context)
        return affirmed[0].answer if is_alone and not firmly else None

    def _singled_out(self, lines: Sequence[str]) -> str | None:
        """The one answer that the reply speaks up for anywhere: "the funny one is (B)", "(B) is correct"."""
        answers: set[str | None] = set()
        for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
            if previous.endswith("is:") and not self._is_list(line, following):
                answers.add(self._bare(line))
            for sentence in sentences(line)[:20] if re.search(r"\b[A-Z]\b", line) else ():
                mentions = self.mentions(sentence) if len(sentence) <= LONGEST_SENTENCE else []
                if any(mention.is_label and is_asserted(sentence, mention) for mention in mentions):
                    answers.add(self._concluded(sentence, firmly=True))
        answers.discard(None)
        return answers.pop() if len(answers) == 1 else None

    def _in_bold(self, line: str) -> str | None:
        spans, text = emphasised(line), plain(line)
        if len(spans) != 1 or len(text) > LONGEST_SENTENCE or " or " in text or spans[0] not in text:
            return None
        answer, start = self.leading(spans[0]), text.index(spans[0])
        return None if answer is None or is_rejected(text, Mention(answer, start, start + len(spans[0]))) else answer

    def _bare(self, line: str) -> str | None:
        """The answer, if the line holds nothing else."""
        mentions = self.mentions(line) if len(line) <= LONGEST_SENTENCE and not line.endswith("?") else []
        if len({mention.answer for mention in mentions}) != 1 or len(mentions) > 1 + mentions[-1].is_label:
            return None
        is_alone = opens(line, mentions[0]) and not re.search(r"[\w=+*]| -$", line[mentions[-1].end :])
        return mentions[0].answer if is_alone else None

    def _is_list(self, line: str, next_line: str) -> bool:
        second = self._bare(next_line)
        return second is not None and self._bare(line) not in (None, second)

    def _starts_with_label(self, line: str) -> bool:
        return any(mention.is_label and mention.start == 0 for mention in self.mentions(line[:40]))
