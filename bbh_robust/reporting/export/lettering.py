"""Any text as lines of a figure. The font is the one that matplotlib brings, so every machine sets the same lines."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from matplotlib.font_manager import FontProperties, findfont
from matplotlib.ft2font import FT2Font

from bbh_robust.reporting.wording import one_line

FONT = "DejaVu Sans"
_WORDS = re.compile(r"[^ _/+:,-]+[ _/+:,-]*|.")  # A line may end after any of these marks.
_KERNING_ROOM = 1.02
_MEASURED_AT = 100  # Points.


def wrapped(text: str, width: float, size: float) -> list[str]:
    """Lines of at most `width` points, in type of `size` points. Nothing is left out."""
    lines, used = [""], 0.0
    for piece in _pieces(_as_drawn(text), width, size):
        if lines[-1] and used + width_of(piece.rstrip(), size) > width:
            lines, used = [*lines, ""], 0.0
        lines[-1] += piece
        used += width_of(piece, size)
    return [line.rstrip() for line in lines]


def width_of(line: str, size: float) -> float:
    return size * _KERNING_ROOM * sum(map(_advance, line))


def _pieces(text: str, width: float, size: float) -> Iterator[str]:
    for word in _WORDS.findall(text):
        yield from word if width_of(word.rstrip(), size) > width else [word]


def _as_drawn(text: str) -> str:
    """A character that the font lacks is written as Python would escape it, since all such would look alike."""
    composed = unicodedata.normalize("NFC", one_line(text))
    return "".join(each if _font().get_char_index(ord(each)) else ascii(each)[1:-1] for each in composed)


@cache
def _advance(character: str) -> float:
    """In em. FreeType gives it in 65,536ths of a point."""
    return _font().load_char(ord(character)).linearHoriAdvance / 65536 / _MEASURED_AT


@cache
def _font() -> FT2Font:
    font = FT2Font(findfont(FontProperties(family=[FONT])))
    font.set_size(_MEASURED_AT, 72)
    return font
