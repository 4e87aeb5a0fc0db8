"""Vak with Redis, ClickHouse, S3 and a required webhook all on."""

import json
import random
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.corpus import Corpus
from benchmarks.daemons import S3, ClickHouse, Redis
from benchmarks.measures import Row, erase_verified, seconds, typical
from benchmarks.vak import Vak

_BYTES = "application/octet-stream"
# Of a bulk's conversations, one in so many also has a memory and a file.
_RICH = 10


class _Acknowledging(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        self.rfile.read(int(self.headers["Content-Length"]))
        self.send_response_only(204)
        self.end_headers()


class Servers(NamedTuple):
    redis: Redis
    clickhouse: ClickHouse
    s3: S3
    webhook_url: str

    @property
    def settings(self) -> dict[str, str]:
        return self.s3.environment | {
            "VAK_REDIS_URL": self.redis.url(),
            "VAK_CLICKHOUSE_URL": self.clickhouse.url(),
            "VAK_S3_URL": self.s3.url(),
            "VAK_WEBHOOK_ALLOW": "127.0.0.1",
            "VAK_RATE_LIMIT": "1000000",
        }

    def mutations(self) -> int:
        return len(self.clickhouse.query("SELECT DISTINCT mutation_id FROM system.mutations"))

    def events(self, view: str) -> int:
        return int(self.clickhouse.column(f"SELECT count() FROM {view}")[0])


@contextmanager
def running() -> Iterator[Servers]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        made = Redis(folder / "redis"), ClickHouse(folder / "clickhouse"), S3(folder / "s3")
        for daemon in made:
            stack.callback(daemon.start().stop)
        receiver = stack.enter_context(HTTPServer(("127.0.0.1", 0), _Acknowledging))
        threading.Thread(target=receiver.serve_forever).start()
        stack.callback(receiver.shutdown)
        yield Servers(*made, f"http://127.0.0.1:{receiver.server_port}/")


def beside_none(vak: Vak, plain: Vak, corpus: Corpus, pool: list[str]) -> Iterator[Row]:
    """What the stores cost an agent. The two installs take turns."""
    sides = [_calls(one, corpus, pool) for one in (vak, plain)]
    for work in sides[0]:
        times = [[typical(side[work], 10) for side in sides] for _ in range(20)]
        ours, theirs = map(median, zip(*times, strict=True))
        yield Row(work, "ms", ours, theirs)


def _calls(vak: Vak, corpus: Corpus, pool: list[str]) -> dict[str, Callable[[], object]]:
    vak.reconnect()
    post, items = partial(vak.call, "POST"), corpus.conversations[0]
    chat = f"/v1/conversations/{post('/v1/conversations', {'items': items})['id']}/items"
    memory, file = post("/v1/memories", {"content": pool[0]})["id"], _upload(vak)
    return {
        "append 2 items": lambda: post(chat, {"items": items[:2]}),
        "read a memory": lambda: vak.fetch("GET", f"/v1/memories/{memory}"),
        "upload 10 kB": lambda: _upload(vak),
        "download 10 kB": lambda: vak.fetch("GET", f"/v1/files/{file}/content"),
    }


def erasing(vak: Vak, servers: Servers, corpus: Corpus, folder: Path, bulk: int) -> Iterator[Row]:
    vak.reconnect()
    owner = partial(vak.call, "POST", token=vak.owner_token)
    owner("/v1/webhooks", {"url": servers.webhook_url, "required": True})
    times = []
    for number in range(5):
        chat = vak.call("POST", "/v1/conversations", {"items": corpus.conversations[number]})["id"]
        _enrich(vak, [chat], vak.agent_token)
        _settle(vak)
        times.append(erase_verified(vak, f"conversation:{chat}", memories=1, files=1))
    yield Row("erase a conversation with its memory, file and events", "s", median(times))

    for number in (bulk // 10, bulk):
        agent = f"bulk-{number}"
        _fill(vak, corpus, folder, agent, number)
        mutations, objects, costs = (
            servers.mutations(),
            len(servers.s3.names()),
            servers.events("cost"),
        )
        taken = erase_verified(vak, f"agent:{agent}", conversations=number, files=number // _RICH)
        assert len(servers.s3.names()) == objects - number // _RICH
        assert servers.events("cost") == costs - number
        yield Row(f"erase an agent with {number:,} conversations", "s", taken)
        yield Row("ClickHouse mutations for that", "", servers.mutations() - mutations)

    _fill(vak, corpus, folder, "last", bulk)
    yield Row(f"delete the tenant, with {bulk:,} conversations", "s", _delete_tenant(vak))
    assert (servers.s3.names(), servers.events("events")) == ([], 0)


def _upload(vak: Vak, query: str = "", token: str | None = None) -> str:
    sent = vak.send(
        "POST", f"/v1/files?name=a{query}", random.randbytes(10_000), _BYTES, token=token
    )
    return str(json.load(sent)["id"])


def _enrich(vak: Vak, chats: list[str], token: str) -> None:
    call = partial(vak.call, token=token)
    for at in range(0, len(chats), 1000):
        events = [{"kind": "cost", "conversation": chat} for chat in chats[at : at + 1000]]
        call("POST", "/v1/evidence", {"events": events})
    for chat in chats[::_RICH]:
        memory = call(
            "POST", "/v1/memories", {"content": f"Is {chat[-8:]}", "derived_from": [chat]}
        )
        call("GET", f"/v1/memories/{memory['id']}")
        _upload(vak, f"&conversation={chat}", token)


def _fill(vak: Vak, corpus: Corpus, folder: Path, agent: str, number: int) -> None:
    chats = islice(cycle(corpus.conversations), number)
    marked = [[{**chat[0], "name": f"{agent}-{n}"}, *chat[1:]] for n, chat in enumerate(chats)]
    Corpus(agent, marked).write(folder / "bulk.jsonl")
    vak.run("import", str(folder / "bulk.jsonl"), "--agent", agent)
    token = vak.run("tokens", "create", "--agent", agent)["token"]
    with vak.connect() as database:
        rows = database.execute(
            "SELECT n.id::text FROM lifecycle_node n JOIN lifecycle_agent a ON a.id = n.agent_id "
            "WHERE a.name = %s",
            [agent],
        ).fetchall()
    vak.reconnect()
    _enrich(vak, [row[0] for row in rows], token)
    vak.stored_bytes()  # It vacuums.
    _settle(vak)


def _settle(vak: Vak) -> None:
    """So that every event is in ClickHouse, and nothing else keeps the worker busy."""
    vak.run("data", "gc")
    vak.reconnect()
    assert vak.call("GET", "/v1/evidence", token=vak.owner_token)["waiting"] == 0


def _delete_tenant(vak: Vak) -> float:
    owner, scope = partial(vak.call, "POST", token=vak.owner_token), {"scope": "tenant:Bench"}
    owner("/v1/data/retention", {"offboarding_days": 0})
    digest = owner("/v1/data/erasure/preview", scope)["confirm_digest"]

    def delete() -> None:
        request = owner("/v1/data/erasure", scope | {"confirm_digest": digest})
        vak.call("POST", f"/v1/data/erasure/{request['id']}/approve", {}, token=vak.steward_token)
        while not (job := vak.call("GET", request["poll_url"]))["receipt_url"]:
            assert job["status"] in ("approved", "executing"), job
            time.sleep(0.02)
        assert vak.call("GET", job["receipt_url"])["receipt"]["outcome"] == "completed"

    return seconds(delete)
