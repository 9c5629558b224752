"""JSON for the paths that every reply takes. pydantic's coder is several times as fast as the standard one.

It refuses half a character (a lone surrogate), which users' files and servers' replies may hold. The standard coder
takes over for those.
"""

import json
from typing import Any

from pydantic_core import PydanticSerializationError, from_json, to_json


def encode(value: object) -> bytes:
    """In ASCII, so that no reader mistakes a character for a line break."""
    try:
        return to_json(value, ensure_ascii=True)
    except PydanticSerializationError:
        return json.dumps(value).encode()


def decode(raw: bytes) -> Any:
    """Raises ValueError or RecursionError if it is not JSON."""
    try:
        return from_json(raw)
    except ValueError:
        return json.loads(raw.decode(errors="replace"))
