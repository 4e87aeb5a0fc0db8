"""A tick's budget of time, bytes and files. Work reports what it uses, and asks between steps."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from django.conf import settings

# However long it takes to find its place again, a job then works so many times as long.
_WORK_PER_SETUP = 4


class Budget:
    def __init__(self) -> None:
        self.ends_at = time.monotonic() + settings.SOFT_LIMIT_SECONDS
        self.bytes: int = settings.TICK_BYTES
        self.files: int = settings.TICK_FILES

    def has_room(self) -> bool:
        return self.bytes > 0 and self.files > 0 and bool(time.monotonic() < self.ends_at)


_current: ContextVar[Budget | None] = ContextVar("budget", default=None)


@contextmanager
def budgeted() -> Iterator[Budget]:
    token = _current.set(budget := Budget())
    try:
        yield budget
    finally:
        _current.reset(token)


def spend(size: int = 0, files: int = 0) -> None:
    """Outside a tick it does nothing."""
    if budget := _current.get():
        budget.bytes -= size
        budget.files -= files


@contextmanager
def setting_up() -> Iterator[None]:
    """For what each tick of a long job repeats, so that the job stays linear in its size."""
    started = time.monotonic()
    yield
    if budget := _current.get():
        now = time.monotonic()
        if (taken := now - started) > settings.SOFT_LIMIT_SECONDS / _WORK_PER_SETUP > 0:
            budget.ends_at = max(budget.ends_at, now + _WORK_PER_SETUP * taken)
