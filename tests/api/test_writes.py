import pytest

from lifecycle.catalog.models import Node, Participant
from lifecycle.conversations.writing import append_items
from lifecycle.ids import parse_id
from lifecycle.keystore.models import DataKey
from tests.support.company import said
from tests.support.servers import Background


def append(api, node_id, text="hello", **headers):
    return api.post(f"/v1/conversations/{node_id}/items", {"items": [said(text)]}, **headers)


def keys_of(node_id):
    return DataKey.objects.filter(subject_id=node_id).count()


def test_a_private_chat_has_one_key_however_its_person_is_named(acme):
    api = acme.api()
    made = api.post("/v1/conversations", {"items": []}, Vak_Person="Ana@Mail.example").json()
    node_id = parse_id(made["id"])
    append(api, node_id)
    append(api, node_id, Vak_Person="email:ana@mail.example")
    api.post(f"/v1/conversations/{node_id}", {"metadata": {"title": "Hers"}})
    assert (keys_of(node_id), len(acme.items(node_id))) == (1, 2)


def test_a_group_chat_needs_to_know_whose_turn_it_is(acme):
    node_id = acme.talk("first", person="ana")
    assert append(acme.api(), node_id, Vak_Person="bo").status_code == 200
    refused = append(acme.api(), node_id)
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, "person_required")
    acme.api().post(f"/v1/conversations/{node_id}", {"metadata": {"person": "ana"}})
    assert append(acme.api(), node_id).status_code == 200
    assert keys_of(node_id) == 2


def test_without_a_person_it_is_unattributed(acme):
    node_id = acme.talk("who is this?")
    assert Participant.objects.get(node_id=node_id).person_id is None
    assert acme.api("owner").get("/v1/data/status").json()["unattributed"] == 1


def test_a_member_writes_only_as_themselves(acme):
    member = acme.api("member")
    node_id = member.post("/v1/conversations", {"items": [said("mine")]}).json()["id"]
    assert append(member, node_id, Vak_Person=acme.email("member")).status_code == 200
    assert append(member, node_id, Vak_Person="someone-else").status_code == 403
    assert member.post("/v1/conversations", {"metadata": {"person": "other"}}).status_code == 403


def test_a_member_cant_remove_what_others_said(acme):
    node_id = acme.talk("theirs", person="colleague")
    append(acme.api(), node_id, "mine", Vak_Person=acme.email("member"))
    member, path = acme.api("member"), f"/v1/conversations/{node_id}"
    mine, theirs = (item["id"] for item in member.get(f"{path}/items").json()["data"])
    assert member.delete(path).status_code == 403
    assert member.post(path, {"metadata": {"person": acme.email("member")}}).status_code == 403
    assert member.delete(f"{path}/items/{theirs}").status_code == 403
    scope = {"scope": f"conversation:{node_id}"}
    assert member.post("/v1/data/erasure/preview", scope).status_code == 403
    assert member.delete(f"{path}/items/{mine}").status_code == 200
    assert acme.texts(node_id) == ["theirs"]


def test_an_idempotency_key_stores_an_append_once(acme, wait):
    node_id = acme.talk("start")
    first = append(acme.api(), node_id, Idempotency_Key="k")
    append(acme.api(), node_id, "between")
    wait(hours=1)
    acme.settle()
    assert append(acme.api(), node_id, Idempotency_Key="k").content == first.content
    reused = append(acme.api(), node_id, "different", Idempotency_Key="k")
    assert (reused.status_code, reused["x-should-retry"]) == (409, "false")
    assert acme.texts(node_id) == ["start", "hello", "between"]


def test_an_idempotency_key_makes_one_conversation_and_never_a_second_after_erasure(acme):
    def create():
        return acme.api().post("/v1/conversations", {"items": [said("x")]}, Idempotency_Key="k")

    made = create().json()
    assert create().json() == made
    acme.erase(parse_id(made["id"]))
    assert create().status_code == 410
    assert Node.objects.count() == 1


