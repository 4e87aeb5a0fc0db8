"""The routes of Memories and the Library, by GET and by POST, for every kind of visitor."""

import re
from types import SimpleNamespace

import pytest

from lifecycle.artifacts.shares import set_share
from lifecycle.tenants.machines import this_machine
from tests.console.stock import PLANTED, checkpoint, revise, trust_folder
from tests.console.test_routes import (
    EVERYONE,
    NO_METHOD,
    OVERSEERS,
    STEWARDS_ACT,
    STEWARDS_ACT_HERE,
    STEWARDS_HERE,
    STEWARDS_NO_METHOD,
    THIS_TENANT,
    VISITORS,
    Route,
    check_answers,
    names_in,
)
from tests.console.visitor import url, visit, words
from tests.support.factories import marker
from vak_project.console.library import urls as library_urls
from vak_project.console.memories import urls as memory_urls

SEARCH = "200 200 403 200 403 200 in"
# A role that reads no content is sent to the Lifecycle tab.
CONTENT = "200 200 302 200 302 404 in"
READERS, READERS_ACT = "200 200 403 200 403 404 in", "302 302 403 302 403 404 in"
TABS = ("lineage", "lifecycle", "receipts")


def routes(w):
    """What ends something comes after what needs it."""
    first, found, grant = {"digest": w.revision}, {"words": "hello"}, w.grant
    artifact = (w.artifact,)
    return {
        **{
            name: Route(EVERYONE, SEARCH, data=found)
            for name in ("memories", "artifacts", "files", "checkpoints")
        },
        # Its digest is of no preview.
        "forget_ticked": Route(READERS, "409 409 403 409 403 404 in", query={"id": w.memory}),
        "quarantine": Route(OVERSEERS, OVERSEERS, data={"words": "previous"}),
        "flagged": Route(OVERSEERS, OVERSEERS),
        **{
            kind: Route(CONTENT, NO_METHOD, (getattr(w, kind),))
            for kind in ("memory", "document", "file")
        },
        **{
            f"{kind}_{tab}": Route(THIS_TENANT, NO_METHOD, (getattr(w, kind),))
            for kind in ("memory", "document", "file", "artifact")
            for tab in TABS
        },
        # A checkpoint is its space's, even if a member's turn led to it.
        "checkpoint": Route("200 200 302 404 302 404 in", NO_METHOD, (w.checkpoint,)),
        **{
            f"checkpoint_{tab}": Route("200 200 200 404 200 404 in", NO_METHOD, (w.checkpoint,))
            for tab in TABS
        },
        "checkpoint_download": Route(
            NO_METHOD, "200 200 403 404 403 404 in", (w.checkpoint,), data={"path": w.other}
        ),
        "file_download": Route(READERS, NO_METHOD, (w.file,)),
        "artifact": Route(CONTENT, READERS_ACT, artifact, data={"comment": w.said}),
        "compare": Route(CONTENT, NO_METHOD, artifact),
        "artifact_download": Route(READERS, NO_METHOD, (*artifact, 1)),
        "review_version": Route(READERS, READERS_ACT, (*artifact, 1, "approve")),
        "promote": Route(STEWARDS_HERE, STEWARDS_HERE, (*artifact, 1), data={"path": "a"}),
        "publish": Route(READERS, READERS, (*artifact, 1)),
        "artifact_sharing": Route(READERS, READERS_ACT, artifact, data=grant),
        "break_inheritance": Route(READERS, READERS_ACT, artifact),
        "restore_inheritance": Route(READERS, READERS_ACT, artifact),
        "unpublish": Route(READERS, READERS_ACT, artifact),
        "space_sharing": Route(STEWARDS_HERE, STEWARDS_ACT_HERE, (w.space_id,), data=grant),
        "screening": Route(
            OVERSEERS,
            STEWARDS_ACT,
            data=dict.fromkeys(("secret", "personal_data", "instruction"), "redact"),
        ),
        "keep": Route(STEWARDS_NO_METHOD, STEWARDS_ACT_HERE, (w.flagged,)),
        "release_quarantined": Route(STEWARDS_HERE, STEWARDS_ACT_HERE, (w.stopped[0],), data=first),
        "reject_quarantined": Route(STEWARDS_HERE, STEWARDS_ACT_HERE, (w.stopped[1],), data=first),
        "reaffirm": Route(READERS, READERS_ACT, (w.document,), data=first),
        "forget": Route(READERS, READERS_ACT, (w.memory,), data=first),
    }


