"""The examples of the guides, against a real server."""

import asyncio
import json
import runpy
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import urlopen

import agents
import pytest
from openai import AsyncOpenAI

from governance.webhooks.endpoints import add_webhook
from lifecycle.ids import conversation_ref, parse_id
from tests.api.test_agents_sdk import responses_answer
from tests.support.company import receipt_of
from tests.support.servers import serving

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.fixture
def plain_http():
    return example("plain_http")["keep"]


@pytest.fixture
def agents_sdk():
    def model(environ, start_response):
        environ["wsgi.input"].read(int(environ["CONTENT_LENGTH"]))
        start_response("200 OK", [("Content-Type", "application/json")])
        return [json.dumps(responses_answer(1, "Oslo")).encode()]

    async def turn(*words):
        async with AsyncOpenAI(base_url=url, api_key="-") as models:
            loaded["agent"].model = agents.OpenAIResponsesModel("m", models)
            conversation, answer = await loaded["answer"](*words)
        assert answer == "No rain in Oslo."
        return conversation

    loaded = example("agents_sdk")
    with serving(model) as url:
        yield lambda *words: asyncio.run(turn(*words))


@pytest.mark.parametrize("name", ["plain_http", "agents_sdk"])
def test_an_agent_names_the_person_and_starts_afresh(acme, base_url, monkeypatch, request, name):
    monkeypatch.setenv("VAK_URL", base_url.removesuffix("/v1"))
    monkeypatch.setenv("VAK_TOKEN", acme.api().token)
    turn = request.getfixturevalue(name)
    first = turn("José", "apple")
    assert turn("José", "banana", first) == first
    assert acme.find("apple banana") == [parse_id(first)]

    acme.api().delete(f"/v1/conversations/{first}")
    second = turn("José", "cherry", first)
    assert acme.find("cherry") == [parse_id(second)] != [parse_id(first)]

    acme.erase("person:José")
    assert acme.api().get(f"/v1/conversations/{second}").status_code == 410
    third = turn("José", "damson", second)
    assert (acme.find("cherry"), acme.find("damson")) == ([], [parse_id(third)])


@pytest.mark.usefixtures("receiver")
def test_a_receiver_deletes_its_copies_before_the_receipt(acme, later, tmp_path, monkeypatch):
    alone, group, other = (acme.talk("hi", person=one) for one in ("ana", "ana", "bo"))
    acme.say(group, "hello", "bo")
    for node_id in (alone, group, other):
        (tmp_path / conversation_ref(node_id)).touch()
    with serving(example("erasure_webhook")["receiver"](tmp_path)) as url:
        _, secret = add_webhook(url, (), required=True, actor=acme.owner)
        monkeypatch.setenv("VAK_WEBHOOK_SECRET", secret)
        with pytest.raises(HTTPError, match="401") as unsigned:
            urlopen(url, b"{}")
        unsigned.value.close()

        receipt = receipt_of(acme.erase("person:ana"))
        assert "acknowledged" in json.dumps(receipt["stores"])
        assert [copy.name for copy in tmp_path.iterdir()] == [conversation_ref(other)]

        acme.approved(f"tenant:{acme.id}")
        later(days=31)
        assert not any(tmp_path.iterdir())
