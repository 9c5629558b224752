"""Any provider that litellm knows."""

import os
import re
from contextlib import aclosing, suppress
from typing import Any

from bbh_robust.asking.backends.contract import ModelError, Price, PromptError, TransientError, UnreachableError
from bbh_robust.asking.backends.http_errors import brief, classify
from bbh_robust.asking.backends.litellm_import import find_route, import_litellm
from bbh_robust.asking.backends.openai_compatible import OpenAICompatible
from bbh_robust.asking.backends.remote import THINKING, RemoteBackend
from bbh_robust.asking.backends.secrets import read_key
from bbh_robust.core.errors import UsageError
from bbh_robust.settings.model import Model

_VARIABLE_PREFIXES = {"text-completion-openai": "openai", "ollama_chat": "ollama", "azure_text": "azure"}
_OTHER_CREDENTIALS = ("AZURE_AD_TOKEN", "AZURE_CLIENT_ID", "AZURE_OPENAI_API_KEY")
_NO_CONNECTION = re.compile(r"ConnectError|ConnectTimeout|ClientConnector|ConnectionRefused")


class Provider(RemoteBackend):
    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self._litellm = import_litellm()
        # Ollama's other route does not tell when a reply was cut off.
        prefixes = {"openai": "text-completion-openai"} if model.completions else {"ollama": "ollama_chat"}
        if not (route := find_route(model.name, prefixes)):
            raise UsageError(
                f"cannot tell who serves the model '{model.name}'. Write PROVIDER/NAME (openai/gpt-4o-mini), "
                "hf:ORG/NAME for a model on this machine, or add --api-base URL for your own server."
            )
        self._name, self._bare_name, self._provider, self._found_key = route
        self._connection: dict[str, Any] = {"api_base": model.provider_base} if model.provider_base else {}
        self._address = model.provider_base or _address_in_environment(self._provider)
        self.identity = {
            "provider": self._provider,
            "endpoint": self._address,
            "model": self._bare_name,
            "completions": model.completions,
        }
        self._listed_price = self.price is None
        self.price = self.price or self._look_up_price()
        self.concessions |= self._known_concessions()

    def check(self) -> None:
        if self.model.api_key_env:
            self._connection["api_key"] = read_key(self.model.api_key_env)
        elif self.model.provider_base and self._provider.endswith("openai"):
            self._connection["api_key"] = "none"  # Else litellm sends OPENAI_API_KEY to that address.
        elif missing := self._missing_keys():
            raise UsageError(f"{self.model.name} needs a key. Set {' or '.join(missing)}, or use --api-key-env.")
        super().check()

    async def send(self, body: dict[str, Any]) -> Any:
        call = self._litellm.atext_completion if self.model.completions else self._litellm.acompletion
        try:
            # Retrying is the engine's job; the SDK's own would multiply it.
            response = await call(
                model=self._name, **body, **self._connection, timeout=self.model.timeout, max_retries=0
            )
        except Exception as error:
            raise self._classify(error) from None
        completion = response.model_dump(warnings=False)
        for choice in completion.get("choices") or ():
            _restore_native_fields(choice)
        if self._listed_price and completion.get("usage") and (cost := response_cost(response)):
            completion["usage"]["cost"] = cost
        return completion

    async def offered_names(self) -> list[str]:
        if not self._address:
            return []
        root = self._address.rstrip("/")
        server = OpenAICompatible(self.model, root if "/v1" in root else f"{root}/v1")
        server.check()
        async with aclosing(server):
            return await server.offered_names()

    async def aclose(self) -> None:
        await self._litellm.close_litellm_async_clients()
        self._litellm.in_memory_llm_clients_cache.flush_cache()

    def _missing_keys(self) -> list[str]:
        found = self._litellm.validate_environment(self._name.replace("text-completion-openai/", "openai/"))
        other_way_in = self._provider == "azure" and any(name in os.environ for name in _OTHER_CREDENTIALS)
        if found["keys_in_environment"] or self._found_key or other_way_in:
            return []
        return [name for name in found["missing_keys"] if name.endswith("API_KEY") and not os.environ.get(name)]

    def _look_up_price(self) -> Price | None:
        # The table is read directly: for some providers litellm's own look-up calls the server.
        table = self._litellm.model_cost
        entry = table.get(f"{self._provider}/{self._bare_name}") or table.get(self._name)
        if not entry and table.get(self._bare_name, {}).get("litellm_provider", "").startswith(self._provider):
            entry = table[self._bare_name]
        with suppress(KeyError, TypeError):
            return Price(entry["input_cost_per_token"] * 1e6, entry["output_cost_per_token"] * 1e6)
        return None

    def _known_concessions(self) -> set[str]:
        """The settings that litellm knows this model to refuse. Its `drop_params` would drop them unrecorded."""
        refused = {THINKING} if self._litellm.supports_reasoning(self._name) else set()
        probes = {
            "temperature": self.model.temperature or 0,
            "stop": ["."],
            "reasoning_effort": self.model.reasoning_effort,
        }
        for setting, value in probes.items():
            try:
                self._litellm.utils.get_optional_params(
                    model=self._bare_name, custom_llm_provider=self._provider, **{setting: value}
                )
            except (self._litellm.BadRequestError, ValueError):
                refused.add(setting)
        if "reasoning_effort" in refused:
            raise UsageError(
                f"{self.model.name} takes no reasoning effort '{self.model.reasoning_effort}'. Leave it out."
            )
        return refused

    def _classify(self, error: Exception) -> ModelError:
        """Classify an error by its status code, since the error classes differ from one provider to the next."""
        status = getattr(error, "status_code", None)
        text = re.sub(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)(?::| -) )+", "", str(error))
        if _NO_CONNECTION.search(_causes(error)):
            return UnreachableError(f"cannot reach {brief(self._address or self._provider)}: {brief(text)}")
        if not isinstance(status, int):
            return PromptError(f"litellm failed: {brief(repr(error))}")
        if status < 300 or "JSONDecodeError" in _causes(error):
            return TransientError(f"the body is no completion: {brief(text)}", billed=True)
        headers = getattr(error, "litellm_response_headers", None) or {}
        body = getattr(error, "body", None)
        code = f" [{body['code']}]" if isinstance(body, dict) and body.get("code") else ""
        return classify(status, text + code, {name.lower(): value for name, value in headers.items()})


