"""The keys of a thread's checkpoints.

A checkpoint embeds everyone's messages, so its secret is sealed under every participant's key in
turn: destroying any one of them ends it. Whoever joins brings a new secret, which no earlier
backup has.
"""

from collections.abc import Mapping

import msgspec

from lifecycle.errors import Damaged
from lifecycle.keystore.keys import Key, new_secret

_RECORD = b"thread"


class Secrets(msgspec.Struct):
    # The graph's `thread_id`.
    name: str
    epochs: list[bytes] = []

    def renew(self) -> None:
        self.epochs.append(new_secret())


def wrap(secrets: Secrets, keys: Mapping[bytes, Key]) -> tuple[bytes, bytes]:
    """The ids of the keys, end to end, and the ciphertext."""
    sealed = msgspec.msgpack.encode(secrets)
    for key in map(keys.__getitem__, sorted(keys)):
        sealed = key.seal(sealed, _RECORD)
    return b"".join(sorted(keys)), sealed


def unwrap(key_ids: bytes, sealed: bytes, keys: Mapping[bytes, Key]) -> Secrets | None:
    """None unless every one of its keys is among these."""
    for at in reversed(range(0, len(key_ids), 16)):
        if (key := keys.get(key_ids[at : at + 16])) is None:
            return None
        sealed = key.open(sealed, _RECORD)
    try:
        return msgspec.msgpack.decode(sealed, type=Secrets)
    except msgspec.DecodeError:
        raise Damaged("A thread's list of keys was changed.") from None
