"""Makes a checked question of each entry."""

import ast
import json
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple
from unicodedata import normalize

from bbh_robust.benchmarks.user_files.columns import Entry
from bbh_robust.benchmarks.user_files.json_files import JsonNumber
from bbh_robust.benchmarks.user_files.limits import MAX_ANSWER, MAX_OPTIONS, MAX_QUESTION, MAX_TASK_NAME
from bbh_robust.core.errors import UsageError
from perturbations.options import find_options, option_target

_SEPARATORS = ("\n", "|", ";", ", ", ",")  # A cell's options are split at the first of these that it has.
_LABEL = re.compile(r"(?<![^\s,;|])[(\[]?([A-Za-z])[)\].:](?:\s+|$)")
_STRING = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_PYTHON_LIST = re.compile(rf"\[\s*+(?:{_STRING}\s*+,?\s*+)++\]")


class Question(NamedTuple):
    place: str
    task: str
    input: str
    target: str
    has_choices: bool  # Whether its options came from a column.


def make_question(entry: Entry) -> Question:
    place, values = entry.place, entry.values
    text = "\n\n".join(filter(None, (_text(value, "question", place) for value in values["input"])))
    text = _required(text, "question", place, MAX_QUESTION)
    answer = _only(values["target"][0])
    target = _required(_text(answer, "answer", place).strip(), "answer", place, MAX_ANSWER)
    task = _text(values["task"][0], "task", place) if values["task"] else entry.default_task
    task = _required(normalize("NFC", " ".join(task.split())), "task", place, MAX_TASK_NAME)
    if not task.isprintable():
        raise UsageError(f"{place}: the task's name {task!r} has a character that cannot be shown. Remove it.")
    if choices := _choices(values["choices"], place):
        text = _required(_with_options(text, choices), "question", place, MAX_QUESTION)
    return Question(place, task, text, JsonNumber(target) if isinstance(answer, JsonNumber) else target, bool(choices))


def _only(value: Any) -> Any:
    return value[0] if isinstance(value, list) and len(value) == 1 else value


def _text(value: Any, what: str, place: str) -> str:
    if isinstance(value, list | dict):
        kind = "a list" if isinstance(value, list) else "an object"
        raise UsageError(f"{place}: the {what} is {kind}. Write it as one text.")
    if isinstance(value, bool):
        return json.dumps(value)
    return str(value or "").replace("\r\n", "\n")


def _required(text: str, what: str, place: str, limit: int) -> str:
    if not text.strip():
        raise UsageError(f"{place}: the {what} is empty. Fill it in, or delete the row.")
    if len(text) > limit:
        raise UsageError(f"{place}: the {what} has {len(text):,} characters, over the limit of {limit:,}. Shorten it.")
    return text


def _with_options(question: str, choices: Sequence[str]) -> str:
    if [option.text for option in find_options(question)] == choices:  # The question lists them already.
        return question
    lines = (f"{option_target(position)} {choice}" for position, choice in enumerate(choices))
    return "\n".join([question.rstrip().removesuffix("\nOptions:"), "Options:", *lines])


def _choices(cells: Sequence[Any], place: str) -> list[str]:
    """The options in one cell, or in a column each."""
    listed = _split(cells[0], place) if len(cells) == 1 else cells
    choices = [" ".join(_text(choice, "option", place).split()) for choice in listed]
    while choices and not choices[-1]:
        choices.pop()
    if "" in choices:  # Closing the gap would move the later options to other letters.
        raise UsageError(f"{place}: option {option_target(choices.index(''))} is empty. Fill it in.")
    if len(choices) == 1:
        raise UsageError(f"{place}: only one option was found. Put each on a line of its own, or part them with |.")
    if len(choices) > MAX_OPTIONS:
        raise UsageError(f"{place}: more than {MAX_OPTIONS} options, and there are no letters for them. Remove some.")
    labels = [_LABEL.match(choice) for choice in choices]
    if _count_from_a(labels) and all(label and label.end() < len(label.string) for label in labels):
        return [label.string[label.end() :] for label in labels if label]
    return choices


def _split(cell: Any, place: str) -> Sequence[Any]:
    if isinstance(cell, str):
        cell = _parse_literal(_required(cell, "choices cell", place, MAX_QUESTION).strip()) if cell.strip() else None
    if isinstance(cell, str):
        labels = list(_LABEL.finditer(cell))
        if len(labels) > 1 and labels[0].start() == 0 and _count_from_a(labels):
            ends = [*(label.start() for label in labels[1:]), len(cell)]
            return [cell[label.end() : end].strip().rstrip(",;|") for label, end in zip(labels, ends, strict=True)]
        separator = next((separator for separator in _SEPARATORS if separator in cell), "\n")
        return [part for part in cell.split(separator) if separator != "\n" or part.strip()]
    if isinstance(cell, dict):
        return _lettered(cell, place)
    return cell if isinstance(cell, list) else [cell]


def _lettered(options: dict[str, Any], place: str) -> Sequence[Any]:
    """{"A": ..., "B": ...}, or parallel lists under "label" and "text"."""
    labels, texts = options.get("label"), options.get("text")
    if isinstance(texts, list) and isinstance(labels, list) and len(labels) == len(texts):
        options = dict(zip(map(str, labels), texts, strict=True))
    by_label = {label.strip("(). ").upper(): text for label, text in options.items()}
    letters = [chr(ord("A") + n) for n in range(min(len(options), 99))]
    for names in (letters, [str(n + 1) for n in range(len(options))]):
        if len(names) == len(options) and by_label.keys() == set(names):
            return [by_label[name] for name in names]
    raise UsageError(f"{place}: the choices are an object whose keys are not A, B, C and so on. Write them as a list.")


def _parse_literal(cell: str) -> Any:
    """A list as JSON, Python or NumPy writes it into a cell. Any other text comes back as it is."""
    try:
        if cell[0] in "[{":
            try:
                parsed = json.loads(cell, parse_int=str, parse_float=str, parse_constant=str)
            except ValueError:
                with warnings.catch_warnings(action="ignore"):  # About escapes that Python does not know.
                    strings = re.findall(_STRING, cell) if _PYTHON_LIST.fullmatch(cell) else None
                    parsed = strings and [ast.literal_eval(string) for string in strings]
            json.dumps(parsed, ensure_ascii=False).encode()  # An escape may have made half a character.
            return cell if parsed is None else parsed
    except (ValueError, SyntaxError, RecursionError):
        pass
    return cell


def _count_from_a(labels: Sequence[re.Match[str] | None]) -> bool:
    return all(label and ord(label[1].upper()) - ord("A") == position for position, label in enumerate(labels))
