from datetime import timedelta

from erasure.models import ErasureRequest, Receipt
from erasure.receipts import verify_receipt
from governance.holds import release_hold
from lifecycle import clock
from lifecycle.access.actor import Via
from lifecycle.catalog.states import trash
from lifecycle.tenants.models import Tenant
from tests.console.visitor import confirm, status_of, url, visit, words


def test_erasing_takes_a_preview_a_typed_word_and_the_worker(acme):
    node_id, bystander = acme.talk("one", "two"), acme.talk("three")
    client, address = visit(acme, "steward"), url("erase", node_id)
    assert client.post(url("erasures"), {"conversation": node_id})["Location"] == address
    assert "Erase 1 conversation with 2 messages?" in words(client.get(address))
    assert confirm(client, address, typed="yes").status_code == 400
    assert not ErasureRequest.objects.exists()

    progress = confirm(client, address, typed="ERASE")["Location"]
    assert status_of(acme, node_id) == "erasing"
    assert client.get(progress)["Refresh"]
    acme.settle()
    finished = client.get(progress)
    assert "Refresh" not in finished
    assert words(finished).count("Verified") == 3
    assert status_of(acme, node_id) == "erased"
    assert acme.texts(bystander) == ["three"]

    resent = {"typed": "ERASE", "digest": ErasureRequest.objects.get().confirm_digest}
    assert client.post(address, resent)["Location"] == progress


def test_a_changed_preview_is_shown_again_and_a_hold_blocks(acme):
    node_id, client = acme.talk("one"), visit(acme, "steward")
    address = url("erase", node_id)
    stale = client.get(address).context["prompt"].digest
    acme.hold(node_id)
    again = client.post(address, {"typed": "ERASE", "digest": stale})
    assert again.status_code == 409
    assert "This is the new preview" in words(again)
    assert "1 hold will block this" in words(again)
    assert stale not in again.text
    assert not ErasureRequest.objects.exists()

    blocked = words(client.get(confirm(client, address, typed="ERASE")["Location"]))
    assert "A hold covers it. It erased nothing." in blocked
    assert "A lawsuit" in blocked
    assert acme.texts(node_id) == ["one"]


def test_a_members_request_waits_for_a_steward_who_saw_the_current_preview(acme):
    member, steward = visit(acme, "member"), visit(acme, "steward")
    node_id = acme.talk("one", person=acme.email("member"))
    hold = acme.hold(node_id)
    confirm(member, url("erase", node_id), typed="ERASE")
    acme.settle()
    assert acme.texts(node_id) == ["one"]
    assert "Waiting for approval" in words(steward.get(url("erasures", show="waiting")))

    request = ErasureRequest.objects.get()
    address = url("approve", request.id)
    while_held = steward.get(address).context["prompt"].digest
    release_hold(hold.id, "Settled", actor=acme.steward)
    assert steward.post(address, {"typed": "ERASE", "digest": while_held}).status_code == 409
    assert status_of(acme, node_id) == "open"

    confirm(steward, address, typed="ERASE")
    acme.settle()
    assert status_of(acme, node_id) == "erased"
    assert "by a member, in the console" in words(member.get(url("receipt", request.id)))


def test_cancelling_brings_it_back_until_it_is_too_late(acme, wait):
    node_id, client = acme.talk("one"), visit(acme, "steward")
    request = acme.ask_to_erase(node_id)
    wait(minutes=16)
    assert "Pending Overdue" in words(client.get(url("erasures")))
    assert "1 overdue" in words(client.get(url("index")))
    client.post(url("cancel", request.id))
    assert acme.texts(node_id) == ["one"]
    assert client.get(url("receipt", request.id)).status_code == 409
    assert client.get(url("approve", request.id)).status_code == 409
    assert client.post(url("cancel", acme.erase(node_id).id)).status_code == 409


def test_the_download_is_the_signed_bytes_and_the_page_retells_them(acme):
    request = acme.ask_to_erase(acme.talk("one", "two"), acme.user("owner").actor(Via.CLI))
    acme.settle()
    client = visit(acme, "auditor")
    file, key = client.get(url("receipt_file", request.id)), client.get(url("public_key"))
    assert file.content == Receipt.objects.get().signed.encode()
    assert file["Content-Disposition"].startswith("attachment")
    receipt = verify_receipt(file.content, key.content)

    Tenant.objects.update(name="Renamed")
    ErasureRequest.objects.update(erased={}, requested_via="api")
    page = words(client.get(url("receipt", request.id)))
    for told in (
        "Acme erased 1 conversation with 2 messages",
        "by an owner, from the local command line",
        *(limit["text"] for limit in receipt["limits"]),
        *(store["detail"] for store in receipt["stores"].values()),
        *("Ends by", receipt["outside_reach"]["note"], receipt["backups"]["note"]),
        *(file.json()["signature"], "vak data verify-receipt"),
    ):
        assert told in page
    assert "Renamed" not in page
    assert "Sign out" not in page


def test_expiry_is_shown_from_the_plan_to_the_receipt(acme, wait):
    with clock.shifted(-timedelta(days=31)):
        node_id = acme.talk("one")
        trash(node_id, actor=acme.owner)
    client, history = visit(acme, "steward"), url("conversation_lifecycle", node_id)
    assert "Stage trash for erasure" in words(client.get(history))
    acme.settle()
    request = ErasureRequest.objects.get()
    assert "It can still be restored" in words(client.get(history))
    assert "Trash whose window had ended" in words(client.get(url("lifecycle")))
    assert "can be restored until" in words(client.get(url("erasure", request.id)))
    assert 'value="restore"' in client.get(history).text
    wait(minutes=11)
    acme.settle()
    assert "its time in the trash had ended" in words(client.get(url("conversation", node_id)))
    assert "by the retention policy" in words(client.get(url("receipt", request.id)))
