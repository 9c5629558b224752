"""Owns what all the models of a run share: the store, the budget, the event loop and the signal to stop."""

import asyncio
import gc
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import wait
from threading import Thread
from typing import Any, Self

from bbh_robust.asking.admission import Budget
from bbh_robust.asking.asker import Asker, Job
from bbh_robust.asking.backends.registry import open_backend
from bbh_robust.asking.halt import Halt
from bbh_robust.asking.store import Store
from bbh_robust.core.errors import UsageError
from bbh_robust.core.home import store_path
from bbh_robust.core.records import Failure, Reply, Request
from bbh_robust.settings import Model


class Engine:
    """Its loop has a thread of its own, so it works the same in a script and inside a running loop, as in Jupyter."""

    def __init__(
        self, halt: Halt, *, max_cost: float | None, no_cache: bool, is_complete: Callable[[str], bool]
    ) -> None:
        self.halt = halt
        self._budget = Budget(max_cost)
        self._no_cache, self._is_complete = no_cache, is_complete
        self._shared_store: Store | None = None
        self._stores: list[Store] = []
        self._askers: list[Asker] = []
        self._loop = asyncio.new_event_loop()
        self._thread = Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._shut_down())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()
        for store in self._stores:
            store.close()

    def open(self, model: Model) -> Asker:
        backend = open_backend(model, self._is_complete)
        if self._budget.limit is not None and backend.price is None:
            raise UsageError(
                f"--max-cost needs the price of {model.title}. Give it with --price IN,OUT or in a config."
            )
        if backend.identity is None:
            store = Store(None)
        else:
            store = self._shared_store = self._shared_store or Store(store_path(), only_new=self._no_cache)
        self._stores.append(store)
        self._askers.append(Asker(model, backend, store, self._budget, self.halt))
        return self._askers[-1]

    def complete(self, asker: Asker, job: Job, advance: Callable[[], object] = lambda: None) -> None:
        """Returns when each request has a reply or an error, or when the run must stop."""
        if job.missing and not self.halt.cause:
            self._run(asker.work_through(job, advance))

    def ask(self, asker: Asker, requests: Sequence[Request]) -> list[Reply]:
        job = asker.plan(len(requests), requests.__getitem__)
        self.complete(asker, job)
        not_asked = Reply("", error=f"Not asked. {self.halt.reason}", fault=Failure.ADAPTER_ERROR)
        return [asker.reply(key) or not_asked for key in job.keys]

    def check(self) -> None:
        """Finds a missing key before any model is called."""
        for asker in self._askers:
            asker.backend.check()

    def release(self, asker: Asker) -> None:
        """Frees a local model's memory for the next one. Its replies can still be read."""
        if asker.model.is_local:
            self._run(asker.backend.aclose())
            gc.collect()

    def _run(self, work: Coroutine[Any, Any, None]) -> None:
        future = asyncio.run_coroutine_threadsafe(work, self._loop)
        while not future.done():
            try:
                wait([future], timeout=0.2)  # On Windows, Ctrl-C does not end a wait that has no time limit.
            except KeyboardInterrupt:
                self.halt.interrupt()
        future.result()

    async def _shut_down(self) -> None:
        for asker in self._askers:
            await asker.backend.aclose()
        strays = asyncio.all_tasks() - {asyncio.current_task()}  # litellm leaves its logging worker running.
        for task in strays:
            task.cancel()
        await asyncio.gather(*strays, return_exceptions=True)
