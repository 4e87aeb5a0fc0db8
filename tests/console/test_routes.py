"""Every route, by GET and by POST, for every role, another tenant's owner and a stranger."""

import re
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from django.urls import URLResolver

from erasure.preview import preview_erasure
from governance.holds import place_hold
from lifecycle.audit.models import AuditRecord
from lifecycle.catalog.scopes import parse_scope
from lifecycle.catalog.states import trash
from lifecycle.ids import conversation_ref
from tests.console.visitor import stranger, url, visit, words
from tests.support.company import scope_of
from tests.support.factories import marker
from vak_project.console import urls

VISITORS = ("owner", "steward", "operator", "member", "auditor", "foreign", "anonymous")
# One answer for each visitor, in that order. "in" is a redirect to the sign-in page.
EVERYONE = "200 200 200 200 200 200 in"
OVERSEERS = "200 200 200 403 200 200 in"
STEWARDS = "200 200 403 403 403 200 in"
THIS_TENANT = "200 200 200 200 200 404 in"
NO_METHOD = "405 405 405 405 405 405 in"
NO_METHOD_OVERSEERS = "405 405 405 403 405 405 in"


class Route(NamedTuple):
    get: str
    post: str
    args: tuple = ()
    query: dict | None = None
    data: dict | None = None


def always(status):
    return " ".join([str(status)] * len(VISITORS))


def routes(w):
    """Signing out comes last."""
    ref, days = conversation_ref(w.own), {"trash_days": 40, "cooling_days": 7}
    return {
        "root": Route(always(302), always(302)),
        "index": Route("200 200 200 302 200 200 in", NO_METHOD),
        "setup": Route(always(404), always(404), ("spent",)),
        "link": Route(always(404), always(405), ("spent",)),
        "account_login": Route("302 302 302 302 302 302 200", "302 302 302 302 302 302 200"),
        "account_change_password": Route(
            "302 302 302 302 302 302 in", "302 302 302 302 302 302 in"
        ),
        "account_set_password": Route(EVERYONE, EVERYONE),
        "conversations": Route(
            EVERYONE, "200 200 403 200 403 200 in", query={"status": "any"}, data={"words": "hello"}
        ),
        "conversation": Route("200 200 302 200 302 404 in", NO_METHOD, (w.own,)),
        "conversation_lifecycle": Route(THIS_TENANT, NO_METHOD, (w.held,)),
        "conversation_receipts": Route(THIS_TENANT, NO_METHOD, (w.held,)),
        "move": Route(
            "405 405 403 405 403 405 in",
            "302 302 403 302 403 404 in",
            data={"action": "archive", "id": ref},
        ),
        "trash": Route("200 200 403 200 403 404 in", "302 302 403 302 403 404 in", (), {"id": ref}),
        "erase": Route(
            "200 200 403 200 403 404 in",
            "302 302 403 302 403 404 in",
            (w.own,),
            data={"typed": "ERASE", "digest": w.digest(w.own)},
        ),
        "lifecycle": Route(OVERSEERS, NO_METHOD_OVERSEERS),
        "control": Route(NO_METHOD, "302 403 302 403 403 302 in", data={"action": "pause"}),
        "resume_expiry": Route(STEWARDS, "302 302 403 403 403 302 in"),
        "audit": Route(OVERSEERS, NO_METHOD_OVERSEERS),
        "retention": Route(OVERSEERS, "302 302 403 403 403 302 in", data=days),
        "shorten": Route(
            STEWARDS,
            "302 302 403 403 403 302 in",
            query=days | {"trash_days": 1},
            data={"typed": "SHORTEN"},
        ),
        "erasures": Route(EVERYONE, "302 302 403 302 403 400 in", data={"conversation": ref}),
        "public_key": Route(EVERYONE, NO_METHOD),
        "erasure": Route(THIS_TENANT, NO_METHOD, (w.blocked.id,)),
        "approve": Route(
            "200 200 403 403 403 404 in",
            "302 302 403 403 403 404 in",
            (w.waiting.id,),
            data={"typed": "ERASE", "digest": w.digest(w.waiting.scope_id)},
        ),
        "cancel": Route(NO_METHOD, "302 302 403 302 403 404 in", (w.waiting.id,)),
        "receipt": Route(THIS_TENANT, NO_METHOD, (w.done.id,)),
        "receipt_file": Route(THIS_TENANT, NO_METHOD, (w.done.id,)),
        "place_hold": Route(
            "200 200 403 403 403 404 in",
            "302 302 403 403 403 404 in",
            query={"conversation": ref},
            data={"covers": "conversation:", "which": ref, "reason": "An inquiry"},
        ),
        "release": Route(
            "200 200 403 403 403 404 in",
            "302 302 403 403 403 404 in",
            (w.hold.id,),
            data={"reason": "Settled"},
        ),
        "logout": Route(always(405), " ".join(["in"] * len(VISITORS))),
    }


