"""Random draws that come out the same in every version of Python."""

from collections.abc import Iterable, Sequence
from random import Random
from typing import TypeVar

T = TypeVar("T")


class Dice:
    """Built on `Random.random` alone: Python reserves the right to change `choice`, `shuffle` and the rest."""

    def __init__(self, *key: str | int) -> None:
        self._random = Random("/".join(map(str, key))).random

    def chance(self, probability: float) -> bool:
        return self._random() < probability

    def uniform(self, low: float, high: float) -> float:
        return low + self._random() * (high - low)

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int(self._random() * (high - low + 1))

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self._random() * len(items))]

    def sample(self, items: Iterable[T], count: int) -> list[T]:
        pool = list(items)
        return [pool.pop(int(self._random() * len(pool))) for _ in range(count)]

    def shuffled(self, items: Sequence[T]) -> list[T]:
        return self.sample(items, len(items))
