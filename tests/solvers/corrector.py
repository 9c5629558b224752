"""A spelling corrector that shares no code with the product. It has pyspellchecker's dictionary and one text."""

import re
from functools import cache

from spellchecker import SpellChecker

# Not "5am" or "p0int", which it could only guess at.
TOKEN = re.compile(r"(?<!\w)[A-Za-z]{3,}(?:'[a-z]+)?(?!\w)")


@cache
def checker():
    return SpellChecker(distance=1)


@cache
def nearest(word):
    """The dictionary's words at a Damerau distance of 0 from a word, or else those at a distance of 1."""
    return {word} if word in checker() else checker().known(checker().edit_distance_1(word))


def corrected(text):
    """Each unknown word becomes the nearest word of the dictionary: one that the text has, or else the commonest."""
    present = set(TOKEN.findall(text.lower()))

    def correct(match):
        word = match[0]
        best = max(sorted(nearest(word.lower())), key=lambda each: (each in present, checker()[each]), default=word)
        if best.lower() == word.lower():
            return word
        return best.capitalize() if word[0].isupper() else best

    # A list to sort has rare words that the corrector would spoil, even in a question as written.
    prose, heading, words_to_sort = text.partition("List:")
    return TOKEN.sub(correct, prose) + heading + words_to_sort
