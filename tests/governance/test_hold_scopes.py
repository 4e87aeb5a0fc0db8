import json

import pytest

from erasure import saga
from erasure.models import Receipt
from governance.coverage import covered_by
from governance.holds import place_hold, release_hold, search_under
from governance.models import Notice
from governance.people import link_identity, unlink_identity
from governance.retention.settings import change_settings
from lifecycle import clock
from lifecycle.access.actor import Actor, Role, Via
from lifecycle.catalog.states import trash
from lifecycle.conversations.models import Segment
from lifecycle.conversations.retractions import retract_item
from lifecycle.conversations.writing import set_metadata
from lifecycle.errors import Conflict, NotAllowed
from lifecycle.journal import decisions
from lifecycle.keystore.keys import live_keys
from lifecycle.tenants.directory import find_agent
from lifecycle.tenants.states import set_state
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.install import eventually
from tests.support.servers import Background, Pause, someone_waits_for_a_lock

HOLDS = ["conversation", "person:ana", "agent:agent", "space:default", "tenant:Acme", "query"]


def hold_on(acme, kind, node_id):
    return acme.hold(
        {"conversation": node_id, "query": acme.filter(words="evidence")}.get(kind, kind)
    )


@pytest.mark.parametrize("when", ["before", "after approval"])
@pytest.mark.parametrize("kind", HOLDS)
def test_no_request_of_any_scope_gets_past_any_hold(acme, wait, kind, when):
    node_id = acme.talk("evidence", person="ana")
    acme.say(node_id, "theirs", person="bo")
    for target, options in (
        (node_id, {}),
        ("person:ana", {}),
        ("person:bo", {}),
        ("person:bo", {"whole_conversations": True}),
        ("agent:agent", {}),
        ("space:default", {}),
        (acme.filter(words="theirs"), {}),
        ("tenant:Acme", {}),
    ):
        if when == "before":
            hold, request = hold_on(acme, kind, node_id), acme.approved(target, **options)
        else:
            request, hold = acme.approved(target, **options), hold_on(acme, kind, node_id)
        wait(days=31)
        acme.settle()
        request.refresh_from_db()
        assert (request.status, request.reason, request.hold_ids) == (
            "blocked",
            "hold",
            [str(hold.id)],
        )
        assert acme.texts(node_id) == ["evidence", "theirs"], target
        release_hold(hold.id, "Settled", actor=acme.steward)
    acme.talk("no fence is left", person="ana")
    assert not Receipt.objects.exists()


@pytest.mark.parametrize("kind", HOLDS)
@pytest.mark.parametrize("path", ["trash", "erase", "archive", "review"])
def test_no_policy_gets_past_any_hold(acme, later, kind, path):
    if path != "trash":
        acme.label("tenant:Acme", delete_after=10, on_expiry=path)
    node_id = acme.talk("evidence", person="ana")
    hold = hold_on(acme, kind, node_id)
    if path == "trash":
        acme.api().delete(f"/v1/conversations/{node_id}")

    def fate():
        reviews = acme.api("steward").get("/v1/data/reviews").json()["data"]
        return "review" if reviews else acme.status(node_id)

    later(days=40)
    kept = "trashed" if path == "trash" else "sealed"
    assert fate() == kept
    release_hold(hold.id, "Settled", actor=acme.steward)
    later(days=6)
    assert fate() == kept
    later(days=1)
    assert fate() == {"archive": "archived", "review": "review"}.get(path, "expired")


@pytest.mark.parametrize("first", ["hold", "batch"])
@pytest.mark.parametrize("kind", HOLDS)
def test_a_hold_that_races_a_batch_keeps_all_that_was_there_when_it_committed(
    acme, monkeypatch, kind, first
):
    monkeypatch.setattr(saga, "BATCH", 1)
    ids = sorted(acme.talk("evidence", person="ana") for _ in range(3))
    request = acme.approved("agent:agent")
    staged = saga.stage(acme.id, request.id)
    steps = {
        "hold": lambda: hold_on(acme, kind, ids[2]),
        "batch": lambda: saga.commit_batch(acme.id, request.id, staged),
    }
    winner = Pause(monkeypatch, decisions, "_append")
    winner.start(steps.pop(first))
    loser = Background(steps.popitem()[1])
    eventually(someone_waits_for_a_lock)
    assert not any(isinstance(one, Exception) for one in (winner.resume(), loser.outcome()))
    acme.settle()
    request.refresh_from_db()
    gone = ids[: first == "batch"]
    assert (request.status, request.reason) == ("blocked", "hold")
    assert [one for one in ids if acme.status(one) == "erased"] == gone
    assert all(acme.texts(one) == ["evidence"] for one in ids[len(gone) :])
    assert not gone or receipt_of(request)["erased_ids"] == [f"conv_{gone[0].hex}"]


