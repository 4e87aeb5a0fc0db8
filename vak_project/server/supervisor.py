"""Running the web server and the worker, and starting again whatever dies."""

import http.client
import json
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings
from django.db import connections

from lifecycle.errors import Conflict, VakError
from reconciler.boot import boot
from vak_project.server import install, postgres, processes

LOCK_FILE = "serve.lock"
_IN_USE = {LOCK_FILE, install.LOCK_FILE, postgres.LOCK_FILE, processes.RECORD_FILE, "sockets"}
_START_SECONDS = 60
PARTS = ("web", "worker")

logger = logging.getLogger(__name__)


def serve(host: str, port: int, parts: Collection[str], announce: Callable[[], None]) -> None:
    """Run until SIGTERM or SIGINT, then stop everything. `announce` is called once it answers."""
    home = settings.VAK_HOME
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: stopping.set())
    home.create()
    with ExitStack() as stack:
        try:
            stack.enter_context(home.lock(LOCK_FILE, wait=False))
        except BlockingIOError:
            raise VakError(f"Vak is already running, at {install.base_url()}.") from None
        processes.stop_leftovers(home)
        port = _claim(host, port) if "web" in parts else port
        local = "127.0.0.1" if host == "0.0.0.0" else host
        url = f"http://{local}:{port}"
        processes.record(home, url, [])
        database = postgres.Postgres(home) if settings.EMBEDDED_DATABASE else None
        if database:
            stack.callback(database.stop)
        install.prepare()
        install.catch_up_everyone()
        boot(home.runtime, _IN_USE)

        children = _Children({part: _commands(host, port)[part] for part in parts}, url)
        stack.callback(children.stop)
        children.keep_running()
        if "web" in parts:
            _wait_for_web(local, port, children, stopping)
        if not stopping.is_set():
            announce()
        connections.close_all()
        while not stopping.wait(1):
            if database and not database.is_running():
                _start_again(database)
            children.keep_running()
        logger.info("Stopping, once what is in flight has finished")


def _start_again(database: postgres.Postgres) -> None:
    logger.warning("PostgreSQL has stopped. Starting it again.")
    try:
        database.ensure_running()
    except (VakError, OSError) as error:  # On a full disk it can't, until there is room.
        logger.error("%s", error)


class _Children:
    def __init__(self, commands: dict[str, list[str]], url: str) -> None:
        self._commands = commands
        self._url = url
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._is_recorded = False
        self._environment = os.environ | _prepare_runtime()

    def has_exited(self, name: str) -> bool:
        return self._running[name].poll() is not None

    def keep_running(self) -> None:
        for name, command in self._commands.items():
            if name in self._running:
                if not self.has_exited(name):
                    continue
                logger.warning("The %s process has stopped. Starting it again.", name)
                processes.stop_groups([self._running[name].pid])
            self._running[name] = subprocess.Popen(
                command,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=sys.stderr,
                start_new_session=True,
            )
            self._is_recorded = False
        if not self._is_recorded:
            with suppress(OSError):  # The disk may be full.
                processes.record(settings.VAK_HOME, self._url, self._pids())
                self._is_recorded = True

    def stop(self) -> None:
        processes.stop_groups([child.pid for child in self._running.values()])
        for child in self._running.values():
            child.poll()  # Reaps it.

    def _pids(self) -> list[int]:
        return [child.pid for child in self._running.values() if child.poll() is None]


def _prepare_runtime() -> dict[str, str]:
    """Make the files that the web server's processes share, and give the variables naming them."""
    logs, counts = (settings.VAK_HOME.runtime / name for name in ("logging.json", "metrics"))
    logs.write_text(json.dumps(settings.LOGGING))
    counts.mkdir()
    return {"GRANIAN_LOG_CONFIG": str(logs), "PROMETHEUS_MULTIPROC_DIR": str(counts)}


def _commands(host: str, port: int) -> dict[str, list[str]]:
    # -P keeps the working directory off the import path, where it could shadow our packages.
    python = [sys.executable, "-P", "-m"]
    return {
        "web": [
            *(*python, "granian", "--interface=wsgi", f"--host={host}", f"--port={port}"),
            *(f"--workers={min(os.cpu_count() or 1, 8)}", "--blocking-threads=4", "--http=1"),
            *("--respawn-failed-workers", f"--workers-kill-timeout={settings.STOP_SECONDS}"),
            "--log-level=error",
            "vak_project.wsgi:application",
        ],
        "worker": [*python, "vak_project.server.worker"],
    }


def _claim(host: str, port: int) -> int:
    """Check that the port is free, or for 0 pick one. The web server itself would share it."""
    try:
        with socket.create_server((host, port)) as probe:
            return int(probe.getsockname()[1])
    except OSError as error:
        raise VakError(
            f"Can't listen on {host}:{port} ({os.strerror(error.errno or 0)}). Try another --port."
        ) from None


def _wait_for_web(host: str, port: int, children: _Children, stopping: threading.Event) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while not stopping.wait(0.05):
        connection = http.client.HTTPConnection(host, port, timeout=_START_SECONDS)
        try:
            connection.request("GET", "/readyz")
            if connection.getresponse().status == 200:
                return
        except (OSError, http.client.HTTPException):
            pass
        finally:
            connection.close()
        if children.has_exited("web") or time.monotonic() > deadline:
            raise VakError("The web server didn't start.")


@contextmanager
def while_stopped() -> Iterator[None]:
    """For replacing the key store, since a running server would go on with the old one."""
    with ExitStack() as stack:
        try:
            stack.enter_context(settings.VAK_HOME.lock(LOCK_FILE, wait=False))
        except BlockingIOError:
            raise Conflict("Vak is running. Run `vak stop` first.", code="running") from None
        yield
