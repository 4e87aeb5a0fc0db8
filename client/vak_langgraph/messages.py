"""Telling which values in a graph's state are messages, and making conversation items of them."""

from contextlib import suppress
from typing import Any

import msgspec
from langchain_core.messages import BaseMessage, RemoveMessage, convert_to_openai_messages

_ROLES = {"human": "user", "ai": "assistant"}


def is_message(value: object, *, in_state: bool) -> bool:
    """In a task's write only one with an id counts, since a reducer may yet give it one."""
    if isinstance(value, BaseMessage):
        return not isinstance(value, RemoveMessage) and (in_state or bool(value.id))
    return (
        in_state
        and isinstance(value, dict)
        and isinstance(value.get("role"), str)
        and isinstance(value.get("content"), str | list)
    )


def item_of(message: BaseMessage | dict[str, Any], fallback_id: str) -> dict[str, Any]:
    """In OpenAI's chat form. What doesn't fit that is shown as its text."""
    if isinstance(message, BaseMessage):
        own_id, item = message.id, {"role": _ROLES.get(message.type, "system")}
        item["content"] = str(message.text)
    else:
        own_id, item = message.get("id"), {key: message[key] for key in ("role", "content")}
    with suppress(ValueError, TypeError, LookupError, AttributeError, NotImplementedError):
        (item,) = convert_to_openai_messages([message])
    if item.get("tool_calls") and not item["content"]:
        del item["content"]
    plain: dict[str, Any] = msgspec.to_builtins(item, enc_hook=str)
    return plain | {"id": str(own_id or fallback_id)[:512]}
