import io
import zipfile
from uuid import uuid4

import pytest

from erasure.models import SubjectRequest
from governance.exports.building import carry_out
from governance.models import Export
from governance.notices import list_notices
from governance.retention.settings import change_settings
from lifecycle.artifacts.reading import get_artifact
from lifecycle.artifacts.shares import set_share
from lifecycle.artifacts.writing import Submission, add_version
from lifecycle.catalog.states import trash
from lifecycle.pieces.sources import Origin
from lifecycle.runs.schedules import create_schedule, set_schedule_state
from lifecycle.runs.slots import keep_time
from lifecycle.tracked.environments import offer_candidate
from lifecycle.tracked.models import Workdir
from tests.console.visitor import confirm, stranger, url, visit, words
from tests.member.conftest import me, shown
from tests.support.company import scope_of
from tests.support.factories import marker
from tests.support.operations import IN_A_TURN, deliver, make

LISTS = ("home", "memories", "library", "trash", "activity", "workbench", "routines", "data")


def of_each_kind(acme, person, text):
    chat = acme.talk(text, person=person)
    return [
        chat,
        acme.remember(text, chat),
        acme.attach(text.encode(), chat, name=text),
        acme.make(text, chat, title=text),
        *(make(acme, kind, chat, text) for kind in IN_A_TURN),
    ]


def test_a_member_sees_their_own_and_nobody_elses_in_lists_counts_and_search(acme, member):
    mine, theirs = marker(), marker()
    own, other = of_each_kind(acme, acme.email("member"), mine), of_each_kind(acme, "bo", theirs)
    pages = {name: member.get(me(name)) for name in LISTS}
    assert not any(theirs in one.text for one in pages.values())
    assert all(
        mine in pages[name].text
        for name in ("home", "memories", "library", "activity", "workbench")
    )
    kept = [one for one, _, _ in pages["data"].context["kept"]]
    assert [one.number for one in kept] == [1] * len(own)
    assert [one._asdict() for one in kept] == acme.api("member").get("/v1/me/data").json()["data"]
    assert set(shown(member.post(me("search"), {"words": mine}))) == set(own)
    assert shown(member.post(me("search"), {"words": theirs})) == []
    assert all(mine in member.get(me("item", one)).text for one in own)
    nothing = words(member.get(me("item", uuid4())))
    for one in other:
        assert words(member.get(me("item", one))) == nothing
        for page in ("download", "delete", "share"):
            assert member.get(me(page, one)).status_code == 404
        for verb in ("trash", "export", "forget", "read", "keep"):
            assert member.post(me("do", one, verb)).status_code == 404


def test_strangers_sign_in_staff_go_to_the_console_and_the_policy_is_strict(acme, member):
    assert stranger().get(me("data")).url.startswith(url("account_login"))
    assert visit(acme, "steward").get(me("data")).url == url("index")
    assert member.get(url("index")).url == me("home")
    page = member.get(me("home"))
    assert "unsafe" not in page["Content-Security-Policy"]
    assert page["Cache-Control"] == "no-store"


def test_every_dead_link_says_why(acme, member, later):
    person = acme.email("member")
    trashed, erased, expired, going = (acme.talk("secret", person=person) for _ in range(4))
    hidden, forgotten = acme.remember("secret", trashed), acme.remember("secret too", person=person)
    request = acme.erase(erased)
    trash(expired, actor=acme.owner)
    later(days=31)
    trash(trashed, actor=acme.owner)
    acme.forget(forgotten)
    acme.approved(going)
    member = visit(acme, "member")
    for node_id, status, why in (
        (trashed, 200, "30 days left"),
        (hidden, 200, "all that it came from is in the trash"),
        (forgotten, 200, "was forgotten on"),
        (going, 200, "is being deleted"),
        (
            expired,
            410,
            "from a backup. There is a signed receipt",
        ),
        (erased, 410, "Open the receipt"),
    ):
        page = member.get(me("item", node_id))
        assert (page.status_code, why in words(page), "secret" in page.text) == (
            status,
            True,
            False,
        ), why
    assert member.post(me("search"), {"words": f"conv_{erased.hex}"}).url == me("item", erased)
    assert "1 conversation" in words(member.get(me("receipt", request.id)))
    assert member.get(me("receipt_file", request.id)).json()["signature"]
    assert visit(acme, "member2").get(me("receipt", request.id)).status_code == 404
    assert "The address may be wrong" in words(member.get("/me/no/such/"))


def test_deleting_asks_an_admin_unless_policy_allows_it(acme, member, chat):
    assert "Ask an admin" in words(member.get(me("delete", chat)))
    confirm(member, me("delete", chat))
    acme.settle()
    assert "An admin was asked" in words(member.get(me("item", chat)))
    member.post(me("do", chat, "withdraw"))

    change_settings(members_erase=True, actor=acme.steward)
    held, group = (acme.talk("x", person=acme.email("member")) for _ in range(2))
    acme.hold(held)
    acme.say(group, "y", person="bo")
    assert member.get(me("delete", group)).status_code == 403
    assert "Retained" not in words(member.get(me("delete", held)))
    assert member.post(me("delete", chat), {"digest": "stale"}).status_code == 409
    for one in (chat, held):
        confirm(member, me("delete", one))
    acme.settle()
    assert [acme.status(one) == "erased" for one in (chat, held, group)] == [True, False, False]


