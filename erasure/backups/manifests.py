"""The signed list of what a backup, or a remote's latest push, is made of."""

from datetime import datetime
from hashlib import sha256
from typing import Literal
from uuid import UUID

import msgspec

from erasure.backups.sites import Site
from lifecycle.errors import Damaged, InvalidInput
from lifecycle.keystore import signing
from lifecycle.objects.streams import read_up_to

FILE = "manifest.json"


class Span(msgspec.Struct, frozen=True):
    """The rows whose first key column is from `low` up to `high`. None is no bound."""

    low: str | None = None
    high: str | None = None
    # It changes when any of them does. Empty where that wasn't worked out.
    content: str = ""


class Part(msgspec.Struct, frozen=True):
    file: str
    size: int
    sha256: str
    span: Span = Span()


class Table(msgspec.Struct):
    name: str
    key: str | None
    parts: list[Part]


class Manifest(msgspec.Struct):
    version: Literal[1]
    id: UUID
    install_id: UUID
    created_at: datetime
    # The last decision that each tenant's data had.
    decisions: dict[UUID, int]
    migrations: list[str]
    schema: Part
    tables: list[Table]
    sequences: dict[str, int]

    @property
    def parts(self) -> list[Part]:
        return [self.schema, *(part for table in self.tables for part in table.parts)]

    @property
    def digest(self) -> str:
        return sha256(msgspec.json.encode(self)).hexdigest()


def write_manifest(site: Site, folder: str, manifest: Manifest) -> None:
    """It isn't sealed, so that anyone with the public key can check it."""
    document = msgspec.json.decode(msgspec.json.encode(manifest))
    with site.shelf.writing(f"{folder}/{FILE}") as draft:
        draft.write(signing.signed("manifest", document).encode())
        draft.flush()


def read_manifest(site: Site, folder: str, public_keys: str) -> Manifest:
    name = f"{folder}/{FILE}"
    with site.shelf.reading(name) as file:
        signed = read_up_to(file, signing.LARGEST_SIGNED)
    try:
        return msgspec.convert(signing.verify(signed, "manifest", public_keys.encode()), Manifest)
    except InvalidInput:
        raise Damaged(f"{name} in the destination was cut short or changed.") from None
    except msgspec.ValidationError:
        raise Damaged(f"{name} was written by a newer Vak. Upgrade to open it.") from None
