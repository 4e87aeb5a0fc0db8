"""Redis's copy of the sealed bodies of documents that were read lately.

Whether a version may be shown is always asked of the database, and its key of the key store.
"""

import secrets
from collections.abc import Collection, Mapping
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from lifecycle.catalog.models import Node
from lifecycle.errors import StoreUnavailable
from lifecycle.stores.redis import REDIS, key_of

LIFETIME_SECONDS = 600
_AT_ONCE = 5000
# Every eviction changes this value, and a fill is refused unless it is as its reader first saw it.
_FENCE = "vak:fence"
_FILL = """
    if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
    redis.call('DEL', KEYS[2])
    for at = 3, #ARGV, 2 do redis.call('HSET', KEYS[2], ARGV[at], ARGV[at + 1]) end
    return redis.call('EXPIRE', KEYS[2], ARGV[2])
"""


class Cached(NamedTuple):
    fence: bytes
    # By the id of the key that each is under. Empty unless they are of the node's revision.
    bodies: dict[UUID, bytes]


class CacheUse(NamedTuple):
    entries: int
    bytes: int
    # Redis's own `maxmemory`, which all tenants share. None if it has none.
    most_bytes: int | None


def entry_of(tenant_id: UUID, node_id: UUID) -> str:
    """A hash, with the field `revision` and one for each key."""
    return key_of(tenant_id, f"memory:{node_id.hex}")


def fetch(node: Node) -> Cached | None:
    """Call it before reading the rows that may then be given to `fill`."""

    def read(client: Any) -> Cached:
        steps = client.pipeline(transaction=False).set(_FENCE, secrets.token_hex(), nx=True)
        _, fence, fields = steps.get(_FENCE).hgetall(entry_of(node.tenant_id, node.id)).execute()
        is_current = fields.pop(b"revision", None) == b"%d" % node.revision
        bodies = {UUID(bytes=name): body for name, body in fields.items() if len(name) == 16}
        return Cached(fence or b"", bodies if is_current else {})

    return REDIS.attempt(read)


def fill(node: Node, seen: Cached, bodies: Mapping[UUID, bytes]) -> None:
    keys = (_FENCE, entry_of(node.tenant_id, node.id))
    fields = [one for key_id, body in bodies.items() for one in (key_id.bytes, body)]
    values = (seen.fence, LIFETIME_SECONDS, "revision", node.revision, *fields)
    REDIS.attempt(lambda client: client.eval(_FILL, len(keys), *keys, *values))


def drop(client: Any, entries: Collection[str | bytes]) -> int:
    """Refuse every fill in flight, then remove these. Gives how many there were."""
    client.set(_FENCE, secrets.token_hex())
    return int(client.delete(*entries)) if entries else 0


def evict(tenant_id: UUID, node_ids: Collection[UUID]) -> None:
    """Call it after the commit that hides them."""
    REDIS.attempt(lambda client: drop(client, [entry_of(tenant_id, one) for one in node_ids]))


def cache_use(tenant_id: UUID) -> CacheUse | None:
    """As Redis measures it now. None if it is off, or doesn't answer."""
    if not REDIS.url:
        return None
    sizes: list[int] = []
    try:
        with REDIS.session() as client:
            entries = iter(set(client.scan_iter(key_of(tenant_id, "memory:*"), _AT_ONCE)))
            while some := list(islice(entries, _AT_ONCE)):
                steps = client.pipeline(transaction=False)
                for entry in some:
                    steps.memory_usage(entry, samples=0)
                sizes += filter(None, steps.execute())
            return CacheUse(len(sizes), sum(sizes), client.info("memory")["maxmemory"] or None)
    except StoreUnavailable:
        return None
