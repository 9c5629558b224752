"""How a reader would take a misspelled word of one text. The readable level rests on this."""

from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

from perturbations.dictionary import is_within_one_slip
from perturbations.languages import ENGLISH, Language
from perturbations.marking import Marking
from perturbations.words import SMALL_WORDS, is_harmless_slip, parts, reasons_not_to_create


class Spelling(NamedTuple):
    """What a dictionary alone says of a spelling that stands for a word."""

    rivals: tuple[str, ...]  # The other words within one slip of it.
    misleads: bool  # One of those is a number, a negation or a key word of any text, as "three" is for "thre".
    is_clear: bool  # It is no word, and has no rival.
    restores: bool  # It is clear, and just one slip of the letters after the first.


_NO_SLIP = Spelling((), misleads=False, is_clear=False, restores=False)


@lru_cache(maxsize=1 << 16)
def spelling_of(new: str, old: str, language: Language) -> Spelling:
    lower, meant, dictionary = new.lower(), old.lower(), language.dictionary
    if len(lower) < 3 or lower in dictionary.words:
        return _NO_SLIP
    rivals = dictionary.near(lower)
    is_one_slip = meant in rivals
    rivals.discard(meant)
    misleads = bool(rivals) and any(map(reasons_not_to_create, rivals))
    # A small English word has many neighbours, but grammar tells a reader which one is meant.
    is_exempt = meant in SMALL_WORDS and language is ENGLISH and not misleads
    is_clear = (is_exempt or not rivals) and meant in dictionary.words and is_harmless_slip(new)
    restores = is_clear and is_one_slip and new.isalpha() and new[0] == old[0] and new[1:].islower()
    return Spelling(tuple(rivals), misleads, is_clear, restores and may_slip(old, language))


@lru_cache(maxsize=1 << 15)
def may_slip(word: str, language: Language) -> bool:
    """Whether a reader could restore a protected word. Small words and acronyms are too alike, and March is a date."""
    lower = word.lower()
    is_ordinary = language.can_slip(word) and word[1:] == lower[1:] and word != "March"
    return is_ordinary and lower in language.dictionary and lower not in language.small_words


class Reader:
    """Knows a language's dictionary and the words of one text, and nothing else."""

    def __init__(self, marking: Marking) -> None:
        self._language = marking.language
        self._protected = marking.protected_words
        unlisted = (marking.vocabulary | self._protected) - marking.language.dictionary.words
        self._unlisted = frozenset[str]().union(*map(_unlisted_forms, unlisted, repeat(marking.language)))

    def restores(self, new: str, old: str) -> bool:
        """The rule for a protected word: one slip from it, and from no other word of the dictionary or of the text."""
        if not (new.isalpha() and may_slip(old, self._language)):
            return False
        spelling = spelling_of(new, old, self._language)
        return spelling.restores and not self.confuses(new, old, spelling.rivals)

    def could_mislead(self, new: str, old: str) -> bool:
        """The rule for the entries of a lexicon, which are vetted: one that is no word resembles no protected word."""
        spelling = spelling_of(new, old, self._language) if new.isalnum() else _NO_SLIP
        return spelling is not _NO_SLIP and (spelling.misleads or self.confuses(new, old, spelling.rivals))

    def confuses(self, new: str, old: str, rivals: tuple[str, ...]) -> bool:
        """Whether a spelling is within one slip of a protected word, or of one that the dictionary lacks."""
        if rivals and not self._protected.isdisjoint(rivals):
            return True
        lower = new.lower()
        first, last = lower[0], lower[-1]  # One slip leaves at least one of the two.
        for word in self._unlisted:
            if (word[0] == first or word[-1] == last) and is_within_one_slip(lower, word) and word != old.lower():
                return True
        return False


@lru_cache(maxsize=1 << 14)
def _unlisted_forms(word: str, language: Language) -> frozenset[str]:
    """A word and its parts, if the dictionary lacks them. No misspelling comes near a bare number."""
    return (
        frozenset(form for form in (word, *parts(word)) if len(form) > 1 and form.islower()) - language.dictionary.words
    )
