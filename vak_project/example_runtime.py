"""A small runtime to copy. It claims an agent's work from Vak, does it, and reports back.

    VAK_URL=http://127.0.0.1:8000 VAK_TOKEN=... python -m vak_project.example_runtime FOLDER [REPO]

It works under FOLDER: in worktrees of the git repository REPO, or else in plain folders. It needs
only the standard library.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.parse import quote
from urllib.request import Request, urlopen

Json = dict[str, Any]


class Refused(Exception):
    """Vak said no, with this status and body."""


def over_http(method: str, path: str, body: bytes | None) -> bytes:
    headers = {
        "Authorization": f"Bearer {os.environ['VAK_TOKEN']}",
        "Content-Type": "application/json",
    }
    request = Request(os.environ["VAK_URL"] + path, body, headers, method=method)
    try:
        with urlopen(request, timeout=30) as answer:
            return bytes(answer.read())
    except HTTPError as error:
        raise Refused(error.code, error.read().decode()) from None


def show(delivery: Json) -> None:
    """Yours would call the channel here, with the endpoint's credential."""
    print(f"To {delivery['to']} on {delivery['channel']}: {delivery['message']}", flush=True)


def say_hello(runtime: "Runtime", turn: Json) -> Iterator[str]:
    """A task gives what the agent says, a step at a time. Yours would call a model here."""
    yield f"Hello from the run {turn['run']}."


def count_entries(runtime: "Runtime", turn: Json) -> Iterator[str]:
    """Run a command in a new environment, and offer the file that it writes for review."""
    environment = runtime.new_environment(turn)
    runtime.execute(
        turn, environment, ["sh", "-c", "ls -I count.txt | wc -l | tee count.txt"], "count.txt"
    )
    counted = (runtime.folder / environment / "count.txt").read_text()
    made = runtime.post(
        "library", path="count.txt", content=counted, derived_from=turn["conversation"]
    )
    runtime.post(f"environments/{environment}/candidate", artifact=made["id"])
    runtime.post("inbox", **turn, title="count.txt waits for review")
    yield f"Entries in the environment: {counted.strip()}."


@dataclass
class Runtime:
    folder: Path
    repository: Path | None = None
    send: Callable[[str, str, bytes | None], bytes] = over_http
    deliver: Callable[[Json], None] = show
    tasks: dict[str, Callable[["Runtime", Json], Iterator[str]]] = field(
        default_factory=lambda: {"default": say_hello, "count": count_entries}
    )

    def post(self, route: str, /, **body: object) -> Any:
        return json.loads(self.send("POST", f"/v1/{route}", json.dumps(body).encode()) or "null")

    def work_once(self) -> bool:
        """False if there was nothing to do."""
        return any([self.remove_what_is_due(), self.do_a_run(), self.deliver_one()])

    def do_a_run(self) -> bool:
        if (run := self.post("runs/claim", lease_seconds=60)) is None:
            return False
        route = f"runs/{run['id']}"
        if run["task"] not in self.tasks:
            self.post(f"{route}/settle", status="failed", error="unknown_task")
            return True
        conversation = run["conversation"] or self.post("conversations")["id"]
        self.post(f"{route}/heartbeat", conversation=conversation)
        try:
            for text in self.tasks[run["task"]](
                self, {"conversation": conversation, "run": run["id"]}
            ):
                # This is refused once the run is cancelled or abandoned, so nothing more is said.
                self.post(f"{route}/heartbeat")
                self.post(
                    f"conversations/{conversation}/items",
                    items=[{"role": "assistant", "content": text}],
                )
        except (OSError, subprocess.SubprocessError) as error:
            self.post(f"{route}/settle", status="failed", error=type(error).__name__)
        else:
            self.post(f"{route}/settle", status="completed")
        return True

    def new_environment(self, turn: Json) -> str:
        """Its folder and its branch are named by its id, which is all that a removal gives."""
        name: str = self.post(
            "environments", **turn, name="worktree" if self.repository else "folder"
        )["id"]
        self.post(f"environments/{name}", state="preparing")
        if self.repository:
            self._git("worktree", "add", "-b", f"vak/{name}", str(self.folder / name))
        else:
            (self.folder / name).mkdir(parents=True)
        self.post(f"environments/{name}", state="ready")
        return name

    def execute(self, turn: Json, environment: str, command: list[str], *files: str) -> None:
        """Store its output, and the files that it was meant to write."""
        name = self.post(
            "executions", **turn, command=shlex.join(command), environment=environment
        )["id"]
        route, scratch, cwd = f"executions/{name}", self.folder / name, self.folder / environment
        scratch.mkdir(parents=True)
        self.post(f"{route}/start")
        with (scratch / "stdout").open("wb") as out, (scratch / "stderr").open("wb") as errors:
            done = subprocess.run(
                command, cwd=cwd, stdout=out, stderr=errors, timeout=50, check=False
            )
        outputs = {one: scratch / one for one in ("stdout", "stderr")}
        for at, file in (outputs | {f"files/{quote(one)}": cwd / one for one in files}).items():
            if file.is_file():
                self.send("PUT", f"/v1/{route}/{at}", file.read_bytes())
        self.post(f"{route}/settle", exit_code=done.returncode)
        done.check_returncode()

    def remove_what_is_due(self) -> bool:
        """It is safe to repeat, so a crash before a confirmation does no harm."""
        removals = json.loads(self.send("GET", "/v1/removals", None))["data"]
        for name, kind in ((one["id"], one["kind"]) for one in removals):
            if (self.folder / name).exists():
                shutil.rmtree(self.folder / name)
            if self.repository and kind == "environment":
                self._git("worktree", "prune")
                self._git("update-ref", "-d", f"refs/heads/vak/{name}")
            self.post(f"removals/{name}/confirm")
        return bool(removals)

    def deliver_one(self) -> bool:
        if (delivery := self.post("deliveries/claim")) is None:
            return False
        route = f"deliveries/{delivery['id']}/settle"
        try:
            self.deliver(delivery)
        except OSError as error:
            self.post(
                route, status="failed", attempt=delivery["attempt"], error=type(error).__name__
            )
        else:
            self.post(route, status="delivered")
        return True

    def _git(self, *words: str) -> None:
        subprocess.run(["git", *words], cwd=self.repository, check=True, capture_output=True)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3) or not {"VAK_URL", "VAK_TOKEN"} <= os.environ.keys():
        sys.exit(__doc__)
    paths = [Path(one).absolute() for one in sys.argv[1:]]
    example = Runtime(paths[0], paths[1] if paths[1:] else None)
    while True:
        try:
            if example.work_once():
                continue
        except (Refused, URLError, ConnectionError, TimeoutError) as problem:
            print(problem, file=sys.stderr)
        time.sleep(2)
