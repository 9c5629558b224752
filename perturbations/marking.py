"""Splits a text into words, and marks each character with the reasons to protect it."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache, cached_property
from itertools import accumulate, compress, pairwise
from operator import itemgetter

from perturbations import regions
from perturbations.protection import Protection, Reason
from perturbations.words import FUNCTION_WORDS, OPENERS, TITLE_LINKS, WORD, parts, reasons_to_keep

# Plain integers, because arithmetic on flags is slow.
_NAME, _KEY_WORD, _PAYLOAD = int(Reason.NAME), int(Reason.KEY_WORD), int(Reason.PAYLOAD)
_BYTE = [bytes([value]) for value in range(256)]
LINE_BREAK = re.compile(r"[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")
_SIGN = re.compile(r"[-+*=<>^%$€£¥×÷−,.](?:(?<![-,.])|(?=\d)(?<!\w[-.])|(?<= -) )")
_SENTENCE_BREAK = re.compile(r'[.!?:\n"“]')
_LONGEST_TITLE_LINK = 3  # Words, as in "Return of the King".


@cache
def _adding(reason: int) -> bytes:
    return bytes(value | reason for value in range(256))


class Marking:
    """One text under one protection. It is worked out once, and shared by all perturbations."""

    def __init__(self, text: str, protection: Protection, keep: Iterable[str] = ()) -> None:
        self.text = text
        self.protection = protection
        pieces = WORD.split(text)
        offsets = list(accumulate(map(len, pieces)))
        self.words, self.starts, self.ends = pieces[1::2], offsets[0:-1:2], offsets[1::2]
        self.gaps = pieces[0::2]  # What precedes each word, and at the end what follows the last.
        self.marks = bytearray(len(text))

        options = list(regions.options(text))
        phrases = list(regions.found(protection.key_phrases, text))
        self._mark_words(self._mentioned_in(options + phrases), {word.lower() for word in keep})
        self._mark(options, Reason.OPTIONS)
        self._mark(phrases, Reason.KEY_WORD)
        self._mark(regions.payload(text, protection), Reason.PAYLOAD)
        self._mark((match.span() for match in _SIGN.finditer(text)), Reason.NUMBER)
        self._mark((match.span() for match in LINE_BREAK.finditer(text)), Reason.LINE_BREAK)

    @cached_property
    def word_count(self) -> int:
        """What a rate is a share of. A bare number is not a word."""
        return sum(map(str.isalpha, map(itemgetter(0), self.words)))

    @cached_property
    def word_ends(self) -> dict[int, int]:
        return dict(zip(self.starts, self.ends, strict=True))

    @cached_property
    def content_words(self) -> frozenset[str]:
        return frozenset(map(str.lower, set(self.words))) - FUNCTION_WORDS

    @cached_property
    def protected_words(self) -> frozenset[str]:
        """This text's own names, key words and payload words, of which no edit may make another."""
        marked = set(compress(self.words, map(self.marks.__getitem__, self.starts)))
        return frozenset(map(str.lower, marked)) - FUNCTION_WORDS | self.protection.key_words

    def touching(self, start: int, end: int) -> range:
        """The positions in `words` of those that overlap or adjoin a span."""
        return range(bisect_left(self.ends, start), bisect_right(self.starts, end))

    def _mark(self, spans: Iterable[regions.Span], reason: int) -> None:
        table = _adding(reason)
        for start, end in spans:
            self.marks[start:end] = self.marks[start:end].translate(table)

    def _mentioned_in(self, spans: Iterable[regions.Span]) -> set[str]:
        return {word for start, end in spans for word in WORD.findall(self.text[start:end].lower())} - FUNCTION_WORDS

    def _mark_words(self, mentioned: set[str], keep: set[str]) -> None:
        key_words = self.protection.key_words
        by_word = {}
        for word in set(self.words):
            lower, reasons = word.lower(), reasons_to_keep(word)
            if lower in key_words or lower in mentioned or not (word.isalpha() or key_words.isdisjoint(parts(lower))):
                reasons |= _KEY_WORD
            by_word[word] = reasons | _PAYLOAD if lower in keep else reasons
        by_position = list(map(by_word.__getitem__, self.words))
        self._settle_names(by_position)
        marks = self.marks
        for start, end, reasons in compress(zip(self.starts, self.ends, by_position, strict=True), by_position):
            marks[start:end] = _BYTE[reasons] * (end - start)

    def _settle_names(self, reasons: list[int]) -> None:
        """Free the capitals that only open a sentence, and protect the small words inside titles."""
        words, gaps = self.words, self.gaps
        capitals = [i for i, reason in enumerate(reasons) if reason & _NAME]
        openers = {i for i in capitals if self._opens_sentence(i)}
        names = [i for i in capitals if i not in openers]
        seen_as_names = {words[i] for i in names}
        for i in openers:
            word = words[i]
            following = self.text[self.ends[i] : self.ends[i] + 2]
            starts_title = word in ("The", "A", "An") and following.startswith(" ") and following.isupper()
            if not starts_title and (word not in seen_as_names or word.lower() in FUNCTION_WORDS):
                reasons[i] &= ~_NAME
        for before, after in pairwise(names):
            between = slice(before + 1, after)
            if (
                0 < after - before - 1 <= _LONGEST_TITLE_LINK
                and TITLE_LINKS.issuperset(words[between])
                and set(gaps[before + 1 : after + 1]) == {" "}
            ):
                reasons[between] = [reason | _NAME for reason in reasons[between]]

    def _opens_sentence(self, i: int) -> bool:
        word = self.words[i]
        lower = word.lower()
        return lower in OPENERS and word[1:] == lower[1:] and (i == 0 or bool(_SENTENCE_BREAK.search(self.gaps[i])))
