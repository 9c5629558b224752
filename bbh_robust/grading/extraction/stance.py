"""What a sentence says of an answer that it names: that it is the one, that it is not, or that it is one of several."""

import re
from collections.abc import Sequence

from bbh_robust.grading.extraction.mentions import Mention

_REACH = 50  # How many characters before a mention can bear on it.
_FILLER = (
    r"(?:\W|\b(?:an?|the|option|choice|answer|therefore|thus|then|indeed|still|just|most|again|also|about|of course"
    r"|in fact|that|it|is|s|equal to|maybe|perhaps|going to be|\w+ly)\b)*+"
)
_ONLY_FILLER = re.compile(f"(?i){_FILLER}")
_ASSERTS = re.compile(
    r"(?i)(?:[=:→]|\b(?:is|are|be|it's|that's|but|equals?|gives?(?: us)?|yields?|gets?|makes?|leaves|leaving|ha(?:ve|s)"
    rf"|draws|forms|so|therefore|thus|hence|total of|(?:evaluates|simplifies|comes) to|results in)\b){_FILLER}$"
)
_DENIES = re.compile(
    r"(?i)(?:\b(?:(?:can)?not|never|neither|nor|than|instead of|unlike|except|eliminat\w+|rul\w+ out|exclud\w+"
    rf"|at least|at most|leaving out|ignoring)|n't)(?: be| have| has| think| with)?{_FILLER}$"
)
_DISMISSED = re.compile(
    r"(?i)[-\"':,–— ]*(?:(?:(?:is|are|was|would be|seems?) (?:\w+ly )?)?(?:wrong|incorrect|ruled out|tempting)\b"
    r"|(?:is|are|was|does|do|can|would|could)(?: \w+ly)? ?n[o']t\b|[❌✗])"
)
_ENDORSED = re.compile(
    r"(?i)[-\"':,–— ]*(?:is (?:\w+ly )?(?:the )?)?(?:(?:correct|right|best)\b(?! of)|true\W*$|[✅✓])"
)
_JOINS = re.compile(
    r"(?i)(?:\W|\b(?:and|also|maybe|perhaps|possibly|as well as|though)\b)*+$|\W*if\b[^.]{1,80}[,;] (?:and |but )?$"
    rf"|.{{0,40}}\b(?:or|alternatively|(?:could|might|may) (?:also |well )?be)\b{_FILLER}$"
)
_LEFT_OPEN = re.compile(r"(?i)\W*(?:or|and)\W*$|\)? ?[-+*/×=](?: ?\(?-?\d|$)|,? (?:or|to) (?:more|fewer|less|\d)")


def opens(text: str, mention: Mention) -> bool:
    """Whether nothing of substance comes before it."""
    return _ONLY_FILLER.fullmatch(text, 0, mention.start) is not None


def is_asserted(text: str, mention: Mention) -> bool:
    """Whether it is what the sentence arrives at: "it is (B)", "= 8", "(B) is correct"."""
    follows_verb = _ASSERTS.search(text, max(0, mention.start - _REACH), mention.start)
    return bool(follows_verb or (mention.is_label and _ENDORSED.match(text, mention.end)))


def is_rejected(text: str, mention: Mention) -> bool:
    start = max(0, mention.start - _REACH, *(text.rfind(stop, 0, mention.start) for stop in ",;"))
    return bool(_DENIES.search(text, start, mention.start) or _DISMISSED.match(text, mention.end))


def is_hedged(text: str, mention: Mention, mentions: Sequence[Mention]) -> bool:
    """Whether a different answer is set beside it, as in "(A) or (B)", "yes/no" and "8, maybe 9"."""
    others = [each for each in mentions if each.answer != mention.answer]
    follows_other = any(re.fullmatch(r"\W*(?:or|/)\W*", text[each.end : mention.start]) for each in others)
    if follows_other or _LEFT_OPEN.match(text, mention.end):
        return True
    if not (other := next((each for each in others if each.start > mention.start), None)):
        return False
    gap = text[mention.end : other.start]
    starts_remark = re.search(r"[.!;(] ?$", gap) and re.match(r"\W*\w", text[other.end :])
    return bool(_JOINS.match(gap)) and not starts_remark and not _DISMISSED.match(text, other.end)
