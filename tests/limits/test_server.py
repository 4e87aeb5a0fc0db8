"""The real web server, with little memory to spare, is sent more than each limit allows."""

import gzip
import http.client
import json
import os
import subprocess
import time
from contextlib import closing, suppress

import psutil
import pytest

from lifecycle.ids import parse_id
from tests.accounts.mailbox import free_port
from tests.api.test_bad_input import items, nested
from tests.support.company import said
from tests.support.install import ROOT, eventually
from vak_project.server.processes import stop_groups
from vak_project.server.supervisor import _commands

MIB = 2**20
SPARE_MEMORY = 384 * MIB
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}
GZIP = {"Content-Encoding": "gzip"}


def announced(size):
    """Headers that promise a body, which is never sent."""
    return {"Content-Length": str(size), "Expect": "100-continue"}


def within(*numbers, inner):
    """Protobuf: fields of these numbers, each inside the one before."""
    for number in reversed(numbers):
        size = bytes(len(inner) >> shift & 127 | 128 for shift in (0, 7, 14))
        inner = bytes([number << 3 | 2]) + size + bytes([len(inner) >> 21]) + inner
    return inner


def many(value, size=31 * MIB):
    return b'{"items":[' + value * (size // len(value)) + b"0]}"


def bomb(megabytes):
    return gzip.compress(bytes(MIB)) * megabytes


# What is sent where, with which headers, and the status that refuses it.
TOO_MUCH = {
    "a body's size": ("/v1/conversations", lambda: None, announced(2**40), 413),
    "chunks": ("/v1/conversations", lambda: iter([bytes(MIB)] * 32 + [b" "]), {}, 413),
    "depth": ("/v1/conversations", lambda: nested(400_000), {}, 400),
    "lists": ("/v1/conversations", lambda: many(b"[],"), {}, 413),
    "objects": ("/v1/memories", lambda: many(b'{"":{}},'), {}, 413),
    "strings": ("/v1/threads/save", lambda: many(b'"\\",",'), {}, 413),
    "items": ("/v1/conversations", lambda: items(*[said("")] * 100_000), {}, 413),
    "search terms": ("/v1/search", lambda: json.dumps({"q": "a b " * MIB}), {}, 400),
    "parameters": ("/v1/files?" + "a=1&" * 5000, lambda: None, {}, 400),
    "an address": ("/v1/search?q=" + "a" * 70_000, lambda: None, {}, 414),
    "headers": ("/v1/search", lambda: None, {f"X-{n}": "a" for n in range(200)}, 431),
    "an upload": ("/v1/files?name=a", lambda: None, announced(2**40), 413),
    "an import": ("/v1/imports", lambda: None, announced(2**40), 413),
    "gzip": ("/v1/traces", lambda: bomb(4000), PROTOBUF | GZIP, 413),
    "spans": ("/v1/traces", lambda: within(1, 2, inner=b"\x12\0" * 4_000_000), PROTOBUF, 413),
    "links": ("/v1/traces", lambda: within(1, 2, 2, inner=b"\x6a\0" * 4_000_000), PROTOBUF, 413),
    "OTLP's JSON": ("/v1/logs", lambda: gzip.compress(many(b"[],", 7 * MIB), 1), GZIP, 413),
    "a form's size": ("/admin/login/", lambda: None, FORM | announced(2**30), 413),
    "a form's file": ("/admin/login/", lambda: None, MULTIPART | announced(2**40), 413),
    "the import page": ("/admin/import/", lambda: None, MULTIPART | announced(2**40), 413),
    "a form's fields": ("/admin/login/", lambda: "a=1&" * 100_000, FORM, 400),
}


class Server:
    def __init__(self, port):
        self.port = port

    def ask(self, method, path, body=None, headers=None):
        usual = {
            "Content-Type": "application/json",
            "Origin": f"http://127.0.0.1:{self.port}",
            "Cookie": f"vak_csrf={'a' * 32}",
        }
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)) as connection:
            connection.request(method, path, body, usual | (headers or {}))
            answer = connection.getresponse()
            return answer.status, answer.read()

    def is_up(self):
        with suppress(OSError):
            return self.ask("GET", "/healthz")[0] == 200


@pytest.fixture
def server(stores):
    """One web process on the tests' own stores."""
    made = Server(free_port())
    command = [*_commands("127.0.0.1", made.port)["web"], "--workers=1"]
    environment = os.environ | {"VAK_TEST_CHILD": "1", "DJANGO_SETTINGS_MODULE": "tests.settings"}
    with subprocess.Popen(
        command, env=environment | {"PYTHONPATH": str(ROOT)}, start_new_session=True
    ) as process:
        try:
            eventually(made.is_up, 90)
            made.processes = psutil.Process(process.pid).children()
            for one in made.processes:
                one.rlimit(psutil.RLIMIT_DATA, [one.memory_info().data + SPARE_MEMORY] * 2)
            yield made
        finally:
            stop_groups([process.pid])


def test_each_limit_refuses_under_a_memory_cap(acme, server, request):
    tokens = {who: {"Authorization": f"Bearer {acme.api(who).token}"} for who in ("agent", "owner")}
    answers = {}
    for name, (path, make, headers, _) in TOO_MUCH.items():
        body, started = make(), time.perf_counter()
        token = tokens["owner" if "imports" in path else "agent"]
        answers[name], text = server.ask("POST", path, body, token | headers)
        request.node.user_properties.append((name, round(time.perf_counter() - started, 3)))
        assert len(text) < 2000, name
    assert answers == {name: case[-1] for name, case in TOO_MUCH.items()}

    # Commas and brackets inside a text are no values.
    text = '[{"\\",' * 250_000
    status, made = server.ask("POST", "/v1/conversations", items(said(text)), tokens["agent"])
    assert (status, acme.texts(parse_id(json.loads(made)["id"]))[1]) == (200, text)
    assert all(one.is_running() for one in server.processes)
