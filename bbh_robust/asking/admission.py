"""Decides when the next request may be sent: by concurrency, requests a minute, and money."""

import asyncio
import time
from dataclasses import dataclass

CHARACTERS_A_TOKEN = 3.6  # On BBH's `cot` prompts, by GPT-4's tokenizer. Zero-shot ones have 3.9.


@dataclass
class Budget:
    """Shared by all the models of a run."""

    limit: float | None
    spent: float = 0.0


class Admission:
    """First come, first served, so that a run which stops has asked whole cases."""

    def __init__(self, concurrency: int, rpm: float | None, budget: Budget) -> None:
        self.open = 0
        self._most = concurrency
        self._window = float(concurrency)
        self._narrowed = 0.0
        self._interval = 60 / rpm if rpm else 0.0
        self._next_start = 0.0
        self._budget = budget
        self._promised = 0.0
        self._dearest: float | None = None
        self._queue = asyncio.Lock()
        self._vacancy = asyncio.Event()

    async def enter(self, least_cost: float, most_cost: float) -> bool:
        """Waits for a turn. False if the money will not cover this request."""
        async with self._queue:
            while self.open and (self.open >= int(self._window) or not self._surely_affords(most_cost)):
                self._vacancy.clear()
                await self._vacancy.wait()
            # Near the limit, requests go one at a time, each taken to cost as much as the dearest so far.
            if not self._affords(max(least_cost, self._dearest or 0)):
                return False
            if self._interval:
                await asyncio.sleep(self._next_start - time.monotonic())
                self._next_start = time.monotonic() + self._interval
            self.open += 1
            self._promised += most_cost
            return True

    def leave(self, most_cost: float, paid: float | None) -> None:
        """`paid` is None if the attempt failed."""
        self.open -= 1
        self._promised = self._promised - most_cost if self.open else 0.0
        if paid is not None:
            self._budget.spent += paid
            self._dearest = max(paid, self._dearest or 0)
            self._window = min(self._most, self._window + 1 / self._window)
        self._vacancy.set()

    def charge_for_nothing(self, least_cost: float) -> None:
        self._budget.spent += max(least_cost, self._dearest or 0)

    def slow_down(self, sent_at: float) -> None:
        """Halves the concurrency, once for each burst of refusals. Every success widens it a little again."""
        if sent_at >= self._narrowed:
            self._window, self._narrowed = max(1.0, self._window / 2), time.monotonic()

    def _surely_affords(self, most_cost: float) -> bool:
        if self._dearest is None:  # Until a reply has shown what one costs.
            return self._budget.limit is None or not most_cost
        return self._affords(max(self._promised + most_cost, (self.open + 1) * self._dearest))

    def _affords(self, cost: float) -> bool:
        return self._budget.limit is None or not cost or self._budget.spent + cost <= self._budget.limit
