"""What a journal entry is, and the registry of its kinds."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import ClassVar
from uuid import UUID

import msgspec

from lifecycle.audit.log import Fact, Record, Trace
from lifecycle.errors import StoreRefused


@dataclass
class Applying:
    """The circumstances of one entry: the same when it is decided and when it is replayed."""

    tenant_id: UUID
    at: datetime
    trace: Trace
    facts: list[Fact] = field(default_factory=list)

    def audit(self, *facts: Fact) -> None:
        self.facts.extend(facts)

    def records(self) -> list[Record]:
        return [(self.at, self.trace, fact) for fact in self.facts]


class Entry(msgspec.Struct):
    """A decision's result. Subclass it with a `tag`, which is stored and so must never change."""

    version: ClassVar[int] = 1

    def apply(self, to: Applying) -> None:
        """Bring the database to the resulting state.

        Be idempotent, never refuse, tolerate missing rows, and call no other store.
        """
        raise NotImplementedError

    def commit_keys(self, to: Applying) -> None:
        """Change the key store, in the transaction that appends this entry. Never replayed."""

    @classmethod
    def kind(cls) -> str:
        return str(cls.__struct_config__.tag)


class Gap(Entry, tag="journal.gap"):
    """Keeps the number of a decision that the database has, and a recovered key store lacked."""

    def apply(self, to: Applying) -> None:
        pass


def load(kind: str, version: int, body: str) -> Entry:
    for entry_type in Entry.__subclasses__():
        if (entry_type.kind(), entry_type.version) == (kind, version):
            return msgspec.json.decode(body, type=entry_type)
    raise StoreRefused(f"The journal was written by a newer Vak ({kind}, version {version}).")
