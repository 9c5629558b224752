"""Reads answers from a closed set: an option, one of a few fixed words, or a number."""

import re
from collections.abc import Sequence
from functools import cached_property

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markup import emphasised, plain, sentences
from bbh_robust.grading.extraction.mentions import Mention, find_choices, find_numbers, find_option_mentions
from bbh_robust.grading.extraction.reading import UNDECIDED, Reader
from bbh_robust.grading.extraction.restatement import affirms
from bbh_robust.grading.extraction.stance import is_asserted, is_hedged, is_rejected, opens
from bbh_robust.grading.numerals import ORDINALS
from perturbations.options import find_options

_LONGEST_SENTENCE = 600  # Anything longer is a model going round in circles.
_OPENER = re.compile(r"\W*(?:(?:most|well|\w+ly),? ){0,2}", re.IGNORECASE)
_SET_APART = re.compile(r"[\"']?(?:$|[.,;:!]| ?[-–—(]| (?:because|since|as|you|it|they|he|she)\b)")
_VERDICT = re.compile(r"(?:True|False)\.|Th\w+ (?:argument|sentence) is |[^.]+\. \W*(?:Here(?:'s| is)|Explanation)")
_SYNONYM = re.compile(
    r"\W*(?:(?:it|that|th\w+ (?:statement|claim)) is )?(?:(?:\w+ly|very|most) )?"
    r"(?:(?P<yes>yes|true|likely|y|yep|yeah)|no|false|unlikely|n|nope)"
    r"(?:\W*$|(?:[,.:;]| [-–—(]| because| since)(?!\W*(?:but|or|true|false)\b))",
    re.IGNORECASE,
)
_ORDINAL = re.compile(rf"\b(?:(\d+)(?:st|nd|rd|th)|({'|'.join(ORDINALS)})(?= place| position|\W*$))\b", re.IGNORECASE)


class ClosedReader(Reader):
    """Weighs what sentences say of the possible answers. A subclass says how those are named."""

    def mentions(self, text: str) -> list[Mention]:
        raise NotImplementedError

    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        text, following = (plain(line)[:_LONGEST_SENTENCE] for line in [*lines, ""][:2])
        # "No, if a step is a foot." above "Yes, if it is a stride." is a list of answers too.
        if self._is_list(*(re.sub(r"(?i)^or |,? if .*|\banswer\b.*", "", line) for line in (text, following))):
            return UNDECIDED
        if (answer := self.leading(text)) is not None:
            return answer
        sentence = sentences(text)[0]
        return UNDECIDED if phrases.NON_ANSWER.match(sentence.lstrip("(\"'")) else self.concluded(sentence)

    def leading(self, text: str) -> str | None:
        """The answer that a text begins with, unless another is set beside it."""
        mentions = self.mentions(text)
        if not mentions or not opens(text, first := mentions[0]) or (first.is_label and is_rejected(text, first)):
            return None
        return UNDECIDED if is_hedged(text, first, mentions) else first.answer

    def alone(self, lines: Sequence[str]) -> str | None:
        previous, last = (plain(line) for line in ["", *lines][-2:])
        return None if self._is_list(previous, last) else self._bare(last)

    def in_bold(self, line: str) -> str | None:
        text = plain(line)
        if len(text) > _LONGEST_SENTENCE or " or " in text or phrases.SUPPOSITION.search(text):
            return None
        spans = [span for span in emphasised(line) if span in text and self.mentions(span)]
        if len(spans) != 1 or (spans[0] != text and text.startswith(spans[0]) and self.mentions(text)[0].is_label):
            return None  # An option at the start of a line is most often a heading.
        answer, start = self.leading(spans[0]), text.index(spans[0])
        return None if not answer or is_rejected(text, Mention(answer, start, start + len(spans[0]))) else answer

    def opening(self, lines: Sequence[str]) -> str | None:
        first, *rest = (plain(line)[:_LONGEST_SENTENCE] for line in lines[:20])
        mention = next(iter(self.mentions(first)), None)
        if not (mention and _OPENER.fullmatch(first, 0, mention.start) and _SET_APART.match(first, mention.end)):
            return None
        if rest and mention.answer == "(A)":  # Perhaps only the first of the options, looked at in turn.
            begins_list = any(re.match(r"\(?B[).]", line) for line in (rest[:1] if self._bare(first) else rest))
        else:
            begins_list = bool(rest) and self._is_list(first, rest[0])
        return None if begins_list else self.leading(first)

    def singled_out(self, lines: Sequence[str]) -> str | None:
        texts, answers = [plain(line) for line in lines], set()
        for previous, line, following in zip(["", *texts], texts, [*texts[1:], ""], strict=False):
            if previous.endswith("is:") and not self._is_list(line, following):
                answers.add(self._bare(line))
            for sentence in sentences(line)[:20] if re.search(r"\b[A-Z]\b", line) else ():
                mentions = self.mentions(sentence[:_LONGEST_SENTENCE])
                if any(mention.is_label and is_asserted(sentence, mention) for mention in mentions):
                    answers.add(self.concluded(sentence, firmly=True))
        answers.discard(None)
        return answers.pop() if len(answers) == 1 else None

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        is_echo = sentence.count(" ") > 5 and sentence in self.question.partition("Options:")[0]
        if len(sentence) > _LONGEST_SENTENCE or sentence.endswith("?") or is_echo:
            return None
        turns = [turn.start() for turn in phrases.CONCLUSION.finditer(sentence)]
        refusal = phrases.REFUSAL.search(sentence)
        # The words "none of the others" refuse nothing where they are an option.
        if refusal and not any(each.start <= refusal.start() < each.end for each in self.mentions(sentence)):
            goes_on = turns and turns[-1] > refusal.end() and not phrases.PERSONAL_REFUSAL.search(sentence)
            return (self._asserted(sentence[turns[-1] :], firmly=True) if goes_on else None) or UNDECIDED
        if turns and (answer := self._asserted(sentence[turns[-1] :], firmly)) is not None:
            return answer
        return None if phrases.CONDITIONAL.match(sentence) else self._asserted(sentence, firmly)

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
        if asserted:  # "Ann has 3 and Bob has 5" only lists who has what.
            return None if len(asserted) > 1 and clause.count(" has ") > 1 else asserted[-1].answer
        context = clause[: affirmed[0].start] + clause[affirmed[0].end :].partition(", not ")[0]
        is_alone = len({mention.answer for mention in affirmed}) == 1 and not phrases.NEGATION.search(context)
        return affirmed[0].answer if is_alone and not firmly else None

    def _bare(self, line: str) -> str | None:
        """The answer, if the line holds nothing else."""
        mentions = self.mentions(line) if len(line) <= _LONGEST_SENTENCE and not line.endswith("?") else []
        if len({mention.answer for mention in mentions}) != 1 or len(mentions) > 1 + mentions[-1].is_label:
            return None
        is_alone = opens(line, mentions[0]) and not re.search(r"[\w=+*]| -$", line[mentions[-1].end :])
        return mentions[0].answer if is_alone else None

    def _is_list(self, line: str, next_line: str) -> bool:
        second = self._bare(next_line)
        return second is not None and self._bare(line) not in (None, second)


