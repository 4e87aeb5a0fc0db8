"""Signing documents with the install's Ed25519 key, and checking them offline."""

import base64
import json
import re
from contextlib import suppress
from datetime import datetime
from hashlib import sha256
from typing import Any
from uuid import UUID

import rfc8785
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from lifecycle import clock
from lifecycle.errors import InvalidInput
from lifecycle.ids import new_id
from lifecycle.jsontext import Json, has_too_many_values
from lifecycle.keystore import database
from lifecycle.keystore.cipher import WRAPPED_ZEROS
from lifecycle.keystore.models import FormerSigningKey, SigningKey
from lifecycle.keystore.root import root_cipher
from lifecycle.phrases import timestamp

canonical = rfc8785.dumps
LARGEST_SIGNED = 64 * 2**20
# More than the manifest of an export has at that size.
_MOST_VALUES = 4_000_000
_PEM_BLOCK = re.compile(rb"-----BEGIN PUBLIC KEY-----[^-]*-----END PUBLIC KEY-----")


def create_signing_key() -> None:
    key_id, secret = new_id(), Ed25519PrivateKey.generate().private_bytes_raw()
    wrapped = root_cipher().seal(secret, b"signing" + key_id.bytes)
    SigningKey.objects.create(id=key_id, wrapped=wrapped, created_at=clock.now())


def replace_signing_key() -> None:
    """Only the old one's public half stays, to check what it signed."""
    with database.writing(UUID(int=0)):
        old = _newest()
        public = _private_key().public_key().public_bytes_raw()
        FormerSigningKey.objects.create(id=old.id, public=public, replaced_at=clock.now())
        SigningKey.objects.filter(pk=old.id).update(wrapped=WRAPPED_ZEROS)
        create_signing_key()


def _newest() -> SigningKey:
    return SigningKey.objects.exclude(wrapped=WRAPPED_ZEROS).latest("created_at")


def _private_key() -> Ed25519PrivateKey:
    row = _newest()
    secret = root_cipher().open(bytes(row.wrapped), b"signing" + row.id.bytes)
    return Ed25519PrivateKey.from_private_bytes(secret)


def public_key_pem() -> str:
    """The present key, and then each earlier one."""
    former = FormerSigningKey.objects.order_by("-replaced_at").values_list("public", flat=True)
    keys = [
        _private_key().public_key(),
        *(Ed25519PublicKey.from_public_bytes(bytes(one)) for one in former),
    ]
    pem = serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    return "".join(key.public_bytes(*pem).decode() for key in keys)


def public_key_digest() -> str:
    return sha256(_private_key().public_key().public_bytes_raw()).hexdigest()


def act(at: datetime | None, by: UUID | None, role: str, via: str) -> Json:
    """Who did something and when, as signed documents give it."""
    return {"at": timestamp(at), "by": by and str(by), "role": role, "via": via}


def signed(field: str, document: Json) -> str:
    """The document under `field`, and its signature, as canonical JSON."""
    signature = base64.b64encode(_private_key().sign(canonical(document))).decode()
    return canonical({field: document, "signature": signature}).decode()


def verify(signed: bytes, field: str, public_pem: bytes) -> Json:
    """Give the document under `field` if the file is that and its signature, and nothing else."""
    keys = _public_keys(public_pem)
    try:
        if len(signed) >= LARGEST_SIGNED or has_too_many_values(signed, _MOST_VALUES):
            raise ValueError("it is larger than any that Vak signs")
        file = json.loads(signed, object_pairs_hook=_without_repeats)
        if not isinstance(file, dict) or file.keys() != {field, "signature"}:
            raise ValueError(f"it must hold exactly '{field}' and 'signature'")
        signature = base64.b64decode(file["signature"], validate=True)
        # Base64 has spare bits, so several spellings decode alike. Accept only one.
        if base64.b64encode(signature).decode() != file["signature"]:
            raise InvalidSignature
        message = canonical(file[field])
        if not any(_holds(key, signature, message) for key in keys):
            raise InvalidSignature
    except (ValueError, TypeError, RecursionError) as error:
        raise InvalidInput(f"This is not a signed {field}: {error}", code="malformed") from None
    except InvalidSignature:
        raise InvalidInput(
            f"The signature doesn't match: the {field} was changed, or signed with another key.",
            code="bad_signature",
        ) from None
    document: Json = file[field]
    return document


def _public_keys(pem: bytes) -> list[Ed25519PublicKey]:
    try:
        found = [serialization.load_pem_public_key(block) for block in _PEM_BLOCK.findall(pem)]
    except (ValueError, UnsupportedAlgorithm):
        found = []
    if keys := [key for key in found if isinstance(key, Ed25519PublicKey)]:
        return keys
    raise InvalidInput("The public key is not an Ed25519 key in PEM form.")


def _holds(key: Ed25519PublicKey, signature: bytes, message: bytes) -> bool:
    with suppress(InvalidSignature):
        key.verify(signature, message)
        return True
    return False


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) != len(pairs):
        raise ValueError("a field appears twice")
    return found
