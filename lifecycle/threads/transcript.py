"""Choosing which of a step's messages join the conversation, as the turn of whoever ran it.

A run has everyone's messages in its state. One person's words must not become another's turn,
where their erasure would miss them. What is left out here is still in the checkpoints.
"""

from collections import defaultdict
from collections.abc import Collection

from lifecycle.conversations import appends
from lifecycle.conversations.entries import MAX_ITEMS
from lifecycle.conversations.opening import Conversation
from lifecycle.conversations.reading import entries_with_ids
from lifecycle.jsontext import Json, encode
from lifecycle.keystore.keys import Key


def say(conversation: Conversation, key: Key, items: list[Json], handed: Collection[str]) -> int:
    """A retry or a subgraph sends a message again. One that was edited is added once more.

    Gives how many were new.
    """
    said, not_theirs = defaultdict(list), set()
    for entry in entries_with_ids(conversation, {one["id"] for one in items if one.get("id")}):
        said[entry.given_id].append(entry.item)
        if entry.key_id != key.id.bytes:
            not_theirs.add(entry.given_id)
    new = []
    for item in items:
        given_id = item.get("id")
        if not given_id or (given_id not in not_theirs and item not in said[given_id]):
            said[given_id].append(item)
            new.append(item)
    if any(one.get("id") in handed for one in new):
        new = _without_history(conversation, key, new, handed)
    for at in range(0, len(new), MAX_ITEMS):
        appends.append(conversation.id, key, new[at : at + MAX_ITEMS], None, locked=True)
    return len(new)


def _without_history(
    conversation: Conversation, key: Key, items: list[Json], handed: Collection[str]
) -> list[Json]:
    """A subgraph's input may be the history under new ids, or a prompt that quotes it."""
    if conversation.keys.keys() != {key.id.bytes}:
        return [one for one in items if one.get("id") not in handed]
    before = {_words(entry.item) for entry in conversation.walk()}
    return [one for one in items if one.get("id") not in handed or _words(one) not in before]


def _words(item: Json) -> bytes:
    return encode([item.get(name) for name in ("role", "content", "tool_calls")])