@pytest.fixture
def world(acme):
    """The member's conversations in every condition, beside two that aren't theirs."""
    w = SimpleNamespace(said=marker(), other=marker(), person=marker(), reason=marker())
    member = acme.actor("member")
    w.own, w.held, waiting, erased = (
        acme.talk(f"hello {w.said}", person=acme.email("member")) for _ in range(4)
    )
    w.others = acme.talk(f"hello {w.other}", person=w.person, metadata={"title": w.other})
    trash(acme.talk(w.other, person=w.person), actor=acme.owner)
    w.done = acme.erase(erased)
    w.hold = place_hold(scope_of(w.held), w.reason, actor=acme.steward)
    place_hold(parse_scope(f"person:{w.person}", actor=acme.owner), w.reason, actor=acme.steward)
    w.blocked = acme.ask_to_erase(w.held)
    w.waiting = acme.ask_to_erase(waiting, member)
    w.digest = lambda one: preview_erasure(scope_of(one), actor=acme.steward).confirm_digest
    return w


def names_in(patterns):
    for pattern in patterns:
        is_group = isinstance(pattern, URLResolver)
        yield from names_in(pattern.url_patterns) if is_group else [pattern.name]


def test_every_route_has_an_expectation(world):
    assert sorted(names_in(urls.urlpatterns)) == sorted(routes(world))


@pytest.mark.parametrize("who", VISITORS)
def test_each_route_answers_as_the_role_allows(acme, rival, world, who):
    client = {"anonymous": stranger, "foreign": lambda: visit(rival, "owner")}.get(
        who, lambda: visit(acme, who)
    )()
    records = AuditRecord.objects.filter(tenant_id=acme.id)
    answers, expected, pages = {}, {}, []
    for name, route in routes(world).items():
        address = "/" if name == "root" else url(name, *route.args, **route.query or {})
        for method, wanted in (("get", route.get), ("post", route.post)):
            before = records.count()
            response = getattr(client, method)(address, route.data if method == "post" else None)
            to_sign_in = response.get("Location", "").startswith(url("account_login"))
            answers[name, method] = "in" if to_sign_in else str(response.status_code)
            expected[name, method] = wanted.split()[VISITORS.index(who)]
            if response.status_code >= 400 or to_sign_in or who == "foreign":
                assert records.count() == before, (name, method)
            assert response["Cache-Control"] == "no-store"
            pages.append(response)
    assert answers == expected

    everything = "".join(page.text for page in pages)
    markers = {world.said, world.other, world.person, world.reason}
    readable = {"owner": markers, "steward": markers, "member": {world.said}}.get(who, set())
    assert {one for one in markers if one in everything} == readable
    if who == "member":
        # "Holds" is also a verb in the note on backups.
        told = " ".join(map(words, pages)).replace("holds this content", "")
        told = told.replace("place or release holds", "")
        assert not re.findall(r"(?i).{30}\b(?:holds?|held)\b.{30}", told)


def test_a_member_cannot_reach_another_persons_conversation(acme, world):
    client, request = visit(acme, "member"), acme.ask_to_erase(acme.talk("hi", person="someone"))
    acme.settle()
    for name in ("conversation", "conversation_lifecycle", "conversation_receipts", "erase"):
        assert client.get(url(name, world.others)).status_code == 404
    for name in ("erasure", "receipt", "receipt_file"):
        assert client.get(url(name, request.id)).status_code == 404


@pytest.mark.parametrize("role", VISITORS[:5])
def test_no_link_is_dead(acme, world, role):
    client, seen, waiting = visit(acme, role), set(), {url("index")}
    while waiting:
        seen.add(address := waiting.pop())
        response = client.get(address, follow=True)
        assert response.status_code in (200, 410), address
        found = re.findall(r'<a [^>]*href="(/admin/[^"#]*)', response.text)
        waiting |= {one.replace("&amp;", "&").partition("&next=")[0] for one in found} - seen
    assert url("receipt", world.done.id) in seen
    assert (url("lifecycle") in seen) == (role != "member")


def test_no_third_party_page_is_mounted(acme):
    client = visit(acme, "owner")
    for address in ("search/?s=a", "django_q/", "django_q/schedule/add/", "auth/group/", "signup/"):
        assert client.get(f"/admin/{address}").status_code == 404
