"""The one shape that every reader gives and the writer takes."""

from typing import NamedTuple

from lifecycle.jsontext import Json


class Incoming(NamedTuple):
    """One conversation, checked and ready to store."""

    # The same record has the same import id every time that it is read.
    import_id: bytes
    # A normalised identity, or None for unattributed.
    person: str | None
    items: list[Json]
    details: Json
    size: int
    # Whether the record itself has no person, so that another import could give it another.
    names_nobody: bool


class Problem(NamedTuple):
    """A record that was not stored, with its place and cause."""

    file: str
    line: int
    message: str
