"""All that a thread's log has, as plain data: for a search under a hold, and for an export."""

import base64
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import msgspec

from lifecycle import jsontext
from lifecycle.conversations.opening import Conversation, open_many
from lifecycle.errors import InvalidInput
from lifecycle.jsontext import Json
from lifecycle.search.texts import data_text
from lifecycle.threads.log import Changed, Log, open_log
from lifecycle.threads.records import Checkpoint, Outline, Value

T = TypeVar("T")
_MESSAGES = "langchain_core.messages"
_UNREADABLE = (msgspec.DecodeError, ValueError, TypeError, RecursionError, InvalidInput)


def whole_log(log: Log) -> tuple[Outline, dict[int, Value]]:
    parts = list(log.parts())
    values = {number: value for part in parts for number, value in part.values.items()}
    return Outline.joined(part.outline for part in parts), values


def thread_text(conversation: Conversation, *, hidden_too: bool) -> str:
    """Its name. `hidden_too` adds what the graph kept in its state, pruned or not."""
    if not hidden_too:
        return log.secrets.name if (log := open_log(conversation)) else ""
    return _despite_changes(conversation, _text, hidden_too=True, everyone=True) or ""


def exported(conversation: Conversation, *, hidden_too: bool, everyone: bool) -> Json | None:
    """Checkpoints have everyone's words. Without `everyone`, only the keys it has may open them."""

    def read(log: Log) -> Json:
        outline, values = whole_log(log)
        if not hidden_too:
            outline = outline.with_only(list(outline.showing().values()))
        return {
            "thread_id": log.secrets.name,
            "records": outline.records,
            "lists": outline.lists,
            "values": {n: legible(values[n]) for n in sorted(outline.used_values())},
        }

    return _despite_changes(conversation, read, hidden_too=hidden_too, everyone=everyone)


def _despite_changes(
    conversation: Conversation, read: Callable[[Log], T], *, hidden_too: bool, everyone: bool
) -> T | None:
    """Someone may join or prune after it was opened. None if the checkpoints are out of reach."""
    while conversation.is_thread:
        if log := open_log(conversation):
            with suppress(Changed):
                return read(log)
        if everyone:
            opened, damaged = open_many(
                conversation.tenant, [conversation.id], hidden_too=hidden_too
            )
            for error in damaged.values():
                raise error
            fresh = opened.get(conversation.id)
            if fresh is None or (log is None and fresh.keys.keys() == conversation.keys.keys()):
                break
            conversation = fresh
        elif log is None:
            break
    return None


def legible(value: Value, *, ids: bool = True) -> Any:
    """What LangGraph's serializer wrote, as JSON. No class is loaded. Anything else is base64.

    Without `ids`, messages lose theirs: nobody said those, and they would fill the search index.
    """
    with suppress(*_UNREADABLE):
        if value.type == "msgpack":
            return jsontext.parse(jsontext.encode(_plain(_unpacked(value.data, ids))))
        if value.type in ("json", "null"):
            return jsontext.parse(value.data or b"null")
    return {"type": value.type, "base64": base64.b64encode(value.data).decode()}


def _text(log: Log) -> str:
    outline, values = whole_log(log)
    headers = {one.header for one in outline.records if isinstance(one, Checkpoint)}
    kept = (legible(value, ids=False) for n, value in values.items() if n not in headers)
    return "\n".join([log.secrets.name, *set(map(data_text, kept))])


def _unpacked(data: bytes | memoryview, ids: bool) -> Any:
    return msgspec.msgpack.decode(
        data, ext_hook=lambda _, inner: _fields(_unpacked(inner, ids), ids)
    )


def _fields(parts: Any, ids: bool) -> Any:
    """Most objects are a module, a class and fields. Only the fields are anyone's data."""
    match parts:
        case [str(module), _, dict(fields), *_] if module.startswith(_MESSAGES) and not ids:
            return fields | {"id": None}
        case [str(), str(), fields, *_]:
            return fields
    return parts


def _plain(value: Any) -> Any:
    """With keys that JSON allows, and bytes as text where they are that."""
    if isinstance(value, dict):
        return {k if isinstance(k, str) else repr(k): _plain(one) for k, one in value.items()}
    if isinstance(value, bytes):
        with suppress(UnicodeDecodeError):
            return value.decode()
    return [*map(_plain, value)] if isinstance(value, list) else value