@pytest.mark.parametrize("is_told", [False, True])
def test_a_hold_on_trash_is_told_of_only_if_the_tenant_says_so(acme, member, chat, is_told):
    change_settings(disclose_holds=is_told, actor=acme.steward)
    acme.hold(chat)
    member.post(me("do", chat, "trash"))
    assert ("Retained by" in words(member.get(me("trash")))) == is_told


def test_your_data_exports_trashes_and_asks_for_erasure(acme, member, chat):
    acme.label("agent:agent", delete_after=90)
    acme.say(group := acme.talk("x", person=acme.email("member")), "y", person="bo")
    assert "Conversations: 2" in (page := words(member.get(me("data"))))
    assert "Erased after 90 days." in page
    for _ in range(2):
        member.post(me("data"))
    carry_out(export_id := Export.objects.get().pk)
    assert (
        "conversations.jsonl"
        in zipfile.ZipFile(io.BytesIO(member.get(me("bundle", export_id)).getvalue())).namelist()
    )
    assert visit(acme, "member2").get(me("bundle", export_id)).status_code == 404

    assert "Moved 1 item to the trash. That leaves 1" in words(
        member.post(me("trash_all"), follow=True)
    )
    assert (shown(member.get(me("trash"))), shown(member.get(me("home")))) == ([chat], [group])

    for _ in range(2):
        assert "An answer is due" in words(member.post(me("erase_me"), follow=True))
    assert SubjectRequest.objects.get().identity_check == "signed_in"
    assert list_notices(actor=acme.steward).get().kind == "request_made"


def test_work_is_compared_commented_on_and_shared(acme, member, chat):
    work, colleague = acme.make("one\n", chat), visit(acme, "member2")
    add_version(work, Submission("two\n"), Origin(), actor=acme.agent)
    assert "-one +two" in words(member.get(me("item", work, since=1)))
    assert (
        member.post(me("share", work), {"user": "who@acme.example", "role": "viewer"}).status_code
        == 400
    )
    member.post(me("share", work), {"user": acme.email("member2"), "role": "commenter"})
    assert shown(colleague.get(me("library", show="shared"))) == [work]
    assert colleague.get(me("data")).context["kept"] == []
    colleague.post(me("version", work, 2), {"comment": "Good"})
    assert colleague.post(me("version", work, 2), {"verb": "approve"}).status_code == 403
    assert colleague.get(me("share", work)).status_code == 403
    assert "Approved" in (
        page := words(member.post(me("version", work, 2), {"verb": "approve"}, follow=True))
    )
    assert "Good" in page

    member.post(me("share", work), {"user": acme.email("member2")})
    assert colleague.get(me("item", work)).status_code == 404
    set_share(acme.scope("space:default"), acme.email("member2"), "viewer", actor=acme.steward)
    assert colleague.get(me("version", work, 1)).getvalue() == b"one\n"
    assert "Cut off" in words(member.post(me("share", work), {"inherits": ""}, follow=True))
    assert colleague.get(me("item", work)).status_code == 404


def test_a_routine_shows_its_skips_and_a_member_undoes_only_their_own_pause(acme, chat, wait):
    routine = create_schedule("agent", "0 * * * *", conversation_id=chat, actor=acme.owner).id
    create_schedule(
        "agent", "0 * * * *", task="others", conversation_id=acme.talk("x"), actor=acme.owner
    )
    member, page = visit(acme, "member"), me("routine", routine)
    assert "others" not in words(member.get(me("routines")))
    member.post(page, {"verb": "pause"})
    wait(hours=1)
    keep_time()
    assert "because it was paused" in words(member.get(page))
    assert [
        member.post(page, {"verb": one}).status_code for one in ("run", "resume", "run", "run")
    ] == [403, 302, 302, 409]
    set_schedule_state(routine, "paused", actor=acme.owner)
    assert member.post(page, {"verb": "resume"}).status_code == 403
    assert visit(acme, "member2").get(page).status_code == 404


def test_the_workbench_keeps_or_rejects_a_candidate(acme, member, chat, wait):
    place, work = make(acme, "environment", chat), acme.make("a", chat)
    offer_candidate(place, work, actor=acme.agent)
    before = Workdir.objects.get().due_at
    wait(hours=2)
    assert "Reject the result" in words(member.get(me("workbench")))
    for verb in ("keep", "reject"):
        member.post(me("do", place, verb))
    assert Workdir.objects.get().due_at > before
    assert get_artifact(work, actor=acme.owner).latest.status == "rejected"
    assert "handed to telegram" in words(member.get(me("item", deliver(acme, chat))))


def test_a_memory_is_kept_or_forgotten_as_it_was_shown(acme, member, chat):
    kept, forgotten = (acme.remember(one, chat) for one in ("Likes tea", "Has a dog"))
    assert member.post(me("do", forgotten, "forget"), {"revision": 9}).status_code == 409
    for node_id, verb in ((kept, "confirm"), (forgotten, "forget")):
        member.post(me("do", node_id, verb), {"revision": acme.revision(node_id)})
    acme.erase(chat)
    assert shown(member.get(me("memories"))) == [kept]


def test_a_request_to_delete_what_is_only_shared_is_not_among_their_deletions(acme, member, chat):
    theirs = acme.make("plan", person="bo")
    set_share(scope_of(theirs), acme.email("member"), "viewer", actor=acme.steward)
    acme.ask_to_erase(theirs)
    own = acme.ask_to_erase(chat)
    assert [*member.get(me("data")).context["deletions"]] == [own]
