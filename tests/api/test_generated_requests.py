"""Requests that schemathesis makes from the schema, valid and not, never fail the server.

A made-up id would stop at a 404, so each is sent to something real, and also mixed into a body
that works.
"""

import json
import socket
from urllib.parse import parse_qsl, urlencode

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from tests.api.subjects import subjects_of
from tests.api.test_access import ROUTES
from tests.support.factories import marker
from tests.support.schema import described_path, schema_faults, served_schema

SEED = 2027
IN_CI = [
    "POST conversations",
    "POST conversations/{chat}/items",
    "GET conversations",
    "POST memories",
    "POST data/holds",
    "POST data/labels",
    "POST schedules",
]


@pytest.fixture(scope="module")
def operations(django_db_setup):
    return schemathesis.openapi.from_dict(served_schema())


@pytest.fixture(autouse=True)
def _on_this_machine(monkeypatch):
    """A generated URL is never looked up."""
    look_up = socket.getaddrinfo

    def locally(host, *others, **options):
        if host not in ("127.0.0.1", "localhost"):
            raise socket.gaierror
        return look_up(host, *others, **options)

    monkeypatch.setattr(socket, "getaddrinfo", locally)


def variants(case, works):
    """The generated body, and the one that works with each generated field in turn."""
    if isinstance(case.body, bytes):
        return [case.body]
    if not isinstance(case.body, dict):
        return [json.dumps(case.body, default=lambda _: None).encode()]
    return [case.body, *((works or {}) | {name: value} for name, value in case.body.items())][:6]


@pytest.mark.parametrize(
    ("route", "examples"),
    [(route, 10) for route in IN_CI]
    + [pytest.param(route, 25, marks=pytest.mark.soak) for route in ROUTES],
)
def test_none_fails_the_server(acme, operations, route, examples, request):
    allowed, body = ROUTES[route]
    made = subjects_of(route, acme, marker(), request)
    method, target = route.format_map(made).split()
    path, _, query = f"/v1/{target}".partition("?")
    works = made.fill(body)
    api = acme.api(next(who for who in ("owner", "agent", "member") if who in allowed))
    operation = operations[described_path(path)][method]
    statuses = []

    @seed(SEED)
    @settings(
        max_examples=examples,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
    def send(case):
        asked = urlencode(dict(parse_qsl(query)) | (case.query or {}), True, errors="surrogatepass")
        headers = {name: str(value) for name, value in (case.headers or {}).items()}
        for sent in variants(case, works):
            answer = api.call(method, f"{path}?{asked}", sent, **headers)
            text = answer.getvalue().decode(errors="replace")
            assert answer.status_code < 500, (asked, headers, sent)
            assert not schema_faults(method, path, answer.status_code, text), (asked, sent)
            statuses.append(answer.status_code)

    send()
    request.node.user_properties.append(("requests", len(statuses)))
    assert statuses
