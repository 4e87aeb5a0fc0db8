"""Sending a thread's checkpoints and writes in an order that Vak accepts.

A graph saves in the background, so a task's writes can come before the checkpoint that they
follow. Vak refuses those: it couldn't tell them from a run's last words after an erasure. They
are of no use without their checkpoint, so they wait here and go with it.
"""

import threading
import time
from collections import OrderedDict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from langgraph.checkpoint.base import WRITES_IDX_MAP, Checkpoint, CheckpointMetadata
from langgraph.checkpoint.serde.base import SerializerProtocol

from vak_langgraph import wire
from vak_langgraph.connection import Connection, ThreadEnded, VakError
from vak_langgraph.packing import Known, Packer, Where
from vak_langgraph.runs import Life, Run

# A namespace and a checkpoint's id.
Address = tuple[str, str]

# The channel of a graph's input, and the task that passes it on.
_START = "__start__"
_REMEMBERED = 256
_IDLE_SECONDS = 60
_ENDED_REMEMBERED = 1000
# When checkpoints come back to back, writes wait this long to share the next one's request.
_LINGER_SECONDS = 0.002


class Put(NamedTuple):
    ns: str
    parent: str | None
    checkpoint: Checkpoint
    metadata: CheckpointMetadata
    # The channels that may differ from the parent's.
    changed: Collection[str]
    # It comes from another checkpointer.
    is_copy: bool = False
    # What its run read its state from.
    life: Life | None = None


@dataclass(eq=False)
class Task:
    after: Address
    id: str
    path: str
    writes: Sequence[tuple[str, Any]]
    person: str | None


