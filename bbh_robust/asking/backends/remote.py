"""What the two HTTP paths share: the settings to send, and how a completion is read."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from functools import lru_cache
from typing import Any

from bbh_robust.asking.backends.contract import (
    Backend,
    FatalError,
    Price,
    PromptError,
    TransientError,
    UnknownModelError,
)
from bbh_robust.asking.backends.http_errors import brief
from bbh_robust.asking.backends.secrets import known_secrets
from bbh_robust.core.records import Reply, Request
from bbh_robust.settings.model import Model

_CHAT_ROOM = 4096  # Chat models explain even when told not to, and room that is not used costs nothing.
_THINKING_ROOM = 16384
_AMOUNTS = ("prompt_tokens", "completion_tokens", "cost")
_THINKING_MARKS = (("<think>", "</think>"), ("[THINK]", "[/THINK]"), ("<|channel>thought", "<channel|>"))
_REFUSED = re.compile(
    r"unsupported|not support|deprecated|only|not allowed|not permitted|unrecogni[sz]ed|unknown", re.I
)

# Concessions: what a model that refuses our usual settings can be granted. Any other is the name of a setting to drop.
THINKING = "thinking"
_RENAMED_LIMIT = "max_completion_tokens"


class RemoteBackend(Backend, ABC):
    identity: Mapping[str, Any] | None
    concurrency = 16
    options: Collection[str] = Model.model_fields.keys() - {"batch_size", "context", "dtype", "scoring"}

    def __init__(self, model: Model) -> None:
        self.model = model
        self.price = Price(*model.price) if model.price else None
        self.concessions = frozenset({THINKING} if model.reasoning_effort else ())
        self._secrets: list[str] = []
        self._to_send = lru_cache(maxsize=None)(self._settings_to_send)

    def check(self) -> None:
        self._secrets = [secret for secret in known_secrets() if len(secret) >= 12]  # Shorter ones may be words.

    def decoding(self, request: Request) -> Mapping[str, Any]:
        model = self.model
        room = request.max_tokens if model.completions else max(request.max_tokens, _CHAT_ROOM)
        wanted = {
            "max_tokens": model.max_tokens or room,
            "temperature": model.temperature or 0,
            "stop": list(request.stop) if model.completions and request.stop else None,
            "reasoning_effort": model.reasoning_effort,
            "system": request.system,
            **model.params,
        }
        return {name: value for name, value in wanted.items() if value is not None}

    def most_tokens(self, request: Request) -> int:
        settings, _ = self._to_send(request.settings, self.concessions)
        return int(settings.get("max_tokens") or settings.get(_RENAMED_LIMIT) or _THINKING_ROOM)

    async def ask(self, request: Request) -> Reply:
        question = {"prompt": request.as_text()} if self.model.completions else {"messages": request.as_messages()}
        reply = self._read(*await self._complete(request, question))
        if not self.model.completions or "stop" in self.model.params or not _stopped_while_thinking(request, reply):
            return reply
        # Grading sets aside whatever follows the answer, so the stop string only saves tokens.
        self.concessions |= {"stop"}
        whole = self._read(*await self._complete(request, question))
        paid = {name: (getattr(reply, name), getattr(whole, name)) for name in _AMOUNTS}
        return whole._replace(**{name: None if None in both else sum(both) for name, both in paid.items()})

    async def _complete(self, request: Request, question: dict[str, Any]) -> tuple[Any, str]:
        """The completion, and the settings that were sent for it, after any concessions that the server needs."""
        concessions = self.concessions
        while True:
            settings, sent = self._to_send(request.settings, concessions)
            try:
                completion = await self.send(question | settings)
            except PromptError as error:
                if not (concession := self._concession(error.body, settings)):
                    raise
                concessions |= concession
            except UnknownModelError as error:
                raise FatalError(await self._describe_unknown_model(error)) from None
            else:
                # The concessions worked, so keep them. A token limit is dropped only for the prompt that was too long.
                self.concessions |= concessions - {"max_tokens"}
                return completion, sent

    @abstractmethod
    async def send(self, body: dict[str, Any]) -> Any:
        """One HTTP request. Returns the completion in OpenAI's shape, or raises a ModelError."""

    @abstractmethod
    async def offered_names(self) -> list[str]:
        """The models that the server lists; none if it will not say."""

    def _settings_to_send(self, request: Request, concessions: frozenset[str]) -> tuple[dict[str, Any], str]:
        """The settings for the request's body, and the same as JSON for the record."""
        settings = self._conceded(request, concessions)
        body = {name: value for name, value in settings.items() if name not in ("system", "scoring")}
        return body, json.dumps(settings, sort_keys=True)

    def _conceded(self, request: Request, concessions: frozenset[str]) -> dict[str, Any]:
        settings = dict(self.decoding(request))
        if THINKING in concessions and self._limit_is_ours() and not request.answers:
            settings["max_tokens"] = max(settings["max_tokens"], _THINKING_ROOM)
        settings = {name: value for name, value in settings.items() if name not in concessions}
        if "max_tokens" in settings and (_RENAMED_LIMIT in concessions or _RENAMED_LIMIT in settings):
            settings.setdefault(_RENAMED_LIMIT, settings.pop("max_tokens"))
        return settings

    def _limit_is_ours(self) -> bool:
        return self.model.max_tokens is None and "max_tokens" not in self.model.params

    def _concession(self, complaint: str, settings: Mapping[str, Any]) -> set[str]:
        """What to change, if the complaint is about a setting that reasoning models or small contexts refuse."""
        if "max_tokens" in settings and _RENAMED_LIMIT in complaint and re.search("support|instead", complaint):
            return {_RENAMED_LIMIT, THINKING}
        for name in ("temperature", "stop"):
            if name in settings and re.search(rf"\b{name}\b", complaint, re.I) and _REFUSED.search(complaint):
                return {name, THINKING}
        about_the_limit = re.search(
            r"max_(?:completion_|new_|output_)?tokens|(?:in|for) the completion|output tokens", complaint
        )
        if about_the_limit and self._limit_is_ours() and settings.keys() & {"max_tokens", _RENAMED_LIMIT}:
            return set() if self.model.params.get(_RENAMED_LIMIT) or self.model.completions else {"max_tokens"}
        return set()

    async def _describe_unknown_model(self, error: UnknownModelError) -> str:
        names = await self.offered_names()
        if self.model.name in names:
            return f"the server lists this model, but not at this endpoint ({error}). A base model needs --completions."
        if names:
            return f"the server does not know this name ({error}). It offers: {brief(', '.join(names))}"
        return f"no such model or address ({error}). Check the name, and that an --api-base ends as in /v1."

    def _read(self, completion: Any, sent: str) -> Reply:
        try:
            choice = completion["choices"][0]
            text = choice["text"] or "" if self.model.completions else _message_text(choice["message"])
            text = text.encode(errors="replace").decode()  # JSON can carry half a character, which no file can.
            finish = choice.get("finish_reason")
            usage = completion.get("usage") or {}
            counts = [usage.get(name) for name in ("prompt_tokens", "completion_tokens")]
        except (LookupError, TypeError, AttributeError):
            raise TransientError(f"the body is no completion: {brief(str(completion))}", billed=True) from None
        if finish in ("abort", "error"):
            raise TransientError(f"the server broke off its reply (finish reason '{finish}')", billed=True)
        if finish == "content_filter" and not text:
            raise PromptError("the provider's content filter withheld the reply", billed=True)
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        # No prompt has zero tokens: that is how litellm spells usage that is missing.
        if not (counts[0] and all(type(count) is int and 0 <= count < 2**31 for count in counts)):
            return Reply(text, finish == "length", sent=sent)
        cost = usage.get("cost") if isinstance(usage.get("cost"), float) else None
        return Reply(text, finish == "length", counts[0], counts[1], cost, sent=sent)


def _stopped_while_thinking(request: Request, reply: Reply) -> bool:
    """Whether a stop string may have ended the reply inside its thinking, which a template's last line can open."""
    text = request.prompt[-20:] + reply.text
    is_thinking = any(text.rfind(opening) > text.rfind(closing) for opening, closing in _THINKING_MARKS)
    return is_thinking and not reply.truncated and "stop" in json.loads(reply.sent)


def _message_text(message: Mapping[str, Any]) -> str:
    content = message.get("content") or message.get("refusal") or ""
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    thinking = message.get("reasoning_content") or message.get("reasoning")
    # Thinking was paid for too, so it is kept, in the form that grading ignores.
    return f"<think>{thinking}</think>" + content if isinstance(thinking, str) and thinking else content
