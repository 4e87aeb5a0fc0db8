"""Trying a request again."""

import socket

import pytest
from vak_langgraph import VakSaver, transport

from tests.support.servers import serving


@pytest.mark.parametrize(("refusals", "status"), [(3, 200), (4, 429)])
def test_a_passing_refusal_is_waited_out_three_times(refusals, status, monkeypatch):
    answers, pauses = iter(["429 Slow down"] * refusals), []

    def application(environ, start_response):
        start_response(next(answers, "200 OK"), [("Retry-After", "7"), ("Content-Length", "0")])
        return []

    monkeypatch.setattr(transport, "time", type("Time", (), {"sleep": pauses.append}))
    with serving(application) as url:
        sender = transport.Transport(url, {}, 30)
        assert (sender.send("/", None), pauses) == ((status, b""), [7, 7, 7])
        sender.close()


def test_a_connection_that_was_dropped_is_replaced():
    def application(environ, start_response):
        start_response("200 OK", [("Content-Length", "2")])
        return [b"ok"]

    with serving(application) as url:
        sender = transport.Transport(url, {}, 30)
        sender.send("/", None)
        (connection,) = sender._idle
        connection.close()
        connection.sock, other_end = socket.socketpair()
        other_end.close()
        assert sender.send("/", None) == (200, b"ok")
        sender.close()


def test_a_url_without_a_scheme_is_refused():
    with pytest.raises(ValueError, match="http://"):
        VakSaver("127.0.0.1:8000", "token")