class OptionReader(ClosedReader):
    @cached_property
    def _options(self) -> list[str]:
        return [plain(option.text).rstrip(".") for option in find_options(self.question)]

    def mentions(self, text: str) -> list[Mention]:
        return find_option_mentions(text, self._options)


class ChoiceReader(ClosedReader):
    def mentions(self, text: str) -> list[Mention]:
        return find_choices(text, self.choices)

    def leading(self, text: str) -> str | None:
        if re.match(r"(?i)\W*(?:true|false)\W+(?:and|or)\b.*(?:=|\bis\b|\bto\b)", sentences(text)[0]):
            return None  # An expression that is being worked out.
        answer, synonym = super().leading(text), _SYNONYM.match(text)
        return self._spelled(bool(synonym["yes"])) if answer is None and synonym else answer

    def alone(self, lines: Sequence[str]) -> str | None:
        last = plain(lines[-1])
        return super().alone(lines) or (None if " " in last or self.mentions(last) else self.leading(last))

    def opening(self, lines: Sequence[str]) -> str | None:
        """A first sentence also gives the answer if it is a verdict, or if reasons are announced after it."""
        first, *rest = sentences(plain(lines[0]))
        if (answer := super().opening(lines)) is not None or not _VERDICT.match(" ".join([first, *rest, *lines[1:2]])):
            return answer
        return self.leading(first) or self.concluded(first)

    def concluded(self, sentence: str, firmly: bool = False) -> str | None:
        answer = super().concluded(sentence, firmly)
        if answer is not None or sentence.endswith("?") or phrases.CONDITIONAL.match(sentence):
            return answer
        truth = affirms(sentence[:_LONGEST_SENTENCE], self.question)
        return None if truth is None else self._spelled(truth)

    def _spelled(self, truth: bool) -> str | None:
        words = ("yes", "true") if truth else ("no", "false")
        return next((choice for choice in self.choices if choice.lower() in words), None)


class NumberReader(ClosedReader):
    def mentions(self, text: str) -> list[Mention]:
        return find_numbers(text)

    def leading(self, text: str) -> str | None:
        # "3 + 4 = 7" begins with 3 but answers 7, while "7 (3 + 4 = 7)" and "7, since 3 + 4 = 7" begin with the answer.
        claim = re.split(r"(?<=[\w)])(?:, | \((?=[^()]*=)| (?:because|since|as)\b)", sentences(text)[0])[0]
        if "=" in claim:
            return super().leading(claim.rpartition("=")[2]) or UNDECIDED
        numbers = self.mentions(claim := re.split(r"[:(]", claim)[0])
        if len(numbers) > 2 and is_asserted(claim, numbers[-1]):  # "2 plums and 6 figs make 8"
            return numbers[-1].answer
        return super().leading(text)

    def stated(self, lines: Sequence[str], in_prose: bool) -> str | None:
        if _is_numbered_list(lines):
            return None
        first = sentences(lines[0].strip())[0]
        if not re.match(r"\W*\d[\d,.]*(?:[,;] | \(| because| since)", first) and (bold := self.in_bold(first)):
            return bold
        # An ordinal is the answer if it comes first, is a place, or is the only number: not in "the 3rd day has 8".
        answer, ordinal = super().stated(lines, in_prose), _ORDINAL.search(text := plain(first))
        if not ordinal or phrases.NEGATION.search(text, 0, ordinal.start()) or re.match(r"\W*\d+\b", text):
            return answer
        is_answer = answer is None or ordinal.start() == 0 or text.startswith((" place", " position"), ordinal.end())
        return self.leading(_ORDINAL.sub(_cardinal, text[ordinal.start() :])) if is_answer else answer

    def opening(self, lines: Sequence[str]) -> str | None:
        first = plain(lines[0])
        is_working = _is_numbered_list(lines) or not re.match(r"[^\s=]+(?:$|[.,] \D| \(\D| because| since)", first)
        return None if is_working else super().opening(lines)


def _cardinal(ordinal: re.Match[str]) -> str:
    return ordinal[1] or str(ORDINALS.index(ordinal[2].casefold()) + 1)


def _is_numbered_list(lines: Sequence[str]) -> bool:
    return len(lines) > 1 and re.match(r"1[.)] \S", plain(lines[0])) is not None
