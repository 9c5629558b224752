"""Any text as LaTeX that prints it. The result is ASCII, and needs no package and no particular font encoding."""

import re
import unicodedata

from bbh_robust.reporting.wording import one_line

_GREEK = "αβγδεζηθικμνξπρστυφχψω"
_COMMANDS = {
    **{special: "\\" + special for special in "#$%&_{}"},
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].lower()}$" for letter in _GREEK},
    **{letter: f"$\\{unicodedata.name(letter).split()[-1].title()}$" for letter in "ΓΔΘΞΠΣΦΨΩ"},
    "λ": r"$\lambda$",  # Unicode spells its name without the b.
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\`{}",
    '"': r"\texttt{\char34}",  # The default text font has no straight quotation mark.
    "[": "{[}",  # At the start of a row, [ and * would be read as options of the command before them.
    "]": "{]}",
    "*": "{*}",
    "\N{NO-BREAK SPACE}": "~",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "Æ": r"\AE{}",
    "œ": r"\oe{}",
    "Œ": r"\OE{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
    "ı": r"\i{}",
    "–": r"\textendash{}",
    "—": r"\textemdash{}",
    "‘": r"\textquoteleft{}",
    "’": r"\textquoteright{}",
    "“": r"\textquotedblleft{}",
    "”": r"\textquotedblright{}",
    "…": r"\dots{}",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "±": r"$\pm$",
    "→": r"$\rightarrow$",
    "≤": r"$\leq$",
    "≥": r"$\geq$",
}
# Grave, acute, circumflex, tilde, macron, breve, dot, diaeresis, ring, double acute, caron, dot below and cedilla.
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327", "`'^~=u.\"rHvdc", strict=True)
)
_LIGATURES = re.compile(r"([-',])(?=\1)")  # TeX would join two of these into a dash or a quotation mark.
_PIECES = re.compile(r"[^\W_]{1,8}[\W_]?|.")  # A long word may be broken after each of these.


def latex_text(text: str, room: int) -> str:
    """`room` is about how many characters fit on a line. A longer word gets places at which it can be broken."""
    words = []
    for word in as_printed(text).split(" "):
        pieces = _PIECES.findall(word) if len(word) > room else [word]
        words.append(r"\allowbreak{}".join("".join(map(_command, piece)) for piece in pieces))
    return _LIGATURES.sub(r"\1{}", " ".join(words))


def as_printed(text: str) -> str:
    """The text with each character that LaTeX's own fonts lack written as Python would escape it."""
    composed = unicodedata.normalize("NFC", one_line(text))
    return "".join(character if _command(character) else ascii(character)[1:-1] for character in composed)


def _command(character: str) -> str:
    """Empty if there is none."""
    if character in _COMMANDS or character.isascii():
        return _COMMANDS.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return ""
