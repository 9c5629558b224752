"""Finds the places where a reply says "this is my answer"."""

import json
import re
from collections import deque
from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from bbh_robust.grading.extraction import phrases
from bbh_robust.grading.extraction.markup import LONGEST_LINE, is_fence, plain, sentences

_MOST_MARKERS = 20  # Looking back no further keeps reading linear.
_GAP = r"[*_ \t]{0,6}"
_BEST = r"(?:correct|right|best|final|closest|most (?:likely|\w+ate|\w+ble))"
_NOUN = rf"(?:answers?(?: choice| option)?|(?:{_BEST}|my) (?:option|choice|pick|response|guess))"
_TRANSLATIONS = "respuesta|réponse|antwort|resposta|risposta|ответ"
_ADVERB = r"(?:,? (?:here|then|therefore|thus|however|\w+ly),?)?"
_VERB = r"(?:is|are|remains|becomes|(?P<would>would) be|(?:should|must|will|has to|seems to|appears to) be)\b"
_HINT = re.compile(
    rf"answer|box|final|option|cho[io]|pick|select|response|guess|go(?:ing)? with|####|答案|{_TRANSLATIONS}"
)
_MARKER = re.compile(
    r"(?P<json>[\"'](?:\w{1,10}[_ ]?)?answer[\"']\s{0,4}:\s{0,8})"
    r"|(?P<box>\\(?:boxed|fbox) ?\{)"
    r"|(?P<tag><(?:(?:final[_ -]?)?answer|final)>|(?-i:\[ANSWER\])|<\|begin_of_box\|>)"
    # "... is the answer"
    rf"|(?P<after>\bis (?:the|my|our) (?:{_BEST} (?:answer|option|choice)|answer)\b(?!{_GAP}:| is\b))"
    # "The answer to this is ...", "I choose ..."
    rf"|\b(?P<prose>{_NOUN}{_GAP}(?: (?:to|for) [^\n.:]{{1,100}}?)?{_ADVERB} {_VERB}"
    rf"|I(?:'d|'ll|'m| would| will| am)? (?:choose|pick|select|go(?:ing)? with)\b){_GAP}[:：]?"
    # "Answer: ..."
    rf"|(?:\b|_)(?:{_NOUN}|{_TRANSLATIONS})(?: \([^()\n]{{2,30}}\))?[*_ }}\]]{{0,6}}"
    r"(?:[:：]{1,2}|[=→—]|[-–]>? )|答案(?:是[:：]?|[:：])"
    r"|(?<=\S) ?(?<!#)#### ?(?=-?\$?\d)|^#### ?(?=-?\$?[\d,.]*\d(?: ?%| [a-z]+)*\.? *$)"  # As GSM8K taught many models.
    # A heading, with no colon.
    rf"|^(?-i:(?![a-z]))[#*_ ]{{0,8}}(?:the )?(?:final |correct )?answer{_GAP}(?:$|(?=\([A-Z]\)\W{{0,4}}$))",
    re.IGNORECASE | re.MULTILINE,
)
_DISOWNED = re.compile(
    r"(?:\b(?:wrong|incorrect|tempting|previous|earlier|initial|first|naive|alternative|your|long)"
    r"|n[o']t(?: think| believe| mean)?(?: that)?(?: the)?)\W+$",
    re.IGNORECASE,
)
_ALTERNATIVE = re.compile(r"\b(?:or|either)(?: (?:maybe|perhaps|else))?(?: the)?[ $]+$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"^\W{0,4}[<\[](?:your |final |the )*answer(?: here)?[>\]](?:\W*$|\")", re.I)
_ASIDE_LINE = re.compile(
    r"[*_> ]*(?:\([A-Za-z]+[ ,:]|(?:side ?)?note\b|N\.?B\b|P\.?S\b|aside\b|caveat|alternative)", re.I
)
_ANSWER_IS = re.compile(r"\W*(?:the )?(?:correct )?answer is\W*", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"\W*(?:(?:as follows|here|below|given|shown|the (?:following|option|\w+ed)|sorted|in|final|answer|option)\b"
    r"[^.(]*)?:",
    re.I,
)
_PRONOUN = re.compile(r"(?:this|that|which|it|here|what|one)\W*$", re.IGNORECASE)


class Weight(Enum):
    MARKED = auto()  # "Answer:", "the final answer is", a box, a tag or a field.
    SENTENCE = auto()  # "The answer is", "I choose".
    TENTATIVE = auto()  # "Maybe the answer is", or an aside to an answer that was given before.


class Statement(NamedTuple):
    """What a marker such as "Answer:" introduces."""

    lines: Sequence[str]  # With their markup. There are none for an empty box, or for the second of two alternatives.
    end: int = 0  # Where in the reply the marker ends.
    weight: Weight = Weight.MARKED
    in_prose: bool = False  # The sentence may go on after the answer.
    is_box: bool = False
    is_formula: bool = False  # A box that holds an equation may be a step, not the answer.
    is_outright: bool = False  # The reply opens with it, or it closes a line as "So the answer is ..." does.
    overrules: bool = False  # It is a sentence that concludes or corrects, so an earlier marked answer was not final.


def find_statements(text: str) -> list[Statement]:
    """What each marker introduces, the last first."""
    found: list[Statement] = []
    for marker in deque(_markers(text), maxlen=_MOST_MARKERS):
        line = text[max(0, marker.start() - 300) : marker.start()].rpartition("\n")[2]
        before = "" if marker["json"] else re.split(r"[.!?]\s", line)[-1]  # Before a field stands another field.
        after = text[marker.end() : marker.end() + LONGEST_LINE]
        lines = _introduced(marker, before, after)
        first = plain(lines[0]) if lines else ""
        may_be_empty = marker["box"] and not re.search(r"(?:in|inside|using|with)\W+$", before)
        if not (lines or may_be_empty) or _DISOWNED.search(before) or _PLACEHOLDER.search("".join(lines[:1])):
            continue
        # A short reply may well be "Answer: Let us go", so that is a preamble only if much follows.
        if phrases.PREAMBLE.match(first) and (marker["prose"] or len(after) > 40):
            continue
        is_formula = bool(marker["box"] and re.search(r"=|[A-Za-z]\^", first))
        weight = Weight.SENTENCE if is_formula else _weight(marker, line, before, first, found)
        concludes = bool(phrases.CONCLUSION.match(before))
        corrects = bool(found and phrases.SECOND_THOUGHT.search(text, found[-1].end, marker.start()))
        stands_alone = first.count(" ") < 2 and _ANSWER_IS.fullmatch(before + marker[0]) is not None
        statement = Statement(
            [] if _ALTERNATIVE.search(before) else lines,
            marker.end(),
            weight,
            in_prose=bool(marker["prose"]),
            is_box=bool(marker["box"]),
            is_formula=is_formula,
            is_outright=marker.start() == len(before) or (concludes and len(sentences(first)) == 1),
            overrules=weight is Weight.SENTENCE and not is_formula and (concludes or corrects or stands_alone),
        )
        found.append(statement)
    # An empty box withdraws the answer only if it comes last. Earlier, it repeats an instruction.
    return [each for each in reversed(found) if each.lines or not each.is_box or each is found[-1]]


def _weight(marker: re.Match[str], line: str, before: str, first: str, earlier: Sequence[Statement]) -> Weight:
    """`line` and `before` lead up to the marker, from the start of its line and of its sentence. `first` follows it."""
    supposes = phrases.SUPPOSITION.search(f"{before} {sentences(first)[0]}")
    is_aside = earlier and not marker["json"] and (supposes or _ASIDE_LINE.match(line + marker[0]))
    doubts = phrases.DOUBT.search(re.split(r"(?i)\b(?:but|so(?! far)|therefore)\b", before)[-1])
    if is_aside or doubts or (marker["would"] and supposes):
        return Weight.TENTATIVE
    if (marker["prose"] or marker["after"]) and "final" not in (before[-10:] + marker[0]).lower():
        return Weight.SENTENCE
    # After a plain "Answer: 8", a marker in the middle of a sentence only talks about the answer.
    plain_lines = (
        each.lines for each in earlier if each.weight is Weight.MARKED and not (each.is_box or each.in_prose)
    )
    is_remark = first and before.count(" ") > 2 and any(lines and lines[0].count(" ") < 3 for lines in plain_lines)
    return Weight.SENTENCE if is_remark and "answer" not in before.lower() else Weight.MARKED


def _markers(text: str) -> Iterator[re.Match[str]]:
    """Most lines hold no marker, which a simple search shows much faster."""
    start = 0
    for line in text.split("\n"):
        if _HINT.search(line.lower()):
            yield from _MARKER.finditer(text, start, start + len(line))
        start += len(line) + 1


def _introduced(marker: re.Match[str], before: str, after: str) -> list[str]:
    if marker["json"]:
        return _json_value(after)
    if marker["box"]:
        return _block(_boxed(after))
    if marker["tag"]:
        return _block(re.split(r"[<\[]/|<\|end", after)[0])
    if marker["after"]:
        subject = re.split(r"(?i)\b(?:so|therefore|thus|hence|think|but)\b,?|; ", before)[-1]
        return [] if _PRONOUN.search(subject) else _block(subject)
    # In "**Answer:** B" the stars close the marker. In "Answer: **B**" they open the answer.
    after = re.sub(r"^\}" if before.endswith(("{", "{Final ")) else r"^[*_]+(?=\s|$)", "", after)
    return _block(re.sub(r"^ *[-−] (?=\d)", "-", after))  # On the marker's own line, a dash is no bullet.


def _block(text: str) -> list[str]:
    """The first run of lines that say something, past any that only lead on to it."""
    lines: list[str] = []
    for line in text.splitlines()[:200]:
        words = "" if is_fence(line) else plain(line)
        if words and (lines or not _LEAD_IN.fullmatch(words)):
            lines.append(line)
        elif lines and (line.strip() or not re.match(r"\d+[.)] \S+$", lines[-1])):  # Numbered words may be spaced out.
            break
    return lines


def _boxed(text: str) -> str:
    """Up to the brace that closes the box. A run of closing brackets may have unescaped braces of its own."""
    if brackets := re.match(r"([][(){}<> ]+)\}(?!\w)", text):
        return brackets[1]
    depth = 1
    for brace in re.finditer(r"\\.|[{}]", text):
        depth += {"{": 1, "}": -1}.get(brace[0], 0)
        if depth == 0:
            return text[: brace.start()]
    return ""


def _json_value(text: str) -> list[str]:
    text = text.lstrip()
    try:
        value = json.JSONDecoder(parse_float=str, parse_int=str, strict=False).raw_decode(text)[0]
    except (ValueError, RecursionError):
        loose = re.match(r"'(.*?)'\s*[,}]|[^\n,}]*", text)  # Python's spelling of a dict.
        return _block(loose[loose.lastindex or 0]) if loose else []
    if value is None or isinstance(value, dict):
        return []
    return _block("\n".join(map(str, value)) if isinstance(value, list) else str(value))
