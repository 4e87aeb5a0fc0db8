"""Markup in every field that a user or an agent fills in, on every page that a link leads to."""

import html
import re

from erasure.models import SubjectKind
from erasure.subjects import open_request, refuse
from governance.holds import place_hold
from governance.retention.changes import Attach, Save
from lifecycle.artifacts.writing import add_comment
from lifecycle.channels import deliveries
from lifecycle.channels.senders import admit
from lifecycle.checkpoints.captures import capture
from lifecycle.conversations.writing import create_conversation
from lifecycle.runs.requests import run_now
from lifecycle.runs.schedules import create_schedule
from lifecycle.tenants import bindings
from lifecycle.tenants.directory import provide_agent
from lifecycle.tenants.models import Agent, Tenant
from lifecycle.tracked.executions import add_output
from lifecycle.tracked.inbox import post_entry
from lifecycle.tracked.items import Turn
from reconciler.incidents import report_incident
from tests.console.visitor import url, visit
from tests.member.conftest import guest, me
from tests.support.operations import IN_A_TURN, dispatch, endpoint, make

MARKUP = "\"'><i x-init=1>needle"


def fill(acme):
    person, agent, owner = acme.email("member"), acme.agent, acme.owner
    items = [
        {"role": "user", "content": MARKUP},
        {"role": MARKUP, "content": [{"type": MARKUP}]},
        {"type": "function_call", "name": MARKUP, "arguments": MARKUP, "call_id": MARKUP},
    ]
    chat = create_conversation(items, {"title": MARKUP, MARKUP: MARKUP}, person=person, actor=agent)
    acme.say(acme.talk(MARKUP, person=MARKUP), MARKUP, person=person)
    acme.remember(MARKUP, chat, subject=MARKUP, source_ref=MARKUP, model=MARKUP)
    acme.remember(MARKUP, chat, kind="skill", subject=MARKUP)
    file = acme.attach(MARKUP.encode(), chat, name=MARKUP)
    capture(chat, {MARKUP: file}, label=MARKUP, turn=MARKUP, actor=agent)
    work = acme.make(MARKUP, chat, **dict.fromkeys(("path", "title", "kind", "note"), MARKUP))
    add_comment(work, MARKUP, person=MARKUP, actor=agent)
    made = {kind: make(acme, kind, chat, MARKUP) for kind in IN_A_TURN}
    add_output(made["execution"], "file", [b"x"], MARKUP, actor=agent)
    post_entry(Turn(chat), MARKUP, MARKUP, actor=agent)
    deliveries.queue(Turn(chat), endpoint(acme).id, MARKUP, MARKUP, actor=agent)
    admit(endpoint(acme).id, MARKUP, MARKUP, MARKUP, actor=agent)
    dispatch(acme, chat, cost_micros=5)
    report_incident("down", actor=agent)
    run_now(
        create_schedule("agent", "0 0 1 1 *", conversation_id=chat, actor=owner).id, actor=owner
    )
    acme.change(Attach(acme.scope(chat), acme.change(Save(None, MARKUP, MARKUP, {}))))
    place_hold(acme.scope(f"person:{MARKUP}"), MARKUP, matter=MARKUP, actor=owner)
    refuse(open_request(SubjectKind.ACCESS, MARKUP, MARKUP, actor=owner).id, MARKUP, actor=owner)
    bindings.bind("default", bindings.Folder(MARKUP, f"/{MARKUP}"), actor=owner)
    acme.erase(acme.talk("gone", person=person))
    acme.export(chat)
    provide_agent(f"{MARKUP}2", f"{MARKUP}2", actor=owner)
    Agent.objects.filter(pk=agent.agent_id).update(name=MARKUP)
    Tenant.objects.update(name=MARKUP)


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
    fill(acme)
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
