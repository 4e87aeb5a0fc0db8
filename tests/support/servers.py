"""Threads that act beside the test, each with database connections of its own."""

import threading
from contextlib import contextmanager
from wsgiref.simple_server import WSGIRequestHandler, make_server

from django.db import connections


class Background(threading.Thread):
    """Runs a function at once. `outcome()` gives what it returned or raised."""

    def __init__(self, work):
        super().__init__(daemon=True)
        self._work = work
        self.start()

    def run(self):
        try:
            self._outcome = self._work()
        except Exception as error:
            self._outcome = error
        finally:
            connections.close_all()

    def outcome(self):
        self.join(30)
        assert not self.is_alive()
        return self._outcome


class Pause:
    """Stops the first background thread that calls `owner.name`, just before the call."""

    def __init__(self, monkeypatch, owner, name):
        self._reached, self._go = threading.Event(), threading.Event()
        original = getattr(owner, name)

        def paused(*args, **kwargs):
            if isinstance(threading.current_thread(), Background) and not self._reached.is_set():
                self._reached.set()
                assert self._go.wait(30)
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, paused)

    def start(self, work):
        self._thread = Background(work)
        assert self._reached.wait(30), self._thread.outcome()

    def resume(self):
        self._go.set()
        return self._thread.outcome()


def someone_waits_for_a_lock():
    with connections["default"].cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0] > 0


class _Quiet(WSGIRequestHandler):
    def log_message(self, *args):
        pass


@contextmanager
def serving(application):
    """Serve a WSGI application on loopback, and give its URL."""
    with make_server("127.0.0.1", 0, application, handler_class=_Quiet) as server:
        thread = Background(lambda: server.serve_forever(0.01))
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
            thread.outcome()
