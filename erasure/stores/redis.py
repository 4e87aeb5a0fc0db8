from collections.abc import Iterator
from itertools import islice
from typing import Any

from erasure.remains import Remains
from erasure.stores.base import Remote
from lifecycle.pieces import hot
from lifecycle.stores.redis import REDIS, key_of, publish

_AT_ONCE = 5000


class Cache(Remote):
    server = REDIS
    name, title = server.name, server.title
    proof = "Fills in flight were fenced, and a separate read found no entry left."

    def count(self, remains: Remains) -> int:
        with REDIS.session() as client:
            if remains.whole_tenant:
                return sum(1 for _ in _of_tenant(client, remains))
            steps = client.pipeline(transaction=False)
            if remains.content_ids:
                steps.exists(*(hot.entry_of(remains.tenant_id, n) for n in remains.content_ids))
            for key_id, node_id in remains.parts.items():
                steps.hexists(hot.entry_of(remains.tenant_id, node_id), key_id.bytes)
            return sum(steps.execute())

    def erase(self, remains: Remains) -> None:
        REDIS.confirm()
        node_ids = {*remains.content_ids, *remains.parts.values()}
        with REDIS.session() as client:
            self.removed += hot.drop(client, [hot.entry_of(remains.tenant_id, n) for n in node_ids])
            if remains.whole_tenant:
                publish(client, "invalidated", remains.tenant_id, kind="tenant.shredded")
                keys = _of_tenant(client, remains)
                while some := list(islice(keys, _AT_ONCE)):
                    self.progressed(hot.drop(client, some))


def _of_tenant(client: Any, remains: Remains) -> Iterator[bytes]:
    yield from client.scan_iter(key_of(remains.tenant_id, "*"), _AT_ONCE)
