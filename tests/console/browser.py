"""A real browser that fails the test on any script error, refused resource or outside request."""

import re
import shutil
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from tests.console.visitor import link_for

FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
]
# The browser logs the status of a form that is shown again, and of a page about what is gone.
_MEANT = re.compile("status of (400|410)")
# An address such as `data:` has no host.
_OWN_HOSTS = ("127.0.0.1", "localhost", None)


@contextmanager
def browsing():
    """Give a function that opens a page in a session of its own."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("The program chromium is missing.")
    problems = []

    def note(line):
        if line.type == "error" and not _MEANT.search(line.text):
            problems.append(line.text)

    def note_outside(request):
        if urlsplit(request.url).hostname not in _OWN_HOSTS:
            problems.append(f"An outside request: {request.url}")

    def new_page(**options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", note)
        page.on("request", note_outside)
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield new_page
        browser.close()
    assert not problems, problems


def serious_findings(page):
    """What axe calls serious or critical on the page as it stands, a line for each element."""
    return [
        f"{urlsplit(page.url).path}: {found['id']}: {node['html'][:200]}"
        for found in Axe().run(page).response["violations"]
        if found["impact"] in ("serious", "critical")
        for node in found["nodes"]
    ]


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


@contextmanager
def signed_in(company, address, *roles):
    links = [link_for(company, role) for role in roles]
    with browsing() as new_page:
        pages = [new_page() for _ in roles]
        for page, link in zip(pages, links, strict=True):
            page.goto(address + link)
            press(page, "Not now", "link")
        yield pages
