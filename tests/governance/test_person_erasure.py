import pytest
from django.conf import settings

from erasure.preview import preview_erasure
from erasure.requests import approve_erasure, cancel_erasure
from governance.people import link_identity, look_up, unlink_identity
from lifecycle.access.models import Login
from lifecycle.access.revocations import remove_user
from lifecycle.catalog.models import Node
from lifecycle.conversations import appends, writing
from lifecycle.conversations.entries import PLACEHOLDER_TEXT as GONE
from lifecycle.conversations.models import Details, Segment
from lifecycle.conversations.writing import set_metadata
from lifecycle.errors import Gone, NotAllowed, PreviewChanged
from lifecycle.journal import decisions
from lifecycle.keystore.keys import ZEROS
from lifecycle.keystore.models import DataKey
from lifecycle.keystore.root import TenantKeys
from lifecycle.people.models import Person
from lifecycle.search import index
from lifecycle.search.models import SearchEntry
from reconciler.integrity import verify_integrity
from tests.support.backups import back_up
from tests.support.company import receipt_of, said
from tests.support.files import found_in_files
from tests.support.install import eventually
from tests.support.servers import Background, Pause, someone_waits_for_a_lock


@pytest.fixture
def group(acme):
    node_id = acme.talk("anas secret", person="ana", metadata={"title": "anas title"})
    acme.say(node_id, "bos words", person="bo")
    acme.say(node_id, "anas again", person="ana")
    return node_id


@pytest.mark.parametrize("sealed", [False, True])
def test_their_turns_go_from_every_chat_and_agent_and_the_others_stay(acme, group, wait, sealed):
    private = [acme.talk("anas own", person="ana", agent=one) for one in ("agent", "agent2")]
    bystander, _ = acme.talk("bos own", person="bo"), acme.talk("nobodys")
    wait(minutes=6 * sealed)
    acme.settle()
    ana = acme.scope("person:ana").id
    wrapped = {bytes(key.wrapped) for key in DataKey.objects.filter(person_id=ana)}
    assert found_in_files(wrapped, settings.VAK_HOME.keys) == wrapped
    assert len(acme.find("anas")) == 3
    before = preview_erasure(acme.scope("person:ana"), actor=acme.steward)
    size = sum(node.size for node in Node.objects.all())

    request = acme.approved("person:ana")
    assert (acme.find("anas"), acme.texts(group)) == ([], [GONE, "bos words", GONE])
    acme.settle()

    assert (acme.find("anas"), acme.texts(group)) == ([], [GONE, "bos words", GONE])
    assert ({acme.status(one) for one in private}, acme.texts(bystander)) == (
        {"erased"},
        ["bos own"],
    )
    assert found_in_files(wrapped, settings.VAK_HOME.path) == set()
    assert Segment.objects.filter(node_id=group).exclude(body=None).count() == 1
    assert {
        bytes(Details.objects.get(node_id=group).body),
        bytes(Person.objects.get(pk=ana).profile),
    } == {b""}
    assert len(SearchEntry.objects.get(node_id=group).words) == 2
    assert verify_integrity(actor=acme.owner).findings == []
    receipt = receipt_of(request)
    assert (
        receipt["erased"]
        == request.previewed
        == {
            "conversations": 2,
            "shared_conversations": 1,
            "messages": 4,
            "identities": 1,
            "keys": 4,
            "bytes": size - sum(node.size for node in Node.objects.all()),
        }
    )
    assert (before.unattributed, receipt["unattributed_conversations"]) == (1, 1)
    assert {"mentions", "identity_fingerprint"} <= {limit["code"] for limit in receipt["limits"]}


def test_the_rest_of_a_group_chat_goes_on_working(acme, group, wait):
    acme.erase("person:ana")
    api, path = acme.api(), f"/v1/conversations/{group}"
    assert api.post(f"{path}/items", {"items": [said("whose?")]}).status_code == 400
    assert api.post(f"{path}/items", {"items": [said("later")]}, Vak_Person="bo").status_code == 200
    wait(minutes=6)
    acme.settle()
    seen, after = [], ""
    for _ in range(4):
        page = api.get(f"{path}/items?limit=1&order=asc&after={after}").json()
        seen, after = seen + page["data"], page["last_id"]
    assert [item["content"][0]["text"] for item in seen] == [GONE, "bos words", GONE, "later"]
    assert api.delete(f"{path}/items/{seen[2]['id']}").json()["metadata"] == {}
    assert (acme.texts(group), acme.find("erased")) == ([GONE, "bos words", "later"], [])


