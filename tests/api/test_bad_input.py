import json

import pytest

from lifecycle.catalog.models import Node
from lifecycle.conversations import reading
from lifecycle.keystore.models import DataKey
from tests.support.company import said
from vak_project.api.base import MAX_BODY_BYTES

GOOD = said("fine")


def nested(levels):
    return b"[" * levels + b"]" * levels


def items(*values):
    return json.dumps({"items": [GOOD, *values]}).encode()


REFUSED = {
    "cut short": (b'{"items": [', 400),
    "not an object": (b"[]", 400),
    "not UTF-8": (b'{"items": [{"role": "user", "content": "\xff"}]}', 400),
    "lone surrogate": (items(said("\ud800")), 400),
    "lone surrogate in a key": (items(GOOD | {"\udc00": 1}), 400),
    "NaN": (items(GOOD | {"score": float("nan")}), 400),
    "number out of range": (b'{"items": [{"type": "x", "n": 1e999}]}', 400),
    "too deep": (b'{"items": [{"type": "x", "n": %b}]}' % nested(62), 400),
    "far too deep": (nested(200_000), 400),
    "items not an array": (b'{"items": "hi"}', 400),
    "item not an object": (items("hi"), 400),
    "no role or type": (items({"content": "hi"}), 400),
    "role not a string": (items({"role": ["user"]}), 400),
    "type not a string": (items({"type": {}}), 400),
    "content a number": (items(said(5)), 400),
    "id a number": (items(GOOD | {"id": 5}), 400),
    "id too long": (items(GOOD | {"id": "x" * 513}), 400),
    "too many items": (items(*[GOOD] * 1000), 413),
    "too large": (lambda: items(said("x" * MAX_BODY_BYTES)), 413),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_bad_body_is_refused_whole(acme, case):
    body, status = REFUSED[case]
    body = body() if callable(body) else body
    node_id = acme.talk("before")
    for path in ("/v1/conversations", f"/v1/conversations/{node_id}/items"):
        answer = acme.api().post(path, body, Vak_Person="newcomer")
        assert answer.status_code == status
        assert answer.json()["error"].keys() == {"message", "type", "code", "param"}
    assert (acme.texts(node_id), Node.objects.count(), DataKey.objects.count()) == (
        ["before"],
        1,
        1,
    )


ODD = [
    said('nul \0 tab \t line \n sep \u2028 emoji 🧵 quote " slash \\'),
    said(""),
    said([]),
    said(None, "assistant"),
    said([7, None, "bare", {"type": {}}, {"type": "text", "text": None}]),
    {"role": "assistant", "content": None, "tool_calls": None},
    {"role": "assistant", "tool_calls": "odd", "function_call": 3},
    {"role": "assistant", "tool_calls": [1, {"type": "custom", "custom": {"input": "x"}}]},
    {"role": "assistant", "tool_calls": [{"id": 9, "function": {"type": 1, "name": None}}]},
    {"role": "tool", "content": [{"type": "text", "text": "x"}], "tool_call_id": None},
    {
        "type": "from_the_future",
        "big": 10**30,
        "flag": True,
        "one": 1,
        "tiny": 5e-324,
        "status": None,
    },
    {"type": "x", "id": "has/slash\0and spaces", "n": json.loads(nested(61))},
    {"type": "", "role": "user", "content": {"any": "thing"}},
    {"type": "function_call_output", "output": '"\\ud800"', "arguments": "[" * 5000 + "\\"},
    {"type": None, "role": "critic", "content": "x", "extra": {"kept": [1.5]}},
]


@pytest.mark.parametrize("sealed", [False, True])
def test_odd_items_are_stored_faithfully(acme, wait, sealed):
    node_id = acme.talk()
    added = acme.api().post(f"/v1/conversations/{node_id}/items", {"items": ODD})
    assert added.status_code == 200
    if sealed:
        wait(minutes=6)
        assert acme.settle().errors == 0
    stored = acme.items(node_id)
    without_new_ids = [{k: got[k] for k in sent} for sent, got in zip(ODD, stored, strict=True)]
    assert json.dumps(without_new_ids) == json.dumps(ODD)
    assert [
        got.keys() - sent.keys() <= {"id"} for sent, got in zip(ODD, stored, strict=True)
    ].count(False) == 0
    listed = acme.api().get(f"/v1/conversations/{node_id}/items?order=asc").json()
    assert listed["data"] == added.json()["data"]
    assert acme.find("emoji 🧵") == [node_id]


@pytest.mark.parametrize(
    "path",
    [
        "conversations/{id}/items?limit=0",
        "conversations/{id}/items?limit=1001",
        "conversations/{id}/items?limit=%C2%B2",
        "conversations/{id}/items?order=sideways",
        "conversations/{id}/items?after=nothing%00",
        "conversations/{id}/items/%00",
        "conversations/{id}/items?" + "a=1&" * 2000,
        "conversations/%00%ff",
        "conversations?status=lost",
        "conversations?scope=agent:%00",
        "conversations?scope=galaxy:1",
        "search",
        "search?q=%00",
        "search?q=...",
        "search?q=" + "x" * 1001,
        "data/lifecycle/transitions?after=" + "9" * 30,
        "data/holds?after=conv_{id}",
        "nowhere",
    ],
    ids=lambda path: path[:50],
)
def test_a_bad_url_is_a_clear_4xx(acme, path):
    answer = acme.api("owner").get("/v1/" + path.format(id=acme.talk("x")))
    assert answer.status_code in (400, 404)
    assert answer.json()["error"]["message"]


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("conversations", {"metadata": []}, {}),
        ("conversations", {"metadata": {"person": 5}}, {}),
        ("conversations", {"metadata": {"person": " "}}, {}),
        ("conversations", {"metadata": {"person": "a\0"}}, {}),
        ("conversations", {"metadata": {"a": "x" * 70_000}}, {}),
        ("conversations", {}, {"Vak_Person": "\xff"}),
        ("conversations", {}, {"Vak_Person": ""}),
        ("conversations", {}, {"Vak_Person": "UTF-8''%FF"}),
        ("conversations", {}, {"Idempotency_Key": "k" * 256}),
        ("data/holds", {"scope": "tenant:Acme", "reason": " "}, {}),
        ("data/holds", {"scope": "tenant:Acme", "reason": "x" * 2001}, {}),
        ("data/holds", {"scope": ["tenant"], "reason": "x"}, {}),
        ("data/erasure/preview", {"scope": ""}, {}),
        ("data/erasure/preview", {"scope": "conversation:"}, {}),
        ("data/erasure/preview", {"scope": "tenant:Acme", "whole_conversations": True}, {}),
        ("data/retention", {"cooling_days": -1}, {}),
        ("data/retention", {"cooling_days": 10**20}, {}),
    ],
)
def test_a_bad_field_is_named(acme, path, body, headers):
    answer = acme.api("owner").post(f"/v1/{path}", body, **headers)
    assert answer.status_code in (400, 413)
    assert answer.json()["error"]["param"]
    assert not Node.objects.exists()


def test_a_method_that_a_route_lacks(acme):
    assert acme.api().call("PUT", "/v1/conversations").status_code == 405


def test_a_page_of_huge_items_ends_early_and_goes_on(acme, monkeypatch):
    monkeypatch.setattr(reading, "PAGE_BYTES", 1000)
    texts = [f"{n} " + "x" * 600 for n in range(5)]
    path, seen, after = f"/v1/conversations/{acme.talk(*texts)}/items?order=asc&after=", [], ""
    while (page := acme.api().get(path + after).json())["data"]:
        seen += [item["content"][0]["text"] for item in page["data"]]
        assert page["has_more"] == (len(seen) < 5)
        assert len(page["data"]) < 5
        after = page["last_id"]
    assert seen == texts


@pytest.mark.parametrize("content_type", ["application/json; charset=hex", "a/b; x*=bogus''%41"])
def test_an_odd_content_type_is_ignored(client, content_type):
    made = client.conversations.create(
        extra_headers={"Content-Type": content_type}, extra_query={"a": "b"}
    )
    assert made.object == "conversation"
