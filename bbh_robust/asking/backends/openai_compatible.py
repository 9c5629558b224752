"""An OpenAI-compatible server, spoken to directly: litellm would cost dozens of times the CPU."""

import ssl
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import aiohttp
from yarl import URL

from bbh_robust.asking.backends.contract import TransientError, UnreachableError
from bbh_robust.asking.backends.http_errors import brief, classify
from bbh_robust.asking.backends.network import proxy_for, trusted_authorities, untrusted_certificate
from bbh_robust.asking.backends.remote import RemoteBackend
from bbh_robust.asking.backends.secrets import read_key, read_keys_in
from bbh_robust.core import fast_json
from bbh_robust.settings.model import Model

_CONNECT_SECONDS = 5


class OpenAICompatible(RemoteBackend):
    options: Collection[str] = {*RemoteBackend.options} - {"provider_base"}

    def __init__(self, model: Model, api_base: str) -> None:
        super().__init__(model)
        read_keys_in(api_base)
        given = URL(api_base)
        root = given.path.rstrip("/").removesuffix("/completions").removesuffix("/chat")
        self._models_url = given.with_path(f"{root}/models").with_query(given.query)
        path = "completions" if model.completions else "chat/completions"
        self._url = given.with_path(f"{root}/{path}").with_query(given.query)
        self._headers = {"Content-Type": "application/json"}
        self._proxy: str | None = None
        self._authorities: ssl.SSLContext | None = None
        self._session: aiohttp.ClientSession | None = None
        self.identity = {"endpoint": str(self._url), "model": model.name}

    def check(self) -> None:
        if self.model.api_key_env:
            self._headers["Authorization"] = f"Bearer {read_key(self.model.api_key_env)}"
        self._proxy = proxy_for(self._url)
        self._authorities = trusted_authorities() if self._url.scheme == "https" else None
        super().check()

    async def send(self, body: dict[str, Any]) -> Any:
        data = fast_json.encode({"model": self.model.name, **body})
        try:
            # A redirect could carry the prompt and the key to an address that the user never named.
            async with self._client().post(self._url, data=data, proxy=self._proxy, allow_redirects=False) as response:
                raw = await response.read()
        except aiohttp.ClientConnectorCertificateError as error:
            raise untrusted_certificate(self._url.origin(), str(error.certificate_error)) from None
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
            raise UnreachableError(f"cannot reach {self._url.origin()}: {brief(str(error))}") from None
        except TimeoutError:
            raise TransientError(f"no reply within {self.model.timeout:g} s (--timeout)", billed=True) from None
        except aiohttp.ClientError as error:
            raise TransientError(f"the connection broke: {brief(str(error))}", billed=True) from None
        if response.status >= 300:
            raise classify(response.status, raw.decode(errors="replace"), response.headers)
        try:
            return fast_json.decode(raw)
        except (ValueError, RecursionError):
            raise TransientError(f"the body is not JSON: {brief(raw.decode(errors='replace'))}", billed=True) from None

    async def offered_names(self) -> list[str]:
        with suppress(aiohttp.ClientError, TimeoutError, ValueError, LookupError, TypeError):
            brisk = aiohttp.ClientTimeout(total=_CONNECT_SECONDS)
            listing = self._client().get(self._models_url, proxy=self._proxy, allow_redirects=False, timeout=brisk)
            async with listing as response:
                return [str(entry["id"]) for entry in (await response.json(content_type=None))["data"]]
        return []

    async def aclose(self) -> None:
        if self._session:
            await self._session.close()
            self._session = None

    def _client(self) -> aiohttp.ClientSession:
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, ssl=self._authorities or True),
                headers=self._headers,
                timeout=aiohttp.ClientTimeout(total=self.model.timeout, sock_connect=_CONNECT_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
            )
        return self._session
