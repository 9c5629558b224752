"""What a sentence says of an answer that it names: that it is the one, that it is not, or that it is one of several."""

import re
from collections.abc import Sequence

from bbh_robust.grading.extraction.mentions import Mention

_REACH = 50  # How many characters before a mention can bear on it.
_FILLER = (
    r"(?:\W|\b(?:an?|the|option|choice|answer|therefore|thus|then|indeed|still|just|most|again|also|about|of course"
    r"|in fact|that|it|is|s|equal to|maybe|perhaps|going to be|\w+ly)\b)*+"
)
_ONLY_FILLER = re.compile(_FILLER, re.IGNORECASE)
_ASSERTS = re.compile(
    r"(?:[=:→]|\b(?:is|are|be|it's|that's|but|equals?|gives?(?: us)?|yields?|gets?|makes?|leaves|leaving|ha(?:ve|s)"
    r"|draws|form(?:s|ing)(?: a closed)?|so|therefore|thus|hence"
    rf"|total of|(?:evaluates|simplifies|reduces|comes|up|corresponds) to|results in|matches)\b){_FILLER}$",
    re.IGNORECASE,
)
_DENIES = re.compile(
    r"(?:\b(?:(?:can)?not|never|neither|nor|than|instead of|unlike|except|eliminat\w+|rul\w+ out|exclud\w+"
    rf"|at least|at most|leaving out|ignoring|followed by)|n't)(?: be| have| has| think| with)?{_FILLER}$",
    re.IGNORECASE,
)
_DISMISSED = re.compile(
    r"[-\"':,–— ]*(?:(?:is|are|was|would be|seems?|being|looks?) (?:\w+ly |just |also )?"
    r"(?:not|wrong|incorrect|out|ruled out|eliminated|impossible|tempting|a typo)\b|(?:wrong|incorrect|fails)\b"
    r"|(?:is|are|does|do|can|would|could) ?n[o']t\b|[❌✗])",
    re.IGNORECASE,
)
_ENDORSED = re.compile(
    r"[-\"':,–— ]*(?:(?:is|seems|must be|looks) (?:\w+ly )?(?:the )?)?"
    r"(?:(?:correct|right|(?:fits )?best)\b(?! of)|true\W*$|[✅✓✔])",
    re.IGNORECASE,
)
_JOINS = re.compile(
    r"(?:\W|\b(?:and|also|maybe|perhaps|possibly|as well as)\b)*+$"
    r"|\W*if\b[^.]{1,80}[,;] (?:and |but |otherwise,? )?$"
    rf"|.{{0,40}}\b(?:or|alternatively|(?:could|might|may) (?:also |well )?be)\b{_FILLER}$",
    re.IGNORECASE,
)
_LEFT_OPEN = re.compile(
    r"\W*(?:or|and)\W*$|\)? ?[-+*/×^=](?: ?\(?-?\d|$)|,? (?:or|to) (?:more|fewer|less|\d)", re.IGNORECASE
)
_ALSO_POSSIBLE = re.compile(r"\W*(?:is|would be|could be) (?:also|equally)\b|\W*(?:could|might|may) also\b", re.I)


def opens(text: str, mention: Mention) -> bool:
    """Whether nothing of substance comes before it."""
    return _ONLY_FILLER.fullmatch(text, 0, mention.start) is not None


def is_asserted(text: str, mention: Mention) -> bool:
    """Whether it is what the sentence arrives at: "it is (B)", "= 8", "(B) is correct"."""
    follows_verb = _ASSERTS.search(text, max(0, mention.start - _REACH), mention.start)
    return bool(follows_verb or (mention.is_label and _ENDORSED.match(text, mention.end)))


def is_rejected(text: str, mention: Mention) -> bool:
    clause_start = max(text.rfind(stop, 0, mention.start) for stop in ",;")
    follows_denial = _DENIES.search(text, max(0, clause_start, mention.start - _REACH), mention.start)
    return bool(follows_denial or _DISMISSED.match(text, mention.end))


def is_hedged(text: str, mention: Mention, mentions: Sequence[Mention]) -> bool:
    """Whether a different answer is set beside it, as in "(A) or (B)", "yes/no" and "8, maybe 9"."""
    if _LEFT_OPEN.match(text, mention.end):
        return True
    position = mentions.index(mention)
    previous = mentions[max(0, position - 1)]
    if previous.answer != mention.answer and re.fullmatch(r"\W*(?:or|/)\W*", text[previous.end : mention.start]):
        return True
    end = mention.end
    for other in mentions[position + 1 :]:
        gap = text[end : other.start]
        if other.answer != mention.answer:
            if _ALSO_POSSIBLE.match(text, other.end):
                return True
            starts_remark = re.search(r"[.!;(] ?$", gap) and re.match(r"\W*\w", text[other.end :])
            return bool(_JOINS.match(gap)) and not starts_remark and not _DISMISSED.match(text, other.end)
        if re.search(r"\w", gap):  # The same answer, but in another remark.
            break
        end = other.end
    return False