class Thread:
    def __init__(self, name: str, connection: Connection) -> None:
        self._name, self._connection, self._lock = name, connection, threading.Condition()
        self._known = Known()
        self._life = Life()
        # Checkpoints that Vak is known to have, and those of runs whose conversation has ended.
        self._stored: set[Address] = set()
        self._ended: set[str] = set()
        self._waiting: list[Task] = []
        self._saving: list[str] = []
        self.used_at = 0.0

    def read(self, ns: str, checkpoint_id: str | None, run: Run | None = None) -> wire.History:
        """One checkpoint, or the latest. Each run begins with a read of the root namespace."""
        asked = {"thread_id": self._name, "ns": ns, "id": checkpoint_id}
        with self._lock:
            try:
                page = self._connection.call("threads/read", asked, wire.History)
            except ThreadEnded:
                if not ns:
                    self._start_over(None)
                raise
            else:
                if not ns and page.conversation != self._life.conversation:
                    self._start_over(page.conversation)
            finally:
                if run:
                    run.life = self._life
            if not ns or page.generation != self._known.generation:
                self._known = Known(page.generation)
            self._known.learn(page)
            for one in page.data:
                self._stored.add(one.address)
                self._ended.discard(one.id)
            return page

    def put(
        self, put: Put, person: str | None, serde: SerializerProtocol, tasks: Iterable[Task] = ()
    ) -> None:
        self._saving.append(put.checkpoint["id"])
        self._waiting.extend(tasks)
        with self._lock:
            address = put.ns, put.checkpoint["id"]
            try:
                # A subgraph's first checkpoint has no parent for Vak to miss.
                if not put.parent and self._ended.intersection(_outer(put)):
                    raise ThreadEnded(404, "no_thread", "The thread ended during this run.")
                self._send(put, person, serde)
                # Writes of someone else's turn can't go in the same request.
                for task in [one for one in self._waiting if one.after == address]:
                    if task in self._waiting:
                        self._send(None, task.person, serde)
            except ThreadEnded:
                self._end([address[1]])
                raise
            finally:
                self._drop([one for one in self._waiting if one.after == address])
                self._saving.remove(address[1])
                self._lock.notify_all()

    def put_writes(self, task: Task, serde: SerializerProtocol) -> None:
        is_behind_a_put = bool(self._saving)
        self._waiting.append(task)
        with self._lock:
            linger = _LINGER_SECONDS if is_behind_a_put else 0
            if self._lock.wait_for(lambda: task not in self._waiting, linger):
                return
            is_stored, (ns, checkpoint_id) = task.after in self._stored, task.after
            head = self._known.heads.get(ns)
            if not is_stored and is_behind_a_put and head and checkpoint_id > head.id:
                return
            try:
                self._send(None, task.person, serde, task.after)
            except ThreadEnded:
                if is_stored or checkpoint_id in self._ended:
                    self._drop([task])
                    raise
            except BaseException:
                self._drop([task])
                raise

    def _send(
        self, put: Put | None, person: str | None, serde: SerializerProtocol, *also: Address
    ) -> None:
        """One request, which takes along all of that person's writes that can go by now."""
        new = {*also, (put.ns, put.checkpoint["id"])} if put else set(also)
        tasks = [
            one
            for one in list(self._waiting)
            if one.person == person and (one.after in new or one.after in self._stored)
        ]
        try:
            self._request(put, tasks, person, serde)
        except VakError as error:
            if error.code != "stale_numbers":
                raise
            self._known = Known()
            self._request(put, tasks, person, serde)
        self._stored |= new
        self._drop(tasks)

    def _request(
        self, put: Put | None, tasks: list[Task], person: str | None, serde: SerializerProtocol
    ) -> None:
        packer = Packer(wire.Step(self._name, person), self._known, serde)
        step = packer.step
        if put:
            step.checkpoint, step.is_copy = self._packed(put, packer), put.is_copy
            step.conversation = (put.life or self._life).conversation if _outer(put) else None
        for task in tasks:
            ns = task.after[0]
            where = Where(ns, False, bool(ns) and task.path.endswith(_START))
            for index, (channel, value) in enumerate(task.writes):
                number, is_list = packer.pack(channel, value, where)
                slot = *task.after, task.id, WRITES_IDX_MAP.get(channel, index)
                step.writes.append(wire.Write(*slot, channel, number, is_list, task.path))
        saved = self._connection.call("threads/save", step, wire.Saved)
        if saved.generation != self._known.generation:
            self._known = Known(saved.generation)
        self._move_to(saved.conversation)
        packer.commit(saved, self._known)

    def _packed(self, put: Put, packer: Packer) -> wire.Checkpoint:
        rest = {k: v for k, v in put.checkpoint.items() if k not in ("id", "channel_values")}
        run = put.metadata.get("run_id")
        own = wire.Checkpoint(
            *(put.ns, put.checkpoint["id"], packer.value(rest), packer.value(put.metadata)),
            parent=put.parent,
            run=str(run) if run else None,
            needs_parent=bool(put.metadata.get("counters_since_delta_snapshot")),
        )
        head = self._known.heads.get(put.ns)
        follows_input = not put.parent or not head or _START in head.values
        where = Where(put.ns, True, bool(put.ns) and follows_input)
        for channel, value in put.checkpoint["channel_values"].items():
            parent = head if head and head.id == put.parent and channel not in put.changed else None
            if parent and channel in parent.lists:
                own.lists[channel] = parent.lists[channel]
            elif parent and channel in parent.values:
                own.values[channel] = parent.values[channel]
            else:
                number, is_list = packer.pack(channel, value, where)
                (own.lists if is_list else own.values)[channel] = number
        return own

    def _drop(self, tasks: list[Task]) -> None:
        for task in tasks:
            if task in self._waiting:
                self._waiting.remove(task)

    def _start_over(self, conversation: str | None) -> None:
        self._end(checkpoint_id for _, checkpoint_id in self._stored)
        self._stored, self._known = set(), Known()
        self._move_to(conversation)

    def _move_to(self, conversation: str | None) -> None:
        """Runs that are under way keep the life that they began in."""
        if self._life.conversation not in (None, conversation):
            self._life = Life()
        self._life.conversation = conversation

    def _end(self, checkpoint_ids: Iterable[str]) -> None:
        self._ended = set(sorted({*self._ended, *checkpoint_ids})[-_ENDED_REMEMBERED:])


class Threads:
    """Those that a saver has used lately. Forgetting one costs only sending its state again."""

    def __init__(self, connection: Connection) -> None:
        self._connection, self._lock = connection, threading.Lock()
        self._by_name: OrderedDict[str, Thread] = OrderedDict()

    def __getitem__(self, name: str) -> Thread:
        with self._lock:
            known, now = self._by_name, time.monotonic()
            thread = known[name] = known.get(name) or Thread(name, self._connection)
            known.move_to_end(name)
            thread.used_at = now
            while (
                len(known) > _REMEMBERED
                and next(iter(known.values())).used_at < now - _IDLE_SECONDS
            ):
                known.popitem(last=False)
            return thread


def _outer(put: Put) -> Collection[str]:
    """The checkpoints of the graphs that it runs inside."""
    return () if put.is_copy else (put.metadata.get("parents") or {}).values()
