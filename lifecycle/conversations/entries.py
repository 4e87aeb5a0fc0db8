"""Entries: items exactly as they were written, with a reference and a time."""

import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import msgspec

from lifecycle.errors import InvalidInput, TooLarge
from lifecycle.jsontext import Json

MAX_ITEMS = 1000
LONGEST_ITEM_ID = 512
NONCE_LENGTH = 24
REF_LENGTH = NONCE_LENGTH + 4
# A placeholder's reference is this, and then its position.
_PLACEHOLDER_REF = "0" * 16
_CONTENT = (str, list, type(None))
PLACEHOLDER_TEXT = "[This message was erased.]"


class Entry(msgspec.Struct, gc=False):
    # The write's nonce and the item's place in that write. Ids that Vak gives are made from it.
    ref: str
    millis: int
    item: Json
    position: int
    key_id: bytes

    @property
    def at(self) -> datetime:
        return datetime.fromtimestamp(self.millis / 1000, UTC)

    @property
    def is_placeholder(self) -> bool:
        return self.ref.startswith(_PLACEHOLDER_REF)

    @property
    def given_id(self) -> str | None:
        given = self.item.get("id")
        return given if given and type(given) is str else None


def new_nonce() -> str:
    return os.urandom(NONCE_LENGTH // 2).hex()


def make_entries(items: Sequence[Json], nonce: str, at: datetime, key_id: bytes) -> list[Entry]:
    millis = int(at.timestamp() * 1000)
    return [Entry(f"{nonce}{i:04x}", millis, item, i, key_id) for i, item in enumerate(items)]


def placeholder(position: int) -> Entry:
    """What stands where a person's turn was erased. It is a message that any model accepts."""
    item = {"role": "system", "content": PLACEHOLDER_TEXT}
    return Entry(f"{_PLACEHOLDER_REF}{position:012x}", 0, item, position, b"")


def placeholder_position(ref: str) -> int | None:
    found = re.fullmatch(_PLACEHOLDER_REF + "([0-9a-f]{12})", ref)
    return int(found[1], 16) if found else None


def check_items(items: Any) -> list[Json]:
    """Check the items of one write."""
    if not isinstance(items, list):
        raise InvalidInput("`items` must be an array.", param="items")
    if len(items) > MAX_ITEMS:
        raise TooLarge(
            f"One write takes at most {MAX_ITEMS:,} items.", code="too_many_items", param="items"
        )
    for index, item in enumerate(items):
        problem = item_problem(item)
        if not problem and not isinstance(item.get("id"), str | None):
            problem = "has an `id` that is not a string"
        if problem:
            raise InvalidInput(f"items[{index}] {problem}.", param=f"items[{index}]")
    return items


def item_problem(item: Any) -> str | None:
    """Why this can't be read back as an item. Unknown fields and types are no problem."""
    if type(item) is not dict:
        return "is not an object"
    kind = item.get("type")
    if kind is None or kind == "message":
        if type(item.get("role")) is not str:
            return "needs a `role`" if kind else "needs a `role` or a `type`"
        if not isinstance(item.get("content"), _CONTENT):
            return "has `content` that is neither a string nor an array"
        if type(calls := item.get("tool_calls")) is list and len(calls) > MAX_ITEMS:
            return f"has more than {MAX_ITEMS:,} tool calls"
    elif type(kind) is not str:
        return "has a `type` that is not a string"
    if type(given := item.get("id")) is str and len(given) > LONGEST_ITEM_ID:
        return f"has an `id` of more than {LONGEST_ITEM_ID} characters"
    return None
