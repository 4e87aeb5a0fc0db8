"""The peer for memories: open-source Mem0 on its default local stores, in this process."""

import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch
from urllib.parse import urlsplit

from benchmarks.vak import Vak
from benchmarks.vectors import DIMENSIONS, hashed


class Mem0:
    def __init__(self, folder: Path) -> None:
        os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(folder))  # It reads them on import.
        unused = {"provider": "openai", "config": {"api_key": "never-used"}}
        store = {
            "path": str(folder / "qdrant"),
            "on_disk": True,
            "embedding_model_dims": DIMENSIONS,
        }
        self._memory = import_module("mem0").Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = SimpleNamespace(embed=lambda text, _: hashed(text).tolist())
        # As on a plain install. With fastembed there for Vak, it would download a BM25 model.
        self._memory.vector_store._bm25_encoder = False

    def add(self, person: str, text: str) -> None:
        (added,) = self._memory.add(text, user_id=person, infer=False)["results"]
        assert added["event"] == "ADD"

    def add_many(self, person: str, texts: list[str]) -> None:
        messages = [{"role": "user", "content": text} for text in texts]
        assert len(self._memory.add(messages, user_id=person, infer=False)["results"]) == len(texts)

    def search(self, person: str, query: str, limit: int) -> list[str]:
        found = self._memory.search(query, filters={"user_id": person}, top_k=limit)
        return [one["memory"] for one in found["results"]]

    def delete_all(self, person: str) -> None:
        self._memory.delete_all(user_id=person)

    def count(self, person: str) -> int:
        return len(self._memory.get_all(filters={"user_id": person}, top_k=10**6)["results"])

    def describe(self) -> str:
        features = {
            "BM25": self._memory.vector_store._get_bm25_encoder(),
            "spaCy lemmas and entities": import_module("mem0.utils.spacy_models").get_nlp_full(),
            "reranker": self._memory.reranker,
            "telemetry": import_module("mem0.memory.telemetry").MEM0_TELEMETRY,
        }
        states = ", ".join(f"{name} {'on' if on else 'off'}" for name, on in features.items())
        return f"Mem0 {version('mem0ai')} on local Qdrant {version('qdrant-client')}: {states}"

    def close(self) -> None:
        self._memory.vector_store.client.close()
        self._memory.db.close()


@contextmanager
def offline_mem0(folder: Path, vak: Vak) -> Iterator[Mem0]:
    """Meanwhile this process may reach only Vak. Mem0 swallows errors, so attempts are kept."""
    server, attempts = urlsplit(vak.url), []
    connect, resolve = socket.socket.connect, socket.getaddrinfo

    def admit(address: Any) -> None:
        if address[:2] != (server.hostname, server.port):
            attempts.append(address)
            raise OSError("The benchmark allows no network call.")

    def guarded_connect(self: socket.socket, address: Any) -> None:
        admit(address)
        connect(self, address)

    def guarded_resolve(host: Any, port: Any, *args: Any, **kwargs: Any) -> Any:
        admit((host, port))
        return resolve(host, port, *args, **kwargs)

    with (
        patch.object(socket.socket, "connect", guarded_connect),
        patch.object(socket, "getaddrinfo", guarded_resolve),
        closing(Mem0(folder)) as mem0,
    ):
        yield mem0
    assert not attempts, f"Mem0 tried to reach {attempts}"