def test_a_persons_hold_covers_and_exports_their_trash_with_an_archived_agent(acme, later):
    node_id = acme.talk("evidence", "regretted", person="ana", metadata={"title": "first title"})
    acme.say(node_id, "a colleague's words", person="bo")
    retract_item(node_id, acme.items(node_id)[1]["id"], actor=acme.agent)
    set_metadata(node_id, {"title": "second"}, person="ana", actor=acme.agent)
    bystander = acme.talk("evidence of nothing", person="bo")
    for one in (node_id, bystander):
        trash(one, actor=acme.owner)
    acme.settle()
    set_state(find_agent("agent", actor=acme.owner), "archived", actor=acme.owner)
    hold = acme.hold("person:ana")
    later(days=31)
    assert (acme.status(node_id), acme.status(bystander)) == ("trashed", "expired")
    (line,) = map(json.loads, acme.export(hold)["conversations.jsonl"].splitlines())
    assert [m["content"] for m in line["messages"]] == [
        "evidence",
        "regretted",
        "a colleague's words",
    ]
    assert (line["state"], line["earlier_metadata"]) == ("trashed", [{"title": "first title"}])
    assert [turn.get("retracted") for turn in line["turns"]] == [None, True, None]
    for word in ("evidence", "regretted", '"first title"'):
        assert acme.find(word) == []
        assert [hit.node_id for hit in search_under(hold.id, word, actor=acme.steward)] == [node_id]


def test_a_query_hold_follows_fields_dates_and_words_and_later_arrivals(acme, wait):
    early = acme.talk("merger talks", person="ana")
    wait(days=10)
    middle = clock.now().isoformat()
    late, other = acme.talk("talks of a merger", person="bo"), acme.talk("lunch", agent="agent2")
    acme.settle()
    holds = {
        frozenset(expected): acme.hold(acme.filter(**fields))
        for fields, expected in (
            ({"words": "merger"}, [early, late]),
            ({"words": '"merger talks"'}, [early]),
            ({"since": middle}, [late, other]),
            ({"agent": "agent", "since": middle, "space": "default"}, [late]),
            ({"person": "bo", "until": middle}, []),
        )
    }
    for expected, hold in holds.items():
        assert {node.id for node in covered_by(hold)} == expected
    for hold in list(holds.values())[1:]:
        release_hold(hold.id, "Narrower", actor=acme.steward)
    acme.say(other, "about that MERGER", agent="agent2")
    retract_item(other, acme.items(other)[1]["id"], actor=acme.owner)
    assert acme.erase(other).status == "blocked"
    assert acme.erase(acme.talk("unrelated")).status == "completed"


def test_words_that_arrive_between_batches_are_seen_by_the_next(acme, monkeypatch):
    monkeypatch.setattr(saga, "BATCH", 1)
    acme.talk("private", person="ana")
    group = acme.talk("shared", person="ana")
    acme.say(group, "hello", person="bo")
    acme.hold(acme.filter(words="merger"))
    request = acme.approved("person:ana")
    number = saga.commit_batch(acme.id, request.id, saga.stage(acme.id, request.id))
    acme.say(group, "the merger", person="bo")
    assert saga.commit_batch(acme.id, request.id, number) == 0
    acme.settle()
    assert (receipt_of(request)["outcome"], acme.texts(group)[0]) == ("blocked", "shared")


def test_a_query_hold_covers_what_it_cant_read(acme):
    damaged = acme.talk("lunch", person="ana")
    Segment.objects.update(body=b"\x01garbage")
    restore = back_up()
    dropped, elsewhere = acme.talk("lunch"), acme.talk("lunch", agent="agent2")
    acme.hold(acme.filter(words="merger", agent="agent"))
    restore()
    acme.settle()
    assert [acme.erase(one).status for one in (damaged, dropped, elsewhere)] == [
        "blocked",
        "blocked",
        "completed",
    ]
    assert live_keys(acme.id, [damaged, dropped, elsewhere]).count() == 2


def test_one_step_erases_the_part_that_is_not_held_and_stewards_hear_when_the_hold_ends(acme):
    held, free = acme.talk("held", person="ana"), acme.talk("free", person="ana")
    hold = acme.hold(held)
    blocked = acme.erase("person:ana")
    assert (blocked.status, acme.texts(free)) == ("blocked", ["free"])
    partial = acme.erase("person:ana", skip_kept=True)
    assert (acme.status(free), acme.texts(held)) == ("erased", ["held"])
    assert "kept" in [limit["code"] for limit in receipt_of(partial)["limits"]]
    assert not Notice.objects.filter(kind="unblocked").exists()
    release_hold(hold.id, "Settled", actor=acme.steward)
    acme.settle()
    api = acme.api("steward")
    notice = api.get("/v1/notices").json()["data"][0]
    fresh = api.get(f"/v1/data/erasure/{notice['subject_id']}/preview").json()["preview"]
    assert (notice["kind"], fresh["conversations"], fresh["holds"]) == ("unblocked", 1, [])


