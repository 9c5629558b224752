"""What must not be edited in a user's questions, of which we know little."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from bbh_robust.errors import UsageError
from bbh_robust.records import Case
from perturbations import Protection

_WORD = re.compile(r"[^\W\d_]+")
_LINKING_WORDS = frozenset(["a", "an", "and", "at", "by", "for", "in", "is", "it", "of", "on", "the", "to", "with"])


def check_patterns(patterns: Iterable[str]) -> None:
    for pattern in patterns:
        try:
            re.compile(pattern)
        except (re.error, RecursionError, OverflowError) as error:
            raise UsageError(f"--protect-pattern {pattern!r} is not a regular expression ({error}).") from error


def protect(known: Protection, cases: Sequence[Case], patterns: Sequence[str]) -> Protection:
    return replace(known, payload=(*known.payload, *patterns), key_words=known.key_words | _quoted_by_answers(cases))


def _quoted_by_answers(cases: Sequence[Case]) -> set[str]:
    """Words that an answer takes from its question: a model that copied a misspelled one would be marked wrong."""
    words: set[str] = set()
    for case in cases:
        if answer := {word for word in _WORD.findall(case.target.lower()) if len(word) > 1} - words - _LINKING_WORDS:
            words |= answer.intersection(_WORD.findall(case.input.lower()))
    return words
