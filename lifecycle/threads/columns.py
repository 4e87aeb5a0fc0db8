"""The layout of a sealed block before compression: like fields side by side.

Numbers are stored as differences, and each id once, as bytes if it is a UUID. What is left is then
mostly the same from turn to turn. This is a stored format.
"""

import re
from collections.abc import Iterable
from itertools import accumulate, islice, pairwise
from typing import Any

from msgspec.msgpack import decode, encode

from lifecycle.threads.records import Chain, Checkpoint, Outline, Pruned, Value, Write

_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_CHECKPOINT, _WRITE, _PRUNED = range(3)


def is_columns(plain: bytes) -> bool:
    """Columns are a short msgpack array. Any other block is a map."""
    return plain[0] >> 4 == 0x9


def values_to_columns(values: dict[int, Value]) -> bytes:
    """The first byte is a good guess at which values are alike."""
    numbers = sorted(values, key=lambda number: values[number].data[:1])
    types, data = [values[n].type for n in numbers], [values[n].data for n in numbers]
    return encode([_differences(numbers), types, data])


def values_from_columns(plain: bytes) -> dict[int, Value]:
    numbers, types, data = decode(plain)
    return dict(zip(accumulate(numbers), map(Value, types, data), strict=True))


def outline_to_columns(outline: Outline) -> bytes:
    """A record's shape is all of it but its ids and numbers. Few shapes differ."""
    shapes: dict[tuple[Any, ...], int] = {}
    ids: dict[str | None, int] = {}
    order, places, values, lists = [], [], [], []
    for one in outline.records:
        shape: tuple[Any, ...] = _PRUNED, one.ns
        named: list[str | None] = [one.id]
        if isinstance(one, Checkpoint):
            shape = _CHECKPOINT, one.ns, (*one.values,), (*one.lists,), one.needs_parent, one.run
            named += [one.parent]
            values += [one.header, one.metadata, *one.values.values()]
            lists += [*one.lists.values()]
        elif isinstance(one, Write):
            shape = _WRITE, one.ns, one.index, one.channel, one.is_list, one.path
            named += [one.task]
            (lists if one.is_list else values).append(one.value)
        order.append(shapes.setdefault(shape, len(shapes)))
        places += [ids.setdefault(name, len(ids)) for name in named]
    numbers = map(_differences, (places, values, lists))
    return encode([[*shapes], order, [*map(_packed, ids)], *numbers, _chains(outline.lists)])


def outline_from_columns(plain: bytes) -> Outline:
    shapes, order, packed, places, values, lists, chains = decode(plain)
    ids: list[Any] = [*map(_unpacked, packed)]
    name = (ids[place] for place in accumulate(places)).__next__
    value, chain = accumulate(values).__next__, accumulate(lists).__next__
    outline = Outline([], _chains_from(*chains))
    for kind, ns, *rest in map(shapes.__getitem__, order):
        if kind == _CHECKPOINT:
            own = Checkpoint(ns, name(), value(), value(), parent=name())
            plain_channels, list_channels, own.needs_parent, own.run = rest
            own.values = {channel: value() for channel in plain_channels}
            own.lists = {channel: chain() for channel in list_channels}
            outline.records.append(own)
        elif kind == _WRITE:
            index, channel, is_list, path = rest
            number = chain() if is_list else value()
            outline.records.append(Write(ns, name(), name(), index, channel, number, is_list, path))
        else:
            outline.records.append(Pruned(ns, name()))
    return outline


def _chains(lists: dict[int, Chain]) -> list[list[Any]]:
    """`keep` means nothing without a base."""
    return [
        _differences(lists),
        [None if one.base is None else number - one.base for number, one in lists.items()],
        _differences(one.keep for one in lists.values() if one.base is not None),
        [len(one.items) for one in lists.values()],
        _differences(item for one in lists.values() for item in one.items),
    ]


def _chains_from(
    numbers: list[int], bases: list[int | None], keeps: list[int], sizes: list[int], all_: list[int]
) -> dict[int, Chain]:
    found, items, kept = {}, accumulate(all_), accumulate(keeps)
    for number, back, size in zip(accumulate(numbers), bases, sizes, strict=True):
        own = [*islice(items, size)]
        found[number] = Chain(own) if back is None else Chain(own, number - back, next(kept))
    return found


def _differences(numbers: Iterable[int]) -> list[int]:
    return [after - before for before, after in pairwise([0, *numbers])]


def _packed(name: str | None) -> str | bytes | None:
    return bytes.fromhex(name.replace("-", "")) if name and _UUID.fullmatch(name) else name


def _unpacked(name: str | bytes | None) -> str | None:
    if not isinstance(name, bytes):
        return name
    text = name.hex()
    return f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:20]}-{text[20:]}"
