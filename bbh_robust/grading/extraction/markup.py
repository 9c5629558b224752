"""Removes Markdown, LaTeX and tags, and splits text into lines and sentences."""

import html
import re
from functools import lru_cache

LONGEST_LINE = 5000  # No answer is longer, and the bound keeps reading linear in the reply's length.

_TYPOGRAPHY = str.maketrans("−‐‑‘’“”（）【】：\u00a0", "---''\"\"()[]: ", "\u200b\ufeff")
_TAG = re.compile(
    r"</?(?:(?-i:[bipu])|em|br|strong|code|span|result|output|solution|response|\w{0,8}answer|final)/?>", re.I
)
_LATEX_WRAPPER = re.compile(r"\\(?:boxed|fbox|text\w{0,4}|math\w{2,4}|operatorname|mbox) ?\{((?:\\.|\{,\}|[^\\{}])*)\}")
_LATEX_FRACTION = re.compile(r"(\d)?(?:\\[,;! ])?\\[dt]?frac(?:\{(-?\d+)\}|(\d))(?:\{(\d+)\}|(\d))")
_LATEX_SYMBOLS = {
    **dict.fromkeys((r"\left", r"\right", r"\displaystyle", r"\!"), ""),
    **dict.fromkeys((r"\,", r"\;", "\\ ", r"\quad"), " "),
    **{"\\" + symbol: symbol for symbol in "{}])%$&_"},
    r"\langle": "<",
    r"\rangle": ">",
    r"\lbrace": "{",
    r"\rbrace": "}",
    **dict.fromkeys((r"\times", r"\cdot"), "*"),
    **dict.fromkeys((r"^\circ", r"^{\circ}", r"\degree"), "°"),
    "{,}": ",",
}
_LATEX_SYMBOL = re.compile("|".join(map(re.escape, _LATEX_SYMBOLS)))
_PAIRED = re.compile(
    r"(?<!`)`++([^`]++)`+|\\\((.{1,300}?)\\\)|\\\[(.{1,300}?)\\\]|\$\$([^$]+)\$\$|\$([^$]+)\$(?!\d)"
    r"|(?<![\w*])\*([^\s*](?:[^*]*[^\s*])?)\*(?![\w*])|(?<!\w)_{1,2}([^\s_](?:[^_]*[^\s_])?)_{1,2}(?!\w)"
)
_BOLD = re.compile(r"\*\*([^*]+)\*\*|`([^`]+)`")
_BOLD_SIGN = re.compile(r"(?<!\w)\*{2,3}|\*{2,3}(?!\w)|(?<=[^\W\d]{2})\*\*")  # But not the power in 2**3.
_LINE_START = re.compile(r"(?:(?:[-*+•]|#{1,6}) +|[✅✔👉➡→\ufe0f]+ *)+")
_FENCE = re.compile(r"`{3,}[\w+-]*|~{3,}|\"{3}|'{3}|\$\$|\\\[|\\\]|[-*_=#]{3,}|\*\*|\\(?:begin|end)\{\w+\*?\}")
_SENTENCE_END = re.compile(r"(?<!\b[A-Z]\.)(?<!\b(?:vs|Mr|Ms|Dr|St|Jr)\.)(?<!\bMrs\.)(?<=[.!?])[\"']? +(?=[^a-z ])")


@lru_cache(maxsize=256)  # Several rules look at the same line.
def plain(line: str) -> str:
    """A line as it reads once rendered, without its bullet."""
    text = line.strip().translate(_TYPOGRAPHY)
    if text.startswith("```"):
        text = text.strip("`")
    text = _TAG.sub("", html.unescape(text) if ";" in text else text)
    if "\\" in text or "{,}" in text:
        text = _LATEX_FRACTION.sub(lambda part: part.expand(r"\1 \2\3/\4\5" if part[1] else r"\2\3/\4\5"), text)
        for _ in range(3):  # \boxed{\text{\textbf{...}}}
            text = _LATEX_WRAPPER.sub(r"\1", text)
    text = _BOLD_SIGN.sub("", text)
    for _ in range(2):
        text = _PAIRED.sub(lambda pair: pair[pair.lastindex or 0].strip(), text)
    text = " ".join(_LATEX_SYMBOL.sub(lambda symbol: _LATEX_SYMBOLS[symbol[0]], text).split())
    text = re.sub(r"(?<![\w)])–(?=\d)", "-", text) if "–" in text else text
    bullet = _LINE_START.match(text)
    return text[bullet.end() :] if bullet else text


def emphasised(line: str) -> list[str]:
    """The bold and code spans of a line."""
    return [plain(bold or code) for bold, code in _BOLD.findall(line)]


def is_fence(line: str) -> bool:
    """Whether a line only opens or closes a block."""
    return bool(_FENCE.fullmatch(line.strip()) or _TAG.fullmatch(line.strip()))


def is_list_item(line: str) -> bool:
    return re.match(r"\s*(?:[-*+•]|\d{1,3}[.):]|\**\(?[A-Z]\)\**) ", line) is not None


def content_lines(text: str) -> list[str]:
    """The lines that say something. Of a very long reply, only the two ends are read."""
    lines = [line for line in text.splitlines() if line.strip()]
    lines = lines if len(lines) <= 200 else lines[:50] + lines[-150:]
    return [line[-LONGEST_LINE:] for line in lines if not is_fence(line)]


def sentences(text: str) -> list[str]:
    return _SENTENCE_END.split(text)


def unquoted(text: str) -> str:
    """The text without a final period, and without quotes that enclose all of it."""
    text = text.strip().rstrip(".。").rstrip() or text
    for quote in ('"""', '"', "'"):
        inner = text[len(quote) : -len(quote)]
        if inner and text == quote + inner + quote and not re.search(rf"{quote}[ ,]|[ ,]{quote}", inner):
            return inner.strip().rstrip(".") or inner
    return text
