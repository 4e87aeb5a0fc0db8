import socket
import time
from ipaddress import ip_address, ip_network

import pytest
from django.conf import settings as live_settings
from standardwebhooks import Webhook as Verifier
from standardwebhooks import WebhookVerificationError

from governance.holds import release_hold
from governance.models import Notice, Webhook, WebhookDelivery
from governance.webhooks import deliveries, messages, targets
from governance.webhooks.endpoints import add_webhook, remove_webhook
from lifecycle.catalog.states import restore, trash
from lifecycle.errors import InvalidInput
from lifecycle.journal.decisions import catch_up
from reconciler.tasks import run_tick
from tests.stores.conftest import offboard, retried, statuses
from tests.support.backups import back_up
from tests.support.company import receipt_of
from tests.support.factories import marker
from tests.support.files import found_in_files
from tests.support.servers import Background


def test_it_is_told_of_trash_holds_and_erasure_without_content(acme, rival, receiver, heartbeat):
    receiver.subscribe(acme)
    chat = acme.talk(secret := marker(), person=secret)
    memory = acme.remember(secret, chat)
    trash(rival.talk("x"), actor=rival.agent)
    trash(chat, actor=acme.agent)
    restore(chat, actor=acme.agent)
    acme.forget(memory)
    hold = acme.hold(chat)
    acme.ask_to_erase(chat)
    release_hold(hold.id, secret, actor=acme.steward)
    request = acme.approved(chat)
    heartbeat()

    told = receiver.taken()
    assert [one["type"] for one in told] == [
        *("node.trashed", "node.restored", "document.forgotten", "hold.placed"),
        *("erasure.blocked", "hold.released", "erasure.committed", "erasure.receipted"),
    ]
    ref, tenant = f"conv_{chat.hex}", {"tenant": str(acme.id)}
    assert told[0]["data"] == tenant | {"ids": [ref]}
    assert told[3]["data"] == tenant | {"hold": str(hold.id), "scope": f"conversation:{ref}"}
    assert (told[6]["data"]["erasure"], told[6]["data"]["ids"]) == (
        str(request.id),
        [ref, f"mem_{memory.hex}"],
    )
    assert secret not in str(receiver.requests)
    _, headers, body = receiver.requests[0]
    with pytest.raises(WebhookVerificationError):
        Verifier(receiver.secret).verify(body.replace(b"trashed", b"restored"), headers)
    needles = [receiver.secret.encode(), receiver.url.encode()]
    assert found_in_files(needles, live_settings.VAK_HOME.keys) == set()


def test_a_message_is_retried_with_one_id_until_vak_gives_up_and_says_so(
    acme, receiver, heartbeat, wait
):
    webhook, receiver.status = receiver.subscribe(acme, "node.trashed"), 302
    trash(acme.talk("x"), actor=acme.agent)
    heartbeat()
    heartbeat()
    assert len(receiver.requests) == 1
    for seconds in (*deliveries.RETRIES, 10**5):
        wait(seconds=seconds)
        acme.settle()
    assert len(receiver.requests) == len(deliveries.RETRIES) + 1
    assert Notice.objects.filter(kind="webhook_failing", subject_id=webhook.id).count() == 1
    (shown,) = acme.api("owner").get(f"/v1/webhooks/{webhook.id}/deliveries").json()["data"]
    assert (shown["status"], shown["outcome"]) == ("failed", "HTTP 302")

    receiver.status = 200
    assert acme.api("owner").post(f"/v1/webhooks/{webhook.id}/retry").json() == {"queued": 1}
    heartbeat()
    assert len(receiver.taken()) == len({one[1]["webhook-id"] for one in receiver.requests}) == 1


def test_a_required_one_holds_the_receipt_back_and_is_only_acknowledged(
    acme, receiver, monkeypatch
):
    monkeypatch.setattr(messages, "IDS_IN_A_MESSAGE", 2)
    name = f"webhook:{receiver.subscribe(acme, 'hold.placed', required=True).id}"
    own = [acme.talk("x", person="ana") for _ in range(3)]
    shared = acme.talk("x", person="ana")
    acme.say(shared, "y", person="bo")
    receiver.status = 500

    request = acme.erase("person:ana")

    assert (request.status, statuses(request)[name]) == ("failed", "failed")
    assert acme.status(own[0]) == "erased"
    receiver.status = 204
    check = receipt_of(retried(acme, request))["stores"][name]
    assert (check["status"], check["count"]) == ("acknowledged", 3)
    parts = [one["data"] for one in receiver.taken()]
    assert [one for part in parts for one in part["ids"]] == [f"conv_{one.hex}" for one in own]
    assert [(part["part"], part["parts"]) for part in parts] == [(1, 3), (2, 3), (3, 3)]
    assert parts[2]["partly_erased_ids"] == [f"conv_{shared.hex}"]


def test_an_optional_one_holds_nothing_back(acme, receiver):
    receiver.subscribe(acme)
    receiver.status = 500
    assert acme.erase(acme.talk("x")).status == "completed"


