"""The record of a running server, and stopping what it lists."""

import json
import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import psutil
from django.conf import settings

from vak_project.home import Home

RECORD_FILE = "server.json"
DEFAULT_PORT = 8000


def record(home: Home, url: str, children: Iterable[int]) -> None:
    """Start times go with the pids, so that a reused pid is never taken for ours."""
    running = {
        "home": str(home.path),
        "url": url,
        "server": _identify(os.getpid()),
        "children": [_identify(pid) for pid in children],
    }
    draft = home.runtime / f"{RECORD_FILE}.draft"
    draft.write_text(json.dumps(running))
    draft.replace(home.runtime / RECORD_FILE)


def last_url(home: Home) -> str:
    return str(_read(home).get("url", f"http://127.0.0.1:{DEFAULT_PORT}"))


def stop_server(home: Home) -> bool:
    """Stop the server, and any children that a killed one left. False if nothing ran."""
    servers = _alive(filter(None, [_read(home).get("server")]))
    for server in servers:
        with suppress(psutil.NoSuchProcess):
            server.terminate()
    wait_until_gone(servers, settings.STOP_SECONDS + 60)
    return stop_leftovers(home) or bool(servers)


def stop_leftovers(home: Home) -> bool:
    leaders = _alive(_read(home).get("children", []))
    stop_groups([leader.pid for leader in leaders])
    return bool(leaders)


def stop_groups(leader_pids: list[int]) -> None:
    """Ask each process group's leader to stop, then end whatever remains of the group."""
    members = [p for p in psutil.process_iter() if _group_of(p.pid) in leader_pids]
    for process in members:
        if process.pid in leader_pids:
            with suppress(psutil.NoSuchProcess):
                process.terminate()
    wait_until_gone([p for p in members if p.pid in leader_pids], settings.STOP_SECONDS + 2)
    for process in members:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(signal.SIGKILL)
    wait_until_gone(members, 5)


def wait_until_gone(processes: list[psutil.Process], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while any(map(_is_running, processes)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def _is_running(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def _group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None


def _identify(pid: int) -> tuple[int, float]:
    return pid, psutil.Process(pid).create_time()


def _alive(identities: Iterable[list[Any]]) -> list[psutil.Process]:
    found = []
    for pid, started in identities:
        with suppress(psutil.NoSuchProcess):
            if abs((process := psutil.Process(pid)).create_time() - started) < 2:
                found.append(process)
    return [process for process in found if _is_running(process)]


def _read(home: Home) -> dict[str, Any]:
    try:
        running: dict[str, Any] = json.loads((home.runtime / RECORD_FILE).read_text())
    except (OSError, ValueError):
        return {}
    # A copy of a home has the original's record, and must not stop the original's processes.
    return running if running["home"] == str(home.path) else {}
