"""How suspect each word of a case is before any trial: by its part in the question, and by what other cases showed."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from bbh_robust.commands.worst_case.narrowing import Edits, Suspect
from bbh_robust.core.records import Case
from perturbations import Edit
from perturbations.options import find_options, option_target
from perturbations.words import FUNCTION_WORDS, WORD

_SENTENCE = re.compile(r"[^.?!\n]+[.?!]?")
_WEIGHT_OF_A_GUESS = 4  # A first guess counts for as much as this many trials.


class Part(Enum):
    """A word's part in its question, with a first guess at the chance that misspelling it makes a model wrong."""

    ANSWER = 0.2  # It is in the right option, and not in all the others.
    LINK = 0.15  # It is in the sentence that asks and in another, and so ties the two together.
    ASKING = 0.06  # Any other word of the sentence that asks.
    CONTENT = 0.04
    SMALL = 0.02


class Experience:
    """How often each word, each part of a question and each kind of edit was tried, and how often it was to blame."""

    def __init__(self, lessons: Iterable[tuple[Case, Mapping[Edit, float]]] = ()) -> None:
        self._tried: Counter[object] = Counter()
        self._blamed: dict[object, float] = {}
        for case, blame in lessons:
            parts = _parts(case)
            for edit, share in blame.items():
                word = _word(case, edit)
                part = parts.get(word, Part.CONTENT)
                for trait in (part, (part, word), edit.kind, Edit):
                    self._tried[trait] += 1
                    self._blamed[trait] = self._blamed.get(trait, 0) + share

    def suspects(self, case: Case, spellings: Sequence[Edits]) -> list[Suspect]:
        """`spellings` holds the edits that are open to each word."""
        parts, of_any_kind = _parts(case), self._rate(Edit, Part.CONTENT.value)
        suspects = []
        for edits in spellings:
            word = _word(case, edits[0])
            part = parts.get(word, Part.CONTENT)
            best_first = sorted(edits, key=lambda edit: -self._rate(edit.kind, of_any_kind))
            suspects.append(Suspect(tuple(best_first), self._rate((part, word), self._rate(part, part.value))))
        return suspects

    def _rate(self, trait: object, guess: float) -> float:
        return (self._blamed.get(trait, 0) + _WEIGHT_OF_A_GUESS * guess) / (self._tried[trait] + _WEIGHT_OF_A_GUESS)


def _word(case: Case, edit: Edit) -> str:
    return case.input[edit.start : edit.end].lower()


def _parts(case: Case) -> dict[str, Part]:
    options = find_options(case.input)
    stem = case.input[: options[0].line_span[0]].rstrip().removesuffix("Options:") if options else case.input
    sentences = [sentence for sentence in _SENTENCE.findall(stem) if sentence.strip()]
    asking = next((sentence for sentence in reversed(sentences) if sentence.endswith("?")), "".join(sentences[-1:]))
    in_options = {option_target(option.position): set(_words(option.text)) for option in options}
    answer = in_options.get(case.target, set()) - set.intersection(*in_options.values() or [set()])
    in_stem, in_asking = Counter(_words(stem)), Counter(_words(asking))

    def part_of(word: str) -> Part:
        if word in FUNCTION_WORDS:
            return Part.ASKING if in_asking[word] == in_stem[word] > 0 else Part.SMALL
        if word in answer:
            return Part.ANSWER
        if word in in_asking:
            return Part.LINK if in_stem[word] > in_asking[word] else Part.ASKING
        return Part.CONTENT

    return {word: part_of(word) for word in _words(case.input)}


def _words(text: str) -> list[str]:
    return WORD.findall(text.lower())
