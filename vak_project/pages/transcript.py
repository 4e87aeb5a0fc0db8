"""A conversation's items, as a chat that a person can read."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

import msgspec

from lifecycle import jsontext
from lifecycle.conversations.entries import PLACEHOLDER_TEXT
from lifecycle.conversations.opening import Conversation
from lifecycle.conversations.shapes import shape
from lifecycle.errors import InvalidInput
from lifecycle.jsontext import Json
from lifecycle.people.identities import identities_of, plain

# One item may have 32 MiB, which no browser tab would survive a page of.
LONGEST_TEXT = 50_000
_STRUCTURE = frozenset({"type", "role", "content", "id", "status"})


class Block(NamedTuple):
    text: str
    # A block with a label starts folded.
    label: str = ""
    characters_cut: int = 0


class Line(NamedTuple):
    # "person", "agent", "aside" for what nobody said aloud, or "erased".
    side: str
    speaker: str
    at: datetime
    blocks: list[Block]
    person_id: UUID | None = None


def read_lines(
    conversation: Conversation, positions: list[int], agent: str, *, spoken_only: bool = False
) -> Iterator[Line]:
    """`spoken_only` leaves out instructions, tools, and a message's other fields."""
    if not positions:
        return
    people = identities_of(conversation.tenant, conversation.person_ids)
    tools: dict[str, str] = {}
    for entry in conversation.walk(positions[0], first=len(positions) + 1):
        if entry.position > positions[-1]:
            return
        if entry.is_placeholder:
            yield Line("erased", "", entry.at, [block(PLACEHOLDER_TEXT)])
            continue
        person_id = conversation.person_of(entry)
        speaker = plain(people[person_id]) if person_id in people else "Unnamed person"
        for ref, item in shape(entry):
            if ref in conversation.hidden:
                continue
            role = item["role"] if item["type"] == "message" else None
            said = {"content": item["content"]} if role and spoken_only else item
            if role == "user":
                yield Line("person", speaker, entry.at, _said(said), person_id)
            elif role == "assistant":
                yield Line("agent", agent, entry.at, _said(said))
            elif not spoken_only:
                yield Line("aside", "", entry.at, [_aside(item, tools)])


def block(value: Any, label: str = "") -> Block:
    text = value if isinstance(value, str) else _indented(value)
    return Block(text[:LONGEST_TEXT], label[:200], max(0, len(text) - LONGEST_TEXT))


def _said(message: Json) -> list[Block]:
    blocks = [_part(part) for part in message["content"]]
    if rest := {k: v for k, v in message.items() if k not in _STRUCTURE and v is not None}:
        blocks.append(block(rest, "Other fields"))
    return blocks


def _part(part: Any) -> Block:
    """Images and files are shown as data. Fetching one would tell its host who is reading."""
    kind = part.get("type") if isinstance(part, dict) else None
    if kind in ("input_text", "output_text") and isinstance(part.get("text"), str):
        return block(part["text"])
    return block(part, f"Attachment: {kind}" if kind else "Attachment")


def _aside(item: Json, tools: dict[str, str]) -> Block:
    """`tools` remembers each call's name, since a result may give only the call's id."""
    kind, call_id = item["type"], str(item.get("call_id"))
    if kind == "function_call" and "arguments" in item:
        name = tools[call_id] = str(item.get("name") or "a tool")
        return block(_unpacked(item["arguments"]), f"Called {name}")
    if kind == "function_call_output" and "output" in item:
        name = item.get("name") or tools.get(call_id, "a tool")
        return block(_unpacked(item["output"]), f"Result of {name}")
    if kind != "message":
        return block(item, f"Item of type {kind}")
    parts = _said(item)
    shown = block("\n\n".join(part.text for part in parts), f"{item['role'].capitalize()} message")
    return shown._replace(
        characters_cut=shown.characters_cut + sum(p.characters_cut for p in parts)
    )


def _unpacked(value: Any) -> Any:
    """Tools pass JSON inside a string."""
    if isinstance(value, str) and value.startswith(("{", "[")) and len(value) <= LONGEST_TEXT:
        with suppress(InvalidInput):
            return jsontext.parse(value.encode())
    return value


def _indented(value: Any) -> str:
    return msgspec.json.format(jsontext.encode(value)).decode()
