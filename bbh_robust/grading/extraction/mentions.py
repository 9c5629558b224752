"""Finds where a sentence names an option, a fixed choice or a number, without judging what it says of them."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from bbh_robust.grading.extraction.phrases import NEGATION
from bbh_robust.grading.extraction.reading import UNDECIDED
from bbh_robust.grading.numerals import NUMBER, number_value, spell_number
from perturbations.options import option_target


class Mention(NamedTuple):
    answer: str  # UNDECIDED where it contradicts itself, as one option's letter with another's text does.
    start: int
    end: int
    is_label: bool = False  # "(B)" can only mean the option; "line" may be just a word.


_LINK = r"(?:is|because|since|as|and|or|seems|would|fits)\b"
_LABEL = re.compile(
    # In brackets: "(b)".
    r"(?<!\w)(?:(?i:option|choice|letter|statement|sentence) )?[(\[<{] ?([A-Za-z]) ?[)\]>}]"
    # Named as one: "option B".
    r"|\b(?i:option|choice|letter|statement|sentence):? \"?([A-Z]|[b-h])\b(?!')\)?"
    # Set apart at the start: "b.", "B - text".
    r"|^\W{0,4}([A-Za-z])(?:[).:,\"'](?!\w)|$| (?=[-–—(])|(?=/))"
    # A capital where a word could not stand: "it is B.", "A or B".
    rf"|(?:^|(?<=\bis )|(?<=\bbe )|(?<=\bor )|(?<=\band )|(?<=\bnot )|(?<=\bbut )|(?<=ly )|(?<=\b[Ss]o )|(?<='s )"
    rf"|(?<=say )|(?<=[:,;=>→] )|(?<=/))(?!I would)\"?([A-Z])(?:\)|(?=[.,;:!/\"](?!\d)|$| {_LINK}| [-–—(]))"
    # Straight before its text, unless it is a word too.
    r"|^([B-HJ-Z])(?= [A-Za-z\"])"
)
_LABEL_TO_TEXT = re.compile(r"[-–—:.,\"'( ]*(?:(?:an?|the|which is|i\.e\.,?) )?\"?", re.IGNORECASE)
# "No" before a noun is not an answer, and nor is the "one" of "which one".
_DETERMINER = re.compile(rf" (?!{_LINK}|(?:you|it|he|she|they|the|I|but|for|given|here)\b)[a-z]|-\w")
_STEP_NUMBER = re.compile(r"^\d{1,2}[):] \S|[Ss]tep \d")
_PRONOUN_ONE = re.compile(
    r"(?:the|this|that|which|each|every|no|any|last|first|another) one|one (?:of|by|another)\b", re.I
)
# A number with one of these before or after it is only a part of an expression: ±4, √2, 2^5, 4π, 4x, 4:30.
_OPERATOR_BEFORE = re.compile(
    r"(?:[±∓√≤≥]|\+/?-|\+/|\\(?!approx|Rightarrow|to\b)[a-z]+(?:_\S+)?|\b(?:sqrt|log|ln|sin|cos|tan|root of|plus or))"
    r"[ {(\[]*$|(?:[\d)}]\^|[πa-z}]/)[{(]?$|\}\{$|\b[a-z] ?[<>] ?$"
)
_OPERATOR_AFTER = re.compile(
    r" ?(?:[-+*/×·] ?|times (?:the )?)?"
    r"(?:[√π±]|\\(?!approx|end)[a-z]|(?:pi|sqrt|(?:square )?root|squared|cubed)\b)"
    r"|[²³⁴-⁹^]|[abeiknxyz]\b|\([\da-z] ?[-+)]|:(?!00)\d|/\d| ?[-+*] ?[a-z]\b(?! [a-z])"
)


def find_numbers(text: str) -> list[Mention]:
    found = []
    for number in NUMBER.finditer(text):
        start, end = number.span()
        before = text[max(0, start - 20) : start]
        is_pronoun = number[0].lower() == "one" and _PRONOUN_ONE.search(text, max(0, start - 8), end + 8)
        is_unit_or_minutes = re.search(r"[a-z]\^\{?$|\d:$", before)
        is_ordinal = re.match(r"(?:st|nd|rd|th)\b", text[end : end + 3])
        if not (is_pronoun or is_unit_or_minutes or is_ordinal or _STEP_NUMBER.match(text, max(0, start - 5))):
            is_part = _OPERATOR_BEFORE.search(before) or _OPERATOR_AFTER.match(text, end)
            found.append(Mention(UNDECIDED if is_part else spell_number(number), start, end))
    return found


def find_choices(text: str, choices: Sequence[str]) -> list[Mention]:
    spellings = {choice.replace("_", " "): choice for choice in choices} | {choice: choice for choice in choices}
    found = _longest(
        [Mention(choice, *span) for spelling, choice in spellings.items() for span in _occurrences(spelling, text)]
    )
    return [_with_negation(mention, text, choices) for mention in found]


def find_option_mentions(text: str, options: Sequence[str]) -> list[Mention]:
    """By letter, by text, or by both at once."""
    texts = _option_texts(text, options) or _option_texts(text, [option.removeprefix("The ") for option in options])
    labels = [
        Mention(option_target(position), *label.span(), is_label=True)
        for label in _LABEL.finditer(text)
        if (position := ord(label[label.lastindex or 0].upper()) - ord("A")) < (len(options) or 26)
    ]
    return _longest([*(_with_its_text(label, text, texts) for label in labels), *texts])


def _option_texts(text: str, wordings: Sequence[str]) -> list[Mention]:
    numbers = find_numbers(text) if any(map(NUMBER.fullmatch, wordings)) else []
    named: dict[tuple[int, int], str] = {}
    for position, wording in enumerate(wordings):
        value = number_value(wording)  # "3" names the option "three".
        by_value = ((each.start, each.end) for each in numbers if number_value(each.answer) == value)
        for span in _occurrences(wording, text) if value is None else by_value:
            named[span] = UNDECIDED if span in named else option_target(position)  # A shared text names neither.
    return [Mention(answer, *span) for span, answer in named.items()]


def _with_its_text(label: Mention, text: str, texts: Sequence[Mention]) -> Mention:
    gap = _LABEL_TO_TEXT.match(text, label.end)
    following = [mention for mention in texts if gap and label.end <= mention.start <= gap.end()]
    if not following:  # The text may come first instead, as in '"heron" (C)'.
        preceding = (each for each in texts if each.answer == label.answer and 0 <= label.start - each.end <= 2)
        return label._replace(start=next(preceding, label).start)
    end = max(mention.end for mention in following)
    if any(mention.answer == label.answer and mention.end == end for mention in following):
        return label._replace(end=end)
    is_whole_phrase = re.match(r"\W*$|[.,;\"]", text[end:])
    return label._replace(answer=UNDECIDED, end=end) if is_whole_phrase else label


def _occurrences(phrase: str, text: str) -> Iterator[tuple[int, int]]:
    if not phrase or phrase.lower() not in text.lower():
        return
    for found in re.finditer(rf"(?<![\w/-]){re.escape(phrase)}(?!'?\w|/\d)|(?<=/){re.escape(phrase)}\b", text, re.I):
        is_also_a_word = len(phrase) <= 2 and phrase.isalpha()
        if not (is_also_a_word and _DETERMINER.match(text, found.end())):
            yield found.span()


def _with_negation(mention: Mention, text: str, choices: Sequence[str]) -> Mention:
    """Of two opposites such as valid and invalid, "not valid" names the other."""
    if len(choices) != 2 or not max(choices, key=len).lower().endswith(min(choices, key=len).lower()):
        return mention
    negations = list(NEGATION.finditer(text, 0, mention.start))
    if negations and re.fullmatch(r" (?:(?:an?|be|\w+ly) ){0,3}", text[negations[-1].end() : mention.start]):
        return Mention(choices[1 - choices.index(mention.answer)], negations[-1].start(), mention.end)
    return mention


def _longest(mentions: Sequence[Mention]) -> list[Mention]:
    """In order, without those that overlap an earlier or a longer one."""
    kept: list[Mention] = []
    for mention in sorted(mentions, key=lambda mention: (mention.start, -mention.end)):
        if not kept or mention.start >= kept[-1].end:
            kept.append(mention)
    return kept
