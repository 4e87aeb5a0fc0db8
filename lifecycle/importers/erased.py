"""Telling which of an export's messages went with their author's erasure."""

from collections import defaultdict
from collections.abc import Collection
from uuid import UUID

from lifecycle import clock
from lifecycle.catalog.models import Participant
from lifecycle.keystore.keys import ZEROS
from lifecycle.keystore.models import DataKey, Tombstone
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import people_of_each


class ErasedAuthors:
    """It asks the key store, so what a restore has dropped from the database changes nothing."""

    def __init__(self, tenant: TenantKeys, identities: Collection[str]) -> None:
        self._now = clock.now().timestamp() * 1000
        self._identities = people_of_each(tenant, identities)
        self._everywhere: dict[str, float] = {}
        self._in_node: dict[UUID | None, dict[str, float]] = defaultdict(dict)

    @property
    def person_ids(self) -> Collection[UUID]:
        """Whoever has had any of the identities."""
        return self._identities

    def identity_of(self, person_id: UUID | None) -> str | None:
        return self._identities.get(person_id) if person_id else None

    def load(self, node_ids: Collection[UUID]) -> None:
        """Call it once these people and conversations are locked."""
        self._everywhere = {self._identities[one]: at for one, at in _erased_at(self.person_ids)}
        if not (node_ids and self._identities):
            return
        keys = DataKey.objects.filter(subject_id__among=node_ids, wrapped=ZEROS)
        parts = {row[0]: row[1:] for row in keys.values_list("id", "subject_id", "person_id")}
        ends = [(*parts[key_id], at) for key_id, at in _erased_at(parts)]
        fenced = Participant.objects.filter(node_id__among=node_ids, erased=False)
        fenced = fenced.exclude(erasure_id=None)
        ends += [(*one, float("inf")) for one in fenced.values_list("node_id", "person_id")]
        for node_id, person_id, at in ends:
            if person_id in self._identities:
                self._in_node[node_id][self._identities[person_id]] = at

    def lost_part(self, node_id: UUID | None, identity: str | None) -> bool:
        return identity in self._in_node.get(node_id, ())

    def covers(self, node_id: UUID | None, identity: str | None, millis: float | None) -> bool:
        """Whether it is from before their erasure. Without a time, only a lost part tells."""
        if identity is None:
            return False
        part = self._in_node[node_id].get(identity) if node_id in self._in_node else None
        if millis is None or millis > self._now:
            return part is not None
        person = self._everywhere.get(identity)
        return (part is not None and millis <= part) or (person is not None and millis <= person)


def _erased_at(subject_ids: Collection[UUID]) -> list[tuple[UUID, float]]:
    """In milliseconds, the earliest first."""
    stones = Tombstone.objects.filter(subject_id__among=subject_ids).order_by("at")
    return [(one, at.timestamp() * 1000) for one, at in stones.values_list("subject_id", "at")]