def test_an_idempotency_key_places_one_hold(acme):
    body = {"scope": "tenant:Acme", "reason": "Audit"}
    answers = [acme.api("steward").post("/v1/data/holds", body, Idempotency_Key="k") for _ in "ab"]
    assert answers[0].json() == answers[1].json()
    assert len(acme.api("steward").get("/v1/data/holds").json()["data"]) == 1


def test_a_retry_that_repeats_nothing_is_stored(acme):
    node_id = acme.talk("start")
    append(acme.api(), node_id, "one")
    append(acme.api(), node_id, "two", x_stainless_retry_count="1")
    append(acme.api("owner"), node_id, "two", x_stainless_retry_count="1")
    assert acme.texts(node_id) == ["start", "one", "two", "two"]


def test_concurrent_appends_all_land_and_a_repeated_key_once(acme):
    node_id, agent = acme.talk("start", person="p0"), acme.agent

    def write(writer):
        for n in range(10):
            append_items(node_id, [said(f"{writer}-{n}")], person=f"p{writer % 2}", actor=agent)
        append_items(node_id, [said("keyed")], person="p0", idempotency_key="k", actor=agent)

    writers = [Background(lambda writer=writer: write(writer)) for writer in range(4)]
    assert [writer.outcome() for writer in writers] == [None] * 4
    texts = acme.texts(node_id)
    assert len(texts) == len(set(texts)) == 42
    assert keys_of(node_id) == 2
    assert acme.api("owner").post("/v1/data/integrity/verify").json()["findings"] == []


@pytest.mark.parametrize(
    ("switch", "back", "code"),
    [
        ("tenant/suspend", "tenant/resume", "tenant_suspended"),
        ("agents/agent/pause", "agents/agent/resume", "agent_paused"),
    ],
)
def test_suspension_refuses_writes_and_deletes_nothing(acme, switch, back, code):
    node_id = acme.talk("kept")
    acme.api("owner").post(f"/v1/{switch}")
    keys = DataKey.objects.count()
    for refused in (
        append(acme.api(), node_id),
        acme.api().post("/v1/conversations", {}, Vak_Person="new"),
        acme.api().post(f"/v1/conversations/{node_id}", {"metadata": {}}),
    ):
        assert (refused.status_code, refused.json()["error"]["code"]) == (403, code)
    assert (acme.texts(node_id), DataKey.objects.count()) == (["kept"], keys)
    acme.api("owner").post(f"/v1/{back}")
    assert append(acme.api(), node_id).status_code == 200


def test_a_refused_reuse_of_a_key_adds_no_person(acme):
    node_id = acme.talk("start", person="ana")
    append(acme.api(), node_id, Idempotency_Key="k")
    keys = DataKey.objects.count()
    assert append(acme.api(), node_id, Idempotency_Key="k", Vak_Person="bo").status_code == 409
    assert DataKey.objects.count() == keys


def test_a_retry_is_new_once_the_last_append_was_undone_or_is_old(acme, wait):
    node_id = acme.talk()
    item = append(acme.api(), node_id, "yes").json()["last_id"]
    acme.api().delete(f"/v1/conversations/{node_id}/items/{item}")
    append(acme.api(), node_id, "yes", x_stainless_retry_count="1")
    wait(minutes=31)
    append(acme.api(), node_id, "yes", x_stainless_retry_count="1")
    assert acme.texts(node_id) == ["yes", "yes"]


def test_a_retried_delete_takes_no_second_item(acme):
    node_id = acme.talk()
    append_items(node_id, [said(text) | {"id": "same"} for text in "ab"], actor=acme.agent)
    for count in "01":
        path = f"/v1/conversations/{node_id}/items/same"
        assert acme.api().delete(path, x_stainless_retry_count=count).status_code == 200
    assert acme.texts(node_id) == ["a"]
