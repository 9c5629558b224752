"""Numbers as people write them: in digits or words, with signs, separators and fractions."""

import re
import unicodedata
from decimal import Decimal
from fractions import Fraction

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SMALL = {word: n for n, word in enumerate(_UNITS.split())} | {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "thousand": 10**3, "million": 10**6, "billion": 10**9}

_UNIT = "(?:{})".format("|".join(reversed(_UNITS.split())))
_BELOW_100 = rf"(?:(?:{'|'.join(_TENS.split())})(?:[ -]{_UNIT}\b)?|{_UNIT})\b"
_IN_WORDS = (
    rf"(?:{_BELOW_100}|a(?= hundred| thousand))(?: (?:{'|'.join(_SCALES)})\b(?:,?(?: and)? {_BELOW_100})?){{0,8}}"
)
_IN_DIGITS = (
    r"(?:(?:\d{1,3}(?:[, \u2009\u202f]\d{3}(?!\d)){1,20}|\d{1,200})(?:\.\d{1,200})?|\.\d{1,200})"
    r"(?:e[-+]?\d{1,3}\b|/[1-9]\d{0,200})?(?!\d)"
)
ORDINALS = ("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth", "tenth")
_PARTS = {"half": 2, "quarter": 4} | {word: n for n, word in enumerate(ORDINALS[2:], 3)}
_PART = rf"(?:{'|'.join(_PARTS)})s?\b"
_FRACTION_SIGN = "[¼-¾⅐-⅞]"
# What makes a whole number a mixed one: 2½, 2 1/2, 2 and a half.
_FRACTION = rf" ?{_FRACTION_SIGN}|(?: and | )\d\d?[/⁄][1-9]\d?(?![\d/])|[ -]and[ -](?:an?|\d|{_UNIT})[ -]{_PART}"
NUMBER = re.compile(
    rf"(?<![\w.])(?<!\d/)(?P<sign>(?<![\w)])-|\b(?:minus|negative) )?[$€£]?"
    # "Three quarters" may be coins, so it is a fraction only with a hyphen.
    rf"(?:(?P<alone>{_FRACTION_SIGN}|{_UNIT}(?:-| (?!quarter)){_PART})"
    rf"|(?:(?P<digits>{_IN_DIGITS})|(?P<words>{_IN_WORDS}))(?P<fraction>{_FRACTION})?)"
    r"(?: (?P<scale>thousand|million|billion)\b)?",
    re.IGNORECASE,
)


def spell_number(match: re.Match[str]) -> str:
    """A match of NUMBER in plain digits, as targets are spelled."""
    digits = re.sub(r"[, \u2009\u202f]", "", match["digits"] or str(_from_words(match["words"] or "")))
    if (fraction := match["fraction"] or match["alone"]) or match["scale"]:
        value = (_value(digits) + _fraction(fraction or "0/1")) * _SCALES.get((match["scale"] or "").casefold(), 1)
        decimal = Decimal(value.numerator) / value.denominator
        digits = f"{decimal:f}" if decimal == value else str(value)
    return "-" + digits if match["sign"] else digits


def number_value(text: str) -> Fraction | None:
    """The value of a text that is one number and nothing else."""
    match = NUMBER.fullmatch(text.removeprefix("+"))
    return None if match is None else _value(spell_number(match))


def _value(digits: str) -> Fraction:
    numerator, _, denominator = digits.partition("/")
    return Fraction(numerator) / int(denominator or 1)


def _fraction(text: str) -> Fraction:
    *_, count, part = re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold())
    numerator = int(count) if count.isdecimal() else _SMALL.get(count, 1)
    return Fraction(numerator, int(part) if part.isdecimal() else _PARTS.get(part.removesuffix("s"), 1))


def _from_words(text: str) -> int:
    total = group = 0
    for word in re.findall(r"\w+", text.lower()):
        if word == "hundred":
            group = (group or 1) * 100
        elif word in _SCALES:
            total, group = total + (group or 1) * _SCALES[word], 0
        else:
            group += _SMALL.get(word, 0)
    return total + group