def test_earlier_metadata_doesnt_come_back_when_the_newest_is_erased(acme):
    node_id = acme.talk("x", person="bo", metadata={"title": "replaced"})
    set_metadata(node_id, {"person": "ana"}, actor=acme.agent)
    acme.erase("person:ana")
    assert acme.api().get(f"/v1/conversations/{node_id}").json()["metadata"] == {}


def test_whole_conversations_takes_the_others_turns_too(acme, group):
    request = acme.erase("person:ana", whole_conversations=True)
    assert (acme.status(group), request.erased["messages"]) == ("erased", 3)
    assert look_up("bo", actor=acme.steward).person.conversations == 0


def test_cancelling_gives_their_turns_back_even_after_sealing_and_indexing(acme, group, wait):
    request = acme.ask_to_erase("person:ana", acme.owner)
    wait(minutes=6)
    acme.settle()
    assert (request.status, acme.status(group), acme.texts(group)[0]) == (
        "approved",
        "sealed",
        GONE,
    )
    cancel_erasure(request.id, actor=acme.owner)
    assert (acme.texts(group), acme.find("secret")) == (
        ["anas secret", "bos words", "anas again"],
        [group],
    )
    assert acme.say(group, "more", person="ana")


def test_a_returning_identity_is_a_new_person_and_the_old_data_stays_gone(acme, group, load):
    old, old_id = acme.talk("old secret", person="ana"), acme.scope("person:ana").id
    load("imported secret", person="ana")
    first = acme.erase("person:ana")
    with pytest.raises(Gone):
        acme.scope("person:ana")
    new = acme.talk("new words", person="ana")
    acme.say(group, "back again", person="ana")
    assert load("imported secret", person="ana").conversations == 0
    acme.settle()
    assert (acme.texts(new), acme.status(old), acme.find("secret")) == (["new words"], "erased", [])
    assert acme.texts(group) == [GONE, "bos words", GONE, "back again"]
    found = look_up("ana", actor=acme.steward)
    assert (found.person.id != old_id, found.person.conversations) == (True, 2)
    second = acme.erase("person:ana")
    assert (acme.status(new), acme.texts(group)[-1]) == ("erased", GONE)
    assert [one.request_id for one in look_up("ana", actor=acme.steward).erasures] == [
        second.id,
        first.id,
    ]


def test_submitting_bars_new_conversations_but_not_live_ones(acme, group):
    others = acme.talk("x", person="bo")
    acme.ask_to_erase("person:ana", acme.steward)
    assert acme.say(group, "still talking", person="ana")
    for write in (
        lambda: acme.talk("new", person="ana"),
        lambda: acme.say(others, "hi", person="ana"),
    ):
        with pytest.raises(NotAllowed, match="erasure was requested"):
            write()


def test_a_paused_writer_puts_no_turn_back(acme, group, monkeypatch):
    writer = Pause(monkeypatch, appends, "pack_append")
    writer.start(lambda: acme.say(group, "late", person="ana"))
    assert acme.erase("person:ana").status == "completed"
    assert isinstance(writer.resume(), Gone)
    assert (Node.objects.get().length, look_up("ana", actor=acme.steward).person) == (3, None)


def test_an_append_that_waited_for_the_fence_is_refused(acme, group, monkeypatch):
    approval = Pause(monkeypatch, decisions, "_append")
    approval.start(lambda: acme.ask_to_erase("person:ana", acme.owner))
    writer = Background(lambda: acme.say(group, "late", person="ana"))
    eventually(someone_waits_for_a_lock)
    approval.resume()
    assert (writer.outcome().code, Node.objects.get().length) == ("fenced", 3)


def test_a_paused_indexer_puts_none_of_their_words_back(acme, group, monkeypatch):
    indexer = Pause(monkeypatch, index.Fingerprinter, "array")
    indexer.start(lambda: index.index_nodes(TenantKeys(acme.id), [group]))
    acme.erase("person:ana")
    indexer.resume()
    assert len(SearchEntry.objects.get().words) == 2


def test_someone_who_joins_as_it_is_approved_loses_nothing(acme, monkeypatch):
    node_id = acme.talk("private", person="ana")
    request = acme.ask_to_erase("person:ana")
    approval = Pause(monkeypatch, decisions, "_apply")
    approval.start(lambda: approve_erasure(request.id, actor=acme.owner))
    acme.say(node_id, "just joined", person="bo")
    approval.resume()
    acme.settle()
    request.refresh_from_db()
    assert (request.reason, acme.texts(node_id)) == ("scope_grew", ["private", "just joined"])


