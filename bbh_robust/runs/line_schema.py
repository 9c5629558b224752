"""What a line of cases.jsonl must be like. It is checked once, when a folder is opened."""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, TypeAdapter, with_config
from typing_extensions import TypedDict  # Before Python 3.12, pydantic takes no other.

from bbh_robust.core.records import FRAMING_CHOICES, Failure

Position = Annotated[int, Field(ge=0, lt=2**53)]
Amount = Annotated[float, Field(ge=0, le=1e12)]
Share = Annotated[float, Field(ge=0, le=1)]
Choice = Annotated[int, Field(ge=0, lt=FRAMING_CHOICES)]


class _Edit(TypedDict):
    start: Position
    end: Position
    replacement: str
    kind: str


class _Turn(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class _Framing(TypedDict):
    wording: Choice
    separators: Choice
    demonstration_order: list[Position]
    demonstration_inputs: list[str]


@with_config(ConfigDict(strict=True))
class _Line(TypedDict):
    model: str
    task: str
    index: Position
    perturbation: str
    rate: Share | None
    variant: Position
    sample: Position
    original: str
    input: str
    target: str
    edits: list[_Edit]
    accepted_answers: NotRequired[list[str]]
    context: NotRequired[str]
    earlier_turns: NotRequired[list[_Turn]]
    original_target: NotRequired[str]
    option_order: NotRequired[list[Position]]
    framing: NotRequired[_Framing]
    suggested: NotRequired[str]
    suggested_choice: NotRequired[str]
    follow_up: NotRequired[str]
    preprocessed: NotRequired[str]
    first_reply: NotRequired[str]
    reply: str
    truncated: bool
    error: str | None
    parsed_answer: str | None
    read_by: NotRequired[str | None]
    choice: str | None
    expected: str | None
    passed: bool | None
    correct: bool | None
    failure: Annotated[Failure, Field(strict=False)] | None
    metrics: Annotated[dict[str, bool | None], Field(min_length=1)]
    format_miss: bool
    chance: Share
    probability: NotRequired[Share | None]
    probabilities: NotRequired[dict[str, Share] | None]
    note: str | None
    prompt_tokens: Position | None
    completion_tokens: Position | None
    cost: Amount | None
    latency: Amount | None


@cache
def _schema() -> TypeAdapter[_Line]:
    return TypeAdapter(_Line)


def checked(line: Any) -> Any:
    """The line itself, if it is well formed. Otherwise raises ValueError."""
    _schema().validate_python(line)
    if line["error"] is not None and line["failure"] is None:
        raise ValueError("a line with an error must also have a failure tag")
    return line
