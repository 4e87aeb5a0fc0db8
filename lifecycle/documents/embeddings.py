"""Embeddings: those that callers bring, and those that the optional local model computes."""

import base64
import os
import threading
import time
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from django.conf import settings

from lifecycle.errors import InvalidInput, NoEmbedder
from lifecycle.jsontext import check_text

MAX_DIMENSIONS = 8192
# fastembed lists other exports of these, so it is told how to run them.
_UNLISTED = {"Xenova/all-MiniLM-L6-v2": 384}
# A download that fails takes many seconds to give up, so not every request may try one.
_RETRY_SECONDS = 60

_loading = threading.Lock()
_loaded: dict[tuple[str, str], Any] = {}
_failed: dict[tuple[str, str], tuple[float, str]] = {}


class Embedding(NamedTuple):
    model: str
    # Little-endian 32-bit floats, of length one.
    vector: bytes


def is_unit(vector: bytes) -> bool:
    """Whether these bytes are an embedding as it is stored."""
    if len(vector) % 4 or len(vector) > 4 * MAX_DIMENSIONS:
        return False
    with np.errstate(all="ignore"):
        return bool(np.isclose(np.linalg.norm(np.frombuffer(vector, "<f4")), 1, atol=1e-3))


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


def load_model(name: str, cache: Path, folder: str = "") -> Any:
    """A fastembed model, from the folder if one is given, or else downloaded once to the cache."""
    os.environ["ORT_DISABLE_TELEMETRY"] = os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    try:
        models = import_module("fastembed").TextEmbedding
    except ImportError:
        raise NoEmbedder(
            "VAK_EMBEDDING_MODEL is set, but Vak was installed without its `embeddings` extra."
        ) from None
    if name.lower() not in {one["model"].lower() for one in models.list_supported_models()}:
        if name not in _UNLISTED:
            raise NoEmbedder(
                f"VAK_EMBEDDING_MODEL names an unknown model, {name}. "
                f"Use {', '.join(_UNLISTED)}, or a text model that fastembed lists."
            )
        described = import_module("fastembed.common.model_description")
        source = described.ModelSource(hf=name)
        models.add_custom_model(name, described.PoolingType.MEAN, True, source, _UNLISTED[name])
    try:
        # Requests already run side by side, and more threads would only compete with them.
        return models(name, str(cache), threads=1, specific_model_path=folder or None)
    except Exception as error:
        origin = " from VAK_EMBEDDING_FOLDER" if folder else ""
        raise NoEmbedder(f"The embedding model {name} can't be loaded{origin}: {error}") from None


def _model(name: str, folder: str) -> Any:
    """Requests that come together load it once."""
    key = name, folder
    with _loading:
        if key not in _loaded:
            until, reason = _failed.get(key, (0, ""))
            if time.monotonic() < until:
                raise NoEmbedder(reason)
            try:
                _loaded[key] = load_model(name, settings.VAK_HOME.path / "models", folder)
            except NoEmbedder as error:
                _failed[key] = time.monotonic() + _RETRY_SECONDS, str(error)
                raise
        return _loaded[key]