def test_a_hold_keeps_a_person_who_has_nothing_stored_and_all_their_identities(acme):
    acme.erase(acme.talk("x", person="ana"))
    node_id = acme.talk("on slack", person="slack:ana")
    ana = acme.scope("person:ana")
    acme.hold(ana)
    assert acme.erase(ana).status == "blocked"
    link_identity(acme.scope("person:slack:ana").id, "ana", actor=acme.steward)
    assert acme.erase(node_id).status == "blocked"
    with pytest.raises(Conflict):
        unlink_identity(ana.id, "slack:ana", actor=acme.steward)


def test_holds_are_grouped_by_matter_and_operators_see_no_words(acme):
    api = acme.api("steward")
    for body in (
        {"scope": "tenant:Acme", "matter": "Doe v. Acme"},
        {"filter": {"words": "Doe"}, "matter": "doe  v. ACME", "kind": "incident"},
        {"scope": "tenant:Acme", "matter": "Another"},
    ):
        made = api.post("/v1/data/holds", {"reason": "About Doe", **body}).json()
    listed = acme.api("operator").get("/v1/data/holds")
    assert "doe" not in listed.content.decode().lower()
    _, second, first = listed.json()["data"]
    assert first["matter_id"] == second["matter_id"] != made["matter_id"]
    matter = api.get(f"/v1/data/holds?matter_id={first['matter_id']}").json()["data"]
    assert [(h["kind"], h["filter"]) for h in matter] == [
        ("incident", {"words": "Doe"}),
        ("legal", None),
    ]


@pytest.mark.parametrize(
    "chosen", [{}, {"state": "trashed"}, {"words": "?"}, {"agent": ""}, {"word": "x"}]
)
def test_a_filter_that_is_empty_or_could_let_go_is_refused(acme, chosen):
    assert (
        acme.api("steward").post("/v1/data/holds", {"filter": chosen, "reason": "x"}).status_code
        == 400
    )


def test_a_hold_takes_a_named_user(acme):
    for actor in (acme.agent, acme.actor("operator"), Actor(acme.id, Role.OWNER, Via.CLI)):
        with pytest.raises(NotAllowed):
            place_hold(acme.scope("tenant:Acme"), "x", actor=actor)


def test_the_tenant_chooses_whether_members_are_told(acme):
    node_id = acme.talk("mine", person=acme.email("member"))
    acme.hold(node_id)
    trash(node_id, actor=acme.actor("member"))

    def told(who):
        return acme.api(who).get(f"/v1/nodes/{node_id}").json()["hold_notice"]

    assert told("member") is None
    change_settings(disclose_holds=True, actor=acme.steward)
    assert (told("member"), told("agent")) == ("Retained by your organisation's policy.", None)


@pytest.mark.parametrize("field", ["person", "agent"])
def test_a_query_hold_keeps_whoever_it_names_though_nothing_matches_yet(acme, field):
    acme.talk("harmless", person="agent")
    acme.hold(acme.filter(words="falcon", **{field: "agent"}))
    assert acme.erase(f"{field}:agent").status == "blocked"


def test_a_hold_can_be_on_someone_from_their_first_word(acme):
    acme.api("steward").post("/v1/people", {"identity": "ana"})
    acme.hold("person:ana")
    assert acme.erase(acme.talk("first", person="ana")).status == "blocked"


def test_imported_history_may_be_of_any_earlier_date(acme, load):
    load("old")
    acme.hold(acme.filter(since="2020-01-01", until="2021-01-01"))
    assert [acme.erase(one).status for one in (*acme.find("old"), acme.talk("new"))] == [
        "blocked",
        "completed",
    ]


def test_after_a_restore_a_word_hold_is_wide_until_a_steward_accepts_the_loss(acme):
    node_id = acme.talk("harmless")
    assert acme.steward
    restore = back_up()
    acme.say(node_id, "falcon")
    acme.hold(acme.filter(words="falcon"))
    acme.settle()
    restore()
    acme.settle()
    assert acme.erase(node_id).status == "blocked"
    acme.api("steward").post("/v1/data/lifecycle/resume-expiry")
    assert acme.erase(node_id).status == "completed"
