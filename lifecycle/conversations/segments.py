"""Packing entries into encrypted segments, and the hash chain over them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple
from uuid import UUID

from lifecycle import sql
from lifecycle.catalog.models import Node
from lifecycle.conversations.entries import NONCE_LENGTH, Entry
from lifecycle.conversations.lines import encode_line
from lifecycle.conversations.models import Segment
from lifecycle.conversations.packs import tiered_bodies
from lifecycle.errors import Damaged, Gone
from lifecycle.ids import new_id
from lifecycle.keystore.keys import Key

# A block's bounds. An offset is one byte, so a block can't have more entries than this.
BLOCK_ENTRIES = 256
BLOCK_BYTES = 256 * 1024
# Below this, an append gains too little from compression to pay for it on every read.
_COMPRESS_FROM = 4096
_CHAINED = ("node_id", "id", "start", "stop", "digest", "link", "body", "pack_id")
_NODE = itemgetter(0)

_COLUMNS = {
    "tenant_id": "uuid",
    "node_id": "uuid",
    "start": "int8",
    "stop": "int8",
    "offsets": "bytea",
    "link": "bytea",
    "id": "uuid",
    "key_id": "uuid",
    "tags": "bytea",
    "digest": "bytea",
    "body": "bytea",
}


class Packed(NamedTuple):
    """A segment that has no place in a chain yet."""

    id: UUID
    key_id: UUID
    tags: bytes
    digest: bytes
    body: bytes

    @property
    def stamp(self) -> bytes:
        """What the chain takes in: each link is sha256(previous link + stamp)."""
        return self.id.bytes + self.digest


class Placed(NamedTuple):
    start: int
    stop: int
    offsets: bytes
    link: bytes
    packed: Packed


def tag(key: Key, name: str) -> bytes:
    return key.fingerprint(name.encode(), 4)


def pack_append(key: Key, entries: Sequence[Entry]) -> Packed:
    plaintext = b"\n".join(map(encode_line, entries))
    return _pack(key, entries, plaintext, compress=len(plaintext) >= _COMPRESS_FROM)


def pack_blocks(
    entries: Iterable[Entry], keys: Mapping[bytes, Key], start: int, link: bytes
) -> Iterator[Placed]:
    """Seal consecutive entries, continuing a chain from position `start` and its link there."""
    for block in _blocks(entries):
        by_key = defaultdict(list)
        for offset, (entry, line) in enumerate(block):
            by_key[entry.key_id].append((offset, entry, line))
        for key_id, parts in sorted(by_key.items()):
            offsets, own, lines = zip(*parts, strict=True)
            packed = _pack(keys[key_id], own, b"\n".join(lines), compress=True)
            link = sha256(link + packed.stamp).digest()
            shared = len(by_key) > 1
            yield Placed(start, start + len(block), bytes(offsets) if shared else b"", link, packed)
        start += len(block)


def write_segments(tenant_id: UUID, segments: Iterable[tuple[UUID, Placed]]) -> None:
    """Insert sealed segments. The caller holds each node's lock, or has just made the node."""
    rows = ((tenant_id, node_id, *placed[:-1], *placed.packed) for node_id, placed in segments)
    sql.copy_rows(Segment, _COLUMNS, rows)


def first_broken(node: Node) -> int | None:
    """The position at which a node's chain fails, if it does. This needs no key."""
    return breaks_in([node]).get(node.id)


def breaks_in(nodes: Sequence[Node]) -> dict[UUID, int]:
    """What `first_broken` gives, for each of these whose chain fails."""
    by_id = {node.id: node for node in nodes}
    found = {node.id: _first_broken(node, ()) for node in nodes}
    rows = Segment.objects.filter(node_id__among=by_id).order_by("node_id", "stop", "key_id")
    for node_id, own in groupby(rows.values_list(*_CHAINED, named=True).iterator(100), _NODE):
        found[node_id] = _first_broken(by_id[node_id], own)
    return {node_id: position for node_id, position in found.items() if position is not None}


def _first_broken(node: Node, segments: Iterable[Any]) -> int | None:
    link, start, stop = b"", 0, 0
    for segment in segments:
        link = sha256(link + segment.id.bytes + segment.digest).digest()
        in_place = segment.start == stop or (segment.start, segment.stop) == (start, stop)
        body = _tiered_body(segment) if segment.pack_id else segment.body
        intact = body is None or sha256(body).digest() == segment.digest
        if not (in_place and intact and link == segment.link):
            return min(segment.start, stop)
        start, stop = segment.start, segment.stop
    return None if (stop, link) == (node.length, node.head) else stop


def _tiered_body(segment: Any) -> bytes | None:
    try:
        found = tiered_bodies(segment.node_id, segment.start, segment.stop, [segment.id])
    except Gone:
        return None
    except Damaged:
        return b""
    return found.get(segment.id)


def _blocks(entries: Iterable[Entry]) -> Iterator[list[tuple[Entry, bytes]]]:
    block: list[tuple[Entry, bytes]] = []
    size = 0
    for entry in entries:
        line = encode_line(entry)
        if block and (len(block) == BLOCK_ENTRIES or size + len(line) > BLOCK_BYTES):
            yield block
            block, size = [], 0
        block.append((entry, line))
        size += len(line)
    if block:
        yield block


def _pack(key: Key, entries: Sequence[Entry], plaintext: bytes, *, compress: bool) -> Packed:
    segment_id = new_id()
    body = key.seal(plaintext, segment_id.bytes, compress=compress)
    names = {entry.ref[:NONCE_LENGTH] for entry in entries}
    names.update(given for entry in entries if (given := entry.given_id))
    tags = b"".join([tag(key, name) for name in names])
    return Packed(segment_id, key.id, tags, sha256(body).digest(), body)
