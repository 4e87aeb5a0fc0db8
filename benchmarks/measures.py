"""The measurements. Each checks that both sides really did the work."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from openai import OpenAI

from benchmarks.corpus import Corpus, Message, own_word
from benchmarks.peer import DATABASE, Peer
from benchmarks.vak import Vak
from lifecycle.ids import parse_id

HISTORY = 200
_CONVERSATIONS = 10
_ROUNDS = 30


class Row(NamedTuple):
    """Less is better on both sides, so the ratio is the peer's figure over Vak's."""

    work: str
    unit: str
    vak: float
    peer: float | None = None


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def typical(work: Callable[[], object], times: int = 9) -> float:
    """The median, in milliseconds."""
    return 1000 * median(seconds(work) for _ in range(times))


def receipt_for(vak: Vak, request_id: str, every: float = 0.02) -> Any:
    """Poll a request until the worker has completed it."""
    call, path = partial(vak.call, token=vak.owner_token), f"/v1/data/erasure/{request_id}"
    give_up = time.monotonic() + 300
    while call("GET", path)["status"] in ("approved", "executing") and time.monotonic() < give_up:
        time.sleep(every)
    receipt = call("GET", f"{path}/receipt")["receipt"]
    assert receipt["outcome"] == "completed"
    return receipt


def erase_verified(vak: Vak, scope: str, **expected: int) -> float:
    """The admins' requests, the wait for the worker, and fetching the receipt are all timed."""
    steward = partial(vak.call, "POST", token=vak.steward_token)
    digest = steward("/v1/data/erasure/preview", {"scope": scope})["confirm_digest"]
    started = time.perf_counter()
    request = steward("/v1/data/erasure", {"scope": scope, "confirm_digest": digest})
    if request["status"] == "previewed":
        vak.call("POST", f"/v1/data/erasure/{request['id']}/approve", {}, token=vak.owner_token)
    erased = receipt_for(vak, request["id"])["erased"]
    taken = time.perf_counter() - started
    assert erased.items() >= expected.items(), erased
    return taken


def importing(vak: Vak, peer: Peer, corpus: Corpus, folder: Path) -> Iterator[Row]:
    """Vak's time has the command's start-up, parsing and the index. The peer's has none of them."""
    file = folder / f"{corpus.name}.jsonl"
    corpus.write(file)
    vak_before, peer_before = vak.stored_bytes(), vak.database_bytes(DATABASE)

    def into_vak() -> None:
        assert vak.run("import", str(file), "--agent", "bench")["messages"] == corpus.messages

    async def into_peer() -> None:
        for number, messages in enumerate(corpus.conversations):
            await peer.session(f"{corpus.name}-{number}").add_items(messages)  # type: ignore[arg-type]

    ours = seconds(into_vak)
    vak_bytes = vak.stored_bytes() - vak_before
    theirs = seconds(lambda: peer.wait(into_peer()))
    peer_bytes = vak.database_bytes(DATABASE) - peer_before
    yield Row(f"import {corpus.messages:,} messages", "s", ours, theirs)
    text = corpus.text_bytes()
    yield Row("bytes on disk for each byte of JSON", "B", vak_bytes / text, peer_bytes / text)


