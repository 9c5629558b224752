"""Makes up an answer that is surely wrong, and is like the right one."""

import re
from decimal import Decimal

from bbh_robust.core.records import Variant
from bbh_robust.core.tasks import AnswerKind, Task, without_unit
from perturbations.options import find_options, option_target

_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,2}(?:,\d{3}){1,5}|[1-9]\d{0,17})(?:\.\d{1,8})?", re.ASCII)
_OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}
_CLOSING_BRACKETS = ")]}>"


def wrong_answers(variant: Variant, task: Task) -> list[str]:
    """The answers to choose from, spelled as targets are. There are none where we cannot be sure of any."""
    if not variant.target:  # The file has no answers.
        return []
    accepted = {_plain(answer) for answer in variant.case.accepted}
    return [answer for answer in _like_the_target(variant, task) if _plain(answer) not in accepted]


def _plain(answer: str) -> str | Decimal:
    number = without_unit(answer)
    return Decimal(number.replace(",", "")) if _NUMBER.fullmatch(number) else answer.casefold()


def _like_the_target(variant: Variant, task: Task) -> list[str]:
    target = variant.target
    match task.kind:
        case AnswerKind.REPLY:
            return []
        case AnswerKind.OPTION:
            return _other_options(variant)
        case AnswerKind.CHOICE:
            return [choice for choice in task.choices if choice.casefold() != target.casefold()]
        case AnswerKind.NUMBER:
            return _nearby_numbers(without_unit(target))
        case AnswerKind.WORDS:
            return _with_neighbours_swapped(target.split())
        case AnswerKind.BRACKETS:
            return _with_another_bracket(list("".join(target.split())))
        case AnswerKind.TEXT:  # Any other text might be the right answer in other words. A comma may part a list.
            return _with_one_opposite(target.split(", ")) if "," in target else _plain_text(target)


def _other_options(variant: Variant) -> list[str]:
    texts = {option_target(option.position): option.text.casefold() for option in find_options(variant.input)}
    return [label for label, text in texts.items() if text != texts.get(variant.target, text)]


def _plain_text(target: str) -> list[str]:
    return _nearby_numbers(target) or _with_one_opposite([target])


def _nearby_numbers(target: str) -> list[str]:
    """Off by one or two in the last digit that matters, and on the same side of zero."""
    if not _NUMBER.fullmatch(target):
        return []
    value = Decimal(target.replace(",", ""))
    last_digit = int(value.normalize().as_tuple().exponent)
    # A round number such as 70,000 moves by thousands, but 10 moves by ones.
    step = Decimal(10) ** min(last_digit, max(value.adjusted() - 1, 0))
    nearby = (value + steps * step for steps in (-2, -1, 1, 2))
    return [
        format(number, ",f" if "," in target else "f") for number in nearby if number * value > 0 or number > value == 0
    ]


def _with_neighbours_swapped(words: list[str]) -> list[str]:
    return [
        " ".join([*words[:at], words[at + 1], words[at], *words[at + 2 :]])
        for at in range(len(words) - 1)
        if words[at].casefold() != words[at + 1].casefold()
    ]


def _with_another_bracket(brackets: list[str]) -> list[str]:
    return [
        " ".join([*brackets[:at], other, *brackets[at + 1 :]])
        for at, bracket in enumerate(brackets)
        for other in _CLOSING_BRACKETS.replace(bracket, "")
    ]


def _with_one_opposite(items: list[str]) -> list[str]:
    """For "yes", or a list such as "yes, no, no"."""
    if not all(item.casefold() in _OPPOSITES for item in items):
        return []
    return [", ".join([*items[:at], _OPPOSITES[item.casefold()], *items[at + 1 :]]) for at, item in enumerate(items)]
