"""The one encrypted format: a format byte, a random nonce, and AES-256-GCM."""

import os
import threading
from collections.abc import Iterable
from hashlib import blake2b

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from lifecycle.errors import Damaged

_PLAIN = b"\x01"
_ZSTD = b"\x02"
# What a wrapped key of 32 bytes is overwritten with.
WRAPPED_ZEROS = bytes(1 + 12 + 32 + 16)
_CHANGED = "Stored data was changed, or belongs to another key."


class _Codecs(threading.local):
    """zstd contexts are worth reusing, but not safe to share between threads."""

    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=3).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


_codecs = _Codecs()


class Cipher:
    def __init__(self, key: bytes) -> None:
        self._aead = AESGCM(key)

    def seal(self, plaintext: bytes, context: bytes, *, compress: bool = False) -> bytes:
        """Encrypt. The result opens only with the same `context`."""
        form = _ZSTD if compress else _PLAIN
        nonce = os.urandom(12)
        payload = _codecs.compress(plaintext) if compress else plaintext
        return form + nonce + self._aead.encrypt(nonce, payload, form + context)

    def open(self, sealed: bytes, context: bytes) -> bytes:
        form = sealed[:1]
        # A view saves copying a large body, and costs more than copying a small one.
        body = memoryview(sealed)[13:] if len(sealed) > 16_384 else sealed[13:]
        try:
            payload = self._aead.decrypt(sealed[1:13], body, form + context)
        except (InvalidTag, ValueError):
            raise Damaged(_CHANGED) from None
        return _codecs.decompress(payload) if form == _ZSTD else payload

    def open_each(self, records: Iterable[tuple[bytes, bytes, bytes, bytes]]) -> list[bytes]:
        """Open uncompressed records, each under a key of its own that this one wraps.

        Each is a wrapped key and its context, then a ciphertext and its context.
        """
        unwrap = self._aead.decrypt
        try:
            return [
                AESGCM(unwrap(key[1:13], key[13:], _PLAIN + of_key)[:32]).decrypt(
                    sealed[1:13], memoryview(sealed)[13:], _PLAIN + context
                )
                for key, of_key, sealed, context in records
            ]
        except (InvalidTag, ValueError):
            raise Damaged(_CHANGED) from None


def fingerprint(key: bytes, data: bytes, size: int = 16) -> bytes:
    return blake2b(data, key=key, digest_size=size).digest()


def is_destroyed(wrapped: bytes) -> bool:
    """No format byte is zero, and a destroyed key is all zeros."""
    return wrapped[0] == 0
