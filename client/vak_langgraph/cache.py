"""The latest checkpoints of the threads that were used last, in this process's memory.

One is used only after Vak has opened the thread and said that it is still at that version.
"""

import threading
from collections import OrderedDict
from typing import NamedTuple

from vak_langgraph.codec import Codec
from vak_langgraph.wire import History

_MOST_BYTES = 32 * 1024 * 1024
# Roughly what Python needs to hold a value, besides its bytes.
_VALUE_BYTES = 600


class Cached(NamedTuple):
    codec: Codec
    # What a read of the root's latest checkpoint would give at `page.version`, if that is known.
    page: History | None = None
    # The page has the checkpoint, but not all of the writes after it.
    lacks_writes: bool = False


class Cache:
    def __init__(self) -> None:
        self._lock, self._size = threading.Lock(), 0
        self._by_name: OrderedDict[str, tuple[Cached, int]] = OrderedDict()

    def get(self, name: str) -> Cached:
        found = self._by_name.get(name)
        return found[0] if found else Cached(Codec())

    def put(self, name: str, cached: Cached) -> None:
        values = cached.page.values.values() if cached.page else ()
        size = cached.codec.size + sum([len(one.data) for one in values])
        size += _VALUE_BYTES * (1 + len(values))
        with self._lock:
            self._forget(name)
            if size <= _MOST_BYTES:
                self._by_name[name] = cached, size
                self._size += size
            while self._size > _MOST_BYTES:
                self._forget(next(iter(self._by_name)))

    def forget(self, name: str) -> None:
        with self._lock:
            self._forget(name)

    def _forget(self, name: str) -> None:
        self._size -= self._by_name.pop(name, (None, 0))[1]