def response_cost(response: Any) -> float | None:
    """What litellm says a response cost, with any discount on cached tokens. None if it does not know.

    It keeps that figure in a private attribute. Without the attribute, its public function works the cost out again.
    """
    cost = getattr(response, "_hidden_params", {}).get("response_cost")
    if cost is None:
        with suppress(Exception):  # It raises a plain Exception for a model whose price it lacks.
            cost = import_litellm().completion_cost(completion_response=response)
    return float(cost) if cost else None


def _address_in_environment(provider: str) -> str | None:
    """The address that litellm will take from the environment. We need it because it is part of a reply's key."""
    prefix = _VARIABLE_PREFIXES.get(provider, provider).upper()
    endings = ("BASE_URL", "API_BASE") if prefix == "OPENAI" else ("API_BASE", "BASE_URL")
    return next(filter(None, (os.environ.get(f"{prefix}_{ending}") for ending in endings)), None)


def _restore_native_fields(choice: dict[str, Any]) -> None:
    native_finish = (choice.get("provider_specific_fields") or {}).get("native_finish_reason")
    if native_finish in ("abort", "error"):
        choice["finish_reason"] = native_finish
    if message := choice.get("message"):
        message["refusal"] = message.get("refusal") or (message.get("provider_specific_fields") or {}).get("refusal")


def _causes(error: BaseException | None) -> str:
    """The types of an error and its causes. Only they reveal a refused connection, which litellm calls status 500."""
    chain: list[BaseException] = []
    while error is not None and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return " ".join(type(link).__name__ for link in chain)
