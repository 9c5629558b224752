"""The record that describes a task."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple

from perturbations import Protection
from perturbations.options import find_options, option_target


class AnswerKind(StrEnum):
    OPTION = "option"  # A label, such as "(B)".
    CHOICE = "choice"  # One of a few fixed words, such as Yes or No.
    NUMBER = "number"
    WORDS = "words"  # A sequence whose order counts.
    BRACKETS = "brackets"
    TEXT = "text"
    REPLY = "reply"  # The whole reply to an open prompt, which is sent with no instruction of ours.


_UNIT = re.compile(r"\A([-+−]?)(?:US)?[$€£¥₹]\s?|\s?[%$€£¥₹]\Z", re.IGNORECASE)


def without_unit(number: str) -> str:
    """A currency or a percent sign is no part of a number's value: $60 and 60% are both 60."""
    return _UNIT.sub(r"\1", number)


class Demonstration(NamedTuple):
    input: str
    reasoning: str  # All that follows "A: Let's think step by step.", from its leading space or line break on.
    answer: str


@dataclass(frozen=True)
class Task:
    name: str
    kind: AnswerKind
    choices: tuple[str, ...] = ()  # For AnswerKind.CHOICE, spelled as the targets are.
    scoring: Literal["bbh", "bbeh"] = "bbh"  # Whose rules say that two answers are the same.
    description: str = ""  # Opens the three-shot prompts.
    demonstrations: tuple[Demonstration, ...] = ()
    protection: Protection = field(default_factory=Protection)
    # The questions from which its instruction is told. They are the same whichever cases a run asks.
    sample: tuple[str, ...] = field(default=(), compare=False, repr=False)
    classifies: bool = False  # Its questions are texts, and its choices are labels that those do not mention.

    @property
    def is_open(self) -> bool:
        """Whether its answers are free, and not chosen from options or from a closed set."""
        return self.kind not in (AnswerKind.OPTION, AnswerKind.CHOICE)

    def answers(self, question: str) -> tuple[str, ...]:
        """Every answer that the question allows, spelled as targets are. There are none if its answer is open."""
        if self.kind is AnswerKind.OPTION:
            return tuple(option_target(option.position) for option in find_options(question))
        return self.choices

    def chance(self, question: str) -> float:
        """What guessing among the options scores; zero where the answer is open."""
        count = len(find_options(question) if self.kind is AnswerKind.OPTION else self.choices)
        return 1 / count if count else 0.0