def test_a_restore_brings_nothing_of_theirs_back(acme, group):
    private = acme.talk("anas own", person="ana")
    acme.settle()
    restore = back_up()
    acme.erase("person:ana")
    restore()
    assert acme.api().get(f"/v1/conversations/{private}").status_code == 410
    assert acme.texts(group) == [GONE, "bos words", GONE]
    acme.settle()
    assert (
        Segment.objects.exclude(body=None).count(),
        Person.objects.filter(profile=b"").count(),
    ) == (1, 1)


def test_it_reaches_the_keys_of_what_a_restore_dropped(acme):
    joined = acme.talk("bos", person="bo")
    acme.talk("early", person="ana")
    restore = back_up()
    acme.talk("dropped", person="ana")
    acme.say(joined, "dropped too", person="ana")
    ana = acme.scope("person:ana").id
    restore()
    acme.settle()
    assert acme.erase("person:ana").erased["keys"] == 4
    assert {bytes(key.wrapped) for key in DataKey.objects.filter(person_id=ana)} == {ZEROS}
    assert acme.texts(joined) == ["bos"]


def test_linked_identities_are_one_person_until_unlinked(acme):
    ids = {who: acme.talk(who, person=who) for who in ("a@x.example", "slack:A", "telegram:7")}
    main = acme.scope("person:A@X.example").id
    for identity in ("slack:A", "telegram:7", "customer-1"):
        linked = link_identity(main, identity, actor=acme.steward)
    assert (len(linked.identities), linked.conversations) == (4, 3)
    assert acme.scope("person:customer-1") == acme.scope("person:slack:A")
    assert len(acme.api("steward").get("/v1/people").json()["data"]) == 1
    unlink_identity(main, "a@x.example", actor=acme.steward)
    assert acme.erase("person:customer-1").erased["identities"] == 3
    assert [acme.status(one) for one in ids.values()] == ["open", "erased", "erased"]


def test_a_members_sign_in_goes_with_them(acme):
    member, email = acme.api("member"), acme.email("member")
    acme.talk("mine", person=email)
    assert acme.erase(f"person:{email}").erased["sign_ins"] == 1
    assert member.get("/v1/conversations").status_code == 401
    assert not Login.objects.filter(email=email).exists()


def test_what_names_nobody_is_neither_exported_nor_erased_as_theirs(acme):
    node_id = acme.talk("a visitor's complaint")
    acme.say(node_id, "one line", person="ana")
    assert "complaint" not in "".join(acme.export("person:ana").values())
    assert receipt_of(acme.erase("person:ana"))["unattributed_conversations"] == 1
    assert acme.texts(node_id) == ["a visitor's complaint", GONE]


def test_a_second_partial_erasure_takes_what_they_said_since(acme, group):
    first = acme.erase("person:ana", skip_kept=True)
    acme.say(group, "said since", person="ana")
    assert acme.erase("person:ana", skip_kept=True) != first
    assert acme.texts(group) == [GONE, "bos words", GONE, GONE]


@pytest.mark.parametrize("skip_kept", [False, True])
def test_both_people_of_a_chat_can_be_erased_at_once(acme, group, skip_kept):
    both = [acme.approved(f"person:{one}", skip_kept=skip_kept) for one in ("ana", "bo")]
    acme.settle()
    assert [receipt_of(request)["outcome"] for request in both] == ["completed"] * 2
    assert acme.texts(group) == [GONE] * 3


def test_a_link_after_approval_doesnt_widen_a_partial_erasure(acme, group):
    acme.say(group, "cys words", person="cy")
    acme.approved("person:ana", skip_kept=True)
    link_identity(acme.scope("person:ana").id, "bo", actor=acme.steward)
    acme.settle()
    assert acme.texts(group) == [GONE, "bos words", GONE, "cys words"]


def test_a_deadlock_with_a_writer_doesnt_cost_the_request(acme, group, monkeypatch):
    link_identity(acme.scope("person:ana").id, "slack:A", actor=acme.owner)
    writer = Pause(monkeypatch, writing, "join")
    writer.start(lambda: acme.say(group, "from slack", person="slack:A"))
    request = Background(lambda: acme.ask_to_erase("person:ana", acme.owner))
    eventually(someone_waits_for_a_lock)
    writer.resume()
    outcome = request.outcome()
    assert isinstance(outcome, PreviewChanged) or outcome.status == "approved"


def test_a_removed_members_email_is_not_left_behind(acme):
    assert acme.user("member")
    remove_user(acme.email("member"), actor=acme.owner)
    assert [login.email for login in Login.objects.all()] == [acme.email("owner")]
