"""Embeddings: those that callers bring, and those that the optional local model computes."""

import base64
import os
from contextlib import suppress
from functools import cache
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings

from lifecycle.errors import InvalidInput, NoEmbedder
from lifecycle.jsontext import check_text

MAX_DIMENSIONS = 8192
# fastembed lists other exports of these, so it is told how to run them.
_UNLISTED = {"Xenova/all-MiniLM-L6-v2": 384}


class Embedding(NamedTuple):
    model: str
    # Little-endian 32-bit floats, of length one.
    vector: bytes


def parse_embedding(values: Any, model: str | None) -> Embedding | None:
    """A list of numbers, or 32-bit floats in base64, as OpenAI's API gives them."""
    if values is None:
        return None
    if model is None:
        raise InvalidInput(
            "Say which model made the embedding, so that it is compared only with its like.",
            param="embedding_model",
        )
    vector = np.empty(0)
    with suppress(ValueError, OverflowError):
        if isinstance(values, str):
            vector = np.frombuffer(base64.b64decode(values, validate=True), "<f4")
        elif isinstance(values, list) and {*map(type, values)} <= {float, int}:
            vector = np.array(values, np.float64)
    with np.errstate(all="ignore"):
        length = np.linalg.norm(vector.astype(np.float64))
    if not (len(vector) <= MAX_DIMENSIONS and 0 < length < np.inf):
        raise InvalidInput(
            f"`embedding` must be 1 to {MAX_DIMENSIONS} finite numbers, not all zero, as a list "
            "or as 32-bit floats in base64.",
            param="embedding",
        )
    unit = (vector / length).astype("<f4")
    return Embedding(check_text(model, "embedding_model", 200), unit.tobytes())


def embed(text: str) -> Embedding | None:
    """None unless the install has a local model."""
    if not (name := settings.EMBEDDING_MODEL):
        return None
    (vector,) = _model(name, settings.EMBEDDING_FOLDER).embed([text])
    return parse_embedding(vector.tolist(), name)


@cache
def _model(name: str, folder: str) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        fastembed = import_module("fastembed")
    except ImportError:
        raise NoEmbedder(
            "VAK_EMBEDDING_MODEL is set, but Vak was installed without its `embeddings` extra."
        ) from None
    models = fastembed.TextEmbedding
    if name in _UNLISTED and all(m["model"] != name for m in models.list_supported_models()):
        described = import_module("fastembed.common.model_description")
        source = described.ModelSource(hf=name)
        models.add_custom_model(name, described.PoolingType.MEAN, True, source, _UNLISTED[name])
    try:
        cache_dir = str(settings.VAK_HOME.path / "models")
        return models(name, cache_dir=cache_dir, specific_model_path=folder or None)
    except Exception as error:
        raise NoEmbedder(f"The embedding model {name} can't be loaded: {error}") from None
