"""A LangGraph chat beside the stock PostgreSQL saver, which gets a database on Vak's server."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from statistics import median
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, MessagesState, StateGraph
from vak_langgraph import VakSaver

from benchmarks.corpus import Message
from benchmarks.measures import HISTORY, Row, seconds
from benchmarks.vak import Vak

_DATABASE = "graphs"
# With fewer, the pages that each table and index begins with weigh on the sizes.
_THREADS = 20
# Those that the stock saver has too, and that are timed.
_SHARED = 6
_STEPS = 5
_REPEATED_BYTES = 600
_STOCK = ("checkpoints", "checkpoint_blobs", "checkpoint_writes")
_WRITTEN = ("lifecycle_thread", "lifecycle_threadblock", "lifecycle_segment")


class Chat:
    """One node, which answers with the next of the texts."""

    def __init__(self, saver: BaseCheckpointSaver[Any], texts: list[str]) -> None:
        self._texts, self.text_bytes = iter(texts), 0
        builder = StateGraph(MessagesState).add_node("answer", self._answer)
        self._graph = builder.add_edge(START, "answer").compile(checkpointer=saver)

    def step(self, thread: int) -> int:
        """Read the thread, add a question and its answer, and give how many messages it has."""
        said: Any = {"messages": [("user", self._text())]}
        config: Any = {"configurable": {"thread_id": f"t{thread}", "vak_person": f"p{thread}"}}
        return len(self._graph.invoke(said, config)["messages"])

    def _answer(self, state: MessagesState) -> dict[str, Any]:
        return {"messages": [AIMessage(self._text())]}

    def _text(self) -> str:
        text = next(self._texts)
        self.text_bytes += len(text.encode())
        return text


def repetitive(chats: list[list[Message]]) -> list[list[Message]]:
    """One paragraph under a running number, which PostgreSQL compresses within each checkpoint."""
    paragraph = " ".join(one["content"] for one in chats[0])[:_REPEATED_BYTES]
    return [[{"content": f"{n} {paragraph}"} for n in range(_THREADS * HISTORY)]]


def measure(vak: Vak, chats: list[list[Message]]) -> Iterator[Row]:
    with vak.connect() as database:
        database.execute(f"CREATE DATABASE {_DATABASE}")
    pool = list(dict.fromkeys(one["content"] for one in chain(*chats)))
    texts = [pool[n % len(pool)] for n in range(_THREADS * HISTORY + _SHARED * 4 * _STEPS)]
    address = f"host={vak.home.sockets} user=vak dbname={_DATABASE}"
    with (
        PostgresSaver.from_conn_string(address) as stock,
        VakSaver(vak.url, vak.agent_token) as own,
    ):
        stock.setup()
        ours, stocks = _meter(vak, "postgres", *_WRITTEN), _meter(vak, _DATABASE, *_STOCK)
        index = _meter(vak, "postgres", "lifecycle_searchentry")
        sides = Chat(own, texts), Chat(stock, texts)
        for side, threads in zip(sides, (_THREADS, _SHARED), strict=True):
            for thread in range(threads):
                assert [side.step(thread) for _ in range(HISTORY // 2)][-1] == HISTORY

        def stored(when: str) -> Row:
            sizes = ours() / sides[0].text_bytes, stocks() / sides[1].text_bytes
            return Row(f"stored per byte of text, {when}", "B", *sizes)

        yield Row("a message's text", "bytes", sides[0].text_bytes / _THREADS / HISTORY)
        yield stored("live")
        yield Row(f"a step on a live thread of {HISTORY} messages", "ms", *_steps(sides))
        yield Row("the same, by a saver with no cache of it", "ms", *_steps(sides, own))
        _let_rest(vak)
        yield stored("sealed")
        yield Row("the search index, per byte of text", "B", index() / sides[0].text_bytes)


def _steps(sides: tuple[Chat, Chat], forgetful: VakSaver | None = None) -> tuple[float, float]:
    """The two take turns, so that both see the same load on the machine."""
    times = []
    for thread in [*range(_SHARED)] * _STEPS:
        if forgetful:
            forgetful.threads.cache.forget(f"t{thread}")
        times.append([seconds(partial(side.step, thread)) for side in sides])
    ours, theirs = (1000 * median(own) for own in zip(*times, strict=True))
    return ours, theirs


def _meter(vak: Vak, database: str, *tables: str) -> Callable[[], int]:
    empty = _bytes(vak, database, *tables)
    return lambda: _bytes(vak, database, *tables) - empty


def _bytes(vak: Vak, database: str, *tables: str) -> int:
    """Live rows, with their indexes."""
    with vak.connect(database) as connection:
        connection.execute(f"VACUUM FULL {', '.join(tables)}")
        query = "SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest(%s::text[]) name"
        ((size,),) = connection.execute(query, [list(tables)])
    return int(size)


def _let_rest(vak: Vak) -> None:
    """Make the threads idle, and wait until they are sealed and indexed."""
    waiting = "SELECT 1 FROM lifecycle_node WHERE sealed < length OR index_due"
    with vak.connect() as database:
        database.execute("UPDATE lifecycle_node SET last_activity = last_activity - interval '1 h'")
        while database.execute(waiting).fetchone():
            vak.reconnect()
            vak.call("POST", "/v1/data/lifecycle/tick", {}, token=vak.owner_token)
            time.sleep(1)
