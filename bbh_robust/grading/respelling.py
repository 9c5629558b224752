"""Reads a reply beside the question as it was written, so that no slip of ours can change how it is read."""

from collections.abc import Callable, Mapping, Sequence

from bbh_robust.core.records import Variant
from bbh_robust.core.tasks import Task
from bbh_robust.grading.extraction.reading import Reading
from bbh_robust.grading.extraction.rules import read_carefully, usual_ending
from perturbations.dictionary import is_within_one_slip
from perturbations.edits import LinkedKind, apply_edits
from perturbations.options import Option, find_options
from perturbations.words import WORD, word_pattern

Extractor = Callable[[str, Task, str, bool], Reading]

_SURROUNDINGS = {LinkedKind.SUGGESTION.value, LinkedKind.PADDING.value}
_NAMING = {LinkedKind.MOVED_OPTION.value, LinkedKind.OPTION_LABEL.value, LinkedKind.NEW_NAME.value}


def read_respelled(extract: Extractor, variant: Variant, task: Task, reply: str, truncated: bool) -> Reading:
    """Of a variant's edits, the rules see only those by which a reply may name its answer: to options and to names."""
    if not variant.edits:
        return extract(reply, task, variant.input, truncated)
    if extract is read_carefully and (reading := usual_ending(reply, task, variant.case.input, truncated)):
        return reading  # No edit can change how such an ending is read, which spares the work below.
    options = find_options(variant.case.input)
    first, last = (options[0].line_span[0], options[-1].line_span[1]) if options else (0, -1)
    kept = [
        edit
        for edit in variant.edits
        if edit.kind in _NAMING or (first <= edit.start <= last and edit.kind not in _SURROUNDINGS)
    ]
    question = apply_edits(variant.case.input, kept) if kept else variant.case.input
    # A model may copy the question out. A very short one could be its answer too.
    if variant.input in reply and variant.input.count(" ") > 3:
        reply = reply.replace(variant.input, question)
    if options and kept:
        question, reply = _without_slips_in_options(options, question, reply)
    return extract(reply, task, question, truncated)


def _without_slips_in_options(options: Sequence[Option], question: str, reply: str) -> tuple[str, str]:
    """A reply may quote an option as we misspelled it, or as it is rightly spelled. Both must name that option."""
    meant = {word for option in options for word in WORD.findall(option.text)}
    shown = {word for option in find_options(question) for word in WORD.findall(option.text)}
    slips = {}
    for word in shown - meant:
        readings = [each for each in meant if each.isalpha() and is_within_one_slip(word, each)]
        if len(readings) == 1 and word.isalpha() and len(word) >= 3:  # A shorter one could be a label.
            slips[word], slips[word.lower()] = readings[0], readings[0].lower()
    return _corrected(question, slips), _corrected(reply, slips)


def _corrected(text: str, slips: Mapping[str, str]) -> str:
    if not any(map(text.__contains__, slips)):
        return text
    return "".join([slips.get(piece, piece) for piece in word_pattern(text).split(text)])
