"""Identifiers, and their public spelling."""

import re
from uuid import UUID

from uuid_utils.compat import uuid7

from lifecycle.errors import NotFound

CONVERSATION_PREFIX = "conv_"
_PREFIX = re.compile("^[a-z]{3,4}_")


def new_id() -> UUID:
    return uuid7()


def conversation_ref(node_id: UUID) -> str:
    return CONVERSATION_PREFIX + node_id.hex


def parse_id(text: str) -> UUID:
    """Read an id as any surface prints it. Text that is no id names nothing."""
    try:
        return UUID(_PREFIX.sub("", text))
    except ValueError:
        raise NotFound("Nothing has that id.") from None
