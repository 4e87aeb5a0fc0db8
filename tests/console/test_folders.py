"""What the server does with a space's folder: promoting into it, and reading its git state."""

import subprocess

import pytest
from django.conf import settings

from lifecycle.access.actor import Via
from lifecycle.tenants.machines import this_machine
from tests.console.stock import approve, revise, trust_folder
from tests.console.visitor import go_on, url, visit, words


@pytest.fixture
def artifact(acme):
    approve(acme, node_id := acme.make("first"))
    return node_id


def test_a_promotion_is_previewed_and_replaces_a_changed_file_only_as_shown(
    acme, artifact, tmp_path
):
    trust_folder(acme, tmp_path, this_machine())
    client, file = visit(acme, "steward"), tmp_path / "docs" / "plan.md"
    assert url("promote", artifact, 1) in client.get(url("artifact", artifact)).text
    preview = client.post(url("promote", artifact, 1), {"path": "docs/plan.md"})
    assert ("There now No file" in words(preview), file.exists()) == (True, False)
    page = client.get(go_on(client, preview).url)
    assert (file.read_text(), "Version 1 to docs/plan.md" in words(page)) == ("first", True)

    revise(acme, artifact, "second"), approve(acme, artifact)
    preview = client.post(url("promote", artifact, 2), {"path": "docs/plan.md"})
    file.write_text("edited")
    changed = go_on(client, preview)
    assert (changed.status_code, "will be lost" in words(changed)) == (409, True)
    assert go_on(client, changed).status_code == 400
    file.write_text("edited again")
    latest = go_on(client, changed, typed="REPLACE")
    assert (latest.status_code, file.read_text()) == (409, "edited again")
    go_on(client, latest, typed="REPLACE")
    assert file.read_text() == "second"


def test_the_server_writes_only_where_its_shell_bound_a_folder(acme, artifact, tmp_path):
    client, api = visit(acme, "steward"), acme.api("steward")
    route, address = f"/v1/library/{artifact}/promote", url("promote", artifact, 1)
    trust_folder(acme, tmp_path, "elsewhere")
    assert "no trusted folder" in words(client.post(address, {"path": "a"}))
    for via in (Via.API, Via.CONSOLE):
        trust_folder(acme, tmp_path, this_machine(), via)
        assert address not in client.get(url("artifact", artifact)).text
        assert "its own shell" in words(client.post(address, {"path": "a", "digest": "absent"}))
        assert api.post(route).json()["error"]["code"] == "not_bound"
    assert not any(tmp_path.iterdir())

    trust_folder(acme, tmp_path, this_machine())
    (tmp_path / "link").symlink_to(tmp_path / "real")
    for path in ("../a", ".git/config", "link/a", "a" * 300):
        assert client.post(address, {"path": path, "digest": "absent"}).status_code == 400
    (tmp_path / "notes.md").write_text("theirs")
    digest = api.post(route).json()["error"]["message"].split()[-1].rstrip(".")
    assert api.post(route, {"replace": digest}).status_code == 200
    assert (tmp_path / "notes.md").read_text() == "first"


def test_nothing_is_promoted_into_the_data_folder(acme, artifact):
    home = settings.VAK_HOME.path
    trust_folder(acme, home.parent, this_machine())
    page = visit(acme, "steward").post(url("promote", artifact, 1), {"path": f"{home.name}/a"})
    assert "own data folder" in words(page)


def test_the_git_state_of_a_local_folder_is_read_now(acme, tmp_path):
    def git(*asked):
        command = ["git", "-C", tmp_path, "-c", "user.name=A", "-c", "user.email=a@a.example"]
        return subprocess.check_output([*command, *asked], text=True)

    git("init", "-b", "later"), git("commit", "--allow-empty", "-m", "One")
    client, now = visit(acme, "operator"), f"later at {git('rev-parse', 'HEAD')[:7]}"
    for via, shown in ((Via.API, "as given"), (Via.CLI, now)):
        space = trust_folder(acme, tmp_path, this_machine(), via)
        assert shown in words(client.get(url("space", space.id)))
        assert (
            acme.api("operator").get("/v1/spaces").json()["data"][0]["bindings"][0]["git"] == shown
        )
