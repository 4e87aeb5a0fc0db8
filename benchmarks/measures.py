"""The measurements. Each checks that both sides really did the work."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from subprocess import check_output
from typing import Any, NamedTuple

from benchmarks.corpus import Corpus, own_word
from benchmarks.peer import DATABASE, Peer
from benchmarks.vak import COMMAND, Vak

HISTORY = 200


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
    yield Row("`vak --help`", "ms", typical(partial(check_output, [COMMAND, "--help"])))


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
