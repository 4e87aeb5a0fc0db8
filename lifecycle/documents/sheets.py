"""The features of many versions side by side, and a cache of them that erasure defeats.

Opening a thousand versions under a thousand keys is most of a recall. So a process keeps each
sheet that it has made, encrypted under a key that is derived from all of those versions' keys.
Every recall reads those keys again. Once any one is destroyed, the sheet can't be found or opened.
"""

import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from numpy.typing import NDArray

from lifecycle import sql
from lifecycle.documents import features
from lifecycle.keystore.cipher import Cipher
from lifecycle.keystore.keys import open_each, wrapped_keys
from lifecycle.keystore.root import TenantKeys

CACHE_BYTES = 64 * 1024 * 1024
_KEYS_AT_ONCE = 4096
_MOST_ROWS = 512
_FEATURES = """
    SELECT encode(uuid_send(key_id), 'hex'), uuid_send(node_id) || uuid_send(key_id), features
    FROM lifecycle_piece WHERE key_id = ANY(%s::uuid[])
"""


class Sheet(NamedTuple):
    # Each row's key, as hex.
    key_ids: Sequence[str]
    # How many stems each row has, and then all of their hashes.
    lengths: NDArray[np.int64]
    stems: NDArray[np.uint64]
    # Zeros for a row whose embedding is of another model or size.
    vectors: NDArray[np.float32]


class _Cache:
    """Ciphertext by name. Past its size, the least recently used goes."""

    def __init__(self) -> None:
        self.sealed: OrderedDict[bytes, bytes] = OrderedDict()
        self._size, self._lock = 0, threading.Lock()

    def get(self, name: bytes) -> bytes | None:
        with self._lock:
            if name in self.sealed:
                self.sealed.move_to_end(name)
            return self.sealed.get(name)

    def put(self, name: bytes, sealed: bytes) -> None:
        with self._lock:
            self._size += len(sealed) - len(self.sealed.pop(name, b""))
            self.sealed[name] = sealed
            while self._size > CACHE_BYTES:
                self._size -= len(self.sealed.popitem(last=False)[1])


cache = _Cache()


def sheets_of(tenant: TenantKeys, key_ids: Sequence[str], head: bytes) -> Iterator[Sheet]:
    """For those keys that are live, in order, with the embeddings whose features start so."""
    width = features.HEAD.unpack(head)[1]
    for run, wrapped in _runs(key_ids):
        secret = HKDF(SHA256(), 48, None, b"sheet" + head).derive(b"".join(wrapped))
        cipher, name = Cipher(secret[:32]), secret[32:]
        if sealed := cache.get(name):
            plain = cipher.open(sealed, name)
        else:
            plain = _made(tenant, dict(zip(run, wrapped, strict=True)), head)
            cache.put(name, cipher.seal(plain, name))
        lengths = np.frombuffer(plain, "<i8", len(run))
        stems = np.frombuffer(plain, "<u8", lengths.sum(), lengths.nbytes)
        vectors = np.frombuffer(plain, "<f4", offset=lengths.nbytes + stems.nbytes)
        yield Sheet(run, lengths, stems, vectors.reshape(len(run), width // 4))


def _runs(key_ids: Sequence[str]) -> Iterator[tuple[list[str], list[bytes]]]:
    """Cut at ids that end in a zero byte, so that adding or hiding one changes only its own run."""
    run: list[str] = []
    keys: list[bytes] = []
    for start in range(0, len(key_ids), _KEYS_AT_ONCE):
        for key_id, wrapped in wrapped_keys(key_ids[start : start + _KEYS_AT_ONCE]):
            run.append(key_id)
            keys.append(wrapped)
            if key_id[30:] == "00" or len(run) == _MOST_ROWS:
                yield run, keys
                run, keys = [], []
    if run:
        yield run, keys


def _made(tenant: TenantKeys, wrapped: dict[str, bytes], head: bytes) -> bytes:
    rows = sql.run(_FEATURES, ["{" + ",".join(wrapped) + "}"])
    records = [(wrapped[key_id], ids, sealed or b"") for key_id, ids, sealed in rows]
    opened = dict(
        zip((row[0] for row in rows), open_each(tenant, records, features.RECORD), strict=True)
    )
    blank, vectors, stems = bytes(features.HEAD.unpack(head)[1]), [], []
    for key_id in wrapped:
        # Its row is gone if it was erased a moment ago.
        one = opened.get(key_id) or features.pack("")
        vector, hashes = features.split(one)
        vectors.append(vector if one.startswith(head) else blank)
        stems.append(hashes)
    lengths = np.array([len(hashes) // 8 for hashes in stems], "<i8")
    return b"".join([lengths.tobytes(), *stems, *vectors])
