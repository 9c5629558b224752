"""Keeps keys out of files and messages."""

import os
import re

from bbh_robust.core.errors import UsageError
from bbh_robust.settings.fields import SECRET_NAME

_LOOKS_LIKE_A_KEY = re.compile(r"\b(?:sk-[\w*-]{8,}|AIza[\w-]{20,})|(?<=Bearer )[\w.~+/=-]{8,}")
_SHORTEST_SECRET = 6  # Placeholders such as "EMPTY" are no secret, and would be found in ordinary words.
_named_keys: set[str] = set()


def read_key(variable: str) -> str:
    """The key in the environment variable that the user named."""
    key = os.environ.get(variable, "").strip()
    if not key:
        # Someone who passed the key itself must not see it echoed into a log.
        shown = variable if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable) else "that --api-key-env names"
        raise UsageError(
            f"the environment variable {shown} is not set. Put the key in it, and pass the variable's name."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"the key in {variable} holds a line break or another stray character. Set it again.")
    _named_keys.add(key)
    return key


def known_secrets() -> list[str]:
    values = _named_keys | {value.strip() for name, value in os.environ.items() if SECRET_NAME.search(name)}
    return sorted((value for value in values if len(value) >= _SHORTEST_SECRET), key=len, reverse=True)


def redact(text: str) -> str:
    """Remove from an error's text any key that a server echoed."""
    for secret in known_secrets():
        text = text.replace(secret, "[key]")
    return _LOOKS_LIKE_A_KEY.sub("[key]", text)
