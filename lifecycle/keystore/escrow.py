"""Escrow bundles: the root key, sealed with a passphrase. No rotation changes the root key."""

import os
import unicodedata
from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal
from uuid import UUID

import msgspec
from cryptography.hazmat.primitives.kdf.scrypt import Scrypt

from lifecycle import clock
from lifecycle.access.actor import Actor, Permission
from lifecycle.access.install import record_for_all, require_for_install
from lifecycle.audit.events import Event
from lifecycle.errors import Damaged, InvalidInput
from lifecycle.ids import new_id
from lifecycle.keystore.cipher import Cipher
from lifecycle.keystore.models import Escrow, Pin
from lifecycle.keystore.root import root_secret

SHORTEST_PASSPHRASE = 12
LONGEST_PASSPHRASE = 1000
LARGEST_BUNDLE = 64 * 1024
_COST = 17


class Bundle(msgspec.Struct):
    type: Literal["vak-escrow"]
    version: Literal[1]
    id: UUID
    install_id: UUID
    issued_at: datetime
    # scrypt's N is 2 to this power, with r = 8 and p = 1. Each step up doubles its memory.
    scrypt_cost: Annotated[int, msgspec.Meta(ge=14, le=_COST)]
    salt: bytes
    sealed_root_key: bytes = b""

    def cipher(self, passphrase: str) -> Cipher:
        """The same words give the same key, however a keyboard composed them."""
        typed = unicodedata.normalize("NFKC", passphrase).encode(errors="surrogatepass")
        return Cipher(Scrypt(self.salt, 32, 2**self.scrypt_cost, 8, 1).derive(typed))


def issue_escrow(
    passphrase: str, save: Callable[[bytes], None] | None = None, *, actor: Actor
) -> bytes:
    """With it and a backup destination, anyone can read all that isn't erased."""
    require_for_install(actor, Permission.MANAGE_TENANT)
    if not SHORTEST_PASSPHRASE <= len(passphrase) <= LONGEST_PASSPHRASE:
        raise InvalidInput(
            f"A passphrase has from {SHORTEST_PASSPHRASE} to {LONGEST_PASSPHRASE:,} characters.",
            param="passphrase",
        )
    install_id, now = Pin.objects.get().install_id, clock.now()
    bundle = Bundle("vak-escrow", 1, new_id(), install_id, now, _COST, os.urandom(16))
    bundle.sealed_root_key = bundle.cipher(passphrase).seal(root_secret(), install_id.bytes)
    record_for_all(actor, Event.ESCROW_ISSUED, "escrow", bundle.id)
    file = msgspec.json.format(msgspec.json.encode(bundle)) + b"\n"
    if save:
        save(file)
    Escrow.objects.create(id=bundle.id, issued_at=now, issued_by=actor.id, via=actor.via)
    return file


def open_escrow(file: bytes, passphrase: str) -> bytes:
    """Give the root key. This needs no database."""
    try:
        bundle = msgspec.json.decode(file.decode("utf-8-sig"), type=Bundle)
        return bundle.cipher(passphrase).open(bundle.sealed_root_key, bundle.install_id.bytes)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(
            f"That is not a whole escrow bundle: {error}", code="malformed"
        ) from None
    except Damaged:
        raise InvalidInput(
            "The passphrase is wrong, or the bundle was changed.", code="wrong_passphrase"
        ) from None
