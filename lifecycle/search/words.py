"""Splitting text of any script into words.

Case, width and Latin accents are ignored. Scripts that are written without spaces are split into
characters, which the index also keeps in pairs, so that any run of them can be found.
"""

import string
import unicodedata
from itertools import filterfalse, pairwise

import regex

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー\p{So}"
_RUNS = regex.compile(rf"([{_UNSPACED}]+)|([[\p{{L}}\p{{N}}\p{{M}}]--[{_UNSPACED}]]+)", regex.V1)
# Combining accents, soft hyphens, joiners and variation selectors.
_IGNORED = regex.compile("[\u0300-\u036f\u00ad\u200c\u200d\ufe00-\ufe0f]")
# Ends a run of unspaced characters, so that a phrase doesn't match across punctuation.
_END_OF_RUN = b"|"
_KEPT = (string.ascii_letters + string.digits).encode()
_FOLD_ASCII = bytes(b if b in _KEPT or b > 127 else 32 for b in range(256)).lower()


def distinct_words(text: str) -> set[bytes]:
    """What the index keeps of a text."""
    words = set(_chunks(text))
    if not text.isascii():
        others = set(filterfalse(bytes.isascii, words))
        words -= others
        for chunk in others:
            for unspaced, spaced in _runs(chunk):
                pieces = [spaced] if spaced else [*unspaced, *map("".join, pairwise(unspaced))]
                words.update(map(str.encode, pieces))
    return words


def word_stream(text: str) -> bytes:
    """The words in order, each between spaces, so that a phrase is a substring of it."""
    words = _chunks(text)
    if not text.isascii():
        words = [chunk if chunk.isascii() else _spell_out(chunk) for chunk in words]
    return b" " + b" ".join(filter(None, words)) + b" "


def phrase(text: str) -> bytes:
    """Text to look for in a word stream, or nothing if it has no words."""
    words = word_stream(text).rstrip(b" " + _END_OF_RUN)
    return words and words + b" "


def _chunks(text: str) -> list[bytes]:
    """Split at ASCII's spaces and punctuation. Most text needs nothing slower than this."""
    return text.encode().translate(_FOLD_ASCII).split()


def _runs(chunk: bytes) -> list[tuple[str, str]]:
    folded = _IGNORED.sub("", unicodedata.normalize("NFKD", chunk.decode()).casefold())
    return _RUNS.findall(unicodedata.normalize("NFC", folded))


def _spell_out(chunk: bytes) -> bytes:
    return b" ".join(
        spaced.encode() or " ".join(unspaced).encode() + b" " + _END_OF_RUN
        for unspaced, spaced in _runs(chunk)
    )
