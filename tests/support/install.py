"""A whole install in a folder of its own, driven as a user would: by command and over HTTP."""

import json
import os
import shlex
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import psycopg
import pytest

from benchmarks.vak import MEASURE
from vak_project.home import Home

ROOT = Path(__file__).resolve().parents[2]
VAK = str(Path(sys.executable).with_name("vak"))
NO_SAMPLE = "A public sample is missing"


def sample(name):
    """A public sample file. Set SAMPLES to the folder that holds them."""
    path = Path(os.environ.get("SAMPLES") or ROOT.parent / "shared" / "samples") / name
    if not path.exists():
        pytest.skip(f"{NO_SAMPLE}: {name}")
    return path


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It didn't happen in time."
        time.sleep(0.05)
    return result


class Install:
    def __init__(self, home, command=(VAK,), **environment):
        self.home = Path(home)
        self.command = list(command)
        ours = ("VAK_", "DJANGO_SETTINGS_MODULE", "PYTHONDONTWRITEBYTECODE")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
        self.environment = inherited | {"VAK_HOME": str(home)} | environment
        self.log = self.home.parent / f"{self.home.name}.log"
        self.server = self.url = self.setup_url = None

    def run(self, *arguments, expect=0, stdin=""):
        done = subprocess.run(
            [*self.command, *map(str, arguments)],
            env=self.environment,
            cwd=self.home.parent,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == expect, done.stdout + done.stderr
        assert "Traceback" not in done.stderr or expect, done.stderr
        return done

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def vak(self, line, expect=0, **options):
        """Run a line as it would be typed, with --json."""
        return self.json(*shlex.split(line), expect=expect, **options)

    def text(self, line, **options):
        return self.run(*shlex.split(line), **options).stdout

    def refusal(self, line):
        return self.vak(line, 1)["error"]["code"]

    def start(self, *arguments, through=(), **streams):
        quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        command = [*through, *self.command, *map(str, arguments)]
        return subprocess.Popen(
            command, env=self.environment, cwd=self.home.parent, **quiet | streams
        )

    def peak_megabytes(self, *arguments, **streams):
        """Run a command, and give the most memory that it ever had."""
        through = (sys.executable, "-c", MEASURE)
        with self.start(*arguments, through=through, stderr=subprocess.PIPE, **streams) as process:
            said = process.stderr.read().decode()
        assert process.returncode == 0, said
        return int(said.split()[-1]) / 1e6

    def conversation(self, text, *options):
        """Import one with this text, which no other may have, and give its id."""
        chat = {"messages": [{"role": "user", "content": text}]}
        (self.home.parent / "chat.jsonl").write_text(json.dumps(chat))
        self.run("import", "chat.jsonl", *options)
        (hit,) = self.json("data", "grep", text)
        return hit["conversation"]

    def init(self):
        return self.json("init", "--tenant", "Acme", "--owner", "owner@acme.example")

    def token(self, *holder):
        return self.json("tokens", "create", *(holder or ("--agent", "helper")))["token"]

    def erase(self, conversation, expect=0):
        scope = ("data", "erase", "--scope", f"conversation:{conversation}")
        digest = self.json(*scope, "--preview")["confirm_digest"]
        return self.json(*scope, "--confirm", digest, "--wait", expect=expect)

    def serve(self, *options):
        with self.log.open("ab") as log:
            self.server = subprocess.Popen(
                [*self.command, "serve", "--port", "0", "--json", *options],
                env=self.environment,
                cwd=self.home.parent,
                stdout=subprocess.PIPE,
                stderr=log,
            )
        with self.server.stdout:
            started = json.loads(self.server.stdout.readline() or "{}")
        assert "url" in started, self.log.read_text()
        self.url, self.setup_url = started["url"], started["setup_url"]
        return self

    def http(self, method, path, token=None, body=None):
        """Give the status and the JSON body."""
        request = urllib.request.Request(
            self.url + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
            method=method,
        )
        try:
            response = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, json.loads(response.read())

    def rows(self, statement):
        """Run SQL on its embedded database, which must be running."""
        host = str(Home(self.home).sockets)
        with psycopg.connect(host=host, user="vak", dbname="postgres", autocommit=True) as database:
            cursor = database.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def stop(self):
        self.run("stop")
        if self.server:
            self.server.wait(30)
            self.server = None
