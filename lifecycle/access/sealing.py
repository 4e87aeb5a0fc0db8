"""Secrets and addresses that belong to no one tenant, under keys derived from the root key."""

from lifecycle.keystore.cipher import Cipher, fingerprint
from lifecycle.keystore.root import root_secret


def seal(text: str, context: bytes) -> bytes:
    return Cipher(_derived(b"sealing")).seal(text.encode(), context)


def unseal(sealed: bytes | memoryview, context: bytes) -> str:
    return Cipher(_derived(b"sealing")).open(bytes(sealed), context).decode()


def disguise(text: str) -> bytes:
    """A keyed hash, since addresses are few enough to try them all against a plain one."""
    return fingerprint(_derived(b"lookup"), text.encode(errors="replace"))


def signing_secret() -> str:
    return _derived(b"signing").hex()


def _derived(purpose: bytes) -> bytes:
    return fingerprint(root_secret(), b"vak sign-in " + purpose, 32)
