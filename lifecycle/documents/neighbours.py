"""The documents that a new version may repeat, replace or conflict with."""

from collections.abc import Sequence
from hashlib import sha256
from uuid import UUID

from lifecycle import jsontext, sql
from lifecycle.access.actor import Actor
from lifecycle.catalog.kinds import Kind
from lifecycle.catalog.models import Place
from lifecycle.documents.reading import Version, get_document
from lifecycle.errors import InvalidInput
from lifecycle.journal.settled import until_next_decision
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.links import with_linked
from lifecycle.people.models import Link
from lifecycle.pieces.bodies import Observation, Owners
from lifecycle.pieces.opening import open_by_key
from lifecycle.search.marks import Marker


@until_next_decision
def _has_links(tenant_id: UUID) -> bool:
    return Link.objects.filter(tenant_id=tenant_id).exists()


class Neighbours:
    """Those of one person, under any identity, in one place. Lives for one transaction.

    Making it waits for whoever else writes there, so that no duplicate slips past.
    """

    def __init__(self, tenant: TenantKeys, place: Place, person_id: UUID | None) -> None:
        self._tenant, self._place, self.marker = tenant, place, Marker(tenant)
        self._people: Sequence[UUID | None] = [person_id]
        if person_id and _has_links(tenant.tenant_id):
            self._people = sorted(with_linked([person_id]))
        self._owners: list[Owners] = [(place.space_id, place.agent_id, one) for one in self._people]
        turn = sha256(jsontext.encode((place, self._people[0]))).digest()
        sql.lock(sql.Lock.INTAKE, UUID(bytes=turn[:16]))

    def of(self, body: Observation) -> list[Version]:
        """Current versions: all with its content or subject, and a few that are like it."""
        likely = [mark for owners in self._owners for mark in body.likely_marks(owners)]
        found = open_by_key(
            self._tenant, self.marker.candidates(self._sure(body), likely), Observation
        )
        return [
            one
            for one in found
            if (one.place, one.role) == (self._place, body.document_kind)
            and one.key.person_id in self._people
        ]

    def are_all_new(self, bodies: Sequence[Observation]) -> bool:
        """Whether none has the content or the subject of any other, here or among themselves."""
        sure = [mark for body in bodies for mark in self._sure(body)]
        return len(set(sure)) == len(sure) and not self.marker.candidates(sure)

    def rivals(self, body: Observation, known: Sequence[Version], actor: Actor) -> list[Version]:
        """For a memory: those of `known` that are active, and those that it says it supersedes."""
        if body.document_kind != Kind.MEMORY:
            return []
        others = {one.node_id: one for one in known if one.is_showing}
        for node_id in set(body.supersedes) - others.keys():
            other = get_document(node_id, [Kind.MEMORY], writing=True, actor=actor).shown
            if other.key.person_id not in self._people:
                raise InvalidInput("It can supersede only the same person's.", param="supersedes")
            if other.is_showing:
                others[node_id] = other
        return list(others.values())

    def _sure(self, body: Observation) -> list[bytes]:
        return [mark for owners in self._owners for mark in body.sure_marks(owners)]
