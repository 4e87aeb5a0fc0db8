"""A steward's work in a real browser. The test plays the worker, so that it can stop midway."""

import re

from django.db import connection
from playwright.sync_api import expect

from erasure import saga
from erasure.models import ErasureRequest
from governance.retention.labels import find_label
from governance.retention.settings import change_settings
from lifecycle.catalog.nodes import get_node
from lifecycle.keystore.models import Job
from reconciler.jobs import carry_out
from tests.backups.conftest import back_up
from tests.console.browser import press, signed_in
from tests.console.visitor import link_for, url
from tests.support.company import receipt_of
from tests.support.servers import Background

ANA = "ana@x.example"


def aside(work):
    """Playwright runs an event loop in the test's thread, where Django refuses to query."""
    outcome = Background(work).outcome()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def go_to(page, entry):
    """An entry of the navigation has its icon's name in front."""
    page.get_by_role("link", name=re.compile(rf"^[a-z_]+ {entry}$")).first.click()


def see(page, text):
    expect(page.locator("main.page, main.vak").get_by_text(text).first).to_be_visible()


def test_a_person_is_erased_across_three_chats_and_two_agents(acme, address):
    own = [acme.talk("Lost parcel", person=ANA), acme.talk("Refund", person=ANA, agent="agent2")]
    group = acme.talk("Team lunch", person="bo")
    acme.say(group, "I am vegan", person=ANA)
    acme.say(group, "Noted", person="bo")

    with signed_in(acme, address, "steward", "owner") as (steward, owner):
        go_to(steward, "People")
        steward.get_by_label("Identity").fill(ANA)
        press(steward, "Find the person")
        see(steward, "3 conversations")
        press(steward, "Erase…", "link")
        see(steward, "2 conversations and their turns in 1 shared conversation")
        steward.get_by_label("Type ERASE to confirm").fill("ERASE")
        press(steward, "Ask for approval")
        see(steward, "since you requested it")

        owner.goto(steward.url)
        press(owner, "Review and approve…", "link")
        owner.get_by_label("Type ERASE to confirm").fill("ERASE")
        press(owner, "Approve the erasure")
        see(steward, "the worker is erasing it")
        aside(acme.settle)
        see(steward, "Each of Vak's stores was checked afterwards")
        press(steward, "View the receipt", "link")
        see(steward, "Acme erased 2 conversations and their turns in 1 shared conversation")

        go_to(owner, "Conversations")
        expect(owner.locator("tbody tr")).to_have_count(1)
        press(owner, "Team lunch", "link")
        turns = ["Team lunch", "[This message was erased.]", "Noted"]
        expect(owner.locator(".chat .said")).to_have_text(turns)

    assert [acme.status(one) for one in own] == ["erased", "erased"]
    assert acme.find("vegan") == []
    assert receipt_of(ErasureRequest.objects.get())["approved_by_two_people"]


def test_a_hold_placed_in_the_middle_of_an_erasure_blocks_the_rest(acme, address, monkeypatch):
    monkeypatch.setattr(saga, "BATCH", 1)
    chats = [acme.talk("hello", person=ANA) for _ in range(3)]
    request = acme.approved(f"person:{ANA}")
    checked_at = saga.stage(acme.id, request.id)

    with signed_in(acme, address, "steward", "owner") as (steward, owner):
        go_to(owner, "Erasure requests")
        owner.get_by_role("link", name="Erase 3 conversations").click()
        checked_at = aside(lambda: saga.commit_batch(acme.id, request.id, checked_at))
        see(owner, "So far: 1 conversation")

        go_to(steward, "Holds")
        press(steward, "Place a hold", "link")
        expect(steward.get_by_label("Person", exact=True)).to_be_hidden()
        steward.get_by_label("What it covers").select_option("person")
        steward.get_by_label("Person", exact=True).fill(ANA)
        steward.get_by_label("Reason").fill("A letter from her lawyer")
        press(steward, "Place the hold")
        see(steward, "It covers 2 conversations")

        assert aside(lambda: saga.commit_batch(acme.id, request.id, checked_at)) == 0
        aside(acme.settle)
        see(owner, "This request was blocked")
        see(owner, "Before it stopped, it had erased 1 conversation")
        see(owner, "A letter from her lawyer")
        press(owner, "View the receipt", "link")
        see(owner, "stopped before it finished, by 1 hold")

    assert acme.status(chats[0]) == "erased"
    assert [acme.texts(one) for one in chats[1:]] == [["hello"], ["hello"]]


