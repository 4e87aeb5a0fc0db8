import json

import openai
import pytest
from openai.types.conversations import ConversationItem
from pydantic import TypeAdapter

from lifecycle.ids import parse_id
from tests.support.company import said
from tests.support.factories import MessageFactory
from tests.support.servers import serving


def texts(items):
    return [item.content[0].text for item in items]


def test_a_conversation_from_start_to_trash(client):
    made = client.conversations.create(items=[said("one")], metadata={"topic": "billing"})
    assert made.id.startswith("conv_")
    assert client.conversations.retrieve(made.id) == made
    assert client.conversations.update(made.id, metadata={"a": "b"}).metadata == {"a": "b"}

    added = client.conversations.items.create(made.id, items=[said("two", "assistant")])
    assert (
        client.conversations.items.retrieve(added.last_id, conversation_id=made.id) == added.data[0]
    )
    assert texts(client.conversations.items.list(made.id)) == ["two", "one"]
    assert texts(client.conversations.items.list(made.id, order="asc")) == ["one", "two"]

    assert client.conversations.items.delete(added.last_id, conversation_id=made.id).id == made.id
    assert texts(client.conversations.items.list(made.id)) == ["one"]

    assert client.conversations.delete(made.id).deleted
    for again in (client.conversations.retrieve, client.conversations.delete):
        with pytest.raises(openai.NotFoundError):
            again(made.id)


@pytest.mark.parametrize("order", ["asc", "desc"])
@pytest.mark.parametrize("sealed", [False, True])
def test_paging_gives_every_item_once(acme, client, wait, order, sealed):
    messages = MessageFactory.build_batch(700)
    made = client.conversations.create()
    for start in range(0, 700, 70):
        client.conversations.items.create(made.id, items=messages[start : start + 70])
    if sealed:
        wait(minutes=6)
        assert acme.settle().done["seal"] == 1
    expected = [one["content"] for one in messages][:: 1 if order == "asc" else -1]
    assert texts(client.conversations.items.list(made.id, limit=97, order=order)) == expected


@pytest.mark.parametrize("order", ["asc", "desc"])
def test_repeated_ids_are_kept_and_paging_still_ends(client, order):
    made = client.conversations.create(items=[said(str(n)) | {"id": "same"} for n in range(7)])
    items = list(client.conversations.items.list(made.id, limit=2, order=order))
    assert sorted(texts(items)) == list("0123456")
    assert {item.id for item in items} == {"same"}
    client.conversations.items.delete("same", conversation_id=made.id)
    assert texts(client.conversations.items.list(made.id, order="asc")) == list("012345")


def test_chat_messages_come_back_as_valid_output_items(acme):
    call = {"id": "c1", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    picture = {"type": "image_url", "image_url": {"url": "https://shop.example/a.png"}}
    written = [
        said("Be brief.", "system"),
        said([{"type": "text", "text": "What is this?"}, picture]),
        {"role": "assistant", "content": "Looking.", "tool_calls": [call, call | {"id": "c2"}]},
        {"role": "tool", "tool_call_id": "c1", "content": "a bell"},
        {"role": "assistant", "content": None, "function_call": call["function"]},
        {"role": "function", "name": "look", "content": "a bell"},
    ]
    made = acme.api().post("/v1/conversations", {"items": written}).json()["id"]
    items = acme.api().get(f"/v1/conversations/{made}/items?order=asc").json()["data"]
    for item in items:
        TypeAdapter(ConversationItem).validate_python(item)
    prefixes = [item["id"].split("_")[0] for item in items]
    assert prefixes == ["msg", "msg", "msg", "fc", "fc", "fco", "fc", "fco"]
    assert [item.get("call_id") for item in items[3:]] == ["c1", "c2", "c1", "look", "look"]
    stored = acme.items(parse_id(made))
    assert [{k: v for k, v in one.items() if k != "id"} for one in stored] == written


def test_the_calls_of_one_message_page_and_retract_singly(acme, client):
    calls = [{"id": f"c{n}", "function": {"name": f"tool{n}", "arguments": ""}} for n in range(5)]
    made = client.conversations.create(items=[{"role": "assistant", "tool_calls": calls}])
    items = list(client.conversations.items.list(made.id, limit=2, order="asc"))
    assert [item.call_id for item in items] == ["c0", "c1", "c2", "c3", "c4"]
    client.conversations.items.delete(items[1].id, conversation_id=made.id)
    rest = client.conversations.items.list(made.id, after=items[1].id, order="asc")
    assert [item.call_id for item in rest] == ["c2", "c3", "c4"]
    assert "tool1" not in json.dumps(acme.items(parse_id(made.id)))
    assert (acme.find("tool1"), len(acme.find("tool2"))) == ([], 1)


def test_a_retry_after_a_lost_answer_is_stored_once(acme):
    from vak_project.wsgi import application

    lost = []

    def loses_the_first_append(environ, start_response):
        if environ["PATH_INFO"].endswith("/items") and not lost:
            lost.extend(application(environ, lambda *_: None))
            start_response("502 Bad Gateway", [("retry-after-ms", "1")])
            return [b""]
        return application(environ, start_response)

    with (
        serving(loses_the_first_append) as url,
        openai.OpenAI(base_url=f"{url}/v1", api_key=acme.api().token) as client,
    ):
        made = client.conversations.create()
        added = client.conversations.items.create(made.id, items=[said("once")])
        assert added.last_id == json.loads(lost[0])["last_id"]
        client.conversations.items.create(made.id, items=[said("once")])
    assert acme.texts(parse_id(made.id)) == ["once", "once"]


def test_an_erased_conversation_says_why(acme, client):
    made = client.conversations.create(items=[said("private")])
    request = acme.erase(parse_id(made.id))
    with pytest.raises(openai.APIStatusError) as caught:
        client.conversations.items.list(made.id)
    assert (caught.value.status_code, caught.value.code) == (410, "erased")
    assert caught.value.body["erasure"] == str(request.id)
    assert acme.api("agent2").get(f"/v1/conversations/{made.id}").status_code == 404
