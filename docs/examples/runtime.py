"""A small runtime: it claims an agent's runs from Vak, does them, and reports back.

VAK_URL=http://127.0.0.1:8000 VAK_TOKEN=... python runtime.py
"""

import json
import os
import time
from collections.abc import Iterator
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen


def call(path: str, body: dict[str, Any]) -> Any:
    request = Request(
        f"{os.environ['VAK_URL']}/v1/{path}",
        json.dumps(body).encode(),
        {"Authorization": f"Bearer {os.environ['VAK_TOKEN']}", "Content-Type": "application/json"},
    )
    with urlopen(request, timeout=30) as answer:
        return json.loads(answer.read() or "null")


def say_hello(run: dict[str, Any]) -> Iterator[str]:
    """A task gives what the agent says, a step at a time. Yours would call a model here."""
    yield f"Hello from the run of {run['slot'] or run['created_at']}."


TASKS = {"default": say_hello}


def work_once() -> bool:
    """False if there was nothing to do."""
    run = call("runs/claim", {"lease_seconds": 60})
    if run is None:
        return False
    path = f"runs/{run['id']}"
    if run["task"] not in TASKS:
        call(f"{path}/settle", {"status": "failed", "error": "unknown_task"})
        return True
    conversation = run["conversation"] or call("conversations", {})["id"]
    for text in TASKS[run["task"]](run):
        # This is refused once the run is cancelled or abandoned, and so nothing more is written.
        call(f"{path}/heartbeat", {"conversation": conversation})
        message = {"type": "message", "role": "assistant", "content": text}
        call(f"conversations/{conversation}/items", {"items": [message]})
    call(f"{path}/settle", {"status": "completed"})
    return True


if __name__ == "__main__":
    while True:
        try:
            if work_once():
                continue
        except URLError as error:
            print(error.read().decode() if isinstance(error, HTTPError) else error.reason)
        time.sleep(2)
