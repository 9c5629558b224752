"""Tells which of a file's columns hold the question, the answer, the task and the choices."""

import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import takewhile
from string import ascii_lowercase
from typing import Any, NamedTuple

from bbh_robust.benchmarks.user_files.limits import HEADER_SEARCH_COLUMNS
from bbh_robust.core.errors import UsageError

# By role: the usual names, then those that count only where no usual one is there.
USUAL_NAMES = {
    "input": (("input", "question", "prompt"), ("problem", "query", "question text", "instruction")),
    "target": (
        ("target", "answer", "expected", "expected answer", "expected output", "correct answer", "answer key"),
        ("gold", "ground truth", "ideal", "label", "output", "reference", "solution"),
    ),
    "task": (("task", "task name"), ()),
    "choices": (("choices", "options"), ()),
}
REQUIRED_ROLES = ("input", "target")

_CONTEXT_NAMES = {"context", "passage", "instruction"}
_OPTION_COLUMNS = (  # Such as A, B, C or Option 1, Option 2.
    *([prefix + letter for letter in ascii_lowercase] for prefix in ("", "option", "choice", "answer")),
    *([f"{prefix}{number}" for number in range(1, 27)] for prefix in ("option", "choice")),
)


class Entry(NamedTuple):
    """A row or JSON object, with the values of the columns that play each role."""

    place: str  # The file, and the row or line in it.
    default_task: str
    values: Mapping[str, Sequence[Any]]


class Columns:
    """The positions in one header of each role's columns. `named` are the user's own choices, by role."""

    def __init__(self, header: Sequence[str], named: Mapping[str, str]) -> None:
        self._header = header
        self._named = named
        self._by_name: dict[str, list[int]] = {}
        for position, name in enumerate(header[:HEADER_SEARCH_COLUMNS]):
            if name.strip():
                self._by_name.setdefault(_fold(name), []).append(position)
        self.positions = {role: self._find_named(name) for role, name in named.items()}
        self._taken = {position for found in self.positions.values() for position in found}
        self.positions |= {role: self._find_usual(role) for role in USUAL_NAMES if role not in named}

    @property
    def is_header(self) -> bool:
        return all(self.positions[role] for role in REQUIRED_ROLES)

    def check(self, place: str) -> None:
        """Refuse a header that lacks a column, or leaves a doubt."""
        for role in USUAL_NAMES:
            found = self.positions[role]
            if not found and (role in REQUIRED_ROLES or role in self._named):
                wanted = repr(self._named[role]) if role in self._named else f"for the {role}"
                raise UsageError(
                    f"{place}: no column {wanted} among {_listed(self._header)}. Name it with --column {role}=NAME."
                )
            names = [_fold(self._header[position]) for position in found]
            if len(set(names)) < len(names):
                raise UsageError(f"{place}: two columns are named {self._header[found[0]]!r}. Rename one.")
            if len(found) > 1 and not self._may_be_several(role):
                candidates = _listed(self._header[position] for position in found)
                raise UsageError(f"{place}: any of {candidates} could be the {role}. Pick one: --column {role}=NAME.")

    def notices(self, source: str) -> list[str]:
        """Point out a column such as 'context' that is not shown to the model, since the question may need it."""
        used = {position for found in self.positions.values() for position in found}
        unused = [p for name in sorted(_CONTEXT_NAMES) for p in self._by_name.get(name, ()) if p not in used]
        if not unused or "input" in self._named:
            return []
        name, question = self._header[unused[0]], self._header[self.positions["input"][0]]
        return [
            f"{source}: the column {name!r} is not shown to the model. To show it: --column input={name},{question}"
        ]

    def pick(self, cells: Sequence[Any]) -> dict[str, list[Any]]:
        return {role: [cells[p] if p < len(cells) else None for p in found] for role, found in self.positions.items()}

    def _may_be_several(self, role: str) -> bool:
        if role in self._named:
            return role in ("input", "choices")
        return role == "choices" and not self._usual(role)

    def _find_named(self, names: str) -> list[int]:
        """One column's name, or several with commas between them."""
        if self._header.count(names) == 1:
            return [self._header.index(names)]
        found = [self._by_name.get(_fold(name), []) for name in names.split(",")]
        return self._by_name.get(_fold(names)) or ([p for each in found for p in each] if all(found) else [])

    def _find_usual(self, role: str) -> list[int]:
        if all(name in self._by_name for name in ("task", *REQUIRED_ROLES)) and role != "choices":
            return self._free([role])  # Our own exports, whatever other columns they have.
        return self._usual(role) or (self._option_columns() if role == "choices" else [])

    def _usual(self, role: str) -> list[int]:
        usual, other = USUAL_NAMES[role]
        return self._free(usual) or self._free(f"{name}s" for name in usual) or self._free(other)

    def _option_columns(self) -> list[int]:
        runs = (self._free(takewhile(self._by_name.__contains__, names)) for names in _OPTION_COLUMNS)
        return next((run for run in runs if len(run) > 1), [])

    def _free(self, names: Iterable[str]) -> list[int]:
        return [p for name in names for p in self._by_name.get(_fold(name), ()) if p not in self._taken]


def _fold(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def _listed(names: Iterable[str]) -> str:
    filled = [repr(name.strip()[:30]) for name in names if name.strip()]
    return ", ".join(filled[:8]) + (", ..." if len(filled) > 8 else "") or "none"
