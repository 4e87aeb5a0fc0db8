"""Public memory benchmarks, replayed through the API."""

import pytest

from benchmarks import vectors
from benchmarks.histories import read_all
from benchmarks.replay import MODES, Replay, WrongRecall, recall_at_ten, replay_all
from tests.support.install import sample

# Conversations, adds, updates and deletes together, and questions, by the samples' own labels.
SIZES = {
    "academic_researcher": (158, 71, 11 + 20, 15),
    "software_engineer": (163, 76, 13 + 21, 15),
    "6a1eabeb": (2, 11, 1, 1),
    "gpt4_70e84552_abs": (2, 12, 0, 1),
}


@pytest.fixture(scope="module")
def histories():
    return read_all(sample("memory-benchmark"))


@pytest.fixture
def post(acme):
    def post(path, body):
        response = acme.api().post(path, body)
        assert response.status_code < 300, response.content
        return response.json()

    return post


def check_replay(histories, post, embed):
    scores, counts = replay_all(histories, post, embed)
    changed = counts["amended"] + counts["replaced"] + counts["forgotten"]
    expected = [sum(one) for one in zip(*(SIZES[one.person] for one in histories), strict=True)]
    assert [counts["conversations"], counts["added"], changed, len(scores)] == expected
    assert counts["listed as forgotten"] > 0
    for mode in MODES:
        assert recall_at_ten(scores, mode) > 2 * recall_at_ten(scores, None)


@pytest.mark.parametrize(
    "left_out", ["software_engineer", pytest.param("nobody", marks=pytest.mark.soak)]
)
def test_nothing_forgotten_or_replaced_is_ever_recalled(histories, post, embed, left_out):
    check_replay([one for one in histories if one.person != left_out], post, embed)


@pytest.mark.soak
def test_nor_by_a_real_server_that_computes_the_embeddings(histories, install, embed):
    install.init()
    token = install.token()
    (install.home / "models").symlink_to(vectors.CACHE)
    install.environment["VAK_EMBEDDING_MODEL"] = vectors.MODEL
    install.serve()

    def post(path, body):
        status, answer = install.http("POST", path, token, body)
        assert status < 300, answer
        return answer

    check_replay(histories, post, None)


def skipping_forgets(post, path, body):
    return {} if path.endswith("/forget") else post(path, body)


def skipping_amendments(post, path, body):
    if "content" in body and "expected_revision" in body:
        return {"id": path.rpartition("/")[2], "version": 2}
    return post(path, body)


def replacing_nothing(post, path, body):
    return post(path, {k: v for k, v in body.items() if k not in ("subject", "supersedes")})


def recalling_nothing(post, path, body):
    return {"data": []} if path.endswith("/search") else post(path, body)


@pytest.mark.parametrize(
    ("fault", "complaint"),
    [
        (skipping_forgets, "recalled what is gone"),
        (skipping_amendments, "recalled what is gone"),
        (replacing_nothing, "recalled what is gone"),
        (recalling_nothing, "missed"),
    ],
)
def test_the_replay_notices_a_faulty_store(histories, post, fault, complaint):
    replay = Replay(histories[0], lambda path, body: fault(post, path, body), vectors.hashed)
    with pytest.raises(WrongRecall, match=complaint):
        replay.write()