def turns(vak: Vak, peer: Peer, corpus: Corpus, folder: Path) -> Iterator[Row]:
    """Append 2 and read the last 200. The first histories grow by live turns, so are unsealed."""
    vak.reconnect()
    messages = cycle(message for chat in corpus.conversations for message in chat)
    ids = [vak.call("POST", "/v1/conversations", {})["id"] for _ in range(_CONVERSATIONS)]
    sessions = {one: peer.session(one) for one in ids}
    client = OpenAI(base_url=f"{vak.url}/v1", api_key=vak.agent_token).conversations.items

    def over_http(one: str, pair: list[Message]) -> int:
        vak.call("POST", f"/v1/conversations/{one}/items", {"items": pair})
        return len(vak.call("GET", f"/v1/conversations/{one}/items?limit={HISTORY}")["data"])

    def through_client(one: str, pair: list[Any]) -> int:
        client.create(one, items=pair)
        return len(client.list(one, limit=HISTORY).data)

    async def peer_turn(one: str, pair: list[Any]) -> int:
        await sessions[one].add_items(pair)
        return len(await sessions[one].get_items(HISTORY))

    def in_peer(one: str, pair: list[Message]) -> int:
        return peer.wait(peer_turn(one, pair))

    def time_turns(ways: list[Callable[[str, list[Message]], int]], rounds: int) -> list[float]:
        times: list[list[float]] = [[] for _ in ways]
        for _ in range(rounds):
            pairs = [list(islice(messages, 2)) for _ in ids]
            for way, taken in zip(ways, times, strict=True):
                for one, pair in zip(ids, pairs, strict=True):
                    started = time.perf_counter()
                    read[way] = way(one, pair)
                    taken.append(time.perf_counter() - started)
        return [1000 * median(taken) for taken in times]

    read: dict[object, int] = {}
    time_turns([over_http, in_peer], HISTORY // 2)
    ours, theirs = time_turns([over_http, in_peer], _ROUNDS)
    yield Row("turn over HTTP", "ms", ours, theirs)
    yield from _floor(vak, ids[0])
    yield Row("turn through the openai client", "ms", *time_turns([through_client, in_peer], 3))

    histories = [list(islice(messages, HISTORY)) for _ in ids]
    Corpus("sealed", histories).write(folder / "sealed.jsonl")
    vak.run("import", str(folder / "sealed.jsonl"), "--agent", "bench")
    ids = [one["id"] for one in vak.call("GET", f"/v1/conversations?limit={len(ids)}")["data"]]
    for one, history in zip(ids, histories, strict=True):
        sessions[one] = peer.session(one)
        peer.wait(sessions[one].add_items(history))  # type: ignore[arg-type]
    yield Row(
        "turn over HTTP, on a sealed history", "ms", *time_turns([over_http, in_peer], _ROUNDS)
    )
    assert set(read.values()) == {HISTORY}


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


def governing(vak: Vak) -> Iterator[Row]:
    vak.reconnect()
    call = partial(vak.call, token=vak.owner_token)
    one = call("GET", "/v1/conversations?limit=1")["data"][0]["id"]

    def trash_and_restore() -> None:
        call("POST", f"/v1/conversations/{one}/trash")
        call("POST", f"/v1/conversations/{one}/restore")

    def hold_and_release() -> None:
        hold = call("POST", "/v1/data/holds", {"scope": "tenant:Bench", "reason": "Timing"})
        call("POST", f"/v1/data/holds/{hold['id']}/release", {"reason": "Timed"})

    yield Row("trash and restore", "ms", typical(trash_and_restore))
    yield Row("place and release a hold", "ms", typical(hold_and_release))
    yield Row("idle tick", "ms", typical(partial(call, "POST", "/v1/data/lifecycle/tick")))
    browser = vak.sign_in()
    for name, path in (
        ("home", ""),
        ("list", "conversations/"),
        ("transcript", f"conversations/{one}/"),
    ):
        yield Row(f"console {name}", "ms", typical(partial(browser, f"/admin/{path}")))
    yield Row("`vak data cat`", "ms", typical(partial(vak.run, "data", "cat", one), 3))


def searching(vak: Vak, corpus: Corpus) -> Iterator[Row]:
    vak.reconnect()

    def find(text: str, limit: int) -> None:
        hits = vak.call("POST", "/v1/search", {"q": text, "limit": limit})["data"]
        assert 0 < len(hits) <= limit

    rare = [own_word(n) for n in range(min(20, len(corpus.conversations)))]
    times = [seconds(partial(find, word, 20)) for word in rare]
    yield Row("search for a rare word", "ms", 1000 * median(times))
    yield Row("search for a common word, first 20", "ms", typical(partial(find, "the", 20)))


def erasing(vak: Vak, corpus: Corpus) -> Iterator[Row]:
    """The peer has no erasure to compare: it deletes rows, and keeps the key that opens them."""
    vak.reconnect()
    call = partial(vak.call, token=vak.owner_token)
    scopes = [
        f"conversation:{call('POST', '/v1/search', {'q': own_word(n)})['data'][0]['conversation']}"
        for n in range(min(8, len(corpus.conversations)))
    ]

    def over_http(scope: str) -> None:
        digest = call("POST", "/v1/data/erasure/preview", {"scope": scope})["confirm_digest"]
        request = call("POST", "/v1/data/erasure", {"scope": scope, "confirm_digest": digest})
        receipt_for(vak, request["id"])

    def by_command(scope: str) -> float:
        erase = partial(vak.run, "data", "erase", "--scope", scope)
        return seconds(partial(erase, "--confirm", erase("--preview")["confirm_digest"], "--wait"))

    times = [seconds(partial(over_http, scope)) for scope in scopes[3:]]
    yield Row("erase one, preview to receipt, over HTTP", "s", median(times))
    yield Row("erase one, `--confirm --wait`", "s", median(map(by_command, scopes[:3])))
