"""Several machines, over HTTP. Each request goes to the other web server than the last."""

import http.client
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from datetime import datetime, timedelta
from itertools import pairwise
from random import Random
from urllib.parse import urlsplit

import pytest

from erasure.saga import BATCH
from tests.deploy.browsers import Browser
from tests.faults.cluster import Cluster, kill_all, until
from tests.faults.load import SEED, Load
from tests.support.company import said
from tests.support.factories import marker
from tests.support.install import ROOT, Install
from tests.support.servers import Background

pytestmark = pytest.mark.soak


@pytest.fixture(scope="module")
def vak(tmp_path_factory, _redis, _clickhouse, _s3):
    optional = {"redis": _redis.start(), "clickhouse": _clickhouse.start(), "s3": _s3.start()}
    with ExitStack() as stack:
        yield Cluster(tmp_path_factory.mktemp("cluster"), stack, optional)


def hold(vak, chat):
    return vak.steward.post("data/holds", {"scope": f"conversation:{chat}", "reason": "A lawsuit"})


def reads(vak, chat):
    """What each web server answers."""
    return {vak.owner.status(f"conversations/{chat}/items") for _ in vak.webs}


def test_a_session_a_file_and_an_export_pass_between_machines(vak):
    places = [urlsplit(web.url).netloc for web in vak.webs]
    browser = Browser(lambda: http.client.HTTPConnection(places[0]))
    assert browser.ask(urlsplit(vak.shell.vak("users link owner@acme.example")["url"]).path)
    places.reverse()
    assert browser.ask("/admin/").status == 200

    chat = vak.owner.talk(marker())
    file = vak.owner.post(f"files?name=a.txt&conversation={chat}", b"bytes")["id"]
    assert {vak.owner.get(f"files/{file}/content") for _ in vak.webs} == {b"bytes"}
    export = "data/export/" + vak.owner.post("data/export", {"scope": f"conversation:{chat}"})["id"]
    until(lambda: vak.owner.get(export)["status"] == "completed")
    assert {vak.owner.get(f"{export}/bundle")[:2] for _ in vak.webs} == {b"PK"}
    assert vak.receipt(vak.approve(f"conversation:{chat}"))["stores"]["s3"]["count"] == 2
    assert [path for path in vak.folder.glob("*/objects/**/*") if path.is_file()] == []


def test_a_person_trashes_restores_and_deletes_for_good(vak):
    person, word, agent = "mia@acme.example", marker(), vak.caller(agent="diary")
    vak.owner.post("users", {"email": person, "role": "member"})
    vak.owner.post("data/retention", {"members_erase": True})
    member, chat = vak.caller(user=person), agent.talk(word, person)
    agent.post("memories", {"content": f"Likes {word}", "person": person, "derived_from": [chat]})

    def shown():
        recall = {"query": word, "person": person}
        return (
            {len(member.get(f"search?q={word}&kind=conversation")["data"]) for _ in vak.webs},
            {len(agent.post("memories/search", recall)["data"]) for _ in vak.webs},
            {agent.status(f"conversations/{chat}/items") for _ in vak.webs},
        )

    assert shown() == ({1}, {1}, {200})
    member.post(f"conversations/{chat}/trash")
    assert shown() == ({0}, {0}, {404})
    member.post(f"conversations/{chat}/restore")
    assert shown() == ({1}, {1}, {200})
    member.post(f"conversations/{chat}/trash")
    vak.receipt(member.post("data/erasure", member.confirmation(f"conversation:{chat}"))["id"])
    assert shown() == ({0}, {0}, {410})


def test_erasing_a_person_lists_the_deliveries_and_dispatches_beyond_reach(vak):
    sales, support = (vak.caller(agent=name) for name in ("sales", "support"))
    vak.owner.post("endpoints", {"agent": "sales", "channel": "telegram"})
    chats = [agent.talk(marker(), "telegram:7") for agent in (sales, sales, support)]
    bystander = sales.talk("Mine stays", "telegram:8")
    for chat in chats[:2]:
        sales.post("deliveries", {"conversation": chat, "endpoint": "telegram", "message": "Hi"})
        claimed = sales.post("deliveries/claim")["id"]
        sales.post(f"deliveries/{claimed}/settle", {"status": "delivered"})
    dispatch = {"kind": "dispatch", "conversation": chats[2], "provider": "openai"}
    support.post("evidence", {"events": [dispatch]})

    receipt = vak.receipt(vak.approve("person:telegram:7"))
    assert receipt["erased"]["conversations"] == 3
    beyond = receipt["outside_reach"]["processors"]
    assert {one["processor"]: one["count"] for one in beyond} == {"telegram": 2, "openai": 1}
    assert [reads(vak, chat) for chat in chats] == [{410}] * 3
    assert sales.texts(bystander) == ["Mine stays"]


