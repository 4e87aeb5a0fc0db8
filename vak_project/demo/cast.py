"""Who acts in the demo company, and the conversations that they have had so far."""

from collections.abc import Callable
from typing import NamedTuple
from uuid import UUID

from lifecycle.access.actor import Actor, Role
from lifecycle.pieces.sources import Cited, Origin
from vak_project.demo.scripts import Script

# Each step, with how many days ago it was taken.
History = list[tuple[float, Callable[[], object]]]


class Cast(NamedTuple):
    staff: dict[Role, Actor]
    agents: dict[str, Actor]
    # By title.
    conversations: dict[str, UUID]

    def id_of(self, script: Script) -> UUID:
        return self.conversations[script.title]

    def origin(self, person: str | None, *sources: Script | UUID) -> Origin:
        ids = (one if isinstance(one, UUID) else self.id_of(one) for one in sources)
        return Origin(person, [*map(Cited, ids)])
