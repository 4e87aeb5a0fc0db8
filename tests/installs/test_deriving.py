"""A walk through the commands for what is derived from a conversation."""

import os
import sys

from tests.support.install import VAK, Install

MO = "mo@acme.example"


def test_memories_from_intake_to_erasure(install):
    vak, text = install.vak, install.text
    install.init()
    chat = install.conversation("oolong", "--person", "ana")
    tea = vak(f"memories add - --subject drink --from {chat}", stdin="Ana likes oolong \x1b[2J")
    assert (tea["status"], tea["person"], tea["derived_from"]) == ("active", "ana", [chat])
    assert vak(f"memories update {tea['id']} 'Ana likes sencha' --revision 1")["version"] == 2
    assert install.refusal(f"memories forget {tea['id']} --revision 1") == "stale_revision"
    history = text(f"memories history {tea['id']}")
    assert "Version 1 (amended): Ana likes oolong \ufffd[2J" in history
    assert [hit["id"] for hit in vak("memories search sencha --person ana")] == [tea["id"]]

    held = vak("memories add 'The password is not-real-1' --person bo")
    assert held["id"] in text("memories list --status quarantined")
    assert vak(f"memories release {held['id']} --revision 1")["status"] == "active"
    assert vak("memories screening set secret redact")["secret"] == "redact"
    assert vak("memories forget-all --person bo --yes") == {"forgotten": 1}

    skill = vak(f"documents add 'Brew oolong hot' --kind skill --name Brew --from {tea['id']}")
    assert vak(f"data cat {skill['id']}")[0]["content"] == "Brew oolong hot"
    assert [hit["conversation"] for hit in vak("data grep oolong")] == [chat]
    assert [hit["id"] for hit in vak("data grep oolong --kind all")] == [skill["id"], chat]
    depths = {node["id"]: node["depth"] for node in vak(f"data lineage {tea['id']}")["nodes"]}
    assert depths == {chat: -1, tea["id"]: 0, skill["id"]: 1}
    assert "Its chain verifies." in text(f"data forensics {chat}")
    assert "1 conversation, 2 memories and 1 document" in text("data status")
    assert install.erase(chat)["erased"]["documents"] == 1
    assert vak("data nodes") == []


def test_an_artifact_from_draft_to_link(install, tmp_path):
    vak, text = install.vak, install.text
    install.init()
    vak(f"users add {MO} --role member")
    (tmp_path / "plan.md").write_text("one\n")
    plan = vak("library add plan.md --title Plan")["id"]
    assert vak(f"library new-version {plan} -", stdin="two\n")["path"] == "plan.md"
    assert text(f"library compare {plan} 1").endswith("-one\n+two\n")
    assert vak(f"library share space:default {MO} --role commenter")[0]["inherited"]
    assert vak(f"library comment {plan} Fine --as {MO}")["comments"][0]["text"] == "Fine"
    vak(f"library break-inheritance {plan}")
    assert vak(f"library list --as {MO}") == []
    vak(f"library share {plan} {MO}")
    assert text(f"library get {plan} --version 1 --as {MO}") == "one\n"
    vak(f"library approve {plan}")
    assert "/v1/published/" in vak(f"library publish {plan}")["url"]
    assert [one["in_force"] for one in vak(f"library unpublish {plan}")] == [False]
    assert install.refusal(f"files trash {plan}") == "not_found"


def test_a_checkpoint_uploads_only_what_has_changed(install, tmp_path):
    install.init()
    chat, folder = install.conversation("hello"), tmp_path / "work"
    for name in ("same.txt", "src/changed.txt", "gone.txt", ".git/HEAD", "cache/junk"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    (folder / "link").symlink_to(tmp_path / "chat.jsonl")
    os.mkfifo(folder / "pipe")
    capture = f"checkpoints capture work --conversation {chat} --exclude cache"
    first = install.vak(capture)
    assert set(first["files"]) == {"same.txt", "src/changed.txt", "gone.txt"}
    (folder / "gone.txt").unlink()
    (folder / "src/changed.txt").write_text("new")
    assert install.text(capture).endswith("Uploaded: 1.\n")
    assert install.text(capture).endswith("Uploaded: 0.\n")
    last, *earlier = install.vak(f"checkpoints list --conversation {chat}")
    assert (last["number"], last["file_count"], len(earlier)) == (3, 2, 2)
    assert install.text(f"checkpoints get {last['id']} src/changed.txt") == "new"
    assert [bool(file["expires_at"]) for file in install.vak("files list")] == [True] * 4


def test_a_command_loads_numpy_and_the_detectors_only_if_it_needs_them(tmp_path):
    timed = Install(tmp_path / "no-home", (sys.executable, "-X", "importtime", VAK))
    for command in ("memories", "library", "data"):
        loaded = set(timed.run(command, "--help").stderr.split())
        assert "lifecycle.documents.reading" in loaded
        assert not loaded & {"numpy", "detect_secrets", "phonenumbers"}
