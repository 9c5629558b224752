"""Keeps users' and models' text from being taken for anything but text."""

import re

# Control characters but for tab and line feed, overrides of the writing direction, and what XML or UTF-8 cannot hold.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with whatever could steer a terminal, or could not be written, spelled out as an escape."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def one_line(text: str) -> str:
    return printable(text).replace("\n", r"\n").replace("\t", r"\t")


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."
