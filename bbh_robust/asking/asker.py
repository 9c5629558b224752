"""Asks one model, and keeps what it answers."""

import asyncio
import hashlib
import json
import time
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache

from bbh_robust.asking.admission import CHARACTERS_A_TOKEN, Admission, Budget
from bbh_robust.asking.backends.contract import (
    Backend,
    FatalError,
    ModelError,
    PromptError,
    PromptTooLongError,
    RateLimitError,
    TransientError,
    UnreachableError,
)
from bbh_robust.asking.backends.http_errors import brief
from bbh_robust.asking.halt import Cause, Halt
from bbh_robust.asking.health import RATE_LIMITED_ATTEMPTS, Health, backoff
from bbh_robust.asking.meter import Meter
from bbh_robust.asking.store import Store
from bbh_robust.core.errors import StorageError
from bbh_robust.core.records import Failure, Reply, Request
from bbh_robust.settings import Model


@dataclass(frozen=True)
class Job:
    """Requests are made when they are needed: three-shot prompts would not fit in memory all at once."""

    request_at: Callable[[int], Request]
    keys: list[bytes]
    missing: deque[int]  # The position of the first of each distinct request that has no reply yet.
    stored: int  # How many distinct requests have one.


class Asker:
    def __init__(self, model: Model, backend: Backend, store: Store, budget: Budget, halt: Halt) -> None:
        self.model, self.backend, self.meter = model, backend, Meter()
        self._title, self._store, self._halt = model.title, store, halt
        self._concurrency = backend.concurrency if model.is_local else model.concurrency or backend.concurrency
        self._admission = Admission(self._concurrency, model.rpm, budget)
        self._health = Health(self._concurrency)
        self._limited = budget.limit is not None
        self._failed: dict[bytes, Reply] = {}  # Never stored, so that the next run tries again.
        self._unsaved: list[tuple[bytes, Reply]] = []
        self._renewed: list[bytes] | None = None
        self._key_start = lru_cache(maxsize=None)(self._describe_settings)

    def key(self, request: Request) -> bytes:
        """Covers all that can change the reply. Changing how it is made would orphan every stored reply."""
        described = f"{self._key_start(request.settings)}\n{request.sample}\n{request.repeat}\n"
        if request.earlier:
            described = json.dumps(request.earlier) + described
        return hashlib.sha256((described + request.prompt).encode(errors="surrogatepass")).digest()

    def plan(self, size: int, request_at: Callable[[int], Request]) -> Job:
        keys = [self.key(request_at(position)) for position in range(size)]
        first: dict[bytes, int] = {}
        for position, key in enumerate(keys):
            first.setdefault(key, position)
        missing = deque(position for key, position in first.items() if not self._store.has(key))
        return Job(request_at, keys, missing, len(first) - len(missing))

    def retire_unusable(self, requests: Iterable[Request], usable: Callable[[Reply], bool]) -> None:
        """So that what an earlier run could not use is asked again, once."""
        earlier = (key for key in map(self.key, requests) if not self.meter.was_paid(key))
        self._store.retire([key for key in earlier if (reply := self._store.get(key)) and not usable(reply)])

    def has_any(self, job: Job) -> bool:
        return any(map(self._store.has, job.keys))

    def reply(self, key: bytes) -> Reply | None:
        """None if the run stopped before it was asked."""
        reply = self._store.get(key)
        if reply is None:
            return self._failed.get(key)
        reply = self._priced(reply)
        self.meter.count(key, reply)
        return reply

    async def work_through(self, job: Job, advance: Callable[[], object]) -> None:
        size = min(self._concurrency, len(job.missing))
        workers = [asyncio.create_task(self._work(job, advance)) for _ in range(size)]
        finished = asyncio.gather(*workers, return_exceptions=True)
        while not (finished.done() or self._halt.cause):
            await asyncio.wait([finished], timeout=0.1)
        if not self.model.is_local:
            await self._halt.wait_for(lambda: self._admission.open)
        for worker in workers:
            worker.cancel()
        outcomes = await finished
        self._save()
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                raise outcome

    async def _work(self, job: Job, advance: Callable[[], object]) -> None:
        while job.missing and not self._halt.cause:
            position = job.missing.popleft()
            try:
                if not self._store.has(job.keys[position]):  # Another run may have answered it since the plan.
                    await self._settle(job, position)
            except FatalError as error:
                self._halt.set(Cause.FAULT, f"{self._title}: {error}")
            except StorageError as error:
                self._halt.set(Cause.FAULT, str(error))
            if not self._halt.cause:
                advance()

    async def _settle(self, job: Job, position: int) -> None:
        key = job.keys[position]
        try:
            reply = await self._persist(job.request_at(position))
        except FatalError:
            raise
        except Exception as error:
            theirs = isinstance(error, ModelError)
            fault = Failure.ADAPTER_ERROR if theirs else Failure.HARNESS_ERROR
            self._failed[key] = Reply("", error=str(error) if theirs else brief(repr(error)), fault=fault)
            # What a finished run asks again is the very prompts that were refused, one after another.
            expected = isinstance(error, PromptTooLongError) or (isinstance(error, PromptError) and job.stored)
            if job.missing and not expected:
                self._health.prompt_failed(error)
                if self._health.suspicious:  # Try elsewhere: a stretch of refused prompts is not a broken model.
                    job.missing.rotate(-(len(job.missing) * 3 // 8))
            return
        if reply is not None:
            self.meter.paid(key)
            self._unsaved.append((key, reply))
            await asyncio.sleep(0)  # Replies that arrive together share a commit; none waits past its worker's turn.
            self._save()
            if job.keys is not self._renewed:  # Not before the model has shown that it can answer.
                self._renewed = job.keys
                self._store.retire_hidden(job.keys)

    async def _persist(self, request: Request) -> Reply | None:
        """Tries for as long as it can succeed. None if the run stops first."""
        attempt = faults = limits = 0
        while True:
            try:
                return await self._attempt(request)
            except TransientError as error:
                patience = self._health.attempt_failed(error)
                limits += isinstance(error, RateLimitError)
                faults += not isinstance(error, RateLimitError | UnreachableError)
                if faults > self.model.retries or limits > RATE_LIMITED_ATTEMPTS:
                    raise
                await asyncio.sleep(min(backoff(attempt, error.retry_after), patience))
                attempt += 1

    async def _attempt(self, request: Request) -> Reply | None:
        least, most = self._cost_range(request)
        if not await self._admission.enter(least, most):
            self._halt.set(Cause.BUDGET, "Stopped at --max-cost.")
            return None
        started, paid, price = time.monotonic(), None, self.backend.price
        try:
            if self._halt.cause:
                return None
            reply = await self.backend.ask(request)
            self._health.succeeded()
            paid = self._priced(reply).cost
            if paid is None:  # The server does not say, so the budget goes by the length of the text.
                paid = least + (price.of(0, len(reply.text) / CHARACTERS_A_TOKEN) if price else 0)
            return reply if reply.latency else reply._replace(latency=time.monotonic() - started)
        except ModelError as error:
            if isinstance(error, RateLimitError):
                self._admission.slow_down(started)
            if error.billed:
                self._admission.charge_for_nothing(least)
            raise
        finally:
            self._admission.leave(most, paid)

    def _cost_range(self, request: Request) -> tuple[float, float]:
        price = self.backend.price
        if not (self._limited and price):
            return 0.0, 0.0
        tokens = len(request.prompt) / CHARACTERS_A_TOKEN
        return price.of(tokens, 0), price.of(2 * tokens, self.backend.most_tokens(request))

    def _priced(self, reply: Reply) -> Reply:
        price = self.backend.price
        if reply.cost is not None or price is None or reply.prompt_tokens is None:
            return reply
        return reply._replace(cost=price.of(reply.prompt_tokens, reply.completion_tokens or 0))

    def _save(self) -> None:
        if self._unsaved:
            try:
                self._store.add(self._title, self._unsaved)
                self._unsaved = []
            except StorageError as error:
                self._halt.set(Cause.FAULT, str(error))

    def _describe_settings(self, settings: Request) -> str:
        return json.dumps([self.backend.identity, self.backend.decoding(settings)], sort_keys=True)
