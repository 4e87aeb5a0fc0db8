"""The copies of the key store in backup destinations and in remotes."""

from collections.abc import Callable
from functools import cached_property

from erasure.backups import keycopies
from erasure.backups.destinations import in_use
from erasure.backups.leases import read_lease
from erasure.backups.sites import Site
from erasure.models import ErasureRequest
from erasure.remains import Remains
from erasure.stores.base import Store
from lifecycle import sql
from lifecycle.errors import VakError
from lifecycle.keystore.models import Destination, DestinationKind, Tombstone

_LIVE = "hex(substr({}, 1, 1)) <> '00'"
_STONES = "SELECT subject_id FROM keystore_tombstone WHERE request_id = ?1"
_LEFT = f"""
    SELECT ?2 - (SELECT count(*) FROM ({_STONES})) + (
        SELECT count(*) FROM keystore_datakey WHERE {_LIVE.format("wrapped")}
            AND (id IN ({_STONES}) OR subject_id IN ({_STONES}))
    ) + (
        SELECT count(*) FROM keystore_tenantkey
        WHERE {_LIVE.format("wrapped_kek")} AND id IN ({_STONES})
    )
"""


class Backups(Store):
    """Backups keep their ciphertext until they expire. What goes is the keys that open it."""

    name = "backups"
    title = "Backup destinations"
    proof = "Each one's only copy of the key store was replaced, and reopened without these keys."
    kind = DestinationKind.BACKUP

    def __init__(self, request: ErasureRequest, has_time: Callable[[], bool]) -> None:
        super().__init__(has_time)
        self._request, self._is_refreshed = request, False

    def absence(self) -> str | None:
        return None if in_use(self.kind).exists() else "There is none."

    def count(self, remains: Remains) -> int:
        return self._left

    def erase(self, remains: Remains) -> None:
        """One copy does for every chunk. A destination that fails doesn't keep the others stale."""
        failures = []
        for destination in () if self._is_refreshed else in_use(self.kind):
            try:
                self.removed += keycopies.refresh(destination)
            except VakError as error:
                failures.append(error)
        self._is_refreshed = True
        for failure in failures:
            raise failure

    @cached_property
    def _left(self) -> int:
        return sum(map(self._left_in, in_use(self.kind)))

    def _left_in(self, destination: Destination) -> int:
        site, request_id = Site(destination.url), self._request.id
        read_lease(site)
        stones = Tombstone.objects.filter(request_id=request_id).count()
        with keycopies.fetched(site) as copy:
            ((left,),) = copy.rows(_LEFT, request_id.hex, stones)
        with sql.locked(sql.Lock.KEY_COPY, destination.id):
            return max(int(left), 0) + site.shelf.leftovers(keycopies.FILE)


class Remotes(Backups):
    name = "remotes"
    title = "Sync remotes"
    proof = f"{Backups.proof} A standby has no key store."
    kind = DestinationKind.REMOTE
