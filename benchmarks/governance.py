"""Labels, holds, quotas, exports and erasure, on many conversations at once."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpus import Corpus
from benchmarks.measures import Row, erase_verified, seconds, typical
from benchmarks.peer import DATABASE, Peer
from benchmarks.vak import Vak

_ERASURES = 3
# The peer's sessions are copies of its encrypted rows of the corpus, which is quicker to fill.
_COPY_SESSIONS = """
    WITH copies AS (
        SELECT %(prefix)s || n AS copy, %(corpus)s || '-' || n %% %(chats)s AS original
        FROM generate_series(0, %(number)s - 1) n
    ), sessions AS (INSERT INTO agent_sessions (session_id) SELECT copy FROM copies)
    INSERT INTO agent_messages (session_id, message_data)
    SELECT copy, message_data FROM copies JOIN agent_messages ON session_id = original
    ORDER BY copy, id
"""


def measure(vak: Vak, peer: Peer, corpus: Corpus, folder: Path, number: int) -> Iterator[Row]:
    times: list[float] = []
    for agent in (f"bulk-{n}" for n in range(_ERASURES)):
        chats = islice(cycle(corpus.conversations), number)
        marked = [[{**chat[0], "name": f"{agent}-{n}"}, *chat[1:]] for n, chat in enumerate(chats)]
        Corpus(agent, marked).write(folder / "bulk.jsonl")
        vak.run("import", str(folder / "bulk.jsonl"), "--agent", agent)
        vak.stored_bytes()  # It vacuums, as the peer's tables are below.
        vak.reconnect()
        if not times:
            yield from _governing(vak, f"agent:{agent}", number)
        messages = sum(map(len, marked))
        times.append(erase_verified(vak, f"agent:{agent}", conversations=number, messages=messages))
    ours, work = median(times), f"erase {number:,} conversations, confirmation to receipt"
    cleared, deleted = _peer_erases(vak, peer, corpus, number)
    yield Row(work, "s", ours, cleared)
    yield Row("the same, beside one bare SQL DELETE of the peer's rows", "s", ours, deleted)
    yield from _people(vak)
    yield from _under_a_quota(vak)


def _peer_erases(vak: Vak, peer: Peer, corpus: Corpus, number: int) -> tuple[float, float]:
    sessions = [peer.session(f"cleared-{n}") for n in range(number)]

    async def clear() -> None:
        for session in sessions:
            await session.clear_session()

    rows = "FROM agent_messages WHERE session_id LIKE %s"
    given = {"corpus": corpus.name, "chats": len(corpus.conversations), "number": number}
    with vak.connect(DATABASE) as database:
        times = []
        for prefix, erase in (
            ("cleared-", lambda: peer.wait(clear())),
            ("deleted-", lambda: database.execute(f"DELETE {rows}", ["deleted-%"])),
        ):
            assert database.execute(_COPY_SESSIONS, given | {"prefix": prefix}).rowcount > number
            database.execute("VACUUM ANALYZE")
            times.append(seconds(erase))
            assert not database.execute(f"SELECT {rows}", [f"{prefix}%"]).rowcount
    return times[0], times[1]


def _governing(vak: Vak, scope: str, number: int) -> Iterator[Row]:
    call = partial(vak.call, token=vak.steward_token)
    rules = [{"class": "conversation", "delete_after": 90}]
    call("POST", "/v1/data/labels", {"name": "Bench", "rules": rules})
    path = "/v1/data/labels/Bench"
    preview = partial(call, "POST", f"{path}/attach", {"scope": scope, "preview": True})
    assert preview()["preview"]["ends_sooner"] == number
    yield Row(f"preview a label on {number:,}", "ms", typical(preview, 3))
    confirmed = {"scope": scope, "confirm_digest": preview()["confirm_digest"]}
    yield Row("attach it", "ms", typical(partial(call, "POST", f"{path}/attach", confirmed), 1))
    yield Row("what expires soon", "ms", typical(partial(call, "GET", "/v1/data/labels/expiring")))
    preview = partial(call, "POST", "/v1/data/erasure/preview", {"scope": scope})
    yield Row(f"preview erasing {number:,}", "ms", typical(preview, 3))
    hold = call("POST", "/v1/data/holds", {"filter": {"words": "zyzzyva"}, "reason": "Timing"})
    yield Row("the same, under a query hold", "ms", typical(preview, 3))
    call("POST", f"/v1/data/holds/{hold['id']}/release", {"reason": "Timed"})

    def export() -> Any:
        path = f"/v1/data/export/{call('POST', '/v1/data/export', {'scope': scope})['id']}"
        while (run := call("GET", path))["status"] in ("queued", "running"):
            time.sleep(0.1)
        assert run["counts"]["conversations"] == number
        assert len(vak.fetch("GET", f"{path}/bundle", token=vak.steward_token)) == run["bytes"]

    yield Row(f"export and download {number:,}", "s", seconds(export))
    vak.stored_bytes()
    vak.reconnect()


def _people(vak: Vak) -> Iterator[Row]:
    """Each has two chats of their own and a turn in a group's."""
    vak.reconnect()
    names, item = [f"person-{n}" for n in range(5)], {"role": "user", "content": "Hello"}
    group = vak.call("POST", "/v1/conversations", {"metadata": {"person": "host"}})["id"]
    for name in names:
        vak.call("POST", f"/v1/conversations/{group}", {"metadata": {"person": name}})
        vak.call("POST", f"/v1/conversations/{group}/items", {"items": [item]})
        for _ in range(2):
            vak.call("POST", "/v1/conversations", {"items": [item], "metadata": {"person": name}})
    times = [erase_verified(vak, f"person:{name}", conversations=2, messages=3) for name in names]
    yield Row("erase a person, confirmation to receipt", "s", median(times))


def _under_a_quota(vak: Vak) -> Iterator[Row]:
    path = f"/v1/conversations/{vak.call('POST', '/v1/conversations', {})['id']}/items"
    append = partial(vak.call, "POST", path, {"items": [{"role": "user", "content": "Hello"}]})
    yield Row("append", "ms", typical(append, 500))
    for scope in ("tenant:Bench", "space:default", "agent:bench"):
        vak.call("POST", "/v1/data/quotas", {"scope": scope, "hard": "1TB"}, token=vak.owner_token)
    yield Row("append under three hard quotas", "ms", typical(append, 500))
