"""Embeddings for the benchmarks to bring: a real model's, and quick ones for timing."""

import base64
import re
from collections.abc import Callable
from functools import cache
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from platformdirs import user_cache_path

from lifecycle.documents.embeddings import load_model

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
# Shared with the tests, so that a machine downloads the model once.
CACHE = user_cache_path("vak") / "models"

Vector = NDArray[np.float32]


@cache
def local_model() -> Callable[[str], Vector]:
    model = load_model(MODEL, CACHE)
    return cache(lambda text: next(iter(model.embed([text]))).astype(np.float32))


@cache
def hashed(text: str) -> Vector:
    """A random direction for each word, summed. It needs no model, and like texts are near."""
    total: Vector = np.sum([_direction(word) for word in re.findall(r"\w+", text.lower())], axis=0)
    return total / np.linalg.norm(total)


def as_fields(vector: Vector, model: str) -> dict[str, str]:
    encoded = base64.b64encode(vector.astype("<f4").tobytes()).decode()
    return {"embedding": encoded, "embedding_model": model}


@cache
def _direction(word: str) -> Vector:
    return np.random.default_rng(crc32(word.encode())).standard_normal(DIMENSIONS, np.float32)
