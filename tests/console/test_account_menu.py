import pytest
from playwright.sync_api import expect

from tests.console.browser import serious_findings, signed_in
from tests.console.visitor import url


@pytest.mark.soak
def test_it_can_be_read_while_it_is_open(acme, address):
    email = acme.email("auditor")
    with signed_in(acme, address, "auditor") as (page,):
        page.goto(address + url("holds"))
        page.get_by_text(email).first.click()
        menu = page.get_by_role("link", name="Your account").locator("..")
        expect(menu).to_have_css("opacity", "1")
        assert serious_findings(page) == []
