"""Reading a conversation's items: by page, by id, or all as written."""

from collections.abc import Collection, Iterator
from typing import NamedTuple
from uuid import UUID

from lifecycle import jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.conversations.entries import (
    MAX_ITEMS,
    NONCE_LENGTH,
    REF_LENGTH,
    Entry,
    placeholder_position,
)
from lifecycle.conversations.lines import REF_WIDTH, outputs_in, padded
from lifecycle.conversations.opening import Conversation, open_for_reading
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
    # Output items, each already JSON.
    items: list[bytes]
    has_more: bool
    first_id: str | None
    # What to pass as `after` for the next page.
    last_id: str | None


def read_page(
    node_id: UUID,
    *,
    limit: int = MAX_ITEMS,
    newest_first: bool = True,
    after: str | None = None,
    actor: Actor,
) -> Page:
    # One more than the limit shows whether there is more. A cursor's own entry comes on top.
    first = limit + (1 if after is None else 2)
    conversation = open_for_reading(
        node_id, actor=actor, entries=first if after is None else 0, from_end=newest_first
    )
    low, high, cursor = 0, conversation.length, None
    if after is not None:
        found = _cursor(conversation, after)
        cursor = padded(found.ref)
        low, high = (0, found.position + 1) if newest_first else (found.position, high)
    hidden = {padded(ref) for ref in conversation.hidden}
    outputs: list[bytes] = []
    size, has_more = 0, False
    for window in conversation.windows(low, high, from_end=newest_first, first=first):
        more = outputs_in(window.lines)
        if newest_first:
            more.reverse()
        if cursor:
            del more[: [one[:REF_WIDTH] for one in more].index(cursor) + 1]
            cursor = None
        outputs += [one for one in more if one[:REF_WIDTH] not in hidden] if hidden else more
        size += window.size
        if len(outputs) > limit or (size > PAGE_BYTES and len(outputs) > 1):
            del outputs[min(limit, len(outputs) - 1) :]
            has_more = True
            break
    if not outputs:
        return Page([], False, None, None)
    items = [one[REF_WIDTH:] for one in outputs]
    last, last_ref = jsontext.decode(items[-1]), outputs[-1][:REF_WIDTH].decode().rstrip()
    last_id = _unambiguous_id(conversation, last_ref, last) if has_more else last["id"]
    return Page(items, has_more, jsontext.decode(items[0])["id"], last_id)


def page_of(items: list[Json]) -> Page:
    """Items that were just written, as one whole page."""
    ends = (items[0]["id"], items[-1]["id"]) if items else (None, None)
    return Page([jsontext.encode(item) for item in items], False, *ends)


def find_item(conversation: Conversation, item_id: str) -> Found:
    """The item with this id. Writers may repeat an id, and then it means the newest."""
    for found in items_with_id(conversation, item_id):
        if found.ref not in conversation.hidden:
            return found
    raise NotFound("This conversation has no item with that id.")


def entries_with_ids(conversation: Conversation, given_ids: Collection[str]) -> Iterator[Entry]:
    """Those that their writer gave one of these ids. The conversation must be locked."""
    tags = [tag(key, name) for key in conversation.keys.values() for name in given_ids]
    for start, stop in sql.run(_TAGGED, [conversation.id, tags]) if tags else ():
        yield from (one for one in conversation.entries(start, stop) if one.given_id in given_ids)


def written_items(conversation: Conversation) -> Iterator[Json]:
    for entry in conversation.walk():
        yield from as_written(entry, conversation.hidden)


def _cursor(conversation: Conversation, item_id: str) -> Found:
    """An item that was retracted since the last page still marks the place."""
    retracted = None
    for found in items_with_id(conversation, item_id):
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


def items_with_id(conversation: Conversation, item_id: str) -> Iterator[Found]:
    """Every item with this id, newest first."""
    ref = item_id.rpartition("_")[2]
    names = [item_id, ref[:NONCE_LENGTH]] if len(ref) >= REF_LENGTH else [item_id]
    tags = [tag(key, name) for key in conversation.keys.values() for name in names]
    at = placeholder_position(ref)
    for start, stop in sql.run(_TAGGED, [conversation.id, tags]) if at is None else [(at, at + 1)]:
        if start >= conversation.length:
            continue  # It was appended after the conversation was opened.
        for entry in reversed(conversation.entries(start, min(stop, conversation.length))):
            if entry.given_id == item_id or ref.startswith(entry.ref):
                for own_ref, item in reversed(shape(entry)):
                    if item_id in (item["id"], own_id(own_ref, item["type"])):
                        yield Found(entry.position, own_ref, item)
