"""A turn: append 2 items, and read the last 200."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from agents.memory import Session
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.postgres import PostgresSaver
from openai import OpenAI

from benchmarks.corpus import Corpus, Message
from benchmarks.measures import HISTORY, Row, typical
from benchmarks.peer import DATABASE, Peer
from benchmarks.vak import Vak
from lifecycle.ids import parse_id

_CONVERSATIONS = 10
_ROUNDS = 30
# It is given a conversation's id and two items, and gives how many it then read.
Way = Callable[[str, list[Any]], int]


def measure(vak: Vak, peer: Peer, corpus: Corpus, folder: Path) -> Iterator[Row]:
    """The first histories grow by live turns, so are unsealed."""
    vak.reconnect()
    messages = cycle(message for chat in corpus.conversations for message in chat)
    ids = [vak.call("POST", "/v1/conversations", {})["id"] for _ in range(_CONVERSATIONS)]
    over_http, sessions = partial(_over_http, vak), cache(peer.session)
    encrypted = partial(_in_session, peer, sessions)
    plain = partial(_in_session, peer, cache(lambda one: peer.plaintext_session(f"plain-{one}")))
    client = OpenAI(base_url=f"{vak.url}/v1", api_key=vak.agent_token).conversations.items

    def through_client(one: str, pair: list[Any]) -> int:
        client.create(one, items=pair)
        return len(client.list(one, limit=HISTORY).data)

    address = f"host={vak.home.sockets} user=vak dbname={DATABASE}"
    with PostgresSaver.from_conn_string(address) as saver:
        saver.setup()
        ways: list[Way] = [over_http, encrypted, plain, partial(_in_saver, saver, {})]
        _medians(ways, ids, messages, HISTORY // 2)
        ours, *others = _medians(ways, ids, messages, _ROUNDS)
    for name, theirs in zip(
        ("", ", beside the plaintext session", ", beside LangGraph's saver"), others, strict=True
    ):
        yield Row(f"turn over HTTP{name}", "ms", ours, theirs)
    yield from _floor(vak, ids[0])
    times = _medians([through_client, encrypted], ids, messages, 3)
    yield Row("turn through the openai client", "ms", *times)

    histories = [list(islice(messages, HISTORY)) for _ in ids]
    Corpus("sealed", histories).write(folder / "sealed.jsonl")
    vak.run("import", str(folder / "sealed.jsonl"), "--agent", "bench")
    ids = [one["id"] for one in vak.call("GET", f"/v1/conversations?limit={len(ids)}")["data"]]
    for one, history in zip(ids, histories, strict=True):
        peer.wait(sessions(one).add_items(history))  # type: ignore[arg-type]
    times = _medians([over_http, encrypted], ids, messages, _ROUNDS)
    yield Row("turn over HTTP, on a sealed history", "ms", *times)


def _medians(
    ways: list[Way], ids: list[str], messages: Iterator[Message], rounds: int
) -> list[float]:
    """In milliseconds. The ways take turns, and each must end with a whole history."""
    times: list[list[float]] = [[] for _ in ways]
    read = {}
    for _ in range(rounds):
        pairs = [list(islice(messages, 2)) for _ in ids]
        for way, taken in zip(ways, times, strict=True):
            for one, pair in zip(ids, pairs, strict=True):
                started = time.perf_counter()
                read[way] = way(one, pair)
                taken.append(time.perf_counter() - started)
    assert set(read.values()) == {HISTORY}
    return [1000 * median(taken) for taken in times]


def _over_http(vak: Vak, one: str, pair: list[Any]) -> int:
    vak.call("POST", f"/v1/conversations/{one}/items", {"items": pair})
    return len(vak.call("GET", f"/v1/conversations/{one}/items?limit={HISTORY}")["data"])


def _in_session(peer: Peer, session: Callable[[str], Session], one: str, pair: list[Any]) -> int:
    async def turn() -> int:
        await session(one).add_items(pair)
        return len(await session(one).get_items(HISTORY))

    return peer.wait(turn())


def _in_saver(saver: PostgresSaver, known: dict[str, list[Any]], one: str, pair: list[Any]) -> int:
    """One checkpoint with the last 200 items, as plain dictionaries, and then reading it."""
    config: RunnableConfig = {"configurable": {"thread_id": one, "checkpoint_ns": ""}}
    checkpoint = empty_checkpoint()
    checkpoint["channel_values"] = {"messages": [*known.get(one, ()), *pair][-HISTORY:]}
    checkpoint["channel_versions"] = {"messages": checkpoint["id"]}
    saver.put(config, checkpoint, {}, checkpoint["channel_versions"])
    latest = saver.get_tuple(config)
    assert latest
    known[one] = latest.checkpoint["channel_values"]["messages"]
    return len(known[one])


def _floor(vak: Vak, one: str) -> Iterator[Row]:
    """What a turn would cost even if Vak's own code took no time."""
    page = vak.fetch("GET", f"/v1/conversations/{one}/items?limit={HISTORY}")

    def refused_twice() -> None:
        # With no body: the server may close a connection whose body it didn't read.
        for method in ("POST", "GET"):
            with suppress(RuntimeError):
                vak.fetch(method, "/v1/no-such-route")

    with vak.connect() as database:
        database.execute("CREATE TABLE floor (body bytea)")
        fetch = (
            "SELECT id, body FROM lifecycle_segment WHERE node_id = %s ORDER BY stop DESC LIMIT %s"
        )

        def bare_sql() -> None:
            database.execute("INSERT INTO floor VALUES ('turn')")
            database.execute(fetch, [parse_id(one), HISTORY // 2], binary=True).fetchall()

        yield Row("floor: two HTTP requests that do nothing", "ms", typical(refused_twice, 500))
        yield Row("floor: one commit, and fetching the segments", "ms", typical(bare_sql, 500))
        yield Row(
            "floor: the client parsing the page", "ms", typical(lambda: json.loads(page), 500)
        )
