"""Why a run must stop early, and how it comes to rest."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum, auto

from bbh_robust.core.progress import Progress
from bbh_robust.settings.options import Execution

# A scheduler that sent a signal will soon kill the process, and the report must be out by then.
_UNATTENDED_SECONDS = 5


class Cause(Enum):
    INTERRUPTED = auto()
    BUDGET = auto()
    FAULT = auto()


class Halt:
    def __init__(self, execution: Execution) -> None:
        self.cause: Cause | None = None
        self.reason = ""
        self._progress = Progress(quiet=execution.quiet)
        self._command = "The same command without --no-cache" if execution.no_cache else "The same command"
        self._deadline = float("inf")

    @property
    def summary(self) -> str | None:
        return f"{self.reason.rstrip('.')}. {self._command} goes on from here." if self.cause else None

    def set(self, cause: Cause, reason: str) -> None:
        """Stops the run. If it is stopping already, the first reason is kept."""
        if self.cause is None:
            self.cause, self.reason = cause, reason

    def interrupt(self) -> None:
        if self.cause is not None:
            self._deadline = 0
        elif not sys.stderr.isatty():
            self._deadline = time.monotonic() + _UNATTENDED_SECONDS
        self.cause, self.reason = Cause.INTERRUPTED, self.reason or "Interrupted."

    @contextmanager
    def on_signals(self) -> Iterator[None]:
        """Has Ctrl-C stop the run in good order even between two rounds, when the engine is not there to catch it."""
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        ours = [number for number in numbers if signal.getsignal(number) is signal.default_int_handler]
        for number in ours:
            signal.signal(number, lambda *_: self.interrupt())
        try:
            yield
        finally:
            for number in ours:
                signal.signal(number, signal.default_int_handler)

    async def wait_for(self, open_requests: Callable[[], int]) -> None:
        """Waits for the replies that are on their way, since they are paid for."""
        notice_at = time.monotonic() + 1
        while open_requests() and time.monotonic() < self._deadline:
            if time.monotonic() > notice_at:
                notice_at = float("inf")
                self._progress.say(f"\n{self.reason} Waiting for the replies on their way; Ctrl-C skips them.")
            await asyncio.sleep(0.02)
