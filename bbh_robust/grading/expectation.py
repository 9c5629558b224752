"""Carries answers between a variant and its original, whose options may be in another order."""

from bbh_robust.core.records import Variant
from bbh_robust.core.tasks import Task
from bbh_robust.grading.exact import normalise
from perturbations.options import option_target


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


def _swap(answer: str, old_target: str, new_target: str, task: Task) -> str:
    """Follows a target that was respelled, as when it names a person who was renamed."""
    if old_target != new_target and normalise(answer, task) == normalise(old_target, task):
        return new_target
    return answer
