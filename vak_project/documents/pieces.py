"""What the API and the CLI say of any piece. These are structs, since every recall makes ten."""

from collections.abc import Collection
from datetime import datetime
from typing import Any
from uuid import UUID

from msgspec import Struct

from lifecycle import sql
from lifecycle.access.actor import Actor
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


class Surroundings:
    """The names and sources of some pieces, each looked up once for all of them."""

    def __init__(self, pieces: Collection[Opened[Body]], actor: Actor) -> None:
        place_ids = {one for piece in pieces for one in piece.place[1:] if one}
        person_ids = {piece.key.person_id for piece in pieces if piece.key.person_id}
        self._names: dict[UUID | None, str] = dict(sql.run(_NAMES, {"ids": list(place_ids)}))
        if person_ids:
            self._names.update(identities_of(TenantKeys(actor.tenant_id), person_ids).items())
        self._sources = sources_of(pieces, actor)

    def of(self, piece: Opened[Body]) -> dict[str, Any]:
        """The fields of `Placed`."""
        return {
            "person": self._names.get(piece.key.person_id),
            "agent": self._names.get(piece.place.agent_id),
            "space": self._names.get(piece.place.space_id),
            "derived_from": self._sources[piece.key.id],
        }
