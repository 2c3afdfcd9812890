"""What has learnt part of a session, kept in memory so that it can go on at the next trial."""

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import Generic, TypeVar

Learner = TypeVar("Learner")


class Kept(Generic[Learner]):
    """Those kept longest ago make room for the rest."""

    def __init__(self, *, most: int, most_mb: int) -> None:
        self._most_bytes = most_mb * 2**20
        self._least_bytes = self._most_bytes // most
        self._learners: OrderedDict[Hashable, tuple[Learner, int]] = OrderedDict()
        self._bytes, self._turn = 0, Lock()

    def take(self, key: Hashable) -> Learner | None:
        """It is taken out, so that one which then fails halfway is not used again."""
        with self._turn:
            learner, size = self._learners.pop(key, (None, 0))
            self._bytes -= size
        return learner

    def keep(self, key: Hashable, learner: Learner, size: int) -> None:
        self.take(key)
        with self._turn:
            self._learners[key] = learner, max(size, self._least_bytes)
            self._bytes += self._learners[key][1]
            while self._bytes > self._most_bytes and len(self._learners) > 1:
                self._bytes -= self._learners.popitem(last=False)[1][1]
