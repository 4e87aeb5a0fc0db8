import io
import json
import zipfile
from datetime import timedelta

from governance.exports.archive import verify_bundle
from governance.exports.building import carry_out
from governance.models import Export
from lifecycle import clock
from lifecycle.catalog.states import trash
from lifecycle.keystore import signing
from lifecycle.runs.models import Run
from tests.console.visitor import confirm, url, visit, words
from tests.support.factories import marker


def newest():
    return Export.objects.latest("run__created_at").pk


def fetch(client):
    """Build the newest export, and give its files by name."""
    carry_out(newest())
    data = client.get(url("export_bundle", newest())).getvalue()
    with zipfile.ZipFile(io.BytesIO(data)) as bundle:
        return {name: bundle.read(name).decode() for name in bundle.namelist()}


def test_from_the_picker_to_a_bundle_that_verifies(acme, tmp_path):
    person, hers, other = marker(), marker(), marker()
    acme.talk(hers, person=person)
    acme.talk(other, person="bob")
    client = visit(acme, "steward")
    assert client.post(url("new_export"), {"covers": "person", "person": "x"}).status_code == 400
    preview = client.post(url("new_export"), {"covers": "person", "person": person}).url
    assert person not in preview
    assert person in words(client.get(preview))
    assert not Export.objects.exists()

    address = confirm(client, preview).url
    assert client.get(url("export_bundle", newest())).status_code == 409
    Run.objects.update(status="running", done=3, total=8)
    page = client.get(address)
    assert "3 of 8 items" in words(page)
    assert page["Refresh"]

    text = "".join(fetch(client).values())
    assert (hers in text, other in text) == (True, False)
    page = client.get(address)
    assert "Refresh" not in page
    assert "1 conversation with 1 message" in words(page)

    key, file = client.get(url("public_key")).content, tmp_path / "bundle.zip"
    file.write_bytes(client.get(url("export_bundle", newest())).getvalue())
    assert verify_bundle(file, key)["id"] == str(newest())
    receipt = signing.verify(client.get(url("export_receipt", newest())).getvalue(), "receipt", key)
    assert receipt["bundle"]["sha256"] in page.text


def test_an_export_under_a_hold_has_the_trash_and_one_of_a_scope_does_not(acme):
    binned, client = marker(), visit(acme, "steward")
    trash(acme.talk(binned), actor=acme.owner)
    confirm(client, url("new_export", scope=acme.scope("agent:agent")))
    assert binned not in "".join(fetch(client).values())
    confirm(client, url("new_export", hold=acme.hold("agent:agent").id))
    assert binned in "".join(fetch(client).values())


def test_a_member_exports_and_sees_only_their_own(acme):
    own, other, client = marker(), marker(), visit(acme, "member")
    acme.talk(own, person=acme.email("member"))
    others = acme.talk(other, person="bob")
    acme.export(others)
    for scope in (acme.scope(others), acme.scope("person:bob"), acme.scope("tenant:Acme")):
        assert client.post(url("new_export", scope=scope)).status_code in (403, 404)

    confirm(client, client.get(url("new_export")).url)
    text = "".join(fetch(client).values())
    assert (own in text, other in text) == (True, False)
    assert [row.export.pk for row in client.get(url("exports")).context["rows"]] == [newest()]
    assert "Download the bundle" in words(client.get(url("export", newest())))


def test_discarding_erases_the_bundle_and_not_its_source(acme):
    node_id, client = acme.talk("one"), visit(acme, "steward")
    acme.export(node_id)
    confirm(client, url("discard_export", newest()))
    assert "is being erased" in words(client.get(url("export", newest())))
    acme.settle()
    assert "The bundle is gone" in words(client.get(url("export", newest())))
    assert client.get(url("export_bundle", newest())).status_code == 410
    assert acme.texts(node_id) == ["one"]


def test_a_failed_export_says_why(acme):
    client = visit(acme, "owner")
    confirm(client, url("new_export", scope=acme.scope("tenant:Acme")))
    Run.objects.update(attempts=3)
    carry_out(newest())
    page = client.get(url("export", newest()))
    assert "No bundle was made. It was cut off 3 times." in words(page)
    assert "Refresh" not in page


def test_an_audit_export_has_the_chosen_records_and_an_auditor_fetches_it(acme, wait):
    acme.hold(acme.talk("before"))
    wait(days=2)
    during = acme.talk("during")
    acme.hold(during)
    client, today = visit(acme, "steward"), clock.now().date()
    chosen = {"covers": str(acme.scope("tenant:Acme")), "kinds": ["hold"], "first_day": today}
    refused = client.post(url("audit_export"), chosen | {"end_day": today - timedelta(1)})
    assert "The range must start before it ends" in words(refused)
    assert not Export.objects.exists()

    client.post(url("audit_export"), chosen)
    auditor = visit(acme, "auditor")
    (record,) = map(json.loads, fetch(auditor)["audit.jsonl"].splitlines())
    assert (record["event"], record["subject_id"]) == ("hold.placed", str(during))
    assert url("export_bundle", newest()) in auditor.get(url("audit_export")).text
    page = words(auditor.get(url("export", newest())))
    assert "Kinds of record Holds" in page
    assert "vak data verify-export vak-audit-" in page
