"""The Lineage and Forensics tabs, and the older screens with every kind of node in them."""

import re
from itertools import combinations

from playwright.sync_api import expect

from lifecycle.artifacts.publishing import publish
from lifecycle.catalog.nodes import get_node
from lifecycle.conversations.models import Segment
from tests.console.browser import press, signed_in
from tests.console.stock import approve, revise
from tests.console.visitor import confirm, go_on, listed, url, visit, words
from tests.support.factories import marker
from vak_project.console.nodes.drawing import HEIGHT, MOST_IN_A_COLUMN, MOST_STEPS, WIDTH


def test_clicking_through_a_graph_with_a_cycle(acme, address):
    talk = acme.talk("Lost parcel")
    artifact = acme.make("A claim", talk, title="Claim form")
    revise(acme, artifact, "A better claim", acme.remember("Has an open claim", artifact))
    with signed_in(acme, address, "steward") as (page,):
        page.goto(address + url("conversation", talk))
        press(page, "Lineage", "link")
        graph = page.get_by_role("group", name="Lineage graph")
        for title in ("Claim form", "Has an open claim"):
            expect(graph.locator(".arrow")).to_have_count(3)
            expect(graph.locator(".goes-back")).to_have_count(1)
            graph.get_by_role("link", name=title).click()
            expect(page.get_by_role("heading", level=1)).to_have_text(title)
        graph.locator("[aria-current]").click()
        expect(page.get_by_role("heading", name="Provenance")).to_be_visible()


def test_a_large_graph_is_drawn_in_part_and_listed_whole(acme):
    talk = acme.talk("hello")
    wide = [acme.remember(marker(), talk) for _ in range(MOST_IN_A_COLUMN + 10)]
    deep = wide[-1:]
    for _ in range(MOST_STEPS):
        deep.append(acme.remember(marker(), deep[-1]))
    client = visit(acme, "auditor")
    pages = [client.get(url("conversation_lineage", talk, page=n)) for n in (1, 2)]
    drawn = pages[0].context["drawing"]
    assert [box.more for box in drawn.boxes if not box.node] == [11]
    assert (len(drawn.columns), drawn.not_drawn) == (MOST_STEPS + 1, 12)
    assert all(box.x + WIDTH < drawn.width and box.y + HEIGHT < drawn.height for box in drawn.boxes)
    for a, b in combinations(drawn.boxes, 2):
        assert abs(a.x - b.x) > WIDTH or abs(a.y - b.y) > HEIGHT
    assert {*listed(pages[0]), *listed(pages[1])} == {*wide, *deep}


def test_forensics_pages_the_chain_and_finds_a_changed_segment(acme):
    talk = acme.talk("hello", person="ana")
    for _ in range(25):
        acme.say(talk, "more", person="bo")
    acme.hold(talk)
    client, here = visit(acme, "auditor"), url("conversation_forensics", talk)
    page, head = client.get(here, {"page": 2}), get_node(talk, actor=acme.owner).head.hex()
    assert re.search("Hash chain Verified .* Segments 26, .* under 2 keys", words(page))
    assert [(one.start, one.stop, one.link) for one in page.context["segments"]] == [(25, 26, head)]
    traces = words(client.get(here, {"show": "traces"}))
    assert re.search("Hold placed .* steward@acme.example as steward", traces)

    Segment.objects.filter(node_id=talk, stop=3).update(body=b"changed")
    assert re.search("It fails at message 3.* 3 Fails here", words(client.get(here)))


def test_forensics_after_a_person_and_then_the_conversation_is_erased(acme):
    talk, client = acme.talk("hello", person="ana"), visit(acme, "operator")
    acme.say(talk, "hi", person="bo")
    acme.erase("person:ana")
    page = client.get(url("conversation_forensics", talk))
    assert page.context["found"].broken_at is None
    assert sorted(one.size is None for one in page.context["segments"]) == [False, True]
    acme.erase(talk)
    page = words(client.get(url("conversation_forensics", talk)))
    assert ("Its segments were erased with it" in page, "Verified" in page) == (True, False)


def test_a_hold_shows_and_searches_what_was_derived_even_once_forgotten(acme):
    word, talk = marker(), acme.talk("hello")
    memory, artifact = acme.remember(word, talk), acme.make("text", talk)
    acme.remember(word, person="a bystander")
    acme.forget(memory)
    client, here = visit(acme, "steward"), url("hold", acme.hold(talk).id)
    assert "It covers 1 conversation, 1 memory and 1 artifact" in words(client.get(here))
    found = client.post(here, {"words": word})
    assert (listed(found), url("memory", memory) in found.text) == ([memory], True)

    typed = {"covers": "conversation", "conversation": f"art_{artifact.hex}", "kind": "legal"}
    page = client.post(url("place_hold"), typed | {"reason": "Why"}, follow=True)
    assert page.context["held"].covers == ("notes.md", url("artifact", artifact))


def test_a_preview_and_a_receipt_count_every_kind_and_name_outside_copies(acme):
    talk, client = acme.talk("hello"), visit(acme, "steward")
    artifact, memory = acme.make("text", talk), acme.remember("Likes tea", talk)
    acme.remember("Rides a bicycle", talk, acme.talk("other"))
    approve(acme, artifact)
    publish(artifact, actor=acme.steward)
    copy, preview = (
        f"Version 1 of art_{artifact.hex}, which went to a public link",
        client.get(url("erase", talk)),
    )
    assert set(listed(preview)) == {talk, artifact, memory}
    for fact in ("plus 1 memory and 1 artifact", "includes 2 items derived from it", copy):
        assert fact in words(preview)
    assert "Published Version 1" in words(client.get(url("artifact_lifecycle", artifact)))

    progress = confirm(client, url("erase", talk), typed="ERASE")["Location"]
    assert "1 conversation, 1 memory and 1 artifact" in words(client.get(url("lifecycle")))
    acme.settle()
    receipt = words(client.get(f"{progress}receipt/"))
    for fact in (f"mem_{memory.hex}", "Kept 1 derived version with another source", copy):
        assert fact in receipt


def test_a_label_on_a_memory_shows_its_own_rule(acme):
    memory, client = acme.remember("Likes tea"), visit(acme, "steward")
    label_id = acme.label(of="memory", delete_after=40)
    preview = client.post(url("attach_label", scope=acme.scope(memory)), {"label": label_id})
    go_on(client, preview, typed="SHORTEN")
    page = words(client.get(url("memory_lifecycle", memory)))
    assert "What applies Erased after 40 days." in page
    assert "Its rule for memories" in page
    assert "Erased after 40 days. For this memory" in words(client.get(url("retention")))


def test_storage_counts_every_kind(acme):
    acme.talk("hello")
    acme.remember("Likes tea")
    files = {acme.attach(b"x" * 5000) for _ in range(2)}
    client = visit(acme, "operator")
    page = client.get(url("storage"))
    assert {node.id for node, _ in page.context["largest"][:2]} == files
    assert "Deduplication ratio 2.00×" in words(page)
    assert [row.total.others for row in page.context["places"]["space"]] == [3]
    space = words(client.get(url("space", acme.scope("space:default").id)))
    assert "1 conversation · 1 memory · 2 files" in space
