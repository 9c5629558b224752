"""Numbers as people write them: in digits or words, with signs, separators and fractions."""

import re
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
NUMBER = re.compile(
    rf"(?<![\w.±])(?<!\d/)(?P<sign>(?<![\w)])-|\b(?:minus|negative) )?[$€£]?"
    rf"(?:(?P<digits>{_IN_DIGITS})(?: (?P<scale>thousand|million|billion)\b)?|(?P<words>{_IN_WORDS}))",
    re.IGNORECASE,
)


def spell_number(match: re.Match[str]) -> str:
    """A match of NUMBER in plain digits, as targets are spelled."""
    digits = re.sub(r"[, \u2009\u202f]", "", match["digits"]) if match["digits"] else str(_from_words(match["words"]))
    if match["scale"]:
        digits = str(_value(digits) * _SCALES[match["scale"].casefold()])
    return "-" + digits if match["sign"] else digits


def number_value(text: str) -> Fraction | None:
    """The value of a text that is one number and nothing else."""
    match = NUMBER.fullmatch(text.removeprefix("+"))
    return None if match is None else _value(spell_number(match))


def _value(digits: str) -> Fraction:
    numerator, _, denominator = digits.partition("/")
    return Fraction(numerator) / int(denominator or 1)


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
