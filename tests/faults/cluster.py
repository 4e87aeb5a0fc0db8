"""Two web servers and two workers that share no folder, on real stores, each behind a relay."""

import json
import secrets
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import psutil
import psycopg

from benchmarks import daemons
from lifecycle.ids import conversation_ref
from tests.faults.callers import PATIENCE, Caller
from tests.faults.relays import Relay
from tests.support.company import said
from tests.support.install import Install, eventually
from vak_project.server.postgres import _command, _hand_over


def until(condition):
    return eventually(lambda: condition() or time.sleep(0.3), PATIENCE)


def kill_all(pid):
    """As when the machine loses power."""
    first = psutil.Process(pid)
    first.suspend()
    for process in (*first.children(recursive=True), first):
        with suppress(psutil.NoSuchProcess):
            process.kill()


class Postgres:
    def __init__(self, folder, following=None):
        """With the port of another, it is that one's streaming replica."""
        folder.mkdir()
        _hand_over(folder)
        (self.port,) = daemons.free_ports(1)
        replica = ["-h127.0.0.1", f"-p{following}", "-R", "--checkpoint=fast"]
        tool, options = ("pg_basebackup", replica) if following else ("initdb", ["-EUTF8"])
        subprocess.run(
            [*_command(tool), "-Uvak", "-D", folder, *options],
            check=True,
            cwd="/",
            capture_output=True,
        )
        options = ["-h127.0.0.1", f"-p{self.port}", "-k", "", "--max_connections=200"]
        with folder.with_suffix(".log").open("ab") as log:
            command = [*_command("postgres"), "-D", folder, *options]
            self.process = subprocess.Popen(command, stderr=log, cwd="/")
        until(self._answers)
        if not following:
            self.rows("CREATE DATABASE vak", "postgres")

    def connect(self, name="vak", **options):
        return psycopg.connect(host="127.0.0.1", port=self.port, user="vak", dbname=name, **options)

    def rows(self, statement, name="vak"):
        with self.connect(name, autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def _answers(self):
        with suppress(psycopg.OperationalError):
            return self.rows("SELECT 1", "postgres")


class Cluster:
    def __init__(self, folder, stack, optional):
        self.folder, self._stack = folder, stack
        self.database, self.keys = self.postgres("database"), self.postgres("keys")
        stores = {"database": self.database, "keystore": self.keys, **optional}
        self.relays = {name: self.relay(store.port) for name, store in stores.items()}
        at = {name: f"127.0.0.1:{relay.port}" for name, relay in self.relays.items()}
        self._settings = optional["s3"].environment | {
            "VAK_DATABASE_URL": f"postgresql://vak@{at['database']}/vak",
            "VAK_KEYSTORE_URL": f"postgresql://vak@{at['keystore']}/vak",
            "VAK_KEYSTORE_RETENTION_DAYS": "14",
            "VAK_REDIS_URL": f"redis://{at['redis']}/0",
            "VAK_CLICKHOUSE_URL": f"clickhouse://{at['clickhouse']}/cluster",
            "VAK_S3_URL": "s3://versioned/cluster",
            "AWS_ENDPOINT_URL": f"http://{at['s3']}",
        }
        self._root_key = secrets.token_hex(32)
        self.webs = [self._machine(f"web{n}") for n in (1, 2)]
        self.workers = {name: self._machine(name) for name in ("worker1", "worker2")}
        self.shell = self._machine("shell")
        # All at once, on empty databases.
        parts = ["web", "web", "worker", "worker"]
        with ThreadPoolExecutor(4) as pool:
            machines = [*self.webs, *self.workers.values()]
            list(pool.map(lambda one, part: one.serve("--only", part), machines, parts))
        self.shell.init()
        self.shell.vak("users add steward@acme.example --role steward")
        self.owner, self.steward = (
            Caller(self.webs, self.shell.token("--user", f"{name}@acme.example"))
            for name in ("owner", "steward")
        )

    def postgres(self, name, following=None):
        self._stack.callback((made := Postgres(self.folder / name, following)).stop)
        return made

    def relay(self, port):
        self._stack.callback((made := Relay(port)).close)
        return made

    def _machine(self, name):
        machine = Install(self.folder / name, **self._settings, PGAPPNAME=name)
        (machine.home / "keys").mkdir(parents=True)
        (machine.home / "keys" / "root.key").write_text(self._root_key)
        self._stack.callback(machine.stop)
        return machine

    def caller(self, **holder):
        return Caller(self.webs, self.owner.post("tokens", holder)["token"])

    def approve(self, scope):
        request = self.steward.post("data/erasure", self.steward.confirmation(scope))
        if request["status"] == "previewed":
            self.owner.post(f"data/erasure/{request['id']}/approve")
        return request["id"]

    def receipt(self, request_id):
        """Wait for it. Every store must be verified."""
        path = f"data/erasure/{request_id}/receipt"
        until(lambda: self.owner.status(path) == 200)
        receipt = self.owner.get(path)["receipt"]
        for name in ("postgres", "keystore", "redis", "clickhouse", "s3"):
            assert receipt["stores"][name]["status"] == "verified"
        return receipt

    def import_chats(self, person, number):
        """Give their ids, in the order in which an erasure takes them."""
        lines = (json.dumps({"messages": [said(secrets.token_hex(8))]}) for _ in range(number))
        self.owner.post(f"imports?person={person}", "\n".join(lines).encode())
        newest = "SELECT id FROM lifecycle_node WHERE kind = 'conversation' ORDER BY id DESC LIMIT"
        return sorted(conversation_ref(one) for (one,) in self.database.rows(f"{newest} {number}"))

    @contextmanager
    def stuck_at(self, chat, scope):
        """Start an erasure, and keep the batch that has this chat from destroying its keys.

        Gives the request's id, and the name of the worker that has it.
        """
        waiting = """
            SELECT application_name FROM pg_stat_activity
            WHERE wait_event_type = 'Lock' AND query LIKE '%keystore_datakey%'
        """
        with self.keys.connect() as blocker:
            lock = "SELECT 1 FROM keystore_datakey WHERE subject_id = %s FOR UPDATE"
            blocker.execute(lock, [chat.removeprefix("conv_")])
            request_id = self.approve(scope)
            yield request_id, until(lambda: self.keys.rows(waiting))[0][0]

    def live_keys(self, chats):
        ids = ",".join(chat.removeprefix("conv_") for chat in chats)
        statement = f"SELECT wrapped FROM keystore_datakey WHERE subject_id = ANY('{{{ids}}}')"
        return sum(any(wrapped) for (wrapped,) in self.keys.rows(statement))
