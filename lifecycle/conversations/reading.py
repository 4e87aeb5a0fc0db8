"""Reading a conversation's items: by page, by id, or all as written."""

from collections.abc import Iterator
from typing import NamedTuple

from lifecycle import sql
from lifecycle.conversations.entries import MAX_ITEMS, NONCE_LENGTH, REF_LENGTH
from lifecycle.conversations.opening import Conversation
from lifecycle.conversations.segments import tag
from lifecycle.conversations.shapes import as_written, own_id, shape
from lifecycle.errors import InvalidInput, NotFound
from lifecycle.jsontext import Json

# A page ends early once it has this much, and says that there is more.
PAGE_BYTES = 32 * 1024 * 1024

_TAGGED = """
    SELECT DISTINCT start, stop FROM lifecycle_segment
    WHERE node_id = %s
        AND EXISTS (SELECT FROM unnest(%s::bytea[]) AS tag WHERE position(tag IN tags) > 0)
    ORDER BY stop DESC
"""


class Found(NamedTuple):
    position: int
    ref: str
    item: Json


class Page(NamedTuple):
    items: list[Json]
    has_more: bool
    # What to pass as `after` for the next page.
    last_id: str | None


def read_page(
    conversation: Conversation,
    *,
    limit: int = MAX_ITEMS,
    newest_first: bool = True,
    after: str | None = None,
) -> Page:
    low, high, cursor = 0, conversation.length, None
    if after is not None:
        cursor = _cursor(conversation, after)
        low, high = (0, cursor.position + 1) if newest_first else (cursor.position, high)
    passed = cursor is None
    hidden = conversation.hidden
    refs, items, size, has_more = [], [], 0, False
    for entries, window_size in conversation.windows(
        low, high, reverse=newest_first, first=limit + (1 if passed else 2)
    ):
        for entry in entries:
            shaped = shape(entry)
            for ref, item in reversed(shaped) if newest_first else shaped:
                if not passed:
                    passed = cursor is not None and ref == cursor.ref
                elif ref not in hidden:
                    refs.append(ref)
                    items.append(item)
        size += window_size
        if len(items) > limit or (size > PAGE_BYTES and len(items) > 1):
            kept = min(limit, len(items) - 1)
            del refs[kept:], items[kept:]
            has_more = True
            break
    if not items:
        return Page([], False, None)
    last_id = _unambiguous_id(conversation, refs[-1], items[-1]) if has_more else items[-1]["id"]
    return Page(items, has_more, last_id)


def find_item(conversation: Conversation, item_id: str) -> Found:
    """The item with this id. Writers may repeat an id, and then it means the newest."""
    for found in _matches(conversation, item_id):
        if found.ref not in conversation.hidden:
            return found
    raise NotFound("This conversation has no item with that id.")


def written_items(conversation: Conversation) -> Iterator[Json]:
    for entry in conversation.walk():
        yield from as_written(entry, conversation.hidden)


def _cursor(conversation: Conversation, item_id: str) -> Found:
    """An item that was retracted since the last page still marks the place."""
    retracted = None
    for found in _matches(conversation, item_id):
        if found.ref not in conversation.hidden:
            return found
        retracted = retracted or found
    if retracted is None:
        raise InvalidInput("`after` is no item of this conversation.", param="after")
    return retracted


def _unambiguous_id(conversation: Conversation, ref: str, item: Json) -> str:
    """Its id, unless a newer item has the same one. Paging from that would skip or loop."""
    ours = own_id(ref, item["type"])
    if item["id"] == ours or _cursor(conversation, item["id"]).ref == ref:
        return str(item["id"])
    return ours


def _matches(conversation: Conversation, item_id: str) -> Iterator[Found]:
    """Every item with this id, newest first."""
    ref = item_id.rpartition("_")[2]
    names = [item_id, ref[:NONCE_LENGTH]] if len(ref) >= REF_LENGTH else [item_id]
    tags = [tag(key, name) for key in conversation.keys.values() for name in names]
    for start, stop in sql.run(_TAGGED, [conversation.id, tags]):
        if start >= conversation.length:
            continue  # It was appended after the conversation was opened.
        for entry in reversed(conversation.entries(start, min(stop, conversation.length))):
            if entry.given_id == item_id or ref.startswith(entry.ref):
                for own_ref, item in reversed(shape(entry)):
                    if item_id in (item["id"], own_id(own_ref, item["type"])):
                        yield Found(entry.position, own_ref, item)
