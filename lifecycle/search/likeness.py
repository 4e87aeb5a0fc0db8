"""How alike two texts are, by the stems of their words."""

import struct
import threading

import Stemmer
from rensa import RMinHash

from lifecycle.search.words import word_stream

# Texts that share half of their words share a band three times in four, and closer ones nearly
# always do.
_BANDS, _ROWS = 10, 3


class _Stemmers(threading.local):
    """A stemmer is not safe to share between threads. Its cache would keep users' words."""

    def __init__(self) -> None:
        self.english = Stemmer.Stemmer("english", 0)


_stemmers = _Stemmers()


def stems(text: str) -> list[str]:
    words = word_stream(text).replace(b" |", b"").decode().split()
    found: list[str] = _stemmers.english.stemWords(words)
    return found


def likeness(ours: set[str], theirs: set[str]) -> float:
    """The share of their stems that both have."""
    return len(ours & theirs) / (len(ours | theirs) or 1)


def bands(text: str) -> list[bytes]:
    """MinHash bands, of which like texts probably share one."""
    minhash = RMinHash(num_perm=_BANDS * _ROWS, seed=1)
    minhash.update(stems(text))
    digest = minhash.digest()
    return [
        struct.pack(f">B{_ROWS}I", band, *digest[band * _ROWS : (band + 1) * _ROWS])
        for band in range(_BANDS)
    ]