def test_a_removed_one_is_on_the_receipt_and_no_restore_brings_it_back_or_drops_one(acme, receiver):
    chat, before = acme.talk("x"), back_up()
    webhook, receiver.status = receiver.subscribe(acme, required=True), 500
    before()
    catch_up(acme.id)
    request, with_it = acme.erase(chat), back_up()
    assert request.status == "failed"

    remove_webhook(webhook.id, actor=acme.owner)
    with_it()
    catch_up(acme.id)

    check = receipt_of(retried(acme, request))["stores"][f"webhook:{webhook.id}"]
    assert (check["status"], "removed" in check["detail"]) == ("not_applicable", True)
    assert not Webhook.objects.exists()


def test_a_dead_one_delays_a_tenants_end_by_three_tries_only(acme, receiver):
    receiver.subscribe(acme)
    receiver.status, request = 500, offboard(acme)
    tries = [retried(acme, request).status for _ in range(3)]
    assert (tries, len(receiver.requests)) == (["executing", "executing", "completed"], 6)
    assert (Webhook.objects.count(), WebhookDelivery.objects.count()) == (0, 0)


@pytest.mark.parametrize(
    "address",
    [
        *("10.1.2.3", "172.16.0.1", "192.168.1.1", "127.0.0.1", "169.254.0.1", "100.64.0.1"),
        *("0.0.0.0", "224.0.0.1", "255.255.255.255", "::1", "::", "fe80::1", "fd00::1", "fec0::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "ff0e::1"),
    ],
)
def test_a_private_or_link_local_address_is_refused(address):
    with pytest.raises(InvalidInput, match="private or link-local"):
        targets.check_address(ip_address(address), is_tls=True)


def test_a_public_address_needs_https_and_an_allowed_one_doesnt(settings):
    settings.WEBHOOK_ALLOW = [ip_network("10.1.0.0/16")]
    targets.check_address(ip_address("10.1.2.3"), is_tls=False)
    targets.check_address(ip_address("8.8.8.8"), is_tls=True)
    for address, why in (("8.8.8.8", "https"), ("10.2.0.1", "private")):
        with pytest.raises(InvalidInput, match=why):
            targets.check_address(ip_address(address), is_tls=False)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1"])
def test_each_spelling_of_a_refused_address_is_refused(acme, receiver, settings, host):
    settings.WEBHOOK_ALLOW = []
    answer = acme.api("owner").post(
        "/v1/webhooks", {"url": receiver.url.replace("127.0.0.1", host)}
    )
    assert (answer.json()["error"]["code"], receiver.requests) == ("private_target", [])


def test_the_address_is_checked_again_at_each_send(acme, receiver, settings):
    webhook, settings.WEBHOOK_ALLOW = receiver.subscribe(acme), []
    sent = deliveries.send_test(webhook.id, actor=acme.owner)
    assert (sent.status, "private" in sent.outcome, receiver.requests) == ("failed", True, [])


@pytest.mark.parametrize(
    "url", ["ftp://127.0.0.1/", "http://a:b@127.0.0.1/", "http://127.0.0.1/a b", "http://[", "x"]
)
def test_a_bad_url_is_refused(acme, url):
    with pytest.raises(InvalidInput) as refusal:
        add_webhook(url, actor=acme.owner)
    assert (refusal.value.param, refusal.value.code) == ("url", "invalid_request")


def test_an_answer_that_never_ends_is_cut_off(receiver, monkeypatch):
    monkeypatch.setattr(targets, "TIMEOUT_SECONDS", 0.3)

    def drip():
        with server.accept()[0] as peer:
            while peer.send(b"H"):
                time.sleep(0.05)

    with socket.create_server(("127.0.0.1", 0)) as server:
        dripping = Background(drip)
        with pytest.raises(deliveries.HTTPException):
            targets.post(f"http://127.0.0.1:{server.getsockname()[1]}/", {}, b"{}")
        assert isinstance(dripping.outcome(), OSError)


def test_a_slow_one_rests_and_no_tick_waits_for_it(acme, receiver, monkeypatch, heartbeat, wait):
    monkeypatch.setattr(deliveries, "SLOW_SECONDS", 0)
    receiver.subscribe(acme)
    receiver.status = 500
    trash(acme.talk("x"), actor=acme.agent)
    run_tick(str(acme.id))
    assert receiver.requests == []
    heartbeat()
    trash(acme.talk("y"), actor=acme.agent)
    heartbeat()
    assert len(receiver.requests) == 1
    receiver.status = 204
    wait(minutes=2)
    heartbeat()
    assert len(receiver.taken()) == 2


def test_a_message_that_it_wont_take_doesnt_keep_the_last_ones_from_it(acme, receiver):
    receiver.subscribe(acme)
    receiver.status = 400
    trash(acme.talk("x"), actor=acme.agent)
    acme.settle()
    receiver.status = 204
    receipt = receipt_of(retried(acme, offboard(acme)))
    assert [one["type"] for one in receiver.taken()] == ["erasure.committed", "tenant.purged"]
    assert "never taken: 1" in receipt["stores"]["webhooks"]["detail"]


def test_what_to_erase_is_sent_although_a_restore_dropped_the_message(acme, receiver):
    receiver.subscribe(acme)
    chat, restore_database, receiver.status = acme.talk("x"), back_up(), 500
    acme.erase(chat)
    restore_database()
    receiver.status = 204
    acme.settle()
    assert receiver.taken("erasure.committed")[0]["data"]["ids"] == [f"conv_{chat.hex}"]
