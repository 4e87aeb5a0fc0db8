"""Counting how often each of millions of ids has come, in about 12 bytes for each."""

from collections import Counter, defaultdict
from hashlib import blake2b

_REPEATS_IN_BUCKET = 4


class Tally:
    def __init__(self) -> None:
        self._buckets: defaultdict[bytes, bytearray] = defaultdict(bytearray)
        self._frequent: Counter[bytes] = Counter()

    def add(self, key: bytes) -> int:
        """Give how often it has now come."""
        digest = blake2b(key, digest_size=12).digest()
        bucket, rest = self._buckets[digest[:2]], digest[2:]
        earlier = bucket.count(rest)
        if earlier < _REPEATS_IN_BUCKET:
            bucket += rest
            return earlier + 1
        self._frequent[digest] += 1
        return earlier + self._frequent[digest]
