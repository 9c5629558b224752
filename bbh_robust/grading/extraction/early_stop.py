"""Tells when a model that is still writing has given its answer."""

import re

from bbh_robust.grading.extraction.visible import without_thinking

_LABEL = r"\([A-Z]\)"
_SHORT = rf"{_LABEL}|[A-Z]|-?\d[\d,.]{{0,40}}|(?i:yes|no|true|false|valid|invalid)|[])}}>][])}}> ]{{0,200}}"
_HEADING = r"^[*# ]{0,6}(?:Final )?[Aa]nswer\*{0,2}:[* ]{1,6}"
_PROSE = r"(?:^|\. )(?:So,? the|Therefore, the|The) (?:final )?answer is:?[* ]{1,6}"
_FINISHED_LINE = re.compile(
    rf"(?:{_HEADING}|{_PROSE})(?:{_SHORT})[*. ]{{0,6}}\n"
    # Words, or an option with its text, may be the start of a list: only a blank line shows that they are not.
    rf"|{_HEADING}(?:{_LABEL} [^\n(]{{1,200}}|[a-z][a-z'& ]{{1,2000}})[*. ]{{0,6}}\n\n",
    re.MULTILINE,
)


def answer_is_complete(text_so_far: str) -> bool:
    """Whether a finished final-answer line stands outside any thinking block. In doubt, it does not."""
    return "nswer" in text_so_far and _FINISHED_LINE.search(without_thinking(text_so_far)) is not None
