"""Limits on a total: each request may be within its own limit, and all of them together still too much."""

import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from handspan.errors import HandspanError


class Busy(HandspanError):
    """The same request may succeed later."""


class Budget:
    """An amount that threads share, such as bytes of memory."""

    def __init__(self, total: int) -> None:
        self._total = self._free = total
        self._changed = threading.Condition()
        self._queue: deque[object] = deque()

    def take(self, amount: int) -> bool:
        """Without waiting. False, with nothing taken, if there is not that much."""
        with self._changed:
            if is_there := amount <= self._free:
                self._free -= amount
            return is_there

    def give_back(self, amount: int) -> None:
        with self._changed:
            self._free += amount
            self._changed.notify_all()

    @contextmanager
    def reserved(self, amount: int) -> Iterator[None]:
        """Waits its turn, so small jobs cannot starve a large one. One larger than the total gets all of it."""
        amount, ticket = min(amount, self._total), object()
        with self._changed:
            self._queue.append(ticket)
            self._changed.wait_for(lambda: self._queue[0] is ticket and self.take(amount))
            self._queue.popleft()
            self._changed.notify_all()
        try:
            yield
        finally:
            self.give_back(amount)
