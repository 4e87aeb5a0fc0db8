"""What holds on every page: origins, the content policy, escaping, bad input and lost stores."""

import re
from datetime import timedelta
from urllib.parse import quote

import psycopg
import pytest
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from erasure.models import SubjectKind
from erasure.subjects import open_request, refuse
from governance.holds import place_hold, release_hold
from governance.people import link_identity
from governance.retention.changes import Attach, Save
from governance.retention.reviews import extend
from lifecycle import clock
from lifecycle.catalog.scopes import parse_scope
from lifecycle.conversations.writing import create_conversation
from lifecycle.ids import conversation_ref
from lifecycle.keystore.models import Pin
from lifecycle.tenants.directory import provide_agent
from tests.console.visitor import ORIGIN, link_for, listed, status_of, url, visit, words
from tests.support.factories import marker


def test_a_write_needs_both_our_origin_and_a_token(acme, settings):
    node_id, client = acme.talk("hello"), Client(enforce_csrf_checks=True)
    client.get(link_for(acme, "owner"), follow=True)
    data = {"action": "archive", "id": conversation_ref(node_id)}
    signed = data | {"csrfmiddlewaretoken": client.cookies["vak_csrf"].value}
    assert client.post(url("move"), signed).status_code == 403
    for origin in ("", "null", "http://other.example", f"{ORIGIN}:81", "https://testserver"):
        refused = client.post(url("move"), signed, headers={"Origin": origin})
        assert refused.status_code == 403
        assert "wasn't sent from one of Vak's own pages" in words(refused)
    assert client.post(url("move"), data, headers={"Origin": ORIGIN}).status_code == 403
    assert status_of(acme, node_id) == "open"

    assert client.post(url("move"), signed, headers={"Origin": ORIGIN}).status_code == 302
    assert status_of(acme, node_id) == "archived"

    settings.PUBLIC_URL = public = "https://vak.example"
    settings.CSRF_TRUSTED_ORIGINS = [public]
    client = Client()
    client.get(link_for(acme, "owner"))
    client.post(url("move"), data | {"action": "unarchive"}, headers={"Origin": public})
    assert status_of(acme, node_id) == "open"


def test_the_policy_is_loose_only_in_the_console_and_never_for_inline_scripts(acme):
    def policy(address):
        header = Client().get(address)["Content-Security-Policy"]
        return {name: set(values) for name, *values in map(str.split, header.split(";"))}

    inside, outside = policy(url("account_login")), policy("/elsewhere")
    assert inside["script-src"] == {"'self'", "'unsafe-eval'"}
    assert inside["style-src"] == {"'self'", "'unsafe-inline'"}
    assert outside["script-src"] == outside["style-src"] == {"'self'"}


def test_content_is_escaped_everywhere(acme):
    markup = '"><i x-init="1">needle</i>'
    items = [
        {"role": "user", "content": markup, markup: markup},
        {"role": markup, "content": [{"type": markup}, markup]},
        {"type": "function_call", "name": markup, "arguments": markup, "call_id": markup},
        {"type": "function_call_output", "output": markup, "call_id": markup},
        {"type": markup, markup: markup},
    ]
    provide_agent(markup, markup, actor=acme.owner)
    node_id = create_conversation(items, {"title": markup}, person=markup, actor=acme.agent)
    scope = parse_scope(f"person:{markup}", actor=acme.owner)
    hold = place_hold(scope, markup, matter=markup, actor=acme.owner)
    request, query = acme.ask_to_erase(node_id), acme.filter(words=markup)
    by_words, filtered = place_hold(query, "Why", actor=acme.owner), acme.ask_to_erase(query)
    released = release_hold(acme.hold(node_id).id, markup, actor=acme.owner)
    label_id = acme.change(Save(None, markup, markup, {}))
    acme.change(Attach(acme.scope(node_id), label_id))
    asked = open_request(SubjectKind.ACCESS, markup, markup, actor=acme.owner)
    refuse(asked.id, markup, actor=acme.owner)
    link_identity(scope.id, f"{markup}2", actor=acme.owner)
    with clock.shifted(-timedelta(days=20)):
        due = acme.talk("hello")
        acme.label(due, delete_after=1, on_expiry="review")
    extend(due, 5, markup, actor=acme.owner)
    client = visit(acme, "owner")
    lists = "conversations retention erasures audit place_hold holds people subject_requests"
    addresses = [
        *(url(name) for name in (*lists.split(), "attach_label", "new_erasure")),
        *(url(name, node_id) for name in ("conversation", "conversation_lifecycle", "erase")),
        *(url(name, label_id) for name in ("label", "edit_label", "lock_label", "delete_label")),
        *(url("hold", one.id) for one in (hold, by_words, released)),
        *(url("erasure", one.id) for one in (request, filtered)),
        *(url(name, asked.id) for name in ("subject_request", "subject_due")),
        *(url(name, scope.id) for name in ("person", "link_identity")),
        *(url("trash", id=node_id), url("release", hold.id), url("reviews", show="decided")),
        *(url("new_erasure", scope=scope), url("place_hold", like=hold.id)),
    ]
    posted = [
        client.post(url("hold", hold.id), {"words": markup}),
        client.post(url("people"), {"identity": f"{markup}3"}),
        client.post(url("new_erasure"), {"covers": "filter", "words": markup}),
        client.post(url("edit_label", label_id), {"name": markup, "description": markup}),
        client.post(url("new_label"), {"name": "New", "trash_delete_after": markup}),
        client.post(url("review_relabel", due), {"label": label_id, "reason": markup}),
    ]
    found = client.post(url("conversations"), {"words": markup, "person": markup})
    assert "<mark>needle</mark>" in found.text
    for page in (found, *posted, *map(client.get, addresses)):
        assert "&lt;i x-init" in page.text, page.wsgi_request.path
        assert "<i x-init" not in page.text