def test_a_hold_placed_mid_erasure_blocks_the_rest(vak):
    chats = vak.import_chats("user:held", 2 * BATCH + 10)
    with vak.stuck_at(chats[BATCH], "person:user:held") as (request_id, _):
        placing = Background(lambda: hold(vak, chats[-1]))
        queued = (
            "SELECT 1 FROM pg_locks WHERE NOT granted AND locktype = 'advisory' AND classid = 5"
        )
        until(lambda: vak.database.rows(queued))
    receipt = vak.receipt(request_id)
    assert receipt["outcome"] == "blocked"
    assert receipt["stopped_by_holds"] == [placing.outcome()["id"]]
    assert receipt["erased"]["conversations"] == 2 * BATCH
    assert (vak.live_keys(chats[:-10]), vak.live_keys(chats[-10:])) == (0, 10)
    assert (reads(vak, chats[0]), reads(vak, chats[-1])) == ({410}, {200})


def test_shortening_a_label_previews_its_impact_and_needs_confirmation(vak):
    def label(days):
        return {"name": "Chats", "rules": [{"class": "conversation", "delete_after": days}]}

    def confirmed(method, path, body):
        preview = vak.steward.must(method, path, body | {"preview": True})
        vak.steward.must(method, path, body | {"confirm_digest": preview["confirm_digest"]})
        return preview["preview"]

    def days():
        return vak.steward.get("data/labels/Chats")["rules"][0]["delete_after"]

    agent = vak.caller(agent="labelled")
    agent.talk("one"), agent.talk("two")
    vak.steward.post("data/labels", label(365))
    confirmed("POST", "data/labels/Chats/attach", {"scope": "agent:labelled"})
    status, refusal = vak.steward.ask("PUT", "data/labels/Chats", label(30))
    assert (status, refusal["error"]["code"], days()) == (409, "confirmation_needed", 365)
    assert confirmed("PUT", "data/labels/Chats", label(30))["ends_sooner"] == 2
    assert days() == 30


def test_revoking_an_agent_cuts_its_endpoints_and_keeps_its_data(vak):
    agent = vak.caller(agent="leaving")
    vak.owner.post("endpoints", {"agent": "leaving", "channel": "slack", "credential": "xoxb"})
    chat = agent.talk("It stays")
    for _ in vak.webs:
        assert agent.get("endpoints/slack/credential") == {"credential": "xoxb"}
        agent.post(f"conversations/{chat}/items", {"items": [said("more")]})
    endpoint = vak.owner.get("endpoints/slack")["id"]
    vak.owner.post("agents/leaving/revoke")
    for path in ("endpoints/slack/credential", f"conversations/{chat}/items"):
        assert {agent.status(path) for _ in vak.webs} == {401}
    assert vak.owner.get(f"endpoints/{endpoint}")["state"] == "revoked"
    assert vak.owner.texts(chat) == ["It stays", "more", "more"]


def test_a_paused_schedule_records_each_skipped_slot_once(vak):
    vak.caller(agent="timed")
    made = vak.owner.post("schedules", {"agent": "timed", "cron": "* * * * *"})
    path = f"schedules/{made['id']}"
    first = vak.owner.post(f"{path}/pause")["next_slot"]
    slots = until(lambda: (all := vak.owner.get(f"{path}/slots")["data"])[1:] and all)
    vak.owner.post(f"{path}/disable")
    assert {(one["status"], one["reason"]) for one in slots} == {("skipped", "paused")}
    times = sorted(datetime.fromisoformat(one["slot"]) for one in slots)
    assert times[0] <= datetime.fromisoformat(first)
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(minutes=1)}


def test_a_restore_applies_erasures_again(vak):
    def finish(job):
        path = f"data/jobs/{job['id']}"
        until(lambda: vak.owner.get(path)["finished_at"])
        assert vak.owner.get(path)["status"] == "completed", vak.owner.get(path)

    erased, held = vak.owner.talk(marker()), vak.owner.talk("Held")
    backup = vak.shell.vak("data backup create --to s3://plain/backups")["id"]
    receipt = vak.receipt(vak.approve(f"conversation:{erased}"))
    hold_id, later = hold(vak, held)["id"], vak.owner.talk("After the backup")
    path = f"data/backups/{backup}/restore"
    digest = vak.owner.post(f"{path}/preview")["confirm_digest"]
    finish(vak.owner.post(path, {"confirm_digest": digest}))
    assert [reads(vak, chat) for chat in (erased, held, later)] == [{410}, {200}, {404}]
    assert vak.receipt(receipt["id"]) == receipt
    assert vak.owner.get(f"data/holds/{hold_id}")["released_at"] is None
    vak.shell.vak("data backup retire s3://plain/backups --yes")
    vak.steward.post("data/lifecycle/resume-expiry")


