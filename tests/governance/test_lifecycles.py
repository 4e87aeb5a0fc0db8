import pytest

from lifecycle.catalog.states import trash
from lifecycle.tenants.directory import provide_agent
from tests.support.backups import back_up
from tests.support.company import said


def writes(acme, node_id):
    api, path = acme.api(), f"/v1/conversations/{node_id}"
    item = acme.items(node_id)[0]["id"]
    answers = [
        api.post("/v1/conversations", {}),
        api.post(f"{path}/items", {"items": [said("more")]}),
        api.post(f"{path}/items", {"items": [said("more")]}, Idempotency_Key="k"),
        api.post(path, {"metadata": {}}),
        api.delete(f"{path}/items/{item}"),
        api.delete(path),
    ]
    return {answer.json().get("error", {}).get("code") for answer in answers}


@pytest.mark.parametrize(
    ("subject", "verb", "code"),
    [
        ("tenant", "suspend", "tenant_suspended"),
        ("spaces/default", "archive", "space_archived"),
        ("agents/agent", "pause", "agent_paused"),
        ("agents/agent", "archive", "agent_archived"),
    ],
)
def test_a_closed_place_is_read_only_until_it_is_resumed(acme, subject, verb, code):
    node_id, owner = acme.talk("x"), acme.api("owner")
    path = f"/v1/conversations/{node_id}/items"
    effects = owner.post(f"/v1/{subject}/{verb}", {"preview": True}).json()
    assert (effects["conversations"], code in effects["effects"][0]) == (1, True)
    assert owner.post(f"/v1/{subject}/{verb}", {"preveiw": True}).status_code == 400
    assert acme.api().post(path, {"items": [said("y")]}).status_code == 200
    owner.post(f"/v1/{subject}/{verb}")
    assert (writes(acme, node_id), len(acme.api().get(path).json()["data"])) == ({code}, 2)
    owner.post(f"/v1/{subject}/resume")
    assert writes(acme, node_id) == {None}


def test_suspension_deletes_nothing_but_an_approved_erasure_goes_on(acme, later):
    trashed, requested = acme.talk("x"), acme.talk("y")
    trash(trashed, actor=acme.owner)
    acme.api("owner").post("/v1/tenant/suspend")
    acme.ask_to_erase(requested)
    later(days=100)
    assert (acme.status(trashed), acme.status(requested)) == ("trashed", "erased")
    acme.api("owner").post("/v1/tenant/resume")
    later(minutes=1)
    assert acme.status(trashed) == "expired"


def test_revoking_cuts_an_agent_off_at_once_and_for_good_and_keeps_its_data(acme):
    node_id, api, owner = acme.talk("x"), acme.api(), acme.api("owner")
    path = f"/v1/conversations/{node_id}/items"
    assert api.get(path).status_code == 200
    restore = back_up()
    assert owner.post("/v1/agents/agent/revoke", {"preview": True}).json()["tokens"] == 1
    owner.post("/v1/agents/agent/revoke")
    assert api.get(path).status_code == 401
    restore()
    assert (api.get(path).status_code, acme.texts(node_id)) == (401, ["x"])
    assert owner.post("/v1/agents/agent/resume").status_code == 409
    assert owner.post("/v1/tokens", {"agent": "agent"}).status_code == 409


def test_a_space_is_bound_trusted_and_detached_and_keeps_its_data(acme):
    provide_agent("agent2", "lab", actor=acme.owner)
    node_id, api = acme.talk("x", agent="agent2"), acme.api("operator")
    seen = [
        api.post(f"/v1/spaces/lab/{verb}", body).json()
        for verb, body in (
            ("bind", {"machine": "pc", "path": "/srv/lab"}),
            ("trust", {"machine": "pc"}),
            ("bind", {"machine": "laptop", "path": "/lab"}),
            ("unbind", {"machine": "pc"}),
            ("detach", {}),
            ("bind", {"machine": "pc", "path": "/elsewhere"}),
        )
    ]
    assert [(one["state"], [b["trusted"] for b in one["bindings"]]) for one in seen] == [
        ("bound", [False]),
        ("active", [True]),
        ("active", [True, False]),
        ("bound", [False]),
        ("detached", []),
        ("bound", [False]),
    ]
    assert acme.say(node_id, "still writable", agent="agent2")


def test_roles_change_at_once_and_the_last_owner_stays(acme):
    node_id = acme.talk("mine", person=acme.email("steward"))
    other, owner, user = acme.talk("x"), acme.api("owner"), acme.api("steward")
    assert user.get(f"/v1/conversations/{other}/items").status_code == 200
    owner.post(f"/v1/users/{acme.steward.id}", {"role": "member"})
    assert [user.get(f"/v1/conversations/{one}/items").status_code for one in (node_id, other)] == [
        200,
        404,
    ]
    for answer in (
        owner.post(f"/v1/users/{acme.owner.id}", {"role": "auditor"}),
        owner.delete(f"/v1/users/{acme.owner.id}"),
    ):
        assert answer.json()["error"]["code"] == "last_owner"


def test_stewards_are_told_when_the_reconciler_is_paused(acme):
    acme.api("operator").post("/v1/data/lifecycle/pause")
    api = acme.api("steward")
    (notice,) = api.get("/v1/notices").json()["data"]
    assert (notice["kind"], acme.api("auditor").get("/v1/notices").json()["data"]) == (
        "reconciler_paused",
        [],
    )
    assert api.post(f"/v1/notices/{notice['id']}/ack").json()["acked_at"]
