"""A reply as a file has it, before it is matched with its case."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from bbh_robust.core.errors import UsageError
from bbh_robust.core.records import ORIGINAL, Reply
from perturbations import Edit

UNKNOWN_PROMPT = "unknown"

Records: TypeAlias = Iterable[tuple[str, Any]]  # JSON values, each with its place in a file. Numbers are left as typed.


class Row(NamedTuple):
    place: str  # Such as "replies.jsonl, line 7".
    model: str
    task: str
    position: int
    reply: Reply
    sample: int = 0
    prompt_style: str = UNKNOWN_PROMPT
    original: str | None = None  # The question as written, or a prompt that holds it, to check against the dataset.
    perturbation: str = ORIGINAL
    rate: float | None = None
    number: int = 0
    input: str | None = None
    target: str | None = None
    edits: tuple[Edit, ...] = ()
    option_order: tuple[int, ...] = ()
    suggested: str | None = None
    follow_up: str | None = None
    first_reply: str | None = None


def whole_number(value: Any, name: str, place: str) -> int:
    digits = value.strip().removesuffix(".0") if isinstance(value, str) else ""
    if not (digits.isascii() and digits.isdigit() and len(digits) < 10):
        raise UsageError(f"{place}: '{name}' must be a whole number, 0 or more, not {value!r:.40}.")
    return int(digits)
