"""When two answers are the same: by BBH's or BBEH's rules, and between a variant and its original."""

import re
import unicodedata

from bbh_robust.core.records import Variant
from bbh_robust.core.tasks import AnswerKind, Task, without_unit
from bbh_robust.grading.attempt import Attempt
from bbh_robust.grading.extraction.markup import plain, unquoted
from bbh_robust.grading.numerals import number_value
from perturbations.options import option_target

_TYPOGRAPHY = str.maketrans("‘’“”−–", "''\"\"--")
_OPEN_SEQUENCE = re.compile(r"(?<!\S)(?:[][(){}<>] ?)++(?!\w)")
_COMMAS_AND_QUOTES = str.maketrans(",;", "  ", "\"'")


def exact_match(attempt: Attempt) -> bool:
    answer, expected, task = attempt.answer, attempt.expected, attempt.task
    return answer == expected or normalise(answer, task) == normalise(expected, task)


def normalise(answer: str, task: Task) -> str:
    """The answer in a standard form. Two answers count as the same if their standard forms are equal."""
    if task.kind in (AnswerKind.TEXT, AnswerKind.REPLY):  # A target may hold what would be taken for markup in a reply.
        answer = unquoted(plain(answer)) or answer
    if not answer.isascii():
        answer = unicodedata.normalize("NFC", answer).translate(_TYPOGRAPHY)
    text = " ".join(answer.casefold().split())
    text = text.rstrip(". 。") or text
    if task.kind is AnswerKind.BRACKETS:
        return " ".join(text.replace(" ", ""))  # Each bracket is a token, and parentheses are part of the answer.
    text = _without_enclosing("(", ")", text)
    if task.scoring == "bbeh":
        text = _without_enclosing("[", "]", text.removesuffix("?")).replace(", ", ",").replace("'", "")
    elif task.kind is not AnswerKind.NUMBER:
        return text
    # In BBEH a comma separates the items of a list: "90,120" is two numbers.
    is_list = "," in text and task.kind is not AnswerKind.NUMBER
    value = None if is_list else number_value(without_unit(text) if task.kind is AnswerKind.NUMBER else text)
    return text if value is None else str(value)


def is_format_miss(answer: str | None, expected: str | None, task: Task, question: str) -> bool:
    """Whether a sequence is right but for commas or quotes, or for repeating the brackets that it was to complete."""
    if not answer or not expected or task.kind not in (AnswerKind.WORDS, AnswerKind.BRACKETS):
        return False
    given = _OPEN_SEQUENCE.findall(question)[-1:] if task.kind is AnswerKind.BRACKETS else []
    return any(bare_tokens(answer, task) == bare_tokens(start + expected, task) for start in ("", *given))


def bare_tokens(answer: str, task: Task) -> list[str]:
    """A sequence's items, with no commas or quotes."""
    text = normalise(answer, task).translate(_COMMAS_AND_QUOTES).rstrip(". ")
    return (text if task.kind is AnswerKind.BRACKETS else re.sub(r"[\[\]]", " ", text)).split()


def _without_enclosing(opening: str, closing: str, text: str) -> str:
    if len(text) > 2 and text[0] == opening and text.find(closing) == len(text) - 1:
        return text[1:-1].strip()
    return text


def as_in_original(answer: str, variant: Variant, task: Task) -> str:
    """An answer to a variant, as it would be given to the original question."""
    labels = [option_target(position) for position in range(len(variant.option_order))]
    if answer in labels:
        return option_target(variant.option_order[labels.index(answer)])
    return _swap(answer, variant.target, variant.case.target, task)


def as_in_variant(answer: str, variant: Variant, task: Task) -> str:
    """An answer to the original question, as it would be given to a variant."""
    labels = [option_target(position) for position in variant.option_order]
    if answer in labels:
        return option_target(labels.index(answer))
    return _swap(answer, variant.case.target, variant.target, task)


def with_target(variant: Variant, answer: str, task: Task) -> Variant:
    """A variant that has no target, made to expect this answer to its original, so that it can be graded alone."""
    return variant._replace(case=variant.case._replace(target=answer), target=as_in_variant(answer, variant, task))


def _swap(answer: str, old_target: str, new_target: str, task: Task) -> str:
    """Follows a target that was respelled, as when it names a person who was renamed."""
    if old_target != new_target and normalise(answer, task) == normalise(old_target, task):
        return new_target
    return answer
