"""Tells whether text that is not UTF-8 is in Windows-1252, or in another code page that it would garble.

Any bytes can be decoded in any of them, so each is judged by the words that it makes.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

_CODE_PAGES = ("cp1252", "cp1250", "cp850", "mac-roman", "cp1254", "iso-8859-2", "cp852")  # Common ones first.
_SAMPLE = 2000  # Words. More would not change the verdict.
_HIGH_BYTES = re.compile(rb"[\x80-\xff][A-Za-z\x80-\xff]{0,40}")
_START_OF_WORD = re.compile(rb"[A-Za-z]*\Z")

_LETTER = r"[^\W\d_¹²³ºª¼½¾ˆˇµ]"
_VOWEL = "[aeiouyàáâãäåæèéêëìíîïòóôõöøùúûüýÿœąăāęěēėīįıőůűūų]"
_CONSONANT = f"(?:(?!{_VOWEL}){_LETTER})"
_GARBLE = (  # What no language writes. These patterns are matched in lower case.
    r"[\ufffd\x80-\x9f─-◿¤¦¨¯¸ˆˇ˘˙˚˛˜˝ƒ‗⁄ﬁﬂ\uf8ff]|^[žšÿ]$|^‚[^‘]*$|aá",  # No character at all, or none that prose has.
    rf"{_LETTER}(?:[^\w\x00-\x7f\xa0\xad’´–—…·×]|[¹²³ºª¼½¾µ]){_LETTER}",  # A sign inside a word.
    rf"{_LETTER}[‚„¡¿‡†‰¢£¥§¶¬±÷¹¼½¾•∂∑∏∫√≈∆]|{_LETTER}{{3}}[³ºª]",  # A sign that ends no word.
    rf"[‡†‰¢£¥§¶¬±÷¹³¼½¾®©™∂∑∏∫√≈∆]{_LETTER}{{2}}",  # One that begins none.
    r"[a-z]’(?!(?:s|t|d|m|n|re|ve|ll|clock)\b)[b-df-gj-np-tv-xz](?<!\b[do]’.)",  # An apostrophe that shortens nothing.
    r"[a-z]{2}(?:–[a-z]|—[b-hj-z])\b|^[b-hj-z]—[a-z]{2}",  # A dash that cuts one letter off.
)
_SPELLINGS = (  # For each language, its letters outside ASCII, and where they may stand.
    "[äöüßé]",  # German.
    "[äöåé]",  # Swedish and Finnish.
    rf"[åé]|(?<!{_VOWEL})æ|ø(?!i)",  # Danish and Norwegian.
    rf"[áðéíóúö]|(?<!{_VOWEL})æ|\bþ|ý\B",  # Icelandic.
    rf"[äöü]|(?<!y)õ|[šž](?={_VOWEL})",  # Estonian.
    "[éëïöü]",  # Dutch.
    rf"[éàâçëîïôûüù]|(?<!i)ê|œ(?=u|il)|(?<!a)è(?={_CONSONANT})",  # French.
    rf"[áéíóúü]|ñ(?={_VOWEL})",  # Spanish.
    r"[áàâçéíóôú]|(?<!i)ê|ê(?=n)|õ(?=e)|ã(?=[oe])|(?<=[mhç])ã",  # Portuguese.
    r"(?<![aeo])[àèéìòù]\b",  # Italian.
    rf"[àçéíïóúü]|\B(?<!a)[èò](?={_CONSONANT}|i)|(?<=qu)è",  # Catalan.
    rf"[ąęółż]|(?<!{_CONSONANT})[ńź]|[ćś]",  # Polish.
    rf"[áäéěíóôúůýšžľďť]|(?<!{_CONSONANT})[čřň]|[čřň](?={_VOWEL})",  # Czech and Slovak.
    rf"[šž]|(?<!{_CONSONANT})[čćđ]|[čćđ](?={_VOWEL})",  # Croatian and Slovene.
    "[áéíóöőúüű]",  # Hungarian.
    "[ăâîşţ]",  # Romanian.
    "[çğıöşüâ]",  # Turkish.
)


class Misreading(NamedTuple):
    """A word that makes more sense in another code page."""

    encoding: str
    word: bytes


def likelier_code_page(chunks: Iterable[bytes]) -> Misreading | None:
    """None where Windows-1252 reads the text as well as any other does."""
    words = set(islice(_words(chunks), _SAMPLE))
    texts = {encoding: {word: word.decode(encoding, "replace") for word in words} for encoding in _CODE_PAGES}
    garbled = {encoding: {word for word in words if _is_garbled(texts[encoding][word])} for encoding in _CODE_PAGES}
    foreign = {encoding: garbled[encoding] | _outside_one_language(texts[encoding]) for encoding in _CODE_PAGES}
    slack = len(words) // 50  # In a long text, a few names that happen to read better in another prove nothing.
    for encoding in sorted(_CODE_PAGES, key=lambda each: len(garbled[each]) + len(foreign[each])):
        # Names from many lands fit no one language, so letters count only for a reading that does fit one.
        is_one_language = len(foreign[encoding]) <= len(words) // 10
        for odd in (garbled, foreign) if is_one_language else (garbled,):
            if len(odd["cp1252"]) - len(odd[encoding]) > slack:
                differing = (
                    word for word in odd["cp1252"] - odd[encoding] if texts[encoding][word] != texts["cp1252"][word]
                )
                if word := max(sorted(differing), key=len, default=None):
                    return Misreading(encoding, word)
    return None


def _words(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Those that have a byte outside ASCII."""
    for chunk in chunks:
        for found in _HIGH_BYTES.finditer(chunk):
            start = _START_OF_WORD.search(chunk[max(found.start() - 20, 0) : found.start()])
            yield (start[0] if start else b"") + found[0]


def _is_garbled(text: str) -> bool:
    return bool(re.search("|".join(_GARBLE), text.lower())) or any(map(_mixes_cases, re.findall(f"{_LETTER}+", text)))


def _mixes_cases(letters: str) -> bool:
    """Whether an accented letter is in another case than the rest of its word."""
    rest = letters[1:].replace("ß", "")
    accented, plain = ("".join(each for each in rest if each.isascii() == wanted) for wanted in (False, True))
    is_capital_among_small = accented != accented.lower() and (plain.islower() or letters[0].islower())
    is_small_among_capitals = accented != accented.upper() and len(plain) > 1 and plain.isupper()
    return is_capital_among_small or is_small_among_capitals


def _outside_one_language(texts: Mapping[bytes, str]) -> set[bytes]:
    """The words that are left over by the language that can spell the most of them."""
    patterns = (re.compile(rf"(?![a-z]|{spelling}){_LETTER}") for spelling in _SPELLINGS)
    lowered = {word: text.replace("İ", "i").lower() for word, text in texts.items()}
    return min(({word for word, text in lowered.items() if pattern.search(text)} for pattern in patterns), key=len)
