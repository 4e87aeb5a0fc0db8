"""What the API and the CLI say of any piece. These are structs, since every recall makes ten."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec import Struct

from lifecycle import sql
from lifecycle.access.actor import Actor
from lifecycle.journal.settled import until_next_decision
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.identities import identities_of
from lifecycle.pieces.bodies import Body
from lifecycle.pieces.history import Step, sources_of
from lifecycle.pieces.opening import Opened

_NAMES = """
    SELECT id, name FROM lifecycle_space WHERE id = ANY(%(ids)s::uuid[])
    UNION ALL SELECT id, name FROM lifecycle_agent WHERE id = ANY(%(ids)s::uuid[])
"""


class Placed(Struct, kw_only=True):
    person: str | None
    agent: str | None
    space: str | None
    derived_from: list[str]


class HistoryStep(Struct):
    version: int
    at: datetime
    event: str
    status: str
    role: str
    actor_id: UUID | None
    other: str | None
    detail: Any

    @classmethod
    def of(cls, step: Step) -> "HistoryStep":
        return cls(*step[1:])


@until_next_decision
def _place_names(tenant_id: UUID) -> dict[UUID | None, str]:
    """Filled in as they are needed. Only an erasure changes a name."""
    return {}


class Surroundings:
    """The names and sources of some pieces, each looked up once for all of them."""

    def __init__(
        self, pieces: Collection[Opened[Body]], actor: Actor, *, may_have_sources: bool = True
    ) -> None:
        places = _place_names(actor.tenant_id)
        if unknown := {one for piece in pieces for one in piece.place[1:] if one} - places.keys():
            places.update(sql.run(_NAMES, {"ids": list(unknown)}))
        person_ids = {piece.key.person_id for piece in pieces if piece.key.person_id}
        self._places = places
        self._names: dict[UUID | None, str] = {}
        if person_ids:
            self._names.update(identities_of(TenantKeys(actor.tenant_id), person_ids).items())
        self._sources = sources_of(pieces, actor) if may_have_sources else {}

    def of(self, piece: Opened[Body]) -> dict[str, Any]:
        """The fields of `Placed`."""
        return {
            "person": self._names.get(piece.key.person_id),
            "agent": self._places.get(piece.place.agent_id),
            "space": self._places.get(piece.place.space_id),
            "derived_from": self._sources.get(piece.key.id, []),
        }
