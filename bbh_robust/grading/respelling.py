"""A reply may quote an option as we misspelled it, or as it is rightly spelled. Both must name that option."""

from collections.abc import Callable

from bbh_robust.core.records import Variant
from bbh_robust.core.tasks import AnswerKind, Task
from bbh_robust.grading.extraction.reading import Reading
from perturbations.dictionary import is_within_one_slip
from perturbations.options import find_options
from perturbations.words import WORD

Extractor = Callable[[str, Task, str, bool], Reading]


def read_respelled(extract: Extractor, variant: Variant, task: Task, reply: str, truncated: bool) -> Reading:
    question, text = _without_slips_in_options(variant, reply)
    reading = extract(text, task, question, truncated)
    if reading.answer is None and variant.edits and task.kind is AnswerKind.CHOICE:
        # It may restate the question as that is rightly spelled: "So Ka does not tell the truth."
        return extract(text, task, variant.case.input, truncated)
    return reading


def _without_slips_in_options(variant: Variant, reply: str) -> tuple[str, str]:
    """The variant's question and the reply, both with the options' misspelled words put right."""
    options = find_options(variant.case.input) if variant.edits else ()
    if not options or variant.edits[-1].end <= options[0].text_span[0]:
        return variant.input, reply
    meant = {word for option in options for word in WORD.findall(option.text)}
    shown = {word for option in find_options(variant.input) for word in WORD.findall(option.text)}
    slips = {}
    for word in shown - meant:
        readings = [each for each in meant if each.isalpha() and is_within_one_slip(word, each)]
        if len(readings) == 1 and word.isalpha() and len(word) >= 3:  # A shorter one could be a label.
            slips[word], slips[word.lower()] = readings[0], readings[0].lower()
    if not slips:
        return variant.input, reply
    question, reply = (WORD.sub(lambda word: slips.get(word[0], word[0]), text) for text in (variant.input, reply))
    return question, reply
