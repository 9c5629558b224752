"""How options, fixed choices and numbers are named."""

import re
from collections.abc import Sequence

from bbh_robust.grading.extraction.closed import LONGEST_SENTENCE, ClosedReader
from bbh_robust.grading.extraction.markup import plain, sentences, unquoted
from bbh_robust.grading.extraction.mentions import Mention, find_choices, find_numbers, find_option_mentions
from bbh_robust.grading.extraction.phrases import SUPPOSITION
from bbh_robust.grading.extraction.reading import UNDECIDED, Statement
from bbh_robust.grading.extraction.restatement import Restatement
from bbh_robust.grading.extraction.stance import is_asserted, is_hedged, is_rejected
from perturbations.options import find_options, option_target

_HEADLINE = re.compile(r"(?:The|This) (?:argument|sentence|statement|claim) is(?: \w+){1,3}(?:\.| because)")
_SOUGHT = re.compile(r"Which [\w ]{1,30}? (?:is|has) (?:an? |the )?(\w+)")
_SYNONYMS = {
    "yes": "true",
    "no": "false",
    "true": "yes",
    "false": "no",
    "y": "yes",
    "n": "no",
    "yep": "yes",
    "yeah": "yes",
    "nope": "no",
}


class OptionReader(ClosedReader):
    def __init__(self, question: str) -> None:
        super().__init__(question)
        self._options = [plain(option.text).rstrip(".") for option in find_options(question)]
        self._sought = _SOUGHT.match(question)

    def mentions(self, text: str) -> list[Mention]:
        return find_option_mentions(text, self._options)

    def described(self, lines: Sequence[str]) -> str | None:
        """Asked which is sarcastic, "(A) is sincere, while (B) is sarcastic" names two options and picks one."""
        if self._sought is None:
            return None
        fits = re.compile(rf"[\"']? (?:is|has) (?:\w+ly )?(?:an? |the )?{self._sought[1]}\b")
        answers = set()
        for sentence in (sentence for line in lines for sentence in sentences(line)[:20]):
            if len(sentence) > LONGEST_SENTENCE or not fits.search(sentence) or sentence.endswith("?"):
                continue
            mentions = [] if SUPPOSITION.search(sentence) else self.mentions(sentence)
            for mention in mentions:
                if fits.match(sentence, mention.end) and not is_rejected(sentence, mention):
                    answers.add(UNDECIDED if is_hedged(sentence, mention, mentions) else mention.answer)
        return answers.pop() if len(answers) == 1 else None

    def implied(self, sentence: str) -> str | None:
        """The subject of just one option: "the quail" for "The quail is the rightmost"."""
        subject = re.sub(r"^the ", "", unquoted(sentence).lower())
        fitting = [
            option_target(position)
            for position, option in enumerate(self._options)
            if re.match(rf"(?:the )?{re.escape(subject)} (?:is|are|was|were|has|had|\w+ed) ", option.lower())
        ]
        return fitting[0] if len(fitting) == 1 else None


class ChoiceReader(ClosedReader):
    def __init__(self, question: str, choices: Sequence[str]) -> None:
        super().__init__(question)
        self._choices = choices
        self._spellings = {choice.lower(): choice for choice in choices}
        self._restatement = Restatement(question)

    def mentions(self, text: str) -> list[Mention]:
        return find_choices(text, self._choices)

    def leading(self, text: str) -> str | None:
        if re.match(r"(?i)\W*(?:true|false)\W+(?:and|or)\b.*(?:=|\bis\b|\bto\b)", sentences(text)[0]):
            return None  # An expression that is being worked out.
        return super().leading(text)

    def opening(self, lines: Sequence[str]) -> str | None:
        headline = _HEADLINE.match(plain(lines[0]))
        return self._concluded(headline[0]) if headline else super().opening(lines)

    def implied(self, sentence: str) -> str | None:
        if synonym := self._spellings.get(_SYNONYMS.get(unquoted(sentence).lower().rstrip("!"), "")):
            return synonym
        affirms = self._restatement.affirms(sentence)
        return None if affirms is None else self._spellings.get("yes" if affirms else "no")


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

    def stated(self, statement: Statement) -> str | None:
        return None if _is_numbered_list(statement.lines) else super().stated(statement)

    def opening(self, lines: Sequence[str]) -> str | None:
        first = plain(lines[0])
        is_working = _is_numbered_list(lines) or not re.match(r"[^\s=]+(?:$|[.,] \D| \(\D| because| since)", first)
        return None if is_working else super().opening(lines)


def _is_numbered_list(lines: Sequence[str]) -> bool:
    return len(lines) > 1 and re.match(r"1[.)] \S", plain(lines[0])) is not None
