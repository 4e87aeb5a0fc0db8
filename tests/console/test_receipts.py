"""What a finished erasure says of each store, and verifying it again."""

import json
import re

from erasure.models import ErasureRequest, Receipt, Recheck
from erasure.receipts import verify_receipt
from lifecycle.evidence.reports import Cost, report
from tests.console.visitor import url, visit, words
from tests.support.company import receipt_of


def test_each_store_is_told_apart_and_acknowledged_is_never_verified(acme, receiver, settings):
    settings.BACKUP_RETENTION_DAYS = 35
    receiver.subscribe(acme, required=True)
    request, client = acme.erase(acme.talk("one")), visit(acme, "auditor")
    settings.BACKUP_RETENTION_DAYS = None
    receipt = receipt_of(request)
    (backup,) = receipt["backups"]["holding_ciphertext"]
    for name in ("erasure", "receipt"):
        page = client.get(url(name, request.id))
        (row,) = re.findall(r"(?s)<td>Required webhook.*?</tr>", page.text)
        assert "Acknowledged" in row
        assert "verified" not in row.lower()
        assert words(page).count("Not applicable It is not deployed.") == 3
        keys = receipt["stores"]["keystore"]
        assert re.search(f"{re.escape(keys['detail'])} [^.]* UTC {keys['count']} ", words(page))
        assert f'backups expire by <time datetime="{backup["expires_at"][:-1]}' in page.text


def test_a_receipt_from_before_stores_were_counted_has_no_figure(acme):
    request = acme.erase(acme.talk("one"))
    signed = json.loads(Receipt.objects.get().signed)
    for store in signed["receipt"]["stores"].values():
        del store["count"]
    Receipt.objects.update(signed=json.dumps(signed))
    request.checks.update(count=None)
    client = visit(acme, "auditor")
    for name in ("erasure", "receipt"):
        assert words(client.get(url(name, request.id))).count("Not counted") == 4


def test_verifying_again_keeps_each_signed_result(acme, redis):
    request, other = (acme.erase(acme.talk("one", person=acme.email("member"))) for _ in range(2))
    client, address = visit(acme, "auditor"), url("verify_again", request.id)
    passed = client.post(address, {"next": url("receipt", request.id)}, follow=True)
    assert passed.redirect_chain == [(url("receipt", request.id), 302)]
    assert "Vak's stores have nothing of it" in words(passed)

    redis.stop()
    page = client.post(address, follow=True)
    assert re.search("Failed .* auditor@acme.example .* clear: Redis .* Passed", words(page))
    assert "The latest check failed" in words(page)
    key = client.get(url("public_key")).content
    files = re.findall(r'href="([^"]*/rechecks/[^"]*json)"', page.text)
    results = [verify_receipt(client.get(one).content, key)["passed"] for one in files]
    assert results == [False, True]
    assert client.get(url("recheck_file", other.id, Recheck.objects.first().id)).status_code == 404
    log = words(client.get(url("audit")))
    assert re.search("verified again A store failed .* verified again Passed", log)


def test_expired_evidence_speaks_of_no_key_and_no_item(acme, wait):
    report([Cost(), Cost()], actor=acme.agent)
    wait(days=31)
    assert "Events have reached 30 days" in words(visit(acme, "steward").get(url("lifecycle")))
    acme.settle()
    request, client = ErasureRequest.objects.get(), visit(acme, "steward")
    queue = words(client.get(url("erasures")))
    assert "Erase 2 evidence events Evidence events that had reached their age" in queue
    assert "Evidence events expired 2 events, by policy" in words(client.get(url("audit")))
    for name in ("erasure", "receipt"):
        page = words(client.get(url(name, request.id)))
        assert "rased 2 evidence events" in page
        assert not re.search("Keys destroyed|destroyed the key|encryption key|that it takes", page)
