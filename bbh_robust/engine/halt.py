"""Why a run must stop early. The first reason stands."""

from enum import Enum, auto


class Cause(Enum):
    INTERRUPTED = auto()
    BUDGET = auto()
    FAULT = auto()


class Halt:
    def __init__(self) -> None:
        self.cause: Cause | None = None
        self.reason = ""
        self.at_once = False  # Do not wait for the replies that are on their way.

    @property
    def summary(self) -> str | None:
        return f"{self.reason.rstrip('.')}. The same command goes on from here." if self.cause else None

    def set(self, cause: Cause, reason: str) -> None:
        if self.cause is None:
            self.cause, self.reason = cause, reason

    def interrupt(self) -> None:
        self.at_once = self.cause is Cause.INTERRUPTED
        self.cause, self.reason = Cause.INTERRUPTED, "Interrupted."
