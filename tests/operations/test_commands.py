"""The commands of runs, channels and the rest, in this process."""

import json
import shlex

import pytest
from click.testing import CliRunner

from lifecycle.channels.deliveries import claim, settle
from tests.runs.conftest import send_spans
from tests.support.operations import dispatch, make
from vak_project.cli.main import main


@pytest.fixture
def vak(acme):
    acme.actor("agent")

    def vak(line, *, text=False, code=0, **options):
        done = CliRunner().invoke(
            main, [*shlex.split(line), *["--json"] * (not text)], catch_exceptions=False, **options
        )
        assert done.exit_code == code, done.output
        return done.output if text or code else json.loads(done.stdout)

    return vak


def test_schedules_runs_and_traces(acme, vak, wait):
    made = vak("schedules create agent '0 * * * *' --task digest")["id"]
    assert vak(f"schedules edit {made} --on-crash retry_once")["on_crash"] == "retry_once"
    vak(f"schedules pause {made}")
    wait(hours=1)
    (slot,) = vak(f"schedules slots {made}")
    run = vak(f"schedules backfill {made} {slot['slot']}")["id"]
    assert (slot["reason"], vak(f"runs cancel {run}")["status"]) == ("paused", "cancelled")
    assert vak(f"runs rerun {run}")["repeats"] == run
    assert "cancelled" in vak("runs list", text=True)
    assert "status: cancelled" in vak(f"runs show {run}", text=True)
    assert "--yes" in vak(f"schedules delete {made}", code=2)
    assert vak(f"schedules delete {made} --yes")["state"] == "deleted"
    trace = send_spans(acme, {}).hex
    assert trace in vak("traces list", text=True)
    assert "step1" in vak(f"traces show {trace}", text=True)


def test_channels(acme, vak):
    assert vak("endpoints add agent telegram --credential-file -", input="\ufefft0ken\n")[
        "has_credential"
    ]
    assert acme.api().get("/v1/endpoints/telegram/credential").json() == {"credential": "t0ken"}
    assert (
        vak("endpoints edit telegram --open").items()
        >= {"open": True, "has_credential": True}.items()
    )
    sender = vak("senders add telegram 7 --deny")["id"]
    assert vak(f"senders allow {sender}")["state"] == "allowed"
    assert "telegram:7" in vak("senders list", text=True)
    chat = acme.talk("x")
    made = vak(f"deliveries add {chat} telegram Hello --to 7")["id"]
    settle(claim(actor=acme.agent).row.pk, "failed", actor=acme.agent)
    assert [vak(f"deliveries {verb} {made}")["state"] for verb in ("cancel", "retry")] == [
        "dead_lettered",
        "queued",
    ]
    assert "Hello" in vak(f"deliveries list --conversation {chat}", text=True)
    assert "1 delivery to telegram" in vak(
        f"data erase --scope conversation:{chat} --preview", text=True
    )
    vak("endpoints revoke telegram --yes")
    assert "revoked" in vak("endpoints list", text=True)


def test_items_ledgers_and_incidents(acme, vak, later, tmp_path):
    chat = acme.talk("x")
    entry = vak(f"inbox add {chat} Look --message Here")["id"]
    assert (vak(f"inbox ack {entry}")["state"], vak(f"data cat {entry}", text=True)) == (
        "acked",
        "Look\nHere\n",
    )
    promise = vak(f"commitments add {chat} Call --due 2020-01-01")
    assert (promise["overdue"], vak(f"commitments due {promise['id']} 2999-01-01")["overdue"]) == (
        True,
        False,
    )
    assert vak(f"commitments keep {promise['id']}")["state"] == "kept"
    ran = make(acme, "execution", chat)
    vak(f"executions output {ran} --to {tmp_path}")
    assert (tmp_path / "stdout").read_text() == "out words"
    assert "outputs: stdout" in vak(f"executions show {ran}", text=True)
    assert vak(f"environments keep {make(acme, 'environment', chat)}")["expires_at"]
    dispatch(acme, chat, model="small", cost_micros=1_500_000)
    later(days=1)
    (told,) = vak("environments removals")
    vak(f"environments removed {told['id']}")
    assert vak("executions list --state scrubbed")[0]["command"] == "echo words"
    assert "1.50 USD" in vak("finops --by model", text=True)
    assert "small" in vak("ledgers list cost", text=True)
    assert len(vak("ledgers segments")) == 2
    incident = vak("incidents report disk_full")["id"]
    assert [vak(f"incidents {verb} {incident}")["state"] for verb in ("resolve", "reopen")] == [
        "resolved",
        "reopened",
    ]
    assert "disk_full" in vak("incidents list --state open", text=True)
