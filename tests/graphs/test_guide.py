from tests.api.test_guides import example
from tests.graphs.conftest import node_of


def test_the_example_names_the_person_and_starts_afresh(acme, base_url, monkeypatch):
    monkeypatch.setenv("VAK_URL", base_url.removesuffix("/v1"))
    monkeypatch.setenv("VAK_TOKEN", acme.api().token)
    answer = example("langgraph_chat")["answer"]
    assert answer("José", "t", "apple") == "Message 1. You first said: apple"
    assert answer("José", "t", "banana") == "Message 3. You first said: apple"

    acme.api().delete(f"/v1/conversations/{node_of(acme, 't')}")
    assert answer("José", "t", "cherry") == "Message 1. You first said: apple"
    acme.erase("person:José")
    assert answer("José", "t", "damson") == "Message 1. You first said: damson"

    def get_store(real=answer.__globals__["get_store"]):
        acme.api().post("/v1/threads/delete", {"thread_id": "t"})
        return real()

    monkeypatch.setitem(answer.__globals__, "get_store", get_store)
    assert answer("José", "t", "elder").startswith("This conversation was deleted.")
