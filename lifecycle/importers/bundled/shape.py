"""A node as a bundle has it."""

from datetime import datetime
from typing import Annotated, Any
from uuid import UUID

import msgspec

from lifecycle.access.actor import Role
from lifecycle.catalog.models import Lost, PieceStatus, Status
from lifecycle.jsontext import Json
from lifecycle.pieces.models import Happened

Moment = Annotated[datetime, msgspec.Meta(tz=True)]
_Small = Annotated[int, msgspec.Meta(ge=-(2**31), lt=2**31)]


class Link(msgspec.Struct, omit_defaults=True, frozen=True):
    """One source of a piece: another piece, or one person's turns in a conversation."""

    node: str
    piece: UUID | None = None
    # None for the turns that are nobody's.
    turns_of: str | None = None
    # The bundle doesn't have it.
    outside: bool = False


class Step(msgspec.Struct):
    at: Moment
    event: Happened
    status: Annotated[str, msgspec.Meta(pattern=r"^[a-z_]{1,16}\Z")]
    role: Role
    detail: Json | None = None


class Part(msgspec.Struct):
    """A piece."""

    id: UUID
    number: Annotated[int, msgspec.Meta(ge=1, le=10**9)]
    status: PieceStatus
    created_at: Moment
    sources: list[Link]
    person: str | None = None
    current_until: Moment | None = None
    hidden: bool = False
    lost: Lost = Lost.NONE
    votes: Annotated[int, msgspec.Meta(ge=-(10**9), le=10**9)] = 0
    embedding: bytes | None = None
    history: list[Step] = []
    # These two are the reader's: the checked body, and the `File` of its object if it has one.
    body: Any = None
    file: Any = None


class Bundled(msgspec.Struct):
    id: str
    status: Status
    created_at: Moment
    last_activity: Moment
    pieces: list[Part]
    agent: str | None = None
    space: str | None = None
    person: str | None = None
    inherits: bool = True
    # Of a tracked kind.
    state: str = ""
    reason: str = ""
    changed_at: Moment | None = None
    due_at: Moment | None = None
    exit_code: _Small | None = None

    @property
    def is_trashed(self) -> bool:
        return self.status in (Status.TRASHED, Status.FORGOTTEN)
