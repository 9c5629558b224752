"""Lexicons of replacements, and the perturbations that draw on them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from random import Random
from typing import NamedTuple

from perturbations.edits import Edit
from perturbations.engine import Perturbation
from perturbations.order import own_content_first
from perturbations.passage import Passage
from perturbations.randomness import in_random_order
from perturbations.words import FUNCTION_WORDS, LEXICONS, WORD, Word, match_case


class Entry(NamedTuple):
    replacement: str
    kind: str


Lexicon = Mapping[str, Sequence[Entry]]  # By word or phrase, in lower case.


def parse_lexicon(text: str) -> Lexicon:
    """Read lines of `word: replacement, replacement` and `word = word`. A `[heading]` names the kind of edit."""
    lexicon: dict[str, list[Entry]] = defaultdict(list)
    kind = ""
    for number, raw_line in enumerate(text.splitlines(), 1):
        line = raw_line.strip()
        if line.startswith("[") and line.endswith("]"):
            kind = line[1:-1]
        elif line and not line.startswith("#"):
            for word, replacements in _pairs(line):
                if not (WORD.match(word) and replacements and all(replacements)):
                    raise ValueError(f"line {number} should read 'word: replacement, replacement' or 'word = word'")
                lexicon[word.lower()] += (Entry(replacement, kind) for replacement in replacements)
    if not lexicon:
        raise ValueError("it has no entries. Write lines such as 'word: replacement'")
    return dict(lexicon)


def _pairs(line: str) -> list[tuple[str, list[str]]]:
    if ":" in line:
        word, _, replacements = line.partition(":")
        return [(word.strip(), [replacement.strip(' \t[]"') for replacement in replacements.split(",")])]
    words = [word.strip() for word in line.split("=")]
    return [(word, [other for other in words if other != word]) for word in words]


def built_in(name: str) -> Callable[[], Lexicon]:
    return lambda: parse_lexicon((LEXICONS / f"{name}.txt").read_text(encoding="utf-8"))


@dataclass(frozen=True, eq=False)
class FromLexicon:
    """A proposer whose lexicon is read on first use, and that users can add to."""

    load: Callable[[], Lexicon]
    additions: Lexicon = field(default_factory=dict)

    @cached_property
    def lexicon(self) -> Lexicon:
        return {**self.load(), **self.additions}

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        raise NotImplementedError


def with_lexicon(perturbation: Perturbation, text: str) -> Perturbation:
    """A perturbation with further entries, given as the text of a lexicon file. They win over its own."""
    proposer = perturbation.propose
    if not isinstance(proposer, FromLexicon):
        raise ValueError(f"{perturbation.name} has no lexicon to add to")
    return replace(perturbation, propose=replace(proposer, additions={**proposer.additions, **parse_lexicon(text)}))


class Swaps(FromLexicon):
    """Replaces the words and phrases that the lexicon lists, but never by a word that the text already uses."""

    @cached_property
    def _phrases(self) -> dict[str, list[str]]:
        """The entries of several words, longest first, by their first word."""
        phrases = defaultdict(list)
        for phrase in sorted(self.lexicon, key=len, reverse=True):
            if not WORD.fullmatch(phrase):
                phrases[WORD.findall(phrase)[0]].append(phrase)
        return dict(phrases)

    @cached_property
    def first_words(self) -> frozenset[str]:
        return frozenset(self.lexicon).union(self._phrases)

    def __call__(self, passage: Passage, rng: Random) -> Iterator[Edit]:
        candidates = self.candidates(passage)
        if passage.level != "readable":
            return (edit for word in in_random_order(candidates, rng) for edit in self._swaps(passage, word, rng))
        listed = set(candidates)
        return own_content_first(passage, lambda word: self.swap(passage, word, rng) if word in listed else None, rng)

    def swap(self, passage: Passage, word: Word, rng: Random) -> Edit | None:
        """One swap that protection allows, if there is any."""
        return next(filter(passage.allows, self._swaps(passage, word, rng)), None)

    def _swaps(self, passage: Passage, word: Word, rng: Random) -> Iterator[Edit]:
        """The swaps of a word, and before them those of the phrases that it opens."""
        lower, in_use = word.text.lower(), passage.marking.vocabulary
        for listed in (*self._phrases.get(lower, ()), lower):
            original, start, end = word
            if listed is not lower:
                end = start + len(listed)
                original = passage.text[start:end]
                if original.lower() != listed or not _ends_word(passage, end):
                    continue
            entries = self.lexicon.get(listed, ())
            for replacement, kind in in_random_order(entries, rng) if len(entries) > 1 else entries:
                if replacement not in in_use or replacement in FUNCTION_WORDS:
                    edit = Edit(start, end, match_case(replacement, original), kind)
                    if self.fits(passage, edit):
                        yield edit

    def candidates(self, passage: Passage) -> list[Word]:
        listed = self.first_words
        return [word for word in passage.words_with_jargon if word.text.lower() in listed]

    def fits(self, passage: Passage, edit: Edit) -> bool:
        return True


def _ends_word(passage: Passage, end: int) -> bool:
    return any(passage.marking.ends[i] == end for i in passage.marking.touching(end, end))


class Rewordings(Swaps):
    """Swaps in other words, and so only for a word that occurs once: no thing may come to have two names."""

    def candidates(self, passage: Passage) -> list[Word]:
        counts = Counter(word.lower() for word in passage.marking.words)
        repeated = {word for word, count in counts.items() if count > 1} - FUNCTION_WORDS
        return [word for word in super().candidates(passage) if word.text.lower() not in repeated]

    def fits(self, passage: Passage, edit: Edit) -> bool:
        """After "a" or "an", the new word must take the same article."""
        before = f" {passage.text[max(edit.start - 4, 0) : edit.start].lower()}"
        return not before.endswith(" a " if edit.replacement[0].lower() in "aeiou" else " an ")
