"""The Memories screens."""

from datetime import timedelta

from lifecycle import clock
from lifecycle.catalog.states import trash
from lifecycle.documents.choices import get_choices
from tests.console.stock import PLANTED
from tests.console.visitor import confirm, listed, url, visit, words
from tests.support.factories import marker


def test_each_facet_narrows_the_list(acme, wait):
    kept, erased, trashed = (acme.talk("hello") for _ in range(3))
    superseded = acme.remember("Lives in Porto", subject="home")
    active = acme.remember("Moved to Lisbon", subject="home")
    expired = acme.remember("On leave", valid_to=clock.now() + timedelta(hours=1))
    flagged, hidden = acme.remember("Likes tea", kept, erased), acme.remember("Rides", trashed)
    stopped, forgotten = acme.remember(PLANTED), acme.remember("Owns a cat")
    other = acme.actor("agent2")
    skill = acme.remember("Check the order", kind="skill", subject="refunds", actor=other)
    acme.forget(forgotten)
    trash(trashed, actor=acme.owner)
    acme.erase(erased)
    wait(hours=2)
    client = visit(acme, "auditor")

    def found(**facets):
        return set(listed(client.get(url("memories", **facets))))

    assert found() == {active, flagged, skill}
    by_status = {"quarantined": stopped, "flagged": flagged, "superseded": superseded}
    by_status |= {"expired": expired, "forgotten": forgotten, "hidden": hidden}
    for status, node_id in by_status.items():
        assert found(status=status) == {node_id}
    assert found(status="stored") == {active, skill, *by_status.values()}
    assert found(status="all") == found(status="stored") - {forgotten, hidden}
    assert found(kind="skill") == found(kind="document") == found(agent=other.agent_id) == {skill}
    assert (found(kind="memory"), found(kind="entity")) == ({active, flagged}, set())
    assert "hidden with its sources" in words(client.get(url("memory", hidden), follow=True))


def test_a_search_wants_every_word_and_a_recall_ranks(acme):
    best = acme.remember("Rides a red bicycle", person="ana")
    second = acme.remember("Sold her bicycles last spring", person="ana")
    bos = acme.remember("His red bicycle was stolen in the old town one night", person="bo")
    acme.forget(acme.remember("Red bicycle", person="ana"))
    client, typed = visit(acme, "steward"), {"words": "red bicycle"}

    def found(**more):
        return listed(client.post(url("memories"), typed | more))

    assert (found(), found(person="bo"), found(words="", person="bo")) == (
        [bos, best],
        [bos],
        [bos],
    )
    assert (found(recall=""), found(recall="", person="ana")) == (
        [best, bos, second],
        [best, second],
    )


def test_a_memory_shows_its_provenance_versions_and_relations(acme):
    talk = acme.talk("We moved", person="ana")
    old = acme.remember("Lives in Porto", talk, subject="home")
    new = acme.remember("Moved to Lisbon", talk, subject="home", model="m-1", source_ref="t-12")
    acme.amend(new, "Write to ana@x.example", subject="home")
    client = visit(acme, "steward")
    page = client.get(url("memory", new))
    for fact in ("Supersedes Lives in Porto", "Derived from We moved", "Email addresses Tagged"):
        assert fact in words(page)
    assert [one.what for one in page.context["history"]] == [
        "Stored as a new version",
        "Supersedes",
        "Stored",
    ]
    assert "Source reference t-12 Model m-1" in words(client.get(url("memory", new, version=1)))

    acme.forget(new)
    page = words(client.get(url("memory", old)))
    assert "Superseded by one that is hidden or gone" in page
    assert "Lisbon" not in page


def test_forgetting_is_fenced_by_the_preview_and_the_id_then_explains_itself(acme, later):
    text = marker()
    node_id, bystander = acme.remember("Before"), acme.remember("Stays")
    client, address = visit(acme, "steward"), url("forget", node_id)
    preview = client.get(address)
    assert "90 days from now" in words(preview)
    acme.amend(node_id, text)
    stale = client.post(address, {"digest": preview.context["prompt"].digest})
    assert (stale.status_code, text in stale.text, acme.recall(text)) == (409, True, [text])

    page = client.get(confirm(client, address)["Location"])
    assert ("This was forgotten on" in words(page), text in page.text) == (True, False)
    assert (acme.recall(text), listed(client.get(url("memories")))) == ([], [bystander])

    later(days=91)
    page = visit(acme, "steward").get(url("memory", node_id))
    assert (page.status_code, "because its retention had ended" in words(page)) == (410, True)


def test_a_steward_works_through_the_quarantine(acme):
    released, rejected = acme.remember(f"{PLANTED} alpha"), acme.remember("Plain beta")
    acme.amend(rejected, f"{PLANTED} gamma")
    acme.settle()
    client = visit(acme, "steward")
    assert "Memories in quarantine 2" in words(client.get(url("index")))
    assert [row[1].url for row in client.get(url("notices")).context["rows"]] == [url("quarantine")]
    queue = client.get(url("quarantine"))
    assert (listed(queue), "gamma" in queue.text) == ([released, rejected], True)

    confirm(client, url("release_quarantined", released))
    confirm(client, url("reject_quarantined", rejected))
    assert set(acme.recall("alpha beta gamma")) == {f"{PLANTED} alpha", "Plain beta"}
    assert "Nothing is in quarantine" in words(client.get(url("quarantine")))
    assert client.get(url("release_quarantined", rejected)).status_code == 409


def test_what_is_kept_or_reaffirmed_outlives_an_erased_source(acme):
    me, member = acme.email("member"), visit(acme, "member")
    erased, other = acme.talk("a", person=me), acme.talk("b", person=me)
    flagged, wanted = acme.remember("Likes tea", erased, other), acme.remember("Rides", erased)
    confirm(member, url("reaffirm", wanted))
    acme.erase(erased)
    assert "A person, who re-affirmed it" in words(member.get(url("memory", wanted)))

    client = visit(acme, "steward")
    assert listed(client.get(url("flagged"))) == [flagged]
    assert "One of its sources was erased" in words(client.get(url("memory", flagged)))
    assert "Kept after losing a source" in words(client.post(url("keep", flagged), follow=True))
    assert listed(client.get(url("flagged"))) == []


def test_screening_choices_count_for_what_is_written_next(acme):
    client = visit(acme, "steward")
    usual = client.get(url("screening")).context["form"].initial
    client.post(url("screening"), usual | {"email": "redact"})
    acme.remember("Write to ana@x.example")
    assert acme.recall("write") == ["Write to [email]"]
    client.post(url("screening"), usual | {"email": ""})
    assert get_choices(actor=acme.owner) == usual
