import pytest

from lifecycle.checkpoints.captures import capture, get_checkpoint, list_checkpoints
from lifecycle.errors import NotFound
from tests.library.test_files import stored


def series(acme, chat, count):
    ids = []
    for number in range(count):
        file = acme.attach(f"state {number}".encode(), temporary=True)
        ids.append(capture(chat, {"a.txt": file}, label=f"step{number}", actor=acme.agent))
    return ids


def test_checkpoints_are_pruned_to_twenty_then_to_two_and_then_expire(acme, later):
    chat = acme.talk("a")
    ids = series(acme, chat, 24)

    def listed():
        return sorted(node.id for node in list_checkpoints(chat, actor=acme.agent))

    acme.settle()
    assert listed() == [ids[0], *ids[4:]]
    with pytest.raises(NotFound):
        get_checkpoint(ids[1], actor=acme.agent)
    acme.hold(ids[5])
    later(days=2)
    assert (listed(), len(stored(acme))) == ([ids[0], ids[-1]], 3)
    assert acme.api().get(f"/v1/checkpoints/{ids[-1]}/files/a.txt").getvalue() == b"state 23"
    later(days=29)
    assert (listed(), len(stored(acme))) == ([], 1)


def test_erasing_a_conversation_takes_a_checkpoints_link_and_leaves_its_files(acme):
    chat, api = acme.talk("a", person="ana"), acme.api()
    one, two = (str(acme.attach(data)) for data in (b"one", b"two"))
    body = {"conversation": str(chat), "label": "falcon", "turn": "msg_1"}
    base = api.post("/v1/checkpoints", body | {"files": {"a": one, "b": one}}).json()
    made = api.post(
        "/v1/checkpoints", body | {"base": base["id"], "files": {"a": None, "c/d": two}}
    ).json()
    assert (list(made["files"]), made["number"], len(acme.find("falcon"))) == (["b", "c/d"], 2, 2)
    assert api.post("/v1/checkpoints", body | {"files": {"../a": one}}).status_code == 400
    acme.erase("person:ana")
    left = api.get(f"/v1/checkpoints/{made['id']}").json()
    assert [left[name] for name in ("conversation", "number", "label", "turn")] == [None] * 4
    assert api.get(f"/v1/checkpoints/{made['id']}/files/c/d").getvalue() == b"two"
    assert acme.find("falcon") == []
