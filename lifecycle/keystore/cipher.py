"""The one encrypted format: a format byte, a random nonce, and AES-256-GCM."""

import os
import threading
from hashlib import blake2b

import zstandard
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from lifecycle.errors import Damaged

_PLAIN = b"\x01"
_ZSTD = b"\x02"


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
        try:
            payload = self._aead.decrypt(sealed[1:13], sealed[13:], form + context)
        except (InvalidTag, ValueError):
            raise Damaged("Stored data was changed, or belongs to another key.") from None
        return _codecs.decompress(payload) if form == _ZSTD else payload


def fingerprint(key: bytes, data: bytes, size: int = 16) -> bytes:
    return blake2b(data, key=key, digest_size=size).digest()


def is_destroyed(wrapped: bytes) -> bool:
    """No format byte is zero, and a destroyed key is all zeros."""
    return wrapped[0] == 0
