"""Reads answers from a closed set: an option, one of a few fixed words, or a number."""

import re
from collections.abc import Sequence

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markup import emphasised, plain, sentences
from bbh_robust.grading.extraction.mentions import Mention
from bbh_robust.grading.extraction.reading import UNDECIDED, Statement

_LONGEST_SENTENCE = 600  # Anything longer is a model going round in circles.
_FILLER = (
    r"(?:\W|\b(?:an?|the|option|choice|answer|therefore|thus|then|indeed|still|just|most|again|also|about|of course"
    r"|in fact|that|it|is|it's|equal to|maybe|perhaps|going to be|\w+ly)\b)*+"
)
_ONLY_FILLER = re.compile(_FILLER, re.IGNORECASE)
# The words just before a mention that make it what the sentence asserts.
_ASSERTS = re.compile(
    r"(?:[=:→]|\b(?:is|are|be|it's|that's|equals?|gives?(?: us)?|yields?|gets?|makes?|leaves|leaving|ha(?:ve|s)|total of"
    rf"|(?:evaluates|simplifies|reduces|comes|up) to|results in|(?:matches|corresponds to)))(?![a-z]){_FILLER}$",
    re.IGNORECASE,
)
_DENIES = re.compile(
    r"(?:\b(?:not|never|neither|nor|than|instead of|unlike|except|eliminat\w+|rul\w+ out|exclud\w+|at least|at most"
    rf"|leaving out|ignoring)|n't)(?: be| have| has| think)?{_FILLER}$",
    re.IGNORECASE,
)
_DISMISSED = re.compile(
    r"[-\"':,–— ]*(?:(?:is|are|was|would be|seems?|being|looks?) (?:\w+ly |just |also )?"
    r"(?:not|wrong|incorrect|out|ruled out|eliminated|impossible|tempting|a typo)\b|(?:wrong|incorrect|fails)\b"
    r"|(?:is|are|does|do|can|would|could) ?n[o']t\b|[❌✗])",
    re.IGNORECASE,
)
_ENDORSED = re.compile(
    r"[-\"':,–— ]*(?:(?:is|seems|must be|looks) (?:\w+ly )?(?:the )?)?(?:(?:correct|right|best)\b(?! of)|[✅✓✔])", re.I
)
_JOINS = re.compile(
    r"(?:\W|\b(?:and|also|maybe|perhaps|possibly|as well as)\b)*+$"
    r"|.{0,40}\b(?:or|alternatively|(?:could|might|may) (?:also |well )?be)\b" + _FILLER + "$",
    re.IGNORECASE,
)
_LEFT_OPEN = re.compile(r"\W*(?:or|and)\W*$| ?[-+*/×^] ?\(?-?\d|,? (?:or|to) (?:more|fewer|less|\d)", re.IGNORECASE)
_ALSO_POSSIBLE = re.compile(r"\W*(?:is|would be|could be) (?:also|equally)\b|\W*(?:could|might|may) also\b", re.I)


