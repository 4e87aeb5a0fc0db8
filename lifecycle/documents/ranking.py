"""Scoring versions against a query: BM25 over stems, cosine over embeddings, or their mean."""

from collections.abc import Mapping
from uuid import UUID

import numpy as np
from numpy.typing import NDArray

from lifecycle.documents import features
from lifecycle.documents.embeddings import Embedding
from lifecycle.documents.sheets import Sheet

Scores = NDArray[np.float64]
_K1, _B = 1.2, 0.75
# Feedback moves a score by at most this share.
_SWAY = 0.2


class Ranking:
    """Takes the versions a sheet at a time, and keeps only a few numbers for each."""

    def __init__(self, words: str | None, embedding: Embedding | None) -> None:
        self._terms = np.unique(np.frombuffer(features.hashed_stems(words or ""), "<u8"))
        self._query = np.frombuffer(embedding.vector if embedding else b"", "<f4")
        # What the features of a version start with, if its embedding is comparable.
        self.head = features.head_of(*(embedding or ("", b"")))
        self._key_ids: list[str] = []
        self._lengths: list[NDArray[np.int64]] = []
        # For each match of a term: its row times the number of terms, plus which term it is.
        self._matches: list[NDArray[np.intp]] = []
        self._cosines: list[NDArray[np.float32]] = []

    def add(self, sheet: Sheet) -> None:
        if terms := len(self._terms):
            nearest = np.searchsorted(self._terms, sheet.stems).clip(max=terms - 1)
            at = np.flatnonzero(self._terms[nearest] == sheet.stems)
            rows = np.searchsorted(sheet.lengths.cumsum(), at, side="right") + len(self._key_ids)
            self._matches.append(rows * terms + nearest[at])
            self._lengths.append(sheet.lengths.copy())
        if len(self._query):
            # Unlike a matrix product, this starts no threads to compete with other requests.
            self._cosines.append(np.einsum("ij,j->i", sheet.vectors, self._query))
        self._key_ids += sheet.key_ids

    def best(self, votes: Mapping[str, int], limit: int) -> dict[UUID, float]:
        """Keys and scores, the newer first if equal. One that shares nothing is left out."""
        parts = [self._bm25()] if self._matches else []
        if self._cosines:
            parts.append(np.concatenate(self._cosines).clip(0).astype(np.float64))
        if not parts:
            return {}
        scores = sum(parts[1:], parts[0]) / len(parts)
        if votes:
            scores *= 1 + _SWAY * np.tanh(
                np.array([votes.get(one, 0) for one in self._key_ids]) / 3
            )
        order = np.argsort(scores, kind="stable")[: -limit - 1 : -1]
        return {UUID(self._key_ids[at]): float(scores[at]) for at in order if scores[at] > 0}

    def _bm25(self) -> Scores:
        """As a share of what a text of average length with every known term once would score."""
        lengths, terms = np.concatenate(self._lengths), len(self._terms)
        pairs, counts = np.unique(np.concatenate(self._matches), return_counts=True)
        rows, which = np.divmod(pairs, terms)
        having = np.bincount(which, minlength=terms)
        rarity = np.log(1 + (len(lengths) - having + 0.5) / (having + 0.5)) * (having > 0)
        damping = _K1 * (1 - _B + _B * lengths[rows] / (lengths.mean() or 1))
        each = rarity[which] * counts * (_K1 + 1) / (counts + damping)
        scores: Scores = np.bincount(rows, each, len(lengths)) / (rarity.sum() or 1)
        return scores
