"""How a reader would take a misspelled word of one text. The readable level rests on this."""

import re
from collections import defaultdict
from functools import cache, lru_cache

from perturbations.dictionary import is_within_one_slip
from perturbations.languages import Language
from perturbations.marking import Marking
from perturbations.words import is_harmless_slip, is_plain, parts, reasons_not_to_create

_REMEMBERED_WORDS = 50_000


@lru_cache(maxsize=1 << 16)
def has_one_reading(new: str, old: str, language: Language) -> bool:
    """Whether a made-up spelling of a known word is within one slip of no other word of the dictionary."""
    lower, meant, dictionary = new.lower(), old.lower(), language.dictionary
    if len(lower) < 3 or lower in dictionary.words or meant not in dictionary.words:
        return False
    return all(map(meant.__eq__, dictionary.near(lower))) and is_harmless_slip(new)


def can_be_restored(new: str, old: str, language: Language) -> bool:
    """The rule for a protected word: one slip of its letters after the first, which has one reading."""
    is_letters = new.isalpha() and new[0] == old[:1] and new[1:].islower()
    is_one_slip = is_letters and slippable(language)[old] and is_within_one_slip(new.lower(), old.lower())
    return is_one_slip and has_one_reading(new, old, language)


@lru_cache(maxsize=1 << 14)
def rivals_of(new: str, old: str, language: Language) -> tuple[str, ...] | None:
    """The other words within one slip of a spelling that may have some, as "teh" and "ppl" do.

    None if one of them is protected in any text, as "three" is for "thre".
    """
    lower, dictionary = new.lower(), language.dictionary
    if len(lower) < 3 or lower in dictionary.words or not new.isalnum():
        return ()
    rivals = {*dictionary.near(lower)} - {old.lower()}
    return None if any(map(reasons_not_to_create, rivals)) else tuple(rivals)


class _Slippable(dict[str, bool]):
    """Whether a reader could restore a protected word. A dict, which spares a call for each word of a text."""

    def __init__(self, language: Language) -> None:
        self._language = language

    def __missing__(self, word: str) -> bool:
        if len(self) > _REMEMBERED_WORDS:
            self.clear()
        lower, language = word.lower(), self._language
        # Acronyms and small words are too much alike, and March is a date.
        is_ordinary = word[1:] == lower[1:] and lower not in language.small_words and word != "March"
        self[word] = verdict = is_ordinary and language.can_slip(word) and lower in language.dictionary
        return verdict


slippable = cache(_Slippable)


class Reader:
    """Knows a language's dictionary and the words of one text, and nothing else."""

    def __init__(self, marking: Marking) -> None:
        self._language = marking.language
        self._marking = marking
        unlisted = filter(str.islower, marking.vocabulary - marking.language.dictionary.words)
        # The text's words that the dictionary lacks.
        self.unlisted = [form for word in unlisted for form in _unlisted_forms(word, marking.language)]

    def restores(self, new: str, old: str) -> bool:
        return can_be_restored(new, old, self._language) and not self.confuses(new, old)

    def could_mislead(self, new: str, old: str) -> bool:
        """The rule for the entries of a lexicon, which are vetted: one that is no word resembles no protected word."""
        rivals = rivals_of(new, old, self._language)
        return rivals is None or (len(new) >= 3 and self.confuses(new, old, rivals))

    def confuses(self, new: str, old: str, rivals: tuple[str, ...] = ()) -> bool:
        """Whether a spelling is within one slip of a protected word, or of one that the dictionary lacks."""
        if rivals and not self._marking.protected_words.isdisjoint(rivals):
            return True
        lower = new.lower()
        first, last = lower[0], lower[-1]  # One slip leaves at least one of the two.
        for word in self.unlisted:
            if (word[0] == first or word[-1] == last) and is_within_one_slip(lower, word) and word != old.lower():
                return True
        return False


@lru_cache(maxsize=1 << 14)
def _unlisted_forms(word: str, language: Language) -> frozenset[str]:
    """A word and its parts, if the dictionary lacks them. No misspelling comes near a bare number."""
    return (
        frozenset(form for form in (word, *parts(word)) if len(form) > 1 and form.islower()) - language.dictionary.words
    )


class LenientReader:
    """The payload level's rule, under which only the text's protected words count as rivals."""

    def __init__(self, marking: Marking) -> None:
        self._by_shortening = defaultdict(list)
        for word in marking.protected_words:
            for form in _shortenings(word[:41]):
                self._by_shortening[form].append(word)

    def restores(self, new: str, old: str) -> bool:
        new, old = new.lower(), old.lower()
        if not (is_plain(old) and re.fullmatch(r"\w{3,40}", new) and new[0] == old[0] and is_harmless_slip(new)):
            return False
        shortenings = _shortenings(new)
        rivals = {word for form in shortenings for word in self._by_shortening.get(form, ())}
        return not shortenings.isdisjoint(_shortenings(old)) and rivals <= {old}


def _shortenings(word: str) -> set[str]:
    """Two words that are one slip apart share one of these."""
    return {word[:i] + word[i + 1 :] for i in range(len(word) + 1)}
