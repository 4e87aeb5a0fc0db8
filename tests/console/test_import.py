import json
import tempfile

from django.core.files.uploadedfile import SimpleUploadedFile
from playwright.sync_api import expect

from tests.console.browser import press, serious_findings, signed_in
from tests.console.visitor import link_for, stranger, url, visit, words
from tests.support.importing import posted, slack_export, wait_for_imports

EXPORT = slack_export(general=[posted("ANA", "hello")])


def send(client, data=EXPORT, headers=None, name="export.zip", **fields):
    fields["export"] = SimpleUploadedFile(name, data)
    return client.post(url("import"), fields, headers=headers)


def test_a_dry_run_and_then_the_import(acme):
    client = visit(acme, "owner")
    assert "Would import 1 conversation with 1 message" in words(send(client, dry_run="yes"))
    assert acme.find("hello") == []
    *_, last = send(client, headers={"Accept": "application/x-ndjson"}).streaming_content
    assert "Imported 1 conversation" in json.loads(last)["markup"]
    assert len(acme.find("hello")) == 1


def test_an_import_goes_on_when_its_page_is_left(acme):
    client = visit(acme, "owner")
    response = send(client, headers={"Accept": "application/x-ndjson"})
    assert "Running" in words(client.get(url("imports")))
    assert client.get(url("imports"), {"pulse": ""}).content
    response.close()
    wait_for_imports()
    assert "Completed Imported 1 conversation" in words(client.get(url("imports")))
    assert len(acme.find("hello")) == 1


def test_a_large_upload_is_not_spooled_in_the_clear(acme, monkeypatch):
    """Django's own handlers would, and here they would fail to."""
    monkeypatch.setattr(tempfile, "tempdir", "/nowhere")
    export = slack_export({"F1": bytes(3 * 10**6)}, general=[posted("ANA", "hello")])
    assert "Imported 1 conversation" in words(send(visit(acme, "owner"), export))


def test_what_cannot_be_read_is_shown_as_text(acme):
    client = visit(acme, "owner")
    page = send(client, b"{oops", name="<b>.json")
    assert "<b>.json, line 1: " in words(page)
    assert send(client, b"PK\3\4 cut off").status_code == 400


def test_it_needs_the_forms_token(acme):
    client = stranger(enforce_csrf_checks=True)
    client.get(link_for(acme, "owner"))
    token = client.get(url("import")).context["csrf_token"]
    assert (send(client).status_code, acme.find("hello")) == (403, [])
    assert send(client, csrfmiddlewaretoken=str(token)).status_code == 200


def test_in_a_browser_the_file_stays_chosen_from_the_dry_run_to_the_import(acme, address):
    with signed_in(acme, address, "owner") as (page,):
        page.goto(address + url("import"))
        for data, button, shown in (
            (b"PK\3\4 cut off", "Import", "ZIP"),
            (EXPORT, "Dry run", "Would import 1 conversation"),
            (None, "Import", "Imported 1 conversation"),
        ):
            if data:
                file = {"name": "export.zip", "mimeType": "application/zip", "buffer": data}
                page.get_by_label("Export", exact=True).set_input_files(file)
            press(page, button)
            expect(page.locator("[data-report], .problem").filter(has_text=shown)).to_be_visible()
        expect(page.get_by_label("Person")).to_be_empty()
        assert serious_findings(page) == []
        page.get_by_role("link", name="Running and earlier imports").click()
        expect(page.get_by_role("cell", name="Completed")).to_be_visible()
        assert serious_findings(page) == []
    assert len(acme.find("hello")) == 1
