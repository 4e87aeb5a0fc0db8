"""How an entry is stored: one line, with tab-separated fields.

    [ref, milliseconds, recipe] TAB ref{output item} TAB ref{output item} ...

Every turn reads hundreds of output items, so they are stored ready to be sent without parsing.
The recipe gives the item back exactly as it was written, without storing its text twice. It has
the written item's fields in order, each as one of:

    0        the first output item's field of the same name
    1        the first output item's text
    [value]  that value
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

from lifecycle import jsontext
from lifecycle.conversations.entries import REF_LENGTH, Entry
from lifecycle.conversations.shapes import shape
from lifecycle.jsontext import Json

# Each output item's reference is padded to this width, so that slicing separates the two.
REF_WIDTH = 32

_SAME, _TEXT = 0, 1
_ABSENT = object()
_PLAIN_ROLES = ("user", "assistant", "system")


def encode_line(entry: Entry) -> bytes:
    item = entry.item
    if len(item) == 2 and type(text := item.get("content")) is str:
        role, ref = item.get("role"), entry.ref.encode()
        if role in _PLAIN_ROLES and len(ref) == REF_LENGTH:
            form = _plain_form(role, next(iter(item)))
            return form % (ref, entry.millis, ref, jsontext.encode(text), ref)
    return _encode_any(entry)


@cache
def _plain_form(role: str, first_field: str) -> bytes:
    """Most items are a role and a text, and their lines differ only in what this leaves open."""
    ref, millis, text = "R" * REF_LENGTH, 123, "TEXT"
    item = {first_field: None, "role": role, "content": text}
    line = _encode_any(Entry(ref, millis, item, 0, b""))
    line = line.replace(ref.encode(), b"%b").replace(jsontext.encode(text), b"%b")
    return line.replace(b"%d" % millis, b"%d")


def _encode_any(entry: Entry) -> bytes:
    shaped = shape(entry)
    first = shaped[0][1]
    text = _text_of(first)
    recipe = {
        name: _SAME if first.get(name, _ABSENT) is value else _TEXT if text is value else [value]
        for name, value in entry.item.items()
    }
    fields = [jsontext.encode((entry.ref, entry.millis, recipe))]
    for ref, item in shaped:
        fields.append(padded(ref) + jsontext.encode(item))
    return b"\t".join(fields)


def decode_line(line: bytes, position: int, key_id: bytes) -> Entry:
    head, output, *_ = line.split(b"\t", 2)
    ref, millis, recipe = jsontext.decode(head)
    first = jsontext.decode(output[REF_WIDTH:])
    item = {
        name: first[name] if how == _SAME else _text_of(first) if how == _TEXT else how[0]
        for name, how in recipe.items()
    }
    return Entry(ref, millis, item, position, key_id)


def outputs_in(lines: Sequence[bytes]) -> list[bytes]:
    """Each output item, as its padded reference followed by its JSON."""
    after_heads = [line.partition(b"\t")[2] for line in lines]
    return b"\t".join(after_heads).split(b"\t") if after_heads else []


def padded(ref: str) -> bytes:
    return ref.encode().ljust(REF_WIDTH)


def _text_of(output: Json) -> Any:
    """A tool result's output, or the text of a message's first part."""
    if output["type"] == "function_call_output":
        return output.get("output", _ABSENT)
    parts = output.get("content")
    if type(parts) is list and parts and type(parts[0]) is dict:
        return parts[0].get("text", _ABSENT)
    return _ABSENT