def test_words_and_identities_stay_out_of_urls_sessions_cookies_and_logs(acme, caplog):
    word, person = marker(), marker()
    node_id, client = acme.talk(word, person=person), visit(acme, "steward")
    acme.talk("something else")
    found = client.post(url("conversations"), {"words": word, "person": person})
    assert listed(found) == [node_id]
    client.post(url("conversations"), {"words": word, "person": f"{person}x"})
    client.post(
        url("place_hold"),
        {"covers": "person", "person": person, "kind": "legal", "reason": word, "matter": word},
    )
    pages = [
        found,
        client.get(url("holds")),
        client.post(url("people"), {"identity": person}, follow=True),
        client.post(url("new_erasure"), {"covers": "person", "person": person}, follow=True),
        client.post(url("new_erasure"), {"covers": "filter", "words": word}),
    ]
    markup = "".join(page.text for page in pages)
    titles = re.findall("(?s)<title>.*?</title>", markup)
    assert len(listed(client.get(url("conversations", words=word, person=person)))) == 2

    addresses = [part.split('"')[0] for part in markup.replace("action=", "href=").split('href="')]
    sessions = [row.get_decoded() for row in Session.objects.all()]
    kept = str(
        [
            addresses,
            titles,
            pages[2].redirect_chain,
            pages[3].redirect_chain,
            sessions,
            client.cookies,
            caplog.text,
        ]
    )
    assert str(acme.id) in kept
    assert word not in kept
    assert person not in kept
    assert not LogEntry.objects.exists()


@pytest.mark.parametrize("junk", ["\0", "-1", "9" * 5000, "²", "conv_zz", "a\r\nb:c"], ids=range(6))
def test_junk_never_gives_a_500(acme, junk):
    node_id, client = acme.talk("hello", person="ana"), visit(acme, "owner")
    fields = (
        "page status agent space hold people size activity under erasure words person id action "
        "next event subject show conversation covers reason cooling_days offboarding_days typed "
        "digest label scope like matter kind since until idle_since state identity name days "
        "conversation_delete_after reference received_on due_on skip_kept"
    )
    names = (
        "conversations move trash audit retention_settings place_hold erasures control holds "
        "new_label attach_label detach_label reviews new_erasure people new_subject_request"
    )
    addresses = [url(name) for name in names.split()]
    names = "conversation conversation_lifecycle erase review_extend"
    addresses += [url(name, node_id) for name in names.split()]
    hold, person = acme.hold(node_id), acme.scope("person:ana")
    addresses += [url("hold", hold.id), url("unlink_identity", person.id)]
    data = dict.fromkeys(fields.split(), junk)
    answers = [client.get(address, data) for address in addresses]
    answers += [client.post(address, data) for address in addresses]
    answers += [
        client.post(url("conversations"), {"words": "hello", "page": junk}),
        client.post(url("conversations"), {"words": junk}),
        client.post(url("conversations"), {"person": junk}),
        client.post(url("place_hold"), {"covers": "person", "person": junk, "reason": "Why"}),
        client.post(url("new_erasure"), {"covers": "filter", "words": junk}),
        client.get(url("attach_label", label=junk)),
        client.get(url("place_hold", like=junk)),
        client.post(url("erase", node_id), {"typed": "ERASE", "digest": junk}),
        client.post(url("move"), {"action": "restore", "id": node_id, "next": f"/admin/{junk}"}),
        *(client.get(f"/admin/{at}/{quote(junk)}/") for at in ("conversations", "link", "setup")),
    ]
    assert max(answer.status_code for answer in answers) < 500
    assert status_of(acme, node_id) == "open"


def test_a_move_returns_only_to_the_console(acme):
    data = {"action": "archive", "id": acme.talk("hello"), "next": "//other.example/admin/"}
    assert visit(acme, "owner").post(url("move"), data)["Location"] == url("conversations")


def test_the_page_after_a_lost_connection_works(acme):
    client = visit(acme, "owner")
    with psycopg.connect(connection.connection.info.dsn) as other:
        pid = connection.connection.info.backend_pid
        assert other.execute("SELECT pg_terminate_backend(%s, 5000)", [pid]).fetchone() == (True,)
    assert client.get(url("index")).status_code == 200


def test_a_store_that_is_down_or_foreign_gives_a_503(acme, monkeypatch, tmp_path):
    client = visit(acme, "owner")
    connection.close()
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "HOST", str(tmp_path))
        down = client.get(url("index"))
    assert (down.status_code, "A store isn't answering" in words(down)) == (503, True)

    Pin.objects.update(install_id=acme.id)
    foreign = client.get(url("index"))
    assert (foreign.status_code, "another install" in words(foreign)) == (503, True)


def test_more_rows_take_no_more_orm_queries(acme):
    client = visit(acme, "owner")

    def queries_after_adding(number):
        for _ in range(number):
            node_id = acme.talk("hello", person=marker())
            acme.hold(node_id)
            acme.ask_to_erase(node_id)
        counts = {}
        for name in (
            "index",
            "conversations",
            "erasures",
            "retention",
            "lifecycle",
            "audit",
            "people",
        ):
            with CaptureQueriesContext(connection) as queries:
                assert client.get(url(name)).status_code == 200
            counts[name] = len(queries)
        return counts

    assert queries_after_adding(1) == queries_after_adding(6)