@pytest.fixture
def world(acme, tmp_path):
    """One of each kind that is the member's, beside others that aren't. All of it is held."""
    w = SimpleNamespace(said=marker(), other=marker(), person=marker(), planted=marker())
    trust_folder(acme, tmp_path, this_machine())
    me, text = acme.user("member").login.email, f"hello {w.said}"
    w.talk, erased = acme.talk("hi", person=me), acme.talk("bye", person=me)
    w.memory = acme.remember(text, w.talk, metadata={w.said: w.said}, subject=w.said)
    w.document = acme.remember(text, w.memory, kind="skill", subject=w.said, person=me)
    w.flagged = acme.remember("Two sources", w.talk, erased)
    w.stopped = [
        acme.remember(f"{PLANTED} {n} {w.planted}", w.talk, subject=w.planted) for n in "ab"
    ]
    w.file = acme.attach(text.encode(), w.talk, name=w.said)
    w.artifact = acme.make(text, w.talk, title=w.said)
    revise(acme, w.artifact, f"{text} again", note=w.said)
    w.checkpoint = checkpoint(acme, w.talk, {w.other: b"x"}, label=f"hello {w.other}")
    w.others = {
        "memory": acme.remember(f"hello {w.other}", w.talk, person=w.person),
        "artifact": acme.make(f"hello {w.other}", w.talk, person=w.person, title=w.other),
        "file": acme.attach(b"hello", name=w.other, person=w.person),
    }
    acme.erase(erased)
    acme.hold(w.talk)
    w.space_id, w.revision = acme.scope("space:default").id, acme.revision(w.memory)
    w.grant = {"user": acme.user("member2").login.email, "role": "viewer"}
    return w


@pytest.mark.parametrize("who", VISITORS)
def test_each_route_answers_as_the_role_allows(acme, rival, world, who):
    table = routes(world)
    assert sorted(names_in([*memory_urls.urlpatterns, *library_urls.urlpatterns])) == sorted(table)
    table["conversation_lineage"] = Route(THIS_TENANT, NO_METHOD, (world.talk,))
    pages = [page for page in check_answers(table, who, acme, rival) if not page.streaming]
    everything = "".join(page.text for page in pages)
    markers = {world.said, world.other, world.person, world.planted}
    readable = {"owner": markers, "steward": markers, "member": {world.said}}.get(who, set())
    assert {one for one in markers if one in everything} == readable
    if who == "member":
        assert not re.findall(r"(?i).{30}\b(?:holds?|held)\b.{30}", " ".join(map(words, pages)))


def test_a_member_reaches_another_persons_data_only_as_far_as_it_is_shared(acme, world):
    client, artifact = visit(acme, "member"), world.others["artifact"]
    for kind, node_id in world.others.items():
        for name in (kind, *(f"{kind}_{tab}" for tab in TABS)):
            assert client.get(url(name, node_id)).status_code == 404
    assert client.get(url("forget", world.others["memory"])).status_code == 404
    assert client.get(url("file", world.memory)).status_code == 404
    stopped = client.get(url("memory", world.stopped[0]))
    assert "only a steward can read it" in words(stopped)
    assert world.planted not in stopped.text + client.get(url("reaffirm", world.stopped[0])).text

    set_share(acme.scope(artifact), acme.email("member"), "viewer", actor=acme.steward)
    page = client.get(url("artifact", artifact))
    assert (world.other in page.text, page.context["verbs"]) == (True, [])
    refused = [
        url(name, artifact) for name in ("artifact_sharing", "unpublish", "break_inheritance")
    ]
    refused += [url("publish", artifact, 1), url("review_version", artifact, 1, "approve")]
    for address in refused:
        assert address not in page.text
        assert client.get(address).status_code == client.post(address).status_code == 403
    assert client.post(url("artifact", artifact), {"comment": "Mine"}).status_code == 403


@pytest.mark.parametrize("role", ["steward", "auditor", "member"])
def test_no_link_is_dead(acme, world, role):
    """It follows one link of each shape, from the pages of each kind."""
    client, shapes = visit(acme, role), set()
    starts = ("memories", "artifacts", "files", "storage" if role != "member" else "exports")
    waiting = [*map(url, starts), url("conversation_lineage", world.talk)]
    for address in waiting:
        if (
            shape := re.sub(r"[0-9a-f-]{32,}|(?<=scope=)\w+|(?<=workspace=).*", "", address)
        ) in shapes:
            continue
        shapes.add(shape)
        response = client.get(address, follow=True)
        assert response.status_code in (200, 410), address
        is_ours = address.startswith(("/admin/memories", "/admin/library"))
        if not response.streaming and (is_ours or len(shapes) <= len(starts) + 1):
            main = response.text.split('<main class="vak stack page">')[1]
            found = re.findall(r'<a [^>]*href="(/admin/[^"#]*)', main)
            waiting += [one.replace("&amp;", "&").partition("&next=")[0] for one in found]
    assert "/admin/library/artifacts/art_/lifecycle/" in shapes
