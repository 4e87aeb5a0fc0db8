"""The main job, in a real browser against a real server and worker."""

import json
import re
from datetime import datetime
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from tests.console.browser import browsing, press
from tests.support.factories import marker

EMAIL, PASSWORD, ZONE = "ana@acme.example", "a long walk by the canal", "Asia/Kathmandu"


def search(page, word):
    page.get_by_role("link", name="forum Conversations").click()
    page.get_by_label("Words").fill(word)
    press(page, "Search")
    expect(page.get_by_text("A search covers")).to_be_visible()
    return page.locator("tbody tr")


def download(page, name, folder):
    with page.expect_download() as started:
        press(page, name, "link")
    started.value.save_as(path := folder / started.value.suggested_filename)
    return path


def test_from_first_run_to_a_receipt_that_verifies_offline(install, tmp_path):
    word, other, chats = marker(), marker(), tmp_path / "chats.jsonl"
    chats.write_text(
        "\n".join(
            json.dumps({"messages": [{"role": "user", "content": text} for text in texts]})
            for texts in (("Lost parcel", f"It says {word}"), ("Refund", other), ("Hours",))
        )
    )
    install.serve()
    addresses = []

    with browsing() as new_page:
        page = new_page(timezone_id=ZONE)
        page.on("request", lambda request: addresses.append(request.url))

        page.goto(install.setup_url)
        page.get_by_label("Organization name").fill("Acme")
        page.get_by_label("Your email").fill(EMAIL)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Create the organization")
        press(page, "Sign out")
        page.get_by_label("Email").fill(EMAIL)
        page.get_by_label("Password").fill(PASSWORD)
        press(page, "Sign in")
        expect(page.get_by_role("heading", name="Data health")).to_be_visible()

        install.run("import", chats, "--agent", "Support")
        expect(search(page, word)).to_have_count(1)
        time = page.locator("tbody time").last
        local = datetime.fromisoformat(time.get_attribute("datetime")).astimezone(ZoneInfo(ZONE))
        expect(time).to_contain_text(f"{local:%H:%M}")
        press(page, "Lost parcel", "link")
        expect(page.get_by_text(word)).to_be_visible()
        address = page.url
        page.go_back()
        expect(page.locator("tbody tr")).to_have_count(3)

        page.goto(address)
        press(page, "Move to the trash…")
        press(page, "Move 1 conversation to the trash")
        expect(page.get_by_text("This is in the trash")).to_be_visible()
        expect(search(page, word)).to_have_count(0)
        page.get_by_label("Words").clear()
        page.get_by_label("Status").select_option("trashed")
        press(page, "Search")
        page.wait_for_url("**/?status=trashed")
        page.get_by_label("Tick all on this page").check()
        press(page, "Restore")
        expect(page.get_by_text("Restored 1 conversation.")).to_be_visible()
        expect(search(page, word)).to_have_count(1)

        press(page, "Erase…", "link")
        page.get_by_label("Type ERASE to confirm").fill("ERASE")
        press(page, "Erase 1 conversation with 2 messages")
        expect(page.get_by_text("Erased 1 conversation")).to_be_visible(timeout=30_000)
        receipt = download(page, "Download the receipt", tmp_path)
        key = download(page, "Download the public key", tmp_path)
        press(page, "View the receipt", "link")
        expect(page.get_by_text("Acme erased 1 conversation with 2 messages")).to_be_visible()
        page.emulate_media(media="print")
        expect(page.get_by_role("button", name="Print")).to_be_hidden()
        page.emulate_media(media="screen")
        press(page, "Back to the request", "link")
        expect(search(page, word)).to_have_count(0)
        expect(search(page, other)).to_have_count(1)

    assert all(one.startswith(install.url) and word not in one for one in addresses)
    assert word not in install.log.read_text()

    install.stop()
    check = ("data", "verify-receipt", receipt, "--public-key", key)
    assert "genuine" in install.run(*check).stdout
    receipt.write_bytes(re.sub(b'"messages":2', b'"messages":3', receipt.read_bytes()))
    assert "doesn't match" in install.run(*check, expect=1).stderr
