"""The Library's screens."""

from django.test import Client

from lifecycle.artifacts.publishing import publish
from lifecycle.artifacts.shares import set_inheritance, set_share
from lifecycle.catalog.nodes import get_node
from tests.console.stock import approve, checkpoint, promote_into, revise
from tests.console.visitor import confirm, listed, move, url, visit, words


def test_artifacts_are_listed_by_audience_and_kind(acme):
    inherited, broken, shared, published = (
        acme.make(f"hello {kind}", kind=kind) for kind in ("report", "Report", "page", "page")
    )
    member, steward = acme.user("member").login.email, acme.steward
    for scope in ("space:default", shared):
        set_share(acme.scope(scope), member, "viewer", actor=steward)
    for node_id in (broken, shared):
        set_inheritance(node_id, inherits=False, actor=steward)
    approve(acme, published)
    publish(published, actor=steward)
    client = visit(acme, "steward")

    def found(**given):
        return set(listed(client.post(url("artifacts"), given, follow=True)))

    by_audience = {"private": {broken}, "shared": {inherited, shared}, "published": {published}}
    assert {one: found(audience=one) for one in by_audience} == by_audience
    assert found(kind="report") == {inherited, broken}
    assert found(kind="page", words="hello", audience="shared") == {shared}
    assert found(kind="page", words="report") == set()


def test_versions_are_compared_discussed_reviewed_and_promoted(acme, tmp_path):
    node_id, client = acme.make("same\n-- old\n"), visit(acme, "steward")
    revise(acme, node_id, "same\n++ new\n")
    lines = client.get(url("compare", node_id)).context["lines"]
    assert lines[1:] == [("same", " same"), ("removed", "--- old"), ("added", "+++ new")]
    assert "very same bytes" in words(client.get(url("compare", node_id, before=1, after=1)))
    assert client.get(url("artifact", node_id, version=3)).status_code == 404

    assert client.post(url("artifact", node_id), {"comment": " "}).status_code == 400
    page = client.post(url("artifact", node_id, version=1), {"comment": "Too short"}, follow=True)
    assert "steward@acme.example on version 1" in words(page)
    assert "vak library promote" not in page.text
    client.post(url("review_version", node_id, 1, "reject"))
    assert client.post(url("review_version", node_id, 1, "approve")).status_code == 400
    page = client.post(url("review_version", node_id, 2, "submit"), follow=True)
    assert page.context["verbs"] == ["approve", "reject"]
    page = client.post(url("review_version", node_id, 2, "approve"), {"note": "Fine"}, follow=True)
    assert "Approved Fine" in words(page)
    assert f"vak library promote art_{node_id.hex} --version 2" in words(page)

    promote_into(acme, node_id, tmp_path)
    assert "Version 2 to notes.md on desk" in words(client.get(url("artifact", node_id)))


def test_sharing_tells_inherited_from_explicit_and_names_a_break(acme):
    node_id, me = acme.make("hello"), acme.email("member")
    client, member = visit(acme, "steward"), visit(acme, "member")
    sharing = url("artifact_sharing", node_id)

    def can_read():
        return member.get(url("artifact", node_id)).status_code == 200

    assert not can_read()
    assert client.post(sharing, {"user": "no@x.example", "role": "viewer"}).status_code == 400
    client.post(
        url("space_sharing", acme.scope("space:default").id), {"user": me, "role": "viewer"}
    )
    assert (can_read(), f"{me} Viewer Inherited" in words(client.get(sharing))) == (True, True)
    preview = client.get(url("break_inheritance", node_id))
    assert (can_read(), f"{me} loses the inherited role" in words(preview)) == (True, True)
    confirm(client, url("break_inheritance", node_id))
    assert (can_read(), "Viewer Not in force" in words(client.get(sharing))) == (False, True)

    page = client.post(sharing, {"user": me, "role": "editor"}, follow=True)
    assert (can_read(), f"{me} Editor Explicit" in words(page)) == (True, True)
    client.post(sharing, {"user": me})
    assert not can_read()
    confirm(client, url("restore_inheritance", node_id))
    assert can_read()


def test_a_link_is_shown_once_and_ends_with_unpublishing(acme):
    node_id, client = acme.make("hello"), visit(acme, "steward")
    assert client.get(url("publish", node_id, 1)).status_code == 409
    approve(acme, node_id)
    link = confirm(client, url("publish", node_id, 1)).context["link"]
    assert Client().get(link).getvalue() == b"hello"
    sharing = client.get(url("artifact_sharing", node_id))
    assert "can download version 1" in words(sharing)
    assert link.rpartition("/")[2] not in sharing.text + str(dict(client.session))

    confirm(client, url("unpublish", node_id))
    assert Client().get(link).status_code == 404


def test_a_download_can_only_be_saved(acme):
    page, talk, client = b"<script>1</script>", acme.talk("hello"), visit(acme, "steward")
    saved = checkpoint(acme, talk, {"site/a.html": page})
    for answer in (
        client.get(url("file_download", acme.attach(page, name="a.html"))),
        client.get(url("artifact_download", acme.make(page.decode(), path="a.html"), 1)),
        client.post(url("checkpoint_download", saved), {"path": "site/a.html"}),
    ):
        assert answer.getvalue() == page
        assert answer["Content-Type"] == "application/octet-stream"
        assert answer["Content-Disposition"] == 'attachment; filename="a.html"'
        assert answer["Content-Security-Policy"].startswith("sandbox")


def test_files_and_artifacts_go_to_the_trash_and_come_back(acme):
    file, artifact = acme.attach(b"\xff", name="scan.bin"), acme.make("hello")
    client, address = visit(acme, "steward"), url("trash", id=[file, artifact])
    assert "Only small text files" in words(client.get(url("file", file)))
    assert "Move 1 file and 1 artifact to the trash" in words(client.get(address))
    confirm(client, address)
    page = client.get(url("file", file))
    assert ("This is in the trash" in words(page), "scan.bin" in page.text) == (True, False)
    assert client.get(url("file_download", file)).status_code == 404
    assert client.get(url("artifact_sharing", artifact)).status_code == 200
    assert listed(client.get(url("artifacts", status="trashed"))) == [artifact]
    assert "Restored 1 file and 1 artifact." in words(move(client, "restore", file, artifact))


def test_a_checkpoint_keeps_its_files_when_its_conversation_goes(acme):
    talk, client = acme.talk("hello"), visit(acme, "steward")
    saved = checkpoint(acme, talk, {"app.py": b"x"}, label="Before the fix")
    assert "Before the fix" in client.get(url("checkpoint", saved)).text
    acme.erase(talk)
    page = client.get(url("checkpoint", saved))
    assert ("app.py" in page.text, "Before the fix" in page.text) == (True, False)

    confirm(client, url("new_erasure", scope=acme.scope(saved)), typed="ERASE")
    acme.settle()
    assert get_node(saved, actor=acme.owner).status == "erased"
    assert client.get(url("checkpoint", saved)).status_code == 410
