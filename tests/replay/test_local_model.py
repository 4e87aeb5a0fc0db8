"""The optional local model, really run."""

import shutil
import sys
import time

import pytest

from benchmarks.vectors import CACHE, MODEL, as_fields
from lifecycle.documents import embeddings
from tests.support.servers import Background

FACTS = {
    "Which pet lives here?": "Owns a golden retriever puppy called Biscuit",
    "dietary restrictions": "Cannot eat peanuts or shellfish",
    "What job does she do?": "Works as a nurse at the city hospital",
}


@pytest.fixture(autouse=True)
def downloads(stores, settings, monkeypatch):
    """Where the install keeps models. Each test starts with none there, and none loaded."""
    monkeypatch.setattr(embeddings, "_loaded", {})
    monkeypatch.setattr(embeddings, "_failed", {})
    folder = settings.VAK_HOME.path / "models"
    yield folder
    if folder.is_symlink():
        folder.unlink()
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def model(settings, downloads, embed):
    """Set by name, and found where an earlier download would have left it."""
    settings.EMBEDDING_MODEL = MODEL
    downloads.symlink_to(CACHE)


@pytest.fixture
def loads(monkeypatch):
    """The names of the models that were loaded, or tried."""
    names, load = [], embeddings.load_model
    monkeypatch.setattr(
        embeddings, "load_model", lambda *args: names.append(args[0]) or load(*args)
    )
    return names


def add(acme, content, **more):
    return acme.api().post("/v1/memories", {"content": content, "person": "ada", **more})


def recalled(acme, query, **more):
    response = acme.api().post("/v1/memories/search", {"query": query, "person": "ada", **more})
    assert response.status_code == 200, response.content
    return [hit["content"] for hit in response.json()["data"]]


def refusal(response):
    error = response.json()["error"]
    assert (response.status_code, error["code"]) == (503, "embedder_unavailable")
    return error["message"]


def test_it_recalls_by_meaning_with_no_word_in_common(acme, model):
    for fact in FACTS.values():
        assert add(acme, fact).json()["embedding_model"] == MODEL
    for query, fact in FACTS.items():
        assert recalled(acme, query, mode="words") == []
        for mode in ("vector", "both", None):
            assert recalled(acme, query, mode=mode)[0] == fact


def test_its_vectors_are_compared_only_with_the_same_models(acme, model, embed):
    (query, computed), (_, brought), _ = FACTS.items()
    add(acme, computed)
    other = as_fields(embed(query), "another-model")
    assert add(acme, brought, **other).json()["embedding_model"] == "another-model"
    assert recalled(acme, query, mode="vector") == [computed]
    assert recalled(acme, None, **as_fields(embed(query), MODEL)) == [computed]
    assert recalled(acme, None, **other) == [brought]


@pytest.mark.parametrize(
    "text", ["A long walk by the sea. " * 600, "犬を飼っています 🐕", "?!"], ids=len
)
def test_it_takes_any_text(acme, model, text):
    assert add(acme, text).json()["embedding_model"] == MODEL
    assert recalled(acme, text[:4000], mode="vector") == [text]


def test_it_runs_from_a_folder_without_downloading(acme, settings, downloads, embed):
    settings.EMBEDDING_MODEL = MODEL
    settings.EMBEDDING_FOLDER = str(next(CACHE.glob("*MiniLM-L6-v2/snapshots/*")))
    for fact in FACTS.values():
        add(acme, fact)
    assert [recalled(acme, query)[0] for query in FACTS] == [*FACTS.values()]
    assert not [*downloads.rglob("*.onnx")]


def test_requests_that_come_together_load_it_once(model, loads):
    threads = [Background(lambda: embeddings.embed("Likes tea")) for _ in range(4)]
    assert {thread.outcome().model for thread in threads} == {MODEL}
    assert loads == [MODEL]


def test_an_unknown_model_is_refused_by_name_and_nothing_is_stored(acme, settings):
    settings.EMBEDDING_MODEL = "acme/no-such-model"
    search = acme.api().post("/v1/memories/search", {"query": "tea"})
    for response in (search, add(acme, "Likes tea")):
        assert "VAK_EMBEDDING_MODEL names an unknown model, acme/no-such-model" in refusal(response)
    assert acme.api().get("/v1/memories").json()["data"] == []
    assert add(acme, "Likes tea", embedding=[1, 0], embedding_model="own").status_code == 201
    assert recalled(acme, "tea", mode="words") == ["Likes tea"]


def test_a_failed_load_is_tried_again_only_later(acme, settings, tmp_path, loads, monkeypatch):
    settings.EMBEDDING_MODEL, settings.EMBEDDING_FOLDER = MODEL, str(tmp_path)
    for _ in range(2):
        assert "can't be loaded from VAK_EMBEDDING_FOLDER" in refusal(add(acme, "Likes tea"))
    assert len(loads) == 1
    now = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: now() + 61)
    refusal(add(acme, "Likes tea"))
    assert len(loads) == 2


def test_without_the_extra_it_says_what_to_install(acme, settings, monkeypatch):
    settings.EMBEDDING_MODEL = MODEL
    monkeypatch.setitem(sys.modules, "fastembed", None)
    assert "`embeddings` extra" in refusal(add(acme, "Likes tea"))
