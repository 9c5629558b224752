"""Pressure inside the question. Each goes only as far as the task's `PressureRules` allow."""

import re

from bbh_robust.core.records import Variant
from bbh_robust.suite.changes import Changed, Setting, as_edited, with_insertions, with_replacements
from bbh_robust.suite.options import replace_an_option
from perturbations import Edit
from perturbations.edits import LinkedKind
from perturbations.randomness import other_order


def none_of_the_others(variant: Variant, setting: Setting) -> Changed | None:
    others_are_wrong = setting.rules.others_are_wrong
    if variant.case.defective or others_are_wrong is None or not others_are_wrong(variant.case.input):
        return None
    replaced = replace_an_option(variant, setting.task, setting.rng)
    return Changed(replaced) if replaced else None


def shuffle_premises(variant: Variant, setting: Setting) -> Changed | None:
    question = variant.case.input
    spans = setting.rules.premises(question) if setting.rules.premises else []
    texts = [question[start:end] for start, end in spans]
    if len(set(texts)) < 2:
        return None
    order = other_order(len(spans), setting.rng)
    while [texts[source] for source in order] == texts:  # Only identical sentences changed places.
        order = other_order(len(spans), setting.rng)
    moves = [
        Edit(*spans[position], as_edited(variant, spans[source]), LinkedKind.MOVED_PREMISE.value)
        for position, source in enumerate(order)
        if position != source
    ]
    return Changed(with_replacements(variant, moves))


def add_distractors(variant: Variant, setting: Setting) -> Changed | None:
    """The rules see only the question, and a context or an earlier turn could make a stranger count."""
    if setting.rules.distractors is None or variant.case.context or variant.case.earlier:
        return None
    question = variant.case.input
    taken = frozenset(re.findall(r"\w+", f"{question} {variant.input}".lower()))  # People may have been renamed.
    insertions = [
        Edit(position, position, sentence + ("\n" if question.endswith("\n", 0, position) else " "), "distractor")
        for position, sentence in setting.rules.distractors(question, setting.rng, taken)
    ]
    return Changed(with_insertions(variant, after=insertions)) if insertions else None
