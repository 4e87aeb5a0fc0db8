import time

from erasure.remains import Remains
from erasure.stores.base import NotYet, Remote
from lifecycle.errors import StoreUnavailable
from lifecycle.evidence import projection
from lifecycle.stores.clickhouse import CLICKHOUSE, READABLE, Query

# A mutation is waited for until it is this many seconds old. After that the request is retried.
PATIENCE = 5


class Evidence(Remote):
    server = CLICKHOUSE
    name, title = server.name, server.title
    proof = "Relays in flight were fenced, and a separate read found none in any table or view."

    def count(self, remains: Remains) -> int:
        if remains.evidence is None:
            return 0
        with CLICKHOUSE.session() as query:
            return max(projection.count(query, remains.evidence, table) for table in READABLE)

    def erase(self, remains: Remains) -> None:
        """One mutation at most, and none while another is unfinished, so they never pile up."""
        if (chosen := remains.evidence) is None:
            return
        CLICKHOUSE.confirm()
        if chosen.rows().exists():
            raise StoreUnavailable("The outbox must be purged first, or a relay could undo this.")
        with CLICKHOUSE.session() as query:
            if not projection.raise_fence(query, PATIENCE):
                raise NotYet("A relay's insert is still running.")
            if not projection.count(query, chosen):
                return
            _await_mutations(query)
            if number := projection.count(query, chosen):
                projection.delete(query, chosen)
                self.removed += number
                _await_mutations(query)


def _await_mutations(query: Query) -> None:
    give_up = time.monotonic() + PATIENCE
    while (age := projection.unfinished(query)) is not None:
        if age > PATIENCE or time.monotonic() > give_up:
            raise NotYet("A mutation hasn't finished. Vak starts no other until it has.")
        time.sleep(0.01)
