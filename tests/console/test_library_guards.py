"""On the pages of Memories and the Library: escaping, private addresses, junk and query counts."""

import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from lifecycle.artifacts.writing import add_comment
from lifecycle.documents.feedback import give_feedback
from tests.console.stock import PLANTED, approve, checkpoint, promote_into, revise
from tests.console.visitor import url, visit
from tests.support.factories import marker


def test_content_is_escaped_and_stays_out_of_addresses_and_window_titles(acme, tmp_path):
    markup = '"><i x-init=1>needle'
    talk = acme.talk(markup, person=markup)
    fields = dict.fromkeys(("subject", "source_ref", "model", "embedding_model"), markup)
    fields |= {"metadata": {markup: markup}, "embedding": [1.0]}
    acme.remember(f"{markup} before", talk, subject=markup)
    memory = acme.remember(markup, talk, **fields)
    acme.amend(memory, f"{markup} later", **fields)
    give_feedback(memory, helpful=True, note=markup, actor=acme.agent)
    stopped = acme.remember(f"{markup} {PLANTED}", talk, **fields)
    skill = acme.remember(markup, talk, kind="skill", subject=markup)
    file = acme.attach(markup.encode(), talk, name=markup)
    artifact = acme.make(markup, talk, **dict.fromkeys(("path", "title", "kind", "note"), markup))
    revise(acme, artifact, f"{markup}\n{markup}")
    add_comment(artifact, markup, person=markup, actor=acme.agent)
    approve(acme, artifact, markup)
    promote_into(acme, artifact, tmp_path, markup)
    saved = checkpoint(acme, talk, {markup: b"x"}, label=markup, turn=markup)
    hold, space_id, client = acme.hold(talk), acme.scope("space:default").id, visit(acme, "owner")
    nodes = {"memory": memory, "document": skill, "file": file, "artifact": artifact}
    nodes |= {"checkpoint": saved, "conversation": talk}
    lists = ("memories", "artifacts", "files", "checkpoints")
    of_artifact = "compare artifact_sharing break_inheritance restore_inheritance unpublish"
    addresses = [
        *map(url, (*lists, "quarantine", "storage")),
        *(url(kind + tab, one) for kind, one in nodes.items() for tab in ("", "_lineage")),
        *(url(name, memory) for name in ("forget", "reaffirm", "memory_lifecycle")),
        *(url(name, stopped) for name in ("memory", "release_quarantined", "reject_quarantined")),
        *(url(name, artifact) for name in of_artifact.split()),
        *(url("publish", artifact, 2), url("review_version", artifact, 1, "reject")),
        *(url("artifact", artifact, version=1), url("conversation_forensics", talk)),
        *(url("hold", hold.id), url("erase", talk), url("trash", id=file)),
    ]
    posted = [
        *(client.post(url(name), {"words": markup, "person": markup}) for name in lists),
        client.post(url("memories"), {"words": markup, "recall": ""}),
        client.post(url("artifacts"), {"kind": markup}),
        client.post(url("artifact_sharing", artifact), {"user": markup, "role": markup}),
        client.post(url("space_sharing", space_id), {"user": markup, "role": "viewer"}),
    ]
    assert all(page.context["rows"] for page in posted[:6])
    for page in (*posted, *map(client.get, addresses)):
        assert "&lt;i x-init" in page.text, page.wsgi_request.path
        assert "<i x-init" not in page.text
        public = re.findall(r'(?:href|action)="[^"]*"|(?s:<head>.*?</head>)', page.text)
        assert "needle" not in str(public)


@pytest.mark.parametrize("junk", ["\0", "-1", "9" * 5000, "²", "a\r\nb:c"], ids=range(5))
def test_junk_never_gives_a_500(acme, junk):
    talk, client = acme.talk("hello"), visit(acme, "owner")
    memory, stopped = acme.remember("hello", talk), acme.remember(PLANTED)
    artifact, saved = acme.make("hello", talk), checkpoint(acme, talk, {"a": b"x"})
    lists = [*map(url, ("memories", "artifacts", "files", "checkpoints"))]
    addresses = [
        *lists,
        *map(url, ("quarantine", "screening")),
        *(url(name, memory) for name in ("memory", "memory_lineage", "forget", "reaffirm", "keep")),
        *(url(name, stopped) for name in ("release_quarantined", "reject_quarantined")),
        *(url(name, artifact) for name in ("artifact", "compare", "artifact_sharing")),
        *(url(name, saved) for name in ("checkpoint", "checkpoint_download")),
        *(url("conversation_forensics", talk), url("review_version", artifact, 10**30, "submit")),
        *(url("review_version", artifact, 1, verb) for verb in ("submit", "unknown")),
        url("space_sharing", acme.scope("space:default").id),
    ]
    fields = (
        "page status agent space kind audience words person version before after comment note user "
        "role digest next path secret email show"
    )
    data = dict.fromkeys(fields.split(), junk)
    answers = [send(address, data) for address in addresses for send in (client.get, client.post)]
    answers += [
        *(client.post(one, {name: junk}) for one in lists for name in ("words", "person", "kind")),
        client.post(lists[0], {"words": junk, "recall": ""}),
        client.post(lists[0], {"words": "hello", "person": junk, "recall": ""}),
        client.post(url("artifact_sharing", artifact), {"user": junk, "role": "viewer"}),
    ]
    assert max(answer.status_code for answer in answers) < 500
    assert (acme.status(memory), acme.status(stopped)) == ("active", "quarantined")


def test_more_rows_take_no_more_orm_queries(acme):
    client, talk = visit(acme, "owner"), acme.talk("hello", person="ana")
    hold = acme.hold(talk)
    addresses = [
        *map(url, ("memories", "quarantine", "artifacts", "files", "storage")),
        *(url("conversation_lineage", talk), url("hold", hold.id)),
    ]

    def queries_after_adding(number):
        for _ in range(number):
            acme.remember(marker(), talk, person=marker())
            acme.remember(f"{PLANTED} {marker()}", talk)
            acme.make(marker(), talk)
            acme.attach(b"x", talk)
        counts = {}
        for address in addresses:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(address).status_code == 200
            counts[address] = len(queries)
        return counts

    before, after = queries_after_adding(1), queries_after_adding(4)
    assert {one: count for one, count in after.items() if count > before[one]} == {}
