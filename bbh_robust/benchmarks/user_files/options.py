"""What users can say about their files."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class FileOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # By role: input, target, task or choices.
    answer_kinds: Mapping[str, str] = field(default_factory=dict)  # By task; "" stands for all the others.
    protect_patterns: tuple[str, ...] = ()  # Regular expressions for text that must not be edited.
    sheet: str | None = None
