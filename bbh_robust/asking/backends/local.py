"""An `hf:` model in this process. Requests are gathered into batches; torch loads only when one must be answered."""

import asyncio
import json
import time
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

from bbh_robust.asking.backends.contract import FatalError, ModelError, Price
from bbh_robust.asking.backends.http_errors import brief
from bbh_robust.core.errors import UsageError, missing_local_extra
from bbh_robust.core.records import Reply, Request
from bbh_robust.settings.model import Model

if TYPE_CHECKING:
    from bbh_robust.asking.backends.generation import Generator


class LocalBackend:
    price: Price | None = Price(0, 0)
    concurrency = 128  # The pool from which batches of like length are drawn.
    options: Collection[str] = ("max_tokens", "temperature", "params", "completions", "context", "batch_size")

    def __init__(self, model: Model, is_complete: Callable[[str], bool]) -> None:
        if not (find_spec("torch") and find_spec("transformers")):
            raise missing_local_extra(f"the model {model.name} runs on this machine, which")
        self._model = model
        self._is_complete = is_complete
        self._source, weights = _locate(model.name.removeprefix("hf:"))
        self.identity: Mapping[str, Any] | None = {"local": self._source, "weights": weights}
        self._waiting: list[tuple[Request, asyncio.Future[Reply]]] = []
        self._worker: asyncio.Task[None] | None = None
        self._thread = ThreadPoolExecutor(1)
        self._closed = Event()
        self._generator: Generator | None = None

    def check(self) -> None:
        pass

    def decoding(self, request: Request) -> Mapping[str, Any]:
        model = self._model
        settings = {"max_tokens": self.most_tokens(request), "temperature": model.temperature or 0}
        chosen = {
            "system": request.system,
            "completions": model.completions,
            "context": model.context,
            "stop": list(request.stop),
        }
        return settings | {name: value for name, value in chosen.items() if value} | dict(model.params)

    def most_tokens(self, request: Request) -> int:
        return self._model.max_tokens or request.max_tokens

    async def ask(self, request: Request) -> Reply:
        reply: asyncio.Future[Reply] = asyncio.get_running_loop().create_future()
        self._waiting.append((request, reply))
        if self._worker is None or self._worker.done():
            self._worker = asyncio.create_task(self._serve())
        return await reply

    async def aclose(self) -> None:
        self._closed.set()
        if self._worker:
            await self._worker
        self._thread.shutdown()
        self._generator, self._thread, self._closed = None, ThreadPoolExecutor(1), Event()

    async def _serve(self) -> None:
        while True:
            await asyncio.sleep(0.01)  # Lets the last batch's askers come back, so that batches are full.
            waiting = [(request, reply) for request, reply in self._waiting if not reply.done()]
            if not waiting:
                return
            requests = [request for request, _ in waiting]
            try:
                outcomes = await asyncio.get_running_loop().run_in_executor(self._thread, self._answer_some, requests)
            except Exception as error:
                fatal = FatalError(f"transformers failed: {brief(repr(error))}")
                outcomes = dict.fromkeys(range(len(waiting)), error if isinstance(error, ModelError) else fatal)
            for position, outcome in outcomes.items():
                _settle(waiting[position][1], outcome)
            self._waiting = [entry for entry in self._waiting if not entry[1].done()]

    def _answer_some(self, requests: list[Request]) -> dict[int, Reply | ModelError]:
        """Answers the oldest request and those most like it."""
        if self._generator is None:
            from bbh_robust.asking.backends.generation import Generator

            self._generator = Generator(self._source, self._model, self._is_complete, self._closed)
        oldest = requests[0]
        kin = [position for position, request in enumerate(requests) if _kind(request) == _kind(oldest)]
        kin.sort(key=lambda position: abs(len(requests[position].prompt) - len(oldest.prompt)))
        started = time.monotonic()
        outcomes = self._generator.answer([requests[position] for position in kin], self.decoding(oldest))
        latency = time.monotonic() - started  # The time that the batch took, without its wait in the queue.
        sent = json.dumps({**self.decoding(oldest), **self._generator.hardware}, sort_keys=True)
        return {
            position: outcome._replace(sent=sent, latency=latency) if isinstance(outcome, Reply) else outcome
            for position, outcome in zip(kin, outcomes, strict=False)
        }


def _kind(request: Request) -> object:
    return request.prompt[: request.shared_prefix], request.settings


def _settle(reply: asyncio.Future[Reply], outcome: Reply | ModelError) -> None:
    if reply.done():
        return
    if isinstance(outcome, Reply):
        reply.set_result(outcome)
    else:
        reply.set_exception(outcome)


def _locate(name: str) -> tuple[str, object]:
    """The model's folder or hub name, and a fingerprint that changes when its weights change."""
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        files = sorted(path for path in folder.iterdir() if path.is_file())
        return str(folder.resolve()), [[path.name, path.stat().st_size, path.stat().st_mtime_ns] for path in files]
    if folder.is_dir():
        raise UsageError(f"{folder} holds no config.json. Name a folder that `save_pretrained` wrote.")
    from huggingface_hub import hf_hub_download

    try:
        return name, Path(hf_hub_download(name, "config.json")).parent.name  # The snapshot's commit.
    except Exception as error:
        raise UsageError(
            f"'{name}' is no folder, and could not be had from huggingface.co ({type(error).__name__}). "
            "Check the name and the network, set HF_TOKEN for a gated model, or use hf:FOLDER."
        ) from None
