import json

from tests.support.company import said
from tests.support.install import Install, sample


def test_the_main_job_without_a_server(install, tmp_path):
    folder = sample("openai-messages/tau-bench")
    runs = json.loads((folder / "gpt-4o-airline.json").read_text())
    install.init()
    done = install.run("import", folder, "--json")
    counts = {"conversations": 200, "messages": 5308, "people": 34, "skipped": 0}
    assert counts.items() <= json.loads(done.stdout).items()
    assert "100%" in done.stderr

    hits = install.json("data", "grep", "mia_li_3668")
    assert len(hits) == sum("mia_li_3668" in json.dumps(run) for run in runs)
    conversation = hits[0]["conversation"]
    items = install.json("data", "cat", conversation)
    assert all(item.pop("id") for item in items)
    assert items in [run["traj"] for run in runs]

    request = install.erase(conversation)
    assert (request["status"], request["reason"]) == ("completed", None)
    assert install.json("data", "cat", conversation, expect=1)["error"]["code"] == "erased"
    receipt, key = tmp_path / "receipt.json", tmp_path / "key.pem"
    receipt.write_text(install.run("data", "receipt", request["id"], "--json").stdout)
    key.write_text(install.run("data", "keys", "public").stdout)
    assert json.loads(receipt.read_text())["receipt"]["approved"]["via"] == "cli"

    offline = Install(tmp_path / "no-home")
    assert offline.json("data", "verify-receipt", receipt, "--public-key", key)["valid"]
    receipt.write_text(receipt.read_text().replace('"conversations":1', '"conversations":2'))
    offline.run("data", "verify-receipt", receipt, "--public-key", key, expect=1)
    assert not offline.home.exists()


def test_exit_statuses_roles_and_tenants(install, tmp_path):
    assert "vak init" in install.run("data", "status", expect=1).stderr
    install.init()
    install.run("users", "add", "mo@acme.example", "--role", "member")
    file = tmp_path / "chats.jsonl"
    file.write_text(json.dumps({"messages": [said("bell \x1b[2J here")]}) + "\nnot json\n")
    done = install.run("import", file, "--person", "mo@acme.example", expect=1)
    assert "line 2" in done.stderr
    conversation, snippet = install.run(
        "data", "grep", "bell", "--as", "mo@acme.example"
    ).stdout.split("  ")
    assert "\x1b" not in snippet

    erase = ("data", "erase", "--scope", f"conversation:{conversation}")
    install.run(*erase, expect=2)
    install.run(*erase, "--confirm", "0" * 64, expect=1)
    install.run("data", "erase", "--scope", "galaxy:1", "--preview", expect=2)
    install.run("--as", "mo@acme.example", "data", "gc", expect=1)
    digest = install.json(*erase, "--preview", "--as", "mo@acme.example")["confirm_digest"]
    request = install.json(*erase, "--confirm", digest, "--as", "mo@acme.example")
    assert request["status"] == "previewed"
    assert install.json("data", "approve", request["id"], "--wait")["status"] == "completed"

    install.run("init", "--tenant", "Second", "--owner", "owner@acme.example")
    assert "--tenant" in install.run("data", "status", expect=2).stderr
    assert install.json("data", "requests", "--tenant", "Second") == []
