"""Finds the places where a reply says "this is my answer"."""

import json
import re
from collections import deque
from collections.abc import Iterator

from bbh_robust.grading.extraction.markup import LONGEST_LINE, is_fence, plain
from bbh_robust.grading.extraction.phrases import DOUBT, PREAMBLE, SUPPOSITION
from bbh_robust.grading.extraction.reading import Statement

_MOST_MARKERS = 20  # Looking back no further keeps reading linear.
_GAP = r"[*_ \t]{0,6}"
_BEST = r"(?:correct|right|best|final|closest|most (?:likely|\w+ate|\w+ble))"
_NOUN = rf"(?:answers?(?: choice| option)?|(?:{_BEST}|my) (?:option|choice|pick|response|guess))"
_TRANSLATIONS = "respuesta|réponse|antwort|resposta|risposta|ответ"
_ADVERB = r"(?:,? (?:here|then|therefore|thus|however|\w+ly),?)?"
_VERB = r"(?:is|are|remains|becomes|(?P<would>would) be|(?:should|must|will|has to|seems to|appears to) be)\b"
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
    r"|^#### (?=-?[\d,]+$)"  # As GSM8K taught many models.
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
_LEAD_IN = re.compile(
    r"\W*(?:(?:as follows|here|below|given|shown|the (?:following|option|\w+ed)|sorted|in|final|answer|option)\b"
    r"[^.(]*)?:",
    re.I,
)
_PRONOUN = re.compile(r"(?:this|that|which|it|here|what|one)\W*$", re.IGNORECASE)


def find_statements(text: str) -> Iterator[Statement]:
    """What each marker introduces, the last first."""
    for marker in _markers_backwards(text):
        before = re.split(r"[.!?]\s|\n", text[max(0, marker.start() - 300) : marker.start()])[-1]
        if marker["json"]:  # What precedes it is another field.
            before = ""
        lines = _introduced(marker, before, text[marker.end() : marker.end() + LONGEST_LINE])
        if not lines or _DISOWNED.search(before) or _PLACEHOLDER.search(lines[0]):
            continue
        # A short reply may well be "Answer: Let us go", so that is a preamble only if much follows.
        if PREAMBLE.match(plain(lines[0])) and (marker["prose"] or len(text) - marker.end() > 40):
            continue
        clause = re.split(r"(?i)\b(?:but|so|therefore)\b", before)[-1]
        yield Statement(
            lines,
            marker.end(),
            in_prose=bool(marker["prose"]),
            tentative=bool(DOUBT.search(clause) or (marker["would"] and SUPPOSITION.search(before + lines[0]))),
            alternative=bool(_ALTERNATIVE.search(before)),
        )


def _markers_backwards(text: str) -> Iterator[re.Match[str]]:
    """The last lines nearly always settle it, so the rest is searched only when they do not."""
    last_lines = text.rfind("\n", 0, max(0, len(text) - 80)) + 1
    for start, end in ((last_lines, len(text)), (0, last_lines)):
        yield from reversed(deque(_MARKER.finditer(text, start, end), maxlen=_MOST_MARKERS))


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
    try:
        value = json.JSONDecoder(parse_float=str, parse_int=str, strict=False).raw_decode(text)[0]
    except (ValueError, RecursionError):
        loose = re.match(r"'(.*?)'\s*[,}]|[^\n,}]*", text)  # Python's spelling of a dict.
        return _block(loose[loose.lastindex or 0]) if loose else []
    if value is None or isinstance(value, dict):
        return []
    return _block("\n".join(map(str, value)) if isinstance(value, list) else str(value))
