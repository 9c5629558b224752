"""Decides what a distance may be asked about.

Closeness is not correctness: "valid" is near "invalid", and 1608 is near 1603. So a distance is only ever shown a pair
of texts that could be two spellings of one answer.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from rapidfuzz.distance import DamerauLevenshtein

from bbh_robust.core.tasks import AnswerKind
from bbh_robust.grading.attempt import Attempt
from bbh_robust.grading.exact import bare_tokens, exact_match, normalise
from bbh_robust.grading.numerals import NUMBER, spell_number
from perturbations.options import find_options, option_target

_LONGEST = 5000
_LONGEST_SENTENCE = 120
# Words that make another answer if they differ at all: numbers, labels, truth values, negations and dates.
_DECISIVE = re.compile(
    r"[-+]?\d+(?:[.,]\d+)*|[<>=%+#]|n't\b|(?<!')\b(?:[b-z]|[ivx]{2,5}|yes|no|true|false|unknown|not|never|none|cannot"
    r"|without|first|second|third|(?:four|fif|six|seven|eigh|nin|ten)th|last|am|pm|bc|ad)\b"
    r"|\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?=(?:r?uary|ch|il|e|y|ust|t|tember|ober|ember)?\b)"
    r"|\b(?:mon|tue|wed|thu|fri|sat|sun)(?=(?:\w{0,3}day)?\b)"
)
_NEGATING_PREFIXES = ("in", "im", "il", "ir", "un", "non", "dis", "a", "anti")


class Pair(NamedTuple):
    answer: str
    expected: str
    leeway: float = 1  # Multiplies the threshold.


def pair_to_measure(attempt: Attempt) -> Pair | bool:
    """The two texts to measure, or the outcome itself where it does not depend on a distance."""
    if exact_match(attempt):
        return True
    task = attempt.task
    if task.kind is AnswerKind.REPLY and len(attempt.expected) > _LONGEST_SENTENCE:
        return _long_replies(normalise(attempt.answer, task), normalise(attempt.expected, task))
    if task.kind is AnswerKind.NUMBER or len(attempt.answer) > _LONGEST:
        return False
    if task.kind in (AnswerKind.OPTION, AnswerKind.CHOICE):
        return _misspelled_choice(attempt)
    if task.kind in (AnswerKind.TEXT, AnswerKind.REPLY):
        answer, expected = normalise(attempt.answer, task), normalise(attempt.expected, task)
        is_labels = re.fullmatch(r"[A-Z, ]+", attempt.expected)  # Such as "AC, D".
        return Pair(answer, expected) if not is_labels and _could_be_same_text(answer, expected) else False
    items, wanted = bare_tokens(attempt.answer, task), bare_tokens(attempt.expected, task)
    if items == wanted:
        return True
    is_respelled = task.kind is AnswerKind.WORDS and _in_the_same_order(items, wanted)
    return Pair(" ".join(items), " ".join(wanted)) if is_respelled else False


def _long_replies(answer: str, expected: str) -> Pair | bool:
    """Any two long replies differ in a "not" or in the order of their words, so only their figures must agree."""
    figures, wanted = (set(re.findall(r"\d+(?:[.,]\d+)*", text)) for text in (answer, expected))
    return Pair(answer[:_LONGEST], expected[:_LONGEST]) if figures == wanted else False


def _misspelled_choice(attempt: Attempt) -> Pair | bool:
    texts = {choice: choice for choice in attempt.task.choices}
    if attempt.task.kind is AnswerKind.OPTION:
        texts = {option_target(position): option.text for position, option in enumerate(find_options(attempt.question))}
    answer = attempt.answer.casefold()
    # A word of the question is no misspelling: "rain man" is not a try at "ruin man".
    if attempt.expected not in texts or attempt.answer in texts or answer in attempt.question.casefold():
        return False
    expected = texts.pop(attempt.expected).casefold()
    edits = DamerauLevenshtein.distance(answer, expected)
    is_clearly_nearest = all(
        DamerauLevenshtein.distance(answer, text.casefold()) >= 2 * edits for text in texts.values()
    )
    # "Not" and "yet" are other words, while "yse" is a slip.
    is_slip = edits <= len(expected) / 4 or (edits == 1 and set(answer) == set(expected))
    keeps_facts = expected in ("yes", "no", "true", "false") or _says_the_same(answer, expected)
    # That no other choice comes close is evidence too, so the threshold is doubled.
    return Pair(answer, expected, leeway=2) if is_clearly_nearest and is_slip and keeps_facts else False


def _could_be_same_text(answer: str, expected: str) -> bool:
    if not _says_the_same(answer, expected):
        return False
    if re.search(r",(?! )|,.*,", expected):
        return _in_the_same_order(re.split(r", ?| ", answer), re.split(r", ?| ", expected))
    words, wanted = re.findall(r"\w+", answer), re.findall(r"\w+", expected)
    shared = set(words) & set(wanted) - {"a", "an", "the"}
    return [word for word in words if word in shared] == [word for word in wanted if word in shared]


def _in_the_same_order(items: Sequence[str], wanted: Sequence[str]) -> bool:
    """Whether each item is the one that belongs in its place, at worst misspelled."""
    if len(items) != len(wanted):
        return False
    for item, right in zip(items, wanted, strict=True):
        if item == right:
            continue
        edits = DamerauLevenshtein.distance(item, right)
        if edits > len(right) / 3 or not _says_the_same(item, right):
            return False
        if any(DamerauLevenshtein.distance(item, other) < edits for other in wanted):
            return False
    return True


def _says_the_same(answer: str, expected: str) -> bool:
    facts, wanted_facts = (_DECISIVE.findall(NUMBER.sub(spell_number, text)) for text in (answer, expected))
    words, wanted = (set(re.findall(r"\w+", text.replace("-", ""))) for text in (answer, expected))
    negated = any(
        prefix + word in others
        for ours, others in ((words - wanted, wanted), (wanted - words, words))
        for word in ours
        for prefix in _NEGATING_PREFIXES
    )
    return facts == wanted_facts and not negated
