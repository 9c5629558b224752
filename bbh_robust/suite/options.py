"""Moves and relabels a question's options, where that cannot change the answer."""

import re
from itertools import pairwise
from random import Random

from bbh_robust.core.records import Variant
from bbh_robust.core.tasks import AnswerKind, Task
from perturbations import Edit, apply_edits
from perturbations.edits import LinkedKind
from perturbations.options import Option, find_options, option_target
from perturbations.randomness import other_order

_LABEL_STYLES = ("({})", "{})", "{}.", "[{}]")  # Not "A:", which the three-shot prompts put before an answer.
# An option that stands for the others, or for no choice among them, belongs where it is.
_CATCH_ALL = re.compile(
    r"^(?:all|none|both|neither|either|any|some)\b.*\b(?:above|below|previous|preceding|these|options|answers|choices)\b"
    r"|\b(?:of|than|as) the (?:above|below)\b|^(?:ambiguous|none|neither|both|all|other|unknown)\W*$",
    re.IGNORECASE,
)
_NAMES_A_LABEL = re.compile(
    r"(?<!\w)[(\[][A-Z][)\]]|(?i:\b(?:options?|answers?|choices?)(?: is)?) \(?[A-Z]\b"
    r"|(?i:\b(?:first|second|third|fourth|last|previous|next|final) (?:\w+ )?(?:options?|answers?|choices?)\b)"
)
_COMBINES_LABELS = re.compile(
    r"\b[A-Za-z](?:,| and| or| nor| &|, and|, or| but not) [B-Zb-z]\b|\b[B-H] (?:and|or|nor) A\b"
    r"|^(?i:only|not|same as) [A-Za-z]\W*$|^[A-Za-z] (?:only|alone)\b|^\(?[A-Za-z]\)$"
)
_RUNS_ON = re.compile(r"[ \t\r]*\n(?:[ \t]+\S|[a-z])")


def _independent_options(variant: Variant, task: Task) -> tuple[Option, ...]:
    """The options, if there are several and nothing refers to them by label or by place."""
    question = variant.case.input
    options = find_options(question) if task.kind is AnswerKind.OPTION else ()
    if len(options) < 2:
        return ()
    around = question[: options[0].label_span[0]] + question[options[-1].text_span[1] :]
    texts = [option.text for option in options]
    if any(map(_NAMES_A_LABEL.search, [around, *texts])) or any(map(_COMBINES_LABELS.search, texts)):
        return ()
    return options


def _one_line_each(question: str, options: tuple[Option, ...]) -> bool:
    between = (question[one.text_span[1] : other.label_span[0]] for one, other in pairwise(options))
    runs_on = _RUNS_ON.match(question, options[-1].text_span[1])
    return not runs_on and all(gap.isspace() for gap in between) and all(option.text for option in options)


def _movable(options: tuple[Option, ...]) -> int:
    """How many options, from the first, may change places."""
    fixed = [bool(_CATCH_ALL.search(option.text)) for option in options]
    count = fixed.index(True) if any(fixed) else len(options)
    return count if all(fixed[count:]) else 0  # In the middle, "all of the above" depends on what is above.


def shuffle_options(variant: Variant, task: Task, rng: Random) -> Variant | None:
    question = variant.case.input
    options = _independent_options(variant, task)
    targets = [option_target(position) for position in range(len(options))]
    if variant.target not in targets or not _one_line_each(question, options):
        return None
    right, movable = targets.index(variant.target), _movable(options)
    if movable < 2 or [option.text for option in options].count(options[right].text) > 1:
        return None
    order = other_order(movable, rng) + tuple(range(movable, len(options)))
    moves = [
        Edit(*options[position].text_span, _as_edited(variant, options[source]), LinkedKind.MOVED_OPTION.value)
        for position, source in enumerate(order)
        if position != source
    ]
    shuffled = _with_edits(variant, moves)
    if shuffled.input == variant.input:  # Only identical options changed places.
        return None
    return shuffled._replace(target=targets[order.index(right)], option_order=order)


def relabel_options(variant: Variant, task: Task, rng: Random) -> Variant | None:
    options = _independent_options(variant, task)
    if not options:
        return None
    present = variant.case.input[slice(*options[0].label_span)]
    style = rng.choice([style for style in _LABEL_STYLES if style.format("A") != present])
    labels = [
        Edit(*option.label_span, style.format(chr(ord("A") + position)), LinkedKind.OPTION_LABEL.value)
        for position, option in enumerate(options)
    ]
    return _with_edits(variant, labels)


def _as_edited(variant: Variant, option: Option) -> str:
    """An option's text, with the edits that it takes along when it moves."""
    start, end = option.text_span
    inside = (edit for edit in variant.edits if start <= edit.start and edit.end <= end)
    return apply_edits(option.text, (Edit(edit.start - start, edit.end - start, edit.replacement) for edit in inside))


def _with_edits(variant: Variant, edits: list[Edit]) -> Variant:
    """Add edits to a variant, in place of any that they overlap."""
    kept = [old for old in variant.edits if not any(_overlap(old, new) for new in edits)]
    merged = tuple(sorted(kept + edits))
    return variant._replace(input=apply_edits(variant.case.input, merged), edits=merged)


def _overlap(old: Edit, new: Edit) -> bool:
    inside = new.start <= old.start and old.end <= new.end
    return inside or (old.start < new.end and new.start < old.end)
