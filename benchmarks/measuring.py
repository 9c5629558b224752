"""Runs a command and measures it. Needs a POSIX system."""

import os
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

COMMAND = (sys.executable, "-m", "bbh_robust")


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.cpu:6.2f} CPU s {self.wall:6.2f} s {self.megabytes:5.0f} MB"


def measure(command: Sequence[object], env: Mapping[str, str] | None = None) -> Cost:
    started = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet, env={**os.environ, **(env or {})})
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(map(str, command))}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - started, megabytes)


def verdict(name: str, value: float, limit: float, *, at_least: bool = False) -> bool:
    held = value >= limit if at_least else value <= limit
    print(f"=> {name}: {value:.2f} ({'at least' if at_least else 'at most'} {limit:g}) {'holds' if held else 'FAILS'}")
    return held