def test_shortening_a_label_shows_its_impact_and_needs_the_typed_word(acme, address):
    chats = [acme.talk("hello") for _ in range(2)]
    label = find_label(str(acme.label("agent:agent", delete_after=365)), actor=acme.owner)

    def periods():
        return [get_node(one, actor=acme.owner).expire_days for one in chats]

    with signed_in(acme, address, "steward") as (page,):
        go_to(page, "Retention")
        page.get_by_role("link", name=label.name).first.click()
        press(page, "Edit", "link")
        page.get_by_label("Conversations: End after").fill("20 days")
        press(page, "Preview the change")
        see(page, "2 stored items will end sooner")
        within = page.get_by_role("row", name="Within 30 days").get_by_role("cell")
        expect(within).to_have_text(["Within 30 days", "2", "0", "0", "0"])

        page.get_by_label("Type SHORTEN to confirm").fill("yes")
        press(page, "Shorten the label")
        see(page, "Type SHORTEN, in capitals")
        assert aside(periods) == [365, 365]
        page.get_by_label("Type SHORTEN to confirm").fill("SHORTEN")
        press(page, "Shorten the label")
        see(page, "Erased after 20 days.")

    assert periods() == [20, 20]


def test_a_member_trashes_restores_and_deletes_and_nothing_shows_it_again(acme, address):
    change_settings(members_erase=True, actor=acme.steward)
    chat, api = acme.talk("My parcel is late", person=acme.email("member")), acme.api()
    acme.remember("Waits for a parcel", chat)
    acme.talk("Another parcel", person="bo")

    def shown():
        """In a search, in a recall, and to the agent that builds its prompt."""
        items = api.get(f"/v1/conversations/{chat}/items")
        return (
            chat in acme.find("parcel"),
            bool(acme.recall("parcel", scopes=[acme.scope(f"person:{acme.email('member')}")])),
            "parcel" in items.text,
        )

    def to_the_trash():
        page.get_by_text("Options").click()
        press(page, "Move to trash")
        expect(page.locator("main")).to_contain_text("30 days left")

    with signed_in(acme, address, "member") as (page,):
        press(page, "My parcel is late", "link")
        to_the_trash()
        assert aside(shown) == (False, False, False)
        press(page, "Restore")
        expect(page.locator(".chat")).to_contain_text("My parcel is late")
        assert aside(shown) == (True, True, True)
        to_the_trash()
        press(page, "Delete permanently…", "link")
        expect(page.locator("main")).to_contain_text("1 conversation with 1 message, plus 1 memory")
        press(page, "Delete permanently")
        expect(page.locator("main")).to_contain_text("is being deleted")
        aside(acme.settle)
        press(page, "Open the receipt", "link")
        expect(page.locator("main")).to_contain_text("Acme deleted 1 conversation")
        press(page, "Search", "link")
        page.get_by_label("Words to find").fill("parcel")
        press(page, "Search")
        expect(page.locator("main")).to_contain_text("Nothing of yours has that")
    assert (shown(), len(acme.find("parcel"))) == ((False, False, False), 1)


def test_a_restore_applies_erasures_again(acme, address, tmp_path):
    erased, kept = acme.talk("Regretted"), acme.talk("Wanted")
    back_up(tmp_path / "backups")
    acme.erase(erased)

    with signed_in(acme, address, "owner") as (page,):
        page.goto(address + url("backups"))
        press(page, "Restore…", "link")
        see(page, "1 finished erasure")
        page.get_by_label("Type RESTORE to confirm").fill("RESTORE")
        with page.expect_navigation():
            page.locator("main").get_by_role("button", name="Restore").click()
        page.goto("about:blank")
        aside(lambda: carry_out(Job.objects.get().id))
        page.goto(address + aside(lambda: link_for(acme, "owner")))
        page.goto(address + url("backups"))
        see(page, "Restored to")
        page.goto(address + url("conversation", erased))
        see(page, "This was erased on")
        page.goto(address + url("conversation", kept))
        expect(page.locator(".chat")).to_contain_text("Wanted")
    connection.close()  # The restore ended it.
