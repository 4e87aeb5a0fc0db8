import pytest


class Memories:
    """The memory routes, as one token uses them."""

    def __init__(self, api):
        self.api = api

    def add(self, content, **fields):
        answer = self.api.post("/v1/memories", {"content": content, "person": "ana", **fields})
        assert answer.status_code < 300, answer.content
        return answer.json()

    def get(self, memory, path=""):
        return self.api.get(f"/v1/memories/{memory['id']}{path}").json()

    def act(self, memory, verb, **fields):
        body = {"expected_revision": self.get(memory)["revision"], **fields}
        return self.api.post(f"/v1/memories/{memory['id']}/{verb}".rstrip("/"), body)

    def hits(self, query=None, **fields):
        answer = self.api.post("/v1/memories/search", {"query": query, **fields})
        assert answer.status_code == 200, answer.content
        return answer.json()["data"]

    def recall(self, query=None, **fields):
        return [hit["content"] for hit in self.hits(query, **fields)]

    def listed(self, status="active"):
        return [one["id"] for one in self.api.get(f"/v1/memories?status={status}").json()["data"]]


@pytest.fixture
def agent(acme):
    return Memories(acme.api())


@pytest.fixture
def steward(acme):
    return Memories(acme.api("steward"))
