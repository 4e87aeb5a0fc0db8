"""The one source of domain time."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

_offset = timedelta()


def now() -> datetime:
    return datetime.now(UTC) + _offset


@contextmanager
def shifted(by: timedelta) -> Iterator[None]:
    """Move this process's clock. The demo uses it to have a past, and tests a future."""
    global _offset
    _offset += by
    try:
        yield
    finally:
        _offset -= by
