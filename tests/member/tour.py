"""The member pages on a phone, as the demo's member."""

import re

from playwright.sync_api import expect

from tests.console.browser import serious_findings
from tests.member.conftest import me

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True}
# A page, the links to follow from it, and the raw evidence at their end.
DRILL_DOWNS = [
    ("home", ["Holiday balance"], "How many days of holiday do I have left?"),
    ("trash", [re.compile("^Conversation from")], "27 days left to restore it"),
    ("data", ["Receipt"], "deleted 1 conversation with 2 messages"),
    ("data", [re.compile(r"^Memories: \d"), re.compile("^Noor has"), "Holiday balance"], "11 days"),
    ("library", ["Yours", "count.txt", "Share…"], "Break inheritance"),
    ("routines", ["reorder-parts", "Open its conversation"], "Entries in the environment: 0"),
    ("workbench", [re.compile("^sh -c")], "stdout"),
    ("activity", ["count.txt waits for review", "Stock count"], "Entries in the environment"),
]


def tour(page, address, erased_id):
    """Gives axe's findings, and each page that is wider than the phone."""
    findings = []

    def audit():
        findings.extend(serious_findings(page))
        if page.evaluate("document.documentElement.scrollWidth") > PHONE["viewport"]["width"]:
            findings.append(f"{page.url} is too wide")

    for number, (name, links, evidence) in enumerate(DRILL_DOWNS):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        assert page.goto(address + me(name)).ok
        audit()
        for link in links:
            with page.expect_navigation():
                page.locator("main").get_by_role("link", name=link, exact=True).first.click()
        audit()
        expect(page.locator("main")).to_contain_text(evidence)
    page.goto(address + me("item", erased_id))
    expect(page.get_by_role("heading")).to_have_text("Why is this gone?")
    audit()
    return findings
