"""The cases that the page carries, as compact JSON. case_data.js reads it.

The texts are of a bounded size. Every answer whose text does not fit is still listed with its outcome, so that
the page's counts are always those of the whole run.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

from markupsafe import Markup
from pydantic_core import PydanticSerializationError, to_json

from bbh_robust.core import fast_json
from bbh_robust.core.provenance import Explanation
from bbh_robust.core.records import ORIGINAL, Case, Exchange, TestType, Verdict
from bbh_robust.reporting.examples import (
    CellKey,
    Example,
    Kind,
    brief_replacement,
    by_priority,
    edits_of,
    examples_by_cell,
)
from bbh_robust.reporting.page.heat_map import CLEAREST_DROPS
from bbh_robust.reporting.page.terms import MARKS, Mark, Outcome, Terms
from bbh_robust.reporting.summary import Summary
from bbh_robust.reporting.wording import clipped, printable

MOST_CASES = 5_000
MOST_BYTES = 8_000_000
LONGEST_REPLY = 4_000
_LONGEST_QUESTION = 40_000
_LONGEST_ANSWER = 400
_MARK_NUMBERS = {mark: number for number, mark in enumerate(MARKS)}

_Cells = Mapping[CellKey, list[Example]]


class CaseData(NamedTuple):
    json: Iterator[Markup]  # In pieces, so that it is never in memory twice. It is safe within a script element.
    held: int  # The answers whose text the page holds.
    total: int
    shortened: bool


def case_data(
    summary: Summary, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange], explanation: Explanation | None
) -> CaseData:
    cells, terms = examples_by_cell(verdicts), Terms.of(summary)
    packer = _Packer(verdicts, exchanges)
    for example in chain(_linked_to(cells, verdicts, summary, explanation), _most_wanted(cells, summary)):
        if len(packer.held) == MOST_CASES or packer.size >= MOST_BYTES:
            break
        packer.hold(example)

    test_types = {TestType(row.perturbation, row.rate): row.test_type for row in summary.pooled()}
    tasks = {task: place for place, task in enumerate(summary.tasks)}

    def cell(key: CellKey) -> bytes:
        model, perturbation, rate, task = key
        test_type = summary.test_types.index(test_types[TestType(perturbation, rate)])
        answers = _answers(cells[key], verdicts, packer.held, terms.by_agreement and perturbation != ORIGINAL)
        return b"[%d,%d,%d,%b]" % (summary.models.index(model), test_type, tasks[task], answers)

    names = {
        "models": list(map(printable, summary.models)),
        "tests": list(map(printable, summary.test_types)),
        "tasks": list(map(printable, summary.tasks)),
        "testsWithRates": {printable(each.label(sweep=True)): printable(name) for each, name in test_types.items()},
        "outcomes": [
            {"key": each.key, "name": each.name, "partOf": each.part_of, "marks": _marks_in(each)}
            for each in terms.outcomes
        ],
    }
    pieces = chain(
        [b'{"names":', _script_json(names), b',"cells":['],
        _with_commas(map(cell, cells)),
        [b'],"texts":['],
        _with_commas(packer.texts),
        [b"]}"],
    )
    data = (Markup(piece.decode()) for piece in pieces)
    return CaseData(data, len(packer.held), sum(map(len, cells.values())), packer.shortened)


def _marks_in(outcome: Outcome) -> list[int]:
    return [number for mark, number in _MARK_NUMBERS.items() if outcome.covers(mark)]


def _linked_to(
    cells: _Cells, verdicts: Sequence[Verdict], summary: Summary, explanation: Explanation | None
) -> Iterator[Example]:
    """The cases that other parts of the page link to, which must never be left out."""
    indices: dict[CellKey, set[int]] = defaultdict(set)
    for model, variant, _, _ in summary.breaks:
        indices[model, variant.perturbation, variant.rate, variant.case.task].add(variant.case.index)
    for each in explanation.findings if explanation else ():
        indices[each.model, each.perturbation, each.rate, each.task].add(each.index)
    for key, wanted in indices.items():
        yield from (example for example in cells.get(key, ()) if verdicts[example.position].index in wanted)


def _most_wanted(cells: _Cells, summary: Summary) -> Iterator[Example]:
    """The cells that a reader is likeliest to open are served first, in case there is not room for all."""
    ranks = {(row.model, row.perturbation, row.rate, row.task): rank for rank, row in enumerate(summary.worst_cells())}
    in_order = [cells[key] for key in sorted(cells, key=lambda key: ranks.get(key, len(ranks)))]
    return by_priority(in_order, favoured=min(CLEAREST_DROPS, len(ranks)))


def _answers(
    examples: Collection[Example], verdicts: Sequence[Verdict], held: Mapping[int, bytes], by_agreement: bool
) -> bytes:
    """A cell's answers, as [mark, draw, cases] for each mark and draw. A case is its texts, or else only its index."""
    groups: dict[tuple[Kind, bool | None, int], list[bytes]] = defaultdict(list)
    for kind, position, _ in examples:
        verdict = verdicts[position]
        agrees = verdict.passed if by_agreement else None
        groups[kind, agrees, verdict.number].append(held.get(position) or b"%d" % verdict.index)
    listed = (
        b"[%d,%d,[%b]]" % (_MARK_NUMBERS[Mark(kind, agrees)], draw, b",".join(cases))
        for (kind, agrees, draw), cases in groups.items()
    )
    return b"[%b]" % b",".join(listed)


