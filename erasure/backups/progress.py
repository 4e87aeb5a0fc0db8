"""Telling whoever follows a backup, a push or a restore how far it has come."""

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

EVERY_SECONDS = 1.0
_listener = ContextVar[Callable[[str], object] | None]("listener", default=None)

Item = TypeVar("Item")


@contextmanager
def followed_by(listener: Callable[[str], object]) -> Iterator[None]:
    before = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(before)


def counting(doing: str, items: Collection[Item]) -> Iterator[Item]:
    """`doing` is such as "Copying table"."""
    listener, due = _listener.get(), time.monotonic() + EVERY_SECONDS
    for number, item in enumerate(items, 1):
        if listener and (number == 1 or time.monotonic() >= due):
            listener(f"{doing} {number:,} of {len(items):,}")
            due = time.monotonic() + EVERY_SECONDS
        yield item