class ClosedReader:
    """Judges what sentences say of the possible answers. A subclass says how those are named."""

    def __init__(self, question: str) -> None:
        self._question = " ".join(question.split())

    def mentions(self, text: str) -> list[Mention]:
        raise NotImplementedError

    def implied(self, sentence: str) -> str | None:
        """The answer that a sentence gives without naming it."""
        return None

    def stated(self, statement: Statement) -> str | None:
        lines = [plain(line) for line in statement.lines[:2]]
        if len(lines) == 2 and self._is_list(*lines):
            return UNDECIDED
        text = lines[0][:_LONGEST_SENTENCE]
        if (answer := self.leading(text)) is not None:
            return answer
        sentence = sentences(text)[0]
        if phrases.REFUSAL.search(sentence) or phrases.NON_ANSWER.match(sentence.lstrip("(\"'")):
            return UNDECIDED
        return self._concluded(sentence, after_marker=True)

    def opening(self, lines: Sequence[str]) -> str | None:
        first, *rest = [plain(line)[:_LONGEST_SENTENCE] for line in lines[:20]]
        mentions = self.mentions(first)
        if not mentions or re.search(r"\w", first[: mentions[0].start]):
            return None
        if not re.match(r"[\"']?(?:$|[.,;:!]| ?[-–—(]| (?:because|since|as)\b)", first[mentions[0].end :]):
            return None
        if rest and self._starts_another(mentions[0], first, rest):
            return None
        return self.leading(first)

    def unmarked(self, lines: Sequence[str]) -> str | None:
        texts = [plain(line) for line in lines]
        if self._bare(texts[-1]) is not None and not (len(texts) > 1 and self._is_list(texts[-2], texts[-1])):
            return self._bare(texts[-1])
        closing = [
            sentence for sentence in reversed(sentences(texts[-1])[-6:]) if not phrases.PLEASANTRY.match(sentence)
        ]
        if closing and phrases.CONCLUSION.match(closing[0]) and (answer := self._concluded(closing[0])) is not None:
            return answer
        opening = self.opening(lines)
        for answer in (opening, self._singled_out(texts), self._in_bold(lines[-1])):
            if answer is not None:
                return answer
        if len(texts) > 1 and self._starts_with_label(texts[-1]):  # The last of a list of options, looked at in turn.
            closing = []
        for sentence in closing:
            if (answer := self._concluded(sentence)) is not None:
                return answer
        return self._headline(texts)

    def leading(self, text: str) -> str | None:
        """The answer that a text begins with, unless another is set beside it."""
        mentions = self.mentions(text)
        if not mentions or not _ONLY_FILLER.fullmatch(text, 0, mentions[0].start):
            return None
        if _DISMISSED.match(text, mentions[0].end) and mentions[0].is_label:
            return None
        return UNDECIDED if _is_hedged(text, mentions, 0) else mentions[0].answer

    def _concluded(self, sentence: str, after_marker: bool = False) -> str | None:
        """The answer that a plain sentence arrives at."""
        if len(sentence) > _LONGEST_SENTENCE or sentence.endswith("?"):
            return None
        if phrases.REFUSAL.search(sentence):
            return UNDECIDED
        if not after_marker and sentence in self._question and self._bare(sentence) is None:
            return None
        turns = list(phrases.CONCLUSION.finditer(sentence))
        for clause in ([sentence[turns[-1].start() :]] if turns else []) + [sentence]:
            answer = self._asserted(clause)
            if answer is not None:
                return answer
        return self.implied(sentence)

    def _asserted(self, clause: str) -> str | None:
        mentions = self.mentions(clause)
        affirmed = [i for i, mention in enumerate(mentions) if not _is_rejected(clause, mention)]
        affirmed = [i for i in affirmed if mentions[i].is_label] or affirmed
        asserted = [i for i in affirmed if _ASSERTS.search(clause, 0, mentions[i].start)]
        if not affirmed or phrases.SUPPOSITION.search(clause.rsplit(", ", 1)[-1]):
            return None
        if any(_is_hedged(clause, mentions, i) for i in asserted[-1:] or affirmed):
            return UNDECIDED
        if asserted:
            return mentions[asserted[-1]].answer
        answers = {mentions[i].answer for i in affirmed}
        return answers.pop() if len(answers) == 1 and not phrases.NEGATION.search(clause) else None

    def _singled_out(self, lines: Sequence[str]) -> str | None:
        """The one option that the reply speaks up for anywhere: "the funny one is (B)", "(B) is correct"."""
        answers = set()
        for previous, line, following in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
            if len(line) > LONGEST_PARAGRAPH:
                continue
            mentions = self.mentions(line)
            for i, mention in enumerate(mentions):
                if not mention.is_label or _is_rejected(line, mention):
                    continue
                is_announced = mention.start == 0 and previous.endswith(":") and not self._starts_with_label(following)
                is_named = _ASSERTS.search(line, max(0, mention.start - 40), mention.start)
                if is_named or _ENDORSED.match(line, mention.end) or (is_announced and self._bare(line)):
                    answers.add(UNDECIDED if _is_hedged(line, mentions, i) else mention.answer)
        return answers.pop() if len(answers) == 1 else None

    def _in_bold(self, line: str) -> str | None:
        spans = emphasised(line)
        if len(spans) != 1 or (answer := self.leading(spans[0])) is None:
            return None
        before, _, after = plain(line).partition(spans[0])
        return None if _DENIES.search(before[-40:]) or _DISMISSED.match(after) or " or " in before + after else answer

    def _headline(self, lines: Sequence[str]) -> str | None:
        """A reply may give its conclusion first and its reasons after."""
        first, *rest = sentences(lines[0])
        has_reasons = re.match(
            r"(?i)here(?:'s| is| are)|explanation|reason|this is because", " ".join(rest + lines[1:2])
        )
        return self._concluded(first) if has_reasons or self.implied(first) else None

    def _bare(self, line: str) -> str | None:
        """The answer, if the line holds nothing else."""
        mentions = self.mentions(line) if len(line) <= _LONGEST_SENTENCE else []
        if not mentions or len({mention.answer for mention in mentions}) > 1 or line.endswith("?"):
            return None
        is_alone = _ONLY_FILLER.fullmatch(line, 0, mentions[0].start) and not re.search(r"\w", line[mentions[-1].end :])
        return mentions[0].answer if is_alone and len(mentions) <= 1 + mentions[-1].is_label else None

    def _is_list(self, line: str, next_line: str) -> bool:
        first, second = self._bare(line), self._bare(next_line)
        return None not in (first, second) and first != second

    def _starts_with_label(self, line: str) -> bool:
        return any(mention.is_label and mention.start == 0 for mention in self.mentions(line[:40]))

    def _starts_another(self, first: Mention, line: str, rest: Sequence[str]) -> bool:
        """Whether the first line only begins a list of the possible answers."""
        if first.is_label and first.answer == "(A)":
            return self._starts_with_label(rest[0]) or (
                self._bare(line) is None and any(map(self._starts_with_label, rest))
            )
        return self._is_list(line, rest[0])


LONGEST_PARAGRAPH = 1500


def _is_rejected(text: str, mention: Mention) -> bool:
    return bool(_DENIES.search(text, max(0, mention.start - 40), mention.start) or _DISMISSED.match(text, mention.end))


def _is_hedged(text: str, mentions: Sequence[Mention], position: int) -> bool:
    """Whether a different answer is set beside this one: "(A) or (B)", "yes/no", "8, maybe 9"."""
    mention = mentions[position]
    if _LEFT_OPEN.match(text, mention.end):
        return True
    if position and mentions[position - 1].answer != mention.answer:
        if re.fullmatch(r"\W*(?:or|/)\W*", text[mentions[position - 1].end : mention.start]):
            return True
    end = mention.end
    for other in mentions[position + 1 :]:
        if other.answer != mention.answer:
            gap = text[end : other.start]
            if _ALSO_POSSIBLE.match(text, other.end):
                return True
            starts_sentence = re.search(r"[.!;(] ?$", gap) and re.match(r"\W*\w", text[other.end :])
            return bool(_JOINS.match(gap)) and not starts_sentence and not _DISMISSED.match(text, other.end)
        end = other.end
    return False
