"""Where the root key is kept. Its file has the key itself as hex, or JSON that says where it is."""

import json
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from django.db import models

from lifecycle.errors import InvalidInput, StoreRefused
from lifecycle.ids import new_id

_SERVICE = "vak"
_CONTEXT = {"purpose": "vak root key"}


class Backend(models.TextChoices):
    FILE = "file", "A file"
    KEYCHAIN = "keychain", "The system's keychain"
    KMS = "kms", "AWS KMS"


NOTES = {
    Backend.FILE: "The root key is in a file beside the key store, so encryption doesn't protect "
    "against someone who has both. Erasure works all the same, since it destroys data keys.",
    Backend.KEYCHAIN: "Vak starts only where this user's keychain is unlocked.",
    Backend.KMS: "Each process asks KMS for the root key as it starts, and keeps it in memory.",
}


def backend_of(text: str) -> Backend:
    return Backend(json.loads(text)["backend"]) if text.startswith("{") else Backend.FILE


def fetch(text: str) -> bytes:
    if (backend := backend_of(text)) is Backend.FILE:
        return bytes.fromhex(text)
    where = json.loads(text)
    if backend is Backend.KMS:
        with _kms(where["region"]) as kms:
            wrapped = {"CiphertextBlob": b64decode(where["wrapped"]), "KeyId": where["key"]}
            return bytes(kms.decrypt(**wrapped, EncryptionContext=_CONTEXT)["Plaintext"])
    with _keychain() as keychain:
        if secret := keychain.get_password(_SERVICE, where["name"]):
            return bytes.fromhex(secret)
    raise StoreRefused("This user's keychain doesn't have the root key.")


def deposit(secret: bytes, backend: Backend, kms_key: str | None = None) -> str:
    """Give what the root key's file should then hold."""
    if (backend is Backend.KMS) != bool(kms_key):
        raise InvalidInput("KMS needs a key's id, ARN or alias, and the others none.", param="key")
    if backend is Backend.FILE:
        return secret.hex()
    if backend is Backend.KMS:
        with _kms(kms_key.split(":")[3] if kms_key and kms_key.count(":") > 4 else None) as kms:
            made = kms.encrypt(KeyId=kms_key, Plaintext=secret, EncryptionContext=_CONTEXT)
        wrapped = b64encode(made["CiphertextBlob"]).decode()
        where = {"key": made["KeyId"], "region": kms.meta.region_name, "wrapped": wrapped}
    else:
        where = {"name": f"root-{new_id()}"}
        with _keychain() as keychain:
            keychain.set_password(_SERVICE, where["name"], secret.hex())
    return json.dumps({"backend": backend, **where})


def withdraw(text: str) -> None:
    """Remove what an earlier file pointed at."""
    if backend_of(text) is Backend.KEYCHAIN:
        with _keychain() as keychain:
            keychain.delete_password(_SERVICE, json.loads(text)["name"])


@contextmanager
def _keychain() -> Iterator[Any]:
    keyring = import_module("keyring")
    try:
        yield keyring
    except keyring.errors.KeyringError as error:
        raise StoreRefused(
            f"No keychain is running and unlocked ({type(error).__name__})."
        ) from None


@contextmanager
def _kms(region: str | None) -> Iterator[Any]:
    errors = import_module("botocore.exceptions")
    config = import_module("botocore.config").Config(
        connect_timeout=5, read_timeout=10, retries={"total_max_attempts": 2}
    )
    try:
        yield import_module("boto3").session.Session().client("kms", region, config=config)
    except (errors.BotoCoreError, errors.ClientError) as error:
        raise StoreRefused(f"KMS didn't wrap or unwrap the root key: {error}") from None
