"""Identifiers, and their public spelling."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from uuid_utils.compat import uuid7

from lifecycle.errors import NotFound

CONVERSATION_PREFIX = "conv_"
_PREFIX = re.compile("^[a-z]{3,4}_")
_reserved: ContextVar[dict[type, UUID] | None] = ContextVar("reserved_id", default=None)


def new_id() -> UUID:
    return uuid7()


@contextmanager
def reserving(model: type, subject_id: UUID) -> Iterator[None]:
    token = _reserved.set({model: subject_id})
    try:
        yield
    finally:
        _reserved.reset(token)


def id_for(model: type) -> UUID:
    """The id that the request has reserved for the one that it makes, or else a new one."""
    return (_reserved.get() or {}).pop(model, None) or new_id()


def conversation_ref(node_id: UUID) -> str:
    return CONVERSATION_PREFIX + node_id.hex


def parse_id(text: str) -> UUID:
    """Read an id as any surface prints it. Text that is no id names nothing."""
    try:
        return UUID(_PREFIX.sub("", text))
    except ValueError:
        raise NotFound("Nothing has that id.") from None