def test_each_store_is_cut_off_under_load(vak):
    random = Random(SEED)
    with Load(vak.webs, vak.owner.token, SEED, vak.database.rows, vak.keys.rows) as load:
        load.wait_for("writes", "receipts")
        for name in [*vak.relays, "keystore", "database"]:
            time.sleep(random.uniform(0, 1))
            vak.relays[name].cut()
            time.sleep(1)
            issued = vak.database.rows("SELECT count(*) FROM erasure_receipt")
            time.sleep(random.uniform(2, 5))
            assert vak.database.rows("SELECT count(*) FROM erasure_receipt") == issued, name
            vak.relays[name].mend()
            print(name, round(load.wait_for("writes", "receipts"), 1), flush=True)
    assert load.failures["503 unavailable"]
    print(load.check())


def test_a_database_that_is_silent_is_given_up_on_and_watches_its_clients(vak):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://vak@127.0.0.1:{silent.getsockname()[1]}/vak"
        settings = {"VAK_DATABASE_URL": url, "VAK_KEYSTORE_URL": f"sqlite:///{vak.folder}/none"}
        with Install(vak.folder / "other", **settings).start("data", "status") as command:
            assert command.wait(60) == 1  # The driver's own limit is 130 seconds.
    show = "from lifecycle import sql; print(sql.run('SHOW tcp_keepalives_idle', []))"
    command = [sys.executable, ROOT / "manage.py", "shell", "--no-imports", "-c", show]
    assert b"'15'" in subprocess.check_output(command, env=vak.shell.environment)


def test_another_worker_finishes_the_erasure_of_one_that_is_killed(vak):
    chats = vak.import_chats("user:orphan", BATCH + 10)
    with vak.stuck_at(chats[-1], "person:user:orphan") as (request_id, name):
        assert vak.live_keys(chats) == 10
        kill_all(vak.workers[name].server.pid)
    started = time.monotonic()
    receipt = vak.receipt(request_id)
    print("taken over in", round(time.monotonic() - started))
    assert (receipt["outcome"], receipt["erased"]["conversations"]) == ("completed", len(chats))
    assert (vak.live_keys(chats), reads(vak, chats[-1])) == (0, {410})
    vak.workers[name].server.wait()
    vak.workers[name].serve("--only", "worker")


def test_a_replica_that_is_behind_takes_over_mid_erasure(vak):
    replica = vak.postgres("replica", (stream := vak.relay(vak.database.port)).port)
    erased, held = vak.owner.talk(marker()), vak.owner.talk("Held")
    chats = vak.import_chats("user:failover", BATCH + 10)
    until(lambda: replica.rows(f"SELECT 1 FROM lifecycle_node WHERE id = '{chats[-1][5:]}'"))
    stream.cut()
    chats += vak.import_chats("user:failover", BATCH)
    earlier, hold_id = vak.receipt(vak.approve(f"conversation:{erased}")), hold(vak, held)["id"]

    with vak.stuck_at(chats[BATCH], "person:user:failover") as (request_id, _):
        assert vak.live_keys(chats) == BATCH + 10
        assert not replica.rows(f"SELECT 1 FROM erasure_erasurerequest WHERE id = '{request_id}'")
        assert replica.rows(f"SELECT 1 FROM lifecycle_segment WHERE node_id = '{erased[5:]}'")
        kill_all(vak.database.process.pid)
        assert replica.rows("SELECT pg_promote()") == [(True,)]
        vak.database, vak.relays["database"].to = replica, replica.port
    # No request prompts it.
    until(lambda: replica.rows(f"SELECT 1 FROM erasure_receipt WHERE request_id = '{request_id}'"))

    receipt = vak.receipt(request_id)
    assert (receipt["outcome"], receipt["erased"]["conversations"]) == ("completed", len(chats))
    assert vak.live_keys([erased, *chats]) == 0
    assert [reads(vak, chat) for chat in (erased, chats[0], chats[BATCH])] == [{410}] * 3
    assert reads(vak, chats[-1]) <= {404, 410}
    assert vak.receipt(earlier["id"]) == earlier
    ids = ",".join(chat[5:] for chat in (erased, *chats))
    left = f"SELECT 1 FROM lifecycle_segment WHERE node_id = ANY('{{{ids}}}')"
    until(lambda: not replica.rows(left))
    assert vak.owner.get(f"data/holds/{hold_id}")["released_at"] is None
    assert vak.owner.texts(held) == ["Held"]
    assert vak.owner.post("data/integrity/verify")["findings"] == []
