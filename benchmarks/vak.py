"""Vak as a user has it: the command, and the HTTP API of a running server."""

import http.client
import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable
from contextlib import closing
from http.cookiejar import CookieJar
from pathlib import Path
from typing import Any
from urllib.parse import urlencode, urlsplit
from urllib.request import HTTPCookieProcessor, ProxyHandler, Request, build_opener

import psycopg

from vak_project.home import Home

STEWARD = "steward@bench.example"
COMMAND = str(Path(sys.executable).with_name("vak"))
# A child's peak counts that of its parent, so a small process stands between the two.
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(peak * (1 if sys.platform == "darwin" else 1024), file=sys.stderr)
"""


class Vak:
    def __init__(self, home: Path, **settings: str) -> None:
        self.home = Home(home)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("VAK_")}
        self.environment = inherited | {"VAK_HOME": str(home)} | settings

    def start(self) -> None:
        self.run("init", "--tenant", "Bench", "--owner", "owner@bench.example")
        self.agent_token = self.run("tokens", "create", "--agent", "bench")["token"]
        self.owner_token = self.run("tokens", "create", "--user", "owner@bench.example")["token"]
        self.run("users", "add", STEWARD, "--role", "steward")
        self.steward_token = self.run("tokens", "create", "--user", STEWARD)["token"]
        self.serve()

    def serve(self) -> None:
        self._server = subprocess.Popen(
            [COMMAND, "serve", "--port", "0", "--json"],
            env=self.environment,
            stdout=subprocess.PIPE,
        )
        assert self._server.stdout
        self.url: str = json.loads(self._server.stdout.readline())["url"]
        self.reconnect()

    def reconnect(self) -> None:
        """The server closes a connection that has been idle for a while."""
        self._http = http.client.HTTPConnection(urlsplit(self.url).netloc)

    def stop(self) -> None:
        self.run("stop")

    def run(self, *arguments: str) -> Any:
        done = subprocess.run(
            [COMMAND, *arguments, "--json"], env=self.environment, capture_output=True, text=True
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        return json.loads(done.stdout)

    def peak_megabytes(self, *arguments: str) -> float:
        """Run a command, and give the most memory that it had."""
        command = [sys.executable, "-c", MEASURE, COMMAND, *arguments]
        done = subprocess.run(command, env=self.environment, capture_output=True, check=True)
        return int(done.stderr.split()[-1]) / 1e6

    def call(self, method: str, path: str, body: object = None, *, token: str | None = None) -> Any:
        return json.loads(self.fetch(method, path, body, token=token))

    def fetch(
        self, method: str, path: str, body: object = None, *, token: str | None = None
    ) -> bytes:
        encoded = None if body is None else json.dumps(body).encode()
        return self.send(method, path, encoded, "application/json", token=token).read()

    def send(
        self, method: str, path: str, body: bytes | None, kind: str, *, token: str | None = None
    ) -> http.client.HTTPResponse:
        """As the agent, unless given another token."""
        headers = {"Authorization": f"Bearer {token or self.agent_token}", "Content-Type": kind}
        try:
            self._http.request(method, path, body, headers)
        except (
            BrokenPipeError
        ) as error:  # click would take it for a closed stdout, and say nothing.
            raise ConnectionError("Vak closed the connection.") from error
        response = self._http.getresponse()
        if response.status >= 400:
            raise RuntimeError(response.read())
        return response

    def sign_in(self, email: str = "owner@bench.example") -> Callable[..., bytes]:
        """Give a function that fetches a page as that user, or with fields sends its form."""
        cookies = CookieJar()
        opener = build_opener(ProxyHandler({}), HTTPCookieProcessor(cookies))

        def page(path: str, **fields: str) -> bytes:
            token = next((one.value for one in cookies if one.name == "vak_csrf"), None)
            headers = {"Origin": self.url, "X-CSRFToken": token or ""}
            request = Request(self.url + path, urlencode(fields).encode() or None, headers)
            with opener.open(request) as response:
                assert "/login/" not in response.url
                return bytes(response.read())

        page(urlsplit(self.run("users", "link", email)["url"]).path)
        return page

    def require_durability(self) -> None:
        with self.connect() as database:
            for setting in ("fsync", "synchronous_commit"):
                assert database.execute(f"SHOW {setting}").fetchone() == ("on",)

    def connect(self, database: str = "postgres") -> psycopg.Connection[Any]:
        host = str(self.home.sockets)
        return psycopg.connect(host=host, user="vak", dbname=database, autocommit=True)

    def database_bytes(self, database: str) -> int:
        """Every table and index, after a plain VACUUM, which also merges pending index entries."""
        with self.connect(database) as connection:
            connection.execute("VACUUM ANALYZE")
            ((size,),) = connection.execute("SELECT pg_database_size(current_database())")
        return int(size)

    def stored_bytes(self) -> int:
        with closing(sqlite3.connect(self.home.keys / "keys.sqlite3")) as keys:
            ((size,),) = keys.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            )
        return self.database_bytes("postgres") + int(size)
