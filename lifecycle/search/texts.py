"""The searchable text of an item."""

import json
from contextlib import suppress
from typing import Any

from lifecycle.jsontext import Json

# Fields that give an item its structure, or hold encoded bytes. Nobody said these.
_NOT_TEXT = frozenset(
    {
        "call_id",
        "encrypted_content",
        "file_data",
        "id",
        "input_audio",
        "logprobs",
        "role",
        "status",
        "tool_call_id",
        "type",
    }
)
# Where an item's structure goes on. Anywhere else is the writer's data, and all of it counts.
_STRUCTURE = frozenset({"content", "output", "summary", "tool_calls"})


def item_text(item: Json | list[Json]) -> str:
    found: list[str] = []
    _collect(item, found, structure=True)
    return "\n".join(found)


def spoken_text(item: Json) -> str:
    """What a person or the agent said aloud: no instruction, tool call or other field."""
    is_spoken = item.get("type") in (None, "message") and item.get("role") in ("user", "assistant")
    return item_text({"content": item.get("content")}) if is_spoken else ""


def data_text(value: Any) -> str:
    """Every string and number in a JSON value."""
    found: list[str] = []
    _collect(value, found, structure=False)
    return "\n".join(found)


def _collect(value: Any, found: list[str], *, structure: bool) -> None:
    kind = type(value)
    if kind is str:
        if not (value.startswith("data:") and ";base64," in value[:100]):
            found.append(_unescaped(value) if "\\" in value and value[0] in '{["' else value)
    elif kind is dict:
        for name, child in value.items():
            if structure and name in _NOT_TEXT:
                continue
            if type(child) is str and child[:1] not in 'd{["':  # The usual case, without a call.
                found.append(child)
            else:
                _collect(child, found, structure=structure and name in _STRUCTURE)
    elif kind is list:
        for child in value:
            _collect(child, found, structure=structure)
    elif kind is int or kind is float:
        found.append(str(value))


def _unescaped(text: str) -> str:
    """Tool calls carry JSON inside a string, where escapes would split or hide words."""
    with suppress(ValueError, RecursionError):
        return text + "\n" + data_text(json.loads(text)).encode(errors="replace").decode()
    return text
