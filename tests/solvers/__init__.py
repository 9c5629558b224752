"""Solvers for the algorithmic tasks, in BBH's wording and in that of the generated cases.

They import nothing from the product and see only the question. Each reads just the words that decide the answer, and
raises `Unreadable` where one of those is missing, or where there is not exactly one right answer.
"""

from tests.solvers import counting, ordering, shapes, stories, symbols
from tests.solvers.reading import Unreadable, without_surroundings

_SIZES = ("three", "five", "seven")

SOLVERS = {
    "boolean_expressions": symbols.boolean_expressions,
    "dyck_languages": symbols.dyck_languages,
    "geometric_shapes": shapes.geometric_shapes,
    **{f"logical_deduction_{size}_objects": ordering.logical_deduction for size in _SIZES},
    "multistep_arithmetic_two": symbols.arithmetic,
    "navigate": stories.navigate,
    "object_counting": counting.object_counting,
    "temporal_sequences": stories.temporal_sequences,
    **{f"tracking_shuffled_objects_{size}_objects": stories.tracking for size in _SIZES},
    "web_of_lies": stories.web_of_lies,
    "word_sorting": symbols.word_sorting,
}


def solve(task, question):
    """The answer as a target would spell it, or None if the question has no single answer."""
    try:
        return SOLVERS[task](without_surroundings(question))
    except Unreadable:
        return None
