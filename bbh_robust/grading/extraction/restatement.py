"""Reads yes or no from a sentence that restates the question: "So you do not return to the starting point"."""

import re

from bbh_robust.grading.extraction.phrases import NEGATION, SUPPOSITION

_AUXILIARY = r"do|does|did|is|are|was|were|will|would|can|could|has|have|should"
_YES_NO_QUESTION = re.compile(rf"(?:^|[.,:?\"] |\n)(?:{_AUXILIARY}) ([^.?!\n]{{1,300}})\?", re.IGNORECASE)
_EMPTY_WORDS = frozenset(
    f"{_AUXILIARY}|a|an|the|this|that|to|of|in|at|on|you|it|there|following|sentence|statement".split("|")
)
_PARAPHRASES = {
    r"\b(?:lies|lied|lying|liar)\b": "not tell truth",
    r"\b(?:the start|the origin|(?:starting|original|initial) (?:position|location|spot))\b": "starting point",
    r"\bwhere (?:you|we|I) (?:started|began)\b": "at starting point",
    r"\b(?:back|end(?:s|ed)? up) (?:at|to)\b": "return to",
}
_NO_VERDICT = re.compile(
    r"\b(?:says?|said|(?<!the )(?<!this )claims?|may|might|need|or|in (?:some|other)s?|sometimes)\b"
)
_CLAUSE_END = re.compile(r"[,;:] | (?:but|so|because|since|as|which|although) |[()]")


def affirms(sentence: str, question: str) -> bool | None:
    """Whether the sentence says what the question asks, or its opposite. None if it says neither."""
    asked = _YES_NO_QUESTION.findall(question)
    claim = _stems(asked[-1].lower()) if asked and not NEGATION.search(asked[-1]) else set()
    for clause in reversed(_CLAUSE_END.split(sentence.lower())) if claim else ():
        for paraphrase, plainly in _PARAPHRASES.items():
            clause = re.sub(paraphrase, plainly, clause)
        stems = _stems(clause)
        opposites = {stem for stem in claim if stems & {"im" + stem, "in" + stem, "un" + stem}}
        if claim <= stems | opposites:
            is_verdict = not (SUPPOSITION.search(clause) or _NO_VERDICT.search(clause))
            return (len(NEGATION.findall(clause)) + len(opposites)) % 2 == 0 if is_verdict else None
    return None


def _stems(text: str) -> set[str]:
    words = (word for word in re.findall(r"\w+", text) if word not in _EMPTY_WORDS)
    return {re.sub(r"(?<=\w{3})(?:ing|ed|es|e|s)$", "", word) for word in words}
