"""Markup in every field that a user or an agent fills in, on every page that a link leads to."""

import html
import re

from lifecycle.tenants.models import Agent
from tests.console.visitor import url, visit
from tests.member.conftest import guest, me
from tests.support.filling import fill

MARKUP = "\"'><i x-init=1>needle"


def crawl(client, start):
    """One page of each shape, by its path."""
    pages, waiting = {}, [start]
    while waiting:
        address = waiting.pop()
        shape = re.sub(
            "[0-9a-f-]{32,}",
            "" if address.startswith("/admin/") else r"\g<0>",
            address.partition("?")[0],
        )
        if shape not in pages:
            page = pages[shape] = client.get(address, follow=True)
            assert page.status_code in (200, 410), address
            if not page.streaming:
                waiting += map(
                    html.unescape, re.findall(rf'<a [^>]*href="({start}[^"#]*)', page.text)
                )
    return {shape: one.text for shape, one in pages.items() if "html" in one["Content-Type"]}


def test_it_stays_text_on_every_page(acme):
    owner, member = visit(acme, "owner"), visit(acme, "member")
    outsider = guest(acme, acme.email("member"))
    fill(acme, MARKUP, MARKUP)
    Agent.objects.filter(pk=acme.agent.agent_id).update(name=MARKUP)
    for client, start, least in (
        (owner, url("index"), 130),
        (member, me("home"), 35),
        (outsider, me("home"), 30),
    ):
        pages = crawl(client, start)
        if start == me("home"):
            pages["found"] = client.post(me("search"), {"words": MARKUP}).text
        assert sum("&lt;i x-init" in text for text in pages.values()) >= least
        for shape, text in pages.items():
            assert "<i x-init" not in text, shape
            assert not re.search(r'\s(x-[\w:.-]+|@[\w.]+)="[^"]*needle', text), shape