def _with_commas(items: Iterable[bytes]) -> Iterator[bytes]:
    return (b"," + item if place else item for place, item in enumerate(items))


class _Packer:
    """Stores each distinct text once, and counts the bytes used."""

    def __init__(self, verdicts: Sequence[Verdict], exchanges: Sequence[Exchange]) -> None:
        self._verdicts = verdicts
        self._exchanges = exchanges
        self._originals: dict[int, list[object]] = {}  # By position, so that none is read twice for its variants.
        self.held: dict[int, bytes] = {}  # By position.
        self.texts: dict[bytes, int] = {}
        self.size = 0
        self.shortened = False

    def hold(self, example: Example) -> None:
        if example.position in self.held:
            return
        exchange = self._exchanges[example.position]
        variant = exchange.variant
        self.shortened |= len(variant.case.input) > _LONGEST_QUESTION
        edits = [
            (edit.start, edit.end, clipped(brief_replacement(edit), _LONGEST_QUESTION))
            for edit in edits_of(variant)
            if edit.end <= _LONGEST_QUESTION
        ]
        asked = self._side(example.position, exchange)
        if variant.perturbation == ORIGINAL:
            self._originals[example.position] = asked
        fields: list[object] = [
            variant.case.index,
            self._text(variant.case.input[:_LONGEST_QUESTION]),
            edits,
            asked,
            None if example.original is None else self._original(example.original),
            self._text(clipped(_shown_before(variant.case), _LONGEST_QUESTION) or None),
            variant.follow_up,
            self._reply(exchange.first_reply),
        ]
        self.held[example.position] = encoded = _script_json(_trimmed(fields))
        self.size += len(encoded)

    def _original(self, position: int) -> list[object]:
        if position not in self._originals:
            self._originals[position] = self._side(position, self._exchanges[position])
        return self._originals[position]

    def _side(self, position: int, exchange: Exchange) -> list[object]:
        verdict, variant = self._verdicts[position], exchange.variant
        brief = (
            verdict.parsed_answer,
            " or ".join((variant.target, *variant.case.accepted)),
            exchange.reply.error or verdict.note,
        )
        answer, target, note = (text and clipped(text, _LONGEST_ANSWER) for text in brief)
        shown = variant.preprocessed
        preprocessed = None if shown is None or shown == variant.input else self._text(shown[:_LONGEST_QUESTION])
        probability = None if verdict.probability is None else round(verdict.probability, 4)
        reply = self._reply(exchange.reply.text)
        return _trimmed([reply, answer, target, verdict.correct, verdict.failure, note, probability, preprocessed])

    def _reply(self, reply: str | None) -> int | None:
        if reply and len(reply) > LONGEST_REPLY:  # The middle is cut, because the answer is at the end.
            self.shortened = True
            half = LONGEST_REPLY // 2
            reply = f"{reply[:half]}\n\n[{len(reply) - 2 * half:,} characters left out]\n\n{reply[-half:]}"
        return self._text(reply)

    def _text(self, text: str | None) -> int | None:
        if text is None:
            return None
        encoded = _script_json(text)
        if encoded not in self.texts:
            self.texts[encoded] = len(self.texts)
            self.size += len(encoded)
        return self.texts[encoded]


def _trimmed(fields: list[object]) -> list[object]:
    """The fields without the empty ones at their end, which most cases have."""
    while fields[-1] is None:
        fields.pop()
    return fields


def _shown_before(case: Case) -> str:
    turns = [f"{role}: {text}" for role, text in case.earlier]
    return "\n\n".join(filter(None, (*turns, case.context)))


def _script_json(value: object) -> bytes:
    """JSON that cannot close its script element. It is UTF-8, which for most languages is shorter than escapes."""
    try:
        encoded = to_json(value)
    except PydanticSerializationError:  # Half a character, which only an escape can hold.
        encoded = fast_json.encode(value)
    return encoded.replace(b"<", rb"\u003c")
