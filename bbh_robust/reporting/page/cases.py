"""The cases that the page carries, as compact JSON of a bounded size. cases.js reads it."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from bbh_robust.core.records import Case, Exchange, Verdict
from bbh_robust.reporting.examples import Example, Kind, brief_replacement, by_priority, edits_of, examples_by_cell
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.wording import clipped

MOST_CASES = 5_000
MOST_BYTES = 8_000_000
LONGEST_REPLY = 4_000
_LONGEST_QUESTION = 40_000
_LONGEST_ANSWER = 400


class CaseData(NamedTuple):
    json: str
    shown: int
    total: int
    flips_shown: int
    flips: int
    shortened: bool


def case_data(summary: Summary, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange]) -> CaseData:
    cells = examples_by_cell(verdicts)
    labels = {(row.perturbation, row.rate): summary.test_types.index(row.test_type) for row in summary.pooled()}
    tasks = {task: place for place, task in enumerate(summary.tasks)}
    # The cells that a reader is likeliest to open are served first, in case there is not room for all.
    ranks = {(row.model, row.perturbation, row.rate, row.task): rank for rank, row in enumerate(summary.worst_cells())}
    packer = _Packer(verdicts, exchanges)
    kept: list[tuple[Example, str]] = []
    for example in by_priority([cells[key] for key in sorted(cells, key=lambda key: ranks.get(key, len(ranks)))]):
        if len(kept) == MOST_CASES or packer.size >= MOST_BYTES:
            break
        verdict = verdicts[example.position]
        place = summary.models.index(verdict.model), labels[verdict.perturbation, verdict.rate], tasks[verdict.task]
        kept.append((example, packer.case(example, place)))
    kept.sort()
    cases, texts = ",".join(case for _, case in kept), ",".join(packer.texts)
    return CaseData(
        f'{{"cases":[{cases}],"texts":[{texts}]}}',
        shown=len(kept),
        total=sum(map(len, cells.values())),
        flips_shown=sum(example.kind <= Kind.WRONG_TO_RIGHT for example, _ in kept),
        flips=sum(example.kind <= Kind.WRONG_TO_RIGHT for examples in cells.values() for example in examples),
        shortened=packer.shortened,
    )


class _Packer:
    """Stores each distinct text once, and counts the bytes used."""

    def __init__(self, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange]) -> None:
        self._verdicts = verdicts
        self._exchanges = exchanges
        self._originals: dict[int, list[object]] = {}
        self.texts: dict[str, int] = {}
        self.size = 0
        self.shortened = False

    def case(self, example: Example, place: tuple[int, int, int]) -> str:
        exchange = self._exchanges[example.position]
        question = exchange.variant.case.input
        self.shortened |= len(question) > _LONGEST_QUESTION
        edits = [
            (edit.start, edit.end, clipped(brief_replacement(edit), _LONGEST_QUESTION))
            for edit in edits_of(exchange.variant)
            if edit.end <= _LONGEST_QUESTION
        ]
        if example.original is not None and example.original not in self._originals:
            self._originals[example.original] = self._side(example.original, self._exchanges[example.original])
        fields = [
            *place,
            exchange.variant.case.index,
            example.kind.value,
            self._text(question[:_LONGEST_QUESTION]),
            edits,
            self._side(example.position, exchange),
            None if example.original is None else self._originals[example.original],
            exchange.variant.follow_up,
            *(
                [self._text(clipped(before, _LONGEST_QUESTION))]
                if (before := _shown_before(exchange.variant.case))
                else []
            ),
        ]
        encoded = _script_json(fields)
        self.size += len(encoded.encode())
        return encoded

    def _side(self, position: int, exchange: Exchange) -> list[object]:
        verdict, variant, reply = self._verdicts[position], exchange.variant, exchange.reply.text
        if len(reply) > LONGEST_REPLY:  # The middle is cut, because the answer is at the end.
            self.shortened = True
            half = LONGEST_REPLY // 2
            reply = f"{reply[:half]}\n\n[{len(reply) - 2 * half:,} characters left out]\n\n{reply[-half:]}"
        brief = (
            verdict.parsed_answer,
            " or ".join((variant.target, *variant.case.accepted)),
            exchange.reply.error or verdict.note,
        )
        answer, target, note = (text and clipped(text, _LONGEST_ANSWER) for text in brief)
        shown = exchange.variant.preprocessed
        changed = [] if shown is None or shown == exchange.variant.input else [self._text(shown[:_LONGEST_QUESTION])]
        return [self._text(reply), answer, target, verdict.correct, verdict.failure, note, *changed]

    def _text(self, text: str) -> int:
        encoded = _script_json(text)
        if encoded not in self.texts:
            self.texts[encoded] = len(self.texts)
            self.size += len(encoded.encode())
        return self.texts[encoded]


def _shown_before(case: Case) -> str:
    turns = [f"{role}: {text}" for role, text in case.earlier]
    return "\n\n".join(filter(None, (*turns, case.context)))


_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def _script_json(value: object) -> str:
    """JSON that cannot close its script element. Python escapes a lone surrogate just as JSON does."""
    return _encode(value).replace("<", r"\u003c").encode(errors="backslashreplace").decode()
