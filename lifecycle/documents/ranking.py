"""Scoring versions against a query: BM25 over stems, cosine over embeddings, or their mean."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from lifecycle.documents import features
from lifecycle.documents.embeddings import Embedding
from lifecycle.search.likeness import stems

Scores = NDArray[np.float64]
_K1, _B = 1.2, 0.75
# Feedback moves a score by at most this share.
_SWAY = 0.2


class Ranking:
    """Takes the versions a batch at a time, and keeps only a few numbers for each."""

    def __init__(self, words: str | None, embedding: Embedding | None) -> None:
        self._terms = [f" {stem} ".encode() for stem in dict.fromkeys(stems(words or ""))]
        self._embedding = embedding
        self._counts: list[Scores] = []
        self._cosines: list[Scores] = []

    def add(self, batch: Sequence[bytes]) -> None:
        if self._terms:
            texts = features.stems_in(batch)
            rows = [[text.count(term) for text in texts] for term in (b"  ", *self._terms)]
            self._counts.append(np.array(rows, np.float64))
        if self._embedding:
            head, query = features.head_of(*self._embedding), self._embedding.vector
            like = [at for at, one in enumerate(batch) if one.startswith(head)]
            span = slice(len(head), len(head) + len(query))
            vectors = b"".join([batch[at][span] for at in like])
            matrix = np.frombuffer(vectors, "<f4").reshape(-1, len(query) // 4)
            cosines = np.zeros(len(batch))
            # Unlike a matrix product, this starts no threads to compete with other requests.
            cosines[like] = np.einsum("ij,j->i", matrix, np.frombuffer(query, "<f4"))
            self._cosines.append(cosines)

    def best(self, votes: Sequence[int], limit: int) -> list[tuple[int, float]]:
        """Positions and scores. One that shares nothing with the query is left out."""
        parts = [self._bm25()] if self._counts else []
        if self._cosines:
            parts.append(np.concatenate(self._cosines).clip(0))
        if not parts:
            return []
        scores = np.mean(parts, axis=0) * (1 + _SWAY * np.tanh(np.array(votes) / 3))
        order = np.argsort(-scores, kind="stable")[:limit]
        return [(int(at), float(scores[at])) for at in order if scores[at] > 0]

    def _bm25(self) -> Scores:
        """As a share of what a text of average length with every term once would score."""
        gaps, counts = np.split(np.concatenate(self._counts, axis=1), [1])
        lengths, having = gaps + 1, np.count_nonzero(counts, axis=1)
        rarity = np.log(1 + (counts.shape[1] - having + 0.5) / (having + 0.5)) * (having > 0)
        damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
        scores: Scores = (rarity[:, None] * counts * (_K1 + 1) / (counts + damping)).sum(axis=0)
        return scores / (rarity.sum() or 1)
