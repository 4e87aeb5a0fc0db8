"""What recall ranks a version by, as it is sealed under that version's key.

Version 1 is an 8-byte tag of the embedding's model and size, the embedding's length in 4 bytes,
the embedding, and then 8 bytes of hash for each stem.
"""

import struct
from collections.abc import Collection
from hashlib import blake2b, sha256
from uuid import UUID

from lifecycle.catalog.models import Piece
from lifecycle.pieces.bodies import Body, Observation
from lifecycle.pieces.opening import Opened
from lifecycle.search.likeness import stems

RECORD = b"features"
HEAD = struct.Struct(">8sI")


def head_of(model: str, vector: bytes) -> bytes:
    """Two embeddings can be compared if this is the same for both."""
    return HEAD.pack(sha256(model.encode()).digest(), len(vector))


def hashed_stems(text: str) -> bytes:
    return b"".join([blake2b(stem.encode(), digest_size=8).digest() for stem in stems(text)])


def pack(text: str, model: str = "", vector: bytes = b"") -> bytes:
    return head_of(model, vector) + vector + hashed_stems(text)


def split(features: bytes) -> tuple[bytes, bytes]:
    """The embedding, and the hashes of the stems."""
    stop = HEAD.size + HEAD.unpack_from(features)[1]
    return features[HEAD.size : stop], features[stop:]


def of(version: Opened[Observation]) -> bytes:
    sealed = Piece.objects.values_list("features", flat=True).get(pk=version.key.id)
    return version.key.open(bytes(sealed or b""), RECORD)


def vectors_of(pieces: Collection[Opened[Body]]) -> dict[UUID, bytes]:
    """By key, the embedding of each that has one."""
    keys = {
        one.key.id: one.key
        for one in pieces
        if isinstance(one.body, Observation) and one.body.embedding_model
    }
    rows = Piece.objects.filter(key_id__among=keys).values_list("key_id", "features")
    return {one: split(keys[one].open(bytes(sealed or b""), RECORD))[0] for one, sealed in rows}
