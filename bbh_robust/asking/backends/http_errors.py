"""Tells from an HTTP error what to do about it. Both HTTP paths use it, so both behave alike."""

import json
import math
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from bbh_robust.asking.backends.contract import (
    FatalError,
    ModelError,
    PromptError,
    PromptTooLongError,
    RateLimitError,
    TransientError,
    UnknownModelError,
)
from bbh_robust.asking.backends.secrets import redact

_LONGEST_WAIT = 300  # Seconds. Past it, a rate limit is a quota.
_NO_QUOTA = re.compile(
    r"insufficient[_ ](?:quota|balance|credits)|credit balance is too low|budget.{0,20}exceeded|billing_hard_limit"
    r"|specified API usage limits|PerDay|per day \([RT]PD\)",
    re.I,
)
_BAD_KEY = re.compile(
    r"api[_ -]?key.{0,20}(?:not valid|invalid)|(?:invalid|incorrect).{0,12}(?:api[_ -]?key|token\b)", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|(?:unknown|invalid|no such) model|not a valid model|pinned to"
    r"|\bmodel\b.{0,200}?(?:does not exist|not found|not served|not loaded)",
    re.I,
)
_TOO_LONG = re.compile(r"context[_ ](?:length|window|size)|prompt is too long|too many tokens", re.I)
_ABOUT_THE_PROMPT = re.compile(r"moderat|flagged|content|policy|safety|filter", re.I)


def classify(status: int, body: str, headers: Mapping[str, str]) -> ModelError:
    message = f"HTTP {status}: {brief(_reason(body))}"
    body = body[:4000]
    wait = _retry_after(headers)
    if status == 402 or _NO_QUOTA.search(body):
        return FatalError(f"the account's quota is used up ({message}). Add credit or raise its limit.")
    too_large = status == 413 or "request too large" in body.lower()  # OpenAI sends that as a 429.
    if (status in (408, 409, 425, 429) or status >= 500) and not too_large:
        if wait is not None and wait > _LONGEST_WAIT:
            return FatalError(f"the server asks for a wait of {wait / 60:.0f} minutes ({message}). Try again then.")
        return (RateLimitError if status == 429 else TransientError)(message, retry_after=wait, billed=status == 408)
    if status == 401 or _BAD_KEY.search(body) or (status == 403 and not _ABOUT_THE_PROMPT.search(body)):
        return FatalError(
            f"the key is missing or was refused ({message}). Check it; --api-base gets one only through --api-key-env."
        )
    if too_large or _TOO_LONG.search(body):
        return PromptTooLongError(message, body=body)
    if status in (404, 405) or _NO_MODEL.search(body):
        return UnknownModelError(message)
    if status < 400:
        return FatalError(f"the address redirects to {brief(headers.get('location', 'another'))}. Use that one.")
    return PromptError(message, body=_reason(body))


def brief(text: str) -> str:
    line = " ".join(redact(text).split())
    return line if len(line) <= 240 else line[:240] + "..."


def _reason(body: str) -> str:
    with suppress(ValueError, RecursionError):
        found = json.loads(body)
        for key in ("error", "detail", "message"):
            if isinstance(found, dict):
                found = found.get(key, found)
        if isinstance(found, str):
            return found
    return body


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(KeyError, ValueError):
            if math.isfinite(seconds := float(headers[name]) * unit):
                return max(seconds, 0)
    with suppress(KeyError, ValueError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0)
    return None
